import os
import pty
import shlex
import subprocess

import pytest
from harness import FORK

from fork.output.terminal import wrapped


def on_a_terminal(repo, *args, columns):
    ours, theirs = pty.openpty()
    env = os.environ | {"COLUMNS": str(columns), "NO_COLOR": "1", "TERM": "xterm"}
    with subprocess.Popen(
        [FORK, *args], cwd=repo.path, env=env, stdin=subprocess.DEVNULL, stdout=theirs
    ):
        os.close(theirs)
        pieces = []
        try:
            while piece := os.read(ours, 4096):
                pieces.append(piece)
        except OSError:  # so Linux says that the other end has closed
            pass
    os.close(ours)
    return b"".join(pieces).decode()


def test_a_narrow_terminal_gets_the_same_words_in_shorter_lines(repo):
    repo.commit({"stray.txt": "x", "README.md": "edited"})
    repo.fork("check", code=1)  # the first one asks upstream, and says so
    piped = repo.fork("check", code=1).out
    shown = on_a_terminal(repo, "check", columns=60)
    assert max(map(len, shown.splitlines())) <= 60 < max(map(len, piped.splitlines()))
    assert shown.replace("\\\r\n", "").split() == piped.split()


@pytest.mark.parametrize("width", range(24, 70, 5))
def test_a_wrapped_command_can_be_pasted(width):
    command = "git add -- 'a file with spaces' fork/alignment.ledger fork/config.yaml && git commit"
    text = f"Next: {command}"
    lines = [a + text[start:end] + b for a, start, end, b in wrapped(text, width)]
    pasted = "\n".join(lines).removeprefix("Next:").strip().replace("\\\n", "")
    assert ("\n" in pasted, shlex.split(pasted)) == (False, shlex.split(command))


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("snyc", "'sync'"),
        ("chekc", "'check'"),
        ("pins retrie", "'retire'"),
        ("gate rnu", "'run'"),
    ],
)
def test_a_mistyped_command(repo, words, meant):
    assert f"Did you mean {meant}" in repo.fork(*words.split(), code=2).err
