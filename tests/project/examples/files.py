"""A fork that adds a folder, deletes a workflow and edits one file."""

from harness import LEDGER, World

NIGHTLY = ".github/workflows/nightly.yml"
ENTRIES = """\
add fork/** permanent the ledger, config and lock
add deploy/** permanent our container image
del .github/workflows/*.yml permanent upstream's bots do not run here
edit server/limits.py permanent batch requests need a longer timeout
"""


def build(folder, serve, monkeypatch):
    world = World(folder, {NIGHTLY: "on: schedule\n", "server/limits.py": "TIMEOUT = 30\n"})
    ours = {"deploy/Dockerfile": "FROM python:3.12\n", "server/limits.py": "TIMEOUT = 300\n"}
    return world.fork(ours | {NIGHTLY: None, LEDGER: ENTRIES}), {}
