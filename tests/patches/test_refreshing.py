"""No series wedges: the tree says what it should be."""

import tempfile

import pytest
from conftest import EXAMPLES
from harness import Link, Program, World, built, entries, numbered, outcomes, patched, series
from hypothesis import given, settings
from hypothesis import strategies as st

APP, LIB, APPLIED = "src/app.py", "src/lib.py", "patches: applied\n"


def capture(repo, name, files):
    repo.write(files)
    repo.git("add", "--all")
    repo.fork("patches", "capture", name, "--reason", f"Why {name}", "--until", "pr:1")
    return repo.commit_index()


def changed_lines(repo):
    """By patch, in the series' order."""
    return {
        patch["name"].removesuffix(".patch"): [
            line
            for line in repo.read(f"fork/patches/{patch['name']}").splitlines()
            if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")
        ]
        for patch in repo.ask("patches").json["patches"]
    }


def refreshed(repo, *flags):
    files = {path: each for path, each in repo.files().items() if not path.startswith("fork/")}
    repo.fork("patches", "refresh", *flags)
    repo.commit_index()
    assert repo.is_clean()
    assert {
        path: each for path, each in repo.files().items() if not path.startswith("fork/")
    } == files
    repo.fork("check")
    return changed_lines(repo)


def merging(world, one, two, start=None):
    """Two pull requests, each a patch's name and its lines, in the middle of their merge."""
    repo = world.fork(config=APPLIED)
    capture(repo, "old", {APP: numbered("app", **start)} if start else {LIB: "ours\n"})
    for branch, (name, lines) in zip("ab", (one, two), strict=True):
        repo.git("switch", "-qc", branch, "main")
        capture(repo, name, {APP: numbered("app", **(start or {}) | lines)})
    repo.git("merge", "a", check=False)
    return repo


TEN, TWELVE = ["-app line 10", "+ten"], ["-app line 12", "+twelve"]


@pytest.mark.parametrize("state", ["unmerged", "markers", "resolved"])
def test_two_pull_requests_on_lines_10_and_12(world, state):
    repo = merging(world, ("a", {"l10": "ten"}), ("b", {"l12": "twelve"}))
    if state != "unmerged":
        listing = "old.patch\nb.patch\na.patch\n"
        repo.commit({"fork/patches/series": listing} if state == "resolved" else {})
        assert "patches refresh" in repo.fork("check", code=None).text
    lines = refreshed(repo)
    assert (list(lines), lines["a"], lines["b"]) == (["old", "b", "a"], TEN, TWELVE)
    assert repo.read("fork/patches/a.patch").startswith("Why a\n\nUntil: pr:1\n")
    repo.fork("check", "--strict")


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_patch_that_holds_conflict_markers(world, is_committed):
    repo = merging(world, ("old", {"l10": "ten"}), ("old", {"l12": "twelve"}), {"l25": "old"})
    assert "<<<<<<<" in repo.read("fork/patches/old.patch")
    if is_committed:
        repo.commit()
    assert refreshed(repo) == {"old": [*TEN, *TWELVE, "-app line 25", "+old"]}
    assert repo.ask("patches").json["patches"][0]["until"] == ["pr:1"]


def test_the_trees_own_conflict_comes_first(world):
    repo = merging(world, ("a", {"l10": "ten"}), ("b", {"l10": "other"}))
    assert repo.refuses("patches", "refresh").found() == [("conflict-unresolved", APP)]
    repo.commit()
    assert repo.refuses("patches", "refresh").found() == [("conflict-unresolved", APP)]


@pytest.fixture
def stacked(world):
    repo = world.fork(config=APPLIED)
    capture(repo, "a", {APP: numbered("app", l10="ten", l20="twenty")})
    capture(repo, "b", {APP: numbered("app", l10="TEN", l20="twenty", l21="next")})
    return repo


