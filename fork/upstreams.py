"""Which upstreams a repository has, and which of them a command is about."""

from collections.abc import Iterable

from fork.findings import BadInput, Finding, Rule
from fork.git.index import Index
from fork.git.repository import Repository
from fork.git.trees import Tree, upstreams_in
from fork.paths import ROOT_UPSTREAM, TOOL_FOLDER, UPSTREAM_NAME, UPSTREAMS, Places
from fork.wording import did_you_mean, excerpt


def named(label: str) -> Places:
    if label == ROOT_UPSTREAM:
        return Places()
    if not UPSTREAM_NAME.fullmatch(label):
        hint = f"A name has letters, digits, '_', '-' and '.', and is a folder in {UPSTREAMS}/."
        raise BadInput(Rule.UNKNOWN_UPSTREAM, f"{excerpt(label)} cannot name an upstream", hint)
    return Places(label)


def in_commits(repo: Repository, *revisions: str) -> list[Places]:
    commits = filter(None, map(repo.find_commit, revisions))
    return _distinct(each for commit in commits for each in upstreams_in(Tree.of(repo, commit)))


def in_index(repo: Repository) -> list[Places]:
    paths = Index(repo).entries(TOOL_FOLDER).keys()
    names = {path.split("/")[2] for path in paths if path.startswith(UPSTREAMS + "/")}
    return _distinct(x for x in map(Places, {"", *names}) if not paths.isdisjoint(x.essentials))


def in_checkout(repo: Repository) -> list[Places]:
    """With HEAD's, which a sparse checkout may leave out."""
    top, found = repo.top, in_commits(repo, "HEAD")
    if top is None:
        return found
    names = ["", *(folder.name for folder in top.glob(f"{UPSTREAMS}/*"))]
    here = [x for x in map(Places, names) if any((top / path).is_file() for path in x.essentials)]
    return _distinct([*found, *here])


def chosen(present: list[Places], label: str | None) -> list[Places]:
    """Where there is none, it is the root's files that are missing."""
    if label is None:
        return present or [Places()]
    places, labels = named(label), [each.label for each in present]
    if present and label not in labels:
        hint = f"{did_you_mean(label, labels)}The upstreams here are: {', '.join(labels)}"
        raise BadInput(Rule.UNKNOWN_UPSTREAM, f"there is no upstream {excerpt(label)}", hint)
    return [places]


def only_one(candidates: list[Places]) -> Places:
    if len(candidates) > 1:
        labels = ", ".join(each.label for each in candidates)
        hint = f"Put `-u NAME` before the command. The upstreams are: {labels}"
        raise BadInput(Rule.BAD_USAGE, "this repository has several upstreams", hint)
    return candidates[0]


def untrusted(
    repo: Repository, places: Places, present: list[Places], revision: str
) -> list[Finding]:
    """Under a new name an upstream would escape the URL that the trusted revision gives it."""
    trusted = {each.label for each in in_commits(repo, revision)}
    gone = sorted(trusted - {each.label for each in present})
    if places.label in trusted or not gone:
        return []
    message = f"names its own URL: the trusted revision has no such upstream, but has {gone[0]}"
    return [Rule.LOCK_UNVERIFIED.warning(message, "See that the URL is right.", places.config)]


def _distinct(found: Iterable[Places]) -> list[Places]:
    return [named(name) if name else Places() for name in sorted({each.name for each in found})]
