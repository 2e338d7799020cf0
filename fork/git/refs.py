"""Moves refs, and keeps notes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fork.findings import Refused, Rule
from fork.git.process import SCRATCH_IDENTITY, lines
from fork.git.repository import Repository
from fork.paths import decode, encode


def update_refs(repo: Repository, *commands: str, reason: str = "fork") -> None:
    """All or none. The commands are those of `git update-ref --stdin`."""
    outcome = repo.git.attempt("update-ref", "-m", reason, "--stdin", stdin=lines(commands))
    if outcome.code:
        raise _ref_refused(outcome.stderr)


def try_to_delete(repo: Repository, ref: str) -> None:
    repo.git.attempt("update-ref", "-d", ref)


@contextmanager
def prepared_move(repo: Repository, branch: str, old: str, new: str, reason: str) -> Iterator[None]:
    """Holds the branch's lock through the block, and moves the branch if the block ends well."""
    with repo.git.start("update-ref", "-m", reason, "--stdin") as process:

        def send(commands: str, answer: bytes) -> None:
            assert process.stdin
            assert process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(encode(commands))
                process.stdin.flush()
            if answer not in iter(process.stdout.readline, b""):
                raise _ref_refused(decode(process.communicate()[1]))

        send(f"start\nupdate refs/heads/{branch} {new} {old}\nprepare\n", b"prepare: ok\n")
        if repo.branch() != branch:
            raise Refused(Rule.REF_REFUSED, f"HEAD has left {branch}", "Run the command again.")
        yield
        send("commit\n", b"commit: ok\n")
        process.communicate()


def detach_head(repo: Repository, commit: str, reason: str) -> None:
    repo.git.configured(repo.no_hooks).run("update-ref", "-m", reason, "--no-deref", "HEAD", commit)


def attach_head(repo: Repository, branch: str, reason: str) -> None:
    git = repo.git.configured(repo.no_hooks)
    git.run("symbolic-ref", "-m", reason, "HEAD", f"refs/heads/{branch}")


def remote_branches_with(repo: Repository, commit: str) -> list[str]:
    flags = ("--format=%(refname:short)", "--contains", commit)
    return repo.git.text("for-each-ref", *flags, "refs/remotes/").split()


def read_note(repo: Repository, ref: str, oid: str) -> bytes:
    return repo.git.attempt("notes", f"--ref={ref}", "show", oid).stdout


def user_or_nobody(repo: Repository) -> dict[str, str]:
    """The environment for a commit of today's, even where git knows no user, as on a runner."""
    nameless = {name: value for name, value in SCRATCH_IDENTITY.items() if "DATE" not in name}
    return nameless if repo.git.attempt("var", "GIT_COMMITTER_IDENT").code else {}


def append_note(repo: Repository, ref: str, oid: str, text: str) -> None:
    env = user_or_nobody(repo)
    repo.git.run("notes", f"--ref={ref}", "append", "--file=-", oid, stdin=encode(text), env=env)


def _ref_refused(stderr: str) -> Refused:
    hint = "A hook vetoed it, the branch moved, or a lock file is in the way. Mend that, and retry."
    return Refused(Rule.REF_REFUSED, "git refused to move a ref", hint, detail=stderr.strip())
