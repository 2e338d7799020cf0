"""`fork pins list`."""

from typing import NamedTuple

from fork.core.fork import Fork
from fork.criteria.judge import Judge, first_releases
from fork.git.log import line_ages
from fork.git.network import Unreachable
from fork.model.criteria import Assessment
from fork.model.findings import Finding
from fork.model.lock import Base
from fork.model.pins import Pin


class ListedPin(NamedTuple):
    pin: Pin
    assessment: Assessment
    age_days: int | None
    first_release: Base | None  # that meets it


def list_pins(fork: Fork, at: Base) -> tuple[list[ListedPin], list[Finding]]:
    judge, lifetimes = Judge(fork.upstream, at), [pin.until for pin in fork.pins]
    judge.prepare(lifetimes)
    try:
        first, findings = first_releases(fork.upstream, at, lifetimes, look_back=True), []
    except Unreachable as error:
        first, findings = {}, error.findings
    # No release of upstream's is the first to have a dependency's fix.
    first = {until: base for until, base in first.items() if not all(x.url for x in until)}
    ages = line_ages(fork.tree, fork.commit, fork.places.pins) if fork.pins else {}
    listed = [
        ListedPin(pin, judge.judge(pin.until), ages.get(pin.line), first.get(pin.until))
        for pin in fork.pins
    ]
    return listed, findings
