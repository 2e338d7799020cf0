def test_status(world, repo):
    out = repo.fork("status").out
    assert "1 newer release: v2.0.0." in out
    assert out.endswith("Next: fork sync v2.0.0 --dry-run\n")
    repo.commit({f"drift{n}": "x" for n in range(40)})
    assert len(repo.fork("status", code=1).out.splitlines()) < 24
