"""What happens between a conflict and the sync's commit loses no resolution."""

import json

import pytest
from harness import Repo, numbered, series

APP, LIB = "src/app.py", "src/lib.py"
BOTH = numbered("app", l10="both")


def waiting_in(repo):
    return Repo(json.loads(repo.read(".git/fork/conflict.json"))["worktree"])


def built(repo, path):
    tree = repo.ask("export", "--ref", "built").json["tree"]
    return repo.git("show", f"{tree}:{path}") + "\n"


@pytest.fixture
def repo(world):
    """The second patch conflicts, and is resolved."""
    fork = world.fork(
        series(
            first=world.diff({LIB: numbered("lib", l3="ours")}),
            second=world.diff({APP: numbered("app", l10="ours")}),
        )
    )
    world.release({APP: numbered("app", l10="theirs")})
    fork.fork("sync", "v2.0.0", code=1)
    waiting_in(fork).commit({APP: BOTH})
    return fork


def amend(repo, name, word):
    path = f"fork/patches/{name}.patch"
    repo.commit({path: repo.read(path).replace("+ours", f"+{word}")})


def test_a_change_to_an_earlier_patch_of_another_file(repo):
    amend(repo, "first", "amended")
    assert repo.ask("sync", "--continue").rules("warning") == []
    assert (built(repo, APP), built(repo, LIB)) == (BOTH, numbered("lib", l3="amended"))


def test_a_resolution_that_edits_that_other_file_too(repo):
    waiting_in(repo).commit({LIB: numbered("lib", l3="ours", l20="also")})
    amend(repo, "first", "amended")
    repo.fork("sync", "--continue")
    assert built(repo, LIB) == numbered("lib", l3="amended", l20="also")


def test_a_resolution_that_no_longer_fits_is_kept(repo):
    there = waiting_in(repo)
    amend(repo, "second", "amended")
    assert repo.refuses("sync", "--continue").found("warning") == [("work-kept", str(there.path))]
    assert (there.read(APP), "amended" in waiting_in(repo).read(APP)) == (BOTH, True)
    assert repo.ask("sync", "--skip").rules("warning") == ["work-kept"]
    [kept] = repo.git("for-each-ref", "--format=%(refname)", "refs/fork/kept").split()
    assert repo.git("show", f"{kept}:{APP}") + "\n" == BOTH


def test_a_resolution_of_a_patch_that_has_gone_is_kept(repo):
    there = waiting_in(repo)
    repo.fork("patches", "drop", "second")
    repo.commit_index()
    assert repo.ask("sync", "--continue").rules("warning") == ["work-kept"] * 2
    assert there.read(APP) == BOTH


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--waive", "TYPO"], 2, "cannot be waived"),
        (["--drop", "no/such/file"], 2, "cannot be dropped"),
        (["--drop", LIB], 1, "patch-overlaps-ledger"),
        (["--keep-pin", "TYPO"], 2, "unknown-pin"),
        (["--branch", "main"], 1, "branch-checked-out"),
        (["--branch", "a b"], 2, "cannot be a branch's name"),
    ],
)
def test_a_flag_that_is_refused_does_not_wedge_the_sync(repo, flags, code, words):
    assert words in repo.refuses("sync", "--continue", *flags, code=code).out
    repo.fork("sync", "--continue")
    assert built(repo, APP) == BOTH


def test_accepted_flags_add_up(world):
    files = {"README.md": "ours\n", ".gitignore": "ours\n"}
    repo = world.fork(
        series(one=world.diff({APP: numbered("app", l10="ours")})) | files,
        "".join(f"own {path} permanent why\n" for path in files),
    )
    world.release({APP: numbered("app", l10="theirs")} | dict.fromkeys(files, "theirs\n"))
    repo.fork("sync", "v2.0.0", code=1)
    waiting_in(repo).commit({APP: BOTH})
    refused = repo.refuses("sync", "--continue", "--theirs", "README.md", "--squash")
    assert refused.rules() == ["own-changed"]
    assert repo.refuses("sync", "--continue", "--ours", "README.md").rules() == ["own-changed"]
    repo.fork("sync", "--continue", "--theirs", ".gitignore")
    assert [repo.read(path) for path in files] == ["ours\n", "theirs\n"]
    assert len(repo.git("log", "-1", "--format=%P").split()) == 1


