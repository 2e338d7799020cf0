"""Part of upstream, under a folder."""

import pytest
from harness import CONFIG, HEADER, LEDGER, Link, Repo, entries, numbered, outcomes, waiting_in

APP, LIB = "lib/x/app.py", "lib/x/lib.py"
FILES = {APP: numbered("app"), LIB: numbered("lib"), "lib/x/README": numbered("readme")}
TAKE = ("--take", "src/:lib/x/", "--take", "README.md:lib/x/README")
OURS = numbered("app", l10="ours")


@pytest.fixture
def repo(world):
    world.release({"src/app.py": numbered("app", l2="new"), "src/new.py": "new\n", "other": "x"})
    return world.downstream(FILES | {"lib/ours.py": "ours\n"}, *TAKE)


def test_the_proof_covers_the_place_and_nothing_else(repo):
    result = repo.ask("check", "--strict").json
    assert (result["base"]["tag"], result["counts"]["identical"], entries(repo)) == (
        "v1.0.0",
        3,
        [],
    )
    repo.commit({"README.md": "free\n", "lib/xy": "free\n", "lib/ours.py": None})
    repo.fork("check", "--strict")
    repo.commit({APP: OURS, LIB: None, "lib/x/stranger": "x"})
    result = repo.ask("check", code=1)
    assert result.rules() == ["modified-upstream", "undeclared-delete", "undeclared-add"]
    repo.spawn("-c", result.json["findings"][0]["hint"].split("`")[-2], program="bash")
    assert repo.read(APP) == numbered("app")


def test_a_sync_has_one_parent_and_survives_a_squash(repo, world):
    before = repo.state()
    repo.fork("sync", "v2.0.0")
    assert (repo.read("lib/x/new.py"), repo.has("other"), repo.read("README.md")) == (
        "new\n",
        False,
        "ours\n",
    )
    assert repo.git("rev-list", "--count", "HEAD") == "3"
    assert [each["path"] for each in repo.ask("review", "HEAD^").json["files"]] == [
        "fork/upstream.lock"
    ]
    shallow = repo.clone("shallow", "--depth=1")
    shallow.fork("check", "--strict")
    world.release({"src/lib.py": None}, "v3.0.0")
    shallow.fork("sync", "latest")
    assert not shallow.has(LIB)
    repo.fork("undo")
    assert repo.state() == before


def test_init_brings_the_files_to_an_empty_place(world):
    world.release({"src/new.py": "new\n"})
    repo = world.downstream({}, *TAKE)
    assert (repo.ask("check", "--strict").json["base"]["tag"], repo.read("lib/x/new.py")) == (
        "v2.0.0",
        "new\n",
    )


def test_init_overwrites_no_untracked_file_there(world):
    repo = Repo.create(world.folder / "downstream")
    repo.commit({"README.md": "ours\n"})
    repo.write({APP: "untracked\n"})
    refused = repo.refuses("init", "--upstream", world.upstream.path, *TAKE)
    assert refused.rules() == ["uncommitted-changes"]


def test_globs_stay_inside_the_place(world):
    world.release({f"src/{n}": "x" for n in range(12)}, "v1.1.0")
    files = {f"lib/x/{n}": "ours" for n in range(11)} | {"lib/x/11": "x", "lib/x/new/a": "x"}
    repo = world.downstream(files, "--take", "src:lib/x", "--edits", "ledger", "--base", "v1.1.0")
    assert [line.split()[1] for line in repo.read(LEDGER).splitlines()[2:]] == [
        "lib/x/new/**",
        APP,
        LIB,
        "lib/x/*",
    ]


def test_edits_conflict_in_a_worktree_of_the_whole_repository(repo, world):
    repo.write({APP: numbered("app", l2="ours")})
    repo.fork("ledger", "declare", "--reason", "why")
    repo.commit()
    assert ("edit-conflict", APP) in repo.refuses("sync", "v2.0.0").found()
    waiting_in(repo).commit({APP: "both\n", "lib/ours.py": "follows\n"})
    repo.fork("sync", "--continue")
    assert (repo.read(APP), repo.read("lib/ours.py")) == ("both\n", "follows\n")


