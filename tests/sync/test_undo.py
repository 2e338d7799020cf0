def test_undo(world, repo):
    assert repo.refuses("undo").rules() == ["nothing-to-undo"]
    before = repo.state()
    repo.fork("sync", "v2.0.0")
    synced = repo.head
    repo.write({"fork/notes.md": "edited"})
    assert repo.refuses("undo").rules() == ["uncommitted-changes"]
    repo.git("commit", "-qa", "--amend", "--no-edit")
    assert repo.refuses("undo").rules() == ["later-work"]
    repo.git("reset", "-q", "--hard", synced)
    repo.commit({"fork/more": "x"})
    assert repo.refuses("undo").rules() == ["later-work"]
    repo.git("reset", "-q", "--hard", synced)
    repo.write({"src/lib.py": "untracked"})
    assert repo.refuses("undo").found() == [("path-in-the-way", "src/lib.py")]
    repo.write({"src/lib.py": None})
    repo.fork("undo")
    assert repo.state() == before


def test_undo_spares_work_that_was_squashed_with_the_sync(repo):
    start = repo.head
    repo.commit({"fork/more": "x"})
    repo.fork("sync", "v2.0.0")
    repo.git("reset", "-q", "--soft", start)
    repo.git("commit", "-q", "--reuse-message=ORIG_HEAD")
    assert repo.refuses("undo").rules() == ["later-work"]


def test_undoing_a_sync_that_was_pushed(repo):
    start = repo.head
    repo.git("remote", "add", "origin", repo.clone("origin.git", "--bare").path)
    repo.fork("sync", "v2.0.0")
    repo.git("push", "-q", "origin", "main")
    assert repo.ask("undo").rules("warning") == ["sync-published"]
    assert repo.head == start
