"""Keys that upstream defines at neither tag: the fork's own, or dead, or misspelt."""

from collections.abc import Iterator, Sequence

from fork.audit.commands import Use
from fork.audit.homes import names_of
from fork.audit.settings import FIELD, FLAG
from fork.audit.upstream_settings import Sources, UpstreamSettings
from fork.core.fork import Fork
from fork.core.fork_tree import lock_in
from fork.git.log import logged
from fork.git.trees import Tree
from fork.model.errors import ForkError
from fork.model.findings import Finding, Rule
from fork.model.lock import Base
from fork.model.patterns import Pattern
from fork.model.wording import nearest

ALIKE = 0.86
RECENT_BASES = 3


def dead_keys(
    fork: Fork, uses: Sequence[Use], against: Sequence[Pattern], sources: Sources
) -> dict[Use, Finding]:
    """Those that an earlier base defined, as after a sync that waived their removal."""
    found = {}
    for base in _earlier_bases(fork) if uses else ():
        then = UpstreamSettings(fork.upstream.tree(base), against, sources)
        for use in uses:
            were = [each for name in names_of(use.key) for each in then.named(name)]
            if were and use not in found:
                message = f"{use.key} is gone: {base.name} still had {were[0].label}"
                hint = "Remove the key, or find its replacement."
                found[use] = Rule.SETTING_REMOVED.warning(message, hint, use.path, use.line)
    return found


def near_miss(use: Use, upstream: UpstreamSettings) -> Finding | None:
    for name in names_of(use.key):
        close = (
            x
            for x in upstream.paths_by_name
            if x != name and (x[:2] == name[:2] or x[-3:] == name[-3:])
        )
        for meant in nearest(name, close, most=3, cutoff=ALIKE):
            for setting in [
                x for x in upstream.named(meant) if x.kind != FIELD or not meant.isupper()
            ][:1]:
                is_dashed = "-" in use.key.lstrip("-") or setting.kind == FLAG
                spelled = meant.replace("_", "-") if is_dashed and "_" not in use.key else meant
                message = f"upstream has no {use.key}, but has {setting.label} in {setting.path}"
                return Rule.SETTING_MISSPELT.warning(
                    message, f"Did you mean {spelled}?", use.path, use.line
                )
    return None


def _earlier_bases(fork: Fork) -> Iterator[Base]:
    """The last few, and each that was left with a waiver. Newest first."""
    repo, seen = fork.repo, {fork.base.commit}
    moves = logged(repo, [fork.commit, "--", fork.places.lock]) if fork.commit else ()
    for number, move in enumerate(list(moves)):
        if move.parents and (
            number < RECENT_BASES or f"Waived: {Rule.SETTING_REMOVED}" in move.message
        ):
            try:
                base = lock_in(Tree.of(repo, move.parents[0]), fork.places)
                if not repo.has_locally(base.commit) and base.tag:
                    fork.upstream.fetch([base.tag])
            except ForkError:  # the fork was adopted there, or upstream has withdrawn the tag
                continue
            if base.commit not in seen and repo.has_locally(base.commit):
                seen.add(base.commit)
                yield base
