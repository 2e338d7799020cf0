"""A clone of upstream with a pin and an edit. The next release ends one, and meets the other."""

from harness import World

LIMITS, LOADER = "server/limits.py", "server/loader.py"


def build(folder, serve, monkeypatch):
    files = {"README.md": "# Server\n", "requirements.txt": "transformers>=5\n"}
    world = World(folder, files | {LIMITS: "TIMEOUT = 30\n", LOADER: "rope = config.scaling\n"})
    repo = world.upstream.clone("ours", "--no-tags")
    image = "FROM python:3.12\nRUN pip install . transformers==5.14.1\n"
    repo.commit({"deploy/Dockerfile": image}, "Add our image")
    repo.commit({LIMITS: "TIMEOUT = 300\n"}, "Allow slow batch requests")
    world.upstream.commit({LOADER: "rope = config.rope\n"}, "Support transformers 5.15 (#42)")
    world.release({LIMITS: "TIMEOUT = 60\n"}, "v1.1.0", "Wait longer")
    return repo, {}
