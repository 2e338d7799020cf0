"""The config's probes, and the command that describes an environment."""

import re
from typing import NamedTuple

from fork.model.document import Document
from fork.model.wording import excerpt
from fork.model.yaml_nodes import Node

GATE_KEYS = ("probes", "stack")
DEFAULT_TIMEOUT = 600.0


class Probe(NamedTuple):
    name: str
    run: str
    timeout: float
    evidence: str | None  # set exactly when the probe is expected to fail


class GateConfig(NamedTuple):
    probes: tuple[Probe, ...] = ()
    stack: str = ""


def read_gate_config(document: Document, top: dict[str, Node]) -> GateConfig:
    probes = tuple(
        _read_probe(document, name, node)
        for name, node in document.named(top.get("probes")).items()
    )
    return GateConfig(probes, document.text(top.get("stack")))


def _read_probe(document: Document, name: str, node: Node) -> Probe:
    place = node.key or node
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):  # it names a log file
        document.problem(
            place, f"{excerpt(name)} cannot name a probe", "Use letters, digits, '-', '_' and '.'."
        )
    fields = document.fields(node, required=("run",), optional=("timeout", "expect", "evidence"))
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
    return Probe(name, run, timeout, evidence if should_fail else None)


def _pattern_problem(pattern: str) -> str | None:
    if len(pattern) > 500 or re.search(r"\{\d{3}", pattern):
        return "the evidence is too long, or repeats too often"
    try:
        return "the evidence matches an empty log" if re.search(pattern, "") else None
    except (re.error, RecursionError) as error:
        return f"the evidence is no regular expression: {error}"
