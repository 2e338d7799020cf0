import json
import os
import shutil
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import CONFIG, Repo, numbered, pinned, series

APP, NOTES = "src/app.py", "refs/notes/fork-gate"
CRASH = {"expect": "fail", "evidence": "cannot be (multiplied|added)"}


def config(**probes):
    specs = {name: p if isinstance(p, dict) else {"run": p} for name, p in probes.items()}
    return f"probes: {json.dumps(specs)}\n"


def has_ended(pid):
    for _ in range(100):
        stat = Path(f"/proc/{pid}/stat")
        try:
            os.kill(int(pid), 0)
            is_gone = stat.exists() and ") Z " in stat.read_text()  # ended, not reaped
        except OSError:
            is_gone = True
        if is_gone:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize(
    ("probe", "outcome"),
    [
        ({"run": "true"}, "pass"),
        ({"run": "false"}, "fail"),
        *(
            ({"run": run}, "fail")
            for run in ("false | tee log", "false; true", "false\ntrue", "(false; true) | cat")
        ),
        *(
            ({"run": run}, "pass")
            for run in ("gone || true", "set +e; gone | cat; true", "# why\ntrue | cat # and")
        ),
        ({"run": "[[ $PATH == /nowhere ]]", "env": {"PATH": "/nowhere"}}, "pass"),
        ({"run": "(echo cannot be added; false) | tee log", **CRASH}, "fail-as-expected"),
        *(
            ({"run": run, **CRASH}, "mismatch")
            for run in (
                "echo cannot be added; gone | cat",
                "echo cannot be added; gone 2>&1 | grep -q ok",
                "echo cannot be added; (./README.md 2>&1 | grep ok) | grep ok",
                "gone | grep ok || { echo cannot be added; exit 1; }",
                "echo cannot be added; x=$(gone | grep ok)",
                "echo cannot be added; fi",
            )
        ),
        ({"run": "echo cannot be added >&2; false", **CRASH}, "fail-as-expected"),
        ({"run": "echo cannot be added", **CRASH}, "mismatch"),
        ({"run": "false", **CRASH}, "mismatch"),
        ({"run": "echo cannot be added; sleep 60", "timeout": 0.2, **CRASH}, "mismatch"),
        *(
            ({"run": run, "expect": "fail", "evidence": "boot|No such"}, "mismatch")
            for run in (
                "sh fork/boot.sh",
                "echo boot; sh fork/boot",
                f"{sys.executable} -u fork/boot.py",
                f"{sys.executable} -m boot",
                "./boot || exit 1",
                "echo 'sh boot.sh' > x; sh x; exit 1",
                "echo 'echo boot; sh gone.sh' > x; sh x; exit 1",
            )
        ),
        ({"run": "cat model.bin", "expect": "fail", "evidence": "No such"}, "fail-as-expected"),
        (
            {
                "run": f"{sys.executable} -c 'import gone'",
                "expect": "fail",
                "evidence": "No module",
            },
            "fail-as-expected",
        ),
        ({"run": 'test "$MODEL" = 007', "env": {"MODEL": "007"}}, "pass"),
        ({"run": "./missing", "expect": "fail", "evidence": "not found|No such"}, "mismatch"),
    ],
)
def test_outcomes(world, probe, outcome):
    repo, code = world.fork(config=config(p=probe)), int(outcome in ("fail", "mismatch"))
    assert repo.ask("gate", "run", code=code).json["probes"][0]["outcome"] == outcome
    repo.fork("gate", "verify", code=code)


@pytest.mark.parametrize(
    "probe", [{"expect": "fail"}, {"expect": "fail", "evidence": ".*"}, {"run": " "}]
)
def test_a_probe_that_could_not_fail_is_a_config_error(world, probe):
    assert world.fork(config=config(p={"run": "x"} | probe)).ask("gate", "run", code=2).rules() == [
        "bad-config"
    ]


