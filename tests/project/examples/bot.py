"""A clone of a fork that is hosted on a forge, after upstream has made a release."""

from forge_standin import TOKEN, GitHub
from harness import World

SESSION = "client/session.py"


def build(folder, serve, monkeypatch):
    world = World(folder, {SESSION: "TIMEOUT = None\n"})
    origin = world.fork().clone("origin.git", "--bare")
    forge, repo = GitHub(serve, origin), origin.clone("clone")
    repo.git("remote", "set-url", "origin", forge.url)
    monkeypatch.setenv("FORK_SYNC_TOKEN", TOKEN)
    world.release({SESSION: "TIMEOUT = 30\n"}, "v1.1.0", "Time out idle requests (#41)")
    return repo, {forge.site: "https://forge.example.org"}
