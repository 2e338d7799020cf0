"""A finding of the second proof stops a sync where it can be mended."""

import pytest
from harness import built, edited, numbered, outcomes, series, waiting_in

APP, LIB = "src/app.py", "src/lib.py"
OURS, THEIRS = (
    numbered("app", l3="ours", l15="STACK = 16"),
    numbered("app", l3="theirs", l25="check(size)"),
)
BOTH = numbered("app", l3="both", l15="STACK = 16", l25="check(size)")
BLOCK = "if refund:\n    counter += 1\n    log(counter)"
BACKPORT, FIXED = (numbered("app", **{f"l{n}": f"app line {n}\n{BLOCK}"}) for n in (8, 16))


def carrying(world, form, files):
    if form == "edit":
        return edited(world, files)
    if form == "own":
        return world.fork(files, "".join(f"own {path} permanent why\n" for path in files))
    is_applied = form == "applied"
    patches = series(**{f"p{n}": world.diff({path: files[path]}) for n, path in enumerate(files)})
    return world.fork(
        patches | (files if is_applied else {}), config="patches: applied\n" * is_applied
    )


def shipped(repo, form, path=APP):
    return built(repo, path) if form == "patch" else repo.read(path)


SYNC = ("sync", "v2.0.0", "--merge", "all")
forms = pytest.mark.parametrize("form", ["edit", "own", "patch", "applied"])


@forms
@pytest.mark.parametrize(
    ("taken", "rule", "line"),
    [(THEIRS, "edit-lost", "-STACK = 16"), (OURS, "upstream-reverted", "-check(size)")],
)
def test_a_whole_file_from_one_side(world, form, taken, rule, line):
    repo = carrying(world, form, {APP: OURS})
    world.release({APP: THEIRS})
    repo.fork(*SYNC, code=1)
    there = waiting_in(repo)
    there.commit({APP: taken})
    result = repo.refuses("sync", "--continue")
    assert (result.found(), result.json["worktree"]) == ([(rule, APP)], str(there.path))
    assert line in result.err
    there.commit({APP: BOTH})
    assert repo.ask("sync", "--continue").rules("warning") == []
    assert shipped(repo, form) == BOTH
    repo.fork("review", "HEAD^")


def test_a_waiver_is_recorded_and_holds_in_the_review(world):
    repo = edited(world, {APP: OURS})
    world.release({APP: THEIRS})
    repo.fork(*SYNC, code=1)
    waiting_in(repo).commit({APP: THEIRS})
    repo.refuses("sync", "--continue", "--waive", f"edit-lost:{LIB}")
    assert repo.ask("sync", "--continue", "--waive", f"edit-lost:{APP}").json["carry"]["lost"] == 1
    message = repo.git("log", "-1", "--format=%B")
    assert f"Waived: edit-lost:{APP}" in message
    assert f"{APP}:3  the fork's side is gone" in message
    assert repo.ask("review", "HEAD^").json["waived"] == [f"edit-lost:{APP}"]


@forms
def test_a_doubled_backport_waits_though_nothing_conflicts(world, form):
    repo = carrying(world, form, {APP: BACKPORT})
    world.release({APP: FIXED})
    assert repo.refuses(*SYNC, "--dry-run").found() == [("edit-repeats-upstream", APP)]
    assert repo.refuses(*SYNC).rules() == ["edit-repeats-upstream", "sync-waiting"]
    there = waiting_in(repo)
    assert there.read(APP).count(BLOCK) == 2
    assert repo.refuses("sync", "--continue").rules() == ["edit-repeats-upstream"]
    there.commit({APP: FIXED})
    assert repo.ask("sync", "--continue").json["carry"]["upstreams"] == 1
    assert shipped(repo, form) == FIXED
    repo.fork("undo")
    assert repo.ask(*SYNC).json["settled"][0]["how"] == "reused"


def test_the_patch_that_doubles_is_the_one_to_skip(world):
    world.upstream.commit({APP: BACKPORT})
    two = world.diff({APP: BACKPORT.replace("app line 28", "ours")})
    world.upstream.git("reset", "-q", "--hard", "v1.0.0")
    repo = world.fork(series(one=world.diff({APP: BACKPORT}), two=two))
    world.release({APP: FIXED})
    assert repo.refuses(*SYNC).json["conflicts"][0]["patch"] == "one.patch"
    assert outcomes(repo.ask("sync", "--skip"))["one.patch"] == "dropped"
    assert built(repo, APP) == FIXED.replace("app line 28", "ours")
    repo.fork("review", "HEAD^")


