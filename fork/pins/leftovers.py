"""What still speaks of a pin's spec once its files are edited."""

from collections.abc import Iterator, Sequence

from fork.core.source import Source
from fork.core.workfiles import FileEdits
from fork.model.config import Config
from fork.model.derived import is_lock_file
from fork.model.findings import Finding, Rule
from fork.model.pins import Pin
from fork.pins.check import is_forks, own_texts, upstreams_texts
from fork.pins.mentions import mentions_of

_LOCK_FILES = {
    "package.json": ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"),
    "go.mod": ("go.sum", "vendor/modules.txt"),
    "Cargo.toml": ("Cargo.lock",),
    "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock"),
}


def leftovers(
    pins: Sequence[Pin], edits: FileEdits, source: Source, config: Config
) -> list[Finding]:
    """`source` has the edits."""
    return [*_stale_locks(edits, source, config), *_mentions(pins, source, config)] if pins else []


def _stale_locks(edits: FileEdits, source: Source, config: Config) -> Iterator[Finding]:
    for path in edits:
        name = path.rpartition("/")[2]
        for lock in (path.removesuffix(name) + each for each in _LOCK_FILES.get(name, ())):
            is_there = lock in source.owned or (source.is_laid_over and source.view.get(lock))
            if is_there and not config.is_regenerated(lock):
                hint = "Lock again, and commit it. A `regenerate` rule would do that in each sync."
                yield Rule.PIN_IN_LOCK_FILE.warning(f"was not updated with {path}", hint, lock)


def _mentions(pins: Sequence[Pin], source: Source, config: Config) -> Iterator[Finding]:
    theirs = upstreams_texts(source)
    for path, file in own_texts(source, config.places).items():
        for pin in () if is_lock_file(path) and config.is_regenerated(path) else pins:
            if is_forks(pin, file, theirs.get(path), in_comments=True):
                mentions = mentions_of(pin, file, in_comments=True)
                for line in dict.fromkeys(file.line_at(each.start) for each in mentions):
                    hint = "It was left as it is. Change it if it is out of date."
                    yield Rule.PIN_MENTIONED.note(f"still mentions {pin.spec}", hint, path, line)
