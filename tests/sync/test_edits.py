"""A sync merges the fork's edits, and the ledger follows."""

import tempfile

import pytest
from conftest import EXAMPLES
from harness import (
    CONFIG,
    LEDGER,
    LOCK,
    Program,
    Repo,
    World,
    edited,
    entries,
    numbered,
    series,
    waiting_in,
)
from hypothesis import event, given, settings
from hypothesis import strategies as st

APP, LIB = "src/app.py", "src/lib.py"
OURS = {APP: numbered("app", l10="ours"), LIB: numbered("lib", l10="ours")}
THEIRS = {APP: numbered("app", l10="theirs"), LIB: numbered("lib", l10="theirs")}
BOTH = {APP: numbered("app", l10="both"), LIB: numbered("lib", l10="both")}


def test_edits_merge_and_no_hunk_of_the_release_branch_leaks(world):
    world.upstream.git("switch", "-qc", "release")
    world.release({APP: numbered("app", l25="release only")}, "v1.0.1")
    repo = edited(
        world, {APP: Program(numbered("app", l10="ours", l25="release only"))}, tag="v1.0.1"
    )
    world.upstream.git("switch", "-q", "main")
    world.release({APP: numbered("app", l2="new")})
    assert repo.ask("sync", "v2.0.0").json["edits"]["merged"] == [APP]
    assert repo.read(APP) == numbered("app", l2="new", l10="ours")
    assert repo.tree()[APP].startswith("100755")
    world.assert_exact(repo, "v2.0.0", owned=[APP])


@pytest.mark.parametrize(
    ("ledger", "moves", "wanted"),
    [
        (None, {APP: "src/main.py"}, ["edit src/main.py", f"edit {LIB}"]),
        ("src/*.py", {APP: "src/main.py"}, ["edit src/*.py"]),
        ("src/*.py", {APP: "new/app.py"}, ["edit new/app.py", "edit src/*.py"]),
        ("src/*.py", {APP: "a/b/app.py", LIB: "a/b/lib.py"}, ["edit a/b/*.py"]),
        ("src/*.py", {APP: "a b/app.py", LIB: "a b/lib.py"}, ['edit "a', 'edit "a']),
    ],
)
def test_the_entry_follows_a_rename(world, ledger, moves, wanted):
    repo = edited(world, OURS, ledger and f"edit {ledger} until:pr:7 why\n")
    upstream = {new: world.upstream.read(old) + "more\n" for old, new in moves.items()}
    world.release(dict.fromkeys(moves) | upstream)
    renamed = repo.ask("sync", "v2.0.0").json["edits"]["renamed"]
    assert {each["from"]: each["to"] for each in renamed} == moves
    assert sorted(entries(repo)) == sorted(wanted)
    assert [repo.read(new) for new in moves.values()] == [OURS[old] + "more\n" for old in moves]
    repo.fork("check", "--strict")


def test_an_entry_whose_file_is_upstreams_again_goes(world):
    repo = edited(world, OURS | {"README.md": numbered("readme")})
    world.release({APP: OURS[APP] + "more\n"})
    assert "edit src/app.py  removed" in repo.fork("sync", "v2.0.0", "--dry-run").out
    [update] = repo.ask("sync", "v2.0.0").json["entry_updates"]
    assert (update["path"], update["removed"], update["successors"]) == (APP, True, [])
    assert entries(repo) == ["edit README.md", f"edit {LIB}"]


@pytest.mark.parametrize("glob", ["del", "own"])
def test_an_entry_that_was_an_exception_leaves_one(world, glob):
    ledger = f"edit {APP} permanent why\nadd src/new permanent why\n{glob} src/* permanent why\n"
    repo = edited(world, {APP: OURS[APP], LIB: None, "src/new": "1"}, ledger)
    world.release({APP: OURS[APP], "src/new": "1"})
    repo.fork("sync", "v2.0.0")
    assert (repo.read(APP), repo.read("src/new")) == (OURS[APP], "1")
    repo.fork("check", "--strict")


def test_edits_never_land_where_the_ledger_deletes(world):
    repo = edited(world, OURS, "edit src/* permanent why\ndel old/** permanent why\n")
    world.release({APP: None, "old/app.py": numbered("app")})
    assert repo.refuses("sync", "v2.0.0").found() == [("edit-displaced", "old/app.py")]
    repo.append(LEDGER, "edit old/app.py permanent why\n")
    assert repo.refuses("sync", "v2.0.0", "--drop", LIB).found() == [("edit-displaced", LIB)]
    repo.fork("sync", "v2.0.0")
    assert repo.read("old/app.py") == OURS[APP]


def test_a_new_file_under_an_edit_glob_can_be_dropped(world):
    repo = edited(world, OURS, "edit src/* permanent why\n")
    world.release({"src/new.py": "new\n"})
    repo.fork("sync", "v2.0.0", "--drop", "src/new.py")
    assert not repo.has("src/new.py")


