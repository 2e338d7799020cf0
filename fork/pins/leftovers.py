"""What still holds or mentions a pin's spec once its files are edited."""

import re
from collections.abc import Iterator, Sequence

from fork.core.source import Source
from fork.core.workfiles import FileEdits
from fork.model.config import Config
from fork.model.derived import is_lock_file
from fork.model.findings import Finding, Rule
from fork.model.patterns import matches_any
from fork.model.pins import Pin
from fork.model.requirement_lines import REQUIREMENT_SUFFIXES
from fork.model.text import TextFile
from fork.pins.check import is_forks, own_texts, upstreams_texts
from fork.pins.mentions import as_requirement, mentions_of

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


def is_locked(file: TextFile) -> bool:
    """Whether a program writes it. Its lines depend on each other, so none is edited."""
    is_compiled = file.path.endswith(REQUIREMENT_SUFFIXES) and _COMPILED.search(file.text)
    return is_lock_file(file.path) or bool(is_compiled)


def leftovers(
    pins: Sequence[Pin], edits: FileEdits, source: Source, config: Config, *, regenerates: bool
) -> Iterator[Finding]:
    """`source` has the edits. `regenerates`: the rules are about to run."""
    for pin, file in _mentioning(pins, source, config):
        mentions = () if is_locked(file) else mentions_of(pin, file, in_comments=True)
        for line in dict.fromkeys(file.line_at(each.start) for each in mentions):
            hint = "It was left as it is. Change it if it is out of date."
            yield Rule.PIN_MENTIONED.note(f"still mentions {pin.spec}", hint, file.path, line)
    for path, package in locks_of(pins, edits, source, config).items():
        rule = next((each for each in config.regenerate if matches_any(each.paths, path)), None)
        if not (rule and regenerates):
            way = f"Run its `regenerate` rule, `{rule.run}`" if rule else "Lock again"
            also = "" if rule else " A `regenerate` rule would do that in each sync."
            message = "is a lock file, which is never edited, so it still holds the old version"
            hint = f"{way}{_letting(package)}, and commit.{also}"
            yield Rule.PIN_IN_LOCK_FILE.warning(message, hint, path)


def locked_after_regenerating(
    pins: Sequence[Pin], source: Source, config: Config
) -> Iterator[Finding]:
    for path, package in locks_of(pins, {}, source, config).items():
        if config.is_regenerated(path):
            message = "still holds the pinned version after its `regenerate` rule"
            hint = f"Unless that is the newest, lock again{_letting(package)}, and commit."
            yield Rule.PIN_IN_LOCK_FILE.warning(message, hint, path)


def locks_of(
    pins: Sequence[Pin], edits: FileEdits, source: Source, config: Config
) -> dict[str, str]:
    """The lock files that hold these pins or follow these edits, each with a Python package."""
    locks = dict.fromkeys(_locks_beside(edits, source), "")
    for pin, file in _mentioning(pins, source, config):
        if is_locked(file):
            requirement = as_requirement(pin.spec)
            locks[file.path] = requirement.name if requirement else ""
    return locks


def _letting(package: str) -> str:
    return f", letting {package} move (as by --upgrade-package {package})" if package else ""


def _mentioning(
    pins: Sequence[Pin], source: Source, config: Config
) -> Iterator[tuple[Pin, TextFile]]:
    theirs = upstreams_texts(source) if pins else {}
    for path, file in own_texts(source, config.places).items() if pins else ():
        yield from (
            (x, file) for x in pins if is_forks(x, file, theirs.get(path), in_comments=True)
        )


def _locks_beside(edits: FileEdits, source: Source) -> Iterator[str]:
    for path in edits:
        name = path.rpartition("/")[2]
        for lock in (path.removesuffix(name) + each for each in _LOCK_FILES.get(name, ())):
            if lock in source.owned or (source.is_laid_over and source.view.get(lock)):
                yield lock
