import pytest
from harness import CONFIG, Program, Repo, built, numbered, series

APP, LIB = "src/app.py", "src/lib.py"
FILES = {APP: numbered("app", l10="one"), LIB: numbered("lib", l3="two")}


@pytest.fixture(params=[False, True], ids=["unapplied", "applied"])
def repo(world, request):
    one, two = (
        b"# Why\nUntil: pr:1\n\n" + world.diff({path: text}) for path, text in FILES.items()
    )
    fork = world.fork(
        series(one=one, two=two) | (FILES if request.param else {}),
        config="patches: applied\n" * request.param,
    )
    fork.is_applied = request.param
    return fork


def proved(repo, path):
    """Commits what is staged, proves it, and reads the patched source."""
    repo.commit_index()
    assert repo.is_clean()
    repo.fork("check")
    return built(repo, path)


def names(repo):
    return [patch["name"] for patch in repo.ask("patches").json["patches"]]


def test_backport_and_drop(world, repo):
    fix = world.upstream.commit(
        {APP: numbered("app", l12="fix")}, "Fix the thing\n\n--- a/x\n+++ b/x\n@@ -1 +1 @@"
    )
    repo.fork("patches", "add", fix[:8])
    assert proved(repo, APP) == numbered("app", l10="one", l12="fix")
    assert repo.ask("patches").json["patches"][2]["until"] == [f"commit:{fix}"]
    assert repo.refuses("patches", "add", fix).rules() == ["patch-empty"]
    repo.fork("patches", "drop", "one")
    assert proved(repo, APP) == numbered("app", l12="fix")
    assert names(repo) == ["two.patch", "0003-fix-the-thing.patch"]


def test_add_a_file(world, repo):
    (world.folder / "theirs.diff").write_bytes(world.diff({"new": "x\n"}))
    repo.fork("patches", "add", "../theirs.diff", "--until", "release:3")
    assert proved(repo, "new") == "x\n"
    assert repo.refuses("patches", "add", "../theirs.diff", "--name", "again").rules() == [
        "patch-does-not-apply"
    ]


def test_an_untouched_round_trip_changes_no_byte(repo):
    before = repo.state()
    there = Repo(repo.ask("patches", "edit").json["worktree"])
    assert there.git("log", "--format=%s") == "Why\nWhy\nStart"
    repo.fork("patches", "export")
    assert (repo.state(), there.path.exists()) == (before, False)


def test_edit_amend_reorder_and_add(repo):
    there, one = (
        Repo(repo.ask("patches", "edit").json["worktree"]),
        repo.read("fork/patches/one.patch"),
    )
    first, second = there.git("rev-parse", "HEAD^", "HEAD").split()
    there.git("reset", "-q", "--hard", "HEAD~2")
    there.git("cherry-pick", second)
    there.write({LIB: numbered("lib", l3="amended")})
    assert repo.refuses("patches", "export").rules() == ["uncommitted-changes"]
    there.git("commit", "-qa", "--amend", "--no-edit")
    there.git("cherry-pick", first)
    there.commit({"new": "x\n"}, "Add a thing\n\nUntil: pr:2")
    assert there.spawn("patches", "export").code == 0
    assert names(repo) == ["two.patch", "one.patch", "0003-add-a-thing.patch"]
    assert repo.read("fork/patches/one.patch") == one
    assert repo.read("fork/patches/two.patch").startswith("# Why\nUntil: pr:1\n\ndiff")
    assert proved(repo, LIB) == numbered("lib", l3="amended")


def test_rewording_keeps_the_header(repo):
    Repo(repo.ask("patches", "edit").json["worktree"]).git(
        "commit", "-q", "--amend", "-m", "Better"
    )
    repo.fork("patches", "export")
    assert repo.read("fork/patches/two.patch").startswith("# Why\nUntil: pr:1\n\nBetter\n\ndiff")


@pytest.mark.parametrize("files", [{"new": "x"}, {}])
def test_edit_abort_keeps_work(repo, files):
    there = Repo(repo.ask("patches", "edit").json["worktree"])
    there.commit(files)
    assert repo.ask("patches", "edit", "--abort").rules("warning") == ["work-kept"]
    assert there.path.exists()


