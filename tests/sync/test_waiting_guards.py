"""What people do between a conflict and `--continue` leads to no wrong commit."""

import pytest
from harness import CONFIG, edited, numbered, waiting_in

APP = "src/app.py"


@pytest.fixture
def repo(world):
    fork = edited(world, {APP: numbered("app", l10="ours")})
    world.release({APP: numbered("app", l10="theirs")})
    return fork


def resolve(repo, more=None):
    there = waiting_in(repo)
    there.write({APP: numbered("app", l10="both")} | (more or {}))
    there.git("add", "--all")


def test_the_view_cannot_change_in_the_worktree(repo):
    repo.fork("sync", "v2.0.0", code=1)
    rule = "  rewrite: [{files: README.md, find: readme, replace: ours}]\n"
    resolve(repo, {CONFIG: repo.read(CONFIG) + rule})
    assert repo.refuses("sync", "--continue").found()[0] == ("resolution-undeclared", CONFIG)


def test_another_branch_can_be_named_when_the_first_is_taken(repo):
    repo.fork("sync", "v2.0.0", "--branch", "next", code=1)
    repo.git("branch", "next", repo.git("commit-tree", "-p", "HEAD", "-m", "Mine", "HEAD:"))
    resolve(repo)
    assert repo.ask("sync", "--continue", "--branch", "other").json["branch"] == "other"


def test_head_must_still_be_the_same_branch(repo):
    repo.fork("sync", "v2.0.0", "--branch", "next", "--rev", "HEAD", code=1)
    repo.git("switch", "-qc", "other")
    resolve(repo)
    assert repo.refuses("sync", "--continue").rules() == ["sync-waiting"]


def test_a_refused_skip_blocks_no_new_sync(repo):
    repo.fork("sync", "v2.0.0", code=1)
    assert repo.refuses("sync", "--skip").rules() == ["edit-conflict"]
    assert "edit-conflict" in repo.refuses("sync", "v2.0.0").rules()
