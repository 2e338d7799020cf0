from harness import LOCK, Link, Program


def test_one_commit_with_both_parents_and_trailers(world, repo):
    start, tag = repo.head, world.upstream.head
    result = repo.fork("sync", "v2.0.0")
    assert result.out == (
        f"Synced main to v2.0.0 ({tag[:7]}) in commit {repo.head[:7]}\n"
        f"Base: v1.0.0 ({repo.git('rev-parse', f'{start}^')[:7]}) -> v2.0.0 ({tag[:7]})\n"
        "Upstream changed 3 files in 1 commit. v1.0.0 is an ancestor of v2.0.0.\n"
        "The fork then adds 1 file.\n\n"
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


def test_branch_moves_no_branch_that_is_in_use(repo):
    repo.git("symbolic-ref", "refs/heads/master", "refs/heads/main")
    assert repo.refuses("sync", "v2.0.0", "--branch", "master").rules() == ["branch-checked-out"]
    repo.git("rebase", "-q", "--exec", "false", "HEAD^", check=False)
    assert repo.refuses("sync", "v2.0.0", "--branch", "main").rules() == ["branch-checked-out"]
