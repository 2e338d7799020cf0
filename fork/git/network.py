"""Talks to another repository, under a time limit and without hidden prompts."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from fork.findings import BadInput, CannotTell, Rule
from fork.git.process import Runner, configuring, lines
from fork.git.repository import Repository
from fork.paths import decode
from fork.posix import OWN_GROUP, end_group, readable
from fork.urls import URL_HINT, Url, url_problem

SILENCE_LIMIT = 60.0
TOTAL_LIMIT = 3600.0
WHOLE_HISTORY = 2**31 - 1  # the depth that git reads as unlimited

ProgressLine = Callable[[str], None]

_PROGRESS_LINE = re.compile(
    r"(remote: )?[A-Z][a-z]+ (objects|LFS objects|deltas|connectivity):|remote: Total "
)
_LACKS_OBJECTS = re.compile("from promisor remote|did not send all necessary objects")
_FETCH = (
    *("fetch", "--progress", "--no-tags", "--no-prune", "--no-write-fetch-head", "--refmap="),
    *("--no-recurse-submodules", "--no-auto-gc", "--no-write-commit-graph", "--stdin"),
)


class Unreachable(CannotTell):
    def __init__(self, url: Url, cause: str, detail: str = "", hint: str = "") -> None:
        hint = hint or (
            "Check the URL, the network and git's credentials. With --offline, only what is "
            "already fetched is used."
        )
        self.cause = cause
        message = f"cannot read upstream at {url}: {cause}"
        if not url:
            message, hint = "upstream has no git history here", "Set upstream.url in the config."
        super().__init__(Rule.UPSTREAM_UNREACHABLE, message, hint, detail=detail)


class FetchRefused(Unreachable):
    """Git got an answer, so asking for something else may work."""


class OtherHash(Unreachable):
    def __init__(self, url: Url, theirs: str, ours: str) -> None:
        self.hash_name = theirs
        cause = f"it names objects by {theirs}, and this repository by {ours}"
        hint = f"Git cannot mix the two. Keep the fork in one made with --object-format={theirs}."
        super().__init__(url, cause, hint=hint)


def list_refs(repo: Repository, url: Url, kind: str) -> dict[str, str]:
    """The remote's `--tags` or `--heads` by full name, each peeled to what it finally names."""
    listing = _converse(repo, url, ["ls-remote", kind, "--", url.address], None)
    pairs = [line.split("\t") for line in listing.split("\n") if "\t" in line]
    if pairs and (theirs := "sha256" if len(pairs[0][0]) == 64 else "sha1") != repo.hash_name:
        raise OtherHash(url, theirs, repo.hash_name)
    peeled = {name[:-3]: oid for oid, name in pairs if name.endswith("^{}")}
    return {name: peeled.get(name, oid) for oid, name in pairs if not name.endswith("^{}")}


def list_matching(
    repo: Repository, url: Url, *patterns: str, git: Runner | None = None
) -> dict[str, str]:
    """The server sends all of its refs for this, so it is slow on a large one."""
    listing = _converse(repo, url, ["ls-remote", "--", url.address, *patterns], None, git=git)
    return {name: oid for oid, name in re.findall(r"(?m)^(\w+)\t(.+)$", listing)}


def default_branch(repo: Repository, url: Url, git: Runner | None = None) -> str | None:
    listing = _converse(
        repo, url, ["ls-remote", "--symref", "--", url.address, "HEAD"], None, git=git
    )
    found = re.search(r"(?m)^ref: refs/heads/(.+)\tHEAD$", listing)
    return found[1] if found else None


def fetch(
    repo: Repository,
    url: Url,
    refspecs: Sequence[str],
    *,
    depth: int | None = None,
    progress: ProgressLine | None = None,
    git: Runner | None = None,
) -> None:
    """Fetches exactly these refspecs: no tags follow, and FETCH_HEAD stays as it was."""
    flags = [f"--depth={depth}"] if depth else []
    # --refmap wants a refspec among the arguments.
    args = [*_FETCH, *flags, "--", url.address, refspecs[0]]
    try:
        _converse(repo, url, args, progress, lines(refspecs), git)
    except FetchRefused as error:
        if not (repo.is_partial and _LACKS_OBJECTS.search(error.findings[0].detail)):
            raise
        # The server left out objects that this clone was only promised. So claim to have none.
        git = (git or repo.git).configured(configuring("fetch.negotiationAlgorithm=noop"))
        _converse(repo, url, args, progress, lines(refspecs), git)
    if depth or repo.is_shallow:
        repo.objects.close()  # it holds the old list of shallow commits


def push(repo: Repository, url: Url, commit: str, ref: str, old: str | None, git: Runner) -> None:
    """Moves that one ref, and only if it is still at `old`."""
    flags = ["--progress", "--no-follow-tags", "--recurse-submodules=no"]
    lease = f"--force-with-lease={ref}:{old or ''}"
    _converse(
        repo, url, ["push", *flags, lease, "--", url.address, f"{commit}:{ref}"], None, git=git
    )


