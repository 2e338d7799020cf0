"""Works out the edits that retire pins. Of each pin, all are made or none."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from packaging.requirements import Requirement

from fork.commands import Command
from fork.config import Config
from fork.criteria.requires import UpstreamRequirement, UpstreamRequirements
from fork.equation import Build
from fork.findings import BadInput, Finding, Refused
from fork.git.trees import EditedTree, Tree, read_file
from fork.git.workfiles import FileEdits
from fork.ledger.format import EDIT
from fork.manifests import is_lock_file
from fork.manifests.python import REQUIREMENT_SUFFIXES, parse_requirement
from fork.output.json import Json, fields
from fork.parsing.text import TextFile
from fork.patterns import matches_any
from fork.pins import PinRule
from fork.pins.check import files_of, is_forks, own_texts, upstreams_texts, with_their_files
from fork.pins.files import editing
from fork.pins.files.editing import Ending, Facts
from fork.pins.files.plain import UnsafeEdit
from fork.pins.format import Pin, parse_pins, without_pins
from fork.pins.mentions import as_requirement, mentions_of, times_named, without_comments
from fork.regenerate import REGENERATE
from fork.wording import did_you_mean, excerpt, normalised

Reader = Callable[[str], bytes | None]

_LOCKED = "a lock file is never edited"

_NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml")
_LOCK_FILES = {
    "package.json": _NPM_LOCKS,
    "pnpm-workspace.yaml": _NPM_LOCKS,
    "go.mod": ("go.sum", "vendor/modules.txt"),
    "Cargo.toml": ("Cargo.lock",),
    "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"),
}
_COMPILED = re.compile(
    r"(?im)^#.*(?:auto-?generated|@generated|\bgenerated (?:by|with|from)\b|\bdo not edit\b)"
    r"|^[ \t]+# via\b|\s--hash[= ]|[ \t]# via .*\n.*[ \t]# via "
)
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


class Retirement(NamedTuple):
    edits: FileEdits
    endings: list[Ending]
    retired: list[Pin]
    refusals: list[Finding]  # one for each other pin


class Held(Exception):
    """A pin that must stay as it is."""

    def __init__(self, pin: Pin, reason: str, path: str, line: int | None, advice: str) -> None:
        super().__init__(reason)
        self.pin, self._place, self._advice = pin, (path, line), advice

    def finding(self, by_hand: str) -> Finding:
        message = f"the pin {self.pin.spec} stays: {self}"
        return PinRule.PIN_NOT_REMOVED.error(message, f"{self._advice} {by_hand}", *self._place)


class _TakesAnother(Held):
    """By which of several pins is not known."""


class Surroundings:
    def __init__(self, build: Build, config: Config, upstream: Tree) -> None:
        """`upstream` is its own tree, at the base that the fork is going to."""
        self.build, self.config, self._upstream = build, config, upstream

    def facts_about(self, path: str) -> Facts:
        uses = self._uses.get(_name(path), {}) if path.endswith(REQUIREMENT_SUFFIXES) else None
        facts = Facts(self.upstreams_texts.get(path), _only_constrains(path, uses))
        # Nothing installs the requirements of an upstream that is only vendored.
        is_apart = not self.config.places.take.is_whole or any(map(_APART.search, uses or ()))
        return facts if is_apart else facts._replace(brought_by=self._brought_by)

    @cached_property
    def upstreams_texts(self) -> dict[str, TextFile]:
        return upstreams_texts(self.build)

    @cached_property
    def own_texts(self) -> dict[str, TextFile]:
        return own_texts(self.build, self.config.places)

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
        path, view = self.config.places.take.here(place), self.build.view
        built = EditedTree(view, self.build.edits()).get(path) if path else None
        if not (path and built and built.is_file):
            return False
        lost = self._lost_lines
        is_left_out = any(_name(path) in line for lines in lost.values() for line in lines)
        return not (is_left_out or any(times_named(name, line) for line in lost.get(path, ())))

    @cached_property
    def _lost_lines(self) -> dict[str, set[str]]:
        """What the fork takes out of upstream's files that can list requirements."""
        view, lost = self.build.view, {}
        for path, item in self.build.edits().items():
            if path.endswith(_LISTS_REQUIREMENTS) and (theirs := view.read(path)):
                ours = read_file(view.repo, path, item) if item and item.is_file else b""
                before, after = (
                    set(map(str.strip, TextFile(x, path).lines())) for x in (theirs, ours)
                )
                lost[path] = before - after
        return lost


