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
    r"(?im)^#.*\b(?:auto-?generated|@generated|pip[- ]compile|(?:uv|poetry|pdm) export)\b"
    r"|^[ \t]+# via\b|\s--hash[= ]"
)


def is_locked(file: TextFile) -> bool:
    """Whether a program writes it. Its lines depend on each other, so none is edited."""
    is_compiled = file.path.endswith((".txt", ".in")) and _COMPILED.search(file.text)
    return is_lock_file(file.path) or bool(is_compiled)


def leftovers(
    pins: Sequence[Pin], edits: FileEdits, source: Source, config: Config, *, regenerates: bool
) -> Iterator[Finding]:
    """`source` has the edits. `regenerates`: the rules are about to run."""
    if not pins:
        return
    locks, theirs = dict.fromkeys(_locks_beside(edits, source), ""), upstreams_texts(source)
    for path, file in own_texts(source, config.places).items():
        for pin in (x for x in pins if is_forks(x, file, theirs.get(path), in_comments=True)):
            if is_locked(file):
                requirement = as_requirement(pin.spec)
                locks[path] = requirement.name if requirement else ""
                continue
            mentions = mentions_of(pin, file, in_comments=True)
            for line in dict.fromkeys(file.line_at(each.start) for each in mentions):
                hint = "It was left as it is. Change it if it is out of date."
                yield Rule.PIN_MENTIONED.note(f"still mentions {pin.spec}", hint, path, line)
    for path, package in locks.items():
        rule = next((each for each in config.regenerate if matches_any(each.paths, path)), None)
        if not (rule and regenerates):
            way = f"Run its `regenerate` rule, `{rule.run}`" if rule else "Lock again"
            way += f", letting {package} move (as by --upgrade-package {package})" * bool(package)
            also = "" if rule else " A `regenerate` rule would do that in each sync."
            message = "is a lock file, which is never edited, so it still holds the old version"
            yield Rule.PIN_IN_LOCK_FILE.warning(message, f"{way}, and commit.{also}", path)


def _locks_beside(edits: FileEdits, source: Source) -> Iterator[str]:
    for path in edits:
        name = path.rpartition("/")[2]
        for lock in (path.removesuffix(name) + each for each in _LOCK_FILES.get(name, ())):
            if lock in source.owned or (source.is_laid_over and source.view.get(lock)):
                yield lock
