"""Gitea and Forgejo read only the first workflow folder that exists."""

import pytest


@pytest.mark.parametrize(
    ("origin", "theirs", "versions"),
    [
        ("git@github.com:us/fork.git", ".gitea", {".github": "v4"}),
        ("https://forge.invalid/us/fork", ".github", {".github": "v3"}),
        ("https://forge.invalid/us/fork", ".forgejo", {".github": "v3", ".forgejo": "v3"}),
        ("../somewhere", ".gitea", {".github": "v4", ".gitea": "v3"}),
    ],
)
def test_the_workflows_go_where_the_forge_reads_them(world, origin, theirs, versions):
    world.release({f"{theirs}/workflows/ci.yml": "on: push\n"})
    repo = world.fork(tag="v2.0.0")
    repo.git("config", "remote.origin.url", origin)
    for _ in "12":
        result = repo.ask("init", "--github", "--tool-source", "git+https://example.org/t@a")
        assert result.rules("warning") == []
        repo.git("add", "-A")
    found = {
        file.parts[-3]: file.read_text().partition("upload-artifact@")[2][43:45]
        for file in repo.path.glob(".*/workflows/fork-sync.yml")
    }
    assert found == versions
    repo.fork("check", "--staged", "--strict")
