import pytest
from harness import PINS, numbered, pinned

FIX = {"src/app.py": numbered("app", l5="boot the model")}


@pytest.mark.parametrize(("spec", "code"), [("kernels>=0.14.1,<0.15", 0), ("kernels==0.13", 1)])
def test_coherence_with_an_extra_of_upstreams(world, spec, code):
    repo = pinned(world, "pr:1", spec, "RUN pip install a '{}'\n")
    world.release({"pyproject.toml": '[project.optional-dependencies]\nfast = ["kernels==0.14.1"]'})
    for command in (["preflight"], ["sync", "--dry-run"], ["sync"]):
        result = repo.fork(*command, "v2.0.0", code=code)
        complaint = f"{spec} has no version in common with v2.0.0's kernels==0.14.1"
        assert (complaint in result.text) == bool(code)


def test_coherence_between_pins(world):
    repo = world.fork(
        {PINS: "a: {spec: x==1, reason: r, until: x}\nb: {spec: X>1, reason: r, until: x}\n"}
    )
    world.release(FIX)
    assert repo.refuses("sync", "v2.0.0").rules() == ["pin-conflict"]
