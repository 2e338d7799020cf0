"""A conflict in the user's own checkout."""

import itertools
import shutil

import pytest
from harness import Link, Repo, built, edited, numbered, series, waiting_in
from killing import killing_git, past_stale_locks, smudge_with

APP, LIB = "src/app.py", "src/lib.py"
BOTH = numbered("app", l3="both")
STOP = ("sync", "v2.0.0", "--in-place")


@pytest.fixture
def repo(world):
    fork = edited(world, {APP: numbered("app", l3="ours")})
    changes = {"README.md": None, "README.md/in": "x", "link": Link("src"), "new/file": "new\n"}
    world.release(changes | {APP: numbered("app", l3="theirs")})
    return fork


def resolve(repo, files=None):
    repo.write(files := files or {APP: BOTH})
    repo.git("add", *files)


def assert_synced(world, repo):
    world.assert_exact(repo, "v2.0.0", owned=[APP])
    assert (repo.git("branch", "--show-current"), repo.read(APP)) == ("main", BOTH)
    assert not repo.git("status", "--porcelain", "-uno")
    assert not repo.has(".git/MERGE_HEAD")
    assert not repo.git("for-each-ref", "refs/fork/waiting")


def kept(repo, path):
    [ref] = repo.git("for-each-ref", "--format=%(refname)", "refs/fork/kept").split()
    return repo.git("show", f"{ref}:{path}")


@pytest.mark.parametrize("commits", [False, True])
def test_from_the_stop_to_the_commit(world, repo, commits):
    start, mine = repo.head, {"build.log": "cache", "notes.txt": "mine"}
    repo.write(mine)
    assert repo.ask(*STOP, code=1).json["worktree"] == str(repo.path)
    assert repo.git("status", "--porcelain", "-uno") == f"UU {APP}"
    assert (repo.resolve("refs/heads/main"), repo.read("new/file")) == (start, "new\n")
    written = (repo.path / "new/file").stat().st_mtime_ns
    assert repo.refuses("sync", "--continue").found() == [("conflict-unresolved", APP)]
    assert repo.refuses(*STOP).rules() == ["sync-waiting"]
    repo.refuses("undo")
    repo.git("gc", "-q", "--prune=now")
    resolve(repo)
    if commits:
        repo.git("commit", "-q", "--no-edit")
    assert repo.ask("sync", "--continue").json["findings"] == []
    assert_synced(world, repo)
    assert repo.git("rev-parse", "HEAD^", "HEAD^2").split() == [start, world.upstream.head]
    assert (repo.path / "new/file").stat().st_mtime_ns == written  # so a build cache stays valid
    assert {path: repo.read(path) for path in mine} == mine
    repo.fork("undo")


def test_the_setting_makes_it_the_default(repo):
    repo.git("config", "fork.inPlace", "true")
    for flags in (["--no-in-place"], ["--branch", "sync"]):
        repo.refuses("sync", "v2.0.0", *flags)
        assert waiting_in(repo).has(APP)
    repo.fork(*STOP, "--branch", "sync", code=2)
    assert repo.ask("sync", "v2.0.0", code=1).json["worktree"] == str(repo.path)


def test_abort_restores_everything(repo):
    repo.write({"notes.txt": "mine"})
    before = repo.state()
    repo.fork(*STOP, code=1)
    repo.git("add", "notes.txt")
    assert repo.ask("sync", "--abort").json["findings"] == []
    assert (repo.state(), repo.git("branch", "--show-current")) == (before, "main")


@pytest.mark.parametrize("how", ["edited", "staged", "staged and edited", "committed"])
@pytest.mark.parametrize("path", [APP, LIB])
def test_abort_keeps_work(repo, how, path):
    before = repo.state()
    repo.fork(*STOP, code=1)
    repo.write({path: "work"})
    if how != "edited":
        repo.git("add", "--all")
    if how == "committed":
        repo.git("commit", "-qm", "Work")
    if how == "staged and edited":
        repo.write({path: "more"})
    assert repo.ask("sync", "--abort").rules("warning") == ["work-kept"]
    assert repo.state() == before
    assert kept(repo, path) == ("more" if how == "staged and edited" else "work")


@pytest.mark.parametrize(
    ("files", "rule"),
    [({LIB: "edit"}, "uncommitted-changes"), ({"new/file": "mine"}, "path-in-the-way")],
)
def test_it_overwrites_no_work(repo, files, rule):
    repo.write(files)
    assert rule in repo.refuses(*STOP).rules()
    assert repo.refuses("sync", "--abort").rules() == ["nothing-to-continue"]


