"""Takes a sync that another machine handed over, and trusts none of it unchecked."""

import hashlib
import re
import shutil
from pathlib import Path

from fork.bot.pushing import is_a_stack, is_plain_sync, upstream_of
from fork.check.proof import prove
from fork.findings import BadInput, Rule, errors_in
from fork.git.lfs import object_file, pointers_in
from fork.git.log import committer_address, logged
from fork.git.remote import own_address
from fork.git.repository import Commit, Repository, take_pack
from fork.git.trees import Tree, upstreams_in
from fork.paths import Places, is_ref_name
from fork.sync.outcome import BranchOutcome, file_for, load_outcome, made_by_the_sync
from fork.trailers import synced_name
from fork.tree import ForkTree, as_trusted, open_fork
from fork.upstream.forms import open_upstream
from fork.waivers import OF_THE_VIEW

_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def read_handover(
    repo: Repository, branch: str, folder: Path, base_tip: str
) -> Commit | BranchOutcome:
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
    upstream = open_upstream(repo, trusted.url(), trusted.config)
    base = upstream.resolve(outcome.name, ask=True).base
    upstream.fetch_history(base)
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
        and (not is_a_stack(commit) or _is_replayed(repo, commit, base.commit))
    ):
        raise _distrust(f"it is not one sync to upstream's {base.name}")
    # Whose commit it is decides which of people's work it may replace.
    if committer_address(repo, commit.oid) != own_address(repo):
        raise _distrust("it has another committer than the one who proposes it")
    _require_alignment(files, trusted)
    for oid in pointers_in(repo, *made_by_the_sync(outcome._replace(target=base.commit))):
        if (folder / oid).is_file():
            _store_large_file(repo, folder / oid)
    return commit


def _is_replayed(repo: Repository, sync: Commit, base: str) -> bool:
    """Whether it ends one line of commits on the base, each with the words of one of the fork's."""
    known = {(x.authored, x.message) for x in logged(repo, [sync.predecessor, f"^{base}"])}
    line = list(logged(repo, [sync.parents[0], f"^{base}"]))
    is_line = all(len(each.parents) == 1 for each in line) and repo.is_ancestor(base, sync.oid)
    return is_line and all((each.authored, each.message) in known for each in line)


def _store_large_file(repo: Repository, file: Path) -> None:
    with file.open("rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() != file.name:
            raise _distrust(f"the LFS object {file.name} is damaged")
    stored = object_file(repo, file.name)
    stored.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, stored)


def _is_well_formed(outcome: BranchOutcome) -> bool:
    start, upstream, tip, target, name, cause, *_ = outcome
    return (
        all(isinstance(each, str) for each in (start, upstream, target, name, cause))
        and bool(_ID.fullmatch(start) and re.fullmatch(r"[0-9a-f]{0,64}", cause))
        and (tip is None or (isinstance(tip, str) and bool(_ID.fullmatch(tip))))
        and (not (tip or cause) or (is_ref_name(name) and len(name) < 200))
    )


def _require_alignment(files: ForkTree, trusted: ForkTree) -> None:
    """A resolution may change the config, which the review then shows first. Not so the URL."""
    fork = open_fork(files, as_trusted(trusted.config))
    errors = [each for each in errors_in(prove(fork).findings) if each.rule not in OF_THE_VIEW]
    if errors:
        raise _distrust(f"it is not aligned: {errors[0].path or ''} {errors[0].message}")


def _distrust(why: str) -> BadInput:
    hint = (
        "See that the sync's job passed, and run both again. If this stays, look at what the "
        "`regenerate` commands do."
    )
    return BadInput(Rule.BAD_HANDOVER, f"the sync that was handed over is not taken: {why}", hint)
