"""Writes commits again on another parent, as a rebase does."""

import re
from collections.abc import Sequence

from fork.git.merging import edit_commands, scratch_git
from fork.git.repository import Repository
from fork.paths import Edits, decode, encode

_AUTHOR = re.compile(r"(?m)^author (.*?) ?<([^<>]*)> (\d+ [+-]\d+)$")


def copy_commits(repo: Repository, copies: Sequence[tuple[str, Edits]], onto: str) -> str:
    """Each keeps its author, date and message, and has these edits. Returns the last."""
    if not copies:
        return onto
    committer, stream = repo.git.text("var", "GIT_COMMITTER_IDENT"), []
    for mark, (original, edits) in enumerate(copies, 1):
        head, _, message = repo.objects.read(original).partition(b"\n\n")
        fields = decode(head).split("\n")
        lines = ["commit refs/heads/copy", f"mark :{mark}"]
        lines += [x for x in fields if _AUTHOR.fullmatch(x)][:1]
        lines += [f"committer {committer}", *(x for x in fields if x.startswith("encoding "))]
        lines += [f"data {len(message)}", decode(message)]
        lines += [f"from {onto}"] if mark == 1 else []
        stream += [*lines, *edit_commands(edits), "", f"get-mark :{mark}"]
    flags = ("--quiet", "--done", "--date-format=raw-permissive")
    with scratch_git(repo) as git:  # so that no ref of the user's is written
        made = git.text(
            "fast-import", *flags, stdin=encode("\n".join([*stream, "done", ""]))
        ).split()
    return _signed(repo, made, onto) if repo.is_enabled("commit.gpgsign") else made[-1]


def _signed(repo: Repository, made: list[str], tip: str) -> str:
    """`git fast-import` cannot sign."""
    for oid in made:
        commit, author = repo.commit(oid), _AUTHOR.search(decode(repo.objects.read(oid)))
        assert author, "git has just written it"
        env = {"GIT_AUTHOR_NAME": author[1], "GIT_AUTHOR_EMAIL": author[2]}
        tip = repo.write_commit(
            commit.tree, [tip], commit.message, env | {"GIT_AUTHOR_DATE": f"@{author[3]}"}
        )
    return tip
