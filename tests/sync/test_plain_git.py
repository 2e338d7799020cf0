"""Somebody has moved the tree to a release with plain git, and left the lock."""

import pytest
from harness import LEDGER, LOCK, edited, entries, numbered, outcomes, series

APP, LIB, NOTES = "src/app.py", "src/lib.py", "NOTES"
WAYS = ["merge", "squash", "rebase", "onto"]


@pytest.fixture
def released(world):
    """v1.1.0 is on a branch of its own, with changes that v2.0.0 lacks."""
    world.upstream.git("switch", "-qc", "release")
    leaks = {
        "README.md": numbered("readme", l5="leak"),
        APP: numbered("app", l28="leak"),
        "leak": "x",
    }
    world.release(leaks, "v1.1.0")
    world.upstream.git("switch", "-q", "main")
    world.release(
        {APP: numbered("app", l20="new"), LIB: None, "new/a": "a", "new/b": "b", NOTES: "2"}
    )
    world.release({NOTES: "3", "new/c": "c"}, "v3.0.0")
    return world


def move(world, repo, way, tag="v2.0.0", resolution=None):
    repo.git("fetch", "-q", "--no-tags", world.upstream.path, f"refs/tags/{tag}")
    commands = {
        "merge": ["merge", "--no-commit", "FETCH_HEAD"],
        "squash": ["merge", "--squash", "FETCH_HEAD"],
        "rebase": ["rebase", "FETCH_HEAD"],
        "onto": ["rebase", "--onto", repo.git("rev-parse", "FETCH_HEAD"), "HEAD^"],
    }
    repo.git(*commands[way], check=not resolution)
    if way in ("merge", "squash"):
        repo.commit(resolution, "Merge upstream")


def ours(world):
    return edited(world, {APP: numbered("app", l3="ours", l28="leak")}, tag="v1.1.0")


@pytest.mark.parametrize("way", WAYS)
def test_one_finding_and_one_commit(released, way):
    repo = ours(released)
    move(released, repo, way)
    start = repo.head
    [finding] = repo.ask("check", code=1).json["findings"]
    assert (finding["rule"], "`fork sync v2.0.0`" in finding["hint"]) == ("base-moved", True)
    assert repo.refuses("sync", "v3.0.0").rules() == ["base-moved"]
    result = repo.ask("sync", "v2.0.0")
    assert (result.json["carry"]["kept"], result.json["findings"]) == (1, [])
    released.assert_exact(repo, "v2.0.0", owned=[APP])
    assert (repo.read(APP), repo.is_clean()) == (numbered("app", l3="ours", l20="new"), True)
    parents = repo.git("log", "-1", "--format=%P").split()
    assert (parents[0], len(parents)) == (start, 1 + (way == "squash"))
    repo.fork("undo")
    assert (repo.head, repo.is_clean()) == (start, True)


def test_a_squash_is_told_in_a_clone_of_depth_one(released):
    repo = ours(released)
    move(released, repo, "squash", "v3.0.0")
    [finding] = repo.clone("thin", "--depth=1").ask("check", code=1).json["findings"]
    assert "`fork sync v3.0.0`" in finding["hint"]


@pytest.mark.parametrize(
    ("files", "rule"),
    [
        ({"new/a": "edited"}, "modified-upstream"),
        ({"README.md": numbered("readme", l5="leak", l9=None)}, "modified-upstream"),
        ({"ours.py": "x"}, "undeclared-add"),
        ({".gitignore": None}, "undeclared-delete"),
    ],
)
def test_what_neither_release_explains_refuses(released, files, rule):
    repo = ours(released)
    move(released, repo, "merge")
    repo.commit(files)
    [finding] = repo.refuses("sync", "v2.0.0").json["findings"]
    assert (finding["rule"], finding["path"]) == (rule, *files)
    repo.append(LEDGER, finding["hint"].split("`")[1] + "\n")
    repo.fork("sync", "v2.0.0")
    assert all(repo.has(path) == (content is not None) for path, content in files.items())
    assert all(
        repo.read(path) == x.replace("leak", "readme line 5") for path, x in files.items() if x
    )


@pytest.mark.parametrize(("chosen", "code"), [("1.1", 0), ("2.0", 0), ("1.1\n2.0", 0), ("ours", 1)])
def test_a_conflict_between_the_two_releases(world, chosen, code):
    world.upstream.git("switch", "-qc", "release")
    world.release({"README.md": numbered("readme", l5="1.1")}, "v1.1.0")
    world.upstream.git("switch", "-q", "main")
    world.release({"README.md": numbered("readme", l5="2.0"), "a": "a", "b": "b"})
    repo = world.fork(tag="v1.1.0")
    move(world, repo, "merge", resolution={"README.md": numbered("readme", l5=chosen)})
    repo.fork("sync", "v2.0.0", code=code)
    assert repo.read("README.md") == numbered("readme", l5="ours" if code else "2.0")