@pytest.fixture
def stuck(world):
    files = OURS | {"README.md": numbered("readme", l10="ours"), ".gitignore": None}
    ledger = "edit src/* permanent why\nown README.md permanent why\ndel .gitignore permanent why\n"
    patch = world.diff({".github/workflows/stale.yml": "patched\n"})
    repo = edited(world, files | series(one=patch) | {"fork/notes": "ours\n"}, ledger)
    world.release(THEIRS | {"README.md": numbered("readme", l10="theirs"), "new": "new\n"})
    assert repo.refuses("sync", "v2.0.0", "--merge", "all").found() == [
        ("own-conflict", "README.md"),
        ("edit-conflict", APP),
        ("edit-conflict", LIB),
        ("sync-waiting", None),
    ]
    waiting_in(repo).write(BOTH | {"README.md": "both\n"})
    return repo


def test_one_stop_in_a_worktree_that_holds_the_whole_fork(stuck, world):
    there = waiting_in(stuck)
    assert there.git("status", "--porcelain").count("UU") == 3
    assert (there.read("fork/notes"), there.has(".gitignore")) == ("ours\n", False)
    assert there.read(".github/workflows/stale.yml") == "patched\n"
    assert world.upstream.head in there.read(LOCK)
    assert stuck.refuses("sync", "--skip").rules() == ["edit-conflict"]
    there.commit({"fork/notes": None, "fork/more": "new\n"})
    settled = stuck.ask("sync", "--continue").json["settled"]
    assert {each["how"] for each in settled} == {"by-hand"}
    assert [stuck.read(path) for path in (*BOTH, "fork/more")] == [*BOTH.values(), "new\n"]
    assert (stuck.has("fork/notes"), there.path.exists()) == (False, False)


def test_a_further_change_must_be_declared_there(stuck):
    there = waiting_in(stuck)
    there.commit({"new": "ours\n", "stranger": "ours\n"})
    assert stuck.refuses("sync", "--continue").found() == [
        ("resolution-undeclared", "new"),
        ("resolution-undeclared", "stranger"),
    ]
    there.fork("ledger", "declare", "--reason", "for the new release")
    there.commit()
    assert stuck.ask("sync", "--continue").rules("warning") == []
    assert (stuck.read("new"), stuck.read("stranger")) == ("ours\n", "ours\n")


@pytest.mark.parametrize("path", [LOCK, ".github/workflows/stale.yml", ".gitignore"])
def test_what_a_resolution_may_not_change(stuck, path):
    waiting_in(stuck).commit({path: "changed\n"})
    assert stuck.refuses("sync", "--continue").found() == [("resolution-undeclared", path)]


def test_a_new_own_glob_in_the_worktree_drops_no_file(world):
    repo = edited(world, {APP: OURS[APP]})
    world.release({APP: THEIRS[APP]})
    repo.fork("sync", "v2.0.0", code=1)
    there = waiting_in(repo)
    there.commit({APP: BOTH[APP], LEDGER: there.read(LEDGER) + "own .github/** permanent why\n"})
    repo.fork("sync", "--continue")
    assert repo.has(".github/workflows/stale.yml")


@pytest.mark.parametrize(
    ("upstream", "resolution", "wanted"),
    [
        (None, OURS[APP], [f"add {APP}"]),
        (None, None, []),
        (THEIRS[APP], None, [f"del {APP}"]),
        (THEIRS[APP], THEIRS[APP], []),
    ],
    ids=["kept", "let-go", "deleted", "upstreams"],
)
def test_the_entry_follows_the_resolution(world, upstream, resolution, wanted):
    repo = edited(world, {APP: OURS[APP]})
    world.release({APP: upstream})
    assert ("edit-conflict", APP) in repo.refuses("sync", "v2.0.0").found()
    waiting_in(repo).commit({APP: resolution})
    repo.fork("sync", "--continue")
    assert (entries(repo), repo.read(APP) if repo.has(APP) else None) == (wanted, resolution)
    repo.fork("check", "--strict")


def test_a_patchs_worktree_has_the_forks_files_too(world):
    files = series(one=world.diff({APP: OURS[APP]})) | {LIB: OURS[LIB], "fork/notes": "1\n"}
    repo = edited(world, files, f"edit {LIB} permanent why\n")
    world.release({APP: THEIRS[APP], LIB: numbered("lib", l2="new")})
    repo.fork("sync", "v2.0.0", code=1)
    there = waiting_in(repo)
    assert there.read(LIB) == numbered("lib", l2="new", l10="ours")
    there.commit({APP: BOTH[APP], LIB: "fixed\n", "fork/notes": "2\n", "README.md": "in the patch"})
    repo.fork("sync", "--continue")
    assert (repo.read(LIB), repo.read("fork/notes")) == ("fixed\n", "2\n")
    assert repo.ask("patches").json["patches"][0]["paths"] == ["README.md", APP]


