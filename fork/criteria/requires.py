"""`requires:<requirement>`: upstream's own requirements admit only versions inside a range."""

import configparser
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from fork.findings import BadInput
from fork.git.trees import Tree
from fork.lifetime import Judgement
from fork.manifests.python import (
    FOR_DEVELOPERS,
    PYTHONS,
    applies,
    common_hosts,
    is_same_package,
    lies_within,
    parse_requirement,
    requirement_lines,
)
from fork.parsing.text import TextFile
from fork.patterns import Pattern
from fork.wording import normalised

MAX_BYTES = 4 << 20
_FILES = [
    Pattern.parse(p)
    for p in ("*requirements*.txt", "requirements*.in", "requirements/**.txt", "requirements/**.in")
]
_STRING = re.compile(r"""["']([\w.-]+(?:\[[^\]"']*\])?\s*[<>=!~@][^"'\n]*)["']""")
_LISTED = re.compile(r"(?i)install_requires\s*\+?=\s*[\[(]((?:[^\[\]]|\[[^\]]*\])*)")
_INCLUDE = re.compile(r"(?:-r|-c|--requirement|--constraint)[ =]*(\S+)")


class UpstreamRequirement(NamedTuple):
    requirement: Requirement
    place: str
    only_constrains: bool = False  # it came by `-c`, so it installs nothing

    def __str__(self) -> str:
        return f"{self.requirement} ({self.place})"


def judge_requires(tree: Tree, text: str) -> Judgement:
    wanted, upstream = Requirement(text), UpstreamRequirements(tree)
    if upstream.unreadable:
        return Judgement("unknown", f"upstream's {upstream.unreadable[0]} cannot be read")
    plain, extras = list[list[UpstreamRequirement]](), list[list[UpstreamRequirement]]()
    for profile in upstream.profiles:
        if found := [d for d in profile.declared if is_same_package(d.requirement, wanted)]:
            (extras if profile.is_extra else plain).append(found)
    groups = plain or extras  # an extra only narrows what the plain install admits
    for group in groups:
        listed = ", ".join(map(str, group))
        if any(declared.requirement.url for declared in group):
            return Judgement("unknown", f"upstream requires a URL, not a version: {listed}")
        cases = _cases(group, upstream.pythons)
        if not all(ranges and lies_within(ranges, wanted.specifier) for ranges in cases):
            return Judgement("unmet", f"upstream admits versions outside {wanted}: {listed}")

    for place, words in upstream.opaque:
        if normalised(wanted.name) in map(
            normalised, re.findall(r"[\w-]+(?:\.(?!git)[\w-]+)*", words)
        ):
            return Judgement("unknown", f"upstream's {place} names it in a form that is not read")
    has_plain_list = any(profile.declared and not profile.is_extra for profile in upstream.profiles)
    if tree.get("setup.py") and not has_plain_list:
        return Judgement("unknown", "upstream's requirements are in setup.py, which is not run")
    if not groups:
        return Judgement("unmet", f"upstream does not require {wanted.name}")
    declarations = dict.fromkeys(str(each) for group in groups for each in group)
    return Judgement("met", f"upstream requires {', '.join(declarations)}")


def _cases(group: list[UpstreamRequirement], supported: str) -> Iterator[list[SpecifierSet]]:
    """The ranges that hold together: on each common host, and wherever a rare marker holds."""
    requirements = [declared.requirement for declared in group]
    pythons = _telling_pythons(" ".join([supported, *(str(each.marker) for each in requirements)]))
    try:
        admitted = list(SpecifierSet(supported).filter(pythons)) if supported.strip() else []
    except InvalidSpecifier:
        admitted = []
    tried = admitted or [each for each in pythons if Version(each) >= Version(PYTHONS[0])]
    for host in common_hosts(tried):
        yield [each.specifier for each in requirements if applies(each, host)]
    # A marker that holds only on Pythons which upstream rules out is not rare, but dead.
    known = common_hosts(pythons if admitted else tried)
    for rare in requirements:
        if not any(applies(rare, host) for host in known):
            yield [each.specifier for each in requirements if each is rare or not each.marker]


