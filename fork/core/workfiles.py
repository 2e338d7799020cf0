"""Reads and writes files in the user's work tree, and never through a symlink."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path

from fork.git.repository import Repository
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.paths import is_inside_tree, parents

FileEdits = dict[str, bytes | None]  # None removes the file


def require_within(path: str, content: bytes, limit: int) -> None:
    if len(content) > limit:
        message = f"would grow past the limit of {limit >> 10:,} KiB"
        raise BadInput(Rule.OVER_LIMIT, message, "Make it, or what you add, smaller.", path)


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
        """Writes every new version aside first, so that a full disk leaves all files whole."""
        places = {path: self._place(path) for path in edits}
        aside = {
            path: places[path].with_name(f".fork-{os.getpid()}-{number}")
            for number, path in enumerate(edits)
            if edits[path] is not None
        }
        try:
            for path, temporary in aside.items():
                temporary.parent.mkdir(parents=True, exist_ok=True)
                with temporary.open("xb") as file:
                    file.write(edits[path] or b"")
                if places[path].exists():
                    temporary.chmod(stat.S_IMODE(places[path].stat().st_mode))
            for path, temporary in aside.items():
                temporary.replace(places[path])
        finally:
            for temporary in aside.values():
                if os.path.lexists(temporary):
                    temporary.unlink()
        for path in edits.keys() - aside.keys():
            places[path].unlink(missing_ok=True)

    def _place(self, path: str) -> Path:
        if not is_inside_tree(path):
            raise BadInput(Rule.UNSAFE_PATH, "is outside the work tree", "Correct the path.", path)
        for step in (*parents(path), path):
            if (self.top / step).is_symlink():
                hint = "Replace it with a real file or folder."
                raise BadInput(Rule.UNSAFE_PATH, "is a symlink, which is not followed", hint, step)
        return self.top / path
