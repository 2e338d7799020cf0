"""Which URL each fetched ref came from. What a stranger's URL gave vouches for nothing."""

import json
from collections.abc import Iterable
from pathlib import Path

from fork.core.workfiles import store_state
from fork.git.repository import Repository
from fork.model.paths import Places
from fork.model.urls import without_credentials

_WAS_DAMAGED = "some entries are lost"  # a ref that the log lacks may then be a stranger's


def state_folder(repo: Repository, places: Places) -> Path:
    return repo.state_dir / "upstreams" / places.name if places.name else repo.state_dir


class FetchLog:
    """Its keys are tags' names, and for other things phrases, which no tag can be named."""

    def __init__(self, repo: Repository, url: str, places: Places) -> None:
        self._repo, self._url = repo, without_credentials(url)
        self._file = state_folder(repo, places) / "tag-sources.json"

    def lists(self, key: str) -> bool:
        return self._read().get(key) == self._url

    def from_here(self, keys: Iterable[str]) -> list[str]:
        """Offline, that includes what the log does not know, such as refs that were copied in."""
        urls = self._read()
        unknown = self._url if self._repo.offline and _WAS_DAMAGED not in urls else None
        return [key for key in keys if urls.get(key, unknown) == self._url]

    def add(self, keys: Iterable[str]) -> None:
        self._write(self._read() | dict.fromkeys(keys, self._url))

    def remove(self, start: str) -> None:
        pairs = self._read().items()
        self._write({k: url for k, url in pairs if not (k.startswith(start) and url == self._url)})

    def _write(self, updated: dict[str, str]) -> None:
        if updated != self._read() and not self._repo.offline:
            store_state(self._file, updated)

    def _read(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._file.read_bytes()))
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError):
            return {_WAS_DAMAGED: ""}