class PinFiles:
    """The files that hold pins, as they are before any edit."""

    def __init__(self, around: Surroundings, read: Reader) -> None:
        self.around, self.places, self.read = around, around.config.places, cache(read)
        self.listing = read(self.places.pins) or b""
        self.pins = parse_pins(self.listing, self.places)
        self.is_locked = cache(lambda path: is_locked(TextFile(self.read(path) or b"", path)))

    def holding(self, pins: Sequence[Pin]) -> dict[str, list[Pin]]:
        """By path. An `edit` file that has become upstream's again holds none of the fork's."""
        held, build = dict[str, list[Pin]](), self.around.build
        for pin, located in zip(pins, with_their_files(pins, build, self.places), strict=True):
            paths = files_of(located, build.owned)
            for path in paths:
                if path in build.owned and self.read(path) is not None:
                    held.setdefault(path, []).append(pin)
                elif not (path in build.shipped and build.kind_of(path) == EDIT):
                    reason = "this file is missing, or is not the fork's own"
                    advice = f"Correct the pin's files in {self.places.pins}."
                    raise Held(pin, reason, path, None, advice)
            sources = {x for path in paths if path in held for x in self._sources_of(path, pin)}
            for path in sorted(sources - set(paths)):
                held.setdefault(path, []).append(pin)
        return held

    def _sources_of(self, lock: str, pin: Pin) -> list[str]:
        """The fork's files with the pin that a lock file names, or differs from only in suffix."""
        if not self.is_locked(lock):
            return []
        text = TextFile(self.read(lock) or b"", lock).text
        return [
            path
            for path, file in self.around.own_texts.items()
            if path.endswith((".in", ".txt", ".toml")) and not is_locked(file)
            if path.rpartition("/")[2] in text or path.rpartition(".")[0] == lock.rpartition(".")[0]
            if mentions_of(pin, file)
        ]

    def moved(self, path: str, pin: Pin, spec: str) -> bytes:
        upstreams, content = self.around.upstreams_texts.get(path), self.read(path) or b""
        try:
            result = editing.with_spec(content, path, pin, spec, upstreams)
        except UnsafeEdit as unsafe:
            raise Held(pin, str(unsafe), path, unsafe.line, unsafe.advice) from None
        self._require_the_others(path, [pin], result)
        return result

    def retired(self, path: str, pins: list[Pin]) -> tuple[bytes, list[Ending]]:
        content = self.read(path) or b""
        if self.is_locked(path):
            return content, [Ending(pin.name, path, "left", _LOCKED) for pin in pins]
        try:
            result, endings = editing.without_pins(
                content, path, pins, self.around.facts_about(path)
            )
        except UnsafeEdit as unsafe:
            pin = next(each for each in pins if each.name == unsafe.span.pin.name)
            advice = (
                unsafe.advice
                or "Move the block's markers, so that it holds whole lines of its own."
            )
            raise Held(pin, str(unsafe), path, unsafe.line, advice) from None
        self._require_the_others(path, pins, result)
        return result, endings

    def _require_the_others(self, path: str, pins: list[Pin], result: bytes) -> None:
        before, after = TextFile(self.read(path) or b"", path), TextFile(result, path)
        names = {pin.name for pin in pins}
        for other in (other for other in self.pins if other.name not in names):
            found = mentions_of(other, before)
            if len(mentions_of(other, after)) < len(found):
                reason = f"the edit would take {other.spec} along"
                line = before.line_at(found[0].start)
                raise _TakesAnother(pins[-1], reason, path, line, "Give each pin text of its own.")


def retirement(pins: Sequence[Pin], around: Surroundings, read: Reader) -> Retirement:
    files, refusals, going = PinFiles(around, read), list[Finding](), list(pins)
    while going:
        try:
            return Retirement(*_edits(files, going), going, refusals)
        except Held as raised:
            held = _first_to_fail(files, going, raised)
        going.remove(held.pin)
        command = str(Command("pins remove", held.pin.name))
        refusals.append(held.finding(f"Or edit the file by hand, and run `{command}`."))
    return Retirement({}, [], [], refusals)


def retirement_of(pin: Pin, around: Surroundings, read: Reader) -> Retirement:
    done = retirement([pin], around, read)
    if done.refusals:
        raise Refused.of(done.refusals)
    return done


