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
    r"""(?<![\w-])(-r|--requirements?|-c|--constraints?|--overrides?|(?:PIP|UV)_(?:CONSTRAINT|OVERRIDE))"""
    r"""[\s=:,"']*(?:[^\s"']*/)?([\w.-]+\.(?:txt|in))\b"""
)


class Surroundings:
    def __init__(self, source: Source, config: Config, upstream: Tree) -> None:
        """`upstream` is its own tree, at the base that the fork is going to."""
        self.source, self.config, self._upstream = source, config, upstream

    def facts_about(self, path: str) -> Facts:
        is_a_list = path.endswith((".txt", ".in"))
        only_constrains = is_a_list and self._only_constrains(path)
        return Facts(self.upstreams_texts.get(path), only_constrains, self._brought_by)

    @cached_property
    def upstreams_texts(self) -> dict[str, TextFile]:
        return upstreams_texts(self.source)

    @cached_property
    def own_texts(self) -> dict[str, TextFile]:
        return own_texts(self.source, self.config.places)

    def _only_constrains(self, path: str) -> bool:
        """By how the fork's files use it, or else by its name."""
        uses = self._uses.get(path.rpartition("/")[2], set())
        if uses & {"-r", "--requirement", "--requirements"}:
            return False
        return bool(uses or _NAMED_CONSTRAINTS.search(path))

    @cached_property
    def _uses(self) -> dict[str, set[str]]:
        """The options that each file is given to, by its name."""
        uses: dict[str, set[str]] = {}
        for file in self.own_texts.values():
            if ".txt" in file.text or ".in" in file.text:
                for option, name in _USE.findall(without_comments(file.text)):
                    uses.setdefault(name, set()).add(option)
        return uses

    def _brought_by(self, written: str) -> str | None:
        if not (wanted := parse_requirement(written)):
            return None
        found = [
            [each for each in profile.get(normalised(wanted.name), ()) if _covers(each, wanted)]
            for profile in self._profiles
        ]
        places = [each.place for declared in found for each in declared]
        places = [x for x in places if all(found) or _ALWAYS_INSTALLED.fullmatch(x)]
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
        if built == view.get(path):
            return True
        theirs = TextFile(view.read(path) or b"", path).lines()
        ours = TextFile(read_file(view.repo, path, built), path).lines()
        return {x.strip() for x in theirs if times_named(name, x)} <= set(map(str.strip, ours))


def _covers(declared: UpstreamRequirement, wanted: Requirement) -> bool:
    theirs = declared.requirement
    return not theirs.marker and wanted.extras <= theirs.extras
