"""Runs independent git calls side by side."""

from collections.abc import Callable
from threading import Thread
from typing import Generic, TypeVar

T = TypeVar("T")


class Background(Generic[T]):
    """Lighter to import than `concurrent.futures`, and never holds up an exit."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._outcome: tuple[T] | BaseException
        self._thread = Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._outcome = (work(),)
        except BaseException as error:
            self._outcome = error

    def wait(self) -> None:
        self._thread.join()

    def result(self) -> T:
        self.wait()
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome[0]
