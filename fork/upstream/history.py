"""Upstream's git history: the refs that it advertises now, and those fetched into `refs/fork/`."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fork.findings import BadInput, CannotTell, Rule
from fork.git import network
from fork.git.log import Ancestry
from fork.git.network import ProgressLine, Unreachable
from fork.git.refs import update_refs
from fork.git.repository import Repository
from fork.git.scratch import CommitGraph
from fork.git.workfiles import store_state
from fork.lock import Base
from fork.paths import Places, decode, encode, is_ref_name
from fork.upstream.config import UpstreamConfig
from fork.urls import Url
from fork.wording import did_you_mean

# Each is under the upstream's own prefix.
TAGS = "tags/"
MOVED = "moved/"  # a tag's new target, until a maintainer accepts it
BRANCHES = "branches/"
SEARCHED = "upstream/"  # where the commits that criteria name are looked for
PULLS = "pulls/"  # the heads of the pull requests that criteria name
BASES = "bases/"  # commits that a branch or a tag was seen to reach

ONLINE = "Run the command without --offline."

_MANY_TAGS = 100  # git's time grows with the square of the refspecs
_SEARCHED_KEY = "searched refs"
_PULLS_KEY = "pull refs"
_TAG_NAMES = "tag-names"  # upstream's last listing, for shell completion alone

_WAS_DAMAGED = "some entries are lost"  # a ref that the log lacks may then be a stranger's


class History:
    def __init__(
        self,
        repo: Repository,
        url: Url,
        config: UpstreamConfig,
        progress: ProgressLine | None = None,
    ) -> None:
        self.repo, self.url, self.config, self.progress = repo, url, config, progress
        self.releases, self.places = config.releases, config.places
        self.branch, self.local_ancestry = config.branch, Ancestry(repo)
        self._log = FetchLog(repo, url, self.places)
        self._pulls_asked = set[str]()
        self._tags_at, self._moved_at, self._branches_at, self._searched_at, self._bases_at = (
            self.places.refs + kind for kind in (TAGS, MOVED, BRANCHES, SEARCHED, BASES)
        )

    @cached_property
    def advertised(self) -> dict[str, str]:
        """Each tag's commit, by upstream's word now. Offline: as it was fetched."""
        if self.repo.offline or not self.url:
            return {tag: commit for tag in self._refs if (commit := self.fetched(tag))}
        listed = network.list_refs(self.repo, self.url, "--tags")
        tags = {name.removeprefix("refs/tags/"): oid for name, oid in listed.items()}
        tags = {tag: oid for tag, oid in tags.items() if is_ref_name(tag)}
        with suppress(OSError):
            file = state_folder(self.repo, self.places) / _TAG_NAMES
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(encode("\n".join(tags)))
        return tags

    @cached_property
    def branches(self) -> dict[str, str]:
        """Each branch's tip, in the same way."""
        if self.repo.offline or not self.url:
            return self._fetched_branches()
        listed = network.list_refs(self.repo, self.url, "--heads")
        tips = {name.removeprefix("refs/heads/"): oid for name, oid in listed.items()}
        return {name: tip for name, tip in tips.items() if is_ref_name(name)}

    @cached_property
    def default_branch(self) -> str:
        return "" if self.repo.offline else network.default_branch(self.repo, self.url) or ""

    def tip(self, branch: str) -> str:
        if branch in self.branches:
            return self.branches[branch]
        if self.repo.offline or not self.url:
            raise Unreachable(self.url, f"its branch {branch} has not been fetched", hint=ONLINE)
        default = f"Its default is {self.default_branch}. " if self.default_branch else ""
        hint = (
            f"{did_you_mean(branch, self.branches) or default}Correct upstream.branch, or --follow."
        )
        raise BadInput(Rule.UNKNOWN_BRANCH, f"upstream has no branch {branch}", hint)

    @cached_property
    def graph(self) -> CommitGraph:
        return CommitGraph(self.repo, self.url, self.progress)

    def ancestry(
        self, base: Base | None = None, *, tags: Iterable[str] = (), branch: str | None = None
    ) -> Ancestry:
        """One that has all the past of these. Offline, it has what is here."""
        refs = {f"refs/tags/{tag}": self.advertised[tag] for tag in tags}
        refs |= {f"refs/heads/{branch}": self.tip(branch)} if branch else {}
        commits = {*refs.values(), *([base.commit] if base else [])}
        is_here = len(self.local_ancestry.times(commits)) == len(commits)
        if self.repo.offline or (is_here and self.repo.has_whole_history(*commits)):
            return self.local_ancestry
        wanted = list(refs) if len(refs) < _MANY_TAGS else ["refs/tags/*"]
        self.graph.fetch(wanted + (self._refs_that_reach(base) if base else []))
        ancestry = self.graph.ancestry
        if base and not ancestry.times([base.commit]):  # upstream has rewritten what reached it
            self.graph.fetch([base.commit])
        return ancestry

    def was_reached(self, commit: str, branch: str) -> bool:
        """Whether this URL's branch, or a tag, reached the commit when upstream was asked."""
        is_logged = self._log.lists(f"{commit} on {branch}")
        return is_logged and self.repo.ref(self._bases_at + commit) == commit

    def remember_reached(self, commit: str, branch: str) -> None:
        update_refs(self.repo, f"update {self._bases_at}{commit} {commit}")
        self._log.add([f"{commit} on {branch}"])

    def forget_reached(self, commit: str) -> None:
        """Its ref stays, since a sync away from it needs its files."""
        self._log.remove(f"{commit} on ")

    def fetch_branches(self, branches: list[str]) -> None:
        """With all of their past. A tip that has moved on since it was listed replaces that."""
        refs = {name: self._branches_at + name.replace("/", "%2F") for name in branches}
        here = self._under(self._branches_at)
        is_current = all(here.get(ref) == self.tip(name) for name, ref in refs.items())
        tips = [self.tip(name) for name in branches]
        if not (self.repo.offline or (is_current and self.repo.has_whole_history(*tips))):
            refspecs = [f"+refs/heads/{name}:{ref}" for name, ref in refs.items()]
            self.fetch_refs(refspecs, network.WHOLE_HISTORY if self.repo.is_shallow else None)
            here = self._under(self._branches_at)
            self.branches |= {name: here[ref] for name, ref in refs.items() if ref in here}
        self._log.add(f"branch {name}" for name in branches)

    def fetched(self, tag: str) -> str | None:
        """A tag that came from another URL, perhaps a stranger's, does not count."""
        return self.repo.find_commit(self._refs[tag]) if tag in self._refs else None

    def fetched_tips(self) -> set[str]:
        """All of upstream's history that is here, less what came from another URL."""
        searched = self._under(self._searched_at) if self._log.from_here([_SEARCHED_KEY]) else {}
        return {*self._refs.values(), *self._fetched_branches().values(), *searched.values()}

    def fetch_to_search(self, source: str, name: str) -> None:
        if not self._log.from_here([_SEARCHED_KEY]):
            update_refs(self.repo, *(f"delete {ref}" for ref in self._under(self._searched_at)))
            self._forget_refs()
            self._log.add([_SEARCHED_KEY])
        self.fetch_refs([f"+{source}:{self._searched_at}{name}"])

    def fetch_pull_heads(self, patterns: list[str]) -> dict[str, str]:
        """By their names at upstream. Offline, as they were fetched from this URL."""
        at = self.places.refs + PULLS
        if not self._log.from_here([_PULLS_KEY]):
            update_refs(self.repo, *(f"delete {ref}" for ref in self.repo.refs(at)))
            self._log.add([_PULLS_KEY])
        if not self.repo.offline and (fresh := sorted(set(patterns) - self._pulls_asked)):
            refspecs = [f"+{each}:{at}{each.removeprefix('refs/')}" for each in fresh]
            network.fetch(self.repo, self.url, refspecs, progress=self.progress)
            self._pulls_asked.update(fresh)
        return {f"refs/{name.removeprefix(at)}": oid for name, oid in self.repo.refs(at).items()}

    def fetch_history(self, *bases: Base) -> None:
        self.fetch([base.tag for base in bases if base.tag in self._refs], with_past=True)
        for base in () if self.repo.offline else bases:
            if not base.tag and not self.repo.has_whole_history(base.commit):
                self.fetch_refs(self._refs_that_reach(base), network.WHOLE_HISTORY)

    def fetch(self, tags: Iterable[str], *, with_past: bool = False) -> None:
        """Fetches the tags that are absent. `with_past` brings all the history of each."""
        tags = list(tags)
        absent = [tag for tag in tags if tag not in self._refs]
        if absent:
            # Where the commit is here already, a depth would cut history that the user has.
            is_thin = self.repo.is_shallow and not with_past
            wanted = [self.advertised[tag] for tag in absent if is_thin and tag in self.advertised]
            is_thin = is_thin and not self.local_ancestry.times(wanted)
            depth = 1 if is_thin else None
            refspecs = [f"+refs/tags/{tag}:{self._tags_at}{tag}" for tag in absent]
            if len(absent) > _MANY_TAGS + len(unwanted := self.advertised.keys() - set(absent)):
                spared = sorted(unwanted | self._refs.keys())
                refspecs = [
                    f"+refs/tags/*:{self._tags_at}*",
                    *(f"^refs/tags/{tag}" for tag in spared),
                ]
            self.fetch_refs(refspecs, depth)
            self._remember_source(absent)
        if with_past and self.repo.is_shallow and not self.repo.offline:
            commits = {tag: commit for tag in tags if (commit := self.fetched(tag))}
            if not self.repo.has_whole_history(*commits.values()) and (
                cut := [f"refs/tags/{tag}" for tag in commits if tag in self.advertised]
            ):
                self.fetch_refs(cut, network.WHOLE_HISTORY)

    def fetch_current(self, tag: str) -> str:
        """The commit that upstream names now. A tag that moved is kept apart from the old one."""
        self.fetch([tag])
        if self._fetched_commit(tag) == self.advertised[tag]:
            self._remember_source([tag])
            return self.advertised[tag]
        self.fetch_refs([f"+refs/tags/{tag}:{self._moved_at}{tag}"])
        return self.repo.resolve(self._moved_at + tag)

    def accept_move(self, tag: str) -> None:
        if moved := self.repo.ref(self._moved_at + tag):
            update_refs(
                self.repo, f"update {self._tags_at}{tag} {moved}", f"delete {self._moved_at}{tag}"
            )
            self._forget_refs()
            self._remember_source([tag])

    def fetch_refs(self, refspecs: list[str], depth: int | None = None) -> None:
        network.fetch(self.repo, self.url, refspecs, depth=depth, progress=self.progress)
        self._forget_refs()

    def _forget_refs(self) -> None:
        for name in ("_refs", "_listing"):
            vars(self).pop(name, None)

    @cached_property
    def _listing(self) -> dict[str, str]:
        return self.repo.refs(self._tags_at, self._branches_at, self._searched_at)

    def _under(self, prefix: str) -> dict[str, str]:
        return {name: oid for name, oid in self._listing.items() if name.startswith(prefix)}

    @cached_property
    def _refs(self) -> dict[str, str]:
        refs = {
            name.removeprefix(self._tags_at): oid
            for name, oid in self._under(self._tags_at).items()
        }
        return {tag: refs[tag] for tag in self._log.from_here(refs)}

    def _fetched_branches(self) -> dict[str, str]:
        here = self._under(self._branches_at).items()
        tips = {ref.removeprefix(self._branches_at).replace("%2F", "/"): oid for ref, oid in here}
        return {name: tip for name, tip in tips.items() if self._log.from_here([f"branch {name}"])}

    def _refs_that_reach(self, base: Base) -> list[str]:
        if base.tag and self.advertised.get(base.tag) == base.commit:
            return [f"refs/tags/{base.tag}"]
        if base.in_tag in self.advertised:
            return [f"refs/tags/{base.in_tag}"]
        return [f"refs/heads/{base.branch}" if base.branch in self.branches else base.commit]

    def _fetched_commit(self, tag: str) -> str:
        if commit := self.fetched(tag):
            return commit
        message = f"upstream's tag {tag} did not arrive as a commit"
        hint = "Check that the tag names a commit, and that upstream is no shallow clone."
        raise CannotTell(Rule.UPSTREAM_UNREACHABLE, message, hint)

    def _remember_source(self, tags: list[str]) -> None:
        self._log.add(tags)
        vars(self).pop("_refs", None)


