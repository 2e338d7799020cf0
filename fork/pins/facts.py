"""What the fork and upstream show about a pin's file: the proofs on which a pin may be removed."""

import re
from functools import cached_property

from packaging.requirements import Requirement

from fork.core.source import Source
from fork.criteria.requirements import UpstreamRequirement, UpstreamRequirements
from fork.git.trees import EditedTree, Tree, read_file
from fork.model.config import Config
from fork.model.pins import normalised
from fork.model.ranges import parse_requirement
from fork.model.requirement_lines import REQUIREMENT_SUFFIXES
from fork.model.text import TextFile
from fork.pins.check import own_texts, upstreams_texts
from fork.pins.files.editing import Facts
from fork.pins.mentions import times_named, without_comments

_NAMED_CONSTRAINTS = re.compile(r"(?i)(?:constraint|override)s?[^/]*(?:/[^/]+)?\Z")
# Any other requirements file may be one of several alternatives, such as one for each GPU.
_ALWAYS_INSTALLED = re.compile(
    r"pyproject\.toml|setup\.cfg|requirements(?:[/_-](?:base|common|core|main|runtime))?\.(?:txt|in)"
)
_USE = re.compile(
    r"(?<![\w-])(-[a-zA-Z]*r|-c|--(?:requirement|constraint|override)s?"
    r"|(?:PIP|UV)_(?:CONSTRAINT|OVERRIDE))"
    r"""[\s=:,"']*(?:[^\s"']*/)?([\w.-]+\.(?:txt|in|pip))(?![\w.])"""
)
_INSTALLS_ALL = re.compile(r"-[a-zA-Z]*r|--requirements?")
_APART = re.compile(r"\s(?:-[tif]|--(?:target|prefix|root|user|python|no-deps|\S*index\S*))\b")
_LISTS_REQUIREMENTS = (*REQUIREMENT_SUFFIXES, "pyproject.toml", "setup.cfg", "setup.py")


class Surroundings:
    def __init__(self, source: Source, config: Config, upstream: Tree) -> None:
        """`upstream` is its own tree, at the base that the fork is going to."""
        self.source, self.config, self._upstream = source, config, upstream

    def facts_about(self, path: str) -> Facts:
        uses = self._uses.get(_name(path), {}) if path.endswith(REQUIREMENT_SUFFIXES) else None
        facts = Facts(self.upstreams_texts.get(path), _only_constrains(path, uses))
        # Nothing installs the requirements of an upstream that is only vendored.
        is_apart = not self.config.places.take.is_whole or any(map(_APART.search, uses or ()))
        return facts if is_apart else facts._replace(brought_by=self._brought_by)

    @cached_property
    def upstreams_texts(self) -> dict[str, TextFile]:
        return upstreams_texts(self.source)

    @cached_property
    def own_texts(self) -> dict[str, TextFile]:
        return own_texts(self.source, self.config.places)

    @cached_property
    def _uses(self) -> dict[str, dict[str, str]]:
        """By a file's name: the commands that it is given to, each with the option."""
        uses: dict[str, dict[str, str]] = {}
        for file in self.own_texts.values():
            if any(suffix in file.text for suffix in REQUIREMENT_SUFFIXES):
                code = re.sub(r"\\\r?\n", " ", without_comments(file.text))
                for command in re.split(r"\n(?!\s*[\"'])|&&|;", code):
                    for option, name in _USE.findall(command):
                        known = uses.setdefault(name, {})
                        if not _INSTALLS_ALL.fullmatch(known.get(command, "")):
                            known[command] = option
        return uses

    def _brought_by(self, written: str) -> str | None:
        if not (wanted := parse_requirement(written)):
            return None
        found = [
            [each for each in profile.get(normalised(wanted.name), ()) if _covers(each, wanted)]
            for profile in self._profiles
        ]
        places = [each.place for declared in found for each in declared]
        is_in_each = len(found) > 1 and all(found)
        places = [x for x in places if is_in_each or _ALWAYS_INSTALLED.fullmatch(x)]
        return next((place for place in places if self._is_kept(place, wanted.name)), None)

    @cached_property
    def _profiles(self) -> list[dict[str, list[UpstreamRequirement]]]:
        """What upstream's users install together, by package."""
        profiles = []
        for profile in UpstreamRequirements(self._upstream).profiles:
            by_name: dict[str, list[UpstreamRequirement]] = {}
            for each in () if profile.is_extra else profile.declared:
                if not (each.only_constrains or _NAMED_CONSTRAINTS.search(each.place)):
                    by_name.setdefault(normalised(each.requirement.name), []).append(each)
            profiles += [by_name] if by_name else []
        return profiles

    def _is_kept(self, place: str, name: str) -> bool:
        """Whether the fork builds with that file of upstream's, and its lines on the package."""
        path, view = self.config.places.take.here(place), self.source.view
        built = EditedTree(view, self.source.edits()).get(path) if path else None
        if not (path and built and built.is_file):
            return False
        lost = self._lost_lines
        is_left_out = any(_name(path) in line for lines in lost.values() for line in lines)
        return not (is_left_out or any(times_named(name, line) for line in lost.get(path, ())))

    @cached_property
    def _lost_lines(self) -> dict[str, set[str]]:
        """What the fork takes out of upstream's files that can list requirements."""
        view, lost = self.source.view, {}
        for path, item in self.source.edits().items():
            if path.endswith(_LISTS_REQUIREMENTS) and (theirs := view.read(path)):
                ours = read_file(view.repo, path, item) if item and item.is_file else b""
                before, after = (
                    set(map(str.strip, TextFile(x, path).lines())) for x in (theirs, ours)
                )
                lost[path] = before - after
        return lost


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _only_constrains(path: str, uses: dict[str, str] | None) -> bool:
    """By its name, and by how the fork's files use it."""
    if uses is None or any(map(_INSTALLS_ALL.fullmatch, uses.values())):
        return False
    if "requirements" in path.lower() and "constraint" not in _name(path).lower():
        # One build may hold itself to a list that another installs.
        return any("override" in option.lower() for option in uses.values())
    return bool(uses or _NAMED_CONSTRAINTS.search(path))


def _covers(declared: UpstreamRequirement, wanted: Requirement) -> bool:
    theirs = declared.requirement
    return not theirs.marker and wanted.extras <= theirs.extras
