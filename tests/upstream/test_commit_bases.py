"""A base that is no tag: on a branch that the fork follows, or for an urgent fix."""

import pytest
from harness import CONFIG, LOCK, built, numbered, patched, pinned, waiting_in

FOLLOW = "  branch: main\n"
APP = "src/app.py"


def on(commit, branch="main"):
    return {LOCK: f"branch: {branch}\ncommit: {commit}\n"}


@pytest.fixture
def follower(world):
    """A fork that follows main, and stands on the commit after v1.0.0."""
    repo = world.fork(config=FOLLOW)
    world.upstream.commit({"first": "1"})
    repo.fork("sync", "latest")
    return repo


def aside(world, ref, files):
    """A commit that only this ref of upstream's reaches."""
    commit = world.upstream.commit(files)
    world.upstream.git("update-ref", ref, commit)
    world.upstream.git("reset", "-q", "--hard", "HEAD^")
    return commit


def forge(world, repo, ref, branch="main"):
    """The fork, moved by hand to a commit that is not on main."""
    commit = aside(world, ref, {"planted": "x"})
    repo.commit({"planted": "x"} | on(commit, branch))
    return commit


def kind_of(repo):
    return repo.read(".git/config"), repo.has(".git/shallow")


def test_latest_is_the_tip(world, follower, monkeypatch):
    old = world.upstream.head
    assert follower.read(LOCK) == on(old)[LOCK]
    assert follower.ask("status").json["newer"] == []
    assert follower.ask("sync", "latest").json["changed"] is False
    world.upstream.commit({APP: "second"})
    later = int(world.upstream.git("log", "-1", "--format=%ct", old)) + 3 * 86_400 + 5
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{later} +0000")
    tip = world.upstream.commit({"third": "3"})
    status = follower.ask("status").json
    assert status["behind"] == {"branch": "main", "tip": tip, "commits": 2, "days": 3}
    assert "2 commits and 3 days behind upstream's main" in follower.fork("status").out

    before = follower.head
    assert follower.ask("sync", "latest").json["new"] == {
        "tag": None,
        "branch": "main",
        "commit": tip,
    }
    world.upstream.git("tag", "exact")
    world.assert_exact(follower, "exact")
    assert follower.git("rev-parse", "HEAD^2") == tip
    assert f"Upstream-Branch: main\nUpstream-Commit: {tip}" in follower.git(
        "log", "-1", "--format=%B"
    )
    assert follower.ask("review", before).json["move"]["upstream_commits"] == 2
    assert follower.ask("report").json["history"][-1]["label"] == tip[:12]
    follower.fork("undo")
    assert follower.head == before


@pytest.mark.parametrize("flags", [[], ["--depth=1"], ["--filter=blob:none"]])
@pytest.mark.parametrize("later", [0, 60])
def test_the_proof_in_a_fresh_clone(world, follower, flags, later):
    follower.git("checkout", "-q", "--orphan", "squashed")
    follower.commit()
    clone = follower.clone("ci", "--single-branch", *flags)
    for _ in range(later):
        tip = world.upstream.commit_index()
    kind = kind_of(clone)
    assert clone.ask("check", "--strict").json["relied_on"] == "upstream"
    assert clone.ask("check", "--offline", "--strict").json["relied_on"] == "fetched-ref"
    if later and flags == ["--depth=1"]:
        assert clone.git("cat-file", "-t", tip, check=False) == ""
    assert clone.ask("status").json["behind"]["commits"] == later
    assert kind_of(clone) == kind
    assert clone.ask("sync", "latest").json["changed"] is bool(later)
    assert list((world.folder / "home/tmp").iterdir()) == []


@pytest.mark.parametrize("flags", [[], ["--depth=1"]])
@pytest.mark.parametrize(
    ("ref", "branch"), [("refs/pull/7/head", "main"), ("refs/heads/bot", "bot")]
)
def test_a_strangers_commit_is_no_base(world, follower, flags, ref, branch):
    forge(world, follower, ref, branch)
    clone = follower.clone("ci", *flags)
    assert clone.ask("check", code=1).rules() == ["lock-mismatch"]
    assert clone.ask("check", "--offline", code=3).rules() == ["tag-not-fetched"]


def test_a_sync_trusts_no_strangers_commit(world, follower):
    commit = aside(world, "refs/pull/7/head", {"x": "x"})
    follower.git("fetch", "-q", world.upstream.path, "refs/pull/7/head")
    for typed in (commit, commit[:8]):
        assert follower.refuses("sync", typed).rules() == ["base-not-upstream"]
    forge(world, follower, "refs/pull/8/head")
    assert follower.refuses("sync", "latest").rules() == ["branch-rewritten"]


