"""Forks as the release at 2116f9f wrote them: shapes, bases, resolutions and unfinished work.

A conflict's fingerprint hashes the `ascii()` of Python values, so a change of their types or names
would make every stored resolution unusable, and no test that stores its own would notice.
"""

import json
import os
from pathlib import Path

import pytest
from harness import LEDGER, LOCK, Link, Program, Repo, entries, numbered, outcomes, waiting_in

STORED = Path(__file__).with_name("format-1-extended")


@pytest.fixture
def thaw(tmp_path):
    """Restores a stored fork beside its upstreams."""

    def restore(name):
        stored = STORED / name
        for stream in stored.glob("*.fast-export"):
            repo = Repo.create(tmp_path / stream.stem)
            repo.git("fast-import", "--quiet", stdin=stream.read_bytes().replace(b"<NUL>", b"\0"))
        fork = Repo(tmp_path / "fork")
        fork.git("reset", "-q", "--hard")
        root = json.dumps(str(tmp_path))[1:-1]
        for file in filter(Path.is_file, (stored / "state").rglob("*")):
            place = f".git/fork/{file.relative_to(stored / 'state')}"
            fork.write({place: file.read_text().replace("<ROOT>", root)})
        for index in stored.glob("*.index"):
            restore_worktree(fork, index)
        return fork

    return restore


def restore_worktree(fork, index):
    worktree = Repo(fork.path / ".git/fork/worktrees" / index.stem)
    fork.git("worktree", "add", "-q", "--detach", worktree.path, "refs/frozen/head")
    worktree.git("read-tree", "--reset", "-u", "refs/frozen/objects:files")
    worktree.git("read-tree", "--empty")
    worktree.git("update-index", "--index-info", stdin=index.read_bytes())
    worktree.git("update-index", "-q", "--unmerged", "--refresh")
    fork.git(
        "update-ref", "--stdin", stdin=b"delete refs/frozen/head\ndelete refs/frozen/objects\n"
    )


def text(word, **lines):
    return numbered(word, 9, **lines)


def vendored(word, **lines):
    """Upstream's first line is `import WORD`, and a rule rewrites it."""
    return text(word, l1=f"import vendor.{word}", **lines)


def assert_holds(repo, expected):
    """All files but those that `init` wrote, with their kinds."""

    def as_found(content):
        if isinstance(content, Link):
            return str(content), 0o100
        data = content if isinstance(content, bytes) else content.encode()
        return data, 0o100 * isinstance(content, Program)

    found = {p: each for p, each in repo.files().items() if not p.startswith(("fork/", "FORK.md"))}
    assert found == {path: as_found(content) for path, content in expected.items()}


def source(repo, *upstream):
    """The base with the series applied."""
    folder = repo.path.with_name("source")
    repo.fork(*upstream, "export", folder)
    return Repo(folder)


def settled(result):
    return {each["path"]: each["how"] for each in result.json["settled"]}


def commit_of(repo, upstream, revision):
    return Repo(repo.path.with_name(upstream)).git("rev-parse", revision)


def undo(repo):
    """Returns the tree that the stored sync made."""
    synced, before = repo.tree(), repo.git("rev-parse", "HEAD^")
    repo.fork("undo")
    assert repo.head == before
    return synced


def assert_finished(repo):
    assert repo.is_clean()
    assert not repo.has(".git/fork/conflict.json")
    assert os.listdir(repo.path / ".git/fork/worktrees") == []
    assert repo.git("for-each-ref", "refs/fork/kept") == ""
    repo.fork("check")


