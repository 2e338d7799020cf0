"""The fork has two commits on the tag, and upstream's next release has its own form of one."""

from harness import World

LIMITS = "TIMEOUT = {}\nRETRIES = 3\nMAX_HEADERS = 100\nMAX_BODY = {}\n"


def build(folder, serve, monkeypatch):
    world = World(folder, {"limits.py": LIMITS.format(30, "1_000_000")})
    repo = world.fork(ledger="edit limits.py permanent batch requests are slow and large\n")
    repo.commit({"limits.py": LIMITS.format(300, "1_000_000")}, "UPSTREAM: 41: Wait longer")
    repo.commit({"limits.py": LIMITS.format(300, "50_000_000")}, "Allow large batches")
    world.release({"limits.py": LIMITS.format(600, "1_000_000")}, "v1.1.0", "Wait longer (#41)")
    return repo, {}
