"""Upstream merged two fixes, and undid one before the release."""

from harness import World

CLIENT, POOL = "client/session.py", "client/pool.py"


def build(folder, serve, monkeypatch):
    world = World(folder, {CLIENT: "TIMEOUT = None\n", POOL: "REUSE_SOCKETS = False\n"})
    world.upstream.commit({CLIENT: "TIMEOUT = 30\n"}, "Time out idle requests (#41)")
    world.upstream.commit({POOL: "REUSE_SOCKETS = True\n"}, "Reuse sockets (#42)")
    world.release({POOL: "REUSE_SOCKETS = False\n"}, "v1.1.0", "Fix flaky tests (#43)")
    return world.upstream.clone("client"), {}
