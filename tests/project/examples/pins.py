"""A fork holds a dependency back, and upstream's next release has the fix."""

from harness import DOCKERFILE, World

LOADER = "server/loader.py"


def build(folder, serve, monkeypatch):
    world = World(
        folder, {LOADER: "rope = config.rope_scaling\n", "requirements.txt": "transformers>=5\n"}
    )
    repo = world.fork({DOCKERFILE: "FROM python:3.12\nRUN pip install . transformers==5.14.1\n"})
    fix = {LOADER: "rope = config.rope_parameters\n"}
    world.release(fix, "v1.1.0", "Support transformers 5.15 (#42)")
    return repo, {}