def test_no_probes_do_not_pass(repo):
    for verb in ("run", "verify"):
        assert repo.ask("gate", verb, code=1).rules() == ["gate-empty"]
    assert (
        ElementTree.fromstring(repo.fork("gate", "run", "--format", "junit", code=1).out).get(
            "failures"
        )
        == "1"
    )


@pytest.mark.parametrize("is_overlay", [False, True])
def test_probes_see_the_committed_tree_with_the_series(world, is_overlay):
    probes = config(
        a=f'grep ours {APP} && test -e fork/x && echo $FORK_TAG > "$FORK_OUTPUT/tag" && rm {APP}',
        b=f"test -e {APP}",
    )
    repo = world.fork(
        series(one=world.diff({APP: "ours\n"})) | {"fork/x": ""},
        config=probes + "layout: overlay\n" * is_overlay,
    )
    if is_overlay:
        repo.commit(dict.fromkeys(world.upstream.tree()))
    repo.write({"fork/x": None})
    before = repo.state()
    probe = repo.ask("gate", "run").json["probes"][0]
    assert (Path(probe["output"], "tag").read_text(), Path(probe["log"]).read_text()) == (
        "v1.0.0\n",
        "ours\n",
    )
    assert repo.state() == before


@pytest.mark.parametrize(
    ("ending", "code"), [("", 1), ("kill -INT $PPID;", 130), ("kill -TERM $PPID;", 130)]
)
def test_the_whole_process_group_ends(world, tmp_path, ending, code):
    run = f"(trap '' TERM; exec sleep 60) & echo $! > {tmp_path}/pid; sleep 0.1; {ending} wait"
    repo = world.fork(config=config(p={"run": run, "timeout": 60 if ending else 1}))
    assert repo.spawn("gate", "run").code == code
    assert has_ended((tmp_path / "pid").read_text().strip())
    repo.fork("gate", "verify", code=1)


def test_junit_holds_any_output(world):
    repo = world.fork(config=config(good="true", bad=r"printf '<x>\033\377'; false"))
    suite = ElementTree.fromstring(repo.fork("gate", "run", "--format", "junit", code=1).out)
    assert (suite.get("tests"), suite.find(".//failure").text) == ("2", r"<x>\033\377")


def test_records_belong_to_a_tree_and_an_artifact(world, tmp_path):
    repo = world.fork(config=config(a="true", b=f"test ! -e {tmp_path}/broken"))
    repo.fork("gate", "run", "a", "--artifact", "sha256:1")
    assert repo.ask("gate", "verify", code=1).rules() == ["gate-unrecorded"]
    repo.fork("gate", "run", "b", "--artifact", "sha256:0")
    repo.fork("gate", "verify", code=1)
    repo.fork("gate", "run", "b", "--artifact", "sha256:1")
    repo.commit(message="The same tree")
    other = repo.clone("other")
    other.fork("gate", "run", "a", "--artifact", "sha256:1")
    hint = other.ask("gate", "verify", code=1).json["findings"][0]["hint"]
    assert other.spawn("-c", hint.split("`")[3], program="sh").code == 0
    other.git("push", "-q", "origin", NOTES)
    other.fork("gate", "verify", "--artifact", "sha256:1")
    other.fork("gate", "verify", "--artifact", "sha256:2", code=1)
    other.fork("gate", "verify", "--artifact", "", code=2)
    assert other.ask("review", "HEAD^").json["gate"]["passed"] is True
    other.commit({"fork/x": "x"})
    other.fork("gate", "verify", code=1)
    (tmp_path / "broken").touch()
    repo.fork("gate", "run", code=1)
    assert repo.ask("gate", "verify", code=1).rules() == ["probe-failed"]


