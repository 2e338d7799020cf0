"""Works out the states between a series' patches such that the last one is the tree."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from fork.core.fork import Fork
from fork.git.building import write_blobs
from fork.git.diffs import line_edits, renames
from fork.git.repository import Repository
from fork.git.trees import EditedTree
from fork.model.diff import split_bytes
from fork.model.errors import BadInput
from fork.model.patch import Patch
from fork.model.paths import CHARTER, Change, Edits, Item
from fork.patches.applier import Applier
from fork.patches.attribution import Claim, FileHistory, claim_of

Claims = dict[str, dict[int, Claim]]  # by path, and then by the patch's number
Versions = list[Item | None]  # of one file: upstream's, and after each patch


def wanted_versions(fork: Fork, patched: Collection[str]) -> Edits:
    """What the series must give. A path of the ledger's it leaves as upstream has it."""
    wanted: Edits = {}
    for path in sorted({*fork.changes, *patched}):
        upstream = fork.view.get(path)
        entry = fork.ledger.ruling(path, shipped=upstream is not None)
        if entry:
            is_the_series = entry.yields_to_patches and (path in patched or path not in fork.edited)
        else:
            is_the_series = bool(upstream) or not (fork.places.holds(path) or path == CHARTER)
        if is_the_series or path in patched:
            wanted[path] = fork.tree.get(path) if is_the_series else upstream
    return wanted


def explaining_states(
    fork: Fork, patches: Sequence[Patch], damaged: Mapping[str, Mapping[str, Claim]], wanted: Edits
) -> list[EditedTree]:
    """The view, the state after each patch, and last the one with what no patch accounts for."""
    states, claims = _states_as_far_as_they_apply(fork, patches, damaged)
    edits = [dict(state.edits) for state in (*states, states[-1])]
    differing = {path: item for path, item in wanted.items() if item != states[-1].get(path)}
    gone = {p: was for p, item in differing.items() if not item and (was := states[-1].get(p))}
    new = {p: item for p, item in differing.items() if item and not states[-1].get(p)}
    for old, path in renames(fork.repo, gone, new).items():
        if any(state.get(old) and state.get(path) for state in states) or path in claims:
            continue
        versions = [state.get(old) or state.get(path) for state in states]
        explained = _explained(fork.repo, versions, new[path], claims.get(old, {}))
        # A new name for upstream's file is a change of its own. One that a patch gave is replaced.
        for number, (each, version) in enumerate(zip(edits, explained, strict=True)):
            is_upstreams_name = fork.view.get(old) and number < len(states)
            each |= {old: version, path: None} if is_upstreams_name else {old: None, path: version}
        del differing[old], differing[path]
    for path, item in differing.items():
        versions = [state.get(path) for state in states]
        explained = _explained(fork.repo, versions, item, claims.get(path, {}))
        for each, version in zip(edits, explained, strict=True):
            each[path] = version
    return [states[0].plus(each) for each in edits]


def _states_as_far_as_they_apply(
    fork: Fork, patches: Sequence[Patch], damaged: Mapping[str, Mapping[str, Claim]]
) -> tuple[list[EditedTree], Claims]:
    applier, states, claims = Applier(fork.repo), [EditedTree(fork.view, {})], Claims()
    for number, patch in enumerate(patches, 1):
        state, failed = states[-1], dict[str, list[bytes]]()
        if (edits := applier.apply(state, patch)) is not None:
            state = state.plus(edits)
        for file in patch.files if edits is None else ():
            try:
                part = applier.apply(state, patch.with_only(file.text))
            except BadInput:
                part = None
            state = state.plus(part or {})
            for path in file.paths if part is None else ():
                failed.setdefault(path, []).extend(split_bytes(file.text))
        found = {path: claim_of(lines) for path, lines in failed.items()}
        for path, claim in (found | dict(damaged.get(patch.name, {}))).items():
            claims.setdefault(path, {})[number] = claim
        states.append(state)
    applier.flush()
    return states, claims


def _explained(
    repo: Repository, versions: Versions, wanted: Item | None, claims: dict[int, Claim]
) -> Versions:
    """The result has one version more, for the new patch."""
    new_patch = len(versions)

    def from_on(patch: int) -> Versions:
        return versions[:patch] + [wanted] * (new_patch + 1 - patch)

    def is_text(item: Item | None) -> bool:
        return bool(item and item.is_file and b"\0" not in repo.objects.read(item.oid))

    if wanted in versions:  # what later patches do to it, if anything, was taken back
        return from_on(new_patch - versions[::-1].index(wanted))
    changing = [n for n, (old, new) in enumerate(pairwise(versions), 1) if old != new]
    if wanted and is_text(wanted) and claims and not any(versions):
        start = min(claims)  # the patch that creates it does not apply
        empty = Item(wanted.mode, write_blobs(repo, [b""])[0])
        later = [empty] * (new_patch - start + 1)
        moved = {patch - start + 1: claim for patch, claim in claims.items()}
        return versions[:start] + _by_lines(repo, later, wanted, moved, otherwise=1)[1:]
    if not (wanted and is_text(wanted) and is_text(versions[-1])):
        return from_on(max([*changing, *claims], default=new_patch))
    start = max((n for n in changing if not is_text(versions[n - 1])), default=0)
    texts = [item for item in versions[start:] if item]
    if start:  # the patch that creates it adds every line
        texts.insert(0, Item(texts[0].mode, write_blobs(repo, [b""])[0]))
    shift = max(start - 1, 0)
    moved = {patch - shift: claim for patch, claim in claims.items() if patch > shift}
    explained = _by_lines(repo, texts, wanted, moved, otherwise=len(texts))
    return versions[: shift + 1] + explained[1:]


def _by_lines(
    repo: Repository, versions: list[Item], wanted: Item, claims: dict[int, Claim], otherwise: int
) -> Versions:
    steps = {
        number: Change(old, new)
        for number, (old, new) in enumerate(pairwise([*versions, wanted]), 1)
        if old != new
    }
    last = len(versions)
    history = FileHistory(split_bytes(repo.objects.read(versions[0].oid)))
    for number, edits in zip(steps, line_edits(repo, list(steps.values())), strict=True):
        lines = split_bytes(repo.objects.read([*versions, wanted][number].oid))
        if number == last:
            history.explain(edits, lines, claims, otherwise)
        else:
            history.record(number, edits, lines)
    modes = [item.mode for item in (*versions, wanted)]
    if modes[-1] != modes[-2]:
        setting = [n for n in range(1, last) if modes[n] != modes[n - 1]]
        setting += [patch for patch, claim in claims.items() if claim.changes_mode]
        first = max(setting, default=last)
        modes[first:] = [wanted.mode] * (last + 1 - first)
    contents = [history.after(number) for number in range(last + 1)]
    distinct = list(dict.fromkeys(contents))
    oids = dict(zip(distinct, write_blobs(repo, distinct), strict=True))
    return [Item(mode, oids[content]) for mode, content in zip(modes, contents, strict=True)]
