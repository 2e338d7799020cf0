"""What an archive may hold, and that its commit depends on its files alone."""

import gzip
import io
import resource
import tarfile
import zipfile

import pytest
from archives import CORE, Shelf, packed
from harness import LOCK, Link, Program

from fork.upstream.archive import unpacking

FILES = {"a.c": CORE, "bin/run": Program("true\n"), "link": Link("a.c"), "d\xe9j\xe0 vu": "x"}


@pytest.fixture
def shelf(tmp_path):
    shelf = Shelf(tmp_path)
    shelf.publish("1.0.0")
    return shelf


@pytest.mark.parametrize(
    ("form", "top"),
    [("tar.gz", "w-1/"), ("tar.xz", "./x/"), ("tar.bz2", ""), ("tar", "./"), ("zip", "w/")],
)
def test_the_same_files_give_the_same_commit(shelf, form, top):
    digest = shelf.publish("1.0.0", FILES, form=form, top=top)
    with (shelf.folder.parent / "home/.gitconfig").open("a") as settings:
        settings.write(
            "[i18n]\ncommitEncoding = latin1\n[core]\nautocrlf = input\n" * (form == "zip")
        )
    repo = shelf.adopted("--base", "1.0.0")
    # Locks hold this id, so no release may compute another.
    commit = "4d419d671f76e5b9c24a9f2828b0592d539d3ae4"
    assert repo.read(LOCK) == f"tag: 1.0.0\ncommit: {commit}\nsha256: {digest}\n"
    modes = {path[6:]: facts[:6] for path, facts in repo.tree().items() if "third/" in path}
    assert modes == dict(zip(FILES, ["100644", "100755", "120000", "100644"], strict=True))


def typed(kind, **facts):
    def change(member):
        member.type = kind
        for name, value in facts.items():
            setattr(member, name, value)

    return change


def test_a_hard_link_is_a_copy(shelf):
    shelf.publish("1.0.0", {"a": "x", "b": typed(tarfile.LNKTYPE, linkname="widget/a")})
    assert shelf.adopted("--base", "1.0.0").read("third/b") == "x"


def broken_header():
    content = bytearray(packed({"a": "x", "b": "y"}, "tar"))
    content[1024 + 148 : 1024 + 150] = b"99"
    return bytes(content)


def by_lzma():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("a", "x")
    return content.getvalue()


UNFIT = {
    "up": (packed({"a": "x", "../../evil": "x"}), "leads out"),
    "absolute": (packed({"/etc/evil": "x"}, top=""), "leads out"),
    "backslash": (packed({"..\\evil": "x"}, "zip"), "leads out"),
    "git": (packed({"a": "x", "sub/.git/config": "x"}), "into .git"),
    "git-on-windows": (packed({"a": "x", "GIT~1/config": "x"}), "into .git"),
    "device": (packed({"a": typed(tarfile.CHRTYPE)}), "a device"),
    "pipe": (packed({"a": typed(tarfile.FIFOTYPE)}), "a device"),
    "twice": (packed([("a", "x"), ("./a", "y")]), "two different files"),
    "through-a-link": (packed({"a": Link("/etc"), "a/evil": "x"}), "as a file and as a folder"),
    "hard-link": (packed({"a": typed(tarfile.LNKTYPE, linkname="/etc/passwd")}), "a hard link"),
    "linked-gitmodules": (packed({".gitmodules": Link("x"), "a": "x"}), "git cannot hold"),
    "empty": (packed({}), "no files"),
    "cut": (packed(FILES)[:-20], "damaged"),
    "cut-zip": (packed(FILES, "zip")[:-20], "damaged"),
    "header": (broken_header(), "damaged"),
    "page": (b"<html>Sign in</html>", "damaged"),
    "lzma": (by_lzma(), "deflate"),
}


@pytest.mark.parametrize("name", UNFIT)
def test_an_unfit_archive_is_refused(shelf, name):
    repo = shelf.adopted("--base", "1.0.0")
    shelf.publish("2.0.0", UNFIT[name][0])
    [finding] = repo.refuses("sync", "2.0.0").json["findings"]
    assert (finding["rule"], UNFIT[name][1] in finding["message"]) == ("bad-archive", True)
    assert not list(shelf.folder.parent.rglob("evil"))


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE])
def test_a_bomb_is_refused_in_little_memory(shelf, kind):
    repo, member = shelf.adopted("--base", "1.0.0"), tarfile.TarInfo("bomb")
    member.type, member.size = kind, 1 << 30
    zeros = gzip.compress(bytes(1 << 20))
    shelf.publish("2.0.0", gzip.compress(member.tobuf()) + zeros * 1024)

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))

    assert "error[bad-archive]" in repo.spawn("sync", "2.0.0", preexec_fn=limit).err


def test_so_is_one_with_too_many_files(shelf, monkeypatch):
    repo = shelf.adopted("--base", "1.0.0")
    monkeypatch.setattr(unpacking, "MAX_ENTRIES", 50)
    shelf.publish("2.0.0", {str(n): str(n) for n in range(51)})
    objects = repo.git("count-objects", "-v")
    assert repo.refuses("sync", "2.0.0").rules() == ["bad-archive"]
    assert repo.git("count-objects", "-v") == objects
