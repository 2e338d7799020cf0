"""Patches as people keep them, held against `git am`, `git apply` and GNU patch."""

import shutil
import subprocess

import pytest
from harness import Repo, exported, numbered, series

from fork.git.repository import Repository
from fork.git.trees import EditedTree, Tree
from fork.lifetime import Criterion
from fork.patches.apply import apply_patches
from fork.patches.format.patch import Patch
from fork.paths import Places

APP, LIB = "src/app.py", "src/lib.py"
SERIES, STORED = "fork/patches/series", "fork/patches/p.patch"
MAKEFILE = "all:\n\tone\n\ttwo\n\tthree\n\n\nend:\n"
NAMES = "--- a/Makefile\n+++ b/Makefile\n"
HUNK = "@@ -2,3 +2,3 @@\n \tone\n-\ttwo\n+\tTWO\n \tthree\n"
needs_gnu_patch = pytest.mark.skipif(not shutil.which("patch"), reason="needs GNU patch")


def by_gnu_patch(world, patch, *flags):
    there = world.upstream.clone("gnu")
    command = ["patch", "--batch", "--forward", "--no-backup-if-mismatch", *flags]
    done = subprocess.run(command, cwd=there.path, input=patch, capture_output=True)
    assert done.returncode == 0, done.stdout
    there.commit()
    return there.git("rev-parse", "HEAD^{tree}")


def by_git_am(world, patch, tag="v1.0.0"):
    there = world.upstream.clone(f"am{len(list(world.folder.iterdir()))}", "-b", tag)
    there.git("am", stdin=patch)
    return there


def mailbox(world, *commits):
    """Each commit is files and a message. The nth is by `Zoë n`."""
    there = world.upstream.clone("author")
    for number, (files, message) in enumerate(commits, 1):
        there.git("config", "user.name", f"Müller, Zoë {number}")
        there.git("config", "user.email", f"zoe{number}@example.org")
        there.commit(files, message)
    return there.git("format-patch", "--stdout", "-M", f"-{len(commits)}").encode() + b"\n"


def until(repo):
    return repo.ask("patches").json["patches"][0]["until"]


@needs_gnu_patch
@pytest.mark.parametrize(
    ("text", "strip"),
    [
        (NAMES + HUNK.replace(" \t", "\t"), 1),
        (NAMES + HUNK.replace("-2,3 +2,3", "-1,5 +1,5").replace("@@\n", "@@\n all:\n"), 1),
        (NAMES + "@@ -2,5 +2,5 @@\n \tone\n \ttwo\n-\tthree\n+\tTHREE\n \n \n"[:-4], 1),
        ("--- ./Makefile\t2020-01-01\n+++ ./Makefile\t2020-01-01\n" + HUNK, 0),
        ("--- ./Makefile\n+++ ./Makefile\n" + HUNK, 1),
        ("--- a/./Makefile.orig\n+++ b/./Makefile\n" + HUNK, 1),
        ("diff --git ./Makefile ./Makefile\nold mode 100644\nnew mode 100755\n", 0),
        ("--- /dev/null\n+++ ./new/./é\n@@ -0,0 +1 @@\n+x\n", 0),
        (NAMES + HUNK + "--- /dev/null\r\n+++ b/new\r\n@@ -0,0 +1 @@\r\n+x\r\n", 1),
    ],
)
def test_what_gnu_patch_reads(world, text, strip):
    world.release({"Makefile": MAKEFILE})
    repo = world.fork({STORED: text, SERIES: f"p.patch -p{strip}\n"}, tag="v2.0.0")
    assert exported(repo) == by_gnu_patch(world, text.encode(), "-F0", f"-p{strip}")


