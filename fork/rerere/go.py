"""Settles conflicts in `go.mod` and `go.sum` that come only from lines being neighbours, or from
both sides raising a version; and makes one where a version would move from under a hold."""

from contextlib import suppress

from fork.git.building import write_blobs
from fork.git.merging import ConflictNotice, Merge, Stages, merge_texts
from fork.git.repository import Repository
from fork.git.trees import EditedTree
from fork.manifests.go import (
    GO_MOD,
    GO_SUM,
    GoMod,
    Requirement,
    Unreadable,
    broken_holds,
    merge_requirements,
    union_of_sums,
    with_markers,
)
from fork.paths import Changes, Item

# Not git's kind, so a stored resolution of other lines is never replayed over a hold.
_HELD = "CONFLICT (hold)"
_CONTENTS = "CONFLICT (contents)"


def with_broken_holds(merge: Merge, changes: Changes, onto: EditedTree) -> Merge:
    """The merge of these changes onto that tree. Git's may well be clean, since a `replace` stands
    far from its `require`."""
    changed = [path for path in sorted(changes) if _name(path) == GO_MOD]
    if not changed:
        return merge
    gone = (path for path in changed if changes[path].old and not onto.get(path))
    for path in sorted(p for p in {*merge.edits, *merge.unmerged} if _name(p) == GO_MOD):
        old, new = changes.get(path) or changes.get(next(gone, "")) or (None, None)
        stages = merge.unmerged.get(path) or Stages(old, onto.get(path), new)
        texts = _texts(onto.tree.repo, stages)
        if texts and (holds := broken_holds(*texts)):
            notices = (ConflictNotice(_HELD, [path], f"{path}: {x.reason}") for x in holds)
            merge = merge.joined(Merge({}, {path: stages}, tuple(notices)))
    return merge


def merge_go_files(repo: Repository, merge: Merge) -> tuple[Merge, dict[str, list[str]]]:
    """Also returns the paths that it settled or made choices in, each with those choices."""
    settled: dict[str, list[str]] = {}
    for path, stages in merge.unmerged.items():
        if _name(path) not in (GO_MOD, GO_SUM) or not (marked := merge.edits.get(path)):
            continue
        kinds = {each.kind for each in merge.conflicts if path in each.paths}
        if not kinds <= {_CONTENTS, _HELD} or not (texts := _texts(repo, stages)):
            continue
        content, is_clean, choices = repo.objects.read(marked.oid), False, dict[str, str]()
        with suppress(Unreadable):
            if _name(path) == GO_SUM:
                content, is_clean = union_of_sums(*texts[1:]), True
            elif _CONTENTS in kinds:
                content, is_clean, choices = _merge_go_mod(repo, *map(GoMod, texts))
        if _HELD in kinds:
            holds = broken_holds(*texts)
            content, is_clean = with_markers(content, holds), False
            choices = {m: text for m, text in choices.items() if all(m != x.module for x in holds)}
        result = Item(marked.mode, write_blobs(repo, [content])[0])
        settled |= {path: list(choices.values())} if is_clean or choices else {}
        if is_clean:
            merge = merge.resolved_with({path: result})
        else:  # what is left for a person is then just the holds and the other text
            merge = merge._replace(edits=merge.edits | {path: result})
    return merge, settled


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _texts(repo: Repository, stages: Stages) -> list[bytes]:
    """Empty unless all three are files."""
    files = [item for item in stages if item and item.is_file]
    return [repo.objects.read(item.oid) for item in files] if len(files) == len(stages) else []


def _merge_go_mod(
    repo: Repository, base: GoMod, upstream: GoMod, fork: GoMod
) -> tuple[bytes, bool, dict[str, str]]:
    wanted = merge_requirements(base, upstream, fork)
    text, is_clean = merge_texts(repo, base.other_text, upstream.other_text, fork.other_text)
    content = upstream.filled(text, wanted)
    if is_clean and GoMod(content).requirements != wanted:
        raise Unreadable
    choices = {}
    for module, result in sorted(wanted.items()):
        was, theirs, ours = (side.requirements.get(module) for side in (base, upstream, fork))
        if len({was, theirs, ours}) == 3:
            choices[module] = f"{module}: {_describe(result, theirs, ours)}"
    return content, is_clean, choices


def _describe(result: Requirement, upstream: Requirement | None, fork: Requirement | None) -> str:
    if result == upstream:
        return f"upstream's {upstream}, over {fork or 'none'}"
    if result == fork:
        return f"the fork's {fork}, over {upstream or 'none'}"
    return f"{result}, from upstream's {upstream} and the fork's {fork}"
