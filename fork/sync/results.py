"""What an attempt at a sync comes to."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from fork.findings import Finding
from fork.lock import Base

if TYPE_CHECKING:
    from fork.sync.large_files import LfsServer
    from fork.sync.steps import Plan


class UpToDate(NamedTuple):
    old: Base
    new: Base
    findings: list[Finding]
    branch: str | None = None  # with --branch, when that holds this very sync already
    commit: str | None = None


class Attempted(NamedTuple):
    plan: "Plan"
    findings: list[Finding]  # the plan's, and what stands in its way here
    branch: str | None
    is_checkout: bool
    is_checkout_dirty: bool
    commit: str | None = None  # None: refused, or a dry run
    merge_leaks: Sequence[str] = ()
    submodules: Sequence[str] = ()  # that need updating
    lfs: "LfsServer | None" = None
