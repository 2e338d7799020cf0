"""`probe:<name>` as an exit criterion."""

from fork.build import workspace_for
from fork.core.progress import Progress
from fork.core.source import Source
from fork.core.upgrade import Prober
from fork.gate.probing import results_folder, run_probe
from fork.model.config import Config
from fork.model.criteria import Judgement
from fork.model.lock import Base


def prober(config: Config, progress: Progress) -> Prober:
    def judge(name: str, source: Source, base: Base) -> Judgement:
        probe = next((each for each in config.gate.probes if each.name == name), None)
        if probe is None:
            return Judgement("unknown", f"the config has no probe {name}")
        if probe.evidence is not None:
            # Its expected failure shows that the bug is still there, which is no reason to retire.
            return Judgement("unknown", f"probe {name} expects a failure, so it cannot show a fix")
        progress.step(f"Running probe {name} without the divergence")
        workspace = workspace_for(source, config.places, progress)
        result = run_probe(probe, workspace, base.env, results_folder(source.view.repo))
        if result.has_passed:
            return Judgement("met", f"probe {name} passes without it")
        progress.step(f"Probe {name} failed; its log is {result.log}")
        if not result.has_finished:
            return Judgement("unknown", f"probe {name} shows nothing: {result.reason}")
        return Judgement("unmet", f"probe {name} fails without it: {result.reason}")

    return judge
