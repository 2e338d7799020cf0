"""Who wrote some commits."""

from collections.abc import Collection

from fork.git.repository import Repository
from fork.model.mail import Author
from fork.model.paths import decode, encode


def authors_of_commits(repo: Repository, commits: Collection[str]) -> dict[str, Author]:
    if not commits:
        return {}
    flags = ("--no-walk", "--stdin", "--no-commit-header", "--encoding=UTF-8")
    wanted = encode("".join(oid + "\n" for oid in commits))
    listing = repo.git.run("rev-list", *flags, "--format=%H%x00%an%x00%ae%x00%aD", stdin=wanted)
    rows = (line.split("\0") for line in decode(listing).split("\n") if line)
    return {oid: Author(*facts) for oid, *facts in rows}
