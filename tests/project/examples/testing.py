"""Upstream's next release renames a setting that the fork's deployment uses."""

from harness import World

SETTINGS = """\
from dataclasses import dataclass


@dataclass
class ServerConfig:
    port: int = 8000
    {}: int = 32
"""
AUDIT = 'audit:\n  - {files: fork/serve.yaml, against: "server/*.py"}\n'


def build(folder, serve, monkeypatch):
    world = World(folder, {"server/config.py": SETTINGS.format("max_batch")})
    repo = world.fork({"fork/serve.yaml": "port: 8080\nmax_batch: 64\n"}, config=AUDIT)
    world.release({"server/config.py": SETTINGS.format("max_batch_size")}, "v1.1.0")
    return repo, {}
