"""The repository builds from upstream, and holds none of it."""

import pytest
from harness import CONFIG, HEADER, LEDGER, Repo, built, numbered, outcomes, waiting_in

APP, OURS = "src/app.py", numbered("app", l10="ours")


def with_submodule(world, files, *flags, url=None, commit=None):
    repo = Repo.create(world.folder / "downstream")
    modules = f'[submodule "u"]\n\tpath = lib/up\n\turl = {url or world.upstream.path}\n'
    repo.commit({"README.md": "ours\n", ".gitmodules": modules} | files)
    point(repo, commit or world.upstream.git("rev-parse", "v1.0.0"))
    repo.fork("init", "--upstream", world.upstream.path, *flags)
    repo.commit()
    return repo


def point(repo, commit):
    (repo.path / "lib/up").mkdir(parents=True, exist_ok=True)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},lib/up")
    repo.commit_index()


@pytest.fixture
def repo(world):
    files = {".gitignore": "ours\n", "src": "a file\n", "Dockerfile": "FROM up:v1.0.0\n"}
    patch = {"patches/one.patch": HEADER + world.diff({APP: OURS})}
    return world.downstream(files | patch, "--external", "--base", "v1.0.0")


def test_none_of_the_repositorys_files_needs_an_entry(repo, world):
    repo.append(CONFIG, "versions: {release: {sites: [{file: Dockerfile, match: 'up:{tag}'}]}}\n")
    world.release(
        {".gitignore": "new\n", "README.md": "new\n", ".github/workflows/new.yml": "on: push\n"}
    )
    start = repo.head
    result = repo.ask("sync", "v2.0.0").json
    assert (result["watched"], result["findings"]) == ([], [])
    assert repo.git("diff", "--name-only", start).split() == ["Dockerfile", "fork/upstream.lock"]
    assert repo.git("log", "-1", "--format=%P") == start
    for command in (["check", "--strict"], ["status"], ["report"], ["review", start]):
        repo.fork(*command)
    repo.append(LEDGER, "add x permanent why\n")
    assert repo.ask("check", code=2).rules() == ["bad-ledger"]


def test_commands_run_in_the_repositorys_tree_and_get_the_patched_source(repo, world):
    sees = f'grep -q ours README.md && grep ours "$FORK_SOURCE/{APP}"'
    repo.append(CONFIG, f"probes: {{sees: {{run: '{sees}'}}}}\n")
    repo.append(CONFIG, f"regenerate: [{{paths: [made], run: '{sees} > made'}}]\n")
    repo.fork("gate", "run")
    world.release({})
    repo.fork("sync", "v2.0.0")
    assert repo.read("made") == "ours\n"
    repo.fork("gate", "compare", "HEAD^")


def test_a_conflict_is_resolved_in_upstreams_tree(repo, world):
    world.release({APP: numbered("app", l10="theirs")})
    assert repo.refuses("sync", "v2.0.0").rules() == ["patch-conflict", "sync-waiting"]
    waiting_in(repo).commit({APP: "both\n", "README.md": "patched\n"})
    repo.fork("sync", "--continue")
    assert (built(repo, "README.md"), repo.read("README.md")) == ("patched\n", "ours\n")


def test_what_makes_no_sense_here(repo, world):
    world.release({})
    assert "nothing to keep out" in repo.refuses("sync", "v2.0.0", "--drop", APP, code=2).err
    assert "not laid over" in repo.refuses("export", "--ref", "x", "--with-fork-files", code=2).err
    assert "files to capture" in repo.refuses("patches", "capture", "x", code=2).err
    assert "takes no entries" in repo.refuses("ledger", "add", "add", "x", "why", code=2).err
    repo.append(CONFIG, "patches: applied\n")
    assert repo.ask("check", code=2).rules() == ["bad-config"]


def test_a_fix_reaches_another_branch(repo, world):
    repo.git("switch", "-qc", "next")
    fix = repo.commit(
        {
            "README.md": "fixed\n",
            "patches/two.patch": HEADER + world.diff({"README.md": "patched\n"}),
        }
    )
    repo.git("switch", "-q", "main")
    repo.fork("patches", "add", fix)
    repo.commit_index()
    assert (built(repo, "README.md"), repo.read("README.md")) == ("patched\n", "fixed\n")


@pytest.mark.parametrize("prefix", [b"", b"lib/up/"])
def test_the_gitlink_is_the_base(world, prefix):
    patch = HEADER + world.diff({APP: OURS}).replace(b"/src/", b"/" + prefix + b"src/")
    new = world.release({APP: numbered("app", l8="new")})
    repo = with_submodule(world, {"patches/one.patch": patch})
    assert "  submodule: lib/up\nlayout: external\npatch_folder: patches\n" in repo.read(CONFIG)
    before = repo.state()
    result = repo.ask("sync", "v2.0.0")
    assert (outcomes(result), result.json["submodules"]) == ({"one.patch": "refreshed"}, ["lib/up"])
    assert repo.tree()["lib/up"].endswith(new)
    assert b"+++ b/" + prefix + b"src/app.py" in (repo.path / "patches/one.patch").read_bytes()
    repo.fork("undo")
    assert repo.state() == before
    repo.append(CONFIG, f"probes: {{sees: {{run: grep -q ours lib/up/{APP}}}}}\n")
    repo.fork("gate", "run")
    point(repo, new)
    for command in (["check"], ["sync", "v2.0.0"], ["gate", "run"]):
        assert repo.refuses(*command).found() == [("submodule-mismatch", "lib/up")]


def test_a_gitlink_between_tags(world):
    commit = world.upstream.commit({"x": "x"})
    repo = with_submodule(world, {}, "--submodule", "lib/up", url="../elsewhere", commit=commit)
    assert repo.ask("check", "--strict").json["base"]["commit"] == commit
    repo.git("rm", "-q", "--cached", "lib/up")
    assert repo.ask("check", "--staged", code=1).rules() == ["submodule-mismatch"]


def test_an_overlay_with_such_a_submodule(world):
    repo = with_submodule(
        world, {}, "--overlay", "--base", "v1.0.0", url=f"file://{world.upstream.path}/"
    )
    old, new = world.upstream.head, world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert repo.tree()["lib/up"].endswith(new)
    point(repo, old)
    assert repo.ask("check", code=1).rules() == ["submodule-mismatch"]


def test_commits_in_the_submodule_are_called_out(world):
    repo = with_submodule(world, {})
    repo.git("submodule", "update", "-q", "--init")
    Repo(repo.path / "lib/up").commit({"work": "ours"})
    world.release({"x": "x"})
    assert repo.ask("sync", "v2.0.0").found("warning") == [("work-kept", "lib/up")]
    assert repo.read("lib/up/work") == "ours"


def test_another_url_for_the_submodule_comes_first_in_a_review(world):
    repo = with_submodule(world, {}, "--overlay", "--base", "v1.0.0")
    start = repo.head
    repo.commit({".gitmodules": repo.read(".gitmodules").replace("upstream\n", "mirror\n")})
    point(repo, "1" * 40)
    [row] = repo.ask("review", start).json["foundations"]
    assert row["subject"] == ".gitmodules: lib/up"
