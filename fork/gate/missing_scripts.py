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
_SHELL = r"(?:\S*/)?(?:(?:ba|da|z)?sh|\S+\.(?:sh|bash))"
# As shells and interpreters word it, for a script that another one calls.
_NOT_STARTED = re.compile(
    rf"(?m)^(?:{_SHELL}: (?:line )?\d+: (?:cannot open (\S+): No such|(\S*/\S+|\S+\.sh): not found)"
    rf"|{_SHELL}: (?:line \d+: )?(\S+): No such file"
    r"|bash: (?:line \d+: )?(\S+): command not found"
    r"|\S*python[\d.]*: (?:can't open file '([^']+)'|No module named (\S+))"
    r"|(?:timeout|env|nice|nohup): (?:failed to run command )?\W(\S+)\W: No such file"
    r"|FileNotFoundError: .*'(\S+\.(?:sh|bash|py))'$)"
)
# At a syntax error, bash quotes the command, which may well hold the evidence.
_SHELLS_COMPLAINT = re.compile(
    rf"(?m)^(?:{_SHELL}: (?:line )?\d+: \S+: (?:command )?not found\r?|bash: -c: line \d+: .*)$"
)


def missing_script(command: str, folder: Path, log: str) -> str | None:
    """One of which the log says so. The command may name it, or call one that does."""
    if found := _NOT_STARTED.search(log):
        return next(filter(None, found.groups()))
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
    return _SHELLS_COMPLAINT.sub("", log)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # a word too long to be a name
        return False
