"""The pins' part in a sync: those that are met retire, and the rest must fit the new tag."""

from functools import cache

from fork.core.draft import Draft
from fork.core.workfiles import FileEdits
from fork.criteria.judge import Judge, verdict_label
from fork.model.criteria import Judgement, spell
from fork.model.errors import Refused
from fork.model.findings import Finding
from fork.model.paths import PINS
from fork.model.pins import Pin, parse_pins
from fork.model.report import Row
from fork.pins.retiring import find_pin, retirement


def retire_met_pins(draft: Draft) -> None:
    pins = parse_pins(draft.read(PINS))
    records: list[dict[str, object]] = []
    draft.report.data["pins"] = records
    held_back = [find_pin(pins, name) for name in draft.options.keep_pins]
    judge = Judge(draft.upstream, draft.new)
    judge.prepare(pin.until for pin in pins)
    retired, kept = list[Row](), list[Row]()
    for pin in pins:
        is_held = pin in held_back
        judgement, is_retired = (
            (judge.judge(pin.until), False) if is_held else _retire_if_met(draft, judge, pin)
        )
        text = f"until {spell(pin.until)}: {verdict_label(pin.until, judgement)}"
        text += "; held back by --keep-pin" if is_held else ""
        (retired if is_retired else kept).append(Row(pin.spec, text, [judgement.evidence]))
        records.append(pin.as_json() | judgement._asdict() | {"retired": is_retired})
    draft.report.add_section("Pins retired", retired, limit=None)
    draft.report.add_section("Pins kept", kept)


def _retire_if_met(draft: Draft, judge: Judge, pin: Pin) -> tuple[Judgement, bool]:
    @cache
    def edits() -> FileEdits:
        return retirement(pin, draft.view, draft.owned, draft.read)

    def probe(name: str) -> Judgement:
        assert draft.prober
        return draft.prober(name, draft.source_tree(draft.stored(edits())), draft.new)

    try:
        judgement = judge.judge(pin.until, probe if draft.can_probe else None)
        if judgement.verdict != "met":
            return judgement, False
        draft.write(edits())
    except Refused as unsafe_edit:
        draft.report.findings.append(unsafe_edit.findings[0]._replace(severity="warning"))
        return judge.judge(pin.until), False
    draft.trailers.append(("Retired-Pin", pin.name))
    return judgement, True


def check_coherence(draft: Draft) -> list[Finding]:
    pins = parse_pins(draft.read(PINS))
    if not pins:
        return []
    from fork.pins.coherence import conflicts

    return conflicts(pins, draft.view, draft.new.tag)
