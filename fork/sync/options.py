"""The flags of a sync."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Decision = Literal["ours", "theirs", "merge"]  # on an `own` file that upstream changed


class SyncOptions(NamedTuple):
    """What a maintainer decided on the command line. A sync that waits stores them as JSON."""

    tag: str = ""
    dry_run: bool = False
    rev: str | None = None
    branch: str | None = None
    squash: bool = False
    allow_downgrade: bool = False
    accept_moved_tag: bool = False
    probes: bool = False
    host: bool = False
    no_reuse: bool = False
    drop_watched: bool = False
    drop: Sequence[str] = ()
    keep_pins: Sequence[str] = ()
    waive: Sequence[str] = ()
    ours: Sequence[str] = ()
    theirs: Sequence[str] = ()
    merge: Sequence[str] = ()

    @property
    def decisions(self) -> dict[Decision, Sequence[str]]:
        return {"ours": self.ours, "theirs": self.theirs, "merge": self.merge}
