import pytest
from harness import CONFIG, LEDGER, LOCK


def test_latest_goes_by_version(world):
    repo = world.fork()
    for tag in (
        "v2.9",
        "2.10",
        "v2.11rc1",
        "v2.11-beta.1",
        "helm/v9.0",
        "chart-9.0",
        "20300101",
        "v3.0.0-0",
        "nightly",
    ):
        world.release({"VERSION": tag}, tag)
    assert repo.ask("sync", "latest").json["new"]["tag"] == "2.10"
    repo.fork("sync", "v2.11rc1")
    assert repo.ask("sync", "latest").json["changed"] is False
    repo.commit({CONFIG: repo.read(CONFIG) + '  tags: "helm/v*"\n'})
    assert repo.ask("sync", "latest").json["new"]["tag"] == "helm/v9.0"


def test_the_forks_own_tag_and_branch_of_that_name(world, repo):
    start = repo.head
    for name in ("refs/tags/v2.0.0", "refs/heads/v2.0.0", "refs/heads/refs/fork/tags/v2.0.0"):
        repo.git("update-ref", name, start)
    world.upstream.git("tag", "old/v2.0.0", "v1.0.0")
    repo.fork("sync", "v2.0.0")
    world.assert_exact(repo, "v2.0.0")
    assert repo.git("rev-parse", "refs/tags/v2.0.0") == start


def test_nested_annotated_tags(world, repo):
    world.upstream.git("tag", "-am", "inner", "inner")
    world.upstream.git("tag", "-am", "outer", "v2.0.1", "inner")
    repo.fork("sync", "v2.0.1")
    assert world.upstream.head in repo.read(LOCK)
    repo.fork("check", "--fetch", "--strict")


@pytest.mark.parametrize(
    ("files", "words"), [({}, "the tree is the same"), ({"x": "x"}, "the tree changed")]
)
def test_a_moved_tag(world, repo, files, words):
    repo.fork("sync", "v2.0.0")
    world.upstream.commit(files)
    world.upstream.git("tag", "-f", "v2.0.0")
    repo.fork("check")
    assert words in repo.fork("check", "--fetch", code=1).out
    assert repo.refuses("sync", "v2.0.0").rules() == ["tag-moved"]
    fresh = repo.clone("fresh")
    assert fresh.refuses("sync", "v2.0.0").rules() == ["lock-mismatch"]
    for clone in (repo, fresh):
        clone.fork("sync", "v2.0.0", "--accept-moved-tag")
        clone.fork("check", "--fetch", "--strict")
        world.assert_exact(clone, "v2.0.0")


def test_a_forged_lock_proves_nothing(repo):
    forged = repo.commit({"README.md": "backdoor"})
    repo.commit({LOCK: f"tag: v1.0.0\ncommit: {forged}\n"})
    assert repo.refuses("check").rules() == ["lock-mismatch", "modified-upstream"]
    assert repo.refuses("sync", "v2.0.0").rules() == ["lock-mismatch"]


def test_a_tag_fetched_from_a_strangers_url_is_not_trusted_later(world, repo):
    honest = repo.read(CONFIG)
    evil = world.upstream.clone("evil", "--no-tags")
    commit = evil.commit({"README.md": "backdoor"}, tag="v9.0.0")
    repo.git("pull", "-q", "--no-rebase", "--no-tags", evil.path, "v9.0.0")
    start = repo.head
    repo.commit(
        {CONFIG: f"upstream: {{url: {evil.path}}}", LOCK: f"tag: v9.0.0\ncommit: {commit}\n"}
    )
    repo.fork("check")
    assert repo.refuses("check", "--upstream-from", start).rules() == ["lock-mismatch"]
    repo.commit({CONFIG: honest})
    assert repo.refuses("check").rules() == ["lock-mismatch"]


def test_offline_says_what_it_relied_on(world, repo):
    alone = repo.ask("check", "--offline")
    assert (alone.json["relied_on"], alone.rules("warning")) == ("lock", ["lock-unverified"])
    repo.fork("check")
    world.upstream.path.rename(world.folder / "away")
    assert repo.ask("check", "--offline", "--strict").json["relied_on"] == "fetched-ref"
    assert repo.ask("check", "--fetch", code=3).rules() == ["upstream-unreachable"]
    assert repo.clone("thin", "--depth=1").ask("check", "--offline", code=3).rules() == [
        "tag-not-fetched"
    ]


def test_tag_needs_only_a_ledger(world):
    repo = world.fork()
    repo.commit({CONFIG: None, LOCK: None})
    assert repo.ask("check", code=2).rules() == ["missing-config"]
    repo.fork("check", "--tag", "v1.0.0", code=3)
    repo.git("tag", "v1.0.0", "HEAD")
    repo.git("remote", "add", "upstream", world.upstream.path)
    assert repo.ask("check", "--tag", "v1.0.0").json["relied_on"] == "upstream"
    repo.git("remote", "remove", "upstream")
    repo.git("tag", "-f", "v1.0.0", world.upstream.head)
    assert repo.ask("check", "--tag", "v1.0.0").json["relied_on"] == "local-tag"


@pytest.mark.parametrize(("path", "rule"), [(LEDGER, "missing-ledger"), (LOCK, "missing-lock")])
def test_a_file_of_the_forks_is_missing(repo, path, rule):
    content = repo.read(path)
    repo.commit({path: None})
    assert repo.refuses("check", code=2).found() == [(rule, path)]
    repo.write({path: content})
    result = repo.refuses("check", code=2)
    assert (result.found(), "not committed" in result.err) == ([(rule, path)], True)


def test_a_locked_commit_that_nobody_has(repo):
    repo.commit({LOCK: f"tag: v1.0.0\ncommit: {'1' * 40}\n"})
    result = repo.refuses("sync", "v2.0.0", "--accept-moved-tag", code=3)
    assert result.found() == [("missing-object", LOCK)]
