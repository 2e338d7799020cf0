"""A downgrade names what the syncs since that release retired."""

import shlex
import subprocess

import pytest
from harness import FORK, PINS, built, edited, numbered, patched, pinned

APP, RULE = "src/app.py", "downgrade-loses-work"
BACK = ("sync", "v1.0.0", "--allow-downgrade")
FIXED = numbered("app", l10="ours")


@pytest.mark.parametrize("config", ["", "patches: applied\n"])
def test_a_dropped_patch_is_named_and_the_hint_brings_it_back(world, config):
    repo = patched(world, b"Until: permanent\n\n", config)
    world.release({APP: FIXED})
    world.release({"x": "x"}, "v3.0.0")
    repo.fork("sync", "v2.0.0")
    repo.fork("sync", "v3.0.0")
    repo.fork("sync", "v2.0.0", "--allow-downgrade")
    result = repo.refuses(*BACK)
    assert result.found() == [(RULE, "fork/patches/one.patch")]
    repo.fork(*BACK, "--waive", f"{RULE}:one.patch")
    command = result.json["findings"][0]["hint"].split("`")[1]
    command = command.replace("fork patches", f"{shlex.quote(FORK)} patches")
    subprocess.run(command, shell=True, cwd=repo.path, check=True, capture_output=True)
    repo.commit_index()
    assert built(repo, APP) == FIXED


@pytest.mark.parametrize("rest", [{}, {"l25": "more"}])
@pytest.mark.parametrize("is_patch", [True, False])
def test_a_part_that_upstream_absorbed_is_named_after_a_squash(world, rest, is_patch):
    ours = {APP: numbered("app", l10="ours", **rest)}
    patch = {"fork/patches/one.patch": world.diff(ours)}
    repo = world.fork(patch) if is_patch else edited(world, ours)
    world.release({APP: FIXED})
    repo.fork("sync", "v2.0.0", "--branch", "next")
    repo.git("merge", "-q", "--squash", "next")
    repo.commit_index("Upgrade")
    clone = repo.clone("fresh", "--single-branch")
    assert clone.refuses(*BACK).found() == [(RULE, min(patch if is_patch else ours))]


def test_an_added_file_that_upstream_absorbed_is_named(world):
    repo = world.fork({"src/new.py": "new\n"}, "add src/new.py permanent why\n")
    world.release({"src/new.py": "new\n"})
    repo.fork("sync", "v2.0.0")
    assert repo.refuses(*BACK).found() == [(RULE, "src/new.py")]


def test_a_retired_pin_is_named_where_its_criterion_is_unmet(world):
    repo = pinned(world, "release:2.0.0")
    world.release({"x": "2"})
    world.release({"x": "3"}, "v3.0.0")
    repo.fork("sync", "v3.0.0")
    repo.fork("sync", "v2.0.0", "--allow-downgrade")
    assert repo.refuses(*BACK).found() == [(RULE, PINS)]
    repo.fork(*BACK, "--waive", f"{RULE}:lib")


def test_what_is_carried_or_was_given_up_by_hand_stops_nothing(world):
    repo = edited(world, {APP: FIXED, "src/lib.py": numbered("lib", l5="ours")})
    world.release({APP: numbered("app", l25="new")})
    repo.fork("sync", "v2.0.0")
    repo.commit({"src/lib.py": numbered("lib")})
    repo.fork(*BACK)
    assert repo.read(APP) == FIXED


def test_a_shallow_clone_fetches_the_forks_history_or_cannot_tell(world):
    repo = patched(world)
    world.release({APP: FIXED})
    repo.fork("sync", "v2.0.0", "--squash")
    clone = repo.clone("ci", "--depth=1")
    clone.git("remote", "rename", "origin", "elsewhere")
    result = clone.refuses(*BACK, code=3)
    assert result.rules() == [RULE]
    assert "--unshallow" in result.json["findings"][0]["hint"]
    clone.git("remote", "rename", "elsewhere", "origin")
    assert clone.refuses(*BACK).found() == [(RULE, "fork/patches/one.patch")]


def test_a_sync_that_arrived_by_a_merge_counts(world):
    repo = world.fork()
    repo.git("switch", "-qc", "work")
    repo.commit({"fork/patches/one.patch": world.diff({APP: FIXED})})
    world.release({APP: FIXED})
    repo.fork("sync", "v2.0.0")
    repo.git("switch", "-q", "main")
    repo.commit({"fork/x": "x"})
    repo.git("merge", "-q", "--no-edit", "work")
    assert repo.refuses(*BACK).found() == [(RULE, "fork/patches/one.patch")]


@pytest.mark.parametrize("is_in_force", [True, False])
def test_a_patch_that_an_older_release_line_absorbed(world, is_in_force):
    up, repo = world.upstream, patched(world, b"Until: permanent\n\n")
    up.git("switch", "-qc", "release")
    world.release({APP: FIXED}, "v1.0.1")
    up.git("switch", "-q", "main")
    world.release({"x": "x"}, "v1.1.0")
    world.release({APP: FIXED} if is_in_force else {"x": "2"})
    repo.fork("sync", "v1.0.1")
    repo.fork("sync", "v2.0.0")
    result = repo.ask("sync", "v1.1.0", "--allow-downgrade", code=int(is_in_force))
    assert result.found() == [(RULE, "fork/patches/one.patch")] * is_in_force


def test_an_old_tag_that_upstream_deleted_is_no_obstacle(world):
    repo = world.fork()
    world.release({"x": "2"})
    world.release({"x": "3"}, "v3.0.0")
    repo.fork("sync", "v3.0.0")
    world.upstream.git("tag", "-d", "v1.0.0")
    clone = repo.clone("fresh", "--no-tags")
    clone.fork("sync", "v2.0.0", "--allow-downgrade")
    assert clone.read("x") == "2"


@pytest.mark.parametrize("until", ["release:2.0.0", "release:3.0.0"])
def test_a_pin_that_was_retired_by_hand_counts_if_it_was_due(world, until):
    repo = pinned(world, until)
    world.release({"x": "2"})
    repo.fork("sync", "v2.0.0", "--keep-pin", "lib")
    repo.fork("pins", "retire", "lib", "--unmet")
    repo.commit()
    was_due = until == "release:2.0.0"
    assert repo.ask(*BACK, code=int(was_due)).found() == [(RULE, PINS)] * was_due


def test_a_due_patch_that_was_dropped_by_hand_is_named(world):
    repo = patched(world, b"Until: release:2.0.0\n\n")
    world.release({APP: numbered("app", l25="fixed in another way")})
    repo.fork("sync", "v2.0.0")
    repo.fork("patches", "drop", "one.patch")
    repo.commit_index()
    assert repo.refuses(*BACK).found() == [(RULE, "fork/patches/one.patch")]


def test_an_upstream_that_was_given_a_name_since_is_followed(world):
    repo = world.downstream({}, "--take", "src/:lib/")
    patch = world.diff({APP: FIXED}).replace(b"/src/", b"/lib/")
    repo.commit({"fork/patches/one.patch": patch})
    world.release({APP: FIXED})
    repo.fork("sync", "v2.0.0")
    (repo.path / "fork/upstreams/a").mkdir(parents=True)
    files = ("fork/config.yaml", "fork/upstream.lock", "fork/alignment.ledger")
    repo.git("mv", *files, "fork/upstreams/a")
    repo.commit_index()
    assert repo.refuses(*BACK).found() == [(RULE, "fork/patches/one.patch")]