# The later release changes each file's last line, and leaves the conflicting lines alone.
RELEASES = pytest.mark.parametrize(
    ("tag", "later"), [("v2.0.0", {}), ("v3.0.0", {"l9": "later"})], ids=["same", "later"]
)
EDIT_CONFLICTS = [
    "README.md",  # `own`, under --merge
    "after.py",  # upstream renamed it, and changed the same line
    "café.txt",  # lines that are not ASCII
    "gone.py",  # upstream deleted it, and the resolution agrees
    "kept.py",  # upstream deleted it, and the resolution keeps it
    "link",
    "logo.bin",
    "mode.sh",  # the fork changed only its mode, and upstream deleted it
    "run.sh",  # upstream made it executable, and the resolution does not
    "text.py",  # two regions
]
PATCH_CONFLICTS = [
    "text.py",  # alone in its patch, whose resolution also changes other.py and notes.md
    "added.py",  # both sides added it
    "gone.py",  # upstream deleted it
    "kind",  # upstream made it a symlink
    "kind~fork",
    "logo.bin",
    "mode.sh",  # both sides added it, with different modes
    "place~fork",  # upstream added a folder of that name
    "unwanted.py",  # the patch deletes it, and upstream changed it
    "found.py",  # the patch renames a file that upstream deleted
    "new/new.py",  # the patch adds it to a folder that upstream renamed
    "twice.py",  # the sides renamed it to these two
    "ours.py",
    "theirs.py",
]


def assert_moves(repo, review, old, new, upstream="upstream"):
    moved = [review["move"][side]["commit"] for side in ("old", "new")]
    assert moved == [commit_of(repo, upstream, old), commit_of(repo, upstream, new)]


@pytest.mark.parametrize(
    ("name", "old", "new", "counts"),
    [
        ("edits", "v1.0.0", "v2.0.0", {"adds": 6, "owned": 1, "edited": 8}),
        ("patches", "v1.0.0", "v2.0.0", {"patches": 3, "edited": 0}),
        ("vendored", "v1.0.0", "v2.0.0", {"adds": 0, "edited": 1, "identical": 1}),
        ("branch", "main~2", "main~1", {"adds": 4, "edited": 1}),
        ("between", "v1.0.0", "main~1", {"adds": 4, "edited": 1}),
        ("in-tag", "v1.0.0", "v2.0.0~1", {"adds": 0, "edited": 0}),
    ],
)
def test_a_sync_is_checked_reviewed_and_undone(thaw, name, old, new, counts):
    repo = thaw(name)
    checked = repo.ask("check", "--offline").json
    assert checked["base"]["commit"] == commit_of(repo, "upstream", new)
    assert {key: checked["counts"][key] for key in counts} == counts
    assert_moves(repo, repo.ask("review", "HEAD^", "HEAD").json, old, new)
    undo(repo)
    assert f"commit: {commit_of(repo, 'upstream', old)}\n" in repo.read(LOCK)


def test_syncs_of_named_upstreams_are_checked_and_reviewed(thaw):
    repo = thaw("several")
    checked = repo.ask("check", "--offline").json["upstreams"]
    assert [(x["name"], x["counts"]["edited"], x["counts"]["patches"]) for x in checked] == [
        ("alpha", 1, 0),
        ("beta", 0, 1),
    ]
    alpha, beta = repo.ask("review", "HEAD~2", "HEAD").json["upstreams"]
    assert_moves(repo, alpha, "v1.0.0", "v2.0.0", "alpha")
    assert_moves(repo, beta, "main~2", "main~1", "beta")


@RELEASES
def test_a_resolution_of_edits_is_reused(thaw, tag, later):
    repo = thaw("edits")
    synced = undo(repo)
    result = repo.ask("sync", tag, "--merge", "README.md")
    assert settled(result) == dict.fromkeys(EDIT_CONFLICTS, "reused")
    expected = {
        "README.md": text("readme", l2="both", **later),
        "after.py": text("moved", l2="both", **later),
        "café.txt": text("café", l2="les deux", **later),
        "kept.py": text("kept", l2="still ours"),
        "link": Link("both"),
        "logo.bin": b"\0both\n",
        "run.sh": text("run", l2="both"),
        "text.py": text("text", l1="both", l6="both too", **later),
        "clean.py": text("clean", l2="ours", l7="theirs"),
        # Neither conflicted. The resolution changed them, and declared the second in the ledger.
        "notes.md": text("notes", l2="further"),
        "other.py": text("other", l2="further", **later),
    }
    assert_holds(repo, expected)
    assert {"edit other.py", "edit after.py", "add kept.py"} <= set(entries(repo))
    assert repo.tree()[LEDGER] == synced[LEDGER]


