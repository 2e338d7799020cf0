import os
import pty
import shutil
import subprocess
import sys
import sysconfig

import pytest
from harness import FORK, ROOT, Repo


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(world, tmp_path, source):
    project = Repo.create(tmp_path / "project")
    shutil.copytree(
        ROOT / "fork", project.path / "fork", ignore=shutil.ignore_patterns("__pycache__")
    )
    commit = project.commit(
        {name: (ROOT / name).read_text() for name in ("pyproject.toml", "README.md")}
    )
    requirement = f"git+{project.path.as_uri()}"
    if source == "wheel":
        project.spawn("-m", "hatchling", "build", "-t", "wheel", program=sys.executable)
        [requirement] = (project.path / "dist").iterdir()
    site = tmp_path / "site"
    flags = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site)
    assert (
        project.spawn("-m", "pip", "install", *flags, requirement, program=sys.executable).code == 0
    )

    repo = world.fork({"fork/__init__.py": "raise SystemExit(9)"})
    world.release({"x": "x"})

    def run(script, *args):
        # Without `site`, the checkout's own editable install is out of sight.
        env = {"PYTHONPATH": f"{site}:{sysconfig.get_path('purelib')}"}
        return repo.spawn("-S", site / "bin" / script, *args, program=sys.executable, env=env).code

    assert (
        run("fork", "sync", "v2.0.0"),
        run("check-alignment"),
        run("fork", "report", "--format=html"),
    ) == (0, 0, 0)
    assert run("fork", "init", "--github") == (0 if source == "git" else 2)
    if source == "git":
        assert f"{requirement}@{commit}" in repo.read(".github/workflows/fork-check.yml")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("fork s", ["status", "sync"]),
        ("fork sync v", ["v1.0.0", "v2.0.0"]),
        ("fork pins retire ", ["lib"]),
    ],
)
def test_shell_completion(repo, words, expected):
    repo.fork("status")
    repo.write({"fork/pins.yaml": "lib: {spec: lib==1, reason: r, until: x}"})
    env = {
        "_FORK_COMPLETE": "bash_complete",
        "COMP_WORDS": words,
        "COMP_CWORD": str(words.count(" ")),
    }
    assert repo.spawn(env=env).out.split() == [f"plain,{word}" for word in expected]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_and_progress_on_a_terminal(repo, no_color):
    ours, theirs = pty.openpty()
    env = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(
        [FORK, "sync", "v2.0.0"], cwd=repo.path, env=env, stdout=theirs, stderr=theirs, check=True
    )
    os.close(theirs)
    shown = b""
    while b"takes it back" not in shown:
        shown += os.read(ours, 65536)
    os.close(ours)
    assert (b"\x1b[" in shown, b"objects:" in shown) == (not no_color, True)
