"""Running the fork's probes, judging them, and recording the outcome."""

import re
from collections.abc import Iterable
from enum import auto
from typing import NamedTuple

from fork.capabilities import Capability, Verb
from fork.findings import RuleId
from fork.parsing.schema import Document, Key, by_name
from fork.parsing.yaml_nodes import Node
from fork.wording import excerpt

DEFAULT_TIMEOUT = 600.0
_SET_BY_THE_TOOL = ("FORK_TAG", "FORK_BASE", "FORK_SOURCE", "FORK_OUTPUT", "FORK_ARTIFACT", "PWD")


class GateRule(RuleId):
    GATE_EMPTY = auto()
    PROBE_FAILED = auto()
    PROBE_MISMATCH = auto()
    GATE_UNRECORDED = auto()
    SAME_STACK = auto()
    STACK_FAILED = auto()
    UNKNOWN_PROBE = auto()


class Tolerance(NamedTuple):
    metric: str
    amount: float
    is_relative: bool  # the amount is a percentage of the old value

    def __str__(self) -> str:
        return f"{self.amount:g}{'%' * self.is_relative}"


class Probe(NamedTuple):
    name: str
    run: str
    timeout: float
    evidence: str | None  # set exactly when the probe is expected to fail
    env: tuple[tuple[str, str], ...] = ()
    is_gating: bool = True  # else it is reported, but blocks nothing
    tolerances: tuple[Tolerance, ...] = ()


def _read_probe(document: Document, name: str, node: Node) -> Probe:
    place = node.key or node
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):  # it names a log file
        document.problem(
            place, f"{excerpt(name)} cannot name a probe", "Use letters, digits, '-', '_' and '.'."
        )
    optional = ("timeout", "expect", "evidence", "env", "gating", "metrics")
    fields = document.fields(node, required=("run",), optional=optional)
    run, evidence = document.text(fields.get("run")), document.text(fields.get("evidence"))
    if "run" in fields and isinstance(fields["run"].value, str) and not run.strip():
        document.problem(fields["run"], "'run' is empty, and would always pass", "Give a command.")
    should_fail = document.choice(fields.get("expect"), ("pass", "fail"), "pass") == "fail"
    if should_fail and not evidence:
        hint = "Add 'evidence:', a pattern that the failure's output must show."
        document.problem(place, "'expect: fail' needs evidence, or any crash would do", hint)
    elif evidence and not should_fail:
        document.problem(
            fields["evidence"], "'evidence' goes with 'expect: fail'", "Add that, or remove this."
        )
    elif evidence and (problem := _pattern_problem(evidence)):
        document.problem(
            fields["evidence"], problem, "Write a regular expression for the failure's own words."
        )
    timeout = document.seconds(fields.get("timeout"), DEFAULT_TIMEOUT)
    gating = document.choice(fields.get("gating"), ("true", "false", "yes", "no"), "true")
    return Probe(
        name,
        run,
        timeout,
        evidence if should_fail else None,
        tuple(_variable(document, *pair) for pair in document.named(fields.get("env")).items()),
        gating in ("true", "yes"),
        tuple(
            _tolerance(document, *each) for each in document.named(fields.get("metrics")).items()
        ),
    )


def _variable(document: Document, name: str, node: Node) -> tuple[str, str]:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or name in _SET_BY_THE_TOOL:
        hint = f"Use letters, digits and '_', and none of {', '.join(_SET_BY_THE_TOOL)}."
        document.problem(node.key or node, f"{excerpt(name)} cannot be set for a probe", hint)
    return name, document.text(node)


def _tolerance(document: Document, metric: str, node: Node) -> Tolerance:
    found = re.fullmatch(
        r"(\d*\.?\d+(?:[eE][-+]?\d\d?)?) ?(%?)", document.text(node)[:50], re.ASCII
    )
    if not found:
        hint = "Write the largest difference that is no change, such as 0.01 or 5%."
        document.problem(node.key or node, f"{excerpt(metric)} has no tolerance", hint)
    return Tolerance(metric, float(found[1]) if found else 0, bool(found and found[2]))


def _pattern_problem(pattern: str) -> str | None:
    if len(pattern) > 500 or re.search(r"\{\d{3}", pattern):
        return "the evidence is too long, or repeats too often"
    try:
        return "the evidence matches an empty log" if re.search(pattern, "") else None
    except (re.error, RecursionError) as error:
        return f"the evidence is no regular expression: {error}"


def _summary(probes: tuple[Probe, ...]) -> dict[str, str]:
    return {
        f"probes.{probe.name}.{key}": value
        for probe in probes
        for key, value in {
            "run": probe.run,
            "evidence": probe.evidence or "",
            "gating": "" if probe.is_gating else "false",
            "env": " ".join(map("=".join, probe.env)),
            "metrics": ", ".join(f"{each.metric} {each}" for each in probe.tolerances),
        }.items()
    }


def names_that_gate(probes: Iterable[Probe]) -> list[str]:
    return [probe.name for probe in probes if probe.is_gating]


PROBES = Key("probes", by_name(_read_probe), _summary)
STACK = Key("stack", Document.text, lambda command: {"stack": command})

CAPABILITY = Capability(
    keys=[PROBES, STACK],
    flags=["probes"],
    sync="fork.gate.run:offer_probes",
    review="fork.gate.review:review_gate",
    verb=Verb(
        "gate",
        "fork.gate.command",
        "Run the fork's probes before a release, and keep the evidence.",
    ),
    json={"review": {"gate": None}},
)
