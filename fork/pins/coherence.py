"""Holds pins against upstream's requirements, and against each other."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations, product
from typing import Generic, NamedTuple, Protocol, TypeVar

from packaging.requirements import Requirement

from fork.config import Config
from fork.criteria.requires import UpstreamRequirements
from fork.equation import Build
from fork.findings import BadInput, Finding
from fork.git.building import tree_of
from fork.git.trees import Tree, read_file
from fork.manifests.go import GO_MOD, Directives, keeps_up
from fork.manifests.npm import PACKAGE_JSON, PNPM_WORKSPACE, Entry, Manifest, overlap
from fork.manifests.python import (
    ENVIRONMENTS,
    applies,
    have_common_version,
    is_same_package,
    parse_requirement,
)
from fork.parsing.text import CONFLICT_MARKER, TextFile
from fork.paths import Item, encode, is_within, parents
from fork.pins import PinRule
from fork.pins.check import files_of, with_their_files
from fork.pins.format import Pin, pins_in, pins_of
from fork.pins.mentions import mentions_of
from fork.plan import Plan, Upgrade
from fork.wording import normalised

_GO_WORK = "go.work"
_NPM_FILES = (PACKAGE_JSON, PNPM_WORKSPACE)
MAX_BYTES = 4 << 20
_OTHERS_CODE = {"node_modules", "vendor", "testdata", "fixtures"}


def preflight_pins(plan: Plan) -> list[Finding]:
    old, new, config, build, *_ = plan.upgrade
    listing = build.owned.get(config.places.pins)
    is_as_before = plan.is_made and old.base == new and listing == old.owned.get(old.places.pins)
    if not listing or is_as_before:
        return []
    plan.preflight.checked.append("pins")
    return _conflicts(plan.upgrade)


def _conflicts(upgrade: Upgrade) -> list[Finding]:
    pins, tag, places = (
        pins_of(upgrade.build, upgrade.config.places),
        upgrade.new.name,
        upgrade.config.places,
    )
    wanted = [(pin, requirement) for pin in pins if (requirement := parse_requirement(pin.spec))]
    if not pins:
        return []
    upstream = UpstreamRequirements(upgrade.old.upstream.tree(upgrade.new))
    declared = list({str(d): d for profile in upstream.profiles for d in profile.declared}.values())
    hint = "Change the pin to a version that both admit, or retire it."
    findings = [
        PinRule.PIN_CONFLICT.warning(
            f"{tag}'s {path} cannot be read, so no pin was held against it",
        )
        for path in dict.fromkeys(upstream.unreadable)
    ]
    for pin, requirement in wanted:
        theirs = [each for each in declared if is_same_package(each.requirement, requirement)]
        fitting = [each.requirement for each in theirs if not _clash(each.requirement, requirement)]
        for each in theirs:
            if _clash(each.requirement, requirement):
                # Upstream may offer alternatives, such as a file for each kind of GPU.
                has_way_out = any(_excludes(each.requirement, other) for other in fitting)
                report = PinRule.PIN_CONFLICT.warning if has_way_out else PinRule.PIN_CONFLICT.error
                message = f"the pin {pin.spec} has no version in common with {tag}'s {each}"
                finding = report(message, hint, places.pins, pin.line)
                findings.append(finding.named(pin.name))
    namesakes: dict[str, list[tuple[Pin, Requirement]]] = {}
    for pin, requirement in wanted:
        namesakes.setdefault(normalised(requirement.name), []).append((pin, requirement))
    pairs = (pair for alike in namesakes.values() for pair in combinations(alike, 2))
    for (one, first), (other, second) in pairs:
        if _clash(first, second):
            message = (
                f"the pin {other.spec} has no version in common with the pin {one.spec} on "
                f"line {one.line}"
            )
            finding = PinRule.PIN_CONFLICT.error(message, hint, places.pins, other.line)
            findings.append(finding.named(other.name, one.name))
    return findings + held_back(upgrade, pins)


def _clash(one: Requirement, other: Requirement) -> bool:
    return _can_meet(one, other) and not have_common_version([one.specifier, other.specifier])


def _excludes(one: Requirement, other: Requirement) -> bool:
    return not _can_meet(one, other) or not have_common_version([one.specifier, other.specifier])


def _can_meet(one: Requirement, other: Requirement) -> bool:
    return any(applies(one, where) and applies(other, where) for where in ENVIRONMENTS)


class Clash(NamedTuple):
    pin: Pin
    package: str
    wanted: str  # by upstream,
    place: str  # in this file of its own
    is_certain: bool  # else the two cannot be compared

    @property
    def identity(self) -> tuple[object, ...]:
        """Without the place, since upstream may move the file."""
        return self.pin.name, self.package, self.wanted, self.is_certain


def held_back(upgrade: Upgrade, pins: Sequence[Pin]) -> list[Finding]:
    old, tag, places = upgrade.old, upgrade.new.name, upgrade.config.places
    now = _Holds(old.upstream.tree(upgrade.new), upgrade.build, upgrade.config)
    clashes = now.clashes(pins, old.owned)
    then = _Holds(old.upstream.tree(old.base), old.build({}), old.config)
    before = then.clashes(pins_in(old), {}) if clashes else []
    gained = Counter(x.identity for x in clashes) - Counter(x.identity for x in before)
    unchanged = {(x.identity, x.place) for x in before}
    unreadable = [f"{tag}'s {path}" for path in sorted(now.go.unreadable | now.npm.unreadable)]
    findings = [
        PinRule.PIN_CONFLICT.warning(f"{file} cannot be read, so no pin was held against it")
        for file in (*unreadable, *sorted(now.unreadable))
    ]
    for clash in clashes:
        if clash.identity not in gained or (clash.identity, clash.place) in unchanged:
            continue
        pin, theirs = clash.pin, f"{tag}'s {clash.package} {clash.wanted} ({clash.place})"
        if clash.is_certain:
            message = f"the pin {pin.spec} contradicts {theirs}"
            hint = "Change the pin to a version that upstream admits, or retire it."
            finding = PinRule.PIN_CONFLICT.error(message, hint, places.pins, pin.line)
        else:
            message = f"the pin {pin.spec} cannot be compared with {theirs}"
            hint = "Check that the pinned code still serves upstream."
            finding = PinRule.PIN_CONFLICT.warning(message, hint, places.pins, pin.line)
        findings.append(finding.named(pin.name))
    return findings


class _Holds:
    """Of the fork on one base."""

    def __init__(self, upstream: Tree, build: Build, config: Config) -> None:
        self._build, self._places = build, config.places
        self.go = Manifests(upstream, build.view, config, [GO_MOD], lambda x, _: Directives(x))
        self.npm = Manifests(upstream, build.view, config, _NPM_FILES, Manifest)
        self.unreadable = set[str]()  # of the fork's files

    def clashes(self, pins: Sequence[Pin], earlier: Mapping[str, Item]) -> list[Clash]:
        """`earlier` has the files before a merge, which may have raised a pinned `require`."""
        build, found = self._build, list[Clash]()
        names = (GO_MOD, _GO_WORK, *_NPM_FILES)
        files = {x: item for x, item in build.owned.items() if x.rpartition("/")[2] in names}
        pins = with_their_files(pins, build._replace(owned=files), self._places)
        for path in sorted({x for x in (*files, *earlier) if x.rpartition("/")[2] in names}):
            left = [pin for pin in pins if path in files_of(pin, [path])]
            for item in filter(None, [files.get(path), earlier.get(path)]):
                if left and (file := self._read(path, item)):
                    if any(map(CONFLICT_MARKER.match, file.lines())):
                        break  # the sync stops for that, and comes here again
                    here = [pin for pin in left if mentions_of(pin, file)]
                    left = [pin for pin in left if pin not in here]
                    found += self._in_file(here, file)
        return list(dict.fromkeys(found))

    def _read(self, path: str, item: Item) -> TextFile | None:
        try:
            return TextFile(read_file(self._build.view.repo, path, item, MAX_BYTES), path)
        except BadInput:
            self.unreadable.add(path)
            return None

    def _in_file(self, pins: list[Pin], file: TextFile) -> Iterable[Clash]:
        if not file.path.endswith(_NPM_FILES):
            return self._in_go(pins, file.path, Directives(encode(file.text)))
        try:
            return self._in_npm(pins, file.path, Manifest(encode(file.text), file.path))
        except (BadInput, ValueError, RecursionError):
            self.unreadable.add(file.path)
            return []

    def _in_go(self, pins: list[Pin], path: str, ours: Directives) -> Iterator[Clash]:
        upstreams = self.go.for_file(path, {ours.name, *ours.versions} - {""})
        if path.endswith(_GO_WORK):
            upstreams |= self.go.read(self.go.below(posixpath.dirname(path)))
        for use, (place, theirs) in product(ours.uses, upstreams.items()):
            wanted = theirs.built_with(use.module)
            if wanted and not (fits := keeps_up(use, wanted)):
                line = TextFile(encode(use.text), GO_MOD)
                for pin in (pin for pin in pins if mentions_of(pin, line)):
                    yield Clash(pin, use.module, wanted.version, place, fits is False)

    def _in_npm(self, pins: list[Pin], path: str, ours: Manifest) -> Iterator[Clash]:
        roots = self.npm.for_file(path, {ours.name, *(x.package for x in ours.dependencies)} - {""})
        project = roots | self._workspaces(roots)
        pinned = [(pin, entry) for pin in pins for entry in _entries_of(pin, ours)]
        for pin, entry in pinned:
            for place, asked in _asked(entry, roots, project if entry.is_override else roots):
                wanted = self._range_of(asked, place)
                is_reached = overlap(entry.only_for, wanted) is not False or asked.is_override
                if is_reached and not (fits := overlap(entry.range, wanted)):
                    yield Clash(pin, entry.package, wanted, place, fits is False)

    def _workspaces(self, roots: dict[str, Manifest]) -> dict[str, Manifest]:
        found = []
        for path, (place, root) in product(self.npm.below(""), roots.items()):
            folder = place[: place.rfind("/") + 1]
            if path.startswith(folder) and root.has_workspace(path.removeprefix(folder)):
                found.append(path)
        return self.npm.read(found)

    def _range_of(self, entry: Entry, place: str) -> str:
        above = self.npm.above(place).values() if entry.range.startswith("catalog:") else ()
        return next(filter(None, (each.in_catalog(entry) for each in above)), entry.range)


def _entries_of(pin: Pin, manifest: Manifest) -> list[Entry]:
    """A spec may quote in any way, hold the braces around its entry, or be only a version."""
    inner = re.sub("[\"']", "", pin.spec).rpartition("{")[2].partition("}")[0].strip(" ,")
    found = []
    for entry in (*manifest.overrides, *manifest.dependencies) if inner else ():
        spellings = f'"{entry.key}": "{entry.value}"\n{entry.key}: {entry.value}'
        file = TextFile(spellings.encode(errors="replace"), PACKAGE_JSON)
        if mentions_of(pin._replace(spec=inner), file):
            found.append(entry)
    words = {pin.name, *re.findall(r"@?[\w./-]+", pin.spec)}
    return [entry for entry in found if entry.package in words] or found


def _asked(
    entry: Entry, roots: dict[str, Manifest], reached: dict[str, Manifest]
) -> list[tuple[str, Entry]]:
    """What upstream would install where the entry takes effect. Its own override decides first."""
    overrides = [(place, each) for place, root in roots.items() for each in root.overrides]
    if same := [(place, each) for place, each in overrides if each.target == entry.target]:
        return same
    found = []
    for place, manifest in reached.items():
        # Below some other package, an override does not reach upstream's own dependency.
        parent = "" if entry.parent == manifest.name else entry.parent
        target = entry.package, parent, ""
        found += [(place, each) for each in manifest.dependencies if each.target == target]
    return found


class Named(Protocol):
    name: str


T = TypeVar("T", bound=Named)


class Manifests(Generic[T]):
    """Paths are upstream's own, since `take` may leave out the file that governs what it takes."""

    def __init__(
        self,
        tree: Tree,
        view: Tree,
        config: Config,
        names: Sequence[str],
        parse: Callable[[bytes, str], T],
    ) -> None:
        self._tree, self._view = tree, view
        self._config, self._names, self._parse = config, names, parse
        self._take = config.places.take
        self.unreadable = set[str]()
        self._known: dict[str, T | None] = {}

    def read(self, paths: Collection[str]) -> dict[str, T]:
        found = {path: each for path in paths if (each := self._parsed(path))}
        self.unreadable.update(path for path in paths if path not in found)
        return found

    def for_file(self, path: str, names: Collection[str]) -> dict[str, T]:
        """Upstream's at that place. For a file that the fork adds, those of the packages that it
        names, or else the nearest to it, or to the code that the fork takes."""
        theirs = self._take.upstream(path)
        is_in_upstream = theirs is not None and self._config.layout.is_laid_over
        if is_in_upstream and (beside := self._in(posixpath.dirname(theirs or ""))):
            return self.read(beside)
        its_own = (x for x in self._items if _OTHERS_CODE.isdisjoint(x.split("/")))
        if named := [x for x in its_own if (each := self._parsed(x)) and each.name in names]:
            return self.read(named)
        starts = [theirs] if theirs else [f"{part.source_folder}/" for part in self._take.parts]
        nearest = [found for start in starts for found in self._nearest(start)]
        return self.read(nearest or self.below(posixpath.dirname(path)))

    def below(self, folder: str) -> list[str]:
        """Those that the fork has in or under this folder of its own."""
        places = {path: self._take.here(path) for path in self._items}
        return [path for path, place in places.items() if place and is_within(place, folder)]

    def above(self, path: str) -> dict[str, T]:
        """Those in the folders that hold this path, the nearest first."""
        return self.read([each for folder in _folders(path) for each in self._in(folder)])

    def _parsed(self, path: str) -> T | None:
        if path not in self._known:
            self._known[path] = None
            with suppress(BadInput, ValueError, RecursionError):
                content = read_file(self._tree.repo, path, self._items[path], MAX_BYTES)
                self._known[path] = self._parse(content, path)
        return self._known[path]

    def _in(self, folder: str) -> list[str]:
        return [x for name in self._names if (x := posixpath.join(folder, name)) in self._items]

    def _nearest(self, path: str) -> list[str]:
        return next(filter(None, map(self._in, _folders(path))), [])

    @cached_property
    def _items(self) -> dict[str, Item]:
        """As the view has them, where it does: `rewrite` may rename a module."""
        items = {}
        for path, item in self._tree.walk():
            if path.rpartition("/")[2] in self._names:
                items[path] = self._view.get(self._take.here(path) or "") or item
        if self._tree.repo.is_partial:
            tree_of(self._tree.repo, items).fetch_blobs()
        return items


def _folders(path: str) -> list[str]:
    return [*reversed(list(parents(path))), ""]
