"""A clone of upstream with a deployment file and one change of its own, not yet adopted."""

from harness import World


def build(folder, serve, monkeypatch):
    files = {"README.md": "# Server\n", "server/app.py": "run()\n"}
    world = World(folder, files | {"server/limits.py": "TIMEOUT = 30\n"})
    repo = world.upstream.clone("ours", "--no-tags")
    repo.commit({"deploy/Dockerfile": "FROM python:3.12\n"}, "Add our image")
    repo.commit({"server/limits.py": "TIMEOUT = 300\n"}, "Allow slow batch requests")
    world.release({"server/app.py": "run(workers=2)\n"}, "v1.1.0")
    return repo, {}