@pytest.mark.parametrize(
    ("entry", "arrivals", "wanted"),
    [
        ("x/a", ["x/a"], ["add x/b/**"]),
        ("x/**", ["x/a"], ["add x/b/**"]),
        ("x/**", ["x/a", "x/b/c"], []),
    ],
)
def test_an_add_that_upstream_ships_identically_is_absorbed(world, entry, arrivals, wanted):
    ledger = f"add {entry} permanent why\n" + "add x/b/** permanent why\n" * (entry == "x/a")
    repo = world.fork({"x/a": "1", "x/b/c": "1"}, ledger)
    world.release(dict.fromkeys(arrivals, "1"))
    assert "identically" in repo.fork("sync", "v2.0.0").out
    assert (entries(repo), repo.read("x/a"), repo.read("x/b/c")) == (wanted, "1", "1")
    repo.fork("check", "--strict")


@pytest.mark.parametrize("theirs", ["2", Program("1")])
def test_an_add_that_differs_is_still_refused(world, theirs):
    repo = world.fork({"x/a": "1", "x/b": "1"}, "add x/** permanent why\n")
    world.release({"x/a": "1", "x/b": theirs})
    assert repo.refuses("sync", "v2.0.0").found() == [("add-shadows-upstream", "x/b")]


NAMES = ["a/one", "a/two", "b/three"]
line_changes = st.dictionaries(
    st.sampled_from(["l3", "l4", "l15"]), st.sampled_from(["x", "y", None]), max_size=2
)
file_changes = st.dictionaries(st.sampled_from(NAMES), line_changes)


@settings(max_examples=EXAMPLES or 10)
@given(
    file_changes,
    file_changes,
    st.dictionaries(
        st.sampled_from(NAMES), st.sampled_from(["a/{}.new", "c/{}", None]), max_size=2
    ),
    st.sampled_from([NAMES, ["a/*", "b/**"], ["?/*"]]),
)
def test_the_merge_is_gits_cherry_pick(tmp_path, ours, theirs, moves, patterns):
    with tempfile.TemporaryDirectory(dir=tmp_path) as folder:
        world = World(folder, {name: numbered(name) for name in NAMES} | {"anchor": "0"})
        files = {name: numbered(name, **lines) for name, lines in ours.items()}
        repo = edited(world, files, "".join(f"edit {each} permanent why\n" for each in patterns))
        new = {name: numbered(name, **theirs.get(name, {})) for name in NAMES}
        for name, target in moves.items():
            new |= {name: None} | ({target.format(name[2:]): new[name]} if target else {})
        world.release(new)
        oracle = repo.clone("oracle")
        oracle.git("fetch", "-q", world.upstream.path, "v2.0.0")
        oracle.git("checkout", "-q", "FETCH_HEAD")
        oracle.git("cherry-pick", repo.head, check=False)
        unmerged = oracle.git("diff", "--name-only", "--diff-filter=U").split()
        result = repo.ask("sync", "v2.0.0", code=1 if unmerged else 0)
        assert [path for rule, path in result.found() if rule == "edit-conflict"] == unmerged
        if unmerged:
            event("conflict")
            for there in (oracle, waiting_in(repo)):
                there.commit(dict.fromkeys(unmerged, "resolved\n"))
            repo.fork("sync", "--continue")
        assert repo.tree() | {LEDGER: 0, LOCK: 0} == oracle.tree() | {LEDGER: 0, LOCK: 0}
        repo.fork("check")


def test_a_file_that_one_stop_kept_can_be_changed_at_the_next(world):
    files = series(one=world.diff({LIB: OURS[LIB]})) | {APP: OURS[APP]}
    repo = edited(world, files, f"edit {APP} permanent why\n")
    world.release({APP: None, LIB: THEIRS[LIB]})
    repo.fork("sync", "v2.0.0", code=1)
    waiting_in(repo).commit()
    assert repo.refuses("sync", "--continue").rules() == ["patch-conflict", "sync-waiting"]
    assert entries(waiting_in(repo)) == [f"add {APP}"]
    waiting_in(repo).commit({LIB: BOTH[LIB], APP: "changed\n"})
    repo.fork("sync", "--continue")
    assert repo.read(APP) == "changed\n"


def test_the_config_and_the_ledger_can_be_mended_in_the_worktree(world):
    config = "regenerate: [{paths: [fork/made], run: exit 1}]\n"
    ledger = f"edit {APP} permanent why\nadd new permanent why\n"
    repo = edited(world, {APP: OURS[APP], "new": "ours\n"}, ledger, config=config)
    world.release({APP: THEIRS[APP], "new": "theirs\n"})
    assert "add-shadows-upstream" in repo.refuses("sync", "v2.0.0").rules()
    there = waiting_in(repo)
    there.commit({APP: BOTH[APP], LEDGER: there.read(LEDGER).replace("add new", "edit new")})
    assert repo.refuses("sync", "--continue").rules() == ["regenerate-failed"]
    there.commit({CONFIG: there.read(CONFIG).replace("exit 1", "touch fork/made")})
    repo.fork("sync", "--continue")
    assert (repo.has("fork/made"), repo.read("new")) == (True, "ours\n")


def test_the_clone_may_move_while_a_sync_waits(stuck):
    waiting_in(stuck).commit()
    moved = Repo(stuck.path.rename(stuck.path.with_name("moved")))
    assert moved.ask("sync", "--continue").found("warning") == []
    assert moved.read(APP) == BOTH[APP]
