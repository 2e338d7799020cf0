"""An upstream that keeps files in Git LFS."""

import hashlib
import json
import os
import shutil
import subprocess
import time
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler

import pytest
from harness import CONFIG, Repo, World, numbered, series, waiting_in

pytestmark = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")

BIG, APP = "data/big.bin", "app.py"
TRACKED = "*.bin filter=lfs diff=lfs merge=lfs -text\n"
POINTER = "version https://git-lfs"


@pytest.fixture
def world(tmp_path):
    subprocess.run(["git", "lfs", "install", "--skip-repo"], check=True, capture_output=True)
    return World(tmp_path, {APP: numbered("app")})


def release(world, files=None):
    """Upstream takes up LFS, in a folder, and one object is only in the history."""
    world.upstream.commit({"data/.gitattributes": TRACKED, BIG: "between\n"})
    world.release({BIG: "two\n"} | (files or {}))


def with_remote(repo):
    remote = Repo.create(repo.path.with_name("remote.git"), "--bare")
    repo.git("remote", "add", "origin", remote.path.as_uri())
    repo.git("push", "-q", "-u", "origin", "main")
    return remote


def lose(repo, content):
    [file] = repo.path.glob(f".git/lfs/objects/*/*/{hashlib.sha256(content).hexdigest()}")
    file.unlink()


def both_refuse(repo, *flags):
    for more in (["--dry-run"], []):
        result = repo.refuses("sync", "v2.0.0", *flags, *more, code=3)
        assert result.rules() == ["lfs-missing"]
    return result


@pytest.mark.parametrize("flags", [[], ["--squash"], ["--branch", "next"]])
def test_the_objects_arrive_and_the_advice_passes_them_on(world, flags):
    repo = world.fork()
    remote = with_remote(repo)
    release(world)
    result = repo.ask("sync", "v2.0.0", *flags)
    branch = result.json["branch"]
    repo.git("checkout", "-q", branch)
    assert (repo.read(BIG), repo.is_clean()) == ("two\n", True)
    [step] = [step for step in result.json["next"] if "lfs" in step]
    done = repo.spawn("-c", step.partition(": ")[2], program="sh")
    assert done.code == 0, done.text
    repo.git("push", "-q", "origin", branch)
    shutil.rmtree(world.upstream.path)
    assert remote.clone("colleague", "-b", branch).read(BIG) == "two\n"


def test_an_object_that_upstream_lacks(world):
    repo = world.fork()
    release(world)
    lose(world.upstream, b"two\n")
    assert both_refuse(repo).found() == [("lfs-missing", BIG)]
    assert repo.ask("sync", "v2.0.0", "--branch", "next").rules("warning") == ["lfs-missing"]
    repo.git("config", "lfs.fetchexclude", "data")
    repo.fork("sync", "v2.0.0")
    assert repo.read(BIG).startswith(POINTER)


def test_offline(world):
    repo = world.fork()
    release(world)
    repo.fork("sync", "v2.0.0", "--dry-run")
    lose(repo, b"two\n")
    both_refuse(repo, "--offline")
    repo.fork("sync", "v2.0.0", "--dry-run")
    repo.fork("sync", "v2.0.0", "--offline")
    assert repo.read(BIG) == "two\n"


@pytest.mark.parametrize("how", ["variable", "skip", "no filter"])
def test_pointers_by_choice(world, monkeypatch, how):
    repo = world.fork()
    release(world)
    lose(world.upstream, b"two\n")
    if how == "variable":
        monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    elif how == "skip":
        repo.git("lfs", "install", "--local", "--skip-smudge")
    else:
        repo.git("config", "--global", "--remove-section", "filter.lfs")
    for flags in (["--dry-run"], []):
        assert repo.ask("sync", "v2.0.0", *flags).rules("warning") == ["lfs-missing"]
    assert repo.read(BIG).startswith(POINTER)


def test_a_filter_without_its_program(world, tmp_path, monkeypatch):
    repo = world.fork()
    release(world)
    # Git looks in its own folder first, so this hides a git-lfs wherever it is installed.
    Repo(tmp_path).write({"bin/git-lfs": "#!/bin/sh\nexit 127\n"})
    (tmp_path / "bin/git-lfs").chmod(0o755)
    monkeypatch.setenv("GIT_EXEC_PATH", str(tmp_path / "bin"))
    assert "Install git-lfs" in both_refuse(repo).out


def test_the_new_lfsconfig_excludes(world):
    repo = world.fork()
    early = {".a/.gitattributes": TRACKED, ".a/early.bin": "early\n"}
    release(world, early | {".lfsconfig": "[lfs]\nfetchexclude = .a\n"})
    lose(world.upstream, b"early\n")
    repo.fork("sync", "v2.0.0")
    assert (repo.read(".a/early.bin").startswith(POINTER), repo.read(BIG)) == (True, "two\n")


@pytest.mark.parametrize("has_own_server", [False, True])
def test_upstream_names_its_server(world, tmp_path, has_own_server):
    repo, store = world.fork(), Repo.create(tmp_path / "store.git", "--bare")
    if has_own_server:
        repo.git("config", "lfs.url", with_remote(repo).path.as_uri())
    release(world, {".lfsconfig": f"[lfs]\nurl = {store.path.as_uri()}\n"})
    shutil.move(world.upstream.path / ".git/lfs", store.path / "lfs")
    assert ("git lfs push" in repo.fork("sync", "v2.0.0").out) == has_own_server
    assert repo.read(BIG) == "two\n"


