"""Where a merge file by file would lose or misplace a change, and what may be dropped."""

import pytest
from harness import Link, Program, Repo, World, numbered, series

APP, LIB, MAIN, LOGO = "src/app.py", "src/lib.py", "src/main.py", "logo.png"
FIX, THEIR_FIX = numbered("app", l5="our fix"), numbered("app", l5="their fix")


def fork_with(world, edits, until="pr:1", tag="v1.0.0"):
    patch = f"Until: {until}\n\n".encode() + world.diff(edits)
    return world.fork(series(one=patch), tag=tag)


def fate(repo, code=0):
    [patch] = repo.ask("sync", "v2.0.0", "--dry-run", code=code).json["patches"]
    return patch


def built(repo, path):
    tree = repo.ask("export", "--ref", "built").json["tree"]
    return repo.git("show", f"{tree}:{path}") + "\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "paths"),
    [
        ({MAIN: "ours\n", APP: FIX}, {APP: None, MAIN: numbered("app")}, [MAIN]),
        ({APP: None, MAIN: FIX}, {APP: None, "x": numbered("app")}, [APP, MAIN, "x"]),
        ({APP: None, MAIN: FIX}, {APP: None}, [MAIN]),
        ({APP: None}, {APP: None, MAIN: numbered("app")}, [MAIN]),
        ({"src/new.py": "x\n"}, {APP: None, LIB: None, "lib/app.py": FIX}, ["lib/new.py"]),
        ({"new/x": "x\n"}, {"new": "a file\n"}, ["new~upstream"]),
    ],
    ids=["add-rename", "rename-rename", "rename-delete", "delete-rename", "folder", "file-folder"],
)
def test_a_conflict_over_where_a_file_belongs(world, ours, theirs, paths):
    repo = fork_with(world, ours)
    world.release(theirs, message="Fix it (#1)")
    assert fate(repo, code=1)["conflicts"] == paths
    assert "CONFLICT" in repo.refuses("sync", "v2.0.0").err


def test_a_patch_of_a_deleted_file_does_not_land_in_its_sibling(world):
    cuda, rocm = numbered("gpu", l1="cuda"), numbered("gpu", l1="rocm")
    world.release({"cuda.py": cuda, "rocm.py": rocm}, "v1.1.0")
    repo = fork_with(world, {"cuda.py": numbered("gpu", l1="cuda", l20="fix")}, tag="v1.1.0")
    world.release({"cuda.py": None, "rocm.py": None, "amd/rocm.py": rocm})
    assert fate(repo, code=1)["conflicts"] == ["cuda.py"]


@pytest.mark.parametrize("place", ["upstream", "clone", "user", "default", "renamed"])
@pytest.mark.parametrize("driver", ["union", "ours", "text"])
def test_no_driver_settles_a_conflict(world, place, driver):
    repo, rule = fork_with(world, {APP: FIX}), f"*.py merge={driver}\n"
    repo.git("config", f"merge.{driver.replace('union', 'other')}.driver", "true")
    if place == "clone":
        (repo.path / ".git/info/attributes").write_text(rule)
    elif place == "user":
        (world.folder / "attributes").write_text(rule)
        repo.git("config", "core.attributesFile", world.folder / "attributes")
    elif place == "default":
        repo.git("config", "merge.default", driver)
    files = {APP: THEIR_FIX} | ({".gitattributes": rule} if place == "upstream" else {})
    if place == "renamed":
        files = {APP: None, "new/app.py": THEIR_FIX, "new/.gitattributes": rule}
    world.release(files)
    assert "patch-conflict" in repo.refuses("sync", "v2.0.0").rules()
    [folder] = (repo.path / ".git/fork/worktrees").iterdir()
    marked = Repo(folder).read("new/app.py" if place == "renamed" else APP)
    assert "\ntheir fix\n=======\nour fix\n>>>>>>> fork" in marked


@pytest.mark.parametrize(("rule", "code"), [("merge=union", 0), ("-merge", 1), ("binary", 1)])
@pytest.mark.parametrize("path", [APP, "new/app.py"])
def test_upstreams_attributes_can_forbid_a_merge_by_lines(world, rule, code, path):
    repo, rules = fork_with(world, {APP: FIX}), path.replace("app.py", ".gitattributes")
    world.release({APP: None} | {path: numbered("app", l25="far"), rules: f"*.py {rule}\n"})
    assert fate(repo, code)["conflicts"] == [path] * code


