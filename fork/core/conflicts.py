"""A three-way merge that needs a person, and the answers that people gave."""

import hashlib
from typing import NamedTuple

from fork.model.paths import Edits

# By a conflict's key: its result, as edits to `ours`. None skips the change.
Resolutions = dict[str, Edits | None]


class Conflict(NamedTuple):
    """The three sides are edits to the old tag, the new tag and the old tag again."""

    name: str  # a patch, or the fork's own files
    paths: list[str]
    base: Edits
    ours: Edits
    theirs: Edits

    @property
    def key(self) -> str:
        """An answer holds only while all three sides are the ones that were answered."""
        sides = [sorted(side.items()) for side in (self.base, self.ours, self.theirs)]
        return hashlib.sha256(ascii((self.name, sides)).encode()).hexdigest()
