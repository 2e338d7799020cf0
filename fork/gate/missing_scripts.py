"""Tells a probe that failed from one whose script was never found."""

import re
from pathlib import Path

_WORD = re.compile(r"[\w./+@-]+")
_SCRIPT = re.compile(r".*\.(?:sh|bash|py|[cm]?js|ts|rb|pl|bats|lua|R|jl|ya?ml)")
_RUNS_THE_NEXT_WORD = re.compile(
    r"(?:.*/)?(?:(?:ba|da|z)?sh|python[\d.]*|node|ruby|perl)|source|\."
)
_ABSENT = re.compile(
    r"(?i)no such file|not found|can(?:no|')t (?:open|find)|could not (?:open|find|be found)"
    r"|does not exist|no module named"
)
# As shells and interpreters word it, for a script that another one calls.
_NOT_STARTED = re.compile(
    r"(?m)^\S+: (?:(?:line )?\d+: .*(?:not found|No such file(?: or directory)?)"
    r"|can't open file .*|No module named \S+|\S+\.(?:sh|bash): No such file or directory)\r?$"
)


def missing_script(command: str, folder: Path, log: str) -> str | None:
    """One that the command names, that is not there, and of which the log says so."""
    complaints = [line for line in log.splitlines() if _ABSENT.search(line[:1000])]
    is_next, words = False, [found[0] for found in _WORD.finditer(command)]
    for word in words if complaints else ():
        if (is_next or _SCRIPT.fullmatch(word)) and not word.startswith("-"):
            name = re.compile(rf"(?<![\w.-]){re.escape(word.rpartition('/')[2])}(?![\w.-])")
            if not _exists(folder / word) and any(map(name.search, complaints)):
                return word
        is_option = is_next and word.startswith("-") and word not in ("-c", "-e")
        is_next = is_option or bool(_RUNS_THE_NEXT_WORD.fullmatch(word))
    return None


def without_failures_to_start(log: str) -> str:
    return _NOT_STARTED.sub("", log)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # a word too long to be a name
        return False
