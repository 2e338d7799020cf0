"""The fork's own remote, which a token may open."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

from fork.findings import BadInput, CannotTell, Rule
from fork.git import network
from fork.git.network import Unreachable
from fork.git.process import SYNC_TOKEN, Login, configuring, with_logins
from fork.git.repository import Repository
from fork.paths import decode
from fork.urls import Url, without_credentials
from fork.wording import excerpt

FETCHED = "refs/fork/proposed/"

_UNREADABLE = f"Check the remote's URL, the network, and that {SYNC_TOKEN} may read the repository."
_REJECTED = (
    "Mend what git reports, and run this again. Where it names a permission, give that to "
    f"{SYNC_TOKEN}: GitHub's default token can never push a change to a workflow."
)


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
            return network.list_matching(self.repo, Url(self.url), *names, git=self._git)

    def default_branch(self) -> str | None:
        with self._asking("read"):
            return network.default_branch(self.repo, Url(self.url), self._git)

    def fetch(self, role: str, branch: str) -> str:
        """Its tip. With all history, since ancestry decides what is safe."""
        depth = network.WHOLE_HISTORY if self.repo.shallow_commits() else None
        refspec = f"+refs/heads/{branch}:{FETCHED}{role}"
        with self._asking("fetch from"):
            network.fetch(self.repo, Url(self.url), [refspec], depth=depth, git=self._git)
        return self.repo.refs(FETCHED)[FETCHED + role]

    def push(self, commit: str, branch: str, old: str | None) -> None:
        """The caller sees to the LFS objects. Git LFS's hook would ask for all of history's."""
        git = self._git.within(env={"GIT_LFS_SKIP_PUSH": "1"})
        with self._asking("push to", _REJECTED):
            network.push(self.repo, Url(self.url), commit, f"refs/heads/{branch}", old, git)

    def push_lfs(self, oids: Sequence[str]) -> None:
        with self._asking("copy LFS objects to", "Mend what git-lfs reports, and run this again."):
            network.push_lfs(self.repo, self.name, oids, self._git)

    @contextmanager
    def _asking(self, verb: str, hint: str = _UNREADABLE) -> Iterator[None]:
        try:
            yield
        except Unreachable as error:
            detail = error.findings[0].detail.replace(self._token, "***")
            message = f"cannot {verb} the remote {self.name}: {error.cause}"
            raise CannotTell(Rule.REMOTE_FAILED, message, hint, detail=detail) from None


def own_address(repo: Repository) -> str:
    """The committer's, in a commit that is made here now."""
    return repo.git.text("var", "GIT_COMMITTER_IDENT").partition("<")[2].partition(">")[0]
