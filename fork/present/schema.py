"""The JSON of schema 1 for the values that several verbs show. Keys may only be added."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from fork.model.criteria import Assessment, Judgement, Lifetime
from fork.model.ledger import Entry
from fork.model.lock import Base
from fork.model.pins import Pin

if TYPE_CHECKING:
    from fork.pins.files.editing import Ending

Json = dict[str, object]


def base_json(base: Base) -> Json:
    json: Json = {"tag": base.tag or None, "commit": base.commit}
    return json if base.tag else json | {"branch": base.branch or None}


def entry_json(entry: Entry) -> Json:
    written: Json = {"class": entry.kind, "path": str(entry.pattern), "lifetime": entry.lifetime}
    return written | {"rationale": entry.rationale, "line": entry.line}


def pin_json(pin: Pin) -> Json:
    lists: Json = {"files": list(map(str, pin.files)), "until": list(map(str, pin.until))}
    return fields(pin, "name spec reason") | lists | {"then": pin.then or None}


def verdict_json(judged: Assessment | Judgement) -> Json:
    return {"verdict": judged.verdict, "evidence": judged.evidence}


def describe_lifetime(until: Lifetime) -> str:
    if until.is_temporary:
        return f"until {until}"
    return "permanent" if until else "no exit criterion"


def describe_assessment(assessment: Assessment) -> str:
    until = assessment.until
    return describe_lifetime(until) + (f": {assessment.label}" if until.is_temporary else "")


def endings_json(endings: Iterable["Ending"]) -> Json:
    return {"endings": [fields(each, "path how reason") for each in endings]}


def describe_retirement(pin: Pin) -> str:
    return f"{pin.spec} -> {pin.then}" if pin.then else pin.spec


def fields(value: object, names: str) -> Json:
    """The names are the public keys, so a field that is added or renamed cannot leak out."""
    return {name: getattr(value, name) for name in names.split()}