def fetch_commits(
    repo: Repository,
    git: Runner,
    url: Url,
    remote: str,
    refspecs: Sequence[str],
    depth: int | None,
    progress: ProgressLine | None,
) -> None:
    """Without trees, into another repository, which knows `url` as `remote`."""
    flags = ["--filter=tree:0", "--update-head-ok", *([f"--depth={depth}"] if depth else [])]
    args = [*_FETCH, *flags, "--", remote, refspecs[0]]
    _converse(repo, url, args, progress, lines(refspecs), git)


def fetch_lfs(
    repo: Repository,
    remote: str,
    server: str | None,
    flags: Sequence[str],
    commit: str,
    progress: ProgressLine | None = None,
) -> None:
    """Fetches the LFS objects of one commit's tree, from `server` or else the remote's own."""
    # Without a terminal git-lfs would be silent, and a long download would pass for a stall.
    settings = ["-c", "lfs.forceprogress=true", "-c", "lfs.fetchrecentalways=false"]
    settings += ["-c", f"lfs.url={server}"] if server else []
    args = ["lfs", "fetch", *flags, "--", remote, commit]
    _converse(repo, Url(server or remote), args, progress, git=repo.git.configured(tuple(settings)))


def push_lfs(repo: Repository, remote: str, oids: Sequence[str], git: Runner) -> None:
    git = git.configured(configuring("lfs.forceprogress=true"))
    for start in range(0, len(oids), 1000):  # git-lfs 3.2 takes them only as arguments
        args = ["lfs", "push", "--object-id", "--", remote, *oids[start : start + 1000]]
        _converse(repo, Url(remote), args, None, git=git)


def _converse(
    repo: Repository,
    url: Url,
    args: list[str],
    progress: ProgressLine | None,
    stdin: bytes = b"",
    git: Runner | None = None,
) -> str:
    if not url:
        raise Unreachable(url, "there is no URL")
    if problem := url_problem(url.address):
        raise BadInput(Rule.BAD_URL, problem, URL_HINT)
    if repo.offline:
        raise Unreachable(url, "--offline forbids it")
    # In a session of its own, ssh has no terminal to prompt on, and can be ended with git.
    detached = not repo.has_terminal
    with (git or repo.git).start(*args, **(OWN_GROUP if detached else {})) as process:
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(stdin)
            process.stdin.close()
        try:
            stdout, stderr = _listen(process, _silence_limit(repo), progress)
            process.wait()
        except TimeoutError as error:
            raise Unreachable(url, f"{error} (FORK_NETWORK_TIMEOUT sets the limit)") from None
        finally:
            if detached and process.poll() is None:
                end_group(process)
            if progress:
                progress("")
    if process.returncode:
        heard = [line.rstrip() for line in re.split("[\r\n]+", stderr) if line.strip()]
        said = [line for line in heard if not _PROGRESS_LINE.match(line)]
        raise FetchRefused(url, f"git {args[0]} failed", "\n".join(said[-12:]))
    return stdout


def _listen(
    process: "subprocess.Popen[bytes]", silence: float, progress: ProgressLine | None
) -> tuple[str, str]:
    assert process.stdout
    assert process.stderr
    out, err = process.stdout.fileno(), process.stderr.fileno()
    heard = {out: bytearray(), err: bytearray()}
    open_pipes = [out, err]
    started = last_heard = time.monotonic()
    while open_pipes:
        ready = readable(open_pipes, min(silence, 0.5))
        now = time.monotonic()
        if ready:
            last_heard = now
        elif process.poll() is not None:  # an ssh control master may keep the pipes open
            break
        if now - last_heard >= silence:
            raise TimeoutError(f"no answer for {silence:g} seconds")
        if now - started > max(TOTAL_LIMIT, silence):
            raise TimeoutError("it took too long")
        for pipe in ready:
            piece = os.read(pipe, 1 << 16)
            heard[pipe] += piece
            if not piece:
                open_pipes.remove(pipe)
            elif pipe == err and progress:
                said = re.split("[\r\n]+", decode(piece))
                for line in [line for line in said if _PROGRESS_LINE.match(line)][-1:]:
                    progress(line)
    return decode(bytes(heard[out])), decode(bytes(heard[err]))


def _silence_limit(repo: Repository) -> float:
    text = os.environ.get("FORK_NETWORK_TIMEOUT")
    if not text:
        return SILENCE_LIMIT * (5 if repo.has_terminal else 1)  # time to type a password
    if not re.fullmatch(r"[0-9]{1,7}(\.[0-9]+)?", text) or not float(text):
        raise BadInput(Rule.BAD_USAGE, "FORK_NETWORK_TIMEOUT is no number", "Set it to seconds.")
    return float(text)
