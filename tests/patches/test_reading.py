import pytest
from harness import Link, Program, Repo, numbered, series

APP = "src/app.py"
SERIES = "fork/patches/series"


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
    rule = "unsafe-path" if code == 2 else "patch-does-not-apply"
    assert repo.ask("check", code=code).rules() == [rule]
    assert repo.ask("export", "../out", code=code).rules() == [rule]
    assert not any((world.folder / name).exists() for name in ("out", "outside", "x"))


def test_a_path_is_the_ledgers_or_a_patchs(world):
    repo = world.fork(series(a=world.diff({APP: "x"})) | {APP: None}, f"del {APP} permanent gone\n")
    assert repo.ask("check", code=1).rules() == ["patch-overlaps-ledger"]
