"""The pins' part in the check. It needs no history, so no date or release can make it fail."""

import re
from collections.abc import Iterable, Iterator

from fork.core.fork import Fork, read_texts
from fork.core.source import Source
from fork.model.errors import BadInput
from fork.model.findings import Finding, Rule
from fork.model.paths import EXECUTABLE, Places
from fork.model.patterns import Pattern, matches_any
from fork.model.pins import Pin, normalised
from fork.model.text import TextFile
from fork.model.wording import shell_path, shell_word
from fork.pins.mentions import mentions_of, requirements_in
from fork.versions.sites import guarded_spans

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


def files_holding(pin: Pin, source: Source, places: Places) -> tuple[Pattern, ...]:
    """The fork's files in which the pin takes effect, for a pin that names none."""
    edited = source.edited  # the same spec there may be upstream's
    files = {
        path: item
        for path, item in source.owned.items()
        if path not in (places.pins, places.ledger, places.config)
        and path not in edited
        and not (_is_others_code(path, places) or path.endswith((".md", ".rst")))
    }
    texts = {
        path: TextFile(content, path).text
        for path, content in read_texts(source.view, files).items()
    }
    return tuple(Pattern(path) for path, text in texts.items() if mentions_of(pin, text))


def check_pins(fork: Fork) -> list[Finding]:
    findings = [finding for pin in fork.pins for finding in missing_specs(fork, pin)]
    return findings + list(_untracked(fork, fork.pins))


def missing_specs(fork: Fork, pin: Pin) -> Iterator[Finding]:
    paths = files_of(pin, fork.owned)
    hint = f"Put it back, or correct or remove the pin in {fork.places.pins}."
    if pin.files and not paths:
        yield Rule.PIN_MISSING.error(
            f"no file matches the files of {pin.name}", hint, fork.places.pins, pin.line
        )
    for path in paths:
        content = fork.tree.read(path)
        if content is None:
            yield Rule.PIN_MISSING.error(
                f"is missing, and should hold the pin {pin.spec}",
                hint,
                path,
            )
        elif not mentions_of(pin, (file := TextFile(content, path)).text):
            other = next(
                (m for m in requirements_in(file.text) if m.name == normalised(pin.name)), None
            )
            instead = f"; it has {file.text[other.start : other.end]}" if other else ""
            line = file.line_at(other.start) if other else None
            yield Rule.PIN_MISSING.error(f"lacks the pin {pin.spec}{instead}", hint, path, line)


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
        and not matches_any(config.ignored_for_pins, path)
    }
    for path, content in read_texts(fork.tree, files).items():
        try:
            file = TextFile(content, path)
        except BadInput:
            continue
        if "==" not in file.text:
            continue
        tracked = {
            m.start
            for pin in pins
            if matches_any(pin.files, path)
            for m in mentions_of(pin, file.text)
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
                yield Rule.UNTRACKED_PIN.warning(
                    f"pins {spec}, which {fork.places.pins} does not track",
                    hint,
                    path,
                    number,
                )


def _how_to_track(fork: Fork, spec: str, path: str, *, is_known: bool) -> str:
    command = (
        f"fork pins add {shell_word(spec)} --file {shell_path(path)} --reason WHY --until WHEN"
    )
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
