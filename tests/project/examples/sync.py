"""Upstream's next release changes the code, and brings a scheduled workflow."""

from harness import World

NIGHTLY = "on:\n  schedule:\n    - cron: 0 3 * * *\n"


def build(folder, serve, monkeypatch):
    world = World(folder, {"server/app.py": "run()\n"})
    ledger = "add deploy/** permanent our container image\n"
    repo = world.fork({"deploy/Dockerfile": "FROM python:3.12\n"}, ledger)
    release = {"server/app.py": "run(workers=2)\n", ".github/workflows/nightly.yml": NIGHTLY}
    world.release(release, "v1.1.0")
    return repo, {}
