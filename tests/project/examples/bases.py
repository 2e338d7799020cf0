"""Upstream has newer releases, a release candidate, and a tag of another component."""

from harness import World


def build(folder, serve, monkeypatch):
    world = World(folder, {"VERSION": "v1.0.0\n"})
    repo = world.fork()
    for tag in ("v1.0.1", "v1.9.0", "v1.10.0", "helm-chart-3.0.0", "v2.0.0rc1"):
        world.release({"VERSION": f"{tag}\n"}, tag)
    return repo, {}
