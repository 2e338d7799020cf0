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
