"""Finds the fork's lines that a `regenerate` command has undone."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from fork.git.diffs import LineEdit, line_edits
from fork.git.repository import Repository
from fork.model.diff import split_bytes
from fork.model.go_modules import GO_MOD, GO_SUM, GoMod, Unreadable, version_order
from fork.model.paths import Change, Item, decode


class Versions(NamedTuple):
    base: Item  # upstream's, that the fork's version was made from
    fork: Item
    upstream: Item | None  # on the new base
    result: Item | None


class UndoneLine(NamedTuple):
    path: str
    line: int | None  # in the fork's version
    description: str


def undone_lines(repo: Repository, files: Mapping[str, Versions]) -> Iterator[UndoneLine]:
    files = {
        path: each
        for path, each in files.items()
        if each.fork not in (each.base, each.result) and each.base.is_file and each.fork.is_file
        if path.rpartition("/")[2] != GO_SUM  # checksums follow go.mod, and hold no decision
    }
    diffs = line_edits(repo, [Change(each.base, each.fork) for each in files.values()])
    for (path, versions), edits in zip(files.items(), diffs, strict=True):
        contents = [repo.objects.read(i.oid) if i and i.is_file else b"" for i in versions]
        if b"\0" in contents[1]:
            if versions.result == versions.base:
                yield UndoneLine(path, None, "the fork's version gives way to upstream's old one")
            continue
        is_judged = None
        if path.rpartition("/")[2] == GO_MOD:
            with suppress(Unreadable):
                modules = list(map(GoMod, contents))
                yield from _undone_requirements(path, contents[1], *modules)
                is_judged = re.compile(rb"\s*(?:require\b|\S+\s+v\d\S*\s*(?://.*)?$)")
        yield from _undone_text(path, list(map(split_bytes, contents)), edits, is_judged)


def _undone_requirements(
    path: str, text: bytes, base: GoMod, fork: GoMod, upstream: GoMod, result: GoMod
) -> Iterator[UndoneLine]:
    for module, wanted in fork.requirements.items():
        was, now = base.requirements.get(module), result.requirements.get(module)
        if (was and was.version == wanted.version) or (now and now.version == wanted.version):
            continue
        if now is None:  # `go mod tidy` drops what nothing needs any more
            is_undone = not wanted.is_indirect and (not was or module in upstream.requirements)
        else:
            is_pin = was and version_order(wanted.version) < version_order(was.version)
            is_undone = bool(is_pin) or version_order(now.version) < version_order(wanted.version)
        if is_undone:
            line = decode(text).partition(f"{module} {wanted.version}")[0].count("\n") + 1
            fate = f"becomes {now.version}" if now else "is gone"
            yield UndoneLine(path, line, f"{module} {wanted.version} {fate}")


def _undone_text(
    path: str, sides: list[list[bytes]], edits: list[LineEdit], is_judged: re.Pattern[bytes] | None
) -> Iterator[UndoneLine]:
    """A line that the command replaces with a new one of its own is not undone."""

    def counts(line: bytes) -> bool:
        return bool(re.search(rb"[\w\x80-\xff]", line)) and not (
            is_judged and is_judged.match(line)
        )

    base, fork = sides[:2]
    in_base, in_fork, in_upstream, in_result = (Counter(filter(counts, each)) for each in sides)
    novel = (in_result - (in_upstream | in_fork)).total()
    # Upstream's own new copies of a line do not bring the fork's removal back.
    returned = in_result - in_fork - (in_upstream - in_base)
    missing = in_fork - in_result - (in_base - in_upstream)
    for old, new in edits:
        lost = [number for number in new if missing[fork[number]]]
        back = [base[number] for number in old if returned[base[number]]]
        is_insertion = not any(counts(base[number]) for number in old)
        is_removal = not any(counts(fork[number]) for number in new)
        if back and lost:
            yield UndoneLine(
                path, lost[0] + 1, f"{_shown(fork[lost[0]])} is {_shown(back[0])} again"
            )
        elif back and is_removal:
            yield UndoneLine(path, new.start + 1, f"{_shown(back[0])} is back")
        elif lost and is_insertion and (novel := novel - len(lost)) < 0:
            yield UndoneLine(path, lost[0] + 1, f"{_shown(fork[lost[0]])} is gone")


def _shown(line: bytes) -> str:
    return f"`{decode(line).strip()[:120]}`"
