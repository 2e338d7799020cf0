import sys
from pathlib import Path

import yaml
from harness import ROOT

TOOLS = Path(sys.executable).parent


def test_the_composite_action(repo, tmp_path):
    [step] = yaml.safe_load((ROOT / ".github/actions/check-alignment/action.yml").read_text())[
        "runs"
    ]["steps"]
    script = "".join(
        line for line in step["run"].splitlines(True) if "venv" not in line and "/pip" not in line
    )
    (tmp_path / "runner/fork").mkdir(parents=True)
    (tmp_path / "runner/fork/bin").symlink_to(TOOLS)
    base = repo.head
    repo.git("remote", "add", "origin", repo.clone("origin.git", "--bare").path)
    repo.commit({"README.md": "edited"})
    env = {
        "RUNNER_TEMP": str(tmp_path / "runner"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "BASE_SHA": base,
    }
    result = repo.spawn("-e", "-c", script, program="bash", env=env)
    assert (result.code, "title=modified-upstream" in result.out) == (1, True)
    assert (tmp_path / "summary").read_text().count("Not aligned") == 1
