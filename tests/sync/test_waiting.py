import pytest
from harness import HEADER, LOCK, built, numbered, outcomes, patched, waiting_in

APP, LIB, ONE = "src/app.py", "src/lib.py", "fork/patches/one.patch"


@pytest.fixture(params=["", "patches: applied\n"], ids=["unapplied", "applied"])
def stuck(world, request):
    repo = patched(world, config=request.param)
    world.release({APP: numbered("app", l10="theirs")})
    assert outcomes(repo.ask("sync", "v2.0.0", "--dry-run", code=1)) == {"one.patch": "conflicting"}
    assert not repo.has(".git/fork/worktrees")
    said = repo.refuses("sync", "v2.0.0").err
    assert all(word in said for word in ("one.patch", APP, str(waiting_in(repo).path)))
    return repo


def test_continue(stuck):
    assert stuck.refuses("sync", "v2.0.0").rules() == ["patch-conflict", "sync-waiting"]
    there = waiting_in(stuck)
    assert there.git("status", "--porcelain") == f"UU {APP}"
    there.write({APP: there.read(APP) + "begun\n"})
    assert stuck.refuses("sync", "v2.0.0").rules() == ["sync-waiting"]
    assert stuck.refuses("sync", "--continue").found() == [("conflict-unresolved", APP)]
    there.git("add", APP)
    assert "conflict markers" in stuck.refuses("sync", "--continue").err
    there.commit({APP: numbered("app", l10="both")})
    assert there.spawn("sync", "--continue").code == 0
    assert built(stuck, APP) == numbered("app", l10="both")
    assert (stuck.path / ONE).read_bytes().startswith(HEADER)
    assert stuck.is_clean()
    assert not there.path.exists()
    stuck.fork("check", "--strict")


def test_skip(stuck):
    assert outcomes(stuck.ask("sync", "--skip")) == {"one.patch": "dropped"}
    assert stuck.read(APP) == numbered("app", l10="theirs")


@pytest.mark.parametrize("work", [{}, {APP: "half done"}, {"notes.log": "ignored"}])
def test_abort_keeps_work(stuck, work):
    there, before = waiting_in(stuck), stuck.state()
    there.write(work)
    assert stuck.ask("sync", "--abort").rules("warning") == ["work-kept"] * len(work)
    assert (stuck.state(), there.path.exists()) == (before, bool(work))
    assert stuck.refuses("sync", "--continue").rules() == ["nothing-to-continue"]


def test_two_conflicts_in_a_row(world):
    repo = patched(world, two=world.diff({LIB: numbered("lib", l3="ours")}))
    world.release({APP: numbered("app", l10="theirs"), LIB: numbered("lib", l3="theirs")})
    repo.fork("sync", "v2.0.0", code=1)
    waiting_in(repo).commit({APP: numbered("app", l10="both")})
    assert repo.refuses("sync", "--continue").rules() == ["patch-conflict", "sync-waiting"]
    repo.git("gc", "-q", "--prune=now")
    assert outcomes(repo.ask("sync", "--skip")) == {
        "one.patch": "refreshed",
        "two.patch": "dropped",
    }
    assert built(repo, APP) == numbered("app", l10="both")


def test_a_resolution_that_is_rejected_can_be_corrected(stuck):
    there = waiting_in(stuck)
    there.commit({APP: "both\n", LOCK: "x"})
    assert stuck.refuses("sync", "--continue").rules() == ["resolution-undeclared"]
    there.commit({LOCK: there.git("show", f"HEAD^:{LOCK}") + "\n"})
    stuck.fork("sync", "--continue")
    assert built(stuck, APP) == "both\n"


def test_continue_does_not_build_on_another_branch(world):
    repo = patched(world)
    world.release({APP: numbered("app", l10="theirs")})
    repo.fork("sync", "v2.0.0", "--branch", "sync", code=1)
    repo.git("switch", "-qc", "experiment")
    assert repo.refuses("sync", "--skip").rules() == ["sync-waiting"]


def test_a_damaged_record_of_the_conflict(stuck):
    record = stuck.path / ".git/fork/conflict.json"
    record.write_text("{")
    assert stuck.refuses("sync", "--continue", code=2).found() == [("bad-state", str(record))]
