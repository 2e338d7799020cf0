"""Upstream's tags: what it advertises now, and what was fetched into `refs/fork/tags/`."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from fork.git import network
from fork.git.network import ProgressLine
from fork.git.refs import update_refs
from fork.git.repository import Repository
from fork.model.errors import BadInput, CannotTell
from fork.model.findings import Rule
from fork.model.lock import Base
from fork.model.paths import decode, encode
from fork.model.releases import Releases, is_tag_name
from fork.model.urls import without_credentials
from fork.model.wording import excerpt, nearest

TAGS = "refs/fork/tags/"
MOVED = "refs/fork/moved/"  # a tag's new target, until a maintainer accepts it
LATEST = "latest"

_TAG_NAMES = "tag-names"  # upstream's last listing, for shell completion alone


class Upstream:
    def __init__(
        self, repo: Repository, url: str, releases: Releases, progress: ProgressLine | None = None
    ) -> None:
        self.repo, self.url, self.releases, self.progress = repo, url, releases, progress
        self._sources_file = repo.state_dir / "tag-sources.json"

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
        return self.repo.find_commit(self._refs[tag]) if tag in self._refs else None

    def came_from_elsewhere(self, tag: str) -> bool:
        """Whether the tag was fetched from another URL, perhaps one that a stranger chose."""
        here = without_credentials(self.url)
        return self._sources().get(tag, here) != here

    def name(self, wanted: str) -> str:
        """The tag that a user means, which may be `latest`."""
        if wanted == LATEST:
            if releases := self.releases.ordered(self.advertised):
                return releases[-1]
            hint = "Set upstream.tags in fork/config.yaml to match upstream's releases."
            raise BadInput(Rule.UNKNOWN_TAG, "upstream has no tag that is a final release", hint)
        require_tag_name(wanted)
        if wanted in self.advertised:
            return wanted
        if self.repo.offline:
            raise not_fetched(wanted)
        raise unknown_tag(wanted, self.advertised, self.releases)

    def base(self, wanted: str, *, history: bool = False) -> Base:
        """A tag to look at: as it was fetched before, or fetched now."""
        tag = wanted if wanted != LATEST and self.fetched(wanted) else self.name(wanted)
        self.fetch([tag], history=history)
        return Base(tag, self._fetched_commit(tag))

    def fetch(self, tags: Iterable[str], *, history: bool = False) -> None:
        """Fetches the tags that are absent. With `history`, each gets all of its past."""
        tags = list(tags)
        absent = [tag for tag in tags if tag not in self._refs]
        if absent:
            # Where the commit is here already, a depth would cut history that the user has.
            is_thin = self.repo.is_shallow and not history
            is_thin = is_thin and not any(self._has(self.advertised.get(tag)) for tag in absent)
            depth = 1 if is_thin else None
            self._fetch([f"refs/tags/{tag}:{TAGS}{tag}" for tag in absent], depth)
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
        if self.fetched(tag) == self.advertised[tag]:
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
        return {name.removeprefix(TAGS): oid for name, oid in self.repo.refs(TAGS).items()}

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


def known_tags(repo: Repository) -> list[str]:
    """Names that upstream had when it was last asked."""
    names = {name.removeprefix(TAGS) for name in repo.refs(TAGS)}
    with suppress(OSError):
        names.update(decode((repo.state_dir / _TAG_NAMES).read_bytes()).split())
    return sorted(names)


def require_tag_name(name: str) -> None:
    if not is_tag_name(name):
        hint = "Name one of upstream's tags, such as v1.2.0."
        raise BadInput(Rule.UNKNOWN_TAG, f"{excerpt(name)} cannot be a tag's name", hint)


def unknown_tag(wanted: str, tags: Iterable[str], releases: Releases) -> BadInput:
    tags = list(tags)
    guesses = nearest(wanted, tags, most=3, cutoff=0.5) or releases.ordered(tags)[-3:]
    hint = f"The nearest are: {', '.join(guesses)}." if guesses else "Check upstream's URL."
    return BadInput(Rule.UNKNOWN_TAG, f"upstream has no tag {wanted}", hint)


def not_fetched(tag: str) -> CannotTell:
    message = f"upstream's tag {tag} has not been fetched"
    return CannotTell(Rule.TAG_NOT_FETCHED, message, "Run the command without --offline.")
