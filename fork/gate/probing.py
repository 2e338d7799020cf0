"""Runs one probe in a checkout of its own, and judges what happened."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import strftime
from typing import Literal, NamedTuple

from fork.core.shell import CommandResult, run_command
from fork.core.workspace import Workspace
from fork.gate.missing_scripts import missing_script, without_failures_to_start
from fork.git.repository import Repository
from fork.model.config import Config
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.gate_config import Probe
from fork.model.wording import did_you_mean, excerpt

ProbeOutcome = Literal["pass", "fail", "fail-as-expected", "mismatch"]
PASSING = ("pass", "fail-as-expected")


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
    by_name = {probe.name: probe for probe in config.gate.probes}
    for name in names:
        if name not in by_name:
            message, hint = (
                f"has no probe {excerpt(name)}",
                f"{did_you_mean(name, by_name)}See `probes` there.",
            )
            raise BadInput(Rule.UNKNOWN_PROBE, message, hint, config.places.config)
    return [by_name[name] for name in dict.fromkeys(names or by_name)]


def results_folder(repo: Repository, parent: Path | None = None) -> Path:
    """New for each run, so that nothing of an earlier one can pass for this one's."""
    parent = parent or repo.state_dir / "gate"
    parent.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=strftime("%Y%m%d-%H%M%S-"), dir=parent))
