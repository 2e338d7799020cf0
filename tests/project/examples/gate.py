"""A fork with one probe, which has not run yet."""

from harness import Program, World

PROBES = "probes:\n  boots: {run: ./serve --version}\n"


def build(folder, serve, monkeypatch):
    world = World(folder, {"serve": Program("#!/bin/sh\necho 1.0.0\n")})
    return world.fork(config=PROBES), {}
