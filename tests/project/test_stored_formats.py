"""A fork as version 0.1.0 wrote it: ledger, config, lock, pins, patches, trailers and a record."""

from pathlib import Path

import pytest
from harness import Repo

STORED = Path(__file__).with_name("format-1")


@pytest.fixture
def repo(tmp_path):
    fork, upstream = Repo.create(tmp_path / "fork"), Repo.create(tmp_path / "upstream")
    fork.git("fast-import", "--quiet", stdin=(STORED / "history.fast-export").read_bytes())
    fork.git("reset", "-q", "--hard")
    fork.git("notes", "--ref=fork-gate", "add", "-F", STORED / "gate-record.jsonl", "HEAD^{tree}")
    upstream.git("fetch", "-q", fork.path, "refs/fork/tags/*:refs/tags/*")
    upstream.git("reset", "-q", "--hard", "v2.0.0")
    return fork


def test_it_opens_whole(repo):
    groups = repo.ask("report").json["groups"]
    assert sorted((group["kind"], group["name"], group["lifetime"]) for group in groups) == [
        ("add", "FORK.md", "permanent"),
        ("add", "fork/**", "permanent"),
        ("add", "requirements.txt", "permanent"),
        ("del", "bot.yml", "permanent"),
        ("own", "README.md", "permanent"),
        ("patch", "0001-spell-out-nine.patch", "no exit criterion"),
        ("patch", "extra.patch", "permanent"),
        ("pin", "b==2", "until pr:7"),
    ]
    repo.fork("gate", "verify")


def test_its_sync_can_be_undone_and_is_made_alike(repo):
    synced = repo.tree()
    repo.fork("undo")
    repo.fork("sync", "v2.0.0", "--ours", "README.md")
    # That release took the package out with its pin, and upstream does not bring it.
    assert repo.read("requirements.txt") == "a\nb==2\n"
    assert repo.tree() | {"requirements.txt": None} == synced | {"requirements.txt": None}