def test_a_request_that_edits_the_branch(world, follower):
    before = follower.head
    forge(world, follower, "refs/heads/bot", "bot")
    follower.commit({CONFIG: follower.read(CONFIG).replace("branch: main", "branch: bot")})
    follower.fork("check")
    for url in ([], ["--upstream", world.upstream.path]):
        assert follower.ask("check", *url, "--upstream-from", before, code=1).rules() == [
            "lock-mismatch"
        ]
    assert follower.ask("review", before).json["foundations"][0]["subject"] == "upstream.branch"


def test_a_tag_vouches_for_its_past(world, follower):
    commit = world.upstream.commit({"fix": "fix"})
    world.upstream.commit({"more": "more"}, tag="v1.0.1")
    world.upstream.git("reset", "-q", "--hard", "HEAD~2")
    follower.fork("sync", commit)
    assert follower.read(LOCK) == f"in_tag: v1.0.1\ncommit: {commit}\n"
    follower.clone("ci", "--depth=1").fork("check", "--strict")
    tip = world.upstream.commit({"on": "main"})
    assert follower.ask("sync", "latest").json["new"]["commit"] == tip


def test_a_rewritten_branch(world, follower):
    world.upstream.git("reset", "-q", "--hard", "HEAD^")
    assert follower.refuses("sync", "latest", "--accept-rewrite").rules() == ["sync-downgrade"]
    tip = world.upstream.commit({"other": "1"})
    status = follower.ask("status")
    assert (status.json["newer"], status.rules("warning")) == (None, ["branch-rewritten"])
    assert follower.refuses("sync", "latest").rules() == ["branch-rewritten"]
    assert follower.ask("check", "--fetch", code=1).rules() == ["lock-mismatch"]
    follower.fork("check", code=1)
    result = follower.ask("sync", "latest", "--accept-rewrite")
    assert (result.json["new"]["commit"], len(result.json["dropped_commits"])) == (tip, 1)


def test_going_backwards(world, follower):
    earlier = world.upstream.git("rev-parse", "HEAD^")
    for name in (earlier, "v1.0.0"):
        assert follower.refuses("sync", name).rules() == ["sync-downgrade"]
    follower.fork("sync", earlier, "--allow-downgrade")
    world.assert_exact(follower, "v1.0.0")


def test_an_urgent_fix_and_back_to_a_tag(world):
    config = 'versions: {release: {sites: [{file: fork/v, match: "is {version}"}]}}\n'
    repo = world.fork({"fork/v": "is 1.0.0\n"}, config=config)
    repo.commit({LOCK: "# moved by fork sync\n" + repo.read(LOCK)})
    before, fix = repo.head, aside(world, "refs/heads/stable/1", {APP: "fixed"})
    repo.fork("sync", fix[:10])
    lock = f"# moved by fork sync\nbranch: stable/1\ncommit: {fix}\nlast_tag: v1.0.0\n"
    assert (repo.read(LOCK), repo.read(APP), repo.read("fork/v")) == (lock, "fixed", "is 1.0.0\n")
    assert repo.ask("review", before).json["foundations"][0]["subject"] == f"{LOCK}: branch"
    repo.clone("ci", "--depth=1").fork("check", "--strict")
    assert repo.ask("sync", "latest").json["changed"] is False

    world.upstream.git("merge", "-q", fix)
    world.upstream.git("branch", "-D", "stable/1")
    repo.clone("merged", "--depth=1").fork("check", "--strict")
    world.release({"x": "x"}, "v1.0.1")
    assert repo.ask("status").json["newer"] == ["v1.0.1"]
    repo.fork("sync", "latest")
    assert repo.read(LOCK) == f"# moved by fork sync\ntag: v1.0.1\ncommit: {world.upstream.head}\n"
    assert repo.read("fork/v") == "is 1.0.1\n"


@pytest.mark.parametrize("until", ["pr:12", "release:1.1", "path:fixed"])
def test_criteria(world, until):
    repo = pinned(world, until, config=FOLLOW)
    early = world.upstream.commit({"x": "x"})
    world.release({"fixed": numbered("fix")}, "v1.1.0", "Fix (#12)")
    tip = world.upstream.commit({"y": "y"})
    assert [pin["verdict"] for pin in repo.ask("sync", early).json["pins"]] == ["unmet"]
    assert [due["release"] for due in repo.ask("status").json["due"]] == [tip[:12]]
    assert [pin["retired"] for pin in repo.ask("sync", "latest").json["pins"]] == [True]


