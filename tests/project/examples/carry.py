"""A sync has stopped on one line of a file in which the fork has changed another too."""

from harness import World

LIMITS = "TIMEOUT = {}\nRETRIES = 3\nMAX_HEADERS = 100\nMAX_BODY = {}\n"


def build(folder, serve, monkeypatch):
    world = World(folder, {"limits.py": LIMITS.format(30, "1_000_000")})
    ledger = "edit limits.py permanent batch requests are slow and large\n"
    repo = world.fork({"limits.py": LIMITS.format(300, "50_000_000")}, ledger)
    world.release({"limits.py": LIMITS.format(60, "1_000_000")}, "v1.1.0")
    repo.fork("sync", "v1.1.0", "--in-place", code=1)
    return repo, {}
