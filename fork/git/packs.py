"""Objects as one file, to carry them to a repository that has no connection to this one."""

from fork.git.process import lines
from fork.git.repository import Repository


def pack_of(repo: Repository, revisions: list[str]) -> bytes:
    """`revisions` are those of `git rev-list`."""
    return repo.git.run("pack-objects", "--revs", "--stdout", "--quiet", stdin=lines(revisions))


def take_pack(repo: Repository, pack: bytes) -> bool:
    """Only if each object is well formed, and all that it names is here. No ref moves."""
    return repo.git.attempt("index-pack", "--strict", "--stdin", stdin=pack).code == 0