def test_compare(world, tmp_path):
    probes = config(
        same=f'echo $FORK_TAG >> {tmp_path}/turns; echo 1 > "$FORK_OUTPUT/x"',
        other=f'cp {APP} "$FORK_OUTPUT"',
        silent="true",
    )
    repo = world.fork(config=probes + "stack: echo torch 2.1; pwd\n")
    world.release({APP: numbered("app", l3="changed")})
    repo.fork("sync", "v2.0.0")
    result = repo.ask("gate", "compare", "HEAD^", "--runs", "2", code=1)
    assert [(p["identical"], p["comparable"]) for p in result.json["probes"]] == [
        (True, True),
        (False, False),
        (None, True),
    ]
    assert "+changed" in result.json["probes"][1]["diff"]
    assert result.json["probes"][0]["ratio"] > 0
    assert (tmp_path / "turns").read_text().split() == ["v1.0.0", "v2.0.0"] * 3
    assert result.rules("warning") == ["same-stack"]
    repo.commit({CONFIG: repo.read(CONFIG).replace("2.1", "$FORK_TAG")})
    assert "+torch v2.0.0" in repo.fork("gate", "compare", "HEAD~2", "--probe", "same").out


@pytest.fixture
def divergent(world):
    until = "'release:2,probe:boots'"
    pins = f"lib: {{spec: lib==1, reason: r, files: [fork/constraints.txt], until: {until}}}\n"
    patch = b"Until: probe:boots\n" + world.diff({APP: numbered("app", l3="ours")})
    log = world.folder / "seen"
    run = f"echo $(grep -c ours {APP}) $(grep -c lib fork/constraints.txt) >> {log}; test -e fixed"
    repo = world.fork(
        series(one=patch) | {"fork/pins.yaml": pins, "fork/constraints.txt": "lib==1\n"},
        config=config(boots=run),
    )
    repo.seen = lambda: Repo(world.folder).read("seen").splitlines()
    return repo


@pytest.mark.parametrize(
    ("files", "seen"), [({"fixed": ""}, ["0 1", "0 0"]), ({"other": ""}, ["0 1", "1 0"])]
)
def test_a_sync_probes_without_each_divergence(world, divergent, files, seen):
    world.release(files)
    divergent.fork("sync", "v2.0.0", "--probes")
    assert divergent.seen() == seen
    assert [
        divergent.has("fork/patches/one.patch"),
        "lib" in divergent.read("fork/constraints.txt"),
    ] == ["other" in files] * 2


@pytest.mark.parametrize(("files", "code"), [({"fixed": ""}, 0), ({"other": ""}, 1)])
def test_retiring_by_hand_with_probes(world, divergent, files, code):
    world.release(files)
    divergent.fork("sync", "v2.0.0")
    assert divergent.refuses("pins", "retire", "lib", code=3).rules() == ["criterion-not-met"]
    divergent.fork("pins", "retire", "lib", "--probes", code=code)
    divergent.fork("patches", "drop", "one", "--probes", code=code)
    assert divergent.seen() == ["1 0", f"0 {code}"]
    assert divergent.has("fork/patches/one.patch") == bool(code)


def test_a_record_in_format_1_is_read(world):
    repo = world.fork(config=config(boots="false"))
    tree = repo.git("rev-parse", "HEAD^{tree}")
    stored = (
        '{"time": "2026-01-01T00:00:00.000000+00:00", "format": 1, "tree": "TREE", "probe": '
        '"boots", "outcome": "pass", "artifact": null}'
    )
    repo.git("notes", f"--ref={NOTES}", "add", "-m", "junk\n" + stored.replace("TREE", tree), tree)
    repo.fork("gate", "verify")


def test_a_probe_that_should_fail_and_passes(world):
    repo = world.fork(config=config(p={"run": "true", **CRASH}))
    assert repo.ask("gate", "run", code=1).rules() == ["probe-mismatch"]


def test_an_unknown_probe(world):
    repo = world.fork(config=config(boots="true"))
    assert repo.refuses("gate", "run", "boot", code=2).found() == [("unknown-probe", CONFIG)]


