"""Commands that write take turns, and replace files whole."""

import fcntl
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Link, Program, numbered, patched

from fork.git import locking

LIB, PATCH = "src/lib.py", "fork/patches/one.patch"
WRITERS = [
    "init",
    "sync v2.0.0",
    "undo",
    "propose next",
    "versions set a 1",
    *(f"ledger {x}" for x in ("add add a why", "declare --reason x", "remove a", "restore a")),
    "ledger prune",
    *(f"patches {x}" for x in ("add a", "capture a", "refresh", "drop a", "edit", "export")),
    *(f"pins {x}" for x in ("add a --reason x --until x", "set a b", "remove a", "retire a")),
]


def test_every_command_that_writes_waits_for_the_lock(repo, monkeypatch):
    monkeypatch.setattr(locking.locked.__wrapped__, "__defaults__", (0.0,))
    repo.fork("check")
    with open(repo.path / ".git/fork/running", "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        for command in WRITERS:
            assert repo.refuses(*command.split()).rules() == ["sync-running"], command
        for command in ("check", "status", "ledger", "patches", "pins"):
            repo.fork(command)


def test_commands_that_run_at_once_lose_nothing(world):
    repo = patched(world)
    repo.fork("check")
    repo.write({LIB: numbered("lib", l5="first"), "README.md": "second\n", "a": "a", "b": "b"})
    commands = [
        *(("patches", "capture", "one", path) for path in (LIB, "README.md")),
        *(("ledger", "declare", "--reason", "why", path) for path in "ab"),
    ]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda command: repo.spawn(*command), commands))
    for command, result in zip(commands, results, strict=True):
        if result.code:  # on a slow machine, one may have given up waiting
            assert "sync-running" in result.err
            repo.fork(*command)
    assert all(word in (repo.path / PATCH).read_bytes() for word in (b"+first", b"+second"))
    assert [x["path"] for x in repo.ask("ledger").json["entries"]] == ["a", "b", "fork/**"]


@pytest.mark.parametrize("large", [PATCH, LIB])
def test_a_full_disk_leaves_every_file_as_it_was(world, large):
    """Only the file in the work tree is large, since the filter that writes it makes it so."""
    repo = patched(world, b"Until: pr:1\n\n")
    repo.fork("check")
    repo.git("config", "filter.pad.smudge", "cat; head -c 300000 /dev/zero")
    (repo.path / ".git/info/attributes").write_text(f"{large} filter=pad\n")
    repo.write({LIB: numbered("lib", l5="an uncommitted edit")})
    before = repo.state()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert repo.spawn("patches", "capture", "one", preexec_fn=limit).code == 3
    assert repo.state() == before


def test_links_and_modes_come_back_as_upstream_has_them(world):
    files = {"bin/run": Program("run\n"), "bin/link": Link("run")}
    world.release(files, "v1.1.0")
    repo = world.fork(dict.fromkeys(files), "del bin/* permanent why\n", tag="v1.1.0")
    repo.fork("ledger", "restore", "bin/*")
    assert {path: repo.files()[path] for path in files} == {
        path: world.upstream.files()[path] for path in files
    }
    assert repo.git("diff-files", "--name-only") == "fork/alignment.ledger"
