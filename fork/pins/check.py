"""The pins' part in the check. It needs no history, so no date or release can make it fail."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from fork.commands import Command
from fork.criteria.check import never_met
from fork.equation import Build
from fork.findings import BadInput, Finding
from fork.parsing.text import TextFile
from fork.paths import EXECUTABLE, Places
from fork.patterns import Pattern, matches_any
from fork.pins import IGNORED, PinRule
from fork.pins.format import Pin, pins_in
from fork.pins.mentions import mentions_of, requirements_by_name, requirements_in
from fork.tree import Fork, read_texts
from fork.versions.sites import guarded_spans
from fork.wording import normalised, shell_path

SILENCER = "fork-pin: ignore"

_LISTS = re.compile(
    r"(?i)(?:requirements|constraints|overrides)[^.]*(?:\.[\w-]+)*\.(?:txt|in)$|(?:^|/)(?:pyproject\.toml|setup\.cfg)$"
)
_COMMANDS = re.compile(
    r"(?i)(?:docker|container|make)file[^/]*$|\.(?:sh|bash)$|workflows/[^/]*\.ya?ml$"
)
_SUFFIXES = (".txt", ".in", ".toml", ".cfg", "sh", ".yml", ".yaml")
_VENDORED = re.compile(r"(?:^|/)(?:vendor|third_party|node_modules)/")


def files_of(pin: Pin, owned: Iterable[str]) -> list[str]:
    named = [pattern.prefix for pattern in pin.files if pattern.is_literal]
    globs = [pattern for pattern in pin.files if not pattern.is_literal]
    return list(
        dict.fromkeys(named + sorted(p for p in owned if matches_any(globs, p)) if globs else named)
    )


def own_texts(build: Build, places: Places) -> dict[str, TextFile]:
    """The fork's own text files, less those that declare things to the tool."""
    files = {
        path: item
        for path, item in build.owned.items()
        if not (places.is_declaration(path) or _VENDORED.search(path))
    }
    return _decoded(read_texts(build.view, files))


def upstreams_texts(build: Build) -> dict[str, TextFile]:
    """Upstream's versions of the files that the fork edits."""
    return _decoded(read_texts(build.view, {path: build.shipped[path] for path in build.edited}))


def is_forks(
    pin: Pin, ours: TextFile, theirs: TextFile | None, *, in_comments: bool = False
) -> bool:
    """Whether the file holds the spec, and more often than upstream's version does."""
    here = mentions_of(pin, ours, in_comments=in_comments)
    return len(here) > (
        len(mentions_of(pin, theirs, in_comments=in_comments)) if here and theirs else 0
    )


def with_their_files(pins: Sequence[Pin], build: Build, places: Places) -> list[Pin]:
    """A pin that names no files stands in those of the fork's in which it takes effect."""
    if all(pin.files for pin in pins):
        return list(pins)
    ours, theirs = own_texts(build, places), upstreams_texts(build)
    found = {pin: list[Pattern]() for pin in pins if not pin.files}
    for path, file in ours.items():
        for pin in () if path.endswith((".md", ".rst")) else found:
            if is_forks(pin, file, theirs.get(path)):
                found[pin].append(Pattern(path))
    return [pin._replace(files=pin.files or tuple(found[pin])) for pin in pins]


def check_pins(fork: Fork) -> list[Finding]:
    pins, path = pins_in(fork), fork.places.pins
    criteria = (x for pin in pins for x in never_met(fork.config, pin.until, path, pin.line))
    return [*missing_specs(fork, pins), *_untracked(fork, pins), *criteria]


