import shutil
import subprocess

import pytest
from harness import CONFIG, HEADER, Repo, built, numbered, outcomes, patched, series, waiting_in

APP, LIB, ONE = "src/app.py", "src/lib.py", "fork/patches/one.patch"


def test_a_patch_that_still_applies_is_not_rewritten(world):
    repo = patched(world)
    before = repo.tree()[ONE]
    world.release({APP: "moved down\n" + numbered("app")})
    assert outcomes(repo.ask("sync", "v2.0.0")) == {"one.patch": "kept"}
    assert repo.tree()[ONE] == before


@pytest.mark.parametrize(
    "tool",
    [["patch", "-p1", "-F0", "-i", "../fork/" + ONE], ["quilt", "--quiltrc=-", "push", "-a"]],
)
def test_a_refresh_follows_a_rename_and_keeps_the_header(world, monkeypatch, tool):
    if not shutil.which(tool[0]):
        pytest.skip(f"needs {tool[0]}")
    repo = patched(world)
    (repo.path / ".git/info/attributes").write_text("* -diff\n")
    repo.git("config", "diff.noprefix", "true")
    world.release({APP: None, "src/main.py": numbered("app", l8="theirs")})
    assert outcomes(repo.ask("sync", "v2.0.0")) == {"one.patch": "refreshed"}
    assert (repo.path / ONE).read_bytes().startswith(HEADER + b"diff --git a/src/main.py")
    monkeypatch.setenv("QUILT_PATCHES", str(repo.path / "fork/patches"))
    subprocess.run(tool, cwd=world.upstream.path, check=True)
    assert world.upstream.read("src/main.py") == numbered("app", l8="theirs", l10="ours")


def test_what_upstream_absorbed_is_dropped(world):
    world.upstream.commit({APP: numbered("app", l10="ours")})
    amending = world.diff({APP: numbered("app", l10="ours, amended")})
    world.upstream.git("reset", "-q", "--hard", "v1.0.0")
    repo = patched(world, two=amending, three=world.diff({LIB: numbered("lib", l3="ours")}))
    world.release({APP: numbered("app", l10="ours, amended")})
    assert list(outcomes(repo.ask("sync", "v2.0.0")).values()) == ["dropped", "dropped", "kept"]
    assert (repo.read("fork/patches/series"), repo.has(ONE)) == ("three.patch\n", False)


def test_a_patch_that_applies_both_ways_is_not_applied_twice(world):
    world.release({APP: "x\n" * 9}, "v1.1.0")
    repo = world.fork(series(one=world.diff({APP: "x\n" * 10})), tag="v1.1.0")
    world.release({APP: "x\n" * 10})
    assert outcomes(repo.ask("sync", "v2.0.0")) == {"one.patch": "dropped"}


@pytest.mark.parametrize(
    ("theirs", "outcome", "warnings"),
    [({"l10": "their own fix"}, "dropped", []), ({"l25": "other"}, "kept", ["witnesses-disagree"])],
)
def test_a_criterion_that_is_met(world, theirs, outcome, warnings):
    repo = patched(world)
    world.release({APP: numbered("app", **theirs)}, message="Fix it (#1)")
    result = repo.ask("sync", "v2.0.0")
    assert (outcomes(result), result.rules("warning")) == ({"one.patch": outcome}, warnings)


def look_alike(**changes):
    return "".join(numbered("app", **changes).splitlines(keepends=True)[5:15])


def test_a_patch_does_not_wander_to_a_look_alike(world):
    repo = patched(world)
    world.release({APP: numbered("app", l8="theirs") + look_alike()})
    assert outcomes(repo.ask("sync", "v2.0.0")) == {"one.patch": "refreshed"}
    assert built(repo, APP) == numbered("app", l8="theirs", l10="ours") + look_alike()


def test_a_look_alike_that_has_the_change_drops_nothing(world):
    repo = patched(world)
    world.release({APP: numbered("app", l9="theirs") + look_alike(l10="ours")})
    assert repo.refuses("sync", "v2.0.0").rules() == ["patch-conflict", "sync-waiting"]


def test_a_merge_driver_cannot_drop_the_forks_side(world):
    repo = patched(world)
    repo.git("config", "merge.ours.driver", "true")
    (repo.path / ".git/info/attributes").write_text("* merge=ours\n")
    world.release({APP: numbered("app", l10="theirs")})
    assert repo.refuses("sync", "v2.0.0").rules() == ["patch-conflict", "sync-waiting"]
    assert "ours\n>>>>>>>" in waiting_in(repo).read(APP)


def test_a_met_criterion_drops_no_hunk_that_upstream_lacks(world):
    repo = world.fork(series(one=HEADER + world.diff({APP: numbered("app", l5="fix", l25="ours")})))
    world.release({APP: numbered("app", l5="their fix")}, message="Fix it (#1)")
    result = repo.refuses("sync", "v2.0.0")
    assert result.rules() == ["patch-conflict", "sync-waiting"]
    assert "upstream lacks its change" in result.err


def test_a_file_added_to_a_folder_that_upstream_removed(world):
    repo = world.fork(series(one=HEADER + world.diff({"src/new.py": "x\n"})))
    world.release({APP: None, LIB: None})
    assert repo.ask("sync", "v2.0.0").rules("warning") == ["patch-folder-gone"]


def test_an_overlay(world):
    repo = Repo.create(world.folder / "overlay")
    repo.commit(
        series(one=HEADER + world.diff({APP: numbered("app", l10="ours")}))
        | {"build.sh": "x", ".gitignore": "ours"}
    )
    repo.fork("init", "--upstream", world.upstream.path, "--tag", "v1.0.0", "--overlay")
    start = repo.commit()
    world.release({APP: numbered("app", l8="theirs")})
    repo.fork("sync", "v2.0.0")
    assert (repo.git("log", "-1", "--format=%P"), repo.has("src")) == (start, False)
    assert built(repo, APP) == numbered("app", l8="theirs", l10="ours")
    assert "layout: overlay" in repo.read(CONFIG)
    repo.commit({"README.md": numbered("readme")})
    assert repo.ask("check", code=1).found() == [("undeclared-add", "README.md")]
