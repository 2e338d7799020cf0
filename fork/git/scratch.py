"""Repositories of the tool's own, beside the user's clone, which so stays the kind that it is."""

import hashlib
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fork.git import network
from fork.git.log import Ancestry
from fork.git.network import ProgressLine
from fork.git.process import Env, Runner
from fork.git.repository import Repository
from fork.paths import encode
from fork.urls import Url

_FOR_THE_NETWORK = (
    *("url.", "http.", "credential.", "protocol.", "ssh.", "transfer."),
    *("core.sshcommand", "core.gitproxy", "core.askpass"),
)

_REMOTE = "fork-upstream"


def missing_settings(users: Runner, ours: Runner) -> list[tuple[str, str]]:
    """For the network, such as the proxy or the credentials in the clone's own config."""
    seen, missing = Counter(ours.records("config", "--list", "-z")), []
    for record in users.records("config", "--list", "-z"):
        name, has_value, value = record.partition("\n")
        seen[record] -= 1
        if seen[record] < 0 and name.startswith(_FOR_THE_NETWORK):
            missing.append((name, value if has_value else "true"))
    return missing


def as_environment(settings: list[tuple[str, str]], env: Env) -> dict[str, str]:
    """On a command line, other users could read a token."""
    first = int({**os.environ, **env}.get("GIT_CONFIG_COUNT") or 0)
    added = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (name, value) in enumerate(settings, first):
        added |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return added


def create_git_dir(git_dir: Path, hash_name: str, borrowing: Repository | None = None) -> None:
    """Not by `git init`, so that no template or setting has a say, and a merge starts no process
    for it. It can read the objects of `borrowing`."""
    for folder in ("refs", "objects/info", "info"):
        (git_dir / folder).mkdir(parents=True, exist_ok=True)
    if borrowing:
        (git_dir / "objects/info/alternates").write_bytes(encode(f"{borrowing.objects_dir}\n"))
    (git_dir / "config").write_text(
        f"[core]\nrepositoryFormatVersion = 1\nbare = {git_dir.name != '.git'}\n"
        f"[extensions]\nobjectFormat = {hash_name}\n"
    )
    (git_dir / "HEAD").write_text("ref: refs/heads/main\n")


@contextmanager
def scratch_repository(repo: Repository, *, borrows: bool) -> Iterator[Path]:
    """An empty work tree with a `.git`, in a temporary folder that it has to itself."""
    with tempfile.TemporaryDirectory(prefix="fork-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch, "source")
        create_git_dir(folder / ".git", repo.hash_name, repo if borrows else None)
        yield folder


class CommitGraph:
    """Upstream's commits without their files. They go when the fork's repository is closed."""

    def __init__(self, repo: Repository, url: Url, progress: ProgressLine | None) -> None:
        self._repo, self._url, self._progress = repo, url, progress
        is_whole = not (repo.is_shallow or repo.is_partial)  # then what is here need not come again
        git_dir = repo.closing.enter_context(scratch_repository(repo, borrows=is_whole)) / ".git"
        # From the fork's folder, where a relative URL counts from.
        git = repo.git_in(Path(repo.folder)).within(env={"GIT_DIR": str(git_dir)})
        settings = [
            *missing_settings(repo.git, git),
            (f"remote.{_REMOTE}.url", url.address),
            (f"remote.{_REMOTE}.promisor", "true"),
        ]
        self._online = git.within(env=as_environment(settings, git.env)).configured(repo.no_hooks)
        self.ancestry = Ancestry(self._online)
        self._shallow = git_dir / "shallow"
        self._whole: set[str] = set()

    def fetch(self, refs: list[str], depth: int | None = None) -> None:
        """Full names, patterns or ids. Without a depth they get all of their past."""
        if not (refs := [ref for ref in refs if ref not in self._whole]):
            return
        wanted = depth or (network.WHOLE_HISTORY if self.is_cut_off else None)
        refspecs = [f"+{ref}:{ref}" if ref.startswith("refs/") else ref for ref in refs]
        network.fetch_commits(
            self._repo, self._online, self._url, _REMOTE, refspecs, wanted, self._progress
        )
        self._whole.update(() if depth else refs)

    @property
    def is_cut_off(self) -> bool:
        return self._shallow.exists()


def side_repository(repo: Repository, url: Url, hash_name: str) -> Repository:
    """For another project's objects. It is kept, so that only what is new is fetched."""
    name = hashlib.sha256(encode(url.address)).hexdigest()[:16]
    name += "" if hash_name == "sha1" else f"-{hash_name}"
    folder = repo.state_dir / "dependencies" / name
    place = {"GIT_DIR": str(folder), "GIT_OBJECT_DIRECTORY": str(folder / "objects")}
    if not (folder / "HEAD").exists():
        create_git_dir(folder, hash_name)
    hooks = [setting.partition("=") for setting in repo.no_hooks[1::2]]
    settings = missing_settings(repo.git, Runner(str(folder), place))
    settings += [(name, value) for name, _, value in hooks]
    side = Repository(str(folder), offline=repo.offline, env=place | as_environment(settings, {}))
    repo.closing.callback(side.close)
    return side