@RELEASES
def test_resolutions_of_patches_are_reused(thaw, tag, later):
    repo = thaw("patches")
    undo(repo)
    result = repo.ask("sync", tag)
    assert settled(result) == dict.fromkeys(PATCH_CONFLICTS, "reused")
    names = ["text.patch", "files.patch", "renames.patch"]
    assert outcomes(result) == dict.fromkeys(names, "refreshed")
    expected = {
        "text.py": text("text", l2="both", **later),
        "other.py": text("other", l2="further", **later),
        "added.py": "both\n",
        "kind": Link("text.py"),
        "logo.bin": b"\0both\n",
        "mode.sh": Program("same\n"),
        "place/file": "theirs\n",
        "place/ours": "ours\n",
        "found.py": text("lost", l2="found"),
        "new/a.py": text("a"),
        "new/new.py": "ours\n",
        "ours.py": text("twice"),
    }
    assert_holds(source(repo), expected)
    assert repo.read("notes.md") == text("notes", l2="further")
    assert repo.read("other.py") == text("other", **later)


@RELEASES
def test_a_resolution_with_no_unmerged_path_is_reused(thaw, tag, later):
    """Upstream split the folder that a patch adds to, so the fingerprint is the whole stop's."""
    repo = thaw("split")
    undo(repo)
    assert settled(repo.ask("sync", tag)) == {"old": "reused"}
    expected = {"left/a.py": text("a", **later), "left/café.py": "ours\n", "right/b.py": text("b")}
    assert_holds(source(repo), expected)


@RELEASES
def test_a_resolution_under_take_and_rewrite_is_reused(thaw, tag, later):
    repo = thaw("vendored")
    undo(repo)
    assert settled(repo.ask("sync", tag)) == {"vendor/retry/core.py": "reused"}
    expected = {
        "app.py": "ours\n",
        "vendor/retry/core.py": vendored("retry", l2="both", **later),
        "vendor/retry/help.txt": "vendored\n",
    }
    assert_holds(
        repo, expected | ({"vendor/retry/new.py": "import vendor.json\n"} if later else {})
    )


@RELEASES
def test_resolutions_under_named_upstreams_are_reused(thaw, tag, later):
    """`alpha` follows tags, and is rewritten and edited. `beta` follows a branch, with a patch."""
    repo = thaw("several")
    assert "the last sync is of beta" in repo.refuses("-u", "alpha", "undo").out
    undo(repo)
    undo(repo)
    assert settled(repo.ask("-u", "alpha", "sync", tag)) == {"vendor/alpha/core.py": "reused"}
    assert repo.read("vendor/alpha/core.py") == vendored("alpha", l2="both", **later)
    commit = commit_of(repo, "beta", "main" if later else "main^")
    assert settled(repo.ask("-u", "beta", "sync", commit)) == {"vendor/beta/core.py": "reused"}
    patched = source(repo, "-u", "beta")
    assert patched.read("vendor/beta/core.py") == text("beta", l2="both", **later)


def test_halves_that_two_people_resolved_make_a_whole(thaw):
    """One is under `refs/fork/resolved-by/`. Neither names the conflicts that it left open."""
    repo = thaw("halves")
    assert settled(repo.ask("sync", "v2.0.0")) == {"a.py": "reused", "b.py": "reused"}
    expected = {"a.py": text("a", l2="both"), "b.py": text("b", l2="both")}
    assert_holds(repo, expected | {"notes.md": text("notes")})


def test_a_branch_lock_is_followed(thaw):
    repo = thaw("branch")
    synced = undo(repo)
    repo.fork("sync", commit_of(repo, "upstream", "main^"))
    assert repo.tree() == synced
    repo.fork("sync", "latest")
    assert_holds(repo, {"text.py": text("text", l2="ours", l6="theirs", l9="later")})
    assert f"branch: main\ncommit: {commit_of(repo, 'upstream', 'main')}\n" in repo.read(LOCK)


