"""What `sync --branch` leaves for `propose` when it makes no branch.

So the two can be separate steps, and the commands of a sync never run beside the token.
"""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from fork.git.lfs import object_file, pointers_in
from fork.git.repository import Repository, pack_of
from fork.git.trees import Tree
from fork.git.workfiles import replace_whole, store_state
from fork.paths import Places, encode
from fork.tree import lock_in


class BranchOutcome(NamedTuple):
    start: str  # the commit that the sync began from
    upstream: str  # its name
    tip: str | None  # of the branch, if a sync has made it
    target: str = ""  # the commit of upstream's, if the sync got that far
    name: str = ""  # what `fork sync` takes for that
    cause: str = ""  # of a refusal: the same for as long as there is no news
    report: Any = None  # of a refusal, in plain text: whoever shows it also escapes it
    is_handed_over: bool = False


def save_outcome(repo: Repository, branch: str, outcome: BranchOutcome) -> None:
    store_state(file_for(branch, _folder(repo)), outcome._asdict())


def forget_outcome(repo: Repository, branch: str) -> None:
    file_for(branch, _folder(repo)).unlink(missing_ok=True)


def load_outcome(repo: Repository, branch: str, folder: Path | None = None) -> BranchOutcome | None:
    try:
        return BranchOutcome(**json.loads(file_for(branch, folder or _folder(repo)).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError, RecursionError):
        return None  # whoever asked says to sync again


def file_for(branch: str, folder: Path) -> Path:
    name = hashlib.sha256(encode(branch.removeprefix("refs/heads/"))).hexdigest()
    return folder / f"{name}.json"


def _folder(repo: Repository) -> Path:
    return repo.state_dir / "outcomes"


def write_handover(repo: Repository, branch: str, outcome: BranchOutcome, folder: Path) -> None:
    file = file_for(branch, folder)
    if tip := outcome.tip:
        base = lock_in(Tree.of(repo, tip), Places(outcome.upstream))
        outcome = outcome._replace(target=base.commit, name=base.tag or base.commit)
        made = made_by_the_sync(outcome)
        replace_whole({file.with_suffix(".pack"): pack_of(repo, made)})
        for oid in pointers_in(repo, *made):  # a `regenerate` command may write LFS files
            if object_file(repo, oid).exists():
                shutil.copyfile(object_file(repo, oid), folder / oid)
    store_state(file, outcome._asdict())


def made_by_the_sync(outcome: BranchOutcome) -> list[str]:
    """For `git rev-list`: the objects that neither the base branch nor upstream has."""
    known = [f"^{x}{part}" for x in (outcome.start, outcome.target) for part in ("", "^{tree}")]
    return [str(outcome.tip), *known]


def digest(*words: str) -> str:
    return hashlib.sha256(encode("\0".join(words))).hexdigest()[:16]
