"""`tests/tripped.py` holds a full run to every documented rule. Here it judges a small suite."""

import sys

import pytest
import tripped
from harness import ROOT, Repo

SUITE = {
    "pytest.ini": "[pytest]\ntestpaths = tests\n",
    "docs/reference/rules.md": "## Rules\n### one\n### two\n",
    "tests/test_a.py": "import tripped\ndef test_a(): tripped.record('error[one] x')\n",
}
TRIPS = "import tripped\ndef test_b(): tripped.record('note[two] x')\n"
NAMES = "def test_b(): assert 'two'\ndef test_c(): pass\n"
MISSING = "FAILED: rules that no passing test tripped: two"


@pytest.mark.parametrize(
    ("test", "flags", "code", "verdict"),
    [
        (TRIPS, ["-p", "xdist", "-n2"], 0, "Each of the 2 rules was tripped."),
        (NAMES, ["-p", "xdist", "-n2"], 1, MISSING),
        (NAMES, ["tests"], 1, MISSING),
        (TRIPS.replace("x')", "x'); assert False"), [], 1, MISSING),
        (NAMES, ["tests/test_b.py"], 0, None),
        (NAMES, ["-k", "not test_c"], 0, None),
    ],
    ids=["tripped", "only-named", "one-process", "failing", "one-file", "keyword"],
)
def test_a_full_run_must_trip_each_rule(tmp_path, test, flags, code, verdict):
    suite = Repo(tmp_path / "suite")
    suite.write(SUITE | {"tests/test_b.py": test})
    env = {
        "PYTHONPATH": str(ROOT / "tests"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_ADDOPTS": "",
    }
    command = ("-m", "pytest", "-p", "tripped", f"--basetemp={tmp_path}/inner", *flags)
    result = suite.spawn(*command, program=sys.executable, env=env)
    said = [line for line in result.out.splitlines() if " rules " in line]
    assert (result.code, said) == (code, [verdict] if verdict else []), result.text


@pytest.mark.parametrize("form", ["text", "json", "github"])
def test_a_rule_is_read_from_the_output(world, form):
    result = world.fork({"error[stray]": "x"}).fork("check", "--format", form, code=1)
    assert set(tripped.REPORTED.findall(result.text)) == {"undeclared-add"}
