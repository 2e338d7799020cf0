"""Each test is an accident that the plain git recipe would have."""

import os
import shutil
import subprocess

import pytest
from harness import FORK, Link, Repo, World, git_version


@pytest.mark.parametrize(
    ("tracked", "ours", "named"),
    [
        ("new.txt", {"new.txt": "mine"}, "new.txt"),
        ("run.log", {"run.log": "mine"}, "run.log"),
        ("a.log/inner", {"a.log": "mine"}, "a.log"),
        ("b.log", {"b.log/deep/inner": "mine"}, "b.log/deep/inner"),
        ("c.log/inner", {"c.log": Link("src")}, "c.log"),
    ],
)
def test_untracked_and_ignored_files_in_the_way(world, tracked, ours, named):
    repo = world.fork()
    world.release({tracked: "theirs"})
    repo.write(ours)
    for flags in ((), ("--dry-run",)):
        assert repo.refuses("sync", "v2.0.0", *flags).found() == [("path-in-the-way", named)]


def test_an_ignored_file_in_a_folder_that_becomes_a_file(world):
    repo = world.fork()
    world.release({"src/app.py": None, "src/lib.py": None, "src": "a file"})
    repo.write({"src/debug.log": "mine"})
    assert repo.refuses("sync", "v2.0.0").found() == [("path-in-the-way", "src/debug.log")]


def test_submodules(world):
    module, upstream = Repo.create(world.folder / "module"), world.upstream
    module.commit({"m": "1"})
    upstream.git("submodule", "add", "-q", module.path, "module")
    upstream.commit_index(tag="v1.1.0")
    repo = world.fork(tag="v1.1.0")
    repo.git("submodule", "update", "-q", "--init")
    upstream.git("update-index", "--cacheinfo", f"160000,{module.commit({'m': '2'})},module")
    upstream.commit_index(tag="v2.0.0")
    assert "git submodule update --init --recursive -- module" in repo.fork("sync", "v2.0.0").out
    upstream.git("rm", "-qf", "module")
    world.release({"module": "a file now"}, "v3.0.0")
    assert repo.refuses("sync", "v3.0.0").found() == [("path-in-the-way", "module")]


@pytest.mark.parametrize("is_staged", [False, True])
def test_uncommitted_edits(repo, is_staged):
    repo.write({"README.md": "edited"})
    if is_staged:
        repo.git("add", "README.md")
    assert repo.refuses("sync", "v2.0.0").found() == [("uncommitted-changes", "README.md")]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
@pytest.mark.parametrize("path", ["src/app.py", "src/lib.py"])
def test_edits_that_status_hides(repo, flag, path):
    repo.git("update-index", flag, path)
    repo.write({path: "edited"})
    assert repo.refuses("sync", "v2.0.0").found() == [("hidden-edit", path)]


def test_a_new_mtime_and_unrelated_files_are_fine(repo):
    os.utime(repo.path / "src/app.py", (1, 1))
    repo.write({"scratch": "mine", "new/beside": "mine"})
    repo.fork("sync", "v2.0.0", "--dry-run")
    repo.fork("sync", "v2.0.0")
    assert repo.read("scratch") == repo.read("new/beside") == "mine"


def test_undeclared_commits_are_not_dropped(repo):
    repo.commit({"README.md": "ours", "extra": "ours"})
    assert repo.refuses("sync", "v2.0.0").rules() == ["modified-upstream", "undeclared-add"]


def test_a_split_index_survives(world, repo):
    repo.git("config", "core.splitIndex", "true")
    repo.git("config", "splitIndex.sharedIndexExpire", "now")
    repo.git("update-index", "--split-index")
    repo.fork("check", "--staged")
    repo.fork("sync", "v2.0.0", "--branch", "side")
    assert repo.is_clean()
    repo.fork("sync", "v2.0.0")
    assert repo.is_clean()


def test_nothing_is_staged_from_the_work_tree(world):
    repo = world.fork()
    world.release({".gitignore": "*.gen\n", "tracked.gen": "x"})
    repo.write({"secret.log": "token"})
    repo.fork("sync", "v2.0.0")
    world.assert_exact(repo, "v2.0.0")
    assert repo.read("secret.log") == "token"


@pytest.mark.parametrize(
    ("ours", "theirs", "rule"),
    [
        ("tool", "tool", "add-shadows-upstream"),
        ("tool", "tool/x", "path-clash"),
        ("tool/x", "tool", "path-clash"),
    ],
)
def test_upstream_needs_a_place_of_the_forks(world, ours, theirs, rule):
    repo = world.fork({ours: "ours"}, f"add {ours} permanent ours\n")
    world.release({theirs: "theirs"})
    assert repo.refuses("sync", "v2.0.0").found() == [(rule, ours)]


def test_a_path_that_git_would_drop_from_the_tree(world, repo):
    blob = repo.git("hash-object", "-w", "--stdin", stdin=b"x")
    inner = repo.git(
        "mktree", stdin=f"{repo.git('ls-tree', 'HEAD:fork')}\n100644 blob {blob}\t.GIT\n".encode()
    )
    top = repo.git("ls-tree", "HEAD").replace(repo.git("rev-parse", "HEAD:fork"), inner)
    odd = repo.git(
        "commit-tree", "-p", "HEAD", "-m", "x", repo.git("mktree", stdin=f"{top}\n".encode())
    )
    assert repo.refuses("sync", "v2.0.0", "--rev", odd, "--branch", "b").found() == [
        ("path-clash", "fork/.GIT")
    ]


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("switch -q --detach", "detached-head"),
        ("bisect start", "operation-in-progress"),
        ("merge -q --no-commit --no-ff side", "operation-in-progress"),
        ("rebase -q --exec false HEAD^", "operation-in-progress"),
    ],
)
def test_other_operations_in_progress(world, repo, command, rule):
    repo.git("branch", "side", repo.git("commit-tree", "-p", "HEAD", "-m", "x", "HEAD^{tree}"))
    repo.git(*command.split(), check=False)
    assert repo.refuses("sync", "v2.0.0").rules() == [rule]
    repo.fork("sync", "v2.0.0", "--branch", "sync")
    world.assert_exact(repo, "v2.0.0", "sync")


