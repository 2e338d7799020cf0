"""What `sync --branch` leaves for `propose` when it makes no branch.

So the two can be separate steps, and the commands of a sync never run beside the token.
"""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from fork.core.workfiles import store_state
from fork.git.repository import Repository
from fork.model.paths import encode


class Outcome(NamedTuple):
    start: str  # the commit that the sync began from
    upstream: str  # its name
    tip: str | None  # of the branch, if an earlier sync had made it
    target: str = ""  # the commit of upstream's, if the sync got that far
    cause: str = ""  # of a refusal: the same for as long as there is no news
    title: str = ""
    body: str = ""  # Markdown


def save_outcome(repo: Repository, branch: str, outcome: Outcome) -> None:
    store_state(_file(repo, branch), outcome._asdict())


def forget_outcome(repo: Repository, branch: str) -> None:
    _file(repo, branch).unlink(missing_ok=True)


def load_outcome(repo: Repository, branch: str) -> Outcome | None:
    try:
        return Outcome(**json.loads(_file(repo, branch).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):  # whoever asked says to sync again
        return None


def _file(repo: Repository, branch: str) -> Path:
    name = hashlib.sha256(encode(branch.removeprefix("refs/heads/"))).hexdigest()
    return repo.state_dir / "outcomes" / f"{name}.json"
