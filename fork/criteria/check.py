"""Warns of a stored criterion that can never be met as it is written."""

from collections.abc import Iterator

from fork.config import Config
from fork.findings import Finding, Rule
from fork.gate import PROBES, GateRule
from fork.lifetime import Lifetime, likely_meant
from fork.wording import did_you_mean, excerpt


def never_met(
    config: Config, until: Lifetime, path: str, line: int | None = None
) -> Iterator[Finding]:
    for criterion in until:
        if meant := likely_meant(criterion):
            message = f"{excerpt(criterion.value)} names no kind of criterion, so it is never met"
            yield Rule.CRITERION_WITHOUT_KIND.warning(message, f"Did you mean {meant}?", path, line)
        elif criterion.kind == "probe":
            probes = [probe.name for probe in config[PROBES]]
            if criterion.value not in probes:
                hint = (
                    f"{did_you_mean(criterion.value, probes)}Add it under `probes` in the config."
                )
                message = f"{criterion} names no probe, so it is never met"
                yield GateRule.UNKNOWN_PROBE.warning(message, hint, path, line)
