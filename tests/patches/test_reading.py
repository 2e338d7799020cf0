import pytest
from harness import Link, Program, Repo, numbered, series

from fork.model.errors import BadInput
from fork.model.patch import Patch

APP = "src/app.py"
DIFF = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
SERIES = "fork/patches/series"
HOME = "https://github.com/up/stream"
ELSEWHERE = "https://gitlab.com/up/stream/-/merge_requests/7"


@pytest.mark.parametrize(
    ("header", "criteria"),
    [
        ("Until: pr:1,release:2.0\nUpstream-PR: 9", ["pr:1", "release:2.0"]),
        ("Upstream-Merge: abc1234def\nUpstream-PR: #9", ["commit:abc1234def"]),
        ("# Upstream PR: https://github.com/up/stream/pull/47953", ["pr:47953"]),
        (
            "# Upstream PR: https://github.com/other/project/pull/5",
            ["https://github.com/other/project/pull/5"],
        ),
        ("Applied-Upstream: 1.2, commit:abc1234", ["commit:abc1234"]),
        ("Applied-Upstream: 1.2", ["release:1.2"]),
        ("Origin: backport, https://example.org/commit/?id=abc1234", ["commit:abc1234"]),
        ("Origin: vendor, https://example.org/commit/abc1234", []),
        (
            "Upstream-Status: Backport [https://github.com/up/stream/commit/abc1234]",
            ["commit:abc1234"],
        ),
        ("Upstream-Status: Pending", []),
        (f"Upstream: {HOME}/commit/abc1234", ["commit:abc1234"]),
        (f"Upstream:\n{HOME}/pull/7", ["pr:7"]),
        (f"Upstream: Backported from {HOME}/commit/abc1234.patch", ["commit:abc1234"]),
        (f"Upstream: {HOME}/pull/7\nUpstream: {HOME}/pull/8", ["pr:7", "pr:8"]),
        ("Upstream: https://github.com/a/b/pull/7", ["https://github.com/a/b/pull/7"]),
        (f"Upstream: {ELSEWHERE}", [ELSEWHERE]),
        (f"Upstream: {HOME}/pull/7 (rejected)", []),
        (f"Upstream: N/A, the file went in {HOME}/commit/abc1234", []),
        (f"Upstream: {HOME}/issues/7", []),
        (f"Upstream: {HOME}/pull/7#issuecomment-4062904581", []),
        ("Upstream: 20240101", []),
        ("Upstream-Status: Backport [github.com/a/b/pull/7]", ["Backport [github.com/a/b/pull/7]"]),
        ("Upstream-Status: Backport [github.com/up/stream/pull/7]", ["pr:7"]),
        ("Upstream: https://bugs.example.org/show_bug.cgi?id=3392771", []),
        (f"Upstream-Status: Submitted [{HOME}/pull/7]", ["pr:7"]),
        ("Upstream-Status: Submitted [see #7]", []),
        ("Upstream-Status: Backport [for bug #7]", []),
        (f"Upstream-Status: Backport\n[{HOME}/commit/abc1234]", ["commit:abc1234"]),
        (f"# Upstream-Status: Backport\n#  {HOME}/pull/7", ["pr:7"]),
        (f"Upstream-Status: Backport\nBug: {HOME}/pull/7", []),
        (f"Upstream-Status: Inappropriate [{HOME}/pull/7]", []),
        (f"Forwarded: {HOME}/pull/7", ["pr:7"]),
        ("Forwarded: not-needed", []),
        (f"Origin: upstream,\n {HOME}/commit/abc1234", ["commit:abc1234"]),
        (f"Origin:\n backport, {HOME}/commit/abc1234", ["commit:abc1234"]),
        ("Origin: upstream, https://example.org/attachment.cgi?id=7654321", []),
        ("Origin: upstream, https://example.org/attachment.cgi?id=7654321&action=diff", []),
        (
            "Origin: upstream, https://x.org/cgit.cgi/commit/?h=abcdef0&id=7654321",
            ["commit:7654321"],
        ),
        ("Origin: upstream, https://x.org/?p=x.git;a=commitdiff;h=abc1234", ["commit:abc1234"]),
        ("Fix\n\n(cherry picked from commit abc1234)", ["commit:abc1234"]),
    ],
)
def test_criteria_from_headers(header, criteria):
    patch = Patch("p", f"{header}\n\n{DIFF}".encode())
    assert list(map(str, patch.criteria("https://github.com/up/stream.git"))) == criteria


