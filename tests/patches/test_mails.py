"""Encoded mails, held against `git am`."""

import base64
import binascii
import re

import pytest
from harness import built, exported, numbered, series

APP, PATCH = "src/app.py", "fork/patches/one.patch"
UNTIL = "pr:1," + "commit:" + "ab" * 20 + ",commit:" + "cd" * 20
TOP = (
    b"From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001\n"
    b"From: =?UTF-8?q?Zo=C3=AB?= <z@example.org>\nSubject: [PATCH] Mend it\nMIME-Version: 1.0\n"
)
WORDS = f"Café = why.\n\nUntil: {UNTIL}\n---\n"
CHANGE = {
    APP: numbered("app", l5="x = 'é' == y=41 " + "long " * 30 + "line", l6="tab\t"),
    "dos": "a=1\r\nb\r\n",
    "latin": b"caf\xe9\n",
}


def quoted(text):
    """Line by line, so that a carriage return is encoded too."""
    return b"\n".join(binascii.b2a_qp(line, istext=False) for line in text.split(b"\n"))


def flowed(text, space=b" "):
    return re.sub(rb"(?m)^ ", b"  ", text).replace(b"long line", b"long" + space + b"\nline")


ENCODERS = {"quoted-printable": quoted, "BASE64": base64.encodebytes, "8bit": bytes}


def part(text, encoding="8bit", kind="text/plain; charset=UTF-8"):
    head = f"Content-Type: {kind}\nContent-Transfer-Encoding: {encoding}\n\n"
    return head.encode() + ENCODERS[encoding](text)


def multipart(*parts, name=b"=_b"):
    head = b'Content-Type: multipart/mixed;\n boundary="%s"\n\nThis is MIME.\n' % name
    return head + b"".join(b"--%s\n%s\n" % (name, each) for each in parts) + b"--%s--\n" % name


def flowing(text, more="", space=b" "):
    return part(flowed(text, space), "quoted-printable", f"text/plain; format=flowed{more}")


QP, TEXT = "quoted-printable", WORDS.encode()
FORMS = {
    "quoted": lambda diff: part(TEXT + diff + b"-- \n2.39.5\n", QP),
    "base64": lambda diff: part(TEXT + diff, "BASE64"),
    "latin-1": lambda diff: part(WORDS.encode("latin-1") + diff, QP, "text/plain; charset=latin1"),
    "8bit": lambda diff: part(WORDS.encode("latin-1") + diff, kind='text/plain; charset="latin1"'),
    "flowed": lambda diff: flowing(TEXT + diff),
    "delsp": lambda diff: flowing(TEXT + diff, "; delsp=yes", b"  "),
    "attached": lambda diff: multipart(part(TEXT, QP), part(diff, "BASE64", "application/x-patch")),
    "signed": lambda diff: multipart(
        multipart(part(TEXT, "BASE64"), part(b"<p>Hi</p>\n", QP, "text/html"), name=b"inner"),
        part(diff, QP),
        part(b"-----BEGIN PGP SIGNATURE-----\n", kind="application/pgp-signature"),
    ),
}


def by_git_am(world, mail):
    (file := world.folder / "mail").write_bytes(mail)
    clone = world.folder / "am"
    theirs = type(world.upstream)(clone) if clone.exists() else world.upstream.clone("am")
    theirs.git("fetch", "-q")
    theirs.git("reset", "-q", "--hard", "origin/main")
    theirs.git("am", "-q", *["--keep-cr"] * (b"MIME-Version: 1.0\r" not in mail), file)
    return theirs.git("rev-parse", "HEAD^{tree}")


def assert_plain(repo):
    stored = (repo.path / PATCH).read_bytes()
    assert not re.search(rb"(?i)=3D|quoted-pr|base64|multipart|flowed|latin1|<p>|PGP", stored)
    return stored


@pytest.mark.parametrize("form", FORMS)
def test_an_added_mail_is_stored_as_git_am_reads_it(world, form):
    mail = TOP + FORMS[form](world.diff(CHANGE))
    repo, wanted = world.fork(), by_git_am(world, mail)
    repo.fork("patches", "add", world.folder / "mail", "--name", "one")
    repo.commit()
    assert exported(repo) == wanted == by_git_am(world, assert_plain(repo))
    assert TEXT in assert_plain(repo)


