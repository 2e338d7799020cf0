"""Callbacks through which slow work reports its progress."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    transient: Callable[[str], None]  # a line that the next one replaces
    step: Callable[[str], None]  # a line that stays


SILENT = Progress(lambda _: None, lambda _: None)