A, B = [*TEN, "-app line 20", "+twenty"], ["-ten", "+TEN", "-app line 21", "+next"]


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ({}, {"a": A, "b": B}),
        ({"l10": "ten", "l21": "app line 21"}, {"a": A}),
        ({"l10": "app line 10"}, {"a": A[2:], "b": B[2:]}),
        ({"l20": "app line 20"}, {"a": TEN, "b": B}),
        ({"l20": "20", "l21": "21"}, {"a": [*A[:3], "+20"], "b": [*B[:3], "+21"]}),
        ({"l10": "TEN\nmore"}, {"a": A, "b": [*B[:2], "+more", *B[2:]]}),
        ({"l2": "new"}, {"a": A, "b": B, "rest": ["-app line 2", "+new"]}),
    ],
)
def test_each_hunk_goes_where_it_belongs(stacked, lines, wanted):
    now = {"l10": "TEN", "l20": "twenty", "l21": "next"}
    stacked.write({APP: numbered("app", **now | lines)})
    assert refreshed(stacked, "--name", "rest") == wanted


def test_hints_never_lead_to_a_patch_that_undoes_another(stacked):
    for lines in ({"l10": "ten"}, {}):
        stacked.commit({APP: numbered("app", **lines)})
        [finding] = stacked.ask("check", code=1).json["findings"]
        assert ("refresh" in finding["hint"], "capture" in finding["hint"]) == (True, False)
    assert refreshed(stacked) == {}


def test_files_that_are_added_removed_or_not_text(world):
    repo = world.fork(config=APPLIED)
    capture(repo, "a", {"new": "1\n2\n", "image": b"\0a", "gone": "x", "README.md": None})
    capture(repo, "b", {"new": "1\n2\n3\n", LIB: Program(numbered("lib"))})
    files = {"new": "one\n2\n3\n", "image": b"\0b", "gone": None, LIB: numbered("lib")}
    repo.commit(files | {APP: Link("x")})
    refreshed(repo, "--reason", "A link")
    assert {each["name"]: each["paths"] for each in repo.ask("patches").json["patches"]} == {
        "a.patch": ["README.md", "image", "new"],
        "b.patch": ["new"],
        "0003-a-link.patch": [APP],
    }


def test_a_patch_that_nothing_else_holds_is_not_dropped(world):
    repo = world.fork(config=APPLIED)
    repo.write(series(one=world.diff({APP: "ours\n"})))
    assert repo.refuses("patches", "refresh").rules() == ["uncommitted-changes"]


def test_unapplied_patches_are_not_taken_for_reverted(world):
    assert patched(world).refuses("patches", "refresh", code=0).json["patches"] == []


@pytest.mark.parametrize(("name", "left"), [("a", {"l12": "twelve"}), ("b", {"l10": "ten"})])
def test_drop_where_a_patch_does_not_apply(world, name, left):
    repo = merging(world, ("a", {"l10": "ten"}), ("b", {"l12": "twelve"}))
    repo.commit()
    repo.fork("patches", "drop", name)
    assert repo.read(APP) == numbered("app", **left)
    repo.fork("check", "--staged", "--strict")


def test_drop_of_a_reverted_patch_leaves_other_edits_alone(world):
    repo = patched(world, config=APPLIED, two=world.diff({LIB: "never applied\n"}))
    repo.commit({APP: numbered("app", l25="stray")})
    assert outcomes(repo.ask("patches", "drop", "one")) == {"one.patch": "removed"}
    assert repo.read(APP) == numbered("app", l25="stray")


def test_drop_leaves_a_file_with_uncommitted_edits_alone(world):
    repo = patched(world, config=APPLIED)
    repo.write({APP: numbered("app", l10="ours", l25="uncommitted")})
    assert repo.refuses("patches", "drop", "one").rules() == ["uncommitted-changes"]


@pytest.mark.parametrize("text", ["--- a/no\n+++ b/no\n@@ -1 +1 @@\n-a\n+b\n", "no diff\n"])
def test_drop_of_a_broken_patch_that_is_not_applied(world, text):
    repo = patched(world, two=text)
    assert outcomes(repo.ask("patches", "drop", "two")) == {"two.patch": "removed"}
    repo.fork("check", "--staged", "--strict")