def missing_specs(fork: Fork, pins: Sequence[Pin]) -> Iterator[Finding]:
    hint = f"Put it back, or correct or remove the pin in {fork.places.pins}."

    @cache
    def read(path: str) -> TextFile | None:
        content = fork.tree.read(path)
        return None if content is None else TextFile(content, path)

    for pin in pins:
        paths = files_of(pin, fork.owned)
        if pin.files and not paths:
            message = f"no file matches the files of {pin.name}"
            yield PinRule.PIN_MISSING.error(message, hint, fork.places.pins, pin.line)
        for path in paths:
            if (file := read(path)) is None:
                message = f"is missing, and should hold the pin {pin.spec}"
                yield PinRule.PIN_MISSING.error(message, hint, path)
            elif not mentions_of(pin, file):
                others = requirements_by_name(file.text).get(normalised(pin.name), ())
                message, line = f"lacks the pin {pin.spec}", None
                for start, end, *_ in others[:1]:
                    message, line = f"{message}; it has {file.text[start:end]}", file.line_at(start)
                yield PinRule.PIN_MISSING.error(message, hint, path, line)


def _decoded(contents: Mapping[str, bytes]) -> dict[str, TextFile]:
    files = {}
    for path, content in contents.items():
        with suppress(BadInput):
            files[path] = TextFile(content, path)
    return files


def _untracked(fork: Fork, pins: list[Pin]) -> Iterator[Finding]:
    config, names = fork.config, {normalised(pin.name) for pin in pins}
    files = {
        path: item
        for path, item in fork.owned.items()
        if (item.mode == EXECUTABLE or _may_hold_pins(path))
        and not (
            _is_others_code(path, fork.places)
            or path in fork.shipped
            or (fork.is_outside(path) and not (pins or fork.places.holds(path)))
            or config.is_regenerated(path)
        )
        and not matches_any(config[IGNORED], path)
    }
    for path, file in _decoded(read_texts(fork.tree, files)).items():
        if "==" not in file.text:
            continue
        tracked = {
            m.start for pin in pins if matches_any(pin.files, path) for m in mentions_of(pin, file)
        }
        guarded, lines = guarded_spans(fork, file), file.lines()
        for mention in requirements_in(file.text):
            number = file.line_at(mention.start)
            if (
                mention.is_exact
                and mention.start not in tracked
                and not any(start < mention.end and mention.start < end for start, end in guarded)
                and (_LISTS.search(path) or _is_installed(lines, number))
                and not _is_silenced(lines, number)
            ):
                spec = file.text[mention.start : mention.end]
                hint = _how_to_track(fork, spec, path, is_known=mention.name in names)
                yield PinRule.UNTRACKED_PIN.warning(
                    f"pins {spec}, which {fork.places.pins} does not track",
                    hint,
                    path,
                    number,
                ).named(spec)


def _how_to_track(fork: Fork, spec: str, path: str, *, is_known: bool) -> str:
    command = f"{Command('pins add', spec)} --file {shell_path(path)} --reason WHY --until WHEN"
    tracking = (
        f"List this file under that pin in {fork.places.pins}" if is_known else f"Run `{command}`"
    )
    return f"{tracking}. Or silence it with the comment '{SILENCER}', or the config's pins.ignore."


def _is_others_code(path: str, places: Places) -> bool:
    return bool(_VENDORED.search(path)) or path.startswith(places.patches + "/")


def _may_hold_pins(path: str) -> bool:
    # The plain test first: this one runs on every file that the fork owns.
    is_likely = path.endswith(_SUFFIXES) or "erfile" in path.lower() or "akefile" in path
    return is_likely and bool(_LISTS.search(path) or _COMMANDS.search(path))


def _first_of_command(lines: list[str], number: int) -> int:
    while number > 1 and lines[number - 2].rstrip().endswith("\\"):
        number -= 1
    return number


def _is_installed(lines: list[str], number: int) -> bool:
    command = "".join(lines[_first_of_command(lines, number) - 1 : number])
    return (
        re.search(r"\b(?:pip[\dx.]*|uv|conda|mamba)\b.*\b(?:install|add)\b", command, re.DOTALL)
        is not None
    )


def _is_silenced(lines: list[str], number: int) -> bool:
    """On the line itself, or in a comment just above the command."""
    above = lines[max(_first_of_command(lines, number) - 2, 0)]
    return SILENCER in lines[number - 1] or (above.lstrip().startswith("#") and SILENCER in above)