def known_tags(repo: Repository, places: Places) -> list[str]:
    """Names that upstream had when it was last asked."""
    names = {name.removeprefix(places.refs + TAGS) for name in repo.refs(places.refs + TAGS)}
    with suppress(OSError):
        names.update(decode((state_folder(repo, places) / _TAG_NAMES).read_bytes()).split())
    return sorted(names)


def state_folder(repo: Repository, places: Places) -> Path:
    return repo.state_dir / "upstreams" / places.name if places.name else repo.state_dir


class FetchLog:
    """Which URL each fetched ref came from. What a stranger's URL gave proves nothing.

    Its keys are tags' names, and for other things phrases, which no tag can be named."""

    def __init__(self, repo: Repository, url: Url, places: Places) -> None:
        self._repo, self._url = repo, url.public
        self._file = state_folder(repo, places) / "tag-sources.json"

    def lists(self, key: str) -> bool:
        return self._read().get(key) == self._url

    def from_here(self, keys: Iterable[str]) -> list[str]:
        """Offline, that includes what the log does not know, such as refs that were copied in."""
        urls = self._read()
        unknown = self._url if self._repo.offline and _WAS_DAMAGED not in urls else None
        return [key for key in keys if urls.get(key, unknown) == self._url]

    def add(self, keys: Iterable[str]) -> None:
        self._write(self._read() | dict.fromkeys(keys, self._url))

    def remove(self, start: str) -> None:
        pairs = self._read().items()
        self._write({k: url for k, url in pairs if not (k.startswith(start) and url == self._url)})

    def _write(self, updated: dict[str, str]) -> None:
        if updated != self._read() and not self._repo.offline:
            store_state(self._file, updated)

    def _read(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._file.read_bytes()))
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError):
            return {_WAS_DAMAGED: ""}


def unreached(branch: str | None) -> str:
    if branch:
        return f"neither upstream's {branch} nor any of its tags"
    return "no branch or tag of upstream's"
