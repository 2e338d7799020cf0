"""What in a `go.mod` ties a module to a version: a versioned `replace`, an `exclude`, a comment."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from fork.model.go_modules import Unreadable, version_order, without_forks_label
from fork.model.paths import decode, encode

_WORD = re.compile(r'=>|[()]|(?:(?!=>)[^\s()"`])+')
_INDIRECT = re.compile(r"^\s*indirect\s*(?:;|$)")
_PATH = re.compile(r"[\w.~/+-]*\w")


class BrokenHold(NamedTuple):
    module: str
    upstream: str  # each side's version; the fork may have none
    fork: str
    reason: str


class Use(NamedTuple):
    """A `require` or a `replace`: the code that it puts in a module's place."""

    module: str
    source: str  # a module, or a folder
    version: str  # a folder has none
    text: str


class Directives:
    """Of any file, also one that is in no form to be merged by rule."""

    def __init__(self, content: bytes) -> None:
        self.name = ""
        self.uses: list[Use] = []
        self.versions: dict[str, str] = {}
        self._replacements: dict[tuple[str, str], Use] = {}  # by module and version, if any
        # By module. Each gives its version, which a `replace` may lack, and its text.
        self.replaces = defaultdict[str, set[tuple[str, str]]](set)
        self.excludes = defaultdict[str, set[tuple[str, str]]](set)
        self.comments = defaultdict[str, list[str]](list)
        block, above, loose = list[str](), list[str](), list[str]()
        heading, members = list[str](), list[str]()  # of the open block
        for line in decode(content).split("\n"):
            code, _, comment = line.partition("//")
            words = _WORD.findall(code)
            above += filter(None, [_INDIRECT.sub("", comment).strip()])
            if not words and (comment or block):
                continue
            if len(words) < 2 or words[-1] == "(":
                if block == ["require"] and len(members) == 1:
                    self.comments[members[0]] += heading
                block, heading, members = _block_after(words, block), above, []
                loose += above if block in ([], ["require"]) else []
            else:
                members.append(words[0])
                self._add([*block, *words], above)
            above = []
        for comment in loose:
            for module in _PATH.findall(comment):
                if all(version for version, _ in self.replaces[module]):
                    self.comments[module].append(comment)

    def built_with(self, module: str) -> Use | None:
        """Its requirement, or the version that replaces it."""
        version = self.versions.get(module, "")
        use = self._replacements.get((module, version)) or self._replacements.get((module, ""))
        if use and use.version:
            return use
        return Use(module, module, version, "") if version else None

    def _add(self, words: list[str], comments: list[str]) -> None:
        verb, module, version, *_ = *words, ""
        text = " ".join(words)
        if verb == "module":
            self.name = module
        elif verb == "require":
            self.versions[module] = version
            self.comments[module] += comments
            self.uses.append(Use(module, module, version, text))
        elif verb == "replace":
            version = "" if version == "=>" else version
            self.replaces[module].add((version, text))
            source, _, instead = text.partition(" => ")[2].partition(" ")
            self.uses.append(Use(module, source, instead, text))
            self._replacements[module, version] = self.uses[-1]
        elif verb == "exclude":
            self.excludes[module].add((version, text))


def keeps_up(ours: Use, theirs: Use) -> bool | None:
    """Whether our version is at least theirs. None if the two cannot be compared."""
    versions = [ours.version, theirs.version]
    if ours.source != theirs.source:
        if len({each.startswith("v0.0.0-") for each in versions}) > 1:
            return None  # a copy without tags does not say which release it was made from
        versions = [without_forks_label(each) for each in versions]
    with suppress(Unreadable):
        return version_order(versions[0]) >= version_order(versions[1])
    return None


def broken_holds(*contents: bytes) -> list[BrokenHold]:
    """From the base's file, upstream's and the fork's. Only what one side alone has is a hold."""
    base, upstream, fork = map(Directives, contents)
    found = []
    for module, theirs in sorted(upstream.versions.items()):
        was, ours = base.versions.get(module, ""), fork.versions.get(module, "")
        if theirs == ours:
            continue
        if theirs != was and (ours == was or not _is_lower(theirs, ours)):
            holds = [*_forks_holds(module, ours, theirs, fork, base, upstream)]
            move = f"from {ours or 'none'} to upstream's {theirs}, past the fork's"
        elif ours:
            holds = [*_directives(module, {theirs}, ours, upstream, base, fork)]
            move = f"from {theirs} to the fork's {ours}, past upstream's"
        else:
            continue
        if holds:
            reason = f"{module} would go {move} {', '.join(f'`{x}`' for x in sorted(holds))}"
            found.append(BrokenHold(module, theirs, ours, reason))
    return found


def _forks_holds(
    module: str, old: str, new: str, fork: Directives, *others: Directives
) -> Iterator[str]:
    named = (version for version, _ in fork.replaces[module] | fork.excludes[module] if version)
    passed = {each for each in named if _is_lower(old, each) and _is_lower(each, new)}
    yield from _directives(module, {old, *passed}, new, fork, *others)
    excludes = fork.excludes[module].difference(*(each.excludes[module] for each in others))
    yield from (text for version, text in excludes if version in passed)
    known = {comment for each in others for comment in each.comments[module]}
    if comments := [comment for comment in fork.comments[module] if comment not in known]:
        yield f"// {' '.join(comments)}"


def _directives(
    module: str, left: set[str], new: str, side: Directives, *others: Directives
) -> Iterator[str]:
    """The side's own that replace a version that is `left`, or exclude the new one."""
    replaces = side.replaces[module].difference(*(each.replaces[module] for each in others))
    if not any(version == new for version, _ in side.replaces[module]):
        yield from (text for version, text in replaces if version and version in left)
    excludes = side.excludes[module].difference(*(each.excludes[module] for each in others))
    yield from (text for version, text in excludes if version == new)


def _is_lower(version: str, other: str) -> bool:
    """No version at all is the lowest."""
    with suppress(Unreadable):
        return not version or version_order(version) < version_order(other)
    return False


def with_markers(merged: bytes, holds: list[BrokenHold]) -> bytes:
    """With each held requirement as a conflict, unless it is within one already."""
    held = {hold.module: hold for hold in holds}
    lines, is_marked, block = [], False, list[str]()
    for line in re.findall(r".*\n|.+", decode(merged)):
        is_marked = line.startswith("<<<<<<<") or (is_marked and not line.startswith(">>>>>>>"))
        words = _WORD.findall(line.partition("//")[0])
        block = _block_after(words, block)
        verb, module, version = [*block, *words, "", "", ""][:3]
        if verb == "require" and module in held and version and not is_marked:
            start, _, rest = line.removesuffix("\n").partition(module)
            theirs, ours = (
                f"{start}{module}{rest.replace(version, each, 1)}\n" if each else ""
                for each in (held[module].upstream, held[module].fork)
            )
            line = f"<<<<<<< upstream\n{theirs}=======\n{ours}>>>>>>> fork\n"
        lines.append(line)
    return encode("".join(lines))


def _block_after(words: list[str], block: list[str]) -> list[str]:
    """The verb of the block that is open after this line, if one is."""
    if words[-1:] == ["("]:
        return words[:1]
    return [] if words == [")"] else block