def test_nor_on_the_way_back(world):
    repo = edited(world, {APP: numbered("app", l3="ours")})
    world.release({APP: numbered("app", l3="theirs"), LIB: None})
    repo.fork(*STOP, code=1)
    repo.write({LIB: "mine"})
    assert repo.refuses("sync", "--abort").found() == [("path-in-the-way", LIB)]


def test_files_that_were_there_before_stay_out_of_it(world, repo):
    repo.git("update-index", "--assume-unchanged", LIB)
    repo.write({".env": "SECRET=1", LIB: "local"})
    repo.fork(*STOP, code=1)
    repo.write({APP: BOTH})
    repo.git("add", "--all")
    repo.write({"forgotten.py": "x"})
    [warning] = repo.ask("sync", "--continue").json["findings"]
    assert warning["message"].endswith(".env, forgotten.py")
    assert_synced(world, repo)
    assert (repo.read(".env"), repo.read(LIB)) == ("SECRET=1", "local")
    assert ".env" not in repo.git("log", "--name-only", "main", "refs/fork/resolved")


def test_such_a_file_is_taken_once_it_is_declared(repo):
    repo.write({"helper.py": "x = 1\n"})
    repo.fork(*STOP, code=1)
    resolve(repo, {APP: BOTH, "helper.py": "x = 1\n"})
    repo.fork("ledger", "declare", "--reason", "the app needs it", "helper.py")
    repo.git("add", "fork")
    assert repo.ask("sync", "--continue").json["findings"] == []
    assert ("helper.py" in repo.tree(), repo.is_clean()) == (True, True)


def test_a_checkout_that_was_deleted_blocks_nothing(world, repo):
    repo.git("worktree", "add", "-q", "-b", "side", world.folder / "other")
    Repo(world.folder / "other").fork(*STOP, code=1)
    shutil.rmtree(world.folder / "other")
    before = repo.state()
    repo.fork("sync", "--abort")
    assert repo.state() == before


def test_a_resolution_that_went_through_the_stash(world, repo):
    repo.fork(*STOP, code=1)
    resolve(repo)
    repo.git("stash", "-q")
    assert "Git has taken the conflict back" in repo.fork("status", code=1).out
    repo.git("stash", "pop", "-q")
    assert repo.refuses("sync", "--continue").rules() == ["conflict-unresolved"]
    repo.git("add", APP)
    repo.fork("sync", "--continue")
    assert_synced(world, repo)


def test_two_patches_in_a_row(world):
    ours = [{APP: numbered("app", l3="ours")}, {LIB: numbered("lib", l3="ours")}]
    repo = world.fork(series(one=world.diff(ours[0]), two=world.diff(ours[1])))
    world.release({APP: numbered("app", l3="theirs"), LIB: numbered("lib", l3="theirs")})
    repo.fork(*STOP, code=1)
    resolve(repo)
    assert repo.ask("sync", "--continue", code=1).json["conflicts"][0]["patch"] == "two.patch"
    assert (repo.git("status", "--porcelain"), repo.read(APP)) == (f"UU {LIB}", BOTH)
    assert repo.ask("sync", "--skip").rules("warning") == []
    world.assert_exact(repo, "v2.0.0")
    assert (repo.is_clean(), built(repo, APP)) == (True, BOTH)


def test_a_finding_of_the_proof_is_mended_there(world):
    repo = edited(world, {APP: numbered("app", l3="ours", l20="more")})
    world.release({APP: numbered("app", l3="theirs")})
    repo.fork(*STOP, code=1)
    repo.git("checkout", "--ours", APP)
    repo.git("add", APP)
    assert repo.refuses("sync", "--continue").rules() == ["edit-lost"]
    resolve(repo, {APP: numbered("app", l3="theirs", l20="more")})
    repo.fork("sync", "--continue")


def test_once_the_user_has_left_their_files_are_not_touched(repo):
    repo.fork(*STOP, code=1)
    repo.git("checkout", "-qf", "main")
    repo.write({LIB: "new work"})
    assert repo.refuses("sync", "--continue").rules() == ["sync-waiting"]
    before = repo.state()
    repo.fork("sync", "--abort")
    assert repo.state() == before


