from harness import edited, numbered

APP = "src/app.py"


def test_a_dry_run_plans_against_a_branchs_tip(world):
    repo = edited(world, {APP: numbered("app", l3="ours")})
    tip = world.upstream.commit({"x": "x"})
    assert f"fork sync {tip[:12]}" in repo.ask("sync", "main", "--dry-run").json["next"][0]
    world.upstream.commit({APP: numbered("app", l3="theirs")}, "Not yet released")
    [conflict] = repo.refuses("sync", "main", "--dry-run").json["conflicts"]
    assert conflict["upstream_commits"][0]["subject"] == "Not yet released"
    assert repo.refuses("sync", "main", code=2).rules() == ["unknown-tag"]


def test_status_says_what_the_next_release_of_the_forks_line_meets(world):
    repo = edited(world, {APP: numbered("app", l3="ours")})
    world.release({APP: numbered("app", l3="theirs")})
    status = repo.ask("status").json
    assert status["next_release"] == {
        "name": "v2.0.0",
        "stops": [{"rule": "edit-conflict", "path": APP}],
    }
    world.upstream.git("checkout", "-q", "v1.0.0")
    world.release({"x": "x"}, "v1.0.1")
    assert "v1.0.1 merges cleanly" in repo.fork("status").out
    assert repo.ask("status").json["next"] == [
        f"fork sync {x} --dry-run" for x in ("v1.0.1", "v2.0.0")
    ]


def test_a_doubled_backport_is_not_called_clean(world):
    ours, theirs = (
        {APP: numbered("app", **{f"l{n}": f"app line {n}\nimport peers"})} for n in (8, 16)
    )
    repo = edited(world, ours)
    world.release(theirs)
    assert f"would stop on edit-repeats-upstream in {APP}" in repo.fork("status").out
