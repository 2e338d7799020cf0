"""Each topic page has one worked example, whose commands give the output that it shows.

`examples/PAGE.py` builds the fork that the example starts from. After a change that is meant,
`FORK_RECORD=1` writes the real output into the pages.
"""

import os
import re
import runpy
from pathlib import Path

import pytest
from harness import FORK, ROOT

IS_RECORDING = bool(os.environ.get("FORK_RECORD"))
REFERENCE = {"architecture", "commands", "output", "performance", "rules"}
TOPICS = sorted({page.stem for page in (ROOT / "docs").glob("*.md")} - REFERENCE)

EXAMPLE = re.compile(r"(?ms)^```console\n(.*?)^```$")
CHANGES_EACH_RUN = re.compile(r"\b[0-9a-f]{7,}\b|\b\d+\.\d+ s\b|\d{4}-\d\d-\d\dT[\d:]+Z")


@pytest.mark.parametrize("topic", TOPICS)
def test_the_example_shows_real_output(topic, tmp_path, serve, monkeypatch):
    page = ROOT / f"docs/{topic}.md"
    [shown] = EXAMPLE.findall(page.read_text())
    example = runpy.run_path(str(Path(__file__).with_name("examples") / f"{topic}.py"))
    # It may also name texts of this run, such as a port, and what the page has in their place.
    repo, stand_ins = example["build"](tmp_path, serve, monkeypatch)
    monkeypatch.setenv("PATH", f"{Path(FORK).parent}:{os.environ['PATH']}")
    commands = re.findall(r"(?m)^\$ (.*)$", shown)
    assert any(re.search(r"\bfork |check-alignment", command) for command in commands)
    real = "".join(
        f"$ {command}\n" + repo.spawn("-c", f"exec 2>&1; {command}", program="bash").out
        for command in commands
    )
    for text, stand_in in (stand_ins | {str(tmp_path): "~"}).items():
        real = real.replace(text, stand_in)
    if IS_RECORDING and CHANGES_EACH_RUN.sub("", real) != CHANGES_EACH_RUN.sub("", shown):
        page.write_text(EXAMPLE.sub(lambda _: f"```console\n{real}```", page.read_text()))
    else:
        assert CHANGES_EACH_RUN.sub("", real) == CHANGES_EACH_RUN.sub("", shown)