@pytest.mark.parametrize("kind", ["blobless", "bare", "shallow"])
def test_merging_in_other_kinds_of_clone(world, kind):
    origin = fork_with(world, {APP: FIX})
    world.release({APP: None, MAIN: numbered("app", l25="far")})
    origin.git("fetch", "-q", "--tags", world.upstream.path)
    flag = {"blobless": "--filter=blob:none", "bare": "--bare", "shallow": "--depth=1"}[kind]
    repo = origin.clone("clone", flag, "--no-checkout")
    repo.git("remote", "set-url", "origin", "../fork")
    repo.fork("sync", "v2.0.0", "--branch", "next")
    assert f"+++ b/{MAIN}" in repo.git("show", "next:fork/patches/one.patch")


def test_merging_with_sha256(tmp_path):
    world = World(tmp_path, {APP: numbered("app")}, "--object-format=sha256")
    repo = fork_with(world, {APP: FIX})
    world.release({APP: None, MAIN: numbered("app", l25="far")})
    repo.fork("sync", "v2.0.0")
    assert built(repo, MAIN) == numbered("app", l5="our fix", l25="far")


MOVED_LIB = {LIB: None, "lib.py": numbered("lib")}
LIB_FIX = numbered("lib", l9="more")


@pytest.mark.parametrize(
    ("ours", "theirs", "lacking"),
    [
        ({LIB: LIB_FIX}, MOVED_LIB, "lib.py"),
        ({LIB: LIB_FIX}, {LIB: numbered("lib", l7="context")}, LIB),
        ({LIB: LIB_FIX}, {LIB: numbered("lib", l8="the next line")}, LIB),
        ({LIB: numbered("lib", l9="lib line 9\nguard")}, {LIB: numbered("lib", l9="edited")}, LIB),
        ({APP: numbered("app", l5="our fix", l6="and more")}, {}, APP),
        ({APP: numbered("app", l5="our fix", l8="and more")}, {}, APP),
        ({LOGO: b"\0ours"}, {}, LOGO),
        ({LIB: Program(numbered("lib"))}, {}, LIB),
        ({APP: Program(FIX)}, {}, APP),
        (MOVED_LIB, {}, f"lib.py, {LIB}"),
        ({LIB: None}, {}, LIB),
        ({LIB: None}, {LIB: LIB_FIX}, LIB),
        ({LIB: numbered("lib", 27)}, {}, LIB),
        ({LIB: numbered("lib").rstrip()}, {}, LIB),
        ({"new": Program("ours\n")}, {"new": "theirs\n"}, "new"),
        ({LIB: Link("x")}, {}, LIB),
    ],
)
def test_a_met_criterion_drops_nothing_that_upstream_lacks(world, ours, theirs, lacking):
    world.release({LOGO: b"\0"}, "v1.1.0")
    repo = fork_with(world, {APP: FIX} | ours, tag="v1.1.0")
    world.release({APP: THEIR_FIX} | theirs, message="Fix it (#1)")
    assert fate(repo, code=1)["reason"].endswith(f" its change to {lacking}")


@pytest.mark.parametrize("until", ["pr:1", "commit", "release:2.0"])
def test_a_conflict_counts_only_in_files_that_the_change_touched(world, until):
    fix = world.upstream.commit({APP: THEIR_FIX}, "Fix it (#1)")
    world.release({LIB: numbered("lib", l9="unrelated")})
    world.upstream.git("checkout", "-q", "v1.0.0")
    repo = fork_with(world, {APP: FIX, LIB: LIB_FIX}, until.replace("commit", f"commit:{fix}"))
    if until.startswith("release"):
        assert fate(repo)["outcome"] == "dropped"
    else:
        assert fate(repo, code=1)["reason"].endswith(f"this replaces its change to {LIB}")


@pytest.mark.parametrize(
    ("ours", "theirs", "later"),
    [
        ({APP: FIX}, {APP: THEIR_FIX}, {}),
        ({APP: FIX}, {APP: THEIR_FIX}, {APP: None, MAIN: THEIR_FIX}),
        ({APP: FIX}, {APP: None}, {}),
        ({APP: FIX, LIB: LIB_FIX}, {APP: THEIR_FIX, LIB: LIB_FIX}, {}),
        ({APP: FIX, "test": "our fix\n"}, {APP: THEIR_FIX, "test": "theirs\n"}, {}),
        ({APP: numbered("app") + "our fix"}, {APP: numbered("app") + "theirs"}, {}),
        ({APP: FIX, LOGO: b"\0ours"}, {APP: THEIR_FIX, LOGO: b"\0theirs"}, {}),
        ({"crlf": "a\r\nour fix\r\nc\r\n"}, {"crlf": "a\r\ntheirs\r\nc\r\n"}, {}),
    ],
)
def test_upstreams_own_form_replaces_the_patch_and_shows_it(world, ours, theirs, later):
    world.release({LOGO: b"\0", "crlf": "a\r\nb\r\nc\r\n"}, "v1.1.0")
    repo = fork_with(world, ours, tag="v1.1.0")
    world.upstream.commit(theirs, "Fix it (#1)")
    world.release(later)
    assert "+our fix" in fate(repo)["dropped_change"]
    assert "| +our fix" in repo.fork("sync", "v2.0.0").out
    assert not repo.has("fork/patches/one.patch")