def _telling_pythons(text: str) -> list[str]:
    """The common ones, and those on either side of each version that the text names."""
    found = set(PYTHONS)
    for major, minor, micro in re.findall(r"\b([23])(?:\.(\d\d?))?(?:\.(\d\d?))?\b", text):
        minor, micro = int(minor or 0), int(micro or 0)
        found |= {f"{major}.{minor}.{each}" for each in (0, max(micro - 1, 0), micro, micro + 1)}
        found |= {f"{major}.{minor + 1}.0", f"{major}.{minor - 1}.0" if minor else "2.7.0"}
    return sorted(found)


class Profile(NamedTuple):
    """Requirements that are installed together: a file with its includes, a list, or an extra."""

    declared: list[UpstreamRequirement]
    is_extra: bool = False


class UpstreamRequirements:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.unreadable: list[str] = []
        self.pythons = ""  # `requires-python`
        # By place: text that may require something, in a form that is not read here.
        script = self._text("setup.py")
        self.opaque = [("setup.py", x) for x in _STRING.findall(script) + _LISTED.findall(script)]
        files = sorted(path for path in tree.matching(_FILES) if not FOR_DEVELOPERS.search(path))
        # A file that another includes still counts alone, since it may be installed alone.
        profiles = [Profile(list(self._from_file(path, set()))) for path in files]
        self.profiles = [*profiles, *self._from_pyproject(), *self._from_setup_cfg()]

    def _text(self, path: str) -> str:
        try:
            return TextFile(self._tree.read(path, MAX_BYTES) or b"", path).text
        except BadInput:
            self.unreadable.append(path)
            return ""

    def _from_file(self, path: str, seen: set[str]) -> Iterator[UpstreamRequirement]:
        if path in seen or len(seen) > 100:
            return
        seen.add(path)
        if self._tree.get(path) is None:
            self.unreadable.append(path)
        for whole in requirement_lines(self._text(path)):
            line = re.split(r"\s--[a-z]", whole.text)[0].strip()
            if include := _INCLUDE.match(line):
                included = posixpath.normpath(posixpath.join(posixpath.dirname(path), include[1]))
                constrains = line.startswith(("-c", "--constraint"))
                for each in self._from_file(included, seen):
                    yield each._replace(only_constrains=each.only_constrains or constrains)
            elif declared := _declared([line], path):
                yield from declared
            elif not line.startswith("--"):
                self.opaque.append((path, line))

    def _from_pyproject(self) -> list[Profile]:
        try:
            document = tomllib.loads(self._text("pyproject.toml"))
            project = document.get("project", {})
            self.pythons = str(project.get("requires-python", ""))
            profiles = [Profile(_declared(project.get("dependencies", []), "pyproject.toml"))]
            profiles += _extras(project.get("optional-dependencies", {}), "pyproject.toml")
            poetry = document.get("tool", {}).get("poetry", {}).get("dependencies", ())
            self.opaque += [("pyproject.toml", name) for name in poetry]
            with suppress(KeyError):
                files = document["tool"]["setuptools"]["dynamic"]["dependencies"]["file"]
                files = [files] if isinstance(files, str) else files
                profiles.append(
                    Profile([d for file in files for d in self._from_file(file, set())])
                )
        except (ValueError, AttributeError, TypeError, RecursionError):
            self.unreadable.append("pyproject.toml")
            return []
        return profiles

    def _from_setup_cfg(self) -> list[Profile]:
        parser = configparser.ConfigParser(
            interpolation=None, strict=False, inline_comment_prefixes=("#",)
        )
        try:
            parser.read_string(self._text("setup.cfg"))
        except configparser.Error:
            self.unreadable.append("setup.cfg")
            return []
        self.pythons = self.pythons or parser.get("options", "python_requires", fallback="")
        required = parser.get("options", "install_requires", fallback="").strip()
        declared = _declared(required.split("\n"), "setup.cfg")
        for file in required[5:].split(",") if required.startswith("file:") else ():
            declared += self._from_file(file.strip(), set())
        section = "options.extras_require"
        extras = (
            {name: text.split("\n") for name, text in parser.items(section)}
            if section in parser
            else {}
        )
        return [Profile(declared), *_extras(extras, "setup.cfg")]


def _extras(extras: dict[str, Any], path: str) -> list[Profile]:
    return [
        Profile(_declared(lines, f"{path}, extra '{name}'"), is_extra=True)
        for name, lines in extras.items()
        if not FOR_DEVELOPERS.fullmatch(name)
    ]


def _declared(lines: list[str], place: str) -> list[UpstreamRequirement]:
    return [
        UpstreamRequirement(requirement, place)
        for line in lines
        if (requirement := parse_requirement(line))
    ]