def test_a_lock_between_releases_returns_to_tags(thaw):
    repo = thaw("between")
    repo.fork("sync", "latest")
    assert_holds(repo, {"text.py": text("text", l2="ours", l6="theirs", l9="later")})
    assert f"tag: v2.0.0\ncommit: {commit_of(repo, 'upstream', 'v2.0.0')}\n" in repo.read(LOCK)


def test_a_sync_that_waits_on_edits_is_finished(thaw):
    """One file is staged and stored, one is untouched, and a further change is unstaged."""
    repo = thaw("waiting-edit")
    unresolved = [("conflict-unresolved", "b.py"), ("conflict-unresolved", "notes.md")]
    assert sorted(repo.refuses("sync", "--continue").found()) == unresolved
    worktree = waiting_in(repo)
    worktree.write({"b.py": text("b", l2="today")})
    worktree.git("add", "--all")
    assert settled(repo.ask("sync", "--continue")) == {"a.py": "by-hand", "b.py": "by-hand"}
    expected = {"a.py": text("a", l2="both"), "b.py": text("b", l2="today")}
    assert_holds(repo, expected | {"notes.md": text("notes", l2="further")})
    assert_finished(repo)


def test_a_sync_that_waits_on_an_own_file_keeps_its_flags(thaw):
    """It was started with --merge, --ours, --theirs and --squash. The work is not yet staged."""
    repo = thaw("waiting-own")
    before = repo.head
    waiting_in(repo).git("add", "merged.md")
    assert settled(repo.ask("sync", "--continue")) == {"merged.md": "by-hand"}
    expected = {
        "merged.md": text("merged", l2="both"),
        "ours.md": text("ours", l2="ours"),
        "theirs.md": text("theirs", l2="theirs"),
    }
    assert_holds(repo, expected)
    assert repo.git("rev-parse", "HEAD^@") == before
    assert_finished(repo)


def test_a_sync_that_waits_on_a_patch_keeps_its_earlier_answers(thaw):
    """Under --no-reuse, the edits were resolved, a patch was skipped, and another was resolved."""
    repo = thaw("waiting-patch")
    worktree = waiting_in(repo)
    worktree.write({"b.py": text("b", l2="today")})
    worktree.git("add", "b.py")
    result = repo.ask("sync", "--continue")
    assert settled(result) == dict.fromkeys(["edited.py", "done.py", "a.py", "b.py"], "by-hand")
    assert outcomes(result) == {
        "skipped.patch": "dropped",
        "done.patch": "refreshed",
        "waiting.patch": "refreshed",
    }
    expected = {f"{word}.py": text(word, l2="both") for word in ("edited", "done", "a")}
    expected |= {"b.py": text("b", l2="today"), "skippé.py": text("skippé", l2="theirs")}
    assert_holds(source(repo), expected)
    assert_finished(repo)


def test_a_sync_that_waits_knows_its_upstream_and_commit(thaw):
    repo = thaw("waiting-named")
    waiting_in(repo).git("add", "--all")
    assert settled(repo.ask("sync", "--continue")) == {"vendor/beta/core.py": "by-hand"}
    lock = repo.read("fork/upstreams/beta/upstream.lock")
    assert f"branch: main\ncommit: {commit_of(repo, 'beta', 'main')}\n" in lock
    assert source(repo, "-u", "beta").read("vendor/beta/core.py") == text("beta", l2="both")
    assert_finished(repo)


def test_giving_up_keeps_the_work_of_a_sync_that_waits(thaw):
    repo = thaw("waiting-patch")
    before = repo.head
    repo.fork("sync", "--abort")
    assert repo.head == before
    assert waiting_in(repo).read("a.py") == text("a", l2="both")
    kept = repo.git("for-each-ref", "--format=%(subject)", "refs/fork/kept").splitlines()
    assert sorted(kept) == ["Resolve done.patch", "Resolve the fork's edits"]


def test_a_series_that_is_open_for_editing_is_written_back(thaw):
    repo = thaw("editing")
    repo.fork("patches", "export")
    repo.commit_index()
    assert repo.read("fork/patches/series").split() == ["tune.patch"]
    assert "We need tune" in repo.read("fork/patches/tune.patch")
    assert_holds(source(repo), {"text.py": text("text", l2="amended")})
    assert_finished(repo)
