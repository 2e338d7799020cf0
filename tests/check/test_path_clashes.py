"""A file of the fork's must not push upstream's files, or the series', out of the build."""

import pytest
from harness import BASE_LEDGER, CONFIG, LEDGER, LOCK, Link, Repo, series

PROBE = "probes:\n  ok: {run: 'true'}\n"


def overlay(world, files, ledger):
    repo = Repo.create(world.folder / "overlay")
    own = {
        LEDGER: BASE_LEDGER + ledger,
        CONFIG: f"upstream:\n  url: {world.upstream.path}\nlayout: overlay\n{PROBE}",
        LOCK: f"tag: v1.0.0\ncommit: {world.upstream.head}\n",
    }
    repo.commit(own | files)
    return repo


def assert_refused(repo, path, out, by_gate=None):
    assert repo.refuses("check").found() == [("path-clash", path)]
    assert repo.refuses("export", out, "--with-fork-files").found() == [("path-clash", path)]
    assert not out.exists()
    assert repo.refuses("gate", "run").found() == [by_gate or ("path-clash", path)]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("src", Link("elsewhere")),
        (".github", "x"),
        ("README.md/NOTES.md", "x"),
        ("src/app.py/a/b", "x"),
    ],
)
def test_against_the_tag(world, tmp_path, path, content):
    repo = overlay(world, {path: content}, f"add {path} permanent r\n")
    assert_refused(repo, path, tmp_path / "out")


def test_only_what_is_deleted_makes_room(world, tmp_path):
    repo = overlay(world, {"src": "x"}, "add src permanent r\ndel src/app.py permanent r\n")
    assert_refused(repo, "src", tmp_path / "out")
    repo.commit(series(one=world.diff({"src/lib.py": None})))
    repo.fork("check")
    repo.fork("export", tmp_path / "out", "--with-fork-files")
    assert (tmp_path / "out/src").read_text() == "x"


@pytest.mark.parametrize("layout", ["overlay", "merge"])
@pytest.mark.parametrize(("ours", "added"), [("extra", "extra/a/b"), ("extra/a/b", "extra")])
def test_against_the_series(world, tmp_path, layout, ours, added):
    files = {ours: "x\n"} | series(one=world.diff({added: "y\n"}))
    ledger = f"add {ours} permanent r\n"
    repo = (
        overlay(world, files, ledger) if layout == "overlay" else world.fork(files, ledger, PROBE)
    )
    by_gate = ("patch-does-not-apply", "fork/patches") if layout == "merge" else None
    assert_refused(repo, ours, tmp_path / "out", by_gate)


def test_a_sync_that_would_make_one(world):
    repo = overlay(world, {"docs": "x"}, "add docs permanent r\n")
    world.release({"docs/index.md": "x"})
    assert repo.refuses("sync", "v2.0.0").found() == [("path-clash", "docs")]
