"""Kills, full disks, vetoes and races in the middle of a sync."""

import itertools
import json
import resource
import shutil
import signal
import subprocess

import pytest
from harness import FORK, Link, Repo, numbered
from killing import killing_git, past_stale_locks, smudge_with

PENDING = "refs/fork/pending/main"
STEPS = "*update-ref*|*read-tree*|*update-index*|*commit-tree*|*symbolic-ref*"


@pytest.fixture
def repo(world):
    fork = world.fork()
    changes = {"README.md": None, "README.md/in": "x", "link": Link("src"), "new/big": "x" * 99_999}
    world.release(changes | {"src/app.py": numbered("app", l2="new"), "src/lib.py": None, "z": "z"})
    return fork


def interrupt(repo, signal_name="KILL"):
    smudge_with(repo, f"kill -{signal_name} 0; sleep 5")
    result = repo.spawn("sync", "v2.0.0")
    smudge_with(repo, "cat")
    return result


def assert_finished(world, repo):
    world.assert_exact(repo, "v2.0.0")
    assert repo.is_clean()
    assert not repo.git("for-each-ref", PENDING)


def test_a_kill_before_and_after_every_step(world, repo, tmp_path):
    before, markers = repo.state(), 0
    for limit in itertools.count(1):
        copy = Repo(shutil.copytree(repo.path, tmp_path / f"copy{limit}", symlinks=True))
        env = killing_git(tmp_path, limit, STEPS)
        if copy.spawn("sync", "v2.0.0", env=env).code == 0:
            break
        is_marked = bool(copy.git("for-each-ref", PENDING))
        markers += is_marked
        if copy.head == repo.head:
            twin = Repo(shutil.copytree(copy.path, tmp_path / f"twin{limit}", symlinks=True))
            result = past_stale_locks(twin, "sync", "--abort")
            expected = (0, []) if is_marked else (1, ["nothing-to-continue"])
            assert (result.code, result.rules()) == expected
            assert twin.state() == before
        assert past_stale_locks(copy, "sync", "v2.0.0").code == 0
        assert_finished(world, copy)
    assert markers >= 5


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_kill_in_the_middle_of_the_checkout(world, repo, workers):
    repo.git("config", "checkout.workers", workers)
    repo.git("config", "checkout.thresholdForParallelism", "0")
    assert interrupt(repo).code == -signal.SIGKILL
    repo.git("gc", "-q", "--prune=now", check=False)
    for command in ("status", "check"):
        assert repo.ask(command, code=1).rules() == ["sync-interrupted"]
    assert ("stale-lock", str(repo.path / ".git/index.lock")) in repo.refuses(
        "sync", "v2.0.0"
    ).found()
    assert past_stale_locks(repo, "sync", "v2.0.0").code == 0
    assert_finished(world, repo)


def test_ctrl_c(repo):
    before = repo.state()
    assert interrupt(repo, "INT").code == 130
    repo.fork("sync", "--abort")
    assert repo.state() == before


@pytest.mark.parametrize("command", ["v2.0.0", "--abort"])
def test_work_done_since_is_never_overwritten(repo, command):
    interrupt(repo, "INT")
    repo.write(
        {
            "new/big": "x" * 100,
            "z": "mine",
            "fork/config.yaml": repo.read("fork/config.yaml") + "# mine",
        }
    )
    assert repo.refuses("sync", command).found() == [("work-since", "new/big"), ("work-since", "z")]
    repo.write({"new/big": None, "z": None, "README.md/mine": "mine"})
    assert repo.refuses("sync", command).found() == [("path-in-the-way", "README.md/mine")]
    repo.write({"README.md/mine": None})
    repo.fork("sync", command)
    assert repo.read("fork/config.yaml").endswith("# mine")


def test_commits_made_since_stop_the_recovery(repo):
    interrupt(repo, "INT")
    repo.commit_index()
    assert repo.refuses("sync", "--abort").rules() == ["sync-interrupted"]


def test_a_full_disk_leaves_half_a_file(world, repo):
    repo.fork("sync", "v2.0.0", "--dry-run")
    result = repo.spawn(
        "sync",
        "v2.0.0",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (65536, 65536)),
    )
    assert (result.code, (repo.path / "new/big").stat().st_size) == (1, 65536)
    assert past_stale_locks(repo, "sync", "--continue").code == 0
    assert_finished(world, repo)


def test_a_failing_smudge_filter(world, repo):
    before = repo.state()
    smudge_with(repo, "false", "z")
    assert "fork sync --abort" in repo.fork("sync", "v2.0.0", code=1).err
    assert repo.ask("sync", "v2.0.0", code=1).rules() == ["checkout-failed"]
    repo.fork("sync", "--abort")
    assert repo.state() == before


@pytest.mark.parametrize("ref", ["refs/heads/main", PENDING])
def test_a_hook_veto(world, repo, ref):
    hook = repo.path / ".git/hooks/reference-transaction"
    hook.write_text(f'#!/bin/sh\n[ "$1" != prepared ] || ! grep -q " {ref}$"\n')
    hook.chmod(0o755)
    assert repo.refuses("sync", "v2.0.0").rules() == ["ref-refused"]
    hook.unlink()
    repo.fork("sync", "v2.0.0")
    assert_finished(world, repo)


def test_a_second_sync_during_the_checkout(world, repo, tmp_path):
    second = f"env -u GIT_DIR '{FORK}' sync --abort --format json"
    smudge_with(repo, f"{second} > {tmp_path}/json 2> {tmp_path}/said < /dev/null; cat")
    assert repo.spawn("sync", "v2.0.0").code == 0
    assert "sync-running" in (tmp_path / "said").read_text()
    [finding] = json.loads((tmp_path / "json").read_text())["findings"]
    assert finding["rule"] == "sync-running"
    assert_finished(world, repo)


def test_syncs_that_race(world, repo):
    start = repo.head
    racers = [
        subprocess.Popen([FORK, "sync", "v2.0.0"], cwd=repo.path, stdout=subprocess.DEVNULL)
        for _ in range(3)
    ]
    assert {racer.wait() for racer in racers} in ({0}, {0, 1})
    assert repo.git("rev-parse", "HEAD^") == start
    assert_finished(world, repo)


def test_an_interrupted_undo(repo):
    before = repo.state()
    repo.fork("sync", "v2.0.0")
    smudge_with(repo, "false")
    repo.fork("undo", code=1)
    smudge_with(repo, "cat")
    repo.fork("sync", "--abort")
    assert repo.state() == before


def test_skip_after_an_interruption_says_how_to_go_on(repo):
    interrupt(repo, "INT")
    assert repo.refuses("sync", "--skip").rules() == ["sync-interrupted"]
