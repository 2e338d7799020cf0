import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib

import pytest
from harness import ROOT, Repo

# Read before a test is sealed: pip finds its registry through HOME and these variables.
UNSEALED = dict(os.environ)


PLATFORMS = [
    "manylinux2014_x86_64",
    "manylinux2014_aarch64",
    "musllinux_1_2_x86_64",
    "musllinux_1_2_aarch64",
    "macosx_13_0_x86_64",
    "macosx_13_0_arm64",
]


def test_no_compiler_is_needed(tmp_path):
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    wheels = download(tmp_path, PLATFORMS[0], *needs)
    # The others fit every platform, and --platform does not change what depends on what.
    compiled = ["==".join(x.split("-")[:2]) for x in wheels if not x.endswith("-none-any.whl")]
    for platform in PLATFORMS[1:]:
        assert len(download(tmp_path, platform, "--no-deps", *compiled)) == len(compiled)


def download(folder, platform, *needs):
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder / platform]
    target = ["--only-binary=:all:", "--platform", platform, "--python-version", "3.11"]
    # Left free, pip would settle for an old release with a wheel, which `pip install` does not.
    current = ["--constraint", ROOT / "constraints.txt"]
    done = subprocess.run(
        [*pip, *target, *current, *needs], env=UNSEALED, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return os.listdir(folder / platform)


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
