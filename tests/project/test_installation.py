import shutil
import sys
import sysconfig

import pytest
from harness import ROOT, Repo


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
