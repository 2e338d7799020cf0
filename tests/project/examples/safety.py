"""An ignored file of the user's stands where upstream's next release has a file."""

from harness import World


def build(folder, serve, monkeypatch):
    world = World(folder, {".gitignore": "settings.toml\n", "server/app.py": "run()\n"})
    repo = world.fork()
    repo.write({"settings.toml": "port = 8443\n"})
    world.release({".gitignore": None, "settings.toml": "port = 80\n"}, "v1.1.0")
    return repo, {}
