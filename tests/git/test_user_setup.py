"""Git's config and environment, as users have them, change no answer."""

import os

import pytest
from harness import CONFIG, Program, Repo, World, git_version, numbered, series

APP = "src/app.py"


@pytest.mark.parametrize("setup", ["plain", "chatter"])
def test_the_audit_follows_a_setting_to_a_file_that_did_not_change(world, setup, monkeypatch):
    field = "class C:\n    size: int = 1\n"
    world.release({"src/a.py": field, "src/b.py": field}, "v1.1.0")
    config = 'audit: [{files: fork/x.yaml, against: "src/**"}]\n'
    repo = world.fork({"fork/x.yaml": "size: 2\n"}, config=config, tag="v1.1.0")
    world.release({"src/a.py": None})
    world.release({"src/b.py": None}, "v3.0.0")
    if setup == "chatter":
        monkeypatch.setenv("GIT_TRACE2", "2")
    assert repo.ask("preflight", "v2.0.0").rules("warning") == ["setting-unconfirmed"]
    assert repo.ask("preflight", "v3.0.0", code=1).rules() == ["setting-removed"]


def test_git_dir_stays_in_the_environment_and_out_of_commands(world, monkeypatch):
    repo = world.fork(config="probes: {p: {run: 'test -z \"$GIT_DIR\"'}}\n")
    monkeypatch.setenv("GIT_DIR", str(world.upstream.path / ".git"))
    assert repo.ask("check").json["counts"]["adds"] == 3
    repo.fork("gate", "run")
    assert os.environ["GIT_DIR"] == str(world.upstream.path / ".git")


@pytest.mark.parametrize("setting", ["protocol.file.allow", None])
def test_a_transport_that_the_user_forbids(repo, setting, monkeypatch):
    if setting:
        repo.git("config", setting, "never")
    else:
        monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "https")
    assert "not allowed" in repo.refuses("sync", "v2.0.0", code=3).err


@pytest.mark.parametrize("kind", ["file", "config"])
def test_no_hook_runs_in_the_tools_worktrees(world, kind):
    if kind == "config" and git_version() < (2, 54):
        pytest.skip("needs git 2.54")
    repo = world.fork(series(one=world.diff({APP: numbered("app", l10="ours")})))
    world.release({APP: numbered("app", l10="theirs")})
    witness = world.folder / "ran"
    command = f'case "$PWD $GIT_INDEX_FILE" in *worktrees*|*/fork-*) touch {witness};; esac #'
    for event in ("post-checkout", "post-index-change", "reference-transaction"):
        if kind == "file":
            repo.write({f".git/hooks/{event}": Program(f"#!/bin/sh\n{command}\n")})
        else:
            repo.git("config", f"hook.on-{event}.event", event)
            repo.git("config", f"hook.on-{event}.command", command)
    folder = repo.ask("patches", "edit").json["worktree"]
    repo.fork("sync", "v2.0.0", code=1)
    assert not witness.exists()
    Repo(folder).git("checkout", "-q", "--detach")
    assert witness.exists()


def test_a_bare_repository_that_must_be_named(world, repo):
    bare = repo.clone("bare.git", "--bare")
    repo.git("config", "--global", "safe.bareRepository", "explicit")
    refused = bare.spawn("sync", "v2.0.0", "--branch", "next")
    assert (refused.code, "GIT_DIR" in refused.err) == (2, True)
    for number, flags in enumerate(([], ["-C", bare.path])):
        args = (*flags, "sync", "v2.0.0", "--branch", f"next{number}")
        assert bare.spawn(*args, env={"GIT_DIR": str(bare.path)}).code == 0
        assert "v2.0.0" in repo.git("--git-dir", bare.path, "log", "-1", f"next{number}")


def test_an_upstream_with_another_object_format(world):
    (world.folder / "other").mkdir()
    repo = World(world.folder / "other", {"x": "x"}, "--object-format=sha256").fork()
    repo.commit({CONFIG: f"upstream:\n  url: {world.upstream.path}\n"})
    [finding] = repo.ask("check", code=3).json["findings"]
    assert "by sha1, and this repository by sha256" in finding["message"]
    assert "network" not in finding["hint"]
