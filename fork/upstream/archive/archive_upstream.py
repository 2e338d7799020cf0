"""Each release is a commit without parents, whose id depends on the archive's files alone.

If there is a URL too, `history` is that repository's, and none of its commits is a base.
"""

import tempfile
from collections import Counter
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote

from fork.commands import Command
from fork.findings import BadInput, CannotTell, Rule
from fork.git.merging import scratch_commit
from fork.git.network import ProgressLine, Unreachable
from fork.git.refs import update_refs
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.lock import Base
from fork.paths import is_ref_name, parents
from fork.upstream import order
from fork.upstream.archive.registry import Release, list_releases, save
from fork.upstream.archive.unpacking import unpack
from fork.upstream.config import UpstreamConfig
from fork.upstream.families import Releases
from fork.upstream.history import ONLINE, FetchLog
from fork.upstream.protocol import LATEST, Resolved, Upstream
from fork.upstream.tag_names import read_tag
from fork.urls import Url
from fork.wording import did_you_mean, excerpt

ARCHIVES = "archives/"  # under the upstream's refs: VERSION/SHA256
MESSAGE = "The files of an archive"  # part of each commit's id, which locks hold


class ArchiveUpstream(Upstream):
    def __init__(
        self,
        repo: Repository,
        url: Url,
        config: UpstreamConfig,
        progress: ProgressLine | None = None,
    ) -> None:
        super().__init__(repo, url, config, progress)
        assert config.archive
        self._archive, self._progress = config.archive, progress or (lambda _: None)
        self._log = FetchLog(repo, self._archive.public, self.places)
        self._asked: dict[str, Base | None] = {}
        self._in_use: Tree | None = None  # the files of the base that was asked for first

    def releases(self, like: str = "") -> list[str]:
        """Oldest first. Offline, those that were fetched."""
        if self.repo.offline:
            versions = list(self._fetched())
        elif self._archive.package:
            versions = [name for name, each in self._listed.items() if not each.is_yanked]
        elif self.url:
            family = self.config.releases.family(self._tag_of(like) or "", self.history.advertised)
            versions = [self._version_of(name.tag) for name in family.releases]
        else:
            message = (
                "cannot tell which releases there are, since an archive's URL does not list them"
            )
            hint = f"Name one, as in `{Command('sync VERSION')}`, or set upstream.url for its tags."
            raise order.Unordered(Rule.TAGS_UNORDERED, message, hint, self.places.config)
        return [name.tag for name in self._names.family(like, set(versions)).releases]

    def newer_than(self, base: Base) -> list[str]:
        if not (self._archive.package or self.repo.offline) and (tag := self._tag_of(base.tag)):
            newer = order.newer_than(self.history, Base(tag, self.history.advertised[tag]))
            return list(dict.fromkeys(map(self._version_of, newer)))
        releases = self.releases(base.tag)
        if read_tag(base.tag) is None:
            message = f"cannot tell which releases come after {base.tag}, which is no version"
            raise order.Unordered(Rule.TAGS_UNORDERED, message, "Name the one that you want.")
        return [name for name in releases if self._is_before(base.tag, name)]

    def known_newer_than(self, base: Base) -> list[str]:
        with suppress(order.Unordered):
            return self.newer_than(base)
        return []

    def older_than(self, base: Base) -> list[str]:
        with suppress(order.Unordered):
            return [x for x in reversed(self.releases(base.tag)) if self._is_before(x, base.tag)]
        return []

    def is_downgrade(self, old: Base, new: Base) -> bool:
        return self._is_before(new.tag, old.tag)

    def resolve(
        self, name: str, after: Base | None = None, *, ask: bool = False, any_branch: bool = False
    ) -> Resolved:
        if name == LATEST:
            names = self.newer_than(after) if after else self.releases()
            if after and not names:
                return Resolved(after, "upstream")
            name = names[-1] if names else name
        is_a_tag = self.url or "{tag}" not in self._archive.source.address
        version = self._version_of(name) if is_a_tag else name
        if not is_ref_name(version):
            hint = "Name one of upstream's versions, such as 1.2.0."
            raise BadInput(Rule.UNKNOWN_TAG, f"{excerpt(name)} cannot be a version", hint)
        resolved = self.confirm(Base(version, ""), ask=ask)
        if resolved.witness == "denied":
            hint = "Check the version, and upstream.archive."
            hint = did_you_mean(version, self._listed) + hint if self._archive.package else hint
            message = f"{self._archive.source} has no archive of {version}"
            raise BadInput(Rule.UNKNOWN_TAG, message, hint)
        is_listed = self._archive.package and resolved.witness == "upstream"
        if is_listed and self._listed[version].is_yanked:
            warning = Rule.RELEASE_YANKED.warning(f"{version} is yanked", "Prefer another release.")
            return resolved._replace(findings=[warning])
        return resolved

    def confirm(
        self, lock: Base, *, ask: bool, branch: str | None = None, by_tags: bool = True
    ) -> Resolved:
        resolved = self._confirm(lock, ask=ask)
        if resolved.witness != "denied":
            self._in_use = self._in_use or self.tree(resolved.base)
        return resolved

    def _confirm(self, lock: Base, *, ask: bool) -> Resolved:
        if lock.commit and not lock.sha256:
            message = "names a commit of git, but upstream is an archive"
            hint = f"Delete it, and run `{Command('init --base VERSION')}`."
            raise BadInput(Rule.BAD_LOCK, message, hint, self.places.lock)
        known = self._fetched().get(lock.tag)
        if known and (self.repo.offline or not ask):
            return Resolved(known, "fetched-ref")
        if self.repo.offline:
            if lock.commit and self.repo.find_commit(lock.commit) == lock.commit:
                return Resolved(lock, "lock")
            message = f"the archive of {lock.tag} has not been fetched"
            raise CannotTell(Rule.TAG_NOT_FETCHED, message, ONLINE)
        if lock.tag not in self._asked:
            self._asked[lock.tag] = self._download(lock.tag, known)
        if (now := self._asked[lock.tag]) is None:
            return Resolved(lock, "denied", known)
        if not known:
            self.accept_move(now)
        return Resolved(now, "upstream", known if known != now else None)

    def accept_move(self, base: Base) -> None:
        self._log.remove(f"archive {base.tag}/")
        self._log.add([f"archive {base.tag}/{base.sha256}"])

    def fetch_with_history(self, old: Base, name: str) -> None:
        """Each is a download of its own."""

    def fetch_history(self, *bases: Base) -> None:
        with suppress(Unreachable):  # the archives are enough for a sync
            tags = [tag for base in bases if (tag := self._tag_of(base.tag))]
            self.history.fetch(tags, with_past=True)

    def in_history(self, base: Base) -> Base | None:
        if base.commit and not base.sha256:
            return base
        with suppress(Unreachable):
            if tag := self._tag_of(base.tag):
                self.history.fetch([tag], with_past=True)
                return Base(tag, self.history.fetched(tag) or "")
        return None

    def folder_in(self, commit: str) -> str:
        """The one with most of the archive's files under the same names, as src/ for a wheel."""
        ours = self._in_use
        if ours is None or self.repo.commit(commit).message.strip() == MESSAGE:
            return ""
        votes = Counter({"": 0})
        for path, item in Tree.of(self.repo, commit).walk():
            for folder in ["", *parents(path)]:
                if found := ours.get(path.removeprefix(f"{folder}/") if folder else path):
                    votes[folder] += 1 + (found == item)
        return votes.most_common(1)[0][0]

    @property
    def _names(self) -> Releases:
        """`upstream.tags` speaks of git's tags if there are any, and else of the versions."""
        return Releases() if self.url else self.config.releases

    @cached_property
    def _listed(self) -> dict[str, Release]:
        return list_releases(self._archive)

    def _is_before(self, earlier: str, later: str) -> bool:
        family, names = self._names.family(later, [earlier, later]), map(read_tag, (earlier, later))
        first, second = names
        return bool(first and second and family.rank(first) < family.rank(second))

    def _version_of(self, name: str) -> str:
        return self.config.releases.version_text(name)

    def _tag_of(self, version: str) -> str | None:
        """Where several components have that version, the one whose tags are the usual ones."""
        tags, releases = self.history.advertised, self.config.releases
        found = [tag for tag in releases.matching(tags) if self._version_of(tag) == version]
        if len({tags[tag] for tag in found}) > 1:
            usual = {name.tag for name in releases.family("", tags).members}
            found = [tag for tag in found if tag in usual]
        return min(found) if len({tags[tag] for tag in found}) == 1 else None

    def _fetched(self) -> dict[str, Base]:
        """From this very source, by version."""
        at = self.places.refs + ARCHIVES
        commits = {ref.removeprefix(at): oid for ref, oid in self.repo.refs(at).items()}
        return {
            version: Base(version, oid, sha256=digest)
            for name, oid in commits.items()
            for version, _, digest in [name.rpartition("/")]
            if self._log.lists(f"archive {name}")
        }

    def _download(self, version: str, known: Base | None) -> Base | None:
        if (release := self._release(version)) is None:
            return None
        if known and ("sha256", known.sha256) in release.hashes:
            return known
        with tempfile.TemporaryFile() as file:
            if (digest := save(release, file, version, self._progress)) is None:
                return None
            if known and digest == known.sha256:
                return known
            commit = scratch_commit(unpack(self.repo, file, version), [], MESSAGE)
        update_refs(self.repo, f"update {self.places.refs}{ARCHIVES}{version}/{digest} {commit}")
        return Base(version, commit, sha256=digest)

    def _release(self, version: str) -> Release | None:
        if self._archive.package:
            return self._listed.get(version)
        address = self._archive.source.address
        tag = self._tag_of(version) if self.url and "{tag}" in address else version
        if tag is None:
            return None
        address = address.replace("{version}", quote(self._version_of(version), safe="+"))
        return Release(Url(address.replace("{tag}", quote(tag, safe="+/"))))
