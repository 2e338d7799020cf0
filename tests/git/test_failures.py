import os
from contextlib import closing

import pytest
from harness import LEDGER, Program, Repo

from fork.git.process import GitFailed
from fork.git.repository import Repository


def test_a_tree_that_holds_a_path_twice(repo):
    blob = repo.git("rev-parse", "HEAD:README.md")
    listing = repo.git("ls-tree", "HEAD") + f"\n100644 blob {blob}\ttwice" * 2
    tree = repo.git("mktree", stdin=f"{listing}\n".encode())
    commit = repo.git("commit-tree", "-p", "HEAD", "-m", "Damaged", tree)
    assert repo.refuses("check", "--rev", commit, code=2).found() == [("malformed-tree", "twice")]


def test_an_object_that_the_clone_has_lost(repo):
    blob = repo.git("rev-parse", f"HEAD:{LEDGER}")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert repo.refuses("check", code=3).rules() == ["missing-object"]


def test_an_index_with_a_conflict(repo):
    repo.git("switch", "-qc", "side")
    repo.commit({"fork/notes.md": "one\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"fork/notes.md": "another\n"})
    repo.git("merge", "side", check=False)
    assert repo.refuses("check", "--staged").found() == [("unmerged-index", "fork/notes.md")]


def test_no_git_on_the_path(repo, tmp_path):
    result = repo.spawn("check", "--format", "json", env={"PATH": str(tmp_path)})
    assert (result.code, result.rules()) == (2, ["git-missing"])


def test_a_git_command_that_fails(repo):
    repo.git("config", "commit.gpgSign", "true")
    repo.git("config", "gpg.program", "false")
    result = repo.refuses("sync", "v2.0.0", code=3)
    assert result.rules() == ["git-failed"]
    assert "gpg failed to sign" in result.err


@pytest.mark.parametrize("question", ["is_ancestor", "merge_base"])
def test_a_hole_in_history_is_no_answer(repo, question):
    first, lost, _, last = (repo.commit(message=f"Step {n}") for n in range(4))
    with closing(Repository(str(repo.path))) as opened:
        ask = getattr(opened, question)
        assert ask(first, last)
        assert not ask("1" * 40, last)
        (repo.path / ".git/objects" / lost[:2] / lost[2:]).unlink()
        with pytest.raises(GitFailed, match="git merge-base failed"):
            ask(first, last)


def test_a_git_on_the_path_that_does_not_run(repo, tmp_path):
    broken = Repo(tmp_path / "bin")
    broken.write({"git": Program("#!/nonexistent\n")})
    assert repo.spawn("check", env={"PATH": f"{broken.path}:{os.environ['PATH']}"}).code == 0
    result = repo.spawn("check", "--format", "json", env={"PATH": str(broken.path)})
    assert (result.code, result.rules()) == (2, ["git-missing"])
