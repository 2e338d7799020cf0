"""What a person or a program is told of a conflict, and how git behaves there."""

import pytest
from harness import HOSTILE, Repo, edited, numbered, series, waiting_in

APP, LIB = "src/app.py", "src/lib.py"
BOTH = numbered("app", l3="both", l15="elsewhere", l25="also elsewhere")


@pytest.fixture
def repo(world):
    fork = world.fork(ledger=f"edit {APP} permanent slow peers\n")
    fork.commit({APP: numbered("app", l3="wait(30)")}, "Wait for slow peers")
    fork.commit({APP: numbered("app", l3="wait(30)", l15="elsewhere")}, "Ours elsewhere")
    fork.commit({APP: numbered("app", l3="wait(60)", l15="elsewhere")}, "Wait longer")
    for number, subject in enumerate(["First try", "Second try", "Fix it (#7)"]):
        world.upstream.commit({APP: numbered("app", l3=f"try({number})")}, subject)
    world.release(
        {APP: numbered("app", l3="try(2)", l25="also elsewhere")}, message="Theirs elsewhere"
    )
    return fork


@pytest.fixture(params=[[], ["--in-place"]], ids=["worktree", "in place"])
def there(repo, request):
    return Repo(repo.ask("sync", "v2.0.0", *request.param, code=1).json["worktree"])


def subjects(conflict):
    return [[x["subject"] for x in conflict[f"{side}_commits"]] for side in ("upstream", "fork")]


@pytest.mark.parametrize("flags", [[], ["--dry-run"], ["--in-place"], ["--branch", "sync"]])
def test_each_conflict_has_its_reason_and_its_commits(repo, flags):
    result = repo.ask("sync", "v2.0.0", *flags, code=1)
    [conflict] = result.json["conflicts"]
    assert (conflict["path"], conflict["patch"], conflict["reason"]) == (APP, None, "slow peers")
    assert subjects(conflict) == [
        ["Fix it (#7)", "Second try", "First try"],
        ["Wait longer", "Wait for slow peers"],
    ]
    assert conflict["fork_commits"][0]["commit"] == repo.resolve("refs/heads/main")
    assert ("worktree" in result.json) == ("--dry-run" not in flags)


def test_the_text_has_them_too_and_names_the_sides(repo):
    said = repo.fork("sync", "v2.0.0", code=1).err
    assert all(x in said for x in ("slow peers", "Fix it", "`--ours` is upstream's", "--in-place"))


def test_of_a_patch_and_through_a_rename(world):
    repo = world.fork()
    patch = f"Subject: {HOSTILE}\n\n".encode() + world.diff({APP: numbered("app", l3="ours")})
    repo.commit(series(one=patch), "Carry the fix")
    world.upstream.commit({APP: numbered("app", l3=None)}, "Remove the line")
    world.release({APP: None, "main.py": numbered("app", l3=None)}, message="Rename")
    [conflict] = repo.refuses("sync", "v2.0.0").json["conflicts"]
    assert (conflict["path"], conflict["patch"], conflict["reason"]) == (
        "main.py",
        "one.patch",
        HOSTILE,
    )
    assert subjects(conflict) == [["Remove the line"], ["Carry the fix"]]


def test_of_a_file_that_upstream_deleted(world):
    repo = edited(world, {LIB: numbered("lib", l3="ours")})
    world.release({LIB: None}, message="Drop the library")
    [conflict] = repo.refuses("sync", "v2.0.0").json["conflicts"]
    assert subjects(conflict) == [["Drop the library"], ["Adopt"]]


def test_git_log_shows_both_sides(there):
    log = there.git("log", "--merge", "--format=%s").split("\n")
    assert {"Wait longer", "Fix it (#7)"} <= set(log)
    assert not any("less the conflict" in subject for subject in log)


def test_git_log_shows_a_patch_that_is_not_applied(world):
    patch = b"Subject: Wait longer\n\n" + world.diff({APP: numbered("app", l3="ours")})
    repo = world.fork(series(one=patch))
    world.release({APP: numbered("app", l3="theirs")}, message="Fix it")
    repo.fork("sync", "v2.0.0", code=1)
    repo.git("gc", "-q", "--prune=now")
    log = waiting_in(repo).git("log", "--merge", "--format=%s")
    assert set(log.split("\n")) == {"one.patch: Wait longer", "Fix it"}


@pytest.mark.parametrize("adds_all", [False, True])
def test_a_mergetools_backup_does_not_block(repo, there, tmp_path, adds_all):
    (tmp_path / "both").write_text(BOTH)
    tool = (
        "-c",
        f'mergetool.x.cmd=cp {tmp_path}/both "$MERGED"',
        "-c",
        "mergetool.x.trustExitCode=true",
    )
    there.git(*tool, "mergetool", "-y", "-t", "x")
    assert there.has(f"{APP}.orig")
    there.git("add", "--all" if adds_all else APP)
    assert repo.ask("sync", "--continue").rules("warning") == []
    assert (repo.read(APP), f"{APP}.orig" in repo.tree()) == (BOTH, False)


def test_a_backup_with_work_in_it_stays(repo, there):
    there.write({APP: BOTH, f"{APP}.orig": "half done"})
    there.git("add", APP)
    repo.fork("sync", "--continue")
    assert there.read(f"{APP}.orig") == "half done"


def test_status_and_check_there_speak_of_the_conflict(there):
    status = there.ask("status", code=1).json
    assert (status["unresolved"], status["conflicts"][0]["reason"]) == ([APP], "slow peers")
    assert [each["rule"] for each in status["findings"]] == ["sync-waiting"]
    assert there.ask("check", code=1).json["findings"][0]["rule"] == "sync-waiting"
    there.write({APP: BOTH})
    there.git("add", APP)
    assert "No file is unmerged" in there.fork("status", code=1).out
    there.fork("check", "--staged")


def test_a_merge_that_git_aborted_is_no_resolution(repo, there):
    there.git("merge", "--abort")
    assert "git has taken the conflict back" in repo.refuses("sync", "--continue").err
    repo.fork("sync", "--abort")
    assert (repo.git("branch", "--show-current"), repo.is_clean()) == ("main", True)


@pytest.mark.parametrize("way", ["--continue", "--abort"])
def test_the_shell_is_told_that_its_folder_is_gone(repo, way):
    repo.fork("sync", "v2.0.0", code=1)
    there = waiting_in(repo)
    if way == "--continue":
        there.commit({APP: BOTH})
    said = Repo(there.path / "src").spawn("sync", way)
    assert (said.code, "folder-removed" in said.out, f"cd {repo.path}" in said.out) == (
        0,
        True,
        True,
    )
