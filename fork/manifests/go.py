"""`go.mod` as requirements and other text, and `go.sum` as a set of lines."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from fork.paths import decode, encode

GO_MOD, GO_SUM = "go.mod", "go.sum"
SLOT = "require\n"  # stands for a run of `require` directives in the other text

_VERSION = r"v(\d{1,18})\.(\d{1,18})\.(\d{1,18})(?:-([0-9A-Za-z.-]+))?(?:\+incompatible)?"
_REQUIREMENT = re.compile(
    rf"(?P<opening>\s*(?:require\s+)?)(?P<module>[\w.~/+-]+)\s+(?P<version>{_VERSION})"
    r"\s*(?P<comment>//.*?)?\s*"
)
_BLOCK = re.compile(r"\s*(\w+)\s*\(\s*(//.*?)?\s*")
_SUM = re.compile(rf"(\S+) ({_VERSION})(/go\.mod)? (h\d+):(\S+)")
_INDIRECT = "// indirect"

_WORD = re.compile(r'=>|[()]|(?:(?!=>)[^\s()"`])+')
_INDIRECT_COMMENT = re.compile(r"^\s*indirect\s*(?:;|$)")
_PATH = re.compile(r"[\w.~/+-]*\w")


class Unreadable(ValueError):
    """The file has a form that is left to a person."""


class Requirement(NamedTuple):
    version: str
    comment: str = ""
    above: tuple[str, ...] = ()  # its comment lines, within a block

    def __str__(self) -> str:
        return " ".join(filter(None, [self.version, self.comment, *map(str.strip, self.above)]))

    @property
    def is_indirect(self) -> bool:
        return self.comment.partition(";")[0] == _INDIRECT


class _Line(NamedTuple):
    text: str  # of a requirement, with its comment lines
    module: str = ""
    opening: str = ""


class GoMod:
    def __init__(self, content: bytes) -> None:
        if b"\r" in content or not content.endswith(b"\n"):
            raise Unreadable
        self.requirements: dict[str, Requirement] = {}
        self.loose_comments: list[str] = []  # in `require` blocks, and of no one requirement
        self._runs: list[list[_Line]] = []
        self._other: list[str] = []
        lines = iter(re.findall(r".*\n", decode(content)))
        for line in lines:
            if block := _BLOCK.fullmatch(line):
                body = [line]
                while not body[-1].lstrip().startswith(")"):
                    body.append(next(lines, ""))
                    if not body[-1]:
                        raise Unreadable
                if block[1] == "require":
                    self._add_to_run(self._read_block(body))
                else:
                    self._other += body
            elif re.match(r"\s*require\b", line):
                self._add_to_run([self._read_requirement(line, [])])
            else:
                self._other.append(line)

    @property
    def other_text(self) -> bytes:
        """With a SLOT where requirements stand."""
        return encode("".join(self._other))

    def filled(self, other_text: bytes, wanted: Mapping[str, Requirement]) -> bytes:
        """That text with these requirements in its slots, laid out as they are in this file."""
        pieces = re.split(f"(?m)^{SLOT}", decode(other_text))
        if len(pieces) != len(self._runs) + 1 or not self._runs:
            raise Unreadable
        runs = [[self._rewritten(line, wanted) for line in run] for run in self._runs]
        for module in sorted(wanted.keys() - self.requirements.keys()):
            _insert(runs, module, wanted)
        texts = ["".join(line.text for line in run) for run in runs]
        return encode("".join(a + b for a, b in zip(pieces, [*texts, ""], strict=True)))

    def _add_to_run(self, lines: list[_Line]) -> None:
        gap: list[_Line] = []
        while self._other[-1 - len(gap) :][:1] == ["\n"] and len(gap) < len(self._other):
            gap.append(_Line("\n"))
        if self._other[: len(self._other) - len(gap)][-1:] == [SLOT]:
            del self._other[len(self._other) - len(gap) :]
            self._runs[-1] += gap + lines
        else:
            self._other.append(SLOT)
            self._runs.append(lines)

    def _read_block(self, body: list[str]) -> list[_Line]:
        lines, comments = [_Line(body[0])], list[str]()
        self.loose_comments += re.findall("//.*", body[0] + body[-1])
        for line in body[1:]:
            if line.lstrip().startswith("//"):
                comments.append(line)
                continue
            if line.strip() and line is not body[-1]:
                lines.append(self._read_requirement(line, comments))
            else:
                self.loose_comments += comments
                lines.append(_Line("".join(comments) + line))
            comments = []
        return lines

    def _read_requirement(self, line: str, above: list[str]) -> _Line:
        found = _REQUIREMENT.fullmatch(line)
        if not found or found["module"] in self.requirements:
            raise Unreadable
        requirement = Requirement(found["version"], found["comment"] or "", tuple(above))
        self.requirements[found["module"]] = requirement
        return _Line("".join(above) + line, found["module"], found["opening"])

    def _rewritten(self, line: _Line, wanted: Mapping[str, Requirement]) -> _Line:
        if not line.module or wanted.get(line.module) == self.requirements[line.module]:
            return line
        if line.module not in wanted:
            return _Line("")
        return line._replace(text=_text(line.opening, line.module, wanted[line.module]))


def _text(opening: str, module: str, requirement: Requirement) -> str:
    words = filter(None, [module, requirement.version, requirement.comment])
    return f"{''.join(requirement.above)}{opening}{' '.join(words)}\n"


def _insert(runs: list[list[_Line]], module: str, wanted: Mapping[str, Requirement]) -> None:
    """At its sorted place among the direct or the indirect ones, as `go mod tidy` keeps them."""
    lines = [(run, at, line) for run in runs for at, line in enumerate(run) if line.module]
    kind = wanted[module].is_indirect
    alike = [each for each in lines if wanted[each[2].module].is_indirect == kind] or lines
    if not alike:
        runs[-1].append(_Line(_text("require ", module, wanted[module]), module, "require "))
        return
    earlier = [each for each in alike if each[2].module < module]
    run, at, neighbour = max(earlier, key=lambda each: each[2].module) if earlier else alike[0]
    text = _text(neighbour.opening, module, wanted[module])
    run.insert(at + bool(earlier), neighbour._replace(text=text, module=module))


def version_order(version: str) -> tuple[object, ...]:
    """Semantic versioning's, which also orders Go's pseudo-versions."""
    found = re.fullmatch(_VERSION, version)
    if not found:
        raise Unreadable
    parts = found[4].split(".") if found[4] else []
    labels = [(0, len(part), part) if part.isdigit() else (1, 0, part) for part in parts]
    return int(found[1]), int(found[2]), int(found[3]), not labels, labels


def without_forks_label(version: str) -> str:
    """v1.2.1-k3s1 is made from v1.2.1, though it sorts below it, as a pre-release does."""
    return re.sub(r"-(?!alpha|beta|rc|pre|dev|(?:0\.)?\d{14})\S+$", "", version)


def merge_requirements(base: GoMod, upstream: GoMod, fork: GoMod) -> dict[str, Requirement]:
    """Raises Unreadable unless each has one plain answer."""
    if fork.loose_comments not in (base.loose_comments, upstream.loose_comments):
        raise Unreadable
    sides = base.requirements, upstream.requirements, fork.requirements
    merged = {m: _merge_one(*(side.get(m) for side in sides)) for m in sides[1] | sides[2]}
    return {module: requirement for module, requirement in merged.items() if requirement}


def _merge_one(
    base: Requirement | None, upstream: Requirement | None, fork: Requirement | None
) -> Requirement | None:
    if fork in (base, upstream):
        return upstream
    if upstream == base:
        return fork
    if upstream is None or fork is None:
        # An indirect requirement is only a floor under a version, so its removal decides nothing.
        if (left := upstream or fork) and base and base.is_indirect and not _is_lowered(base, left):
            return left
        raise Unreadable
    if base and base.version in (upstream.version, fork.version):
        version = fork.version if upstream.version == base.version else upstream.version
    elif upstream.version != fork.version and _is_lowered(base, fork):
        raise Unreadable  # a pin, which the higher version would undo
    else:
        version = max(upstream.version, fork.version, key=version_order)
    was = base or Requirement("", _INDIRECT)  # of two that are new, the direct one counts
    if len({was.comment, upstream.comment, fork.comment}) == 3:
        raise Unreadable
    if len({was.above, upstream.above, fork.above}) == 3:
        raise Unreadable
    return Requirement(
        version,
        upstream.comment if fork.comment == was.comment else fork.comment,
        upstream.above if fork.above == was.above else fork.above,
    )


def _is_lowered(base: Requirement | None, changed: Requirement) -> bool:
    return base is not None and version_order(changed.version) < version_order(base.version)


def union_of_sums(*contents: bytes) -> bytes:
    """In Go's order. Two checksums for one thing mean that someone was served other code."""
    lines: dict[tuple[str, str, str, str], str] = {}
    for line in filter(None, (x for content in contents for x in decode(content).split("\n"))):
        found = _SUM.fullmatch(line)
        if not found:
            raise Unreadable
        if lines.setdefault((found[1], found[2], found[7] or "", found[8]), line) != line:
            raise Unreadable
    ordered = sorted(lines, key=lambda key: (key[0], version_order(key[1]), key[1:]))
    return encode("".join(lines[key] + "\n" for key in ordered))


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
            above += filter(None, [_INDIRECT_COMMENT.sub("", comment).strip()])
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