@pytest.mark.parametrize("probe", [{"run": "true"}, {"run": "false", **CRASH, "evidence": "bash"}])
def test_without_bash_nothing_passes(world, tmp_path, probe):
    repo = world.fork(config=config(p=probe))
    (tmp_path / "bin").mkdir()
    for program in ("git", "sh"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    result = repo.spawn("gate", "run", env={"PATH": str(tmp_path / "bin")})
    assert (result.code, "bash is not on the PATH" in result.out) == (1, True)


def test_a_stack_command_that_fails(world):
    repo = world.fork(config=config(p="true") + "stack: test ! -e fork/broken | sort\n")
    repo.commit({"fork/broken": ""})
    result = repo.ask("gate", "compare", "HEAD^", "--runs", "1", code=1)
    assert result.found() == [("stack-failed", CONFIG)]


def test_a_probe_that_does_not_gate_is_reported_and_blocks_nothing(world):
    repo = world.fork(config=config(boots="true", arm={"run": "false", "gating": False}))
    assert repo.ask("gate", "run", "boots").json["summary"].startswith("Gate passed:")
    repo.fork("gate", "verify")
    for command in (["run"], ["verify"], ["compare", "HEAD"]):
        assert set(repo.ask("gate", *command).rules("warning")) == {"probe-failed"}
    assert "<failure" not in repo.fork("gate", "run", "--format", "junit").out
    repo.commit({CONFIG: repo.read(CONFIG).replace('"boots": {"run": "true"}, ', "")})
    for command in ("run", "verify"):
        assert repo.ask("gate", command, code=1).rules() == ["gate-empty"]


@pytest.mark.parametrize(
    "fields", [{"env": {"A=B": "x"}}, {"env": {"FORK_TAG": "x"}}, {"metrics": {"a": "-1"}}]
)
def test_a_probes_bad_settings(world, fields):
    repo = world.fork(config=config(x={"run": "true", **fields}))
    assert repo.refuses("check", code=2).rules() == ["bad-config"]


@pytest.mark.parametrize(
    ("new", "within", "code"),
    [
        ('{"score": 0.91, "time": {"p50": 95}, "n": 5}', [True, True], 0),
        ('{"score": 0.92, "time": {"p50": 106}, "n": 5}', [False, False], 1),
        ('{"score": 0.9, "time": {"p50": 100}, "n": 6}', [True, True], 1),
        ('{"score": NaN, "time": {"p50": true}, "n": 5}', [False, False], 1),
        ("{", [False, False], 1),
    ],
)
def test_metrics_agree_within_their_tolerances(world, new, within, code):
    probe = {
        "run": "cp fork/m $FORK_OUTPUT/metrics.json",
        "metrics": {"score": 0.01, "time.p50": "5%"},
    }
    old = '{"score": 0.9, "time": {"p50": 100}, "n": 5}'
    repo = world.fork({"fork/m": old}, config=config(eval=probe))
    repo.commit({"fork/m": new})
    [found] = repo.ask("gate", "compare", "HEAD^", code=code).json["probes"]
    assert [metric["within"] for metric in found["metrics"]] == within
    assert (found["identical"], found["agrees"]) == (False, not code)
    assert "score: 0.9, then" in repo.fork("gate", "compare", "HEAD^", code=code).out


def test_metrics_that_neither_arm_wrote_do_not_agree(world):
    repo = world.fork(config=config(eval={"run": "true", "metrics": {"score": 1}}))
    repo.fork("gate", "compare", "HEAD", code=1)


def test_a_criterion_that_names_no_probe_is_a_warning(world):
    repo = world.fork({"x": "x"}, "add x until:probe:bots why\n", config(boots="true"))
    [finding] = repo.ask("check").json["findings"]
    assert (finding["rule"], "'boots'" in finding["hint"]) == ("unknown-probe", True)


def test_a_probe_that_cannot_start_shows_nothing_about_a_pin(world):
    repo = pinned(world, "probe:boots", config=config(boots="./missing"))
    refused = repo.refuses("pins", "retire", "lib", "--probes", code=3)
    assert refused.rules() == ["criterion-not-met"]


def test_a_probe_does_not_get_the_bots_token(world, monkeypatch):
    monkeypatch.setenv("FORK_SYNC_TOKEN", "secret")
    world.fork(config=config(p='test -z "$FORK_SYNC_TOKEN"')).fork("gate", "run")
