"""Starts git, through GitPython's command layer, in an environment where it cannot be misled."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple
from urllib.parse import unquote, urlsplit

from git import Git, GitCommandNotFound

from fork.findings import BadInput, CannotTell, Rule
from fork.paths import decode, encode
from fork.posix import without_variables

Env = Mapping[str, str]
# Hooks inherit these. They would follow git into every temporary index and worktree.
LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX")
NO_NETWORK = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
# Commits that only carry a tree need neither the user's name nor a signature.
SCRATCH_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "fork"), ("EMAIL", "fork@invalid"), ("DATE", "@1000000000 +0000"))
}
_SETTINGS = (
    "core.useReplaceRefs=false",  # on 2.39 the config beats GIT_NO_REPLACE_OBJECTS
    "advice.graftFileDeprecated=false",
    "color.ui=false",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "submodule.recurse=false",
    "protocol.ext.allow=never",  # it runs a command
)
_ENVIRONMENT = {
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": os.path.join(os.devnull, "none"),
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_GLOB_PATHSPECS": "0",
    "GIT_NOGLOB_PATHSPECS": "0",
    "GIT_ICASE_PATHSPECS": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_DIFF_OPTS": "",
}
UPSTREAM_CREDENTIALS = "FORK_UPSTREAM_CREDENTIALS"
SYNC_TOKEN = "FORK_SYNC_TOKEN"


class GitResult(NamedTuple):
    code: int
    stdout: bytes
    stderr: str


class GitFailed(CannotTell):
    def __init__(self, command: str, stderr: str) -> None:
        hint = "Mend what git reports, and run the command again."
        super().__init__(Rule.GIT_FAILED, f"git {command} failed", hint, detail=stderr.strip())


def too_old() -> BadInput:
    return BadInput(Rule.GIT_MISSING, "this git is too old", "Install git 2.39 or later.")


class Runner:
    def __init__(self, folder: str, env: Env | None = None, flags: tuple[str, ...] = ()) -> None:
        self.folder, self._flags = folder, flags
        self.env = {**_ENVIRONMENT, **(env or {})}
        self._git = Git(folder)

    def within(self, folder: str | None = None, env: Env | None = None) -> "Runner":
        return Runner(folder or self.folder, {**self.env, **(env or {})}, self._flags)

    def configured(self, flags: tuple[str, ...]) -> "Runner":
        """Git with further `-c name=value` flags."""
        return Runner(self.folder, self.env, self._flags + flags)

    def without_network(self) -> "Runner":
        """Git that cannot fetch, even what a partial clone lacks."""
        return self.within(env=NO_NETWORK)

    @contextmanager
    def start(
        self, *args: str, env: Env | None = None, stdin: IO[bytes] | None = None, **popen: Any
    ) -> "Iterator[subprocess.Popen[bytes]]":
        """A running git with pipes, which ends with the block."""
        env = {**self.env, **(env or {})}
        # GitPython can add to the environment, but not take from it.
        unwanted = [name for name in LOCATION_VARIABLES if name in os.environ and name not in env]
        git = without_variables(unwanted, [Git.GIT_PYTHON_GIT_EXECUTABLE or "git"])
        execute: Any = self._git.execute  # its overloads leave out most of its arguments
        try:
            handle = execute(
                [*git, *configuring(*_SETTINGS), *self._flags, *args],
                istream=stdin or subprocess.PIPE,
                as_process=True,
                env=env,
                **popen,
            )
        except GitCommandNotFound:
            os.stat(self.folder)  # a folder that is gone looks the same
            hint = "Install git 2.39 or later, and put it on PATH."
            raise BadInput(Rule.GIT_MISSING, "git was not found", hint) from None
        process: subprocess.Popen[bytes] = handle.proc
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()  # unlike a kill, this lets git remove its lock files
            for pipe in (process.stdin, process.stdout, process.stderr):
                with suppress(OSError):
                    if pipe:
                        pipe.close()
            process.wait()

    def attempt(self, *args: str, stdin: bytes = b"", env: Env | None = None) -> GitResult:
        with self.start(*args, env=env) as process:
            stdout, stderr = process.communicate(stdin)
        return GitResult(process.returncode, stdout, decode(stderr))

    def run(self, *args: str, stdin: bytes = b"", env: Env | None = None) -> bytes:
        outcome = self.attempt(*args, stdin=stdin, env=env)
        if outcome.code:
            raise GitFailed(_verb(args), outcome.stderr)
        return outcome.stdout

    def text(self, *args: str, stdin: bytes = b"", env: Env | None = None) -> str:
        return decode(self.run(*args, stdin=stdin, env=env)).removesuffix("\n")

    def records(self, *args: str, stdin: bytes = b"") -> list[str]:
        """Output that `-z` delimits."""
        return decode(self.run(*args, stdin=stdin)).split("\0")[:-1]

    def stream(self, *args: str, stdin: bytes = b"") -> Iterator[bytes]:
        """Output that is too large to hold, in pieces."""
        # From a file: git may answer before it has read it all, and then two pipes would fill.
        with tempfile.TemporaryFile() as file:
            file.write(stdin)
            file.seek(0)
            with self.start(*args, stdin=file) as process:
                assert process.stdout
                assert process.stderr
                while piece := process.stdout.read(1 << 16):
                    yield piece
                stderr = process.stderr.read()
                process.wait()
        if process.returncode:
            raise GitFailed(_verb(args), decode(stderr))

    def stream_records(self, *args: str, stdin: bytes = b"", end: str = "\0") -> Iterator[str]:
        rest = b""
        for piece in self.stream(*args, stdin=stdin):
            whole, separator, rest = (rest + piece).rpartition(end.encode())
            if separator:
                yield from decode(whole).split(end)


def configuring(*settings: str) -> tuple[str, ...]:
    return tuple(word for setting in settings for word in ("-c", setting))


def lines(texts: Iterable[str]) -> bytes:
    return encode("".join(text + "\n" for text in texts))


def nul(records: Iterable[str]) -> bytes:
    """Input for `-z`."""
    return encode("".join(record + "\0" for record in records))


def _verb(args: tuple[str, ...]) -> str:
    return next(word for word in args if not word.startswith("-") and "=" not in word)


class Login(NamedTuple):
    origin: str  # scheme, host and port
    user: str
    password: str


def with_logins(git: Runner, logins: Sequence[Login]) -> Runner:
    for origin, user, password in logins:
        name = f"FORK_LOGIN_{len(git.env)}"  # one that this runner does not have yet
        helper = f"""!f() {{ test "$1" != get || printf '%s\\n' "${name}"; }}; f"""
        # The empty value sets aside the user's helpers, which might answer first, or store it.
        flags = configuring(f"credential.{origin}.helper=", f"credential.{origin}.helper={helper}")
        git = git.within(env={name: f"username={user}\npassword={password}"}).configured(flags)
    return git


def upstream_logins() -> list[Login]:
    """Each names its host, so no change to a config can send it elsewhere."""
    return [_login(word) for word in os.environ.get(UPSTREAM_CREDENTIALS, "").split()]


def _login(text: str) -> Login:
    try:
        url = urlsplit(text)
        host, user, password = url.netloc.rpartition("@")[2], url.username, url.password
    except ValueError:
        host, user, password = "", None, None
    login = Login(
        f"{text.partition(':')[0]}://{host}", unquote(user or ""), unquote(password or "")
    )
    is_web = login.origin.startswith(("https://", "http://")) and "=" not in host
    if not (is_web and host and all(part and part.isprintable() for part in login)):
        hint = "Write each as https://USER:TOKEN@HOST, with spaces or line breaks between them."
        raise BadInput(Rule.BAD_USAGE, f"{UPSTREAM_CREDENTIALS} cannot be read", hint)
    return login
