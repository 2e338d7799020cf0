"""Upstream's tags: what it advertises now, and what was fetched into `refs/fork/tags/`."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from fork.git import network
from fork.git.network import ProgressLine
from fork.git.refs import update_refs
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.config import Config
from fork.model.errors import CannotTell
from fork.model.findings import Rule
from fork.model.lock import Base
from fork.model.paths import decode, encode
from fork.model.releases import is_tag_name
from fork.model.urls import without_credentials

if TYPE_CHECKING:
    from packaging.version import Version

TAGS = "refs/fork/tags/"
MOVED = "refs/fork/moved/"  # a tag's new target, until a maintainer accepts it

_TAG_NAMES = "tag-names"  # upstream's last listing, for shell completion alone


class Upstream:
    def __init__(
        self, repo: Repository, url: str, config: Config, progress: ProgressLine | None = None
    ) -> None:
        self.repo, self.url, self.config, self.progress = repo, url, config, progress
        self.releases, self.places = config.releases, config.places
        self._sources_file = repo.state_dir / "tag-sources.json"

    def tree(self, base: Base) -> Tree:
        """As upstream has it. Criteria and the audit read this."""
        return Tree.of(self.repo, base.commit)

    def view(self, base: Base) -> Tree:
        """Upstream's files as the fork holds them. Check, sync and patches work on this."""
        return self.tree(base)

    def version(self, base: Base) -> "Version | None":
        return self.releases.version(base.tag)

    def newer_than(self, base: Base) -> list[str]:
        return self.releases.newer_than(base.tag, self.advertised)

    def older_than(self, base: Base) -> list[str]:
        """Newest first."""
        return self.releases.older_than(base.tag, self.advertised)

    @cached_property
    def advertised(self) -> dict[str, str]:
        """Each tag's commit, by upstream's word now. Offline: as it was fetched."""
        if self.repo.offline:
            return {tag: commit for tag in self._refs if (commit := self.fetched(tag))}
        listed = network.list_refs(self.repo, self.url, "--tags")
        tags = {name.removeprefix("refs/tags/"): oid for name, oid in listed.items()}
        tags = {tag: oid for tag, oid in tags.items() if is_tag_name(tag)}
        with suppress(OSError):
            self.repo.state_dir.mkdir(exist_ok=True)
            (self.repo.state_dir / _TAG_NAMES).write_bytes(encode("\n".join(tags)))
        return tags

    def fetched(self, tag: str) -> str | None:
        """A tag that came from another URL, perhaps a stranger's, does not count."""
        return self.repo.find_commit(self._refs[tag]) if tag in self._refs else None

    def fetch_history(self, *bases: Base) -> None:
        self.fetch([base.tag for base in bases if base.tag in self._refs], history=True)

    def fetch(self, tags: Iterable[str], *, history: bool = False) -> None:
        """Fetches the tags that are absent. With `history`, each gets all of its past."""
        tags = list(tags)
        absent = [tag for tag in tags if tag not in self._refs]
        if absent:
            # Where the commit is here already, a depth would cut history that the user has.
            is_thin = self.repo.is_shallow and not history
            is_thin = is_thin and not any(self._has(self.advertised.get(tag)) for tag in absent)
            depth = 1 if is_thin else None
            self._fetch([f"+refs/tags/{tag}:{TAGS}{tag}" for tag in absent], depth)
            self._remember_source(absent)
        if history and self.repo.is_shallow and not self.repo.offline:
            cut = [
                tag for tag in tags if not self.repo.has_whole_history(self._fetched_commit(tag))
            ]
            if cut := [f"refs/tags/{tag}" for tag in cut if tag in self.advertised]:
                self._fetch(cut, network.WHOLE_HISTORY)

    def fetch_current(self, tag: str) -> str:
        """The commit that upstream names now. A tag that moved is kept apart from the old one."""
        self.fetch([tag])
        if self._fetched_commit(tag) == self.advertised[tag]:
            self._remember_source([tag])
            return self.advertised[tag]
        self._fetch([f"+refs/tags/{tag}:{MOVED}{tag}"], None)
        return self.repo.resolve(MOVED + tag)

    def accept_move(self, tag: str) -> None:
        if moved := self.repo.ref(MOVED + tag):
            update_refs(self.repo, f"update {TAGS}{tag} {moved}", f"delete {MOVED}{tag}")
            self._refs[tag] = moved
            self._remember_source([tag])

    def fetch_refs(self, refspecs: list[str]) -> None:
        self._fetch(refspecs, None)

    @cached_property
    def _refs(self) -> dict[str, str]:
        here, sources = without_credentials(self.url), self._sources()
        refs = {name.removeprefix(TAGS): oid for name, oid in self.repo.refs(TAGS).items()}
        return {tag: oid for tag, oid in refs.items() if sources.get(tag, here) == here}

    def _fetch(self, refspecs: list[str], depth: int | None) -> None:
        network.fetch(self.repo, self.url, refspecs, depth=depth, progress=self.progress)
        vars(self).pop("_refs", None)

    def _has(self, commit: str | None) -> bool:
        return commit is not None and self.repo.has_locally(commit)

    def _fetched_commit(self, tag: str) -> str:
        if commit := self.fetched(tag):
            return commit
        message = f"upstream's tag {tag} did not arrive as a commit"
        hint = "Check that the tag names a commit, and that upstream is no shallow clone."
        raise CannotTell(Rule.UPSTREAM_UNREACHABLE, message, hint)

    def _sources(self) -> dict[str, str]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._sources_file.read_bytes()))
        return {}

    def _remember_source(self, tags: list[str]) -> None:
        known = self._sources()
        updated = known | dict.fromkeys(tags, without_credentials(self.url))
        if updated != known and not self.repo.offline:
            self._sources_file.parent.mkdir(exist_ok=True)
            self._sources_file.write_text(json.dumps(updated))
            vars(self).pop("_refs", None)


def known_tags(repo: Repository) -> list[str]:
    """Names that upstream had when it was last asked."""
    names = {name.removeprefix(TAGS) for name in repo.refs(TAGS)}
    with suppress(OSError):
        names.update(decode((repo.state_dir / _TAG_NAMES).read_bytes()).split())
    return sorted(names)
