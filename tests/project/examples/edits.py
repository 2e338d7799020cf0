"""The fork has changed a file in its work tree, and upstream's next release renames that file."""

from harness import World

LIMITS = "TIMEOUT = 30\nRETRIES = 3\nMAX_HEADERS = 100\nMAX_BODY = 1_000_000\n"


def build(folder, serve, monkeypatch):
    world = World(folder, {"server/app.py": "run()\n", "server/limits.py": LIMITS})
    repo = world.fork()
    repo.write({"server/limits.py": LIMITS.replace("30", "300")})
    world.release({"server/limits.py": None, "server/settings.py": LIMITS}, "v1.1.0")
    return repo, {}