def test_inside_a_hook(world, repo):
    hook = repo.path / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\n'{FORK}' sync v2.0.0 2> .git/said\nexec '{FORK}' check --staged\n")
    hook.chmod(0o755)
    start = repo.head
    repo.write({"README.md": "edited", "fork/notes.md": "edited"})
    repo.git("commit", "-qam", "through a temporary index", check=False)
    assert repo.head == start
    assert "inside-hook" in repo.read(".git/said")
    repo.git("add", "README.md")
    repo.git("commit", "-qm", "only this path", "fork/notes.md")
    assert repo.head != start


def test_dash_c_beats_an_inherited_git_dir(world, repo):
    env = {"GIT_DIR": str(world.upstream.path / ".git")}
    assert world.upstream.spawn("-C", repo.path, "check", env=env).code == 0
    assert world.upstream.spawn("-C", repo.path, "sync", "v2.0.0", env=env).code == 1


def test_a_linked_worktree(world, repo):
    repo.git("worktree", "add", "-q", "-b", "linked", "../linked")
    linked, before = Repo(world.folder / "linked"), repo.files()
    linked.fork("sync", "v2.0.0")
    world.assert_exact(linked, "v2.0.0")
    assert linked.is_clean()
    assert repo.files() == before


def test_a_bare_repository(world, repo):
    bare = repo.clone("bare.git", "--bare")
    assert bare.ask("sync", "v2.0.0", code=1).rules() == ["no-work-tree"]
    bare.fork("sync", "v2.0.0", "--branch", "main")
    world.assert_exact(bare, "v2.0.0", "main")


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout(world, repo, index):
    repo.git("sparse-checkout", "set", index, "src")
    repo.fork("check", "--staged")
    repo.fork("sync", "v2.0.0")
    world.assert_exact(repo, "v2.0.0")
    assert repo.is_clean()
    assert not repo.has("new")


@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_a_sync_from_a_depth_1_clone_can_be_pushed(world, repo, flags):
    repo.fork("sync", "v2.0.0", *flags)
    origin = repo.clone("origin.git", "--bare")
    world.upstream.commit({"a": "1"})
    world.release({"b": "1"}, "v3.0.0")
    thin = origin.clone("thin", "--depth=1")
    thin.fork("check")
    thin.fork("check", "--tag", "v3.0.0", code=1)
    assert thin.git("rev-list", "--count", "refs/fork/tags/v3.0.0") == "1"
    thin.fork("sync", "v3.0.0")
    thin.git("push", "-q", "origin", "main")
    origin.git("fsck", "--connectivity-only")
    world.assert_exact(origin, "v3.0.0")


def test_a_full_clone_stays_one(repo):
    config = repo.read(".git/config")
    repo.fork("check")
    repo.fork("sync", "v2.0.0")
    assert (repo.read(".git/config"), repo.has(".git/shallow")) == (config, False)


def test_partial_clones(world, repo):
    blobless = repo.clone("blobless", "--filter=blob:none", "--no-checkout")
    blobless.fork("check", "--rev", "HEAD")
    assert "?" + repo.git("rev-parse", "HEAD:fork/notes.md") in blobless.git(
        "rev-list", "--objects", "--missing=print", "HEAD"
    )
    blobless.fork("sync", "v2.0.0", "--branch", "sync")
    world.assert_exact(blobless, "v2.0.0", "sync")
    repo.clone("treeless", "--filter=tree:0", "--no-checkout").fork("check", "--offline", code=3)


@pytest.mark.parametrize(
    ("flag", "since"), [("--object-format=sha256", (2, 39)), ("--ref-format=reftable", (2, 45))]
)
def test_other_repository_formats(tmp_path, flag, since):
    if git_version() < since:
        pytest.skip("this git cannot make such a repository")
    world = World(tmp_path, {"a": "1", "b": "1"}, flag)
    repo = world.fork({"b": None}, "del b permanent gone\n")
    world.release({"a": "2", "b": "2"})
    before = repo.state()
    repo.fork("sync", "v2.0.0")
    world.assert_exact(repo, "v2.0.0", deleted=["b"])
    repo.fork("undo")
    assert repo.state() == before


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_signing_is_honoured(repo, tmp_path):
    for name, value in (
        ("commit.gpgsign", "true"),
        ("gpg.format", "ssh"),
        ("user.signingkey", tmp_path / "key"),
    ):
        repo.git("config", name, value)
    assert repo.refuses("sync", "v2.0.0", code=3).rules() == ["git-failed"]
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True
    )
    repo.fork("sync", "v2.0.0")
    assert "BEGIN SSH SIGNATURE" in repo.git("cat-file", "commit", "HEAD")


def test_another_git_takes_the_index_during_the_sync(world):
    lock = world.folder / "fork/.git/index.lock"
    config = f"regenerate: [{{paths: [README.md], run: touch {lock}}}]\n"
    repo = world.fork(ledger="own README.md permanent derived\n", config=config)
    world.release({"README.md": "new"})
    result = repo.refuses("sync", "v2.0.0")
    assert result.rules() == ["checkout-refused"]
    assert "index.lock" in result.err