@pytest.mark.parametrize("config", ["", APPLIED])
def test_a_fix_of_the_forks_own_reaches_a_release_branch(world, config):
    repo = world.fork({"fork/notes": numbered("note")}, config=config)
    repo.git("branch", "release")
    world.release({APP: numbered("app", l8="new")})
    repo.fork("sync", "v2.0.0")
    repo.write({LIB: "ours\n"})
    repo.fork("ledger", "declare", "--reason", "part of the fix")
    files = {APP: numbered("app", l8="new", l10="fix"), "src/new.py": "new\n"}
    fix = capture(repo, "fix", files | {"fork/notes": numbered("note", l1="fixed")})
    repo.git("switch", "-q", "release")
    assert repo.refuses("patches", "add", f"{fix}^", code=2).rules() == ["bad-usage"]
    repo.fork("patches", "add", fix)
    repo.commit_index()
    repo.fork("check", "--strict")
    [patch] = repo.ask("patches").json["patches"]
    assert (patch["name"], patch["until"], patch["paths"]) == ("fix.patch", ["pr:1"], [*files])
    assert (built(repo, APP), repo.is_clean()) == (numbered("app", l10="fix"), True)
    assert (repo.read(LIB), entries(repo)) == ("ours\n", [f"edit {LIB}"])
    assert repo.read("fork/notes") == numbered("note", l1="fixed")
    assert repo.refuses("patches", "add", fix).rules() == ["patch-empty"]


@pytest.mark.parametrize("config", ["", APPLIED])
@pytest.mark.parametrize("how", ["committed", "staged", "untracked"])
def test_a_backport_is_captured_with_the_file_that_it_adds(world, config, how):
    repo = world.fork(config=config)
    files = {APP: numbered("app", l10="fix"), "src/new.py": "new\n"}
    repo.write(files)
    if how != "untracked":
        repo.git("add", "--all")
    if how == "committed":
        repo.commit_index()
    repo.fork("patches", "capture", "fix", *(files if how == "untracked" else ()))
    repo.commit_index()
    assert repo.ask("patches").json["patches"][0]["paths"] == [*files]
    assert repo.is_clean()
    world.release(files)
    assert outcomes(repo.ask("sync", "v2.0.0")) == {"fix.patch": "dropped"}


texts = st.lists(st.sampled_from(["a\n", "b\n", "}\n", "\n", "c\r\n", "d"]), max_size=8).map(
    "".join
)
versions = st.one_of(texts, texts, texts.map(Program), st.sampled_from([None, b"\0", Link("x")]))


@settings(max_examples=EXAMPLES or 10)
@given(texts, st.lists(versions, min_size=1, max_size=3), versions, st.data())
def test_any_series_in_any_order_comes_to_explain_any_tree(tmp_path, start, steps, end, data):
    with tempfile.TemporaryDirectory(dir=tmp_path) as folder:
        world = World(folder, {"file": start, "anchor": "0"})
        patches = {}
        for number, step in enumerate(steps):
            if (step is not None or world.upstream.has("file")) and (
                diff := world.diff({"file": step})
            ):
                patches[f"p{number}"] = diff
                world.upstream.commit({"file": step})
        order = data.draw(st.permutations(list(patches)))
        repo = world.fork(series(**{n: patches[n] for n in order}) | {"file": end}, config=APPLIED)
        tree = repo.tree().get("file")
        repo.fork("patches", "refresh")
        repo.commit_index()
        repo.fork("check")
        assert (repo.tree().get("file"), repo.is_clean()) == (tree, True)
        assert repo.ask("patches", "refresh").json["patches"] == []


@pytest.mark.parametrize("other", [["--until", "permanent"], []])
def test_two_patches_of_one_name_keep_both_headers(world, other):
    repo = world.fork(config=APPLIED)
    for branch, path, flags in (("a", APP, ["--until", "pr:1"]), ("b", LIB, other)):
        repo.git("switch", "-qc", branch, "main")
        repo.write({path: "ours\n"})
        repo.fork("patches", "capture", "fix", "--reason", f"Why {branch}", *flags)
        repo.commit()
    repo.git("merge", "a", check=False)
    refreshed(repo)
    [patch] = repo.ask("patches").json["patches"]
    assert (len(patch["until"]), patch["paths"]) == (2, [APP, LIB])
    assert all(f"Why {branch}" in repo.read("fork/patches/fix.patch") for branch in "ab")