OWN_HUNK = {"l20": "own"}
LAST_LINES = "".join(f"app line {n}\n" for n in range(19, 22))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"l20": "app line 20\nown"}, {"l20": "app line\n20"}),
        ({"l30": "app line 30\nown"}, {"l30": "app line 30\nunrelated"}),
        (OWN_HUNK, {"l19": None, "l20": None, "l21": None, "l30": f"app line 30\n{LAST_LINES}"}),
        ({"l20": None}, {"l20": "    app line 20"}),
        (OWN_HUNK, {"l20": "unrelated"}),
        (OWN_HUNK, None),
    ],
    ids=["wrapped", "appended", "moved", "indented", "rewritten", "removed"],
)
def test_a_conflict_with_some_other_commit_proves_nothing(world, ours, theirs):
    repo = fork_with(world, {APP: numbered("app", l5="our fix", **ours)})
    world.upstream.commit({APP: THEIR_FIX}, "Fix it (#1)")
    world.release({APP: theirs and numbered("app", l5="their fix", **theirs)})
    assert fate(repo, code=1)["outcome"] == "conflicting"


def test_a_backport_goes_though_upstream_has_since_edited_the_next_line(world):
    repo = fork_with(world, {APP: numbered("app", l5="app line 5\nguard")})
    world.upstream.commit({APP: numbered("app", l5="app line 5\nguard")}, "Fix it (#1)")
    world.release({APP: numbered("app", l5="edited\nguard")})
    assert fate(repo)["outcome"] == "dropped"


def test_a_low_rename_limit_changes_nothing(world):
    repo = fork_with(world, {APP: FIX, LIB: LIB_FIX})
    repo.git("config", "diff.renameLimit", "1")
    world.release(
        {APP: None, LIB: None, "a": numbered("app", l25="x"), "b": numbered("lib", l25="x")}
    )
    assert fate(repo)["outcome"] == "refreshed"


def test_a_commits_message_starts_no_second_mail(world):
    repo = world.fork()
    message = f"Fix\n\nFrom {'a' * 40} Mon Sep 17 00:00:00 2001\nSubject: other"
    fix = world.upstream.commit({APP: FIX}, message)
    repo.fork("patches", "add", fix)
    assert repo.ask("patches").json["patches"][0]["until"] == [f"commit:{fix}"]


BLOCK = "def helper():\n    return 1\n"


@pytest.mark.parametrize(
    ("theirs", "repeated"),
    [
        ({APP: BLOCK + numbered("app")}, [APP]),
        ({APP: None, MAIN: BLOCK + numbered("app")}, [MAIN]),
        ({APP: "def other():\n    return 1\n" + numbered("app")}, []),
        ({LIB: BLOCK + numbered("lib")}, []),
    ],
)
def test_a_block_that_upstream_added_elsewhere(world, theirs, repeated):
    repo = fork_with(world, {APP: numbered("app", l20=f"app line 20\n{BLOCK}")})
    world.release(theirs)
    found = repo.ask("sync", "v2.0.0", "--dry-run", code=len(repeated)).found()
    assert found == [("edit-repeats-upstream", path) for path in repeated]
    repo.fork("sync", "v2.0.0", "--waive", "patch-repeats-upstream")
    assert repo.has("fork/patches/one.patch")


def test_a_file_that_a_later_patch_renames_is_not_absorbed_by_its_deletion(world):
    one = world.diff({APP: FIX})
    world.upstream.commit({APP: FIX})
    two = world.diff({APP: None, MAIN: FIX})
    world.upstream.git("reset", "-q", "--hard", "v1.0.0")
    repo = world.fork(series(one=one, two=two))
    world.release({APP: None})
    patches = repo.ask("sync", "v2.0.0", "--dry-run", code=1).json["patches"]
    assert patches[0]["outcome"] == "conflicting"