@pytest.mark.parametrize(
    "steps",
    [
        [{"new": numbered("new")}, {"new": None, "moved": numbered("new")}],
        [{APP: numbered("app", l1="x")}, {APP: None, "moved": numbered("app", l1="x")}],
        [{APP: None, "b": numbered("app")}, {"b": None, "c": numbered("app")}],
        [{APP: None}, {APP: "again\n"}, {APP: "and again\n"}],
    ],
)
def test_a_mailbox_applies_mail_after_mail(world, steps):
    box = mailbox(world, *((files, "Step") for files in steps))
    assert exported(world.fork(series(p=box))) == by_git_am(world, box).git(
        "rev-parse", "HEAD^{tree}"
    )


def test_a_mailbox_that_edits_what_it_renamed_goes_both_ways(world):
    edited = {APP: None, "b": numbered("app", l9="x")}
    box = mailbox(world, ({APP: None, "b": numbered("app")}, "Move"), ({"b": edited["b"]}, "Edit"))
    repo = world.fork(series(p=box) | edited, config="patches: applied\n")
    repo.fork("check")
    applied = EditedTree(Tree.of(Repository(str(repo.path)), repo.head), {})
    undone = apply_patches(applied, [Patch("p", box, Places())], reverse=True)
    assert (undone["b"], undone[APP].oid) == (None, repo.git("rev-parse", f"HEAD^:{APP}"))


def test_joined_diffs_follow_each_other_but_a_copy_takes_the_original(world):
    upstream, edited = world.upstream, numbered("app", l1="x")
    copying = world.diff({APP: edited, "z": numbered("app")}, "-C")
    assert b"copy from" in copying
    adding = world.diff({"new": "x\n"})
    moving = b"diff --git a/new b/moved\nsimilarity index 100%\nrename from new\nrename to moved\n"
    repo = world.fork(series(p=copying + adding + moving))
    upstream.commit({APP: edited, "z": numbered("app"), "moved": "x\n"})
    assert exported(repo) == upstream.git("rev-parse", "HEAD^{tree}")


@pytest.mark.parametrize(
    ("messages", "criteria"),
    [
        (["\n\nUntil: release:9", "\n\nUntil: release:8"], ["release:9", "release:8"]),
        (["\n\nUntil: release:1", ""], ["release:1", "mail 2 has no criterion"]),
        (["", "\n\nApplied-Upstream: 1.0"], ["release:1.0", "mail 1 has no criterion"]),
        (["", ""], []),
    ],
)
def test_a_refreshed_mailbox_keeps_its_criteria_words_and_authors(world, messages, criteria):
    box = mailbox(
        world,
        ({APP: numbered("app", l10="one"), "new": numbered("new")}, "Première" + messages[0]),
        ({"new": None, "moved": numbered("new")}, "Second thing" + messages[1]),
    )
    repo = world.fork(series(p=box))
    for tag, line in (("v2.0.0", "l7"), ("v3.0.0", "l13")):
        assert until(repo) == criteria
        world.release({APP: numbered("app", **{line: "theirs"})}, tag)
        assert repo.ask("sync", tag).json["patches"][0]["outcome"] == "refreshed"
        there = by_git_am(world, repo.read(STORED).encode(), tag)
        assert exported(repo) == there.git("rev-parse", "HEAD^{tree}")
        assert there.git("log", "-1", "--format=%an|%s") == "Müller, Zoë 1|Première"
        assert all(x in there.git("log", "-1") for x in ("zoe2@example.org", "Second thing"))
        assert "changed," not in repo.read(STORED)
        assert "Co-authored-by: Müller, Zoë 2 <" in repo.git("log", "-1", "x" + repo.head)
    assert until(repo) == criteria


def test_until_speaks_for_every_mail(world):
    box = mailbox(world, ({"a": "a\n"}, "One"), ({"b": "b\n"}, "Two"))
    (world.folder / "p.patch").write_bytes(box)
    repo = world.fork()
    repo.fork("patches", "add", "../p.patch", "--until", "release:9")
    assert until(repo) == ["release:9"]
    assert by_git_am(world, repo.read(STORED).encode()).has("b")


