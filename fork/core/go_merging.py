"""Settles conflicts in `go.mod` and `go.sum` that come only from lines being neighbours, or from
both sides raising a version."""

from contextlib import suppress

from fork.git.building import write_blobs
from fork.git.merging import Merge, merge_texts
from fork.git.repository import Repository
from fork.model.go_modules import (
    GO_MOD,
    GO_SUM,
    GoMod,
    Unreadable,
    merge_requirements,
    union_of_sums,
)
from fork.model.paths import Item


def merge_go_files(repo: Repository, merge: Merge) -> tuple[Merge, dict[str, list[str]]]:
    """Also returns the paths that it settled or made choices in, each with those choices."""
    settled: dict[str, list[str]] = {}
    for path, stages in merge.unmerged.items():
        name, marked = path.rpartition("/")[2], merge.edits.get(path)
        if name not in (GO_MOD, GO_SUM) or not (marked and merge.is_over_content(path)):
            continue
        base, upstream, fork = (repo.objects.read(item.oid) for item in stages if item)
        with suppress(Unreadable):
            if name == GO_SUM:
                content, is_clean, choices = union_of_sums(upstream, fork), True, list[str]()
            else:
                content, is_clean, choices = _merge_go_mod(
                    repo, GoMod(base), GoMod(upstream), GoMod(fork)
                )
            result = Item(marked.mode, write_blobs(repo, [content])[0])
            settled |= {path: choices} if is_clean or choices else {}
            if is_clean:
                merge = merge.settling({path: result})
            else:  # what is left for a person is then just the other text
                merge = merge._replace(edits=merge.edits | {path: result})
    return merge, settled


def _merge_go_mod(
    repo: Repository, base: GoMod, upstream: GoMod, fork: GoMod
) -> tuple[bytes, bool, list[str]]:
    wanted = merge_requirements(base, upstream, fork)
    text, is_clean = merge_texts(repo, base.other_text, upstream.other_text, fork.other_text)
    content = upstream.filled(text, wanted)
    if is_clean and GoMod(content).requirements != wanted:
        raise Unreadable
    choices = []
    for module, (version, *_) in sorted(wanted.items()):
        was, theirs, ours = (
            side.requirements[module].version if module in side.requirements else "none"
            for side in (base, upstream, fork)
        )
        if len({was, theirs, ours}) == 3 or (was != "none" and "none" in (theirs, ours)):
            whose, other = ("upstream", ours) if version == theirs else ("the fork", theirs)
            choices.append(f"{module}: {whose}'s {version}, over {other}")
    return content, is_clean, choices
