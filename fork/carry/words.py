"""What the second proof found, for a sync's summary and for a review."""

from fork.carry.proof import Carried
from fork.carry.verdicts import Fate
from fork.output.report import Report, Row, Section
from fork.wording import count

MAX_DROPPED = 40

_CARRIED = {
    Fate.KEPT: ("as it was", "as they were"),
    Fate.ADAPTED: ("adapted or moved",) * 2,
    Fate.UPSTREAMS: ("now upstream's",) * 2,
    Fate.RESOLVED: ("resolved by hand",) * 2,
}
_NOT_CARRIED = {Fate.ENDED: "retired or dropped", Fate.LOST: "lost"}
_SIDES = {"fork": "the fork's", "upstream": "upstream's"}


def describe_carried(carried: Carried) -> str:
    """Empty where the fork changes none of upstream's files."""
    fates, total = carried.fates, carried.fates.total()
    if not total:
        return ""
    parts = [f"{fates[x]:,} {words[fates[x] > 1]}" for x, words in _CARRIED.items() if fates[x]]
    rest = [f"{fates[x]:,} {words}" for x, words in _NOT_CARRIED.items() if fates[x]]
    share = f"{sum(fates[x] for x in _CARRIED):,} of" if rest else "all" if total > 1 else "the"
    if carried.dropped:
        rest.append(f"one side dropped whole in {count(len(carried.dropped), 'conflict')}")
    opening = f"{share} {count(total, 'change')} carried"
    return "; ".join([f"{opening}: {', '.join(parts)}" if parts else opening, *rest])


def add_carried(report: Report, carried: Carried, *, is_urgent: bool = False) -> None:
    rows = [
        Row(f"{path}:{line}" if line else path, f"{_SIDES[side]} side is gone")
        for path, (side, line) in carried.dropped
    ]
    if rows:
        title = "Conflicts in which one side was dropped whole"
        report.sections.append(Section(title, rows, MAX_DROPPED, is_urgent))
    dropped = [{"path": path, "line": x.line, "side": x.side} for path, x in carried.dropped]
    fates = {str(fate): carried.fates[fate] for fate in Fate}
    report.data["carry"] = {"changes": carried.fates.total(), **fates, "dropped_sides": dropped}
