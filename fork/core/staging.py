"""Puts new versions of files into the work tree and the index, if nothing is lost by that."""

import os
from contextlib import suppress

from fork.git.building import TemporaryIndex
from fork.git.repository import Repository
from fork.model.errors import Refused
from fork.model.findings import Finding
from fork.model.paths import GITLINK, SYMLINK, Changes, Item, encode, parents, quote, sides


def replace_files(repo: Repository, changes: Changes) -> None:
    """Each file must be its `old` version now."""
    changes = {path: change for path, change in changes.items() if change.old != change.new}
    message = "has edits that are not staged, or is in the way, and would be overwritten"
    hint = "Stage, stash or move it, and run this again."
    if differing := _differing(repo, changes):
        raise Refused.of(
            Finding("uncommitted-changes", "error", message, hint, path) for path in differing
        )
    _, new = sides(changes)
    TemporaryIndex(repo, repo.git, ()).update(new)
    # Patches reach the disk before the files whose edits they now hold are reset.
    written = [path for path, item in new.items() if item]
    _check_out(repo, [path for path in written if path.startswith("fork/")])
    for path, (old, item) in changes.items():
        if item is None and old and old.mode != GITLINK:
            (repo.work_tree() / path).unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs((repo.work_tree() / path).parent)
    _check_out(repo, [path for path in written if not path.startswith("fork/")])


def _check_out(repo: Repository, paths: list[str]) -> None:
    names = encode("".join(path + "\0" for path in paths))
    repo.git.run("checkout-index", "-u", "-f", "-z", "--stdin", stdin=names)


def _differing(repo: Repository, changes: Changes) -> list[str]:
    top = repo.work_tree()
    differing, regular = [], {}
    for path, (old, new) in changes.items():
        place = top / path
        steps = [top / folder for folder in parents(path) if folder not in changes]
        if any(step.is_symlink() or step.is_file() for step in steps):
            differing.append(path)
        elif place.is_symlink():
            if not (
                old and old.mode == SYMLINK and _target(repo, old) == encode(os.readlink(place))
            ):
                differing.append(path)
        elif place.is_file() and old:
            regular[path] = old.oid
        elif place.exists() and new and new.mode != GITLINK:
            differing.append(path)
    names = encode("".join(quote(path) + "\n" for path in regular))
    oids = repo.git.text("hash-object", "--stdin-paths", stdin=names).split()
    return differing + [
        path for path, oid in zip(regular, oids, strict=True) if oid != regular[path]
    ]


def _target(repo: Repository, symlink: Item) -> bytes:
    return repo.objects.read(symlink.oid)