def test_a_new_diff_changes_no_criterion_and_leaves_no_false_diffstat(world):
    box = mailbox(world, ({APP: numbered("app", l1="x")}, "One"))
    patch = Patch("p", box, Places())
    assert patch.with_body(patch.body).content == box
    assert b"changed" not in patch.with_body(world.diff({LIB: "x"})).content
    noted = Patch("p", patch.body + b"Until: pr:1\n" + world.diff({LIB: "x"}), Places())
    assert noted.with_body(patch.body).criteria("") == noted.criteria("") == ()


def test_the_map_outranks_a_mere_link():
    mapped = (Criterion("commit", "abc1234"),)
    patch = Patch(
        "p", f"Upstream: https://example.org/a/b/pull/1\n{NAMES}{HUNK}".encode(), Places()
    )
    assert patch.criteria("", mapped) == mapped


@pytest.mark.parametrize(
    "fields",
    [
        "From: =?UTF-8?q?Zo=C3=AB=20?=\n =?ISO-8859-1?Q?M=FCller?= <z@example.org>\n"
        "Subject: [PATCH 1/2] =?UTF-8?B?Q2Fmw6k=?= and\n more\n",
        'From: "Doe, J. \\"Jo\\"" <j@example.org>\nSubject: Plain\n',
        "From: j@example.org (Jo Doe)\nSubject: Plain\n",
        "From: List <l@example.org>\nSubject: Plain\n\nFrom: Real <r@example.org>\n",
    ],
)
def test_export_credits_as_git_am_does(world, fields):
    top = "From 0 Mon Sep 17 00:00:00 2001\nDate: Tue, 3 Mar 2020 10:00:00 -0330\n"
    mail = f"{top}{fields}\nWhy\n---\n".encode() + world.diff({"new": "x\n"})
    repo = world.fork(series(p=mail))
    repo.fork("export", "--ref", "built")
    log = ("log", "-1", "--format=%an|%ae|%aI|%s")
    assert repo.git(*log, "built") == by_git_am(world, mail).git(*log)


@pytest.mark.parametrize(
    "header",
    [
        "From: =?x?q?=FF?= <a@b>",
        "From: . <>",
        "From: A <a@b>\nDate: 1 Jan 1900 0:0 +9999",
        "Subject: =?\0?b?!?=",
    ],
)
def test_damaged_fields_do_not_stop_an_export(world, header):
    world.fork(series(p=f"{header}\n\n".encode() + world.diff({"new": "x"}))).fork(
        "export", "--ref", "x"
    )


@needs_gnu_patch
@pytest.mark.parametrize(
    "text",
    [
        "".join("  " + line for line in (NAMES + HUNK).splitlines(keepends=True)),
        "".join("X" + line for line in (NAMES + HUNK).splitlines(keepends=True)),
        "Index: a/Makefile\n3c3\n< \ttwo\n---\n> \tTWO\n",
        "+++ b/Makefile\n" + HUNK,
        " diff --git a/Makefile b/Makefile\n old mode 100644\n new mode 100755\n",
    ],
)
def test_text_that_gnu_patch_would_apply_is_an_error_unless_it_is_quoted(world, text):
    world.release({"Makefile": MAKEFILE})
    content = f"Until: pr:1\n\n{text}\n".encode() + world.diff({"new": "x\n"})
    repo = world.fork(series(p=content), tag="v2.0.0")
    is_quoted = text.startswith(" ")
    [finding] = repo.ask("check", code=0 if is_quoted else 1).json["findings"]
    assert (finding["rule"], "Makefile" in finding["message"]) == ("patch-text-ignored", True)
    if is_quoted:
        assert exported(repo) != by_gnu_patch(world, content, "-F0", "-p1")
    else:
        assert repo.refuses("export", "--ref", "out").rules() == ["patch-text-ignored"]


def test_an_old_rename_gets_a_warning_and_prose_gets_none():
    rename = b"diff --git a/x b/y\nsimilarity index 100%\nrename old x\nrename new y\n"
    assert ["'x'" in each.message for each in Patch("p", rename, Places()).warnings] == [True]
    prose = "diff -u is how\n--- so\n12a\nrename old things\n\n"
    assert Patch("p", (prose + NAMES + HUNK).encode(), Places()).warnings == []


