"""Runs one probe in a checkout of its own, and judges what happened."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import strftime
from typing import Literal, NamedTuple

from fork.config import Config
from fork.findings import BadInput
from fork.gate import PROBES, GateRule, Probe
from fork.git.repository import Repository
from fork.shell import CommandResult, run_command
from fork.wording import did_you_mean, excerpt
from fork.workspace import Workspace

ProbeOutcome = Literal["pass", "fail", "fail-as-expected", "mismatch"]
PASSING = ("pass", "fail-as-expected")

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


class ProbeResult(NamedTuple):
    name: str
    outcome: ProbeOutcome
    reason: str
    seconds: float
    log: Path
    output: Path
    tail: str
    is_gating: bool
    has_finished: bool  # it started, and did not time out

    @property
    def has_passed(self) -> bool:
        return self.outcome in PASSING


def run_probe(
    probe: Probe, workspace: Workspace, env: Mapping[str, str], results: Path
) -> ProbeResult:
    """Its log and its output folder go into `results`."""
    output, log = results / probe.name / "output", results / probe.name / "log"
    output.mkdir(parents=True)
    with workspace.checked_out() as (folder, source):
        env = {**dict(probe.env), **env, **source, "FORK_OUTPUT": str(output)}
        ran = run_command(probe.run, folder, env, probe.timeout, log)
        judged = _judge(probe, ran, folder)
    has_finished = ran.code is not None and ran.did_start
    return ProbeResult(
        probe.name, *judged, ran.seconds, log, output, ran.tail(), probe.is_gating, has_finished
    )


def _judge(probe: Probe, ran: CommandResult, folder: Path) -> tuple[ProbeOutcome, str]:
    if probe.evidence is None:
        return "pass" if ran.code == 0 else "fail", f"it {ran.describe()}"
    if ran.code == 0:
        return "mismatch", "it was meant to fail, but succeeded"
    if ran.code is None or not ran.did_start:
        return "mismatch", f"it was meant to fail, but {ran.describe()}"
    text = ran.log.read_text("utf-8", "replace")
    if script := missing_script(probe.run, folder, text):
        return "mismatch", f"it was meant to fail, but {script} is missing"
    text = without_failures_to_start(text)
    if text.strip() and (probe.evidence in text or re.search(probe.evidence, text, re.MULTILINE)):
        return "fail-as-expected", f"it {ran.describe()}, and showed {excerpt(probe.evidence)}"
    return "mismatch", f"it {ran.describe()}, but its output lacks {excerpt(probe.evidence)}"


def chosen_probes(config: Config, names: Sequence[str]) -> list[Probe]:
    by_name = {probe.name: probe for probe in config[PROBES]}
    for name in names:
        if name not in by_name:
            message, hint = (
                f"has no probe {excerpt(name)}",
                f"{did_you_mean(name, by_name)}See `probes` there.",
            )
            raise BadInput(GateRule.UNKNOWN_PROBE, message, hint, config.places.config)
    return [by_name[name] for name in dict.fromkeys(names or by_name)]


def results_folder(repo: Repository, parent: Path | None = None) -> Path:
    """New for each run, so that nothing of an earlier one can pass for this one's."""
    parent = parent or repo.state_dir / "gate"
    parent.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=strftime("%Y%m%d-%H%M%S-"), dir=parent))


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
