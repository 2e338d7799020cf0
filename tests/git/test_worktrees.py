"""A worktree is removed only on proof that it holds nothing of the user's."""

import os
import shutil
import time

import pytest
from harness import Repo, numbered, series, waiting_in

APP, LIB = "src/app.py", "src/lib.py"


@pytest.fixture
def patched(world):
    module = Repo.create(world.folder / "module")
    module.commit({"m": "m\n"})
    world.upstream.git("submodule", "add", "-q", module.path, "sub")
    world.release({}, "v1.1.0")
    repo = world.fork(series(one=world.diff({APP: numbered("app", l10="ours")})), tag="v1.1.0")
    world.release({APP: numbered("app", l10="theirs")})
    return repo


def conflict(repo):
    repo.fork("sync", "v2.0.0", code=1)
    return waiting_in(repo)


def editing(repo):
    return Repo(repo.ask("patches", "edit").json["worktree"])


def staged_only(there, path=LIB):
    before = there.read(path)
    there.write({path: "mine\n"})
    there.git("add", path)
    there.write({path: before})


def staged_resolution(there):
    staged_only(there, APP)


def assumed(there):
    there.git("update-index", "--assume-unchanged", LIB)
    there.write({LIB: there.read(LIB).upper()})


def skipped(there):
    there.git("update-index", "--skip-worktree", LIB)
    there.write({LIB: "mine\n"})


def intended(there):
    there.write({"mine.log": "mine\n"})
    there.git("add", "-N", "-f", "mine.log")


def in_empty_submodule(there):
    there.write({"sub/mine": "mine\n"})


def in_submodule(there):
    there.git("submodule", "update", "-q", "--init")
    there.write({"sub/m": "mine\n"})


def in_closed_submodule(there):
    there.git("submodule", "update", "-q", "--init")
    Repo(there.path / "sub").commit({"m": "mine\n"})
    there.git("submodule", "deinit", "-q", "-f", "sub")


def nested(there):
    Repo.create(there.path / "src").commit_index()


def private_ref(there):
    commit = there.git("commit-tree", "-m", "Mine", "HEAD^{tree}")
    there.git("update-ref", "refs/worktree/mine", commit)
    return commit


def in_reflog(there):
    head = there.head
    there.git("update-ref", "HEAD", there.git("commit-tree", "-m", "Mine", "HEAD^{tree}"))
    there.git("update-ref", "HEAD", head)


def locked(there):
    there.git("worktree", "lock", there.path)


def unreadable(there):
    (there.path / there.git("rev-parse", "--git-path", "index")).write_text("damaged")


HIDDEN = [staged_only, assumed, skipped, intended]
BESIDE = [in_empty_submodule, in_submodule, in_closed_submodule, nested, private_ref, locked]
WORK = [*HIDDEN, *BESIDE, staged_resolution, in_reflog, unreadable]


def assert_kept(result, there, is_kept):
    assert result.rules("warning").count("work-kept") == is_kept
    assert there.path.exists() == is_kept


@pytest.mark.parametrize("work", [None, *WORK])
def test_abort(patched, work):
    there = conflict(patched)
    if work:
        work(there)
    assert_kept(patched.ask("sync", "--abort"), there, bool(work))


@pytest.mark.parametrize("work", [None, staged_resolution, in_empty_submodule])
def test_skip(patched, work):
    there = conflict(patched)
    if work:
        work(there)
    assert_kept(patched.ask("sync", "--skip"), there, bool(work))


@pytest.mark.parametrize("work", [None, staged_only, assumed, in_submodule, in_reflog])
def test_edit_abort(patched, work):
    there = editing(patched)
    if work:
        work(there)
    assert_kept(patched.ask("patches", "edit", "--abort"), there, bool(work))


@pytest.mark.parametrize("work", HIDDEN)
def test_export_refuses_hidden_edits(patched, work):
    work(editing(patched))
    assert patched.refuses("patches", "export").rules() == ["uncommitted-changes"]


@pytest.mark.parametrize("work", [None, in_submodule, private_ref])
def test_export_after_amends(patched, work):
    there = editing(patched)
    there.commit({LIB: "first\n"})
    there.write({LIB: "second\n"})
    there.git("commit", "-q", "-a", "--amend", "--no-edit")
    if work:
        work(there)
    assert_kept(patched.ask("patches", "export"), there, bool(work))


@pytest.mark.parametrize("hide", [assumed, skipped])
def test_continue_sees_hidden_edits(patched, hide):
    there = conflict(patched)
    there.commit({APP: "first\n"})
    there.commit({APP: numbered("app", l10="both")})
    hide(there)
    assert patched.refuses("sync", "--continue").found() == [("conflict-unresolved", LIB)]
    there.write({LIB: numbered("lib")})
    assert_kept(patched.ask("sync", "--continue"), there, False)


def test_a_sparse_worktree_is_no_work(patched):
    there = editing(patched)
    there.git("sparse-checkout", "set", "src")
    assert_kept(patched.ask("patches", "export"), there, False)


@pytest.mark.parametrize("is_staged", [False, True])
def test_a_folder_that_is_gone(patched, is_staged):
    there = conflict(patched)
    if is_staged:
        staged_resolution(there)
    shutil.rmtree(there.path)
    assert patched.ask("sync", "--abort").rules("warning") == ["work-kept"] * is_staged
    assert (str(there.path) in patched.git("worktree", "list")) == is_staged


@pytest.mark.parametrize("release", [{APP: None}, {APP: None, APP + "/inner": "x\n"}])
def test_untouched_conflicts_of_other_kinds(world, release):
    edits = {APP: numbered("app", l10="ours"), LIB: None, "added.txt": "x\n"}
    repo = world.fork(series(one=world.diff(edits)))
    world.release(release)
    there = conflict(repo)
    assert_kept(repo.ask("sync", "--abort"), there, False)


def test_an_edit_in_the_second_of_the_hand_over_is_seen(patched):
    there = conflict(patched)
    before = (there.path / LIB).stat()
    index = there.path / there.git("rev-parse", "--git-path", "index")
    assert index.stat().st_mtime <= time.time()
    os.utime(index, ns=(before.st_atime_ns, before.st_mtime_ns))
    (there.path / LIB).write_text(there.read(LIB).upper())
    os.utime(there.path / LIB, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_kept(patched.ask("sync", "--abort"), there, True)