@pytest.mark.parametrize("form", FORMS)
def test_a_mail_in_the_series_is_read_so_and_refreshed_plainly(world, form):
    mail = TOP + FORMS[form](world.diff(CHANGE))
    repo = world.fork(series(one=mail))
    assert exported(repo) == by_git_am(world, mail)
    assert "cd" * 20 in repo.ask("patches").out
    world.release({APP: numbered("app", l2="mask=FF")})
    repo.fork("sync", "v2.0.0")
    assert built(repo, APP) == CHANGE[APP].replace("app line 2\n", "mask=FF\n")
    stored = assert_plain(repo)
    assert TEXT in stored
    assert exported(repo) == by_git_am(world, stored)


def test_a_mailbox_of_mixed_encodings_that_was_saved_with_crlf(world):
    forms = ("quoted", "attached", "8bit", "base64")
    mails = [TOP + FORMS[form](world.diff({form: "a=41 = é\n"})) for form in forms]
    mailbox = b"\n".join(mails).replace(b"\n", b"\r\n")
    assert exported(world.fork(series(one=mailbox))) == by_git_am(world, mailbox)


@pytest.mark.parametrize("flag", ["--attach", "--inline"])
def test_gits_own_attachments(world, flag):
    author = world.upstream.clone("author")
    author.commit(CHANGE, "One\n\nUntil: pr:1")
    author.commit({"second": "a=41\n"}, "Two\n\nUntil: pr:2")
    author.git("format-patch", "-2", flag, f"--output={world.folder}/mail")
    repo = world.fork()
    repo.fork("patches", "add", world.folder / "mail", "--name", "one")
    repo.commit()
    assert exported(repo) == author.git("rev-parse", "HEAD^{tree}")
    assert by_git_am(world, assert_plain(repo)) == exported(repo)


@pytest.mark.parametrize("encoding", ENCODERS)
def test_an_attached_mail(world, encoding):
    inner = TOP + part(TEXT + world.diff({"new": "a = 1\n"}), QP)
    repo = world.fork(series(one=TOP + multipart(part(b"See this.\n"), part(inner, encoding))))
    assert built(repo, "new") == "a = 1\n"


@pytest.mark.parametrize(
    "line", ["a=b", "é", "x; ", "\t", "caf\udce9", "word" * 30, "a " * 60 + "b", "cr\r"]
)
def test_one_escape_shows_that_a_stored_diff_is_encoded(world, line):
    diff = world.diff({"new": line.encode("utf-8", "surrogateescape") + b"\n"})
    mail = TOP + part(TEXT + diff, QP)
    assert exported(world.fork(series(one=mail))) == by_git_am(world, mail)


@pytest.mark.parametrize(
    "line", ["retries=20", "port=8080", "mask=FF", "MODE=DEBUG", "EMPTY=", "a = '=3D'", "é=3D"]
)
def test_a_plain_diff_below_a_stale_header_keeps_its_meaning(world, line):
    """As earlier releases left it: they added their own line, and rewrote the diff, unencoded."""
    ours, until = numbered("app", l5=line), b"Until: requires:lib>=20.1\n"
    words = part("Café = why.\n".encode(), QP) + until + b"---\n"
    repo = world.fork(series(one=TOP + words + world.diff({APP: ours}) + b"--=20\n2.39.5\n"))
    assert built(repo, APP) == ours
    world.release({APP: numbered("app", l2="new")})
    repo.fork("sync", "v2.0.0")
    assert built(repo, APP) == numbered("app", l2="new", l5=line)
    assert ("Café = why.\n" + until.decode()) in repo.read(PATCH)
    assert QP not in repo.read(PATCH)


@pytest.mark.parametrize(
    "head",
    [
        b"Content-Transfer-Encoding: base64\n\nWhy.\n",
        b"Content-Type: text/plain; format=flowed\n\nWhy.\n",
        b"Content-Type: text/plain; charset=nonesuch\n\nWhy.\n",
        b"Content-Type: multipart/mixed; boundary=unused\n\nWhy.\n",
        multipart(part(b"Why.\n")),
        b"\nThe message quotes:\n\nContent-Transfer-Encoding: quoted-printable\n\n",
    ],
)
def test_other_headers_that_do_not_fit_their_diff(world, head):
    ours = numbered("app", l5="a=3D ")
    assert built(world.fork(series(one=TOP + head + world.diff({APP: ours}))), APP) == ours


def test_a_damaged_mail_is_refused(world):
    (mail := world.folder / "mail").write_bytes((TOP + FORMS["base64"](world.diff(CHANGE)))[:-242])
    assert world.fork().refuses("patches", "add", mail, code=2).rules() == ["bad-patch"]
