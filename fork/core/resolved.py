"""A base, and what vouches for it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from fork.model.findings import Finding
from fork.model.lock import Base

Witness = Literal["upstream", "fetched-ref", "local-tag", "lock"]


class Resolved(NamedTuple):
    base: Base
    witness: Witness
    moved_from: str | None = None  # the commit that upstream's tag named when it was fetched
    findings: Sequence[Finding] = ()
