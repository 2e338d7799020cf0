import sys
from importlib import metadata

import pytest
from harness import CONFIG, DOCKERFILE, PINS, numbered, pinned

FIX = {"src/app.py": numbered("app", l5="boot the model")}


def test_a_pin_retires_with_the_release_that_has_its_fix(world):
    world.release({"x": "x"}, "v1.1.0")
    fix = world.release(FIX)
    repo = pinned(world, f"commit:{fix[:10]}")
    [listed] = repo.ask("pins").json["pins"]
    assert (listed["verdict"], listed["first_release"], listed["age_days"]) == (
        "unmet",
        "v2.0.0",
        0,
    )
    assert "v2.0.0 meets" in repo.fork("status").out
    assert repo.refuses("pins", "retire", "lib").rules() == ["criterion-not-met"]
    repo.fork("sync", "v1.1.0")
    assert "5.14.1" in repo.read(DOCKERFILE)
    repo.fork("sync", "v2.0.0")
    assert (repo.read(DOCKERFILE), repo.read(PINS)) == ("RUN pip install a\n", "# ours\n")
    assert f"landed as {fix[:7]}" in repo.git("log", "-1")


def test_keep_pin_and_retiring_by_hand(world):
    repo = pinned(world, "release:2.0")
    world.release(FIX)
    repo.refuses("sync", "v2.0.0", "--keep-pin", "lob", code=2)
    repo.fork("sync", "v2.0.0", "--keep-pin", "lib")
    assert "5.14.1" in repo.read(DOCKERFILE)
    repo.fork("pins", "retire", "LIB")
    assert repo.read(DOCKERFILE) == "RUN pip install a\n"


def test_an_unsafe_edit_leaves_file_and_pin(world):
    repo = pinned(world, "release:2.0")
    repo.commit({DOCKERFILE: "FROM x\nRUN echo transformers==5.14.1 > c\n"})
    world.release(FIX)
    [finding] = repo.ask("sync", "v2.0.0").json["findings"]
    assert (finding["rule"], finding["path"], finding["line"]) == ("pin-not-removed", DOCKERFILE, 2)
    assert "lib:" in repo.read(PINS)


def test_check_wants_the_spec_and_no_history(world):
    repo = pinned(world, "date:2001-01-01")
    repo.clone("thin", "--depth=1").fork("check", "--strict")
    repo.commit({DOCKERFILE: "# transformers==5.14.1\nRUN pip install transformers==5.14.10\n"})
    assert repo.ask("check", code=1).found() == [("pin-missing", DOCKERFILE)]


def test_untracked_pins_and_their_silencers(world):
    text = "a==1\nb>=1\nc==2  # fork-pin: ignore\n"
    repo = world.fork(
        {"fork/requirements.txt": text, "fork/x.sh": "[ $a ] && n==1\n", "fork/doc.md": text}
    )
    assert [(f["rule"], f["line"]) for f in repo.ask("check").json["findings"]] == [
        ("untracked-pin", 1)
    ]
    repo.fork("pins", "add", "a==1", "--reason", "it: breaks", code=2)
    repo.fork(
        "pins",
        "add",
        "a==1",
        "--reason",
        "it: breaks",
        "--until",
        "requires:a>=2,<3",
        "--until",
        "pr:1",
    )
    repo.commit(
        {
            "fork/constraints.txt": text,
            CONFIG: repo.read(CONFIG) + "pins: {ignore: [fork/constraints.txt]}",
        }
    )
    repo.fork("check", "--strict")
    assert repo.ask("pins").json["pins"][0]["until"] == ["requires:a>=2,<3", "pr:1"]


@pytest.mark.parametrize(("suffix", "code"), [("", 0), ("+rocm", 1)])
def test_verify_minds_the_local_version(world, suffix, code):
    repo = pinned(world, "pr:1", f"Click=={metadata.version('click')}{suffix}")
    assert repo.ask("pins", "verify", "--python", sys.executable, code=code).json["pins"][0][
        "holds"
    ] is not bool(code)
    repo.fork("pins", "verify", "--python", "/no/such/python", code=2)


def test_a_manual_part_does_not_settle_the_others(world):
    pinned(world, "probe:boots,ask-the-team").refuses("pins", "retire", "lib", code=3)


def test_a_pin_that_names_no_files_leaves_those_that_hold_it(world):
    repo = world.fork({PINS: "lib: {spec: lib==1, reason: r, until: x}", "fork/c.txt": "lib==1\n"})
    repo.fork("pins", "retire", "lib")
    assert repo.read("fork/c.txt") == ""


def test_verify_names_a_pin_that_is_not_installed(world):
    repo = pinned(world, "pr:1", "absent-lib==1")
    result = repo.refuses("pins", "verify", "--python", sys.executable)
    assert result.found() == [("pin-violated", PINS)]


def test_an_unknown_pin(world):
    result = pinned(world, "pr:1").refuses("pins", "retire", "libb", code=2)
    assert result.rules() == ["unknown-pin"]
