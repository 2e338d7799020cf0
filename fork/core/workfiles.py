"""Reads and writes files in the user's work tree, and never through a symlink."""

import json
import os
import stat
from collections.abc import Mapping
from pathlib import Path
from threading import get_ident

from fork.git.repository import Repository
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.paths import is_inside_tree, parents

FileEdits = dict[str, bytes | None]  # None removes the file


def require_within(path: str, content: bytes, limit: int) -> None:
    if len(content) > limit:
        message = f"would grow past the limit of {limit >> 10:,} KiB"
        raise BadInput(Rule.OVER_LIMIT, message, "Make it, or what you add, smaller.", path)


def replace_whole(files: Mapping[Path, bytes]) -> None:
    """Writes every new version aside first, so that a full disk leaves all files whole."""
    unique = f".fork-{os.getpid()}-{get_ident()}"
    aside = {place: place.with_name(f"{unique}-{number}") for number, place in enumerate(files)}
    try:
        for place, temporary in aside.items():
            temporary.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("xb") as file:
                file.write(files[place])
            if place.exists():
                temporary.chmod(stat.S_IMODE(place.stat().st_mode))
        for place, temporary in aside.items():
            temporary.replace(place)
    finally:
        for temporary in filter(os.path.lexists, aside.values()):
            temporary.unlink()


def store_state(file: Path, state: object) -> None:
    replace_whole({file: json.dumps(state).encode()})


class WorkFiles:
    def __init__(self, repo: Repository) -> None:
        self.top = repo.work_tree()

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.top / path)

    def read(self, path: str, limit: int = 1 << 30) -> bytes | None:
        try:
            facts = self._place(path).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not stat.S_ISREG(facts.st_mode):
            raise BadInput(Rule.NOT_A_FILE, "is not a regular file", "Replace it with one.", path)
        if facts.st_size > limit:
            message = f"is larger than the limit of {limit >> 10:,} KiB"
            raise BadInput(Rule.OVER_LIMIT, message, "Make it smaller.", path)
        return (self.top / path).read_bytes()

    def write(self, edits: Mapping[str, bytes | None]) -> None:
        places = {self._place(path): content for path, content in edits.items()}
        replace_whole({place: content for place, content in places.items() if content is not None})
        for place in (place for place, content in places.items() if content is None):
            place.unlink(missing_ok=True)

    def _place(self, path: str) -> Path:
        if not is_inside_tree(path):
            raise BadInput(Rule.UNSAFE_PATH, "is outside the work tree", "Correct the path.", path)
        for step in (*parents(path), path):
            if (self.top / step).is_symlink():
                hint = "Replace it with a real file or folder."
                raise BadInput(Rule.UNSAFE_PATH, "is a symlink, which is not followed", hint, step)
        return self.top / path
