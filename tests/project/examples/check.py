"""A commit changes one of upstream's files, and the ledger does not say so."""

from harness import World


def build(folder, serve, monkeypatch):
    world = World(folder, {"server/app.py": "run()\n", "server/limits.py": "TIMEOUT = 30\n"})
    repo = world.fork()
    repo.commit({"server/limits.py": "TIMEOUT = 300\n"}, "Allow slow batch requests")
    return repo, {}