def test_a_patch_that_one_side_drops_and_the_other_extends(world):
    repo = world.fork(config=APPLIED)
    capture(repo, "old", {APP: numbered("app", l25="old")})
    repo.git("switch", "-qc", "b")
    capture(repo, "old", {APP: numbered("app", l12="twelve", l25="old")})
    repo.git("switch", "-q", "main")
    repo.fork("patches", "drop", "old")
    repo.commit()
    repo.git("merge", "b", check=False)
    assert refreshed(repo) == {"old": TWELVE}


def test_renames_and_moved_lines_keep_their_patch(world):
    repo = world.fork(config=APPLIED)
    capture(repo, "a", {APP: numbered("app", l10="ten"), "new": numbered("new")})
    capture(repo, "b", {LIB: numbered("lib", l3="lib line 3\nours")})
    moves = {APP: None, "src/main.py": repo.read(APP), "new": None, "newer": numbered("new")}
    repo.commit(moves | {LIB: numbered("lib", l20="lib line 20\nours")})
    lines = refreshed(repo, "--name", "rest")
    assert (lines["a"][-2:], lines["b"], lines["rest"]) == (TEN, ["+ours"], [])
    assert repo.ask("patches").json["patches"][0]["paths"] == ["newer", APP]


def test_a_rename_that_is_taken_back_keeps_a_later_patch(world):
    repo = world.fork(config=APPLIED)
    capture(repo, "a", {APP: None, "moved": numbered("app")})
    capture(repo, "b", {"moved": numbered("app", l10="ten")})
    repo.commit({"moved": None, APP: numbered("app", l10="ten")})
    assert refreshed(repo) == {"b": TEN}


def test_one_common_line_claims_no_distant_hunk(world):
    repo = merging(world, ("a", {"l10": "ten\nreturn None"}), ("b", {"l12": "twelve"}))
    repo.commit({APP: repo.read(APP) + "def other():\nreturn None\n"})
    assert refreshed(repo, "--name", "rest")["rest"] == ["+def other():", "+return None"]


def test_drop_takes_no_line_that_the_patch_never_held(world):
    repo = patched(world, config=APPLIED)
    repo.commit({APP: numbered("app", l10="ours", l11="unrelated")})
    assert repo.refuses("patches", "drop", "one").rules() == ["patch-conflict"]
    repo.commit({APP: numbered("app", l10="another\nfix")})
    repo.fork("patches", "drop", "one")
    assert repo.read(APP) == numbered("app", l10="another\nfix")


def test_drop_of_a_line_whose_patch_is_missing(world):
    repo = patched(world)
    repo.append("fork/patches/series", "gone.patch\n")
    repo.fork("patches", "drop", "gone.patch")
    repo.fork("check", "--staged", "--strict")


@pytest.mark.parametrize("config", ["", APPLIED])
def test_a_backport_amends_and_drops_as_its_commit_did(world, config):
    repo = patched(world, config=config)
    repo.git("switch", "-qc", "next")
    amending = capture(repo, "one", {APP: repo.read(APP) + "more\n"})
    repo.fork("patches", "drop", "one")
    dropping = repo.commit()
    repo.git("switch", "-q", "main")
    for commit, outcome in ((amending, "changed"), (dropping, "removed")):
        assert outcomes(repo.ask("patches", "add", commit)) == {"one.patch": outcome}
        repo.commit_index()
        repo.fork("check", "--strict")


def test_an_edit_from_another_branch_to_a_file_that_is_patched_here(world):
    repo = world.fork(config=APPLIED)
    repo.git("switch", "-qc", "next")
    repo.write({APP: numbered("app", l25="fix")})
    repo.fork("ledger", "declare", "--reason", "why")
    fix = repo.commit()
    repo.git("switch", "-q", "main")
    capture(repo, "a", {APP: numbered("app", l10="ten")})
    repo.fork("patches", "add", fix)
    assert (repo.read(APP), entries(repo)) == (numbered("app", l10="ten", l25="fix"), [])
    repo.fork("check", "--staged")
