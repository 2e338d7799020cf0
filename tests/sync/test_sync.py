import pytest
from harness import CONFIG, LEDGER, LOCK, Link, Program, numbered

STALE, NIGHTLY = ".github/workflows/stale.yml", ".github/workflows/nightly.yml"
CRON = "on:\n  push:\n  schedule:\n    - cron: '0 3 * * *'\n"


def test_one_commit_with_both_parents_and_trailers(world, repo):
    start, tag = repo.head, world.upstream.head
    result = repo.fork("sync", "v2.0.0")
    assert result.out == (
        f"Synced main to v2.0.0 ({tag[:7]}) in commit {repo.head[:7]}\n"
        f"Base: v1.0.0 ({repo.git('rev-parse', f'{start}^')[:7]}) -> v2.0.0 ({tag[:7]})\n"
        "Upstream changed 3 files in 1 commit. v1.0.0 is an ancestor of v2.0.0.\n"
        "Divergence: 4 declared adds, 0 declared deletes, 0 modified upstream files.\n\n"
        "Next: test it and push; `fork undo` takes it back\n"
    )
    world.assert_exact(repo, "v2.0.0")
    assert repo.is_clean()
    assert repo.git("log", "-1", "--format=%P") == f"{start} {tag}"
    assert f"Upstream-Tag: v2.0.0\nUpstream-Commit: {tag}" in repo.git(
        "log", "-1", "--format=%(trailers)"
    )
    assert repo.read(LOCK) == f"tag: v2.0.0\ncommit: {tag}\n"
    assert repo.git("tag") == ""


def test_a_release_branch_leaves_nothing_behind(world):
    upstream = world.upstream
    upstream.git("switch", "-qc", "release")
    backported = upstream.commit(
        {"src/lib.py": numbered("lib", l4="backported")}, "Fix the library"
    )
    fix = upstream.commit(
        {"src/app.py": numbered("app", l20="escape the input")}, "Fixes #12 [skip ci]"
    )
    bump = world.release({"VERSION": "1.0.1"}, "v1.0.1", "Bump version to 1.0.1")
    upstream.git("switch", "-q", "main")
    upstream.commit({"src/app.py": numbered("app", l2="new")})
    upstream.git("cherry-pick", backported)
    upstream.git("tag", "v2.0.0")
    world.release({"other": "x"}, "v2.0.1")
    upstream.git("cherry-pick", fix)
    upstream.git("tag", "v2.0.2")
    world.release({"other": "y"}, "v2.0.3")
    repo = world.fork(tag="v1.0.1")

    before, index = repo.state(), (repo.path / ".git/index").read_bytes()
    plan = repo.ask("sync", "v2.0.0", "--dry-run").json
    assert ((repo.path / ".git/index").read_bytes(), repo.state()) == (index, before)
    assert (plan["merge_leaks"], plan["old_is_ancestor"]) == (["VERSION", "src/app.py"], False)
    assert [(c["commit"], c["later_release"]) for c in plan["dropped_commits"]] == [
        (fix, "v2.0.2"),
        (bump, None),
    ]

    repo.fork("sync", "v2.0.0")
    world.assert_exact(repo, "v2.0.0")
    assert "Fixes PR 12 (skip ci)" in repo.git("log", "-1", "--format=%B")


def test_watched_arrivals_show_their_triggers_and_can_be_dropped(world):
    repo = world.fork()
    world.release({NIGHTLY: CRON, ".github/workflows/broken.yml": "on: ["})
    assert "schedule (cron 0 3 * * *); push" in repo.fork("sync", "v2.0.0", "--dry-run").out
    repo.refuses("sync", "v2.0.0", "--drop", "no/such", code=2)
    repo.fork("sync", "v2.0.0", "--drop", NIGHTLY)
    world.assert_exact(repo, "v2.0.0", deleted=[NIGHTLY])
    assert f"del {NIGHTLY} permanent" in repo.read(LEDGER)
    repo.fork("sync", "v2.0.0", "--drop", ".github/workflows/broken.yml")
    assert not repo.has(".github/workflows/broken.yml")


def test_a_deleted_workflow_that_was_renamed_is_called_out(world):
    repo = world.fork({STALE: None}, f"del {STALE} permanent no bots\n")
    world.release({STALE: None, NIGHTLY: world.upstream.read(STALE)})
    result = repo.ask("sync", "v2.0.0")
    assert result.found("warning") == [("deleted-path-renamed", NIGHTLY)]
    assert [entry["path"] for entry in result.json["stale_entries"]] == [STALE]


