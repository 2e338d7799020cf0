import sys
from importlib import metadata

import pytest
from harness import CONFIG, numbered

PINS, DOCKERFILE = "fork/pins.yaml", "fork/Dockerfile"
FIX = {"src/app.py": numbered("app", l5="boot the model")}


def pinned(world, until, spec="transformers==5.14.1", line="RUN pip install a {}\n", **options):
    pins = (
        f"# ours\nlib:\n  spec: {spec}\n  reason: no boot\n  files: [{DOCKERFILE}]\n  "
        f"until: '{until}'\n"
    )
    return world.fork({PINS: pins, DOCKERFILE: line.format(spec)}, **options)


def verdict(world, until, files):
    repo = pinned(world, until)
    world.release(files)
    return repo.ask("pins", "--at", "v2.0.0").json["pins"][0]["verdict"]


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


def test_the_forks_own_history_is_no_witness(world):
    world.upstream.git("switch", "-qc", "release")
    fix = world.release(FIX, "v1.0.1")
    world.upstream.git("switch", "-q", "main")
    world.release({"x": "x"})
    repo = pinned(world, f"commit:{fix}", tag="v1.0.1")
    assert repo.ask("sync", "v2.0.0").json["pins"][0]["retired"] is False


@pytest.mark.parametrize("until", ["commit:{}", "pr:41"])
def test_a_commit_that_only_another_branch_has_is_fetched(world, until):
    upstream = world.upstream
    fix = upstream.commit(FIX, "Boot the model (#41)")
    upstream.git("switch", "-qc", "release", "v1.0.0")
    world.release(FIX, "v1.0.1", "Backport")
    upstream.git("switch", "-q", "main")
    repo = pinned(world, until.format(fix[:8]))
    assert repo.ask("sync", "v1.0.1").json["pins"][0]["retired"] is True


def test_an_unsafe_edit_leaves_file_and_pin(world):
    repo = pinned(world, "release:2.0")
    repo.commit({DOCKERFILE: "FROM x\nRUN echo transformers==5.14.1 > c\n"})
    world.release(FIX)
    [finding] = repo.ask("sync", "v2.0.0").json["findings"]
    assert (finding["rule"], finding["path"], finding["line"]) == ("pin-not-removed", DOCKERFILE, 2)
    assert "lib:" in repo.read(PINS)


@pytest.mark.parametrize(
    ("until", "expected"),
    [
        ("release:v2.0", "met"),
        ("release:2.0.1", "unmet"),
        ("release:otherlib-0.5", "unknown"),
        ("path:new/x", "met"),
        ("path:new,release:3", "unmet"),
        ("date:2001-01-01", "met"),
        ("date:2999-01-01", "unmet"),
        ("commit:abcdef012345", "unknown"),
        ("probe:boots", "unknown"),
        ("release:2,when we say so", "unknown"),
    ],
)
def test_criteria(world, until, expected):
    assert verdict(world, until, {"new/x": "x"}) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"requirements.txt": "-r base/r.txt\nlib<3", "base/r.txt": "Lib >= 2.1 # why"}, "met"),
        ({"requirements.txt": "lib>=1.9,<3"}, "unmet"),
        ({"requirements.txt": "lib>=2.1"}, "unmet"),
        ({"requirements.txt": "lib", "requirements/test.txt": "lib==2.5"}, "unmet"),
        ({"requirements/cuda.txt": "lib==2.5", "requirements/rocm.txt": "lib==1.0"}, "unmet"),
        ({"requirements.txt": "lib==2.5; python_version < '3.12'"}, "unmet"),
        ({"pyproject.toml": '[project]\ndependencies = ["lib~=2.4"]'}, "met"),
        ({"setup.cfg": "[options]\ninstall_requires =\n  lib==2.*\n"}, "met"),
        ({"requirements/cpu.txt": "lib==2.5", "requirements/device.txt": "lib"}, "unmet"),
        ({"requirements.txt": "lib==2.5; os_name!='x'\nlib==1; os_name=='x'"}, "unmet"),
        ({"requirements.txt": "lib==2.5", "requirements/a.txt": "lib==1 --no-binary=x"}, "unmet"),
        ({"setup.cfg": "[options]\ninstall_requires = file: deps", "deps": "lib==2.5"}, "met"),
        ({"requirements.txt": "lib==2.5", "setup.py": "setup(requires=['lib>=1'])"}, "unknown"),
        ({"requirements.txt": "lib==2.5", "requirements/a.txt": "git+x://y#egg=lib"}, "unknown"),
        ({"pyproject.toml": "[project"}, "unknown"),
        ({"setup.py": "raise SystemExit"}, "unknown"),
    ],
)
def test_requires(world, files, expected):
    assert verdict(world, "requires:lib>=2,<3", files) == expected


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


@pytest.mark.parametrize(("spec", "code"), [("kernels>=0.14.1,<0.15", 0), ("kernels==0.13", 1)])
def test_coherence_with_an_extra_of_upstreams(world, spec, code):
    repo = pinned(world, "pr:1", spec, "RUN pip install a '{}'\n")
    world.release({"pyproject.toml": '[project.optional-dependencies]\nfast = ["kernels==0.14.1"]'})
    for command in (["preflight"], ["sync", "--dry-run"], ["sync"]):
        result = repo.fork(*command, "v2.0.0", code=code)
        assert (
            not code
            or f"{spec} has no version in common with v2.0.0's kernels==0.14.1" in result.text
        )


def test_coherence_between_pins(world):
    repo = world.fork(
        {PINS: "a: {spec: x==1, reason: r, until: x}\nb: {spec: X>1, reason: r, until: x}\n"}
    )
    world.release(FIX)
    assert repo.refuses("sync", "v2.0.0").rules() == ["pin-conflict"]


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