@pytest.mark.parametrize("spelled", ["src/app.py", APP])
def test_patches_stay_where_they_are_and_keep_their_paths(world, spelled):
    patch = HEADER + world.diff({"src/app.py": OURS}).replace(b"src/app.py", spelled.encode())
    other = "--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-theirs\n+ours\n".replace(
        "README.md", "lib/ours.py"
    )
    files = {APP: OURS, "misc/patches/one.patch": patch, "misc/patches/other.patch": other}
    repo = world.downstream(FILES | files | {"lib/ours.py": "ours\n"}, *TAKE)
    assert "patch_folder: misc/patches\npatches: applied" in repo.read(CONFIG)
    world.release({"src/app.py": numbered("app", l8="new")})
    assert outcomes(repo.ask("sync", "v2.0.0")) == {"one.patch": "refreshed"}
    assert repo.read(APP) == numbered("app", l8="new", l10="ours")
    repo.write({LIB: "ours\n"})
    repo.fork("patches", "capture", "a-second", "--until", "pr:2")
    for name, path in (("one", spelled), ("a-second", spelled.replace("app", "lib"))):
        assert f"+++ b/{path}\n".encode() in (repo.path / f"misc/patches/{name}.patch").read_bytes()
    assert not repo.has("misc/patches/series")
    repo.fork("check", "--staged", "--strict")


def test_a_series_that_does_not_fit_is_only_suggested(world):
    patch = world.diff({"src/app.py": OURS}).replace(b"line 9", b"other")
    repo = Repo.create(world.folder / "downstream")
    repo.commit(FILES | {"patches/one.patch": patch})
    result = repo.ask("init", "--upstream", world.upstream.path, *TAKE)
    assert result.found("note") == [("suggest-patch-folder", "patches")]


def test_a_patch_may_not_reach_outside(repo):
    patch = "--- /dev/null\n+++ b/outside\n@@ -0,0 +1 @@\n+x\n"
    repo.commit({"fork/patches/one.patch": patch})
    assert repo.ask("check", code=1).rules() == ["patch-overlaps-ledger"]


def test_a_backport_and_an_editing_session_go_through_the_view(repo, world):
    fix = world.upstream.commit({"src/lib.py": numbered("lib", l5="fix"), "tests/t": "not taken"})
    repo.fork("patches", "add", fix)
    repo.commit_index()
    assert repo.ask("patches").json["patches"][0]["paths"] == [LIB]
    assert repo.refuses("patches", "add", world.upstream.commit({"other": "y"})).rules() == [
        "patch-empty"
    ]
    Repo(repo.ask("patches", "edit").json["worktree"]).commit({APP: OURS}, "More")
    repo.fork("patches", "export")
    repo.commit_index()
    exported = repo.ask("export", "--ref", "out").json["commit"]
    assert sorted(repo.tree(exported)) == sorted(FILES)
    world.release({}, "v3.0.0")
    assert sorted(outcomes(repo.ask("sync", "v3.0.0")).values()) == ["dropped", "kept"]


def test_upstream_moves_what_is_taken(repo, world):
    moved = {
        path.replace("src/", "pkg/"): world.upstream.read(path)
        for path in world.upstream.tree()
        if "src/" in path
    }
    world.release(dict.fromkeys(p.replace("pkg/", "src/") for p in moved) | moved, "v3.0.0")
    assert repo.refuses("sync", "v3.0.0").rules() == ["take-missing"]
    repo.append(CONFIG, "    pkg/: lib/x/\n")
    repo.fork("sync", "v3.0.0")
    assert repo.read("lib/x/new.py") == "new\n"


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"src/: {place}"
            for place in ("../x", "/etc/x", ".git/hooks", "a/.GIT/x", "git~1/x", "a\\b")
        ),
        *(f"src/: {place}" for place in ("fork/x", '".g\\u200cit"', "''", "[a]", "x/*")),
        "../src: x",
    ],
)
def test_no_path_leads_astray(repo, line):
    repo.append(CONFIG, f"    {line.replace('src/', 'other/')}\n")
    assert {*repo.refuses("sync", "v2.0.0", code=2).rules()} == {"bad-config"}