@pytest.mark.parametrize("form", ["edit", "patch"])
@pytest.mark.parametrize(("l15", "rules"), [("more", []), ("app line 15", ["edit-lost"])])
def test_their_resolution_is_taken_and_proved(world, form, l15, rules):
    files = {APP: numbered("app", l3="ours", l15="more")}
    patch = series(one=world.diff(files)) | files
    repo = (
        edited(world, files) if form == "edit" else world.fork(patch, config="patches: applied\n")
    )
    world.release({APP: numbered("app", l3="theirs"), NOTES: "2"})
    move(world, repo, "merge", resolution={APP: numbered("app", l3="both", l15=l15)})
    result = repo.ask("sync", "v2.0.0", code=len(rules))
    assert result.rules()[:1] == rules
    if not rules:
        assert repo.read(APP) == numbered("app", l3="both", l15="more")
        assert outcomes(result) == ({} if form == "edit" else {"one.patch": "refreshed"})
        repo.fork("check")


def test_an_edit_beside_a_patch_is_not_dropped(world):
    files = {APP: numbered("app", l3="ours")}
    repo = world.fork(series(one=world.diff(files)) | files, config="patches: applied\n")
    world.release({APP: numbered("app", l20="new"), NOTES: "2"})
    move(world, repo, "merge")
    repo.append(APP, "stray\n")
    assert repo.refuses("sync", "v2.0.0").found() == [("stray-edit", APP)]


def test_the_ledger_follows_a_rename_and_keeps_its_deletes(world):
    ledger = f"edit {APP} permanent slow\ndel docs/ permanent noise\nown README.md permanent ours\n"
    world.release({"docs/a": "a"}, "v1.1.0")
    files = {
        APP: numbered("app", l3="ours"),
        "docs/a": None,
        "README.md": numbered("readme", l1="ours"),
    }
    repo = world.fork(files, ledger, tag="v1.1.0")
    world.release(
        {
            APP: None,
            "main.py": numbered("app"),
            "docs/b": "b",
            "README.md": numbered("readme", l9="new"),
            NOTES: "2",
        }
    )
    move(world, repo, "merge")
    repo.fork("sync", "v2.0.0")
    assert entries(repo) == ["edit main.py", "del docs/", "own README.md"]
    assert (repo.read("main.py"), repo.has("docs")) == (numbered("app", l3="ours"), False)
    assert repo.read("README.md") == numbered("readme", l1="ours", l9="new")


def test_without_the_earlier_fork_nothing_is_called_proved(released):
    repo = ours(released)
    move(released, repo, "onto")
    result = repo.clone("fresh").ask("sync", "v2.0.0")
    assert (result.rules("warning"), result.json["carry"]) == (["base-moved"], None)


def test_on_a_branch(world):
    repo = world.fork(config="  branch: main\n")
    repo.commit({LOCK: f"branch: main\ncommit: {world.upstream.head}\n"})
    merged = world.release({NOTES: "2", "a": "a"})
    move(world, repo, "merge")
    world.release({NOTES: "3", "b": "b"}, "v3.0.0")
    assert f"`fork sync {merged[:12]}`" in repo.fork("check", code=1).out
    repo.fork("sync", merged[:12])
    repo.fork("check")


def test_a_plain_mistake_fetches_one_release_at_most(world):
    for minor in range(1, 5):
        world.release({f"{minor}/{n}": "x" for n in range(20)}, f"v1.{minor}.0")
    repo = world.fork({APP: "edited"})
    assert repo.ask("check", code=1).rules() == ["modified-upstream"]
    assert len(repo.git("for-each-ref", "refs/fork/tags").splitlines()) == 2


@pytest.mark.parametrize(
    ("files", "rule"),
    [({NOTES: None}, "undeclared-delete"), ({LIB: numbered("lib")}, "undeclared-add")],
)
def test_what_was_taken_back_since_is_not_brought_again(released, files, rule):
    repo = ours(released)
    move(released, repo, "merge")
    repo.commit(files)
    [finding] = repo.refuses("sync", "v2.0.0").json["findings"]
    assert (finding["rule"], finding["path"]) == (rule, *files)


def test_a_file_that_was_put_back_can_be_declared(world):
    repo = world.fork()
    world.release({APP: numbered("app", l3="new"), "a": "a", "b": "b"})
    move(world, repo, "merge")
    repo.commit({APP: numbered("app")})
    assert repo.refuses("sync", "v2.0.0").found() == [("modified-upstream", APP)]
    repo.append(LEDGER, f"edit {APP} permanent it breaks us\n")
    repo.fork("sync", "v2.0.0", "--waive", f"upstream-reverted:{APP}")
    assert repo.read(APP) == numbered("app")


def test_a_backport_of_most_of_a_release_is_no_move(world):
    repo = world.fork()
    fix = {APP: numbered("app", l3="fix"), LIB: numbered("lib", l3="fix")}
    world.release(fix | {NOTES: "2"})
    repo.commit(fix)
    assert repo.refuses("sync", "v2.0.0").rules() == ["modified-upstream"] * 2


def test_a_resolution_that_keeps_the_patched_file_as_it_was(world):
    files = {APP: numbered("app", l3="ours", l20="more"), LIB: numbered("lib", l3="ours")}
    repo = world.fork(series(one=world.diff(files)) | files, config="patches: applied\n")
    world.release({APP: numbered("app", l3="new"), LIB: numbered("lib", l20="new"), NOTES: "2"})
    move(world, repo, "merge", resolution={APP: files[APP]})
    repo.fork("sync", "v2.0.0")
    assert (repo.read(APP), repo.read(LIB)) == (files[APP], numbered("lib", l3="ours", l20="new"))
