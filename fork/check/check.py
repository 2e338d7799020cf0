"""`fork check` from end to end: the base, and the proof against it."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from fork.check.moved import with_the_move_named
from fork.check.proof import Counts, prove
from fork.findings import Finding, ForkError, Refused, Rule, errors_in
from fork.git.index import Index, staged_tree, trusting_index
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.git.workfiles import WorkFiles
from fork.patches.format.series import PATCH_SUFFIXES
from fork.paths import Places
from fork.pins import PinRule
from fork.tree import BaseOptions, Fork, ForkTree, resolve_lock, working_tree
from fork.unfinished import unfinished_work
from fork.upstream.forms import open_upstream
from fork.upstream.protocol import Witness

# About 35,000 files. Past that, looking at each of them would take longer than the proof.
MAX_SCANNED_INDEX = 4 << 20
MAX_REREAD_INDEX = 64 << 10  # about 500 files
_MENDED_BY_DECLARING = (
    PinRule.UNTRACKED_PIN,
    Rule.UNDECLARED_ADD,
    Rule.UNDECLARED_DELETE,
    Rule.MODIFIED_UPSTREAM,
)


class Checked(NamedTuple):
    fork: Fork
    witness: Witness
    counts: Counts
    identical: int  # how many of upstream's paths were proved so
    findings: list[Finding]

    @property
    def is_aligned(self) -> bool:
        return not errors_in(self.findings)


def check_checkout(repo: Repository, places: Places, how: BaseOptions, *, staged: bool) -> Checked:
    """HEAD or the index, with a word on whatever else is going on in this checkout."""
    unfinished = unfinished_work(repo)
    if here := [each for each in errors_in(unfinished) if each.rule is Rule.SYNC_WAITING]:
        if not staged:
            raise Refused.of(here)
        unfinished = [each.as_warning() if each in here else each for each in unfinished]
    files = ForkTree.of(staged_tree(repo), places) if staged else ForkTree.at(repo, places)
    with ThreadPoolExecutor() as pool:  # git looks at every file, which takes as long as the proof
        is_edited = None if staged or unfinished else pool.submit(has_uncommitted_edits, files)
        checked = check(files, how)
    findings = unfinished + checked.findings
    if is_edited and is_edited.result():
        findings = with_uncommitted(checked.fork, findings, how)
    return checked._replace(findings=findings)


def check(files: ForkTree, how: BaseOptions) -> Checked:
    fork, resolved = resolve_lock(files, how)
    proof = prove(fork)
    identical = fork.view.count() - proof.counts.unproved if fork.layout.holds_upstream else 0
    findings = [*resolved.findings, *with_the_move_named(fork, proof.findings)]
    return Checked(fork, resolved.witness, proof.counts, identical, findings)


def has_uncommitted_declarations(fork: ForkTree) -> bool:
    """Also new files, which git's index does not know. It starts no git."""
    places = fork.places
    with suppress(ForkError, OSError):
        files = WorkFiles(fork.repo)
        if any(
            files.read(x) not in (None, fork.tree.read(x))
            for x in (*places.essentials, places.pins)
        ):
            return True
        there = {
            x.name for x in (files.top / places.patches).iterdir() if x.suffix in PATCH_SUFFIXES
        }
        return bool(there - fork.tree.listing(places.patches).keys())
    return False


def has_uncommitted_edits(fork: ForkTree) -> bool:
    repo = fork.repo
    if repo.top is None:
        return False
    with suppress(ForkError, OSError):  # this is a courtesy, and must not fail the check
        if has_uncommitted_declarations(fork):
            return True
        if (size := repo.index_file.stat().st_size) <= MAX_REREAD_INDEX:
            return Index(repo).has_edits()
        if size <= MAX_SCANNED_INDEX:
            with trusting_index(repo) as index:
                return index.has_edits()
    return False


def unread_edits(fork: ForkTree, is_read: Callable[[str], bool]) -> list[Finding]:
    """For a command that reads these paths from the commit that is checked out."""
    if fork.commit != fork.repo.find_commit("HEAD") or not has_uncommitted_edits(fork):
        return []
    with suppress(ForkError):
        tree = working_tree(fork.repo, fork.places)
        edited = filter(is_read, fork.tree.changes_to(tree))
        if paths := [path for path in edited if _says_something_else(fork, tree, path)]:
            message = f"this speaks of the last commit, not of the edits to {_names(fork, paths)}"
            return [Rule.UNCOMMITTED_EDITS.note(message, "Commit them, and run this again.")]
    return []


def with_uncommitted(fork: Fork, found: list[Finding], how: BaseOptions) -> list[Finding]:
    """The check's findings, with a note if the work tree would give others."""
    try:
        tree = working_tree(fork.repo, fork.places)
        edited = list(fork.tree.changes_to(tree))
    except ForkError:
        return found
    if not edited:
        return found
    working = _findings_in(tree, fork, how)
    effect = "they change the base or upstream's URL"
    if working is not None:
        mended = _mended(fork, found, working)
        effect = _effect(found, working) or ("they mend a warning" if mended else "")
        hint = "Your uncommitted edits see to this. Commit them."
        found = [each._replace(hint=hint) if each in mended else each for each in found]
    if not effect:
        return found
    names = _names(fork, edited)
    message = f"uncommitted edits ({names}) were not checked, and would change the answer: {effect}"
    hint = "Commit them, or stage them and run `fork check --staged`."
    return [*found, Rule.UNCOMMITTED_EDITS.note(message, hint)]


def _names(fork: ForkTree, paths: list[str]) -> str:
    paths = sorted(paths, key=lambda path: not fork.places.holds(path))
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")


def _says_something_else(fork: ForkTree, working: Tree, path: str) -> bool:
    if path not in (*fork.places.essentials, fork.places.pins):
        return True
    lines = ((tree.read(path) or b"").splitlines() for tree in (fork.tree, working))
    before, after = ([x for x in each if x.strip()[:1] not in (b"", b"#")] for each in lines)
    return before != after


def _findings_in(tree: Tree, fork: Fork, how: BaseOptions) -> list[Finding] | None:
    """None where that would take another base."""
    try:
        working = ForkTree.of(tree, fork.places)
        sources = {(each.config.url, each.config.archive) for each in (working, fork)}
        if working.lock != fork.lock or (len(sources) > 1 and how.url is None):
            return None
        upstream, config = fork.upstream, fork.places.config
        if tree.get(config) != fork.tree.get(config):  # `take` and `rewrite` decide the view
            upstream = open_upstream(fork.repo, upstream.url, working.config)
        return prove(Fork(working, fork.base, upstream)).findings
    except ForkError as error:
        return error.findings


def _mended(fork: Fork, found: list[Finding], working: list[Finding]) -> list[Finding]:
    """Those whose hint would ask for what has been done already."""
    if any(each.path in (*fork.places.essentials, fork.places.pins) for each in errors_in(working)):
        return []  # the proof may not have run
    left = {(each.rule, each.path, each.message) for each in working}
    return [
        each
        for each in found
        if each.rule in _MENDED_BY_DECLARING and (each.rule, each.path, each.message) not in left
    ]


def _effect(found: list[Finding], working: list[Finding]) -> str:
    errors = errors_in(working)
    before = Counter((f.rule, f.path) for f in errors_in(found) if f.rule != Rule.LOCK_MISMATCH)
    if Counter((error.rule, error.path) for error in errors) == before:
        return ""
    new = [error for error in errors if (error.rule, error.path) not in before]
    if new:
        return f"{new[0].rule} in {new[0].path}"
    return "they mend some of the errors" if errors else "they mend the errors in the tree"
