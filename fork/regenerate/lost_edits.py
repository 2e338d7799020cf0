"""Finds the fork's lines that a `regenerate` command has undone."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from fork.git.diffs import LineEdit, line_edits
from fork.git.repository import Repository
from fork.manifests.go import GO_MOD, GO_SUM, SLOT, GoMod, Unreadable, version_order
from fork.parsing.diff import has_words, split_bytes
from fork.paths import Change, Item, decode


class Versions(NamedTuple):
    base: Item  # upstream's, that the fork's version was made from
    fork: Item
    upstream: Item | None  # on the new base
    result: Item | None


class RevertedLine(NamedTuple):
    path: str
    line: int | None  # in the fork's version
    description: str


def reverted_lines(repo: Repository, files: Mapping[str, Versions]) -> Iterator[RevertedLine]:
    files = {
        path: each
        for path, each in files.items()
        if each.fork not in (each.base, each.result) and each.base.is_file and each.fork.is_file
        if path.rpartition("/")[2] != GO_SUM  # checksums follow go.mod, and hold no decision
    }
    made = line_edits(repo, [Change(each.base, each.fork) for each in files.values()])
    remade = line_edits(
        repo,
        [
            Change(x.fork, x.result if x.result and x.result.is_file else None)
            for x in files.values()
        ],
    )
    for (path, versions), edits, later in zip(files.items(), made, remade, strict=True):
        contents = [repo.objects.read(i.oid) if i and i.is_file else b"" for i in versions]
        if b"\0" in contents[1]:
            if versions.result == versions.base:
                yield RevertedLine(path, None, "the fork's version gives way to upstream's old one")
            continue
        texts = contents
        if path.rpartition("/")[2] == GO_MOD:
            with suppress(Unreadable):
                modules = list(map(GoMod, contents))
                yield from _reverted_requirements(path, contents[1], *modules)
                texts = [each.other_text.replace(SLOT.encode(), b"") for each in modules]
        counted = [Counter(filter(has_words, split_bytes(text))) for text in texts]
        yield from _reverted_text(path, list(map(split_bytes, contents)), counted, edits, later)


def _reverted_requirements(
    path: str, text: bytes, base: GoMod, fork: GoMod, upstream: GoMod, result: GoMod
) -> Iterator[RevertedLine]:
    for module, wanted in fork.requirements.items():
        was, now = base.requirements.get(module), result.requirements.get(module)
        if (was and was.version == wanted.version) or (now and now.version == wanted.version):
            continue
        if now is None:  # `go mod tidy` drops what nothing needs any more
            is_reverted = not wanted.is_indirect and (not was or module in upstream.requirements)
        else:
            is_pin = was and version_order(wanted.version) < version_order(was.version)
            is_reverted = bool(is_pin) or version_order(now.version) < version_order(wanted.version)
        if is_reverted:
            line = decode(text).partition(f"{module} {wanted.version}")[0].count("\n") + 1
            fate = f"becomes {now.version}" if now else "is gone"
            yield RevertedLine(path, line, f"{module} {wanted.version} {fate}")


def _reverted_text(
    path: str,
    sides: list[list[bytes]],
    counted: list[Counter[bytes]],
    edits: list[LineEdit],
    later: list[LineEdit],
) -> Iterator[RevertedLine]:
    """`edits` lead from the base to the fork's version, and `later` from there to the result."""
    (base, fork, _, result), (in_base, in_fork, in_upstream, in_result) = sides, counted
    # Upstream's own new copies of a line do not bring the fork's removal back.
    returned = in_result - in_fork - (in_upstream - in_base)
    missing = in_fork - in_result - (in_base - in_upstream)
    novel = in_result - (in_upstream | in_fork)
    # A line that the command replaces with a new one of its own is not undone.
    replaced: set[int] = set()
    for old, new in later:
        gone = [number for number in old if missing[fork[number]]]
        if len(gone) <= sum(bool(novel[result[number]]) for number in new):
            replaced.update(gone)
    for old, new in edits:
        lost = [number for number in new if missing[fork[number]]]
        back = [base[number] for number in old if returned[base[number]]]
        added = sum(bool(in_fork[fork[number]]) for number in new)
        surplus = added - sum(bool(in_base[base[number]]) for number in old)
        unreplaced = [number for number in lost if number not in replaced]
        if back and lost:
            description = f"{_shown(fork[lost[0]])} is {_shown(back[0])} again"
            yield RevertedLine(path, lost[0] + 1, description)
        elif back and not added:
            yield RevertedLine(path, new.start + 1, f"{_shown(back[0])} is back")
        elif unreplaced and (surplus == added or 0 < surplus <= len(unreplaced)):
            yield RevertedLine(path, unreplaced[-1] + 1, f"{_shown(fork[unreplaced[-1]])} is gone")


def _shown(line: bytes) -> str:
    return f"`{decode(line).strip()[:120]}`"
