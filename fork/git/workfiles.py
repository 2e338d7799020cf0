"""Reads and writes files in the user's work tree, and never through a symlink."""

import json
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import get_ident

from fork.findings import BadInput, Refused, Rule
from fork.git.index import Index, copied_index, files_unlike, staged_tree
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.paths import GITLINK, Changes, Places, is_inside_tree, parents, sides

FileEdits = dict[str, bytes | None]  # None removes the file


def require_within(path: str, content: bytes, limit: int) -> None:
    if len(content) > limit:
        message = f"would grow past the limit of {limit >> 10:,} KiB"
        raise BadInput(Rule.OVER_LIMIT, message, "Make it, or what you add, smaller.", path)


def replace_whole(files: Mapping[Path, bytes]) -> None:
    """Writes every new version aside first, so that a full disk leaves all files whole."""
    unique = f".fork-{os.getpid()}-{get_ident()}"
    aside = {place: place.with_name(f"{unique}-{number}") for number, place in enumerate(files)}
    try:
        for place, temporary in aside.items():
            temporary.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("xb") as file:
                file.write(files[place])
            if place.exists():
                temporary.chmod(stat.S_IMODE(place.stat().st_mode))
        for place, temporary in aside.items():
            temporary.replace(place)
    finally:
        for temporary in filter(os.path.lexists, aside.values()):
            temporary.unlink()


def store_state(file: Path, state: object) -> None:
    replace_whole({file: json.dumps(state).encode()})


class WorkFiles:
    def __init__(self, repo: Repository) -> None:
        self.top = repo.work_tree()

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.top / path)

    def read(self, path: str, limit: int = 1 << 30) -> bytes | None:
        try:
            facts = self._place(path).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not stat.S_ISREG(facts.st_mode):
            raise BadInput(Rule.NOT_A_FILE, "is not a regular file", "Replace it with one.", path)
        if facts.st_size > limit:
            message = f"is larger than the limit of {limit >> 10:,} KiB"
            raise BadInput(Rule.OVER_LIMIT, message, "Make it smaller.", path)
        return (self.top / path).read_bytes()

    def write(self, edits: Mapping[str, bytes | None]) -> None:
        places = {self._place(path): content for path, content in edits.items()}
        replace_whole({place: content for place, content in places.items() if content is not None})
        for place in (place for place, content in places.items() if content is None):
            place.unlink(missing_ok=True)

    def _place(self, path: str) -> Path:
        if not is_inside_tree(path):
            raise BadInput(Rule.UNSAFE_PATH, "is outside the work tree", "Correct the path.", path)
        for step in (*parents(path), path):
            if (self.top / step).is_symlink():
                hint = "Replace it with a real file or folder."
                raise BadInput(Rule.UNSAFE_PATH, "is a symlink, which is not followed", hint, step)
        return self.top / path


def replace_files(repo: Repository, changes: Changes, places: Places) -> None:
    """Each file must be its `old` version now."""
    changes = {path: change for path, change in changes.items() if change.old != change.new}
    message = "differs between the index and the work tree, or is in the way"
    hint = "Stage, stash or move it, and run this again."
    if differing := _differing(repo, changes, places):
        raise Refused.of(Rule.UNCOMMITTED_CHANGES.error(message, hint, path) for path in differing)
    # Git converts a file by the attributes in the work tree, so new ones must be there first.
    first = {p: x for p, x in changes.items() if p == places.patch_attributes and x.new}
    for batch in filter(None, [first, {p: x for p, x in changes.items() if p not in first}]):
        _replace(repo, batch, places)


def _replace(repo: Repository, changes: Changes, places: Places) -> None:
    top, (_, new) = repo.work_tree(), sides(changes)
    written = [path for path, item in new.items() if item]
    # All that needs room on the disk comes first. Then each file is replaced in one step.
    with TemporaryDirectory(prefix=".fork-", dir=top) as temporary:
        Path(temporary, ".gitignore").write_text("*\n")  # in case a kill leaves it behind
        aside = f"{temporary}/new"
        with copied_index(repo) as index:
            index.update(new)
            index.copy_out(written, aside)
        Index(repo).update(new)

        def move_in(path: str) -> None:
            (top / path).parent.mkdir(parents=True, exist_ok=True)
            if not (top / path).is_dir() or (top / path).is_symlink():  # a submodule's stays
                Path(aside, path).replace(top / path)

        # Patches reach the disk before the files whose edits they now hold are reset.
        for path in filter(places.holds, written):
            move_in(path)
        for path, (old, item) in changes.items():
            if item is None and old and old.mode != GITLINK:
                (top / path).unlink(missing_ok=True)
                with suppress(OSError):
                    os.removedirs((top / path).parent)
        for path in filterfalse(places.holds, written):
            move_in(path)
    Index(repo).refresh()


def _differing(repo: Repository, changes: Changes, places: Places) -> list[str]:
    """Paths whose file is not the old version, or whose staged version is held nowhere else."""
    top, (old, _) = repo.work_tree(), sides(changes)
    differing = set(files_unlike(repo, old))
    committed = Tree.of(repo, repo.resolve("HEAD"))
    # An unmerged patch is rewritten from the tree, and commits hold both of its sides.
    staged = staged_tree(repo, unmerged_in=places.patches)
    for path, change in changes.items():
        steps = [top / folder for folder in parents(path) if folder not in changes]
        is_blocked = any(step.is_symlink() or step.is_file() for step in steps)
        is_taken = os.path.lexists(top / path) and not change.old
        is_folder = (top / path).is_dir() and not (top / path).is_symlink()
        is_taken |= is_folder and all(item.mode != GITLINK for item in change if item)
        if is_blocked or is_taken or staged.get(path) not in (*change, committed.get(path), None):
            differing.add(path)
    return sorted(differing)