def test_the_branch_may_move_from_another_worktree(world, repo):
    repo.fork(*STOP, code=1)
    repo.git("worktree", "add", "-q", world.folder / "other", "main")
    other = Repo(world.folder / "other")
    other.commit({"fork/later": "x"})
    resolve(repo)
    assert other.refuses("sync", "--abort").rules() == ["sync-waiting"]
    assert repo.refuses("sync", "--continue").rules() == ["branch-checked-out"]
    other.git("switch", "-q", "--detach")
    repo.fork("sync", "--continue")
    assert_synced(world, repo)
    assert repo.read("fork/later") == "x"


def test_a_hook_may_veto_the_branch(world, repo):
    repo.fork(*STOP, code=1)
    resolve(repo)
    hook = repo.path / ".git/hooks/reference-transaction"
    hook.write_text("#!/bin/sh\n! grep -q refs/heads/main\n")
    hook.chmod(0o755)
    assert repo.refuses("sync", "--continue").rules() == ["ref-refused"]
    hook.unlink()
    repo.fork("sync", "--continue")
    assert_synced(world, repo)


def test_a_sparse_checkout_gets_the_conflicting_file(repo):
    repo.git("sparse-checkout", "set", "fork")
    repo.fork(*STOP, code=1)
    assert ("<<<<<<<" in repo.read(APP), repo.has(LIB)) == (True, False)
    repo.write({APP: BOTH})
    repo.git("add", "--sparse", APP)
    repo.fork("sync", "--continue")
    assert (repo.git("show", f"HEAD:{APP}") + "\n", repo.is_clean()) == (BOTH, True)


def test_a_branch_without_upstreams_files_stops_in_a_worktree(world):
    repo = world.downstream(
        series(one=world.diff({APP: numbered("app", l3="ours")})), "--external", "--base", "v1.0.0"
    )
    world.release({APP: numbered("app", l3="theirs")})
    assert repo.refuses(*STOP).json["worktree"] == str(waiting_in(repo).path)


def test_a_checkout_that_fails_can_be_given_up(repo):
    before = repo.state()
    smudge_with(repo, "false", "new/file")
    assert "checkout-failed" in repo.ask(*STOP, code=1).rules()
    assert "interrupted" in repo.fork("status", code=1).out
    repo.fork("sync", "--abort")
    assert repo.state() == before


@pytest.mark.parametrize("killed", ["stop", "--continue", "--abort"])
def test_a_kill_at_every_step(world, repo, tmp_path, killed):
    before, interrupted = repo.state(), 0
    if killed != "stop":
        repo.fork(*STOP, code=1)
        resolve(repo) if killed == "--continue" else repo.write({APP: "work"})
    for limit in itertools.count(1):
        copy = Repo(shutil.copytree(repo.path, tmp_path / f"copy{limit}", symlinks=True))
        env = killing_git(
            tmp_path, limit, "*' update-ref '*|*' read-tree -m '*|*'symbolic-ref -m'*"
        )
        if copy.spawn(*(STOP if killed == "stop" else ("sync", killed)), env=env).code >= 0:
            break
        interrupted += "interrupted" in copy.fork("status", code=None).out
        if killed == "--abort" or (killed == "stop" and limit % 2):
            past_stale_locks(copy, "sync", "--abort")
            assert copy.state() == before
            assert killed == "stop" or "work" in [
                copy.git("show", f"{ref}:{APP}")
                for ref in copy.git("for-each-ref", "--format=%(refname)", "refs/fork/kept").split()
            ]
            continue
        if killed == "stop":
            assert past_stale_locks(copy, *STOP).code == 1
            assert copy.git("status", "--porcelain") == f"UU {APP}"
            resolve(copy)
        past_stale_locks(copy, "sync", "--continue")
        world.assert_exact(copy, "v2.0.0", owned=[APP])
        assert (copy.git("branch", "--show-current"), copy.is_clean()) == ("main", True)
    assert interrupted > 2


@pytest.mark.parametrize("words", [["review", "main"], ["report"]])
def test_the_draft_at_a_stop_is_not_judged(world, words):
    repo = edited(world, {"src/app.py": numbered("app", l3="ours")})
    world.release({"src/app.py": numbered("app", l3="theirs")})
    repo.fork("sync", "v2.0.0", "--in-place", code=1)
    assert repo.ask(*words, code=1).rules() == ["sync-waiting"]