def test_a_double_beside_a_conflict_is_mended_at_that_stop(world):
    repo = edited(world, {APP: BACKPORT, LIB: numbered("lib", l3="ours")})
    world.release({APP: FIXED, LIB: numbered("lib", l3="theirs")})
    repo.fork(*SYNC, code=1)
    there = waiting_in(repo)
    there.commit({LIB: numbered("lib", l3="both")})
    assert repo.refuses("sync", "--continue").found() == [("edit-repeats-upstream", APP)]
    there.commit({APP: FIXED})
    repo.fork("sync", "--continue")
    assert (repo.read(APP), repo.read(LIB)) == (FIXED, numbered("lib", l3="both"))


def test_a_loss_is_found_before_the_next_patch_stops(world):
    repo = carrying(world, "patch", {APP: OURS, LIB: numbered("lib", l3="ours", l20="more")})
    world.release({APP: THEIRS, LIB: numbered("lib", l3="theirs")})
    repo.fork(*SYNC, code=1)
    there = waiting_in(repo)
    there.commit({APP: THEIRS})
    assert ("edit-lost", APP) in repo.refuses("sync", "--continue").found()
    there.commit({APP: BOTH})
    assert repo.refuses("sync", "--continue").rules() == ["patch-conflict", "sync-waiting"]
    assert repo.ask("sync", "--skip").json["carry"]["ended"] == 2
    repo.fork("review", "HEAD^")


@pytest.mark.parametrize("form", ["edit", "patch"])
def test_a_stored_resolution_that_loses_is_opened_again_whole(world, form):
    repo = carrying(world, form, {APP: OURS})
    world.release({APP: THEIRS})
    repo.fork(*SYNC, code=1)
    waiting_in(repo).commit({APP: THEIRS.replace("theirs", "both"), "fork/notes": "why\n"})
    repo.fork("sync", "--continue", "--waive", "edit-lost")
    repo.fork("undo")
    assert repo.refuses(*SYNC).rules() == ["edit-lost", "sync-waiting"]
    there = waiting_in(repo)
    assert (there.read(APP), there.read("fork/notes")) == (
        THEIRS.replace("theirs", "both"),
        "why\n",
    )
    there.commit({APP: BOTH})
    repo.fork("sync", "--continue")
    assert (shipped(repo, form), repo.read("fork/notes")) == (BOTH, "why\n")


@pytest.mark.parametrize("way", ["--ours", "--theirs"])
def test_a_decision_on_an_own_file_is_no_loss(world, way):
    repo = carrying(world, "own", {APP: OURS})
    world.release({APP: THEIRS})
    repo.fork("sync", "v2.0.0", way, APP)
    repo.fork("review", "HEAD^")


def test_through_take_and_rewrite(world):
    files = {"vendor/app.py": numbered("app"), "vendor/lib.py": numbered("lib")}
    repo = world.downstream(files, "--take", "src/:vendor/", "--base", "v1.0.0")
    rule = "  rewrite: [{files: 'vendor/app.py', find: app, replace: APP}]\n"
    config = repo.read("fork/config.yaml").replace("upstream:\n", f"upstream:\n{rule}")
    repo.write({"fork/config.yaml": config, "vendor/app.py": OURS.replace("app", "APP")})
    repo.fork("ledger", "declare", "--reason", "slow peers")
    repo.commit()
    world.release({APP: THEIRS}, message="Check the size")
    [conflict] = repo.refuses("sync", "v2.0.0").json["conflicts"]
    assert conflict["upstream_commits"][0]["subject"] == "Check the size"
    waiting_in(repo).commit({"vendor/app.py": THEIRS.replace("app", "APP")})
    assert repo.refuses("sync", "--continue").found() == [("edit-lost", "vendor/app.py")]
    waiting_in(repo).commit({"vendor/app.py": BOTH.replace("app", "APP")})
    repo.fork("sync", "--continue")


@pytest.mark.parametrize(
    ("lost", "rule"),
    [({"l8": "app line 8"}, "upstream-reverted"), ({"l27": "app line 27"}, "edit-lost")],
)
def test_a_dropped_patch_excuses_no_other_copy_of_its_line(world, lost, rule):
    first = {"l8": "app line 8\ncheck(user)"}
    both = first | {"l20": "ours", "l27": "app line 27\ncheck(user)"}
    one = world.diff({APP: numbered("app", **first)})
    world.upstream.commit({APP: numbered("app", **first)})
    repo = world.fork(series(one=one, two=world.diff({APP: numbered("app", **both)})))
    world.release({APP: numbered("app", **first, l20="theirs")})
    repo.fork(*SYNC, code=1)
    waiting_in(repo).commit({APP: numbered("app", **both | lost)})
    assert repo.refuses("sync", "--continue").found() == [(rule, APP)]
