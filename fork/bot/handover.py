"""What `sync --branch` leaves for `propose` when it makes no branch.

So the two can be separate steps, and the commands of a sync never run beside the token.
"""

import hashlib
import json
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from fork.bot.pushing import is_plain_sync, upstream_of
from fork.check.proof import prove
from fork.findings import BadInput, Rule, errors_in
from fork.git.lfs import object_file, pointers_in
from fork.git.log import committer_address
from fork.git.remote import own_address
from fork.git.repository import Commit, Repository, pack_of, take_pack
from fork.git.trees import Tree, upstreams_in
from fork.git.workfiles import replace_whole, store_state
from fork.paths import Places, encode, is_ref_name
from fork.trailers import synced_name
from fork.tree import BaseOptions, ForkTree, lock_in, open_fork
from fork.upstream.git_upstream import GitUpstream
from fork.waivers import OF_THE_VIEW

_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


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


def write_handover(repo: Repository, branch: str, outcome: Outcome, folder: Path) -> None:
    file = file_for(branch, folder)
    if tip := outcome.tip:
        base = lock_in(Tree.of(repo, tip), Places(outcome.upstream))
        outcome = outcome._replace(target=base.commit, name=base.tag or base.commit)
        made = _made_by_the_sync(outcome)
        replace_whole({file.with_suffix(".pack"): pack_of(repo, made)})
        for oid in pointers_in(repo, *made):  # a `regenerate` command may write LFS files
            if object_file(repo, oid).exists():
                shutil.copyfile(object_file(repo, oid), folder / oid)
    store_state(file, outcome._asdict())


def read_handover(repo: Repository, branch: str, folder: Path, base_tip: str) -> Commit | Outcome:
    outcome = load_outcome(repo, branch, folder)
    if outcome is None:
        raise _distrust(f"{folder} has nothing readable for {branch}")
    if not _is_well_formed(outcome):
        raise _distrust("its fields are not as a sync writes them")
    if not (repo.has_locally(outcome.start) and repo.is_ancestor(outcome.start, base_tip)):
        raise _distrust("it did not start from the base branch")
    if outcome.upstream not in (each.name for each in upstreams_in(Tree.of(repo, base_tip))):
        raise _distrust("the base branch has no such upstream")
    if outcome.tip is None:
        return outcome._replace(is_handed_over=True)

    trusted = ForkTree.at(repo, Places(outcome.upstream), base_tip)
    upstream = GitUpstream(repo, trusted.url(), trusted.config)
    base = upstream.resolve(outcome.name, ask=True).base
    upstream.history.fetch_history(base)
    pack = file_for(branch, folder).with_suffix(".pack")
    if not (pack.is_file() and take_pack(repo, pack.read_bytes())):
        raise _distrust("git finds its objects damaged or incomplete")
    if repo.find_commit(outcome.tip) != outcome.tip:
        raise _distrust("its commit is missing")
    commit = repo.commit(outcome.tip)
    files = ForkTree.at(repo, Places(outcome.upstream), commit.oid)
    if not (
        is_plain_sync(repo, commit, base_tip)
        and upstream_of(commit).name == outcome.upstream
        and files.locked_base()[:2] == base[:2]
        and synced_name(commit.message) == base.name
        and set(commit.parents[1:]) <= {base.commit}
    ):
        raise _distrust(f"it is not one sync to upstream's {base.name}")
    # Whose commit it is decides which of people's work it may replace.
    if committer_address(repo, commit.oid) != own_address(repo):
        raise _distrust("it has another committer than the one who proposes it")
    _require_alignment(files, trusted)
    for oid in pointers_in(repo, *_made_by_the_sync(outcome._replace(target=base.commit))):
        if (folder / oid).is_file():
            _store_large_file(repo, folder / oid)
    return commit


def _made_by_the_sync(outcome: Outcome) -> list[str]:
    """For `git rev-list`: the objects that neither the base branch nor upstream has."""
    known = [f"^{x}{part}" for x in (outcome.start, outcome.target) for part in ("", "^{tree}")]
    return [str(outcome.tip), *known]


def _store_large_file(repo: Repository, file: Path) -> None:
    with file.open("rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() != file.name:
            raise _distrust(f"the LFS object {file.name} is damaged")
    stored = object_file(repo, file.name)
    stored.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, stored)


def _is_well_formed(outcome: Outcome) -> bool:
    start, upstream, tip, target, name, cause, *_ = outcome
    return (
        all(isinstance(each, str) for each in (start, upstream, target, name, cause))
        and bool(_ID.fullmatch(start) and re.fullmatch(r"[0-9a-f]{0,64}", cause))
        and (tip is None or (isinstance(tip, str) and bool(_ID.fullmatch(tip))))
        and (not (tip or cause) or (is_ref_name(name) and len(name) < 200))
    )


def _require_alignment(files: ForkTree, trusted: ForkTree) -> None:
    """A resolution may change the config, which the review then shows first. Not so the URL."""
    fork = open_fork(files, BaseOptions(url=trusted.url(), branch=trusted.config.branch))
    errors = [each for each in errors_in(prove(fork).findings) if each.rule not in OF_THE_VIEW]
    if errors:
        raise _distrust(f"it is not aligned: {errors[0].path or ''} {errors[0].message}")


def _distrust(why: str) -> BadInput:
    hint = (
        "See that the sync's job passed, and run both again. If this stays, look at what the "
        "`regenerate` commands do."
    )
    return BadInput(Rule.BAD_HANDOVER, f"the sync that was handed over is not taken: {why}", hint)