def test_a_conflict_goes_on_to_the_commit_that_it_was_met_at(world):
    repo = patched(world, b"", FOLLOW + "patches: applied\n")
    commit = world.upstream.commit({APP: numbered("app", l10="theirs")})
    repo.fork("sync", "latest", code=1)
    world.upstream.commit({"later": "later"})
    waiting_in(repo).write({APP: numbered("app", l10="both")})
    waiting_in(repo).git("add", APP)
    assert repo.ask("sync", "--continue").json["new"]["commit"] == commit


def test_probes_are_told_the_commit(world):
    probe = """probes: {env: {run: 'test "$FORK_TAG/$FORK_BASE" = "/$(cat fork/base)"'}}\n"""
    commit = world.upstream.commit({"x": "x"})
    repo = world.fork({"fork/base": commit}, config=FOLLOW + probe)
    repo.fork("gate", "run", code=1)
    repo.fork("sync", "latest")
    repo.fork("gate", "run")


def test_a_release_placeholder_in_a_config_that_follows(world):
    repo = world.fork(config=FOLLOW + 'carry: [{path: "fork/{tag}"}]\n')
    [finding] = repo.ask("check", code=2).json["findings"]
    assert (finding["path"], finding["line"]) == (CONFIG, 4)
    assert "{tag} has no value" in finding["message"]


def test_the_clones_own_settings_reach_upstream(world, follower):
    follower.commit({CONFIG: "upstream:\n  url: https://up.invalid/x\n" + FOLLOW})
    clone = follower.clone("ci", "--depth=1")
    clone.git("config", f"url.{world.upstream.path}.insteadOf", "https://up.invalid/x")
    world.upstream.commit_index()
    clone.fork("check", "--strict")


@pytest.fixture
def old_line(world, monkeypatch):
    """A fork on v1.0.0. After v2.0.0 on main came v1.0.1 and a fix, on the branch `old`."""
    repo = world.fork()
    world.release({"two": "2"})
    world.upstream.commit({"after": "two"})
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z")
    world.upstream.git("switch", "-qc", "old", "v1.0.0")
    world.release({"one": "1"}, "v1.0.1")
    fix = world.upstream.commit({"fix": "fix"})
    world.upstream.git("switch", "-q", "main")
    return repo, fix


def test_a_commit_has_passed_the_lower_releases(world, old_line):
    repo, _ = old_line
    repo.fork("sync", world.upstream.head)
    assert repo.ask("status").json["newer"] == []
    assert repo.refuses("sync", "v1.0.1").rules() == ["sync-downgrade"]


def test_a_commit_on_an_old_line(old_line):
    repo, fix = old_line
    repo.fork("sync", fix)
    assert repo.ask("status").json["newer"] == ["v2.0.0"]
    repo.fork("sync", "latest")
    assert repo.refuses("sync", fix).rules() == ["sync-downgrade"]


def test_latest_is_the_branch_and_not_a_tag_of_its_name(world, follower):
    world.upstream.git("tag", "main", "v1.0.0")
    follower.git("fetch", "-q", world.upstream.path, "refs/tags/main:refs/fork/tags/main")
    assert follower.ask("sync", "latest", "--offline").json["changed"] is False


def test_a_renamed_branch(world, follower):
    world.upstream.git("branch", "-m", "trunk")
    assert "If it was renamed" in follower.fork("check", "--fetch", code=1).text
    assert follower.refuses("sync", "latest", code=2).rules() == ["unknown-branch"]
    follower.commit({CONFIG: follower.read(CONFIG).replace("branch: main", "branch: trunk")})
    follower.fork("check")
    assert follower.ask("sync", "latest").json["new"]["branch"] == "trunk"


def test_an_interrupted_sync_is_finished_by_its_commit(world, follower):
    tip = world.upstream.commit({"x": "x"})
    follower.fork("sync", "latest")
    done = follower.head
    follower.git("update-ref", "refs/fork/pending/main", done)
    follower.git("reset", "-q", "--soft", "HEAD^")
    assert f"fork sync {tip[:12]}" in follower.fork("status", code=1).out
    follower.fork("sync", tip[:8])
    assert (follower.head, follower.is_clean()) == (done, True)


def test_patches_are_captured_and_exported(follower):
    follower.write({APP: numbered("app", l4="ours")})
    follower.fork("patches", "capture", "ours", "--until", "permanent")
    follower.commit()
    assert built(follower, APP) == numbered("app", l4="ours")
