"""Git fetches what a partial clone lacks as it goes, and only from the clone's own folder."""

import pytest
from harness import numbered, waiting_in

APP, LIB = "src/app.py", "src/lib.py"


def partial_clone(origin, kind, *flags):
    clone = origin.clone("partial", f"--filter={kind}", *flags)
    clone.git("remote", "set-url", "origin", f"../{origin.path.name}")
    return clone


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_backport_is_found(world, kind):
    upstream = world.upstream
    fix = upstream.commit({APP: numbered("app", l5="guard the width")})
    upstream.git("switch", "-qc", "release", "v1.0.0")
    upstream.commit({"VERSION": "1.0.1"})
    upstream.git("cherry-pick", fix)
    clone = partial_clone(upstream, kind, "--no-checkout")
    clone.fork("contains", "--offline", "HEAD", fix, code=3)
    assert clone.ask("contains", "HEAD", fix).json["results"][0]["verdict"] == "met"


def test_files_are_written_outside_the_clone(world, tmp_path):
    config = "probes: {reads: {run: grep -q lib src/lib.py}}\n"
    origin = world.fork(config=config)
    for name, command in ("a", ["export", tmp_path / "out"]), ("b", ["gate", "run"]):
        clone = partial_clone(origin, "blob:none", "--no-checkout")
        clone.fork(*command, "--rev", "HEAD")
        clone.path.rename(tmp_path / name)
    assert (tmp_path / "out" / LIB).read_text() == numbered("lib")


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_conflict_is_handed_over_with_all_files(world, kind):
    ours = {APP: numbered("app", l5="ours"), "README.md": "ours\n", "fork/notes.md": "notes\n"}
    origin = world.fork(ours, f"edit {APP} permanent ours\nedit README.md permanent ours\n")
    world.release({APP: numbered("app", l5="theirs")})
    clone = partial_clone(origin, kind, "--no-checkout")
    assert "edit-conflict" in clone.ask("sync", "v2.0.0", "--branch", "next", code=1).rules()
    there = waiting_in(clone)
    assert (there.read(LIB), there.read("README.md")) == (numbered("lib"), "ours\n")
    there.write({APP: "both\n"})
    there.git("add", APP)
    clone.fork("sync", "--continue")
    assert clone.git("show", f"next:{APP}") == "both"


def test_a_tag_is_fetched_into_a_clone_without_trees(world):
    """Upstream sends deltas against folders and the files in them, and git fails to get both."""

    def version(**lines):
        return {f"pkg{n // 4}/{n}.py": numbered(f"file {n}", **lines) for n in range(40)}

    # Only a folder with a long listing is worth a delta.
    padding = {f"pkg{n}/{x * 40}": x for n in range(10) for x in "abcdefgh"}
    branch_point = world.upstream.commit(version() | padding)
    world.release(version(l20="only on the release branch"), "v1.1.0")
    origin = world.fork(tag="v1.1.0")
    world.upstream.git("reset", "-q", "--hard", branch_point)
    world.release(version(l5="new"))
    clone = partial_clone(origin, "tree:0", "--no-checkout")
    clone.git("config", "fetch.unpackLimit", "1")
    clone.fork("sync", "v2.0.0", "--branch", "next")
    world.assert_exact(clone, "v2.0.0", "next")
