from harness import LEDGER, numbered

STALE, NIGHTLY = ".github/workflows/stale.yml", ".github/workflows/nightly.yml"
CRON = "on:\n  push:\n  schedule:\n    - cron: '0 3 * * *'\n"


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
    assert "cannot be dropped" in repo.refuses("sync", "v2.0.0", "--drop", "no/such", code=2).err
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
