"""Pins in Go's and npm's files that hold a package back from what upstream now asks for.

Unlike pip, these tools obey such a pin in silence, and it may be meant to overrule upstream. So
only a contradiction that the old base did not have is reported."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from fork.core.source import Source
from fork.core.upgrade import Upgrade
from fork.git.trees import Tree, read_file
from fork.model.config import Config
from fork.model.errors import BadInput
from fork.model.findings import Finding, Rule
from fork.model.go_holds import Directives, keeps_up
from fork.model.go_modules import GO_MOD
from fork.model.npm_packages import PACKAGE_JSON, PNPM_WORKSPACE, Entry, Manifest, overlap
from fork.model.paths import Item, encode
from fork.model.pins import Pin
from fork.model.text import CONFLICT_MARKER, TextFile
from fork.pins.check import files_of, with_their_files
from fork.pins.manifests import MAX_BYTES, Manifests
from fork.pins.mentions import mentions_of

_GO_WORK = "go.work"
_NPM_FILES = (PACKAGE_JSON, PNPM_WORKSPACE)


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
    now = _Holds(old.upstream.tree(upgrade.new), upgrade.source, upgrade.config)
    clashes = now.clashes(pins, old.owned)
    then = _Holds(old.upstream.tree(old.base), old.source({}), old.config)
    before = then.clashes(old.pins, {}) if clashes else []
    gained = Counter(x.identity for x in clashes) - Counter(x.identity for x in before)
    unchanged = {(x.identity, x.place) for x in before}
    unreadable = [f"{tag}'s {path}" for path in sorted(now.go.unreadable | now.npm.unreadable)]
    findings = [
        Rule.PIN_CONFLICT.warning(f"{file} cannot be read, so no pin was held against it")
        for file in (*unreadable, *sorted(now.unreadable))
    ]
    for clash in clashes:
        if clash.identity not in gained or (clash.identity, clash.place) in unchanged:
            continue
        pin, theirs = clash.pin, f"{tag}'s {clash.package} {clash.wanted} ({clash.place})"
        if clash.is_certain:
            message = f"the pin {pin.spec} contradicts {theirs}"
            hint = "Change the pin to a version that upstream admits, or retire it."
            finding = Rule.PIN_CONFLICT.error(message, hint, places.pins, pin.line)
        else:
            message = f"the pin {pin.spec} cannot be compared with {theirs}"
            hint = "Check that the pinned code still serves upstream."
            finding = Rule.PIN_CONFLICT.warning(message, hint, places.pins, pin.line)
        findings.append(finding.named(pin.name))
    return findings


class _Holds:
    """Of the fork on one base."""

    def __init__(self, upstream: Tree, source: Source, config: Config) -> None:
        self._source, self._places = source, config.places
        self.go = Manifests(upstream, source.view, config, [GO_MOD], lambda x, _: Directives(x))
        self.npm = Manifests(upstream, source.view, config, _NPM_FILES, Manifest)
        self.unreadable = set[str]()  # of the fork's files

    def clashes(self, pins: Sequence[Pin], earlier: Mapping[str, Item]) -> list[Clash]:
        """`earlier` has the files before a merge, which may have raised a pinned `require`."""
        source, found = self._source, list[Clash]()
        names = (GO_MOD, _GO_WORK, *_NPM_FILES)
        files = {x: item for x, item in source.owned.items() if x.rpartition("/")[2] in names}
        pins = with_their_files(pins, source._replace(owned=files), self._places)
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
            return TextFile(read_file(self._source.view.repo, path, item, MAX_BYTES), path)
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
