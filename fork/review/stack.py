"""Pairs the commits of a rebased stack with those that they replace."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Literal, NamedTuple

from fork.git.diffs import patch_ids
from fork.git.log import Logged
from fork.output.json import fields
from fork.output.report import MAX_ROWS, Concern, Report, Row, Weight
from fork.sync.stack import stack_of
from fork.trailers import DROPPED_COMMIT, Trailer
from fork.tree import Fork
from fork.wording import count, short

Kind = Literal["same", "changed", "reworded", "new", "dropped", "missing"]

_WORDS = {
    "changed": "its diff changed",
    "reworded": "reworded",
    "new": "is new",
    "dropped": "dropped, as the sync's commit says",
    "missing": "is gone, and no commit says why",
}


class PairedCommit(NamedTuple):
    old: str | None
    new: str | None
    subject: str
    change: Kind


def paired_commits(before: Fork, after: Fork) -> list[PairedCommit]:
    old, new = ([x.commit for x in stack_of(fork) if not x.is_sync] for fork in (before, after))
    ids = patch_ids(after.repo, [(each.oid, *each.parents[:1]) for each in (*old, *new)])
    keys: list[Callable[[Logged], Hashable]] = [
        lambda each: (each.authored, each.message, ids.get(each.oid)),
        lambda each: (each.authored, each.message),
        lambda each: ids.get(each.oid, each.oid),
        _subject,
    ]
    partners: dict[str, Logged] = {}  # by the old commit
    for key in keys:
        free, taken = defaultdict[Hashable, list[Logged]](list), {x.oid for x in partners.values()}
        for each in (x for x in reversed(new) if x.oid not in taken):
            free[key(each)].append(each)
        partners |= {
            x.oid: free[key(x)].pop() for x in old if x.oid not in partners and free[key(x)]
        }
    pairs = []
    for each in old:
        partner = partners.get(each.oid)
        change: Kind = "missing" if partner is None else "same"
        if partner and ids.get(each.oid) != ids.get(partner.oid):
            change = "changed"
        elif partner and partner.message != each.message:
            change = "reworded"
        pairs.append(
            PairedCommit(each.oid, partner.oid if partner else None, _subject(each), change)
        )
    taken = {each.oid for each in partners.values()}
    return pairs + [
        PairedCommit(None, x.oid, _subject(x), "new") for x in new if x.oid not in taken
    ]


def with_reasons(pairs: list[PairedCommit], decisions: Sequence[Trailer]) -> list[PairedCommit]:
    dropped = tuple(value for key, value in decisions if key == DROPPED_COMMIT and len(value) >= 7)
    return [
        x._replace(change="dropped")
        if x.change == "missing" and (x.old or "").startswith(dropped)
        else x
        for x in pairs
    ]


def _subject(commit: Logged) -> str:
    return commit.message.partition("\n")[0]


def add_stack(report: Report, pairs: list[PairedCommit]) -> Concern | None:
    rows = [
        Row(
            " -> ".join(map(short, filter(None, x[:2]))),
            f"{x.subject}: {_WORDS[x.change]}" if x.change in _WORDS else x.subject,
        )
        for x in sorted(pairs, key=lambda each: each.change == "same")
    ]
    report.add_section("The stack's commits, old and new", rows, MAX_ROWS)
    report.data["commits"] = [fields(each, "old new subject change") for each in pairs]
    missing = sum(each.change == "missing" for each in pairs)
    words = (
        f"{count(missing, 'commit of the stack is', 'commits of the stack are')} gone unexplained"
    )
    return Concern(Weight.CODE, words) if missing else None
