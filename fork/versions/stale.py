"""Finds the hashes that stay while their version moves. It judges two trees, whoever made them."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from fork.core.fork import Fork, read_texts
from fork.core.source import Source
from fork.core.upgrade import Upgrade
from fork.model.config import Config
from fork.model.findings import Finding, Rule
from fork.model.lock import Base
from fork.model.paths import Item
from fork.model.release_config import RELEASE, NamedValue
from fork.model.text import TextFile
from fork.versions.hashes import Hashes
from fork.versions.placeholders import Values, placeholders
from fork.versions.sites import files_of, occurrences, values_of


class _Bound(NamedTuple):
    digest: str
    version: str
    path: str
    line: int  # of the hash


class _Place(NamedTuple):
    """Where a site's value is written."""

    file: TextFile
    hashes: Hashes
    start: int
    version: str

    def bound(self) -> Iterator[_Bound]:
        for each in self.hashes.bound_to(self.start, self.start + len(self.version)):
            line = self.file.line_at(each.written_at)
            yield _Bound(each.digest, self.version, self.file.path, line)


class _Stale(NamedTuple):
    was: str
    now: _Bound

    def finding(self, hint: str) -> Finding:
        digest, version, path, line = self.now
        message = f"the hash {digest[:12]}... is that of {self.was}, not of {version}"
        return Rule.VERSION_HASH_STALE.error(message, hint, path, line).named(path)


def stale_hashes(upgrade: Upgrade, is_judged: Callable[[str], bool]) -> list[Finding]:
    old, new, findings = upgrade.old, upgrade.new, []
    for stale in _stale(old, new, upgrade.config, upgrade.source):
        digest, version, path, _ = stale.now
        if is_judged(path) and not new.commit.startswith(digest):  # two tags may share a commit
            known = f", {new.commit}," if old.base.commit.startswith(digest) else ""
            hint = (
                f"Commit the hash of {version}{known} right after a sync that waives this, or "
                "have a `regenerate` rule write it."
            )
            findings.append(stale.finding(hint))
    return findings


def hashes_left_by_set(fork: Fork, config: Config, source: Source) -> list[Finding]:
    return [
        each.finding(f"Write {each.now.version} and its hash there by hand.")
        for each in _stale(fork, fork.base, config, source)
    ]


def _stale(old: Fork, base: Base, config: Config, source: Source) -> Iterator[_Stale]:
    """One for each place, since a requirement may have a hundred hashes."""
    was, now = placeholders(old.config, old.base), placeholders(config, base)
    earlier = {named.name: named for named in old.config.release.values}
    for named in config.release.values:
        former = named._replace(value=earlier.get(named.name, named).value)
        before, after = values_of(former, was), values_of(named, now)
        keys = ("tag", "version") if named.name == RELEASE else ("value",)
        left, reached = ({each[key] for key in keys} for each in (before, after))
        if "" in left | reached:
            continue
        ours = left | reached
        # The new release's folder may be there already, and its sites move too.
        moved = {
            bound.digest: bound.version
            for release in ([was] if was == now else [was, now])
            for place in _places(old, named, before, release, old.owned, ours)
            if place.version not in reached
            for bound in place.bound()
        }
        stale = {}
        for place in _places(old, named, after, now, source.owned, ours) if moved else ():
            kept = (x for x in place.bound() if moved.get(x.digest, x.version) != x.version)
            if first := next(kept, None):
                stale[first.path, first.line] = _Stale(moved[first.digest], first)
        yield from stale.values()


def _places(
    fork: Fork,
    named: NamedValue,
    values: Values,
    release: Values,
    owned: Mapping[str, Item],
    ours: set[str],
) -> Iterator[_Place]:
    sites = {site: set(files_of(site, fork.config, release, owned)) for site in named.sites}
    files = {path: owned[path] for paths in sites.values() for path in paths}
    for path, content in read_texts(fork.tree, files).items():
        file = TextFile(content, path)
        hashes = Hashes(file.text, ours)
        for site in (site for site, paths in sites.items() if path in paths):
            for each in occurrences(site, values, file.text):
                yield _Place(file, hashes, each.start, each.text)
