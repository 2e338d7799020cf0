"""Whether an advisory's ranges include a base: by version, or for a commit, by history."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal

from fork.advisories.records import Advisory, Package, Range, Version
from fork.criteria.history.contains import fetch_commits, resolve_change
from fork.git.network import Unreachable
from fork.lock import Base
from fork.paths import is_commit_id
from fork.upstream.order import Unordered
from fork.upstream.protocol import Upstream

# "leaving": the last release before the commit is affected, and a later one is not.
Place = Literal["in", "leaving", "unknown", "out"]


class Releases:
    """Upstream's, by the package's versions."""

    def __init__(self, upstream: Upstream, package: Package) -> None:
        self.upstream, self.package = upstream, package

    def version_of(self, name: str) -> str:
        return self.upstream.config.releases.version_text(name)

    def _key(self, text: str) -> Version | None:
        return self.package.version(text, as_semver=bool(self.package.repository))

    @cached_property
    def names(self) -> list[str]:
        """Oldest first."""
        with suppress(Unreachable, Unordered):
            known = [
                (key, x) for x in self.upstream.releases() if (key := self._key(self.version_of(x)))
            ]
            return [name for _, name in sorted(known, key=lambda pair: pair[0])]
        return []

    def name_of(self, version: str) -> str | None:
        return self._by_version.get(self._key(version) or version)

    @cached_property
    def _by_version(self) -> dict[object, str]:
        return {self._key(self.version_of(name)): name for name in self.names}

    def includes(self, advisory: Advisory, version: str) -> bool | None:
        """None where it cannot be told from the version."""
        ours = self._key(version)
        listed = {self.version_of(each) for each in advisory.versions}
        if version in listed or (ours and any(self._key(each) == ours for each in listed)):
            return True
        answers = [self._in_range(each, version) for each in advisory.ranges if each.type != "GIT"]
        if not answers:
            return False if listed and ours and not advisory.ranges else None
        return True if any(answers) else None if None in answers else False

    def _in_range(self, span: Range, text: str) -> bool | None:
        """As OSV's schema says to evaluate one."""

        def key(value: str) -> Version | None:
            is_semver = span.type == "SEMVER" and self.package.type not in ("golang", "pypi")
            return self.package.version(value, as_semver=is_semver)

        named = [(kind, key(x)) for kind, x in span.events if (kind, x) not in _UNBOUNDED]
        events = [(version, kind) for kind, version in named if version]
        if (ours := key(text)) is None or len(events) < len(named):
            return None
        limits = [version for version, kind in events if kind == "limit"]
        if limits and ("limit", "*") not in span.events and all(ours >= x for x in limits):
            return False
        is_in = ("introduced", "0") in span.events
        # Where one range ends with the version that begins the next, that version is affected.
        for version, kind in sorted(events, key=lambda x: (x[0], _ORDER.get(x[1], 0))):
            if kind == "introduced" and ours >= version:
                is_in = True
            elif (kind == "fixed" and ours >= version) or (
                kind == "last_affected" and ours > version
            ):
                is_in = False
        return is_in

    def fixed_versions(self, advisory: Advisory, after: str) -> list[str]:
        """The first of each later line that is not affected, nearest first."""
        spans = [each for each in advisory.ranges if each.type != "GIT"]
        texts = [value for each in spans for value in each.values("fixed")]
        if not texts and any(each.values("last_affected") for each in spans):
            texts = [self.version_of(name) for name in self.names]
        later = self.later(texts, after)
        safe = [text for text in later if self.includes(advisory, text) is False]
        return safe if any(each.values("fixed") for each in spans) else safe[:1]

    def later(self, texts: list[str], after: str) -> list[str]:
        start, keys = self._key(after), {key: x for x in texts if (key := self._key(x))}
        return [keys[key] for key in sorted(keys) if start is None or key > start]

    def was_fixed_by(self, advisory: Advisory, version: str) -> bool:
        """Whether the fault is older than this version, which does not have it."""
        spans = [each for each in advisory.ranges if each.type != "GIT"]
        ends = [value for each in spans for value in each.values("fixed", "last_affected")]
        return not spans or len(self.later(ends, version)) < len(self.later(ends, ""))


_UNBOUNDED = (("introduced", "0"), ("limit", "*"))
_ORDER = {"fixed": 0, "introduced": 1, "last_affected": 2}


class Placing:
    def __init__(self, releases: Releases, base: Base) -> None:
        self._releases, self._upstream, self._base = releases, releases.upstream, base

    @cached_property
    def version(self) -> str:
        """For a commit, that of the last release in its past."""
        name = self._base.tag or next(reversed(self._neighbours[0]), "")
        return self._releases.version_of(name)

    def of(self, advisory: Advisory) -> Place:
        releases = self._releases
        if not any(each.type != "GIT" for each in advisory.ranges) and advisory.ranges:
            is_listed = self._base.tag and releases.includes(advisory, self.version)
            return "in" if is_listed else self._by_commits(advisory)
        before = releases.includes(advisory, self.version) if self.version else None
        if self._base.tag or before is None:
            return "unknown" if before is None else "in" if before else "out"
        # With no release after it yet, any that is still to come may be the next.
        events = [
            value for each in advisory.ranges if each.type != "GIT" for _, value in each.events
        ]
        following = list(map(releases.version_of, self._neighbours[1][:1]))
        following = following or releases.later(events, self.version)
        if all(releases.includes(advisory, each) == before for each in following):
            return "in" if before else "out"
        return "leaving" if before else "unknown"

    @cached_property
    def _neighbours(self) -> tuple[list[str], list[str]]:
        """The releases in the commit's past, and those that descend from it."""
        history, names, commit = self._upstream.history, self._releases.names, self._base.commit
        with suppress(Unreachable):
            ancestry = history.ancestry(self._base, tags=names)
            commits = {history.advertised[name] for name in names}
            past = {commit, *ancestry.ancestors_among(commits, commit)}
            future = {commit, *ancestry.descendants_among(commits, commit)}
            before, after = (
                [x for x in names if history.advertised[x] in y] for y in (past, future)
            )
            return before, after
        return [], []

    def _by_commits(self, advisory: Advisory) -> Place:
        places = set(self._places_in(advisory))
        order: tuple[Place, ...] = ("in", "leaving", "unknown", "out")
        return min(places, key=order.index)

    def _places_in(self, advisory: Advisory) -> Iterator[Place]:
        upstream, repo = self._upstream, self._upstream.repo
        base = upstream.in_history(self._base)
        for span in advisory.ranges:
            ids = [value for kind, value in span.events if (kind, value) not in _UNBOUNDED]
            with suppress(Unreachable):
                upstream.fetch_history(self._base)
                fetch_commits(upstream, filter(is_commit_id, ids))
            oids = {
                each: resolve_change(repo, each) if is_commit_id(each) else None for each in ids
            }
            if not (base and all(oids.values()) and repo.has_whole_history(base.commit)):
                yield "unknown"
                continue
            past = {x for x, oid in oids.items() if oid and repo.is_ancestor(oid, base.commit)}
            starts, last = span.values("introduced"), span.values("last_affected")
            ends = [x for x in (*span.values("fixed"), *last) if x in past]
            ends = [x for x in ends if x not in last or oids[x] != base.commit]
            is_open = any(
                not any(x == "0" or repo.is_ancestor(oids[x] or "", oids[y] or "") for y in ends)
                for x in starts
                if x in past or x == "0"
            )
            # On another branch, a backport may have brought the fix.
            yield "leaving" if is_open and span.values("fixed") else "in" if is_open else "out"
