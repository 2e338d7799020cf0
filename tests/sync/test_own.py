"""`own` entries, and the files that a command derives."""

import pytest
from harness import numbered, waiting_in

README = "README.md"
OURS, THEIRS = numbered("readme", l2="ours"), numbered("readme", l20="theirs")


@pytest.fixture
def repo(world):
    return world.fork({README: OURS}, f"own {README} permanent our front page\n")


def test_owned_files_are_counted_apart(world, repo):
    counts = repo.ask("check").json["counts"]
    assert (counts["owned"], counts["identical"]) == (1, 4)
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert repo.read(README) == OURS
    repo.commit({README: None})
    assert repo.ask("check", code=1).rules() == ["undeclared-delete"]


@pytest.mark.parametrize(
    ("flags", "result"),
    [
        (["--ours", "all"], OURS),
        (["--theirs", "*.md"], THEIRS),
        (["--ours", "all", "--merge", README], numbered("readme", l2="ours", l20="theirs")),
    ],
)
def test_upstreams_change_needs_a_decision(world, repo, flags, result):
    world.release({README: THEIRS})
    refused = repo.refuses("sync", "v2.0.0")
    assert refused.found() == [("own-changed", README)]
    assert "+theirs" in refused.err
    repo.fork("sync", "v2.0.0", *flags)
    assert repo.read(README) == result
    assert f"Own-Decision: {flags[-2][2:]} {README}" in repo.git("log", "-1")


def test_a_merge_that_conflicts_waits(world, repo):
    world.release({README: numbered("readme", l2="theirs")})
    assert repo.refuses("sync", "v2.0.0", "--merge", "all").rules() == [
        "own-conflict",
        "sync-waiting",
    ]
    assert repo.refuses("sync", "--skip").rules() == ["own-conflict"]
    waiting_in(repo).commit({README: "both"})
    repo.fork("sync", "--continue")
    assert repo.read(README) == "both"


def test_upstream_deletes_an_owned_file(world, repo):
    world.release({README: None})
    assert repo.refuses("sync", "v2.0.0").rules() == ["own-changed"]
    assert repo.ask("sync", "v2.0.0", "--ours", README).rules("warning") == ["own-not-upstream"]
    assert repo.read(README) == OURS


def test_a_decision_that_matches_nothing(world, repo):
    world.release({"x": "x"})
    assert repo.ask("sync", "v2.0.0", "--ours", README).rules("warning") == ["own-changed"]


def test_a_file_that_is_decided_both_ways(world, repo):
    world.release({README: THEIRS})
    result = repo.refuses("sync", "v2.0.0", "--ours", README, "--theirs", README, code=2)
    assert result.found() == [("bad-usage", README)]