def find_pin(pins: list[Pin], name: str) -> Pin:
    for pin in pins:
        if normalised(pin.name) == normalised(name):
            return pin
    hint = did_you_mean(name, (pin.name for pin in pins)) + f"`{Command('pins')}` lists them."
    raise BadInput(PinRule.UNKNOWN_PIN, f"there is no pin {excerpt(name)}", hint)


def _edits(files: PinFiles, pins: list[Pin]) -> tuple[FileEdits, list[Ending]]:
    edits, endings, listing = FileEdits(), list[Ending](), files.places.pins
    for path, held in files.holding(pins).items():
        edits[path], more = files.retired(path, held)
        endings += more
    try:
        edits[listing] = without_pins(files.listing, {pin.name for pin in pins}, files.places)
    except BadInput as error:
        pin = pins[-1]
        raise _TakesAnother(pin, str(error), listing, pin.line, error.findings[0].hint) from None
    return {path: text for path, text in edits.items() if text != files.read(path)}, endings


def _first_to_fail(files: PinFiles, pins: list[Pin], held: Held) -> Held:
    for pin in pins if isinstance(held, _TakesAnother) else ():
        try:
            _edits(files, [pin])
        except Held as alone:
            return alone
    return held


def is_locked(file: TextFile) -> bool:
    """Whether a program writes it. Its lines depend on each other, so none is edited."""
    is_compiled = file.path.endswith(REQUIREMENT_SUFFIXES) and _COMPILED.search(file.text)
    return is_lock_file(file.path) or bool(is_compiled)


def leftovers(
    pins: Sequence[Pin], edits: FileEdits, build: Build, config: Config, *, regenerates: bool
) -> Iterator[Finding]:
    """`build` has the edits. `regenerates`: the rules are about to run."""
    for pin, file in _mentioning(pins, build, config):
        mentions = () if is_locked(file) else mentions_of(pin, file, in_comments=True)
        for line in dict.fromkeys(file.line_at(each.start) for each in mentions):
            hint = "It was left as it is. Change it if it is out of date."
            yield PinRule.PIN_MENTIONED.note(f"still mentions {pin.spec}", hint, file.path, line)
    for path, package in locks_of(pins, edits, build, config).items():
        rule = next((each for each in config[REGENERATE] if matches_any(each.paths, path)), None)
        if not (rule and regenerates):
            way = f"Run its `regenerate` rule, `{rule.run}`" if rule else "Lock again"
            also = "" if rule else " A `regenerate` rule would do that in each sync."
            message = "is a lock file, which is never edited, so it still holds the old version"
            hint = f"{way}{_letting(package)}, and commit.{also}"
            yield PinRule.PIN_IN_LOCK_FILE.warning(message, hint, path)


def locked_after_regenerating(
    pins: Sequence[Pin], build: Build, config: Config
) -> Iterator[Finding]:
    for path, package in locks_of(pins, {}, build, config).items():
        if config.is_regenerated(path):
            message = "still holds the pinned version after its `regenerate` rule"
            hint = f"Unless that is the newest, lock again{_letting(package)}, and commit."
            yield PinRule.PIN_IN_LOCK_FILE.warning(message, hint, path)


def locks_of(pins: Sequence[Pin], edits: FileEdits, build: Build, config: Config) -> dict[str, str]:
    """The lock files that hold these pins or follow these edits, each with a Python package."""
    locks = dict.fromkeys(_locks_beside(edits, build), "")
    for pin, file in _mentioning(pins, build, config):
        if is_locked(file):
            requirement = as_requirement(pin.spec)
            locks[file.path] = requirement.name if requirement else ""
    return locks


def _letting(package: str) -> str:
    return f", letting {package} move (as by --upgrade-package {package})" if package else ""


def _mentioning(
    pins: Sequence[Pin], build: Build, config: Config
) -> Iterator[tuple[Pin, TextFile]]:
    theirs = upstreams_texts(build) if pins else {}
    for path, file in own_texts(build, config.places).items() if pins else ():
        yield from (
            (x, file) for x in pins if is_forks(x, file, theirs.get(path), in_comments=True)
        )


def _locks_beside(edits: FileEdits, build: Build) -> Iterator[str]:
    for path in edits:
        name = path.rpartition("/")[2]
        for lock in (path.removesuffix(name) + each for each in _LOCK_FILES.get(name, ())):
            if lock in build.owned or (build.layout.is_laid_over and build.view.get(lock)):
                yield lock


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


def endings_json(endings: Iterable[Ending]) -> Json:
    return {"endings": [fields(each, "path how reason") for each in endings]}
