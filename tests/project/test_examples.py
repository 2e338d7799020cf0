"""The commands in the manual's examples give the output that it shows.

`examples/PAGE.py` builds the fork that a page's examples run in. After a change that is meant,
`FORK_RECORD=1` writes the real output into the pages.
"""

import os
import re
import runpy
from pathlib import Path

import pytest
from harness import FORK, ROOT

IS_RECORDING = bool(os.environ.get("FORK_RECORD"))
EXAMPLE = re.compile(r"(?ms)^```console\n(.*?)^```$")
PAGES = sorted(page for page in (ROOT / "docs").rglob("*.md") if EXAMPLE.search(page.read_text()))
CHANGES_EACH_RUN = re.compile(r"\b[0-9a-f]{7,}\b|\b\d+\.\d+ s\b|\d{4}-\d\d-\d\dT[\d:]+Z")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_show_real_output(page, tmp_path, serve, monkeypatch):
    builder = Path(__file__).with_name("examples") / f"{page.stem.replace('-', '_')}.py"
    # It may also name texts of this run, such as a port, and what the page has in their place.
    repo, stand_ins = runpy.run_path(str(builder))["build"](tmp_path, serve, monkeypatch)
    monkeypatch.setenv("PATH", f"{Path(FORK).parent}:{os.environ['PATH']}")

    def run_again(example):
        real = "".join(
            f"$ {command}\n" + repo.spawn("-c", f"exec 2>&1; {command}", program="bash").out
            for command in re.findall(r"(?m)^\$ (.*)$", example[1])
        )
        for text, stand_in in (stand_ins | {str(tmp_path): "~"}).items():
            real = real.replace(text, stand_in)
        return f"```console\n{real}```"

    shown = page.read_text()
    real = EXAMPLE.sub(run_again, shown)
    if IS_RECORDING and CHANGES_EACH_RUN.sub("", real) != CHANGES_EACH_RUN.sub("", shown):
        page.write_text(real)
    else:
        assert CHANGES_EACH_RUN.sub("", real) == CHANGES_EACH_RUN.sub("", shown)