@pytest.mark.parametrize(
    "line", [".gitignore: lib/x/app.py", ".gitignore: lib/x/app.py/a", ".gitignore: ./"]
)
def test_two_paths_for_one_place(repo, line):
    repo.append(CONFIG, f"    {line}\n")
    assert repo.ask("check", code=1).rules() == ["path-clash"]


def test_a_symlink_above_the_place_is_not_followed(repo):
    repo.commit(dict.fromkeys([*FILES, "lib/ours.py"]) | {"lib": Link("..")})
    assert "path-clash" in repo.refuses("sync", "v2.0.0").rules()


def test_narrowing_the_proof_comes_first_in_a_review(repo):
    start = repo.head
    repo.commit(
        {CONFIG: repo.read(CONFIG).replace("src/: lib/x/", f"src/lib.py: {LIB}"), APP: "unproved"}
    )
    result = repo.ask("review", start).json
    assert result["view"] == {"unproved": [APP], "proved": [], "changed": []}
    assert [each["subject"] for each in result["foundations"]] == [
        "upstream's files",
        "upstream.take",
    ]


def test_pins_versions_and_probes_may_lie_outside(world):
    repo = world.downstream(FILES | {"vendor.txt": "x==1.0.0\nother==3\n"}, *TAKE)
    config = (
        "versions: {release: {sites: [{file: vendor.txt, match: 'x=={version}'}]}}\n"
        """probes: {sees: {run: 'test -f vendor.txt -a -f "$FORK_SOURCE/app.py"'}}\n"""
    )
    repo.append(CONFIG, config)
    repo.fork("check", "--strict")
    repo.fork("pins", "add", "other==3", "--reason", "why", "--until", "release:2.0.0")
    repo.commit()
    world.release({})
    repo.fork("sync", "v2.0.0")
    assert repo.read("vendor.txt") == "x==2.0.0\nother\n"
    repo.fork("gate", "run")


@pytest.mark.parametrize(
    ("path", "own", "rule"),
    [
        ("src/typo.py", {}, "patch-does-not-apply"),
        ("typo.py", {}, "patch-overlaps-ledger"),
        ("src/ours.py", {"src/ours.py": numbered("app")}, "patch-does-not-apply"),
    ],
)
def test_no_patch_is_left_alone_on_a_guess(repo, path, own, rule):
    repo.append(CONFIG, "patch_folder: patches\n")
    patch = f"--- a/{path}\n+++ b/{path}\n@@ -10 +10 @@\n-app line 10\n+ours\n"
    repo.commit({"patches/one.patch": patch} | own)
    assert rule in repo.ask("check", code=None).rules()


@pytest.mark.parametrize("left", [{"src": Link("pkg")}, {"src/app.py": "a stub\n"}])
def test_upstream_leaves_something_at_the_old_path(repo, world, left):
    repo.write({APP: OURS})
    repo.fork("ledger", "declare", "--reason", "why")
    repo.commit()
    gone = dict.fromkeys(path for path in world.upstream.tree() if path.startswith("src/"))
    world.release(gone | {"pkg/app.py": numbered("app")} | left, "v3.0.0")
    if "src" in left:
        assert repo.refuses("sync", "v3.0.0").rules() == ["take-missing"]
    repo.append(CONFIG, "    pkg/: lib/x/\n")
    repo.fork("sync", "v3.0.0")
    assert repo.read(APP) == OURS


def test_init_on_an_empty_place_under_vendor(world):
    patch = HEADER + world.diff({"src/app.py": OURS})
    repo = world.downstream({"patches/one.patch": patch}, "--take", "src/:vendor/x/")
    assert repo.ask("check", "--strict").json["counts"]["patches"] == 1


def test_a_file_of_git_lfs_does_not_arrive_as_a_bare_pointer(repo, world):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    world.release({".gitattributes": "*.bin filter=lfs\n", "src/model.bin": pointer}, "v3.0.0")
    result = repo.refuses("sync", "v3.0.0")
    assert result.found() == [("lfs-missing", "lib/x/model.bin")]
    repo.commit({".gitattributes": result.json["findings"][0]["hint"].split("`")[1] + "\n"})
    repo.fork("sync", "v3.0.0")
    repo.fork("check")
