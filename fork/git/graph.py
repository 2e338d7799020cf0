"""Upstream's commits without their files, kept apart, so the user's clone stays the kind it is."""

import tempfile
from pathlib import Path

from fork.git import network
from fork.git.ancestry import Ancestry
from fork.git.borrowed_settings import as_environment, missing_settings
from fork.git.network import ProgressLine
from fork.git.process import Runner
from fork.git.repository import Repository
from fork.model.paths import encode

_REMOTE = "fork-upstream"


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
            *missing_settings(repo.git, git),
            (f"remote.{_REMOTE}.url", url),
            (f"remote.{_REMOTE}.promisor", "true"),
        ]
        self._online = git.within(env=as_environment(settings, git.env)).configured(repo.no_hooks)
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
