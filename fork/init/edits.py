"""Records a fork's modified files as `edit` entries, or as patches."""

import re
from typing import NamedTuple

from fork.git import log
from fork.git.log import Author, authors_of_commits, changes_by_commit
from fork.git.repository import Repository
from fork.init.existing import ExistingFork
from fork.ledger.covering import cover_edited
from fork.ledger.format import EDIT, OWN, PLACEHOLDER_RATIONALE, Entry
from fork.lifetime import FOR_GOOD
from fork.patches.apply import Applier
from fork.patches.format.patch import Patch, as_mail, without_until
from fork.patches.format.series import read_series
from fork.patches.stack import numbered_name
from fork.paths import Changes
from fork.patterns import Pattern
from fork.wording import short

MAX_COMMIT_PATCHES = 40
MAX_FOLLOWED_PATHS = 2000
MAX_FILES_A_PATCH = 25
# Derived files, by the command that makes them.
DERIVED = {
    "go mod tidy": re.compile(r"go\.(?:mod|sum)$|vendor/"),
    "cargo update --workspace": re.compile(r"Cargo\.lock$"),
    "npm install --package-lock-only": re.compile(r"package-lock\.json$"),
    "uv lock": re.compile(r"uv\.lock$"),
    "poetry lock": re.compile(r"poetry\.lock$"),
}
REPLACED = re.compile(
    r"(?i)(?:\.github/)?(?:README|CONTRIBUTING|SECURITY|CODEOWNERS|OWNERS)[\w.]*$"
)


def edit_entries(found: ExistingFork) -> list[Entry]:
    """A file that one of the fork's patches touches stays that patch's."""
    if found.edits != "ledger":
        return []
    patches = read_series(found.tree, found.places, found.upstream.url.public, found.view).patches
    patched = {path for patch in patches for path in patch.paths}
    modified = {path: change for path, change in found.modified.items() if path not in patched}
    edited = {path for path, change in modified.items() if change.is_edit}
    patterns = [(EDIT, each) for each in cover_edited(found.view, edited, found.places.take.holds)]
    patterns += [(OWN, Pattern(path)) for path in sorted(modified.keys() - edited)]
    return [Entry(kind, pattern, FOR_GOOD, PLACEHOLDER_RATIONALE) for kind, pattern in patterns]


class Piece(NamedTuple):
    title: str
    description: str
    changes: Changes
    commits: list[str]  # whose authors it credits, oldest first


def patches_for(found: ExistingFork) -> tuple[list[Patch], int]:
    """Also returns how many of them are buckets: a folder's edits, whatever their purposes."""
    repo, base, head, modified = found.repo, found.base.commit, found.head, found.modified
    is_followed = len(modified) <= MAX_FOLLOWED_PATHS and repo.is_ancestor(base, head)
    flags = ("--reverse", "--topo-order", "--no-merges", f"{base}..{head}")
    history = changes_by_commit(repo, log.commits(repo, *flags), modified) if is_followed else {}
    pieces = _by_commit(repo, history, modified)
    explained = {path for piece in pieces for path in piece.changes}
    buckets = _by_folder(
        {p: change for p, change in modified.items() if p not in explained}, history
    )
    pieces += buckets
    bodies = Applier(repo).bodies([piece.changes for piece in pieces])
    authors, patches = authors_of_commits(repo, history), []
    for number, (piece, body) in enumerate(zip(pieces, bodies, strict=True), 1):
        credited: dict[str, Author] = {}
        for oid in piece.commits:
            credited.setdefault(authors[oid].email, authors[oid])
        header = as_mail(piece.description, list(credited.values()))
        patches.append(Patch(numbered_name(number, piece.title), header + body, found.places))
    return patches, len(buckets)


def _by_commit(repo: Repository, commits: dict[str, Changes], modified: Changes) -> list[Piece]:
    """The fork's commits whose versions lead exactly from the tag's file to today's, for every
    file that they touch. Merges may hide edits, and then the versions do not join up."""
    while True:
        state = {path: change.old for path, change in modified.items()}
        broken = set()
        for changes in commits.values():
            for path, (old, new) in changes.items():
                if state[path] != old or not (old and new):
                    broken.add(path)
                state[path] = new
        broken |= {path for path, change in modified.items() if state[path] != change.new}
        exact = {oid: changes for oid, changes in commits.items() if broken.isdisjoint(changes)}
        if len(exact) == len(commits):
            break
        commits = exact
    pieces = []
    for oid, changes in commits.items() if len(commits) <= MAX_COMMIT_PATCHES else ():
        message = repo.commit(oid).message.strip()
        text = without_until(message)
        pieces.append(
            Piece(
                message.partition("\n")[0],
                f"{text}\n\nFrom the fork's commit {short(oid)}.",
                changes,
                [oid],
            )
        )
    return pieces


def _by_folder(modified: Changes, history: dict[str, Changes]) -> list[Piece]:
    groups: dict[str, Changes] = {}
    for path, change in modified.items():
        if any(pattern.match(path) for pattern in DERIVED.values()):
            name = "derived files"  # apart, since they conflict most, and may go to `regenerate`
        elif REPLACED.match(path):
            name = path
        else:
            folders = path.split("/")[:-1]
            is_large = (
                folders
                and sum(other.startswith(folders[0] + "/") for other in modified)
                > MAX_FILES_A_PATCH
            )
            name = "/".join(folders[: 2 if is_large else 1]) or "top-level files"
        groups.setdefault(name, {})[path] = change
    return [
        Piece(
            name,
            f"The fork's edits to {name}",
            changes,
            [oid for oid in history if not changes.keys().isdisjoint(history[oid])],
        )
        for name, changes in sorted(groups.items())
    ]
