"""Upstream's commits without their files, kept apart, so the user's clone stays the kind it is."""

import os
import tempfile
from collections import Counter
from pathlib import Path

from fork.git import network
from fork.git.ancestry import Ancestry
from fork.git.network import ProgressLine
from fork.git.process import Runner
from fork.git.repository import Repository
from fork.model.paths import encode

_REMOTE = "fork-upstream"
_FOR_THE_NETWORK = (
    *("url.", "http.", "credential.", "protocol.", "ssh.", "transfer."),
    *("core.sshcommand", "core.gitproxy", "core.askpass"),
)


class CommitGraph:
    """A temporary repository, which goes when the fork's is closed."""

    def __init__(self, repo: Repository, url: str, progress: ProgressLine | None) -> None:
        self._repo, self._url, self._progress = repo, url, progress
        folder = tempfile.TemporaryDirectory(prefix="fork-graph-")
        repo.closing.append(folder.cleanup)
        flags = ("--quiet", "--bare", "--template=", f"--object-format={repo.hash_name}")
        Runner(folder.name).run("init", *flags)
        if not (repo.is_shallow or repo.is_partial):  # what is here need not come again
            alternates = Path(folder.name, "objects/info/alternates")
            alternates.write_bytes(encode(f"{repo.common_dir / 'objects'}\n"))
        # From the fork's folder, where a relative URL counts from.
        git = repo.git_in(Path(repo.folder)).within(env={"GIT_DIR": folder.name})
        settings = [
            *_missing_settings(repo.git, git),
            (f"remote.{_REMOTE}.url", url),
            (f"remote.{_REMOTE}.promisor", "true"),
        ]
        self._online = git.within(env=_as_environment(settings)).configured(repo.no_hooks)
        self.ancestry = Ancestry(self._online)
        self._shallow = Path(folder.name, "shallow")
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


def _missing_settings(users: Runner, ours: Runner) -> list[tuple[str, str]]:
    """Such as the proxy or the credentials in the clone's own config."""
    seen, missing = Counter(ours.records("config", "--list", "-z")), []
    for record in users.records("config", "--list", "-z"):
        name, has_value, value = record.partition("\n")
        seen[record] -= 1
        if seen[record] < 0 and name.startswith(_FOR_THE_NETWORK):
            missing.append((name, value if has_value else "true"))
    return missing


def _as_environment(settings: list[tuple[str, str]]) -> dict[str, str]:
    """On a command line, other users could read a token."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (name, value) in enumerate(settings, first):
        env |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return env
