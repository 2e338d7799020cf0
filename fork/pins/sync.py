"""The pins' part in a sync: those that are met retire, and the rest must fit the new tag."""

from functools import partial

from fork.core.draft import Draft
from fork.core.workfiles import FileEdits
from fork.criteria.judge import Judge, verdict_label
from fork.model.criteria import Judgement, spell
from fork.model.errors import Refused
from fork.model.findings import Finding
from fork.model.paths import PINS
from fork.model.pins import Pin, parse_pins
from fork.model.report import Row


def retire_met_pins(draft: Draft) -> None:
    pins = parse_pins(draft.read(PINS))
    records: list[dict[str, object]] = []
    draft.report.data["pins"] = records
    if not pins and not draft.choices.keep_pins:
        return
    from fork.pins.retiring import find_pin, retirement

    held_back = [find_pin(pins, name) for name in draft.choices.keep_pins]
    judge = Judge(draft.upstream, draft.new)
    judge.prepare(pin.until for pin in pins)
    retired, kept = list[Row](), list[Row]()
    for pin in pins:
        edits: FileEdits | None = None
        try:
            edits = retirement(pin, draft.tag_tree, draft.owned, draft.read)
        except Refused as refusal:
            obstacle = refusal.findings[0]
        can_probe = draft.prober and edits and pin not in held_back and not draft.is_refused
        judgement = judge.judge(
            pin.until, partial(_probe, draft, edits or {}) if can_probe else None
        )
        label = verdict_label(pin.until, judgement)
        is_retired = label == "met" and edits is not None and pin not in held_back
        if is_retired and edits:
            draft.write(edits)
            draft.trailers.append(("Retired-Pin", pin.name))
        elif label == "met" and pin not in held_back:
            draft.report.findings.append(obstacle._replace(severity="warning"))
        held = ", but held back by --keep-pin" if label == "met" and pin in held_back else ""
        row = Row(pin.spec, f"until {spell(pin.until)}: {label}{held}", [judgement.evidence])
        (retired if is_retired else kept).append(row)
        records.append(pin.as_json() | judgement._asdict() | {"retired": is_retired})
    draft.report.add_section("Pins retired", retired, limit=None)
    draft.report.add_section("Pins kept", kept)


def check_coherence(draft: Draft) -> list[Finding]:
    pins: list[Pin] = parse_pins(draft.read(PINS))
    if not pins:
        return []
    from fork.pins.coherence import conflicts

    return conflicts(pins, draft.tag_tree, draft.new.tag)


def _probe(draft: Draft, edits: FileEdits, name: str) -> Judgement:
    assert draft.prober
    return draft.prober(name, draft.source_tree(draft.stored(edits)), draft.new)
