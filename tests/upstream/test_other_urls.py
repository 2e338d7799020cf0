"""A tag that was fetched from one URL vouches for nothing at another."""

import shutil

import pytest
from harness import CONFIG, LOCK, World, numbered, pinned


@pytest.fixture
def stranger(world):
    (world.folder / "other").mkdir()
    files = {"README.md": world.upstream.read("README.md"), "x": "planted"}
    return World(world.folder / "other", files).upstream


@pytest.mark.parametrize("flags", [[], ["--tag", "v1.0.0"]])
def test_init_with_a_corrected_url(world, stranger, flags):
    repo = world.upstream.clone("plain", "--no-tags")
    repo.fork("init", "--upstream", stranger.path, *flags)
    shutil.rmtree(repo.path / "fork")
    repo.fork("init", "--upstream", world.upstream.path, *flags)
    assert world.upstream.head in repo.read(LOCK)
    repo.commit()
    repo.fork("check", "--strict")


def test_a_strangers_tag_does_not_confirm_the_lock(world, stranger):
    repo = world.fork()
    honest = repo.read(CONFIG)
    forged = f"tag: v1.0.0\ncommit: {stranger.head}\n"
    repo.commit({CONFIG: f"upstream:\n  url: {stranger.path}\n", LOCK: forged})
    repo.fork("check", code=1)
    repo.commit({CONFIG: honest})
    assert repo.ask("check", "--offline", code=1).json["relied_on"] == "lock"
    world.release({"y": "y"})
    assert repo.refuses("sync", "v2.0.0").rules() == ["lock-mismatch"]


def test_init_says_when_the_lock_came_from_the_wrong_url(world, stranger):
    repo = world.upstream.clone("plain", "--no-tags")
    repo.fork("init", "--upstream", stranger.path)
    repo.write({CONFIG: f"upstream:\n  url: {world.upstream.path}\n"})
    assert repo.refuses("init").rules() == ["lock-mismatch"]


def test_a_copied_ref_is_confirmed_with_upstream(world, stranger):
    repo = world.fork()
    repo.git("fetch", "-q", stranger.path, "refs/tags/v1.0.0:refs/fork/tags/v1.0.0")
    assert repo.ask("check").json["relied_on"] == "upstream"


@pytest.mark.parametrize("tag", ["v1.0.1", None])
def test_a_strangers_pull_request_meets_nothing(world, tag):
    copy, fix = world.upstream.clone("copy"), {"src/app.py": numbered("app", l3="fixed")}
    copy.commit(fix, "Fix it (#99)", tag)
    repo = pinned(world, "pr:99")
    honest = repo.read(CONFIG)
    repo.commit({CONFIG: f"upstream:\n  url: {copy.path}\n"})
    repo.fork("status")
    repo.commit({CONFIG: honest})
    world.release(fix, message="Something else")
    [pin] = repo.ask("sync", "v2.0.0").json["pins"]
    assert (pin["verdict"], pin["retired"]) == ("unmet", False)
