"""ProgressLine, on standard error."""

import shutil
import sys

from fork.model.wording import printable, redact


def show_transient(text: str) -> None:
    """One line that the next replaces, on a terminal only. Empty text clears it."""
    if sys.stderr.isatty():
        room = shutil.get_terminal_size().columns - 1
        sys.stderr.write("\r" + printable(redact(text))[:room].ljust(room) + "\r")
        sys.stderr.flush()


def show_step(text: str) -> None:
    """A line that stays, in logs too."""
    print(printable(redact(text)), file=sys.stderr, flush=True)