def test_over_http(world, serve):
    class Handler(SimpleHTTPRequestHandler):  # serves the test's folder, to git's dumb protocol
        def do_POST(self):
            assert self.path == "/upstream/.git/info/lfs/objects/batch"
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            for each in asked["objects"]:
                oid = each["oid"]
                href = f"http://{host}/upstream/.git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"
                each["actions"] = {"download": {"href": href}}
            self.send_response(200)
            self.send_header("Content-Type", "application/vnd.git-lfs+json")
            self.end_headers()
            self.wfile.write(json.dumps({"objects": asked["objects"]}).encode())

    host = serve(Handler)
    repo = world.fork({CONFIG: f"upstream:\n  url: http://me:s3cret@{host}/upstream/.git\n"})
    release(world)
    world.upstream.git("update-server-info")
    assert "s3cret" not in repo.fork("sync", "v2.0.0").text + repo.read(".git/config")
    assert repo.read(BIG) == "two\n"


@pytest.mark.parametrize("answer", [401, 500, "none"])
def test_a_bad_server_is_given_up_and_its_password_kept(world, serve, monkeypatch, answer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            time.sleep(5) if answer == "none" else self.send_error(answer)

    repo = world.fork()
    release(world, {".lfsconfig": f"[lfs]\nurl = http://me:s3cret@{serve(Handler)}/lfs\n"})
    monkeypatch.setenv("FORK_NETWORK_TIMEOUT", "1")
    result = repo.refuses("sync", "v2.0.0", code=3)
    assert result.rules() == ["lfs-missing"]
    assert "s3cret" not in result.text


@pytest.fixture
def synced(world):
    """On v3.0.0, and without the object of the version before."""
    repo = world.fork()
    release(world)
    world.release({BIG: "three\n"}, "v3.0.0")
    repo.fork("sync", "v2.0.0")
    repo.fork("sync", "v3.0.0")
    lose(repo, b"two\n")
    return repo


def test_undo(synced):
    synced.fork("undo")
    assert (synced.read(BIG), synced.is_clean()) == ("two\n", True)


@pytest.mark.parametrize(("word", "content"), [("--abort", "two\n"), ("v3.0.0", "three\n")])
def test_recovery(synced, word, content):
    synced.git("update-ref", "refs/fork/pending/main", "HEAD")
    synced.git("reset", "-q", "HEAD^")
    lose(synced, b"three\n")
    synced.write({BIG: "two\n" if word == "v3.0.0" else "three\n"})
    synced.fork("sync", word)
    assert (synced.read(BIG), synced.is_clean()) == (content, True)


def test_commands_get_upstreams_files_and_the_forks(world, monkeypatch):
    command = "cat data/big.bin ours/own.bin > made"
    config = f"regenerate:\n  - {{paths: [made], run: {command}}}\n"
    config += "probes:\n  big: {run: grep -x two data/big.bin}\n"
    files = {"ours/.gitattributes": TRACKED, "ours/own.bin": "own\n"}
    repo = world.fork(files, "add ours/ permanent r\nadd made permanent r\n", config)
    remote = with_remote(repo)
    repo.git("lfs", "push", "--all", "origin")
    release(world)
    with monkeypatch.context() as patch:
        patch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
        repo = remote.clone("thin")
    repo.git("remote", "rename", "origin", "home")
    remote.path.rename(away := remote.path.with_name("away"))
    both_refuse(repo)
    away.rename(remote.path)
    repo.fork("sync", "v2.0.0")
    assert repo.read("made") == "two\nown\n"
    lose(repo, b"two\n")
    repo.fork("gate", "run")


def test_export_and_edit(synced, tmp_path):
    synced.commit({CONFIG: "upstream:\n  url: ../upstream\n"})
    lose(synced, b"three\n")
    assert synced.refuses("export", tmp_path / "out", "--offline", code=3).rules() == [
        "lfs-missing"
    ]
    synced.fork("export", tmp_path / "out")
    assert Repo(tmp_path / "out").read(BIG) == "three\n"
    lose(synced, b"three\n")
    there = Repo(synced.ask("patches", "edit").json["worktree"])
    assert there.read(BIG) == "three\n"
    synced.fork("patches", "export")
    assert not there.path.exists()


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_conflict(world, is_lost):
    repo = world.fork(series(one=world.diff({APP: numbered("app", l3="ours")})))
    release(world, {APP: numbered("app", l3="theirs")})
    if is_lost:
        lose(world.upstream, b"two\n")
    assert repo.refuses("sync", "v2.0.0").rules() == ["patch-conflict", "sync-waiting"]
    there = waiting_in(repo)
    assert there.read(BIG).startswith(POINTER if is_lost else "two")
    repo.fork("sync", "--abort" if is_lost else "--skip")
    assert not there.path.exists()


def test_a_fork_without_lfs_pays_nothing(world, tmp_path):
    repo = world.fork()
    world.release({".gitattributes": "* text=auto\n"})
    env = {"GIT_TRACE": str(tmp_path / "trace")}
    assert repo.spawn("sync", "v2.0.0", env=env).code == 0
    trace = (tmp_path / "trace").read_text().replace(os.fspath(tmp_path), "")
    assert "git-lfs" not in trace
    assert "check-attr" not in trace