def test_changes_of_type_and_mode(world, repo):
    world.release(
        {
            "README.md": None,
            "README.md/in": "x",
            "new/file.txt": None,
            "new": Link("src"),
            "run": Program("x"),
        },
        "v3.0.0",
    )
    repo.fork("sync", "v2.0.0")
    repo.fork("sync", "v3.0.0")
    world.assert_exact(repo, "v3.0.0")
    assert repo.is_clean()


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


def test_same_older_and_unknown_tags(world, repo):
    repo.fork("sync", "v2.0.0")
    synced = repo.head
    assert "nothing to do" in repo.fork("sync", "v2.0.0").out
    assert repo.head == synced
    assert "v2.0.0" in repo.refuses("sync", "v2.0", code=2).json["findings"][0]["hint"]
    assert repo.refuses("sync", "v1.0.0").rules() == ["sync-downgrade"]
    repo.fork("sync", "v1.0.0", "--allow-downgrade")
    world.assert_exact(repo, "v1.0.0")


def test_branch_leaves_the_checkout_alone(world, repo):
    repo.write({"src/app.py": "work in progress"})
    before = repo.state()[1:]
    first = repo.ask("sync", "v2.0.0", "--branch", "sync").json
    again = repo.ask("sync", "v2.0.0", "--branch", "sync").json
    assert (again["changed"], again["commit"], repo.state()[1:]) == (False, first["commit"], before)
    world.assert_exact(repo, "v2.0.0", "sync")
    world.release({"x": "x"}, "v3.0.0")
    assert repo.refuses("sync", "v3.0.0", "--branch", "sync").rules() == ["branch-exists"]
    assert repo.refuses("sync", "v3.0.0", "--branch", "main").rules() == ["branch-checked-out"]
    repo.fork("sync", "v3.0.0", "--branch", "sync", "--rev", "sync")
    world.assert_exact(repo, "v3.0.0", "sync")


def test_after_a_squash_merge(world, repo):
    start = repo.head
    repo.fork("sync", "v2.0.0", "--squash")
    assert repo.git("log", "-1", "--format=%P") == start
    fresh = repo.clone("fresh")
    fresh.fork("check")
    assert fresh.ask("sync", "v2.0.0").json["changed"] is False
    world.release({"new/file.txt": None}, "v3.0.0")
    fresh.fork("sync", "v3.0.0")
    world.assert_exact(fresh, "v3.0.0")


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


def test_undo(world, repo):
    assert repo.refuses("undo").rules() == ["nothing-to-undo"]
    before = repo.state()
    repo.fork("sync", "v2.0.0")
    synced = repo.head
    repo.write({"fork/notes.md": "edited"})
    assert repo.refuses("undo").rules() == ["uncommitted-changes"]
    repo.git("commit", "-qa", "--amend", "--no-edit")
    assert repo.refuses("undo").rules() == ["later-work"]
    repo.git("reset", "-q", "--hard", synced)
    repo.commit({"fork/more": "x"})
    assert repo.refuses("undo").rules() == ["later-work"]
    repo.git("reset", "-q", "--hard", synced)
    repo.write({"src/lib.py": "untracked"})
    assert repo.refuses("undo").found() == [("path-in-the-way", "src/lib.py")]
    repo.write({"src/lib.py": None})
    repo.fork("undo")
    assert repo.state() == before


def test_status(world, repo):
    out = repo.fork("status").out
    assert "1 newer release: v2.0.0." in out
    assert out.endswith("Next: fork sync v2.0.0 --dry-run\n")
    repo.commit({f"drift{n}": "x" for n in range(40)})
    assert len(repo.fork("status", code=1).out.splitlines()) < 24


def test_undo_spares_work_that_was_squashed_with_the_sync(repo):
    start = repo.head
    repo.commit({"fork/more": "x"})
    repo.fork("sync", "v2.0.0")
    repo.git("reset", "-q", "--soft", start)
    repo.git("commit", "-q", "--reuse-message=ORIG_HEAD")
    assert repo.refuses("undo").rules() == ["later-work"]


def test_branch_moves_no_branch_that_is_in_use(repo):
    repo.git("symbolic-ref", "refs/heads/master", "refs/heads/main")
    assert repo.refuses("sync", "v2.0.0", "--branch", "master").rules() == ["branch-checked-out"]
    repo.git("rebase", "-q", "--exec", "false", "HEAD^", check=False)
    assert repo.refuses("sync", "v2.0.0", "--branch", "main").rules() == ["branch-checked-out"]