@pytest.mark.parametrize("state", ["unstaged", "staged", "committed"])
@pytest.mark.parametrize("name", ["one", "fresh"])
def test_capture(repo, state, name):
    repo.write({APP: repo.read(APP).replace("app line 20", "mine")})
    if state != "unstaged":
        repo.git("add", APP)
    if state == "committed":
        repo.commit_index()
        way = "refresh" if ": applied" in repo.read("fork/config.yaml") else "capture"
        assert f"fork patches {way}" in repo.fork("check", code=1).out
    repo.fork("patches", "capture", name)
    assert proved(repo, APP) == numbered("app", l10="one", l20="mine")
    assert "+mine" in repo.read(f"fork/patches/{name}.patch")
    assert ("mine" in repo.read(APP)) == repo.is_applied
    assert repo.refuses("patches", "capture", name).rules() == ["nothing-to-capture"]


def test_capture_takes_adds_deletes_and_modes(repo):
    repo.commit({"new/x": Program("x\n"), "README.md": None, "logo": b"\0"})
    repo.fork("patches", "capture", "more")
    assert proved(repo, "new/x") == "x\n"
    assert repo.has("README.md") != repo.is_applied


def test_drop_overwrites_no_edit_that_is_only_staged(world):
    repo = world.fork(series(one=world.diff(FILES)) | FILES, config="patches: applied\n")
    repo.write({APP: "staged"})
    repo.git("add", APP)
    repo.write(FILES)
    assert repo.refuses("patches", "drop", "one").found() == [("uncommitted-changes", APP)]


@pytest.mark.parametrize("work", ["more work", Program("committed")])
def test_capture_overwrites_no_unstaged_edit(world, work):
    repo = world.fork({APP: "committed"})
    repo.write({APP: work})
    assert repo.refuses("patches", "capture", "x").found() == [("uncommitted-changes", APP)]


def test_applied_patches_are_proved(world):
    repo = world.fork(series(one=world.diff(FILES)), config="patches: applied\n")
    assert repo.ask("check", code=1).rules() == ["patch-not-applied"] * 2
    repo.commit(FILES | {APP: FILES[APP] + "stray\n"})
    [finding] = [f for f in repo.ask("check", code=1).json["findings"] if f["severity"] == "error"]
    assert (finding["rule"], "+stray" in finding["detail"], "+one" in finding["detail"]) == (
        "stray-edit",
        True,
        False,
    )
    repo.commit(FILES | {CONFIG: repo.read(CONFIG).replace(": applied", ": unapplied")})
    assert repo.ask("check", code=1).rules() == ["modified-upstream"] * 2


def test_export(world, repo):
    repo.fork("export", "../out")
    out = Repo(world.folder / "out")
    assert (out.read(APP), out.has("fork"), out.has(".git")) == (FILES[APP], False, False)
    assert repo.ask("export", "../out", code=1).rules() == ["folder-not-empty"]
    assert repo.refuses("export", "--ref", "main").rules() == ["branch-exists"]
    repo.fork("export", "../whole", "--with-fork-files")
    assert (world.folder / "whole" / CONFIG).exists()


def test_a_file_passes_from_a_patch_to_an_own_entry(world):
    repo = world.fork(series(one=world.diff(FILES)) | FILES, config="patches: applied\n")
    repo.fork("ledger", "add", "own", APP, "--reason", "ours")
    repo.fork("patches", "drop", "one", APP)
    repo.commit()
    assert repo.read(APP) == FILES[APP]
    assert repo.ask("patches").json["patches"][0]["paths"] == [LIB]
    repo.fork("patches", "drop", "one", "src/")
    assert proved(repo, LIB) == repo.read(LIB) == numbered("lib")


def test_export_after_the_series_has_changed(repo):
    repo.fork("patches", "edit")
    repo.fork("patches", "drop", "two")
    repo.commit_index()
    assert repo.refuses("patches", "export").rules() == ["series-changed"]


def test_export_of_commits_that_are_not_one_line(repo):
    there = Repo(repo.ask("patches", "edit").json["worktree"])
    tip = there.head
    there.git("reset", "-q", "--hard", "HEAD^")
    there.commit({"new": "x\n"})
    there.git("merge", "-q", "--no-edit", tip)
    assert repo.refuses("patches", "export").found() == [("series-changed", str(there.path))]
