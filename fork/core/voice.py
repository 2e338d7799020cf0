"""How long work tells a user that it goes on, without knowing of a terminal."""

from collections.abc import Callable
from typing import NamedTuple


class Voice(NamedTuple):
    transient: Callable[[str], None]  # a line that the next one replaces
    step: Callable[[str], None]  # a line that stays
