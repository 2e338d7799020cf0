"""A sync has stopped, since the fork and upstream's next release change the same line."""

from harness import World, waiting_in


def build(folder, serve, monkeypatch):
    world = World(folder, {"limits.py": "TIMEOUT = 30\n"})
    ledger = "edit limits.py permanent batch requests need a longer timeout\n"
    repo = world.fork({"limits.py": "TIMEOUT = 300\n"}, ledger)
    world.release({"limits.py": "TIMEOUT = 60\n"}, "v1.1.0")
    repo.fork("sync", "v1.1.0", code=1)
    return repo, {waiting_in(repo).path.name: "conflict-k3x9q2mw"}