def test_a_quilt_series_and_a_map(world):
    first = world.diff({APP: numbered("app", l5="one")}, "--no-prefix")
    second = (
        "Index: x/src/app.py\n====\n--- x.orig/src/app.py\t2020-01-01\n+++ x/src/app.py\n@@ -4,3 "
        "+4,3 @@\n app line 4\n-one\n+two\n app line 6"
    )
    repo = world.fork(
        {
            SERIES: "# ours\r\n\r\nz/first.patch -p0  # why\r\nsecond.diff\r\n",
            "fork/patches/z/first.patch": first,
            "fork/patches/second.diff": second.replace("\n", "\r\n"),
            "fork/patches/upstream.map": "second.diff abc1234\n",
        }
    )
    assert repo.ask("check").found("warning") == [
        ("patch-no-criterion", "fork/patches/z/first.patch")
    ]
    repo.fork("export", "../out")
    assert Repo(world.folder / "out").read(APP) == numbered("app", l5="two")


def test_what_is_wrong_with_a_series(world):
    good = b"Until: pr:1\n" + world.diff({APP: numbered("app", l5="one")})
    repo = world.fork({SERIES: "gone.patch\n", "fork/patches/extra.patch": good})
    result = repo.ask("check", code=1)
    assert (result.rules(), result.rules("warning")) == (["patch-missing"], ["patch-unlisted"])
    repo.commit({SERIES: "extra.patch -R\n../x.patch\n"})
    assert [f["line"] for f in repo.ask("check", code=2).json["findings"]][:2] == [1, 2]
    repo.commit({SERIES: None})
    assert repo.ask("check", "--strict").json["counts"]["patches"] == 1
    repo.commit({"fork/patches/extra.patch": good[:-50]})
    assert repo.ask("check", code=2).rules() == ["bad-patch"]


def test_no_fuzz_and_no_loose_whitespace(world):
    good = world.diff({APP: numbered("app", l5="one")})
    repo = world.fork(
        series(a=world.diff({"new": "x"}), b=good.replace(b" app line 2", b" app  line 2"))
    )
    repo.git("config", "apply.ignoreWhitespace", "change")
    assert repo.ask("check", code=1).found() == [("patch-does-not-apply", "fork/patches/b.patch")]


def test_every_kind_of_change_in_a_mail(world):
    upstream = world.upstream
    world.release({"crlf": "a\r\nb\nc\r\n", "logo": b"\0a"}, "v1.1.0")
    files = {
        APP: None,
        "src/moved é.py": numbered("app", l1="x"),
        "src/lib.py": Program(numbered("lib")),
    }
    upstream.commit(files | {"crlf": "a\r\nB\r\nc", "logo": b"\0b", "empty": "", "README.md": None})
    upstream.git("format-patch", "-q", "-1", "-o", "../mail")
    [mail] = (world.folder / "mail").iterdir()
    repo = world.fork(series(all=mail.read_bytes()), tag="v1.1.0")
    assert repo.ask("export", "--ref", "built").json["tree"] == upstream.git(
        "rev-parse", "HEAD^{tree}"
    )


@pytest.mark.parametrize(("path", "code"), [("../outside", 2), (".git/hooks/x", 2), ("link/x", 1)])
def test_a_patch_cannot_write_outside_its_tree(world, path, code):
    link = world.diff({"link": Link("..")})
    repo = world.fork(series(a=link, b=f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"))
    repo.fork("check", code=code)
    repo.fork("export", "../out", code=code)
    assert not any((world.folder / name).exists() for name in ("out", "outside", "x"))


def test_a_path_is_the_ledgers_or_a_patchs(world):
    repo = world.fork(series(a=world.diff({APP: "x"})) | {APP: None}, f"del {APP} permanent gone\n")
    assert repo.ask("check", code=1).rules() == ["patch-overlaps-ledger"]


@pytest.mark.parametrize(
    "rest", ["+more\n", "Binary files a/y and b/y differ\n", "*** y\n--- y\n" + "*" * 15 + "\n"]
)
def test_no_part_of_a_patch_is_ignored(rest):
    with pytest.raises(BadInput):
        Patch("p", (DIFF + rest).encode())
