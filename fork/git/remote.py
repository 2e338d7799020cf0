"""The fork's own remote, which a token may open."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import urlsplit

from fork.git import network
from fork.git.credentials import SYNC_TOKEN, Login, with_logins
from fork.git.network import Unreachable
from fork.git.process import configuring
from fork.git.repository import Repository
from fork.model.errors import BadInput, CannotTell
from fork.model.findings import Rule
from fork.model.paths import decode
from fork.model.urls import without_credentials
from fork.model.wording import excerpt

FETCHED = "refs/fork/proposed/"


class Remote:
    def __init__(self, repo: Repository, name: str, token: str) -> None:
        self.repo, self.name, self._token = repo, name, token
        found = repo.git.attempt("remote", "get-url", "--push", "--", name)
        if found.code:
            hint = "Name one with --remote; `git remote -v` lists them."
            raise BadInput(Rule.BAD_USAGE, f"there is no remote {excerpt(name)}", hint)
        self.url = without_credentials(decode(found.stdout).removesuffix("\n"))
        self.url_as_written = without_credentials(repo.settings.get(f"remote.{name}.url", self.url))
        self._git = repo.git
        if self.url.startswith(("https://", "http://")):
            parts = urlsplit(self.url)
            login = Login(f"{parts.scheme}://{parts.netloc}", "x-access-token", token)
            # A CI checkout may have left a weaker token in a header, which would win.
            rivals = [
                f"{key}="
                for key, value in repo.settings.items()
                if key.endswith(".extraheader") and value.lower().startswith("authorization:")
            ]
            self._git = with_logins(repo.git, [login]).configured(configuring(*rivals))

    def refs(self, *names: str) -> dict[str, str]:
        with self._asking("read"):
            return network.list_matching(self.repo, self.url, *names, git=self._git)

    def default_branch(self) -> str | None:
        with self._asking("read"):
            return network.default_branch(self.repo, self.url, self._git)

    def fetch(self, branches: Mapping[str, str]) -> dict[str, str]:
        """Their tips, by the same keys. With all history, since ancestry decides what is safe."""
        refspecs = [f"+refs/heads/{branch}:{FETCHED}{key}" for key, branch in branches.items()]
        depth = network.WHOLE_HISTORY if self.repo.shallow_commits() else None
        with self._asking("fetch from"):
            network.fetch(self.repo, self.url, refspecs, depth=depth, git=self._git)
        tips = self.repo.refs(FETCHED)
        return {key: tips[FETCHED + key] for key in branches}

    def push(self, commit: str, branch: str, old: str | None) -> None:
        with self._asking("push to"):
            network.push(self.repo, self.url, commit, f"refs/heads/{branch}", old, self._git)

    @contextmanager
    def _asking(self, verb: str) -> Iterator[None]:
        try:
            yield
        except Unreachable as error:
            hint = (
                f"If the branch moved just now, run this again. {SYNC_TOKEN} must be allowed to "
                "write the repository's contents, and on GitHub its workflows."
            )
            detail = error.findings[0].detail.replace(self._token, "***")
            message = f"cannot {verb} the remote {self.name}: {error.cause}"
            raise CannotTell(Rule.REMOTE_FAILED, message, hint, detail=detail) from None
