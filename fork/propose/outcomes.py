"""What `sync --branch` leaves for `propose` when it makes no branch.

So the two can be separate steps, and the commands of a sync never run beside the token.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from fork.core.workfiles import store_state
from fork.git.repository import Repository
from fork.model.paths import encode


class Outcome(NamedTuple):
    start: str  # the commit that the sync began from
    upstream: str  # its name
    tip: str | None  # of the branch, if a sync has made it
    target: str = ""  # the commit of upstream's, if the sync got that far
    name: str = ""  # what `fork sync` takes for that
    cause: str = ""  # of a refusal: the same for as long as there is no news
    report: Any = None  # of a refusal, in plain text: whoever shows it also escapes it
    is_handed_over: bool = False


def save_outcome(repo: Repository, branch: str, outcome: Outcome) -> None:
    store_state(file_for(branch, _folder(repo)), outcome._asdict())


def forget_outcome(repo: Repository, branch: str) -> None:
    file_for(branch, _folder(repo)).unlink(missing_ok=True)


def load_outcome(repo: Repository, branch: str, folder: Path | None = None) -> Outcome | None:
    try:
        return Outcome(**json.loads(file_for(branch, folder or _folder(repo)).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError, RecursionError):
        return None  # whoever asked says to sync again


def file_for(branch: str, folder: Path) -> Path:
    name = hashlib.sha256(encode(branch.removeprefix("refs/heads/"))).hexdigest()
    return folder / f"{name}.json"


def _folder(repo: Repository) -> Path:
    return repo.state_dir / "outcomes"
