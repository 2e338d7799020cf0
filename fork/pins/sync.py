"""The pins' part in a sync: those that are due retire."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from fork.carry.verdicts import Explanation
from fork.findings import Finding, Refused
from fork.lifetime import Assessment, Judgement
from fork.manifests import is_lock_file
from fork.output.json import describe_assessment, verdict_json
from fork.output.report import Row
from fork.patterns import Pattern
from fork.pins.files.editing import Ending
from fork.pins.format import (
    Pin,
    describe_retirement,
    pin_json,
    pins_in,
    pins_of,
    with_changed_pins,
)
from fork.pins.mentions import package_of
from fork.pins.retiring import (
    Retirement,
    Surroundings,
    endings_json,
    find_pin,
    leftovers,
    locked_after_regenerating,
    locks_of,
    retirement,
    retirement_of,
)
from fork.plan import Listing, Plan, Upgrade
from fork.regenerate import REGENERATE
from fork.regenerate.run import with_regenerated
from fork.trailers import Trailer


def retire_due_pins(plan: Plan) -> None:
    _follow_renamed_files(plan)
    pins, judge = pins_of(plan.upgrade.build, plan.upgrade.config.places), plan.judge
    held_back = [find_pin(pins, name) for name in plan.options.keep_pins]
    prober = plan.prober if plan.may_run_commands else None
    judge.prepare(pin.until for pin in pins)
    assessments = {pin: judge.judge(pin.until) for pin in pins}
    free = [pin for pin in pins if pin not in held_back]
    due = [pin for pin in free if assessments[pin].is_due]
    done = [_retire(plan, due)] if due else []
    # One at a time and last, so that each probe sees what the others' retirement has left.
    for pin in (pin for pin in free if prober and pin.until.has("probe")):
        try:
            assessments[pin] = judge.judge(pin.until, partial(_probe_without, plan, pin))
            done += [_retire(plan, [pin])] if assessments[pin].is_due else []
        except Refused as unsafe_edit:
            plan.report([unsafe_edit.findings[0].as_warning()])
    retired = [pin for each in done for pin in each.retired]
    edits = {path: content for each in done for path, content in each.edits.items()}
    plan.report(
        leftovers(retired, edits, plan.upgrade.build, plan.upgrade.config, regenerates=True)
    )
    plan.retired += retired
    plan.trailers += [Trailer("Retired-Pin", pin.name) for pin in retired]
    endings = [ending for each in done for ending in each.endings]
    _show(plan, assessments, {pin.name for pin in retired}, held_back, endings)


def report_still_locked(plan: Plan) -> None:
    """After the `regenerate` rules."""
    config, build = plan.upgrade.config, plan.upgrade.build
    retired = [each for each in plan.retired if isinstance(each, Pin)]
    has_run = bool(config[REGENERATE]) and plan.may_run_commands
    if retired and has_run:
        plan.report(locked_after_regenerating(retired, build, config))


def explain_retirements(upgrade: Upgrade, _: Sequence[Trailer]) -> Iterator[Explanation]:
    """The lines of the pins that are gone, and the files that were derived from their versions."""
    old, still = upgrade.old, {pin.name for pin in pins_of(upgrade.build, upgrade.config.places)}
    if not (gone := [pin for pin in pins_in(old) if pin.name not in still]):
        return
    build = old.build({})
    around = Surroundings(build, old.config, old.upstream.tree(upgrade.new))
    edits = retirement(gone, around, old.tree.read).edits
    for path, content in edits.items():
        yield Explanation.of_edit(path, old.tree.read(path) or b"", content or b"")
    packages = {package_of(pin.spec) for pin in gone}
    packages.update(word for pin in gone for word in pin.spec.split() if "/" in word)
    vendored = [
        path
        for path in filter(upgrade.config.is_regenerated, build.owned)
        if is_lock_file(path) or any(f"/{name}/" in f"/{path}" for name in packages if name)
    ]
    for path in {*locks_of(gone, edits, build, old.config), *vendored}:
        yield Explanation(path, covers_all=True)


def _follow_renamed_files(plan: Plan) -> None:
    """For a pin in an `edit` file that upstream has moved."""
    upgrade, places = plan.upgrade, plan.upgrade.config.places
    moves = {Pattern(was): Pattern(new) for was, new in plan.renamed.items()}
    changed = [
        pin._replace(files=tuple(moves.get(path, path) for path in pin.files))
        for pin in (pins_of(upgrade.build, upgrade.config.places) if moves else ())
        if moves.keys() & pin.files
    ]
    if changed:
        listing = with_changed_pins(upgrade.read(places.pins) or b"", changed, places)
        plan.upgrade = upgrade.with_contents({places.pins: listing})


def _around(upgrade: Upgrade) -> Surroundings:
    return Surroundings(upgrade.build, upgrade.config, upgrade.old.upstream.tree(upgrade.new))


def _retire(plan: Plan, due: list[Pin]) -> Retirement:
    done = retirement(due, _around(plan.upgrade), plan.upgrade.read)
    plan.upgrade = plan.upgrade.with_contents(done.edits)
    plan.report(map(Finding.as_warning, done.refusals))
    return done


def _probe_without(plan: Plan, pin: Pin, name: str) -> Judgement:
    assert plan.prober
    upgrade, config = plan.upgrade, plan.upgrade.config
    changes = retirement_of(pin, _around(upgrade), upgrade.read).edits
    unlocked = upgrade.with_contents(changes)
    # With the old version still locked, a probe would pass for the wrong reason.
    locks = locks_of([pin], changes, unlocked.build, config)
    for path in locks:
        if not (config.is_regenerated(path) or path.endswith(".sum")):
            return Judgement("unknown", f"{path} locks its version, and has no `regenerate` rule")
    if not (without := with_regenerated(unlocked, locks, plan.progress)):
        return Judgement("unknown", "a `regenerate` rule fails without it")
    for path in locks_of([pin], {}, without.build, config):
        return Judgement("unknown", f"{path} keeps its version, even when regenerated")
    return plan.prober(name, without.build, upgrade.new)


def _show(
    plan: Plan,
    assessments: Mapping[Pin, Assessment],
    retired: set[str],
    held_back: list[Pin],
    endings: list[Ending],
) -> None:
    gone, kept, records = list[Row](), list[Row](), []
    by_pin = defaultdict[str, list[Ending]](list)
    for ending in endings:
        by_pin[ending.pin].append(ending)
    for pin, assessment in assessments.items():
        is_retired, ended = pin.name in retired, by_pin[pin.name]
        text = describe_assessment(assessment) + "; held back by --keep-pin" * (pin in held_back)
        notes = [assessment.evidence, *(f"{x.how} in {x.path}: {x.reason}" for x in ended)]
        subject = describe_retirement(pin) if is_retired else pin.label
        (gone if is_retired else kept).append(Row(subject, text, notes))
        record = pin_json(pin) | verdict_json(assessment) | {"retired": is_retired}
        records.append(record | endings_json(ended))
    verbs = ["sync", "preflight"]
    plan.show(
        Listing("Pins retired", gone, {"pins": records}, "Pins that would retire", None), verbs
    )
    plan.show(Listing("Pins kept", kept, forecast="Pins that would stay"), verbs)
