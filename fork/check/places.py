"""Rules about where upstream stands: its view, its submodule, and the other upstreams' places."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from fork.commands import Command
from fork.findings import BadInput, Finding, Rule
from fork.git.index import with_attribute
from fork.git.lfs import uses_lfs
from fork.git.repository import Repository
from fork.git.trees import Tree, upstreams_in
from fork.ledger.format import ADD, EDIT, OWN
from fork.paths import ATTRIBUTES, GITLINK, LFS_POINTER, is_within, quote
from fork.patterns import Pattern
from fork.tree import Fork, ForkTree
from fork.wording import shell_word, short


def check_places(fork: Fork) -> list[Finding]:
    view = fork.upstream.view_at(fork.base.commit)
    return [
        *view.findings(fork.config, fork.base.name, fork.lines_to_rewrite),
        *submodule_mismatches(fork),
        *_overlaps(fork),
        *_bare_pointers(fork),
    ]


def submodule_mismatches(fork: Fork) -> list[Finding]:
    findings = []
    for path in fork.submodules:
        item, commit = fork.tree.get(path), fork.base.commit
        if item is None or item.mode != GITLINK:
            message, hint = (
                "is no submodule",
                f"Correct upstream.submodule in {fork.places.config}.",
            )
        elif item.oid != commit:
            message = f"is at {short(item.oid)}, but the lock names {fork.base}"
            command = f"git update-index --cacheinfo {shell_word(f'{GITLINK},{commit},{path}')}"
            hint = (
                f"Put it back with `{command}`, and commit. `{Command('sync')}` moves both "
                "together."
            )
        else:
            continue
        findings.append(Rule.SUBMODULE_MISMATCH.error(message, hint, path))
    return findings


def _bare_pointers(fork: Fork) -> Iterator[Finding]:
    """`take` may leave behind the attributes that make a pointer a Git LFS file."""
    take, upstream = fork.places.take, fork.upstream.tree(fork.base)
    if take.is_whole or not uses_lfs(upstream, [part.source_folder for part in take.parts]):
        return
    origins = {take.upstream(p) or p: p for p, item in fork.view.walk() if fork.tree.get(p) == item}
    large = {origins[path] for path in with_attribute(upstream, origins, "filter", ["lfs"])}
    for path in sorted(large - with_attribute(fork.tree, large, "filter", ["lfs"])):
        if (fork.view.read(path) or b"").startswith(LFS_POINTER):
            line = f"{quote(path) if ' ' in path else path} filter=lfs diff=lfs merge=lfs -text"
            hint = f"Add the line `{line}` to {ATTRIBUTES}, or leave it out with a `del` entry."
            message = "is in Git LFS upstream, and would be only a pointer here"
            yield Rule.LFS_MISSING.error(message, hint, path)


def trespasses(fork: Fork, tree: Tree) -> Iterator[Finding]:
    """What a sync to this tree would change of the files that another upstream proves."""
    others = [each for each in _others(fork, tree) if each.layout.holds_upstream]
    for path, (old, _) in fork.tree.changes_to(tree).items() if others else ():
        for other in others:
            kind = other.ledger.kind_of(path, shipped=old is not None)
            if kind not in (ADD, OWN, EDIT):
                message = f"would be changed by this sync, but belongs to {other.places.label}"
                ledger = other.places.ledger
                hint = f"Narrow the site, pin or rule that changes it, or declare it in {ledger}."
                yield Rule.PLACES_OVERLAP.error(message, hint, path)


def _others(fork: Fork, tree: Tree) -> list[ForkTree]:
    return [each for each in _all_in(tree.repo, tree.oid) if each.places.name != fork.places.name]


@lru_cache(maxsize=2)
def _all_in(repo: Repository, tree_id: str) -> list[ForkTree]:
    """Each upstream's check asks, so without a cache the work would grow with the square."""
    tree, found = Tree(repo, tree_id), []
    for places in upstreams_in(tree):
        with suppress(BadInput):  # that upstream's own check reports it
            found.append(ForkTree.of(tree, places))
    return found


def _overlaps(fork: Fork) -> Iterator[Finding]:
    """Each of two upstreams would call the other's files its own drift, or reset them."""
    for other in _others(fork, fork.tree):
        root, named = sorted((fork, other), key=lambda each: each.places.name)
        for place in _shared_places(root, named):
            message = f"is the place of both {root.places.label} and {named.places.label}"
            hint = "Give each upstream a folder of its own, under `take`."
            if place and not root.places.name:
                message = f"is the place of {named.places.name}, within the root upstream's"
                pattern = Pattern(place) if fork.tree.get(place) else Pattern.folder(place)
                line = f"add {pattern}"
                hint = f"Hand it over in {root.places.ledger}: `{line} permanent WHY`, or `own`."
            yield Rule.PLACES_OVERLAP.error(message, hint, place or ".")


def _shared_places(first: ForkTree, second: ForkTree) -> Iterator[str]:
    def places_of(fork: ForkTree) -> list[str]:
        if not fork.layout.is_laid_over:
            return [*filter(None, [fork.places.submodule])]
        return fork.places.take.places

    for outer in places_of(first):
        for place in places_of(second):
            if is_within(place, outer):
                if first.places.name or not _hands_over(first, place):
                    yield place
            elif is_within(outer, place):
                yield outer


def _hands_over(root: ForkTree, place: str) -> bool:
    if root.tree.get(place):
        return root.ledger.kind_of(place, shipped=False) in (ADD, OWN)
    return any(
        entry.kind in (ADD, OWN) and entry.pattern.glob == "**"
        for entry in root.ledger.index.find(place + "/")
    )
