"""A tag that was fetched from one URL vouches for nothing at another."""

import shutil

import pytest
from harness import CONFIG, LOCK, World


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