def test_a_bad_file_hides_no_other(world):
    repo = world.fork(series(a="junk", b=world.diff({"new": "x"})))
    world.release({"x": "x"})
    result = repo.ask("patches", code=2)
    assert [patch["name"] for patch in result.json["patches"]] == ["b.patch"]
    assert result.found() == [("bad-patch", "fork/patches/a.patch")]
    assert repo.refuses("check", code=2).rules() == ["bad-patch"]
    assert repo.refuses("sync", "v2.0.0", code=2).rules() == ["bad-patch"]


def test_the_limit_holds_without_a_series_file(world):
    repo = world.fork({f"fork/patches/{n}.patch": "" for n in range(5001)})
    assert repo.ask("check", code=2).rules() == ["over-limit"]


@needs_gnu_patch
@pytest.mark.parametrize(
    ("ours", "theirs", "context", "landed"),
    [
        ({"l10": "x"}, {"l7": "a"}, 3, [(10, 1)]),
        ({"l10": "x", "l25": "y"}, {"l1": "a\nb", "l23": "a", "l28": "b"}, 3, [(26, 2)]),
        ({"l10": "x"}, {"l9": "a"}, 1, [(10, 1)]),
        ({"l10": "x"}, {"l9": "a"}, 2, [(10, 2)]),
        ({"l10": "x"}, {"l6": "a"}, 5, [(10, 2)]),
        ({"l2": "x"}, {"l1": "new\napp line 1"}, 3, [(3, 1)]),
    ],
)
def test_add_takes_fuzz_and_stores_an_exact_diff(world, ours, theirs, context, landed):
    header = b"Why\nUntil: release:9\n\n"
    content = header + world.diff({APP: numbered("app", **ours), "new": "x\n"}, f"-U{context}")
    (world.folder / "p.patch").write_bytes(content)
    world.release({APP: numbered("app", **theirs)})
    repo = world.fork(tag="v2.0.0")
    found = repo.ask("patches", "add", "../p.patch").json["fuzzed"]
    assert [(x["path"], x["line"], x["fuzz"]) for x in found] == [(APP, *x) for x in landed]
    repo.commit_index()
    assert exported(repo) == by_gnu_patch(world, content, "-p1")
    assert repo.read(STORED).encode().startswith(header)
    world.upstream.git("apply", "--check", stdin=repo.read(STORED).encode())


def test_fuzz_in_a_renamed_file_of_a_mailbox(world):
    box = mailbox(
        world,
        ({APP: None, "b": numbered("app", l5="x", l25="y")}, "Move"),
        ({"b": numbered("app", l5="x", l15="z", l25="y")}, "Edit"),
    )
    (world.folder / "p.patch").write_bytes(box)
    theirs = {"l2": "a", "l18": "b", "l28": "c"}
    world.release({APP: numbered("app", **theirs)})
    repo = world.fork(tag="v2.0.0")
    assert all(
        f"b:{n} " in out
        for out in [repo.fork("patches", "add", "../p.patch").out]
        for n in (5, 15, 25)
    )
    repo.commit_index()
    repo.fork("export", "../out")
    assert Repo(world.folder / "out").read("b") == numbered(
        "app", l5="x", l15="z", l25="y", **theirs
    )


@pytest.mark.parametrize("theirs", [{"l30": "other"}, {"l30": "app line 30\nmore"}])
def test_fuzz_goes_no_further_and_applies_nothing_twice(world, theirs):
    (world.folder / "p.patch").write_bytes(world.diff({APP: numbered("app") + "more\n"}))
    world.release({APP: numbered("app", **theirs)})
    result = world.fork(tag="v2.0.0").refuses("patches", "add", "../p.patch")
    assert result.rules() == ["patch-does-not-apply"]
