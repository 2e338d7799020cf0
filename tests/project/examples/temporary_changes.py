"""A fork with two patches, one of which upstream's next release has."""

from harness import World, series

SESSION, AGENT = "client/session.py", "client/agent.py"


def build(folder, serve, monkeypatch):
    world = World(folder, {SESSION: "TIMEOUT = None\n", AGENT: 'USER_AGENT = "client"\n'})
    fix, branding = {SESSION: "TIMEOUT = 30\n"}, {AGENT: 'USER_AGENT = "acme-client"\n'}
    patches = {
        "0001-timeout": b"Time out idle requests\n\nUpstream-PR: 41\n\n" + world.diff(fix),
        "0002-user-agent": b"Send our name\n\nUntil: permanent\n\n" + world.diff(branding),
    }
    repo = world.fork(series(**patches))
    world.release(fix, "v1.1.0", "Time out idle requests (#41)")
    return repo, {}
