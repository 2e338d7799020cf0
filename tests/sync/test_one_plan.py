"""What `preflight`, `status` and a dry run foretell is what the sync does."""

import pytest
from harness import numbered, pinned, series

APP, LIB = "src/app.py", "src/lib.py"
SITES = """\
versions:
  release:
    sites:
      - {file: fork/requirements.txt, match: "app=={version}"}
      - {file: fork/pins.yaml, match: "app=={version}"}
"""


def test_a_pin_that_is_also_a_version_site(world):
    pin = "app: {spec: app==1.0.0, reason: why, files: fork/requirements.txt, until: pr:9}\n"
    repo = world.fork(
        {"fork/requirements.txt": "app==1.0.0\n", "fork/pins.yaml": pin}, config=SITES
    )
    world.release({"requirements.txt": "app>=2\n"})
    assert repo.ask("preflight", "v2.0.0").json["pins"] == repo.ask("sync", "v2.0.0").json["pins"]


def test_preflight_speaks_only_of_its_own_checks(world):
    repo = world.fork(series(one=world.diff({APP: numbered("app", l5="ours")})))
    world.release({APP: numbered("app", l5="theirs")})
    assert repo.ask("preflight", "v2.0.0").json["findings"] == []
    assert "would stop for other reasons: patch-conflict" in repo.fork("preflight", "v2.0.0").out
    repo.commit({"fork/patches/one.patch": world.diff({APP: "fits only the new tag"})})
    assert repo.ask("preflight", "v2.0.0").json["findings"] == []


def test_status_promises_only_what_the_sync_retires(world):
    edits = {"gone": {APP: numbered("app", l5="fix")}, "stays": {LIB: numbered("lib", l5="ours")}}
    patches = {name: b"Until: release:2.0\n\n" + world.diff(edits[name]) for name in edits}
    repo = world.fork(series(**patches) | {"x": "x"}, "add x until:release:2.0 why\n")
    world.release(edits["gone"])
    due = {each["name"]: each["retires"] for each in repo.ask("status").json["due"]}
    assert due == {"gone.patch": True, "stays.patch": False, "x": False}
    promised = repo.fork("status").out.partition("would retire:")[2].partition("\n\n")[0]
    assert ("gone.patch" in promised, "stays.patch" in promised) == (True, False)
    repo.fork("sync", "v2.0.0")
    assert repo.read("fork/patches/series") == "stays.patch\n"


@pytest.mark.parametrize("word", ["permanent", "Permanent"])
def test_permanent_means_the_same_for_an_entry_a_pin_and_a_patch(world, word):
    files = series(one=f"Until: {word}\n\n".encode() + world.diff({"new": "x\n"})) | {"x": "a==1\n"}
    files["fork/pins.yaml"] = f"a: {{spec: a==1, reason: why, files: x, until: {word}}}\n"
    repo = world.fork(files, f"add x until:{word} why\n")
    groups = repo.ask("report").json["groups"]
    assert {(g["kind"], g["lifetime"], g["verdict"]) for g in groups} == {
        (kind, "permanent", "") for kind in ("add", "pin", "patch")
    }
    assert "manual" not in repo.fork("patches").out + repo.fork("pins").out
    repo.fork("check", "--strict")


def test_permanent_does_not_excuse_the_criteria_beside_it(world):
    repo = pinned(world, "permanent,release:9")
    assert repo.refuses("pins", "retire", "lib").rules() == ["criterion-not-met"]
