import os
import pty
import subprocess

import pytest
from harness import FORK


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
