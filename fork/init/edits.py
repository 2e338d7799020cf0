"""Records a fork's modified files as `edit` entries, with rationales from its commits."""

from collections import Counter

from fork.core.series import read_series
from fork.git import log
from fork.init.existing import ExistingFork
from fork.init.splitting import MAX_FOLLOWED_PATHS
from fork.ledger.covering import cover_edited
from fork.model.criteria import FOR_GOOD
from fork.model.ledger import EDIT, OWN, PLACEHOLDER_RATIONALE, Entry
from fork.model.paths import Changes
from fork.model.patterns import Pattern
from fork.model.wording import count, printable

MAX_COMMITS = 5000
MAX_SUBJECTS = 2
MAX_SUBJECT_LENGTH = 72


def edit_entries(found: ExistingFork) -> list[Entry]:
    """A file that one of the fork's patches touches stays that patch's."""
    if found.edits != "ledger":
        return []
    patches = read_series(found.tree, found.places, found.upstream.url).patches
    patched = {path for patch in patches for path in patch.paths}
    modified = {path: change for path, change in found.modified.items() if path not in patched}
    edited = {path for path, change in modified.items() if change.is_edit}
    patterns = [(EDIT, each) for each in cover_edited(found.view, edited, found.places.take.holds)]
    patterns += [(OWN, Pattern(path)) for path in sorted(modified.keys() - edited)]
    commits = _commits_by_path(found, modified)
    return [
        Entry(kind, pattern, FOR_GOOD, _rationale(found, pattern, commits))
        for kind, pattern in patterns
    ]


def _commits_by_path(found: ExistingFork, modified: Changes) -> dict[str, list[str]]:
    """The fork's own, oldest first. An earlier merge may have brought a release branch's too."""
    if not 0 < len(modified) <= MAX_FOLLOWED_PATHS:
        return {}
    upstreams = [f"^{tip}" for tip in {found.base.commit, *found.upstream.fetched_tips()}]
    flags = ("--no-merges", "--topo-order", f"-{MAX_COMMITS}")
    oids = [each.oid for each in log.logged(found.repo, [found.head, *upstreams], *flags)]
    by_path: dict[str, list[str]] = {}
    for oid, changes in log.changes_by_commit(found.repo, oids[::-1], modified).items():
        for path in changes:
            by_path.setdefault(path, []).append(oid)
    return by_path


def _rationale(found: ExistingFork, pattern: Pattern, commits: dict[str, list[str]]) -> str:
    """The subjects of the commits that touch most of its files, and of those the earliest."""
    paths = [pattern.prefix] if pattern.is_literal else filter(pattern.matches, commits)
    touching = Counter(oid for path in paths for oid in commits.get(path, ()))
    messages = (found.repo.commit(oid).message.strip() for oid, _ in touching.most_common())
    subjects = dict.fromkeys(" ".join(text.partition("\n")[0].split()) for text in messages)
    shown = [_shortened(subject) for subject in subjects if subject]
    if len(shown) > MAX_SUBJECTS:
        shown[MAX_SUBJECTS:] = [f"and {count(len(shown) - MAX_SUBJECTS, 'more commit')}"]
    return "; ".join(shown) or PLACEHOLDER_RATIONALE


def _shortened(subject: str) -> str:
    is_long = len(subject) > MAX_SUBJECT_LENGTH
    return printable(subject[: MAX_SUBJECT_LENGTH - 3] + "..." if is_long else subject)