@pytest.mark.parametrize("flags", [[], ["--branch", "next"]], ids=["here", "branch"])
@pytest.mark.parametrize("then", ["--abort", "--continue", "--skip"])
def test_a_kill_after_the_branch_has_moved(repo, flags, then):
    there, start = waiting_in(repo), repo.head
    # The hook ends the tool's own process group once the last ref of the landing has moved.
    last = "refs/heads/next" if flags else f"{'0' * 40} refs/fork/pending/main"
    hook = repo.path / ".git/hooks/reference-transaction"
    hook.write_text(f'#!/bin/sh\n[ "$1" = committed ] && grep -q "{last}" && kill -9 0\nexit 0\n')
    hook.chmod(0o755)
    assert repo.spawn("sync", "--continue", *flags).code == -9
    hook.unlink()
    for lock in (repo.path / ".git").rglob("*.lock"):
        if "worktrees" not in lock.parts:
            lock.unlink()
    tip = repo.git("rev-parse", "next" if flags else "main")
    result = repo.ask("sync", then)
    assert (result.json["changed"], result.json["commit"]) == (True, tip)
    assert "already finished" in result.json["summary"]
    assert (tip != start, there.path.exists()) == (True, False)
    assert repo.ask("sync", "--abort", code=1).rules() == ["nothing-to-continue"]


def test_a_worktree_that_cannot_be_resumed_is_kept_and_named(repo):
    there, file = waiting_in(repo), repo.path / ".git/fork/conflict.json"
    stored = json.loads(file.read_text())
    stored["choices"] = stored.pop("options")  # as the first release had it
    file.write_text(json.dumps(stored))
    for flag in ("--continue", "--abort", "v2.0.0"):
        [finding] = repo.refuses("sync", flag, code=2).json["findings"]
        assert (finding["rule"], str(there.path) in finding["hint"]) == ("bad-state", True)
    file.unlink()
    repo.fork("sync", "v2.0.0", code=1)
    assert there.read(APP) == BOTH


@pytest.mark.parametrize("rule", ["*.bat text", "*.bat text eol=crlf"])
def test_a_file_that_is_never_clean_is_nobodys_edit(world, rule):
    world.upstream.commit({"run.bat": "a\r\nb\r\nc\n"})
    world.upstream.write({".gitattributes": rule})
    world.upstream.git("add", ".gitattributes")
    world.upstream.commit_index(tag="v1.1.0")
    repo = Repo.create(world.folder / "overlay")
    patch = "--- a/src/app.py\n+++ b/src/app.py\n@@ -10 +10 @@\n-app line 10\n+ours\n"
    repo.commit(series(one=patch))
    repo.fork("init", "--upstream", world.upstream.path, "--tag", "v1.1.0", "--overlay")
    repo.commit()
    (Repo(repo.ask("patches", "edit").json["worktree"]).path / "run.bat").touch()
    assert repo.ask("patches", "export").rules("warning") == []
    world.upstream.write({APP: numbered("app", l10="theirs")})
    world.upstream.git("add", APP)
    world.upstream.commit_index(tag="v2.0.0")
    repo.fork("sync", "v2.0.0", code=1)
    there = waiting_in(repo)
    (there.path / "run.bat").touch()
    there.write({APP: BOTH})
    there.git("add", APP)
    assert "work-kept" not in repo.ask("sync", "--continue").rules("warning")
    assert repo.ask("patches").json["patches"][0]["paths"] == [APP]


def test_a_conflict_over_a_submodule(world):
    def point(where, digit):
        where.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},sub")

    point(world.upstream, "1")
    world.upstream.commit_index(tag="v1.1.0")
    point(world.upstream, "2")
    repo = world.fork(series(one=world.upstream.git("diff", "--cached") + "\n"), tag="v1.1.0")
    point(world.upstream, "3")
    world.upstream.commit_index(tag="v2.0.0")
    assert repo.refuses("sync", "v2.0.0").rules() == ["patch-conflict", "sync-waiting"]
    point(waiting_in(repo), "4")
    repo.fork("sync", "--continue")
    assert f"+Subproject commit {'4' * 40}" in repo.read("fork/patches/one.patch")


def test_a_resolution_that_the_ledger_forbids_stays_open_for_correction(world):
    edits = {
        "first": {LIB: numbered("lib", l3="ours")},
        "second": {APP: numbered("app", l10="ours")},
    }
    patches = series(**{name: world.diff(files) for name, files in edits.items()})
    repo = world.fork(patches | {"README.md": None}, "del README.md permanent why\n")
    world.release({APP: numbered("app", l10="theirs"), LIB: numbered("lib", l3="theirs")})
    repo.fork("sync", "v2.0.0", code=1)
    there = waiting_in(repo)
    there.commit({LIB: "both\n", "README.md": "edited\n"})
    assert "resolution-undeclared" in repo.refuses("sync", "--continue").rules()
    there.commit({"README.md": None})
    assert repo.refuses("sync", "--continue").rules() == ["patch-conflict", "sync-waiting"]
    repo.fork("sync", "--skip")
    assert built(repo, LIB) == "both\n"
