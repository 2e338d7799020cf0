"""What a release does to one key that the fork sets."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache

from fork.audit import AuditRule
from fork.audit.keys import Use
from fork.audit.matching import Meaning, successors
from fork.audit.settings import FIELD, FLAG, VARIABLE, Setting, UpstreamSettings
from fork.audit.values import Assigning, Candidates, assigning_in, choices_of, formula_of
from fork.findings import Finding
from fork.wording import excerpt

MAX_DIFF_LINES = 40

ALIKE_NAME = 0.75
ALIKE_WORDING = 0.5
TELLING_WORDS = 8  # fewer, such as "bool False", describe half of all settings


class Release:
    def __init__(self, tag: str, old: UpstreamSettings, new: UpstreamSettings) -> None:
        self.tag, self.old, self.new = tag, old, new
        self._assigning_diff = cache(self._diff_of_assigning)
        self._assigned = cache(lambda side, path: Candidates.in_source(side.source(path)))

    def findings(self, use: Use, meaning: Meaning) -> Iterator[Finding]:
        pairs = [(was, successors(was, self.old, self.new)) for was in meaning.settings]
        if lost := [was for was, now in pairs if not now]:
            yield from self._removed(use, meaning, lost)
        if len(lost) == len(pairs):
            return
        kept = [(was, now) for was, now in pairs if now]
        yield from self._values_gone(use, kept)
        if change := next(filter(None, (self.default_change(*pair) for pair in kept)), None):
            hint = "Check that the fork's value is still the one you want."
            yield AuditRule.DEFAULT_CHANGED.warning(change, hint, use.path, use.line)
        if diff := self._assigning_diff(meaning.name, meaning.owners, kept[0][0].path):
            message = f"{self.tag} changes the code that assigns {meaning.name}"
            hint = "Check that the fork's value still has the effect that you want."
            yield AuditRule.SETTING_CODE_CHANGED.warning(message, hint, use.path, use.line, diff)

    def default_change(self, was: Setting, now: list[Setting]) -> str | None:
        if was.default is None or not now or any(x.default in (None, was.default) for x in now):
            return None
        change = f"changes from {was.default} to {now[0].default}"
        return f"the default of {was.label} {change} in {self.tag}"

    def _removed(self, use: Use, meaning: Meaning, lost: list[Setting]) -> Iterator[Finding]:
        name, was, place = meaning.name, lost[0], (use.path, use.line)
        homes = [x.path for x in lost if self.new.tree.get(x.path) and not self.new.module(x.path)]
        if unparsed := homes + self.new.unparsed(name):
            message = f"cannot tell whether {self.tag} still defines {use.key}"
            message += f": this Python cannot parse {unparsed[0]}"
            hint = "Run the tool on a newer Python, or look at that file."
            yield AuditRule.SETTING_UNCONFIRMED.warning(message, hint, *place)
            return
        left = self.new.named(name)
        known = {each.identity for each in self.old.named(name)}
        heirs = [x for x in left if x.identity not in known and VARIABLE not in (x.kind, was.kind)]
        heirs += [each for each in left if (was.kind, each.kind) == (FIELD, FLAG)]
        if not self.new.in_file(was.path):  # of two copies of a class, one may have been dropped
            heirs += [each for each in left if each.identity == was.identity]
        heirs += [
            x
            for x in meaning.settings
            if x not in lost and (x.kind != was.kind or not meaning.is_certain)
        ]
        if heirs:
            message = f"{self.tag} no longer has {was.label}, but has {heirs[0].label}"
            hint = f"See whether {use.key} still reaches it, in {heirs[0].path}."
            yield AuditRule.SETTING_UNCONFIRMED.warning(message, hint, *place)
            return
        if was.kind == VARIABLE and self._is_still_looked_up(was):
            message = f"cannot tell whether {self.tag} still reads {use.key}"
            yield AuditRule.SETTING_UNCONFIRMED.warning(message, f"See {was.path} there.", *place)
            return
        verb = "reads" if was.kind == VARIABLE else "defines"
        message = f"{self.tag} no longer {verb} {use.key} (it was {was.label} in {was.path})"
        message += f"; {left[0].label} in {left[0].path} is only a namesake" if left else ""
        hint = "Remove the key, or find its replacement."
        if successor := likely_successor(lost, self.old, self.new):
            message += f"; its likely new name is {successor.name}"
            hint = f"See {successor.path}:{successor.line} at {self.tag}, and rename the key."
        yield AuditRule.SETTING_REMOVED.error(message, hint, *place).named(
            use.key.lstrip("-"), name
        )

    def _is_still_looked_up(self, variable: Setting) -> bool:
        """Perhaps in a copy of the environment, or through a helper."""
        source = self.new.tree.read(variable.path) or b""
        return bool(
            re.search(rb"""[(\[]\s*["']%s["']""" % re.escape(variable.name.encode()), source)
        )

    def _values_gone(
        self, use: Use, kept: list[tuple[Setting, list[Setting]]]
    ) -> Iterator[Finding]:
        """Several programs may have a flag of one name, and any of them may be meant."""
        closed = [(choices_of(was, self.old), heirs) for was, heirs in kept if use.values]
        before = {value for values, _ in closed for value in values or ()}
        now = [each for values, heirs in closed if values for each in heirs]
        after = [choices_of(each, self.new) for each in now]
        admitted = {value for values in after for value in values or ()}
        for value in use.values if None not in after else ():
            if value.lower() in before and value.lower() not in admitted:
                message = f"{self.tag} no longer admits {excerpt(value)} for {use.key}"
                hint = f"{now[0].label} in {now[0].path} takes: {', '.join(sorted(admitted)[:30])}."
                finding = AuditRule.SETTING_VALUE_REMOVED.error(message, hint, use.path, use.line)
                yield finding.named(use.key.lstrip("-"), now[0].name)

    def _diff_of_assigning(self, name: str, owners: frozenset[str], home: str) -> str:
        before = list(self._assigning(name, owners, self.old, self.new))
        after = list(self._assigning(name, owners, self.new, self.old))
        # Code that only moved is the same code.
        common = Counter(each.lines for each in before) & Counter(each.lines for each in after)
        sides = [
            {x.place: x.lines for x in side if x.lines not in common} for side in (before, after)
        ]
        lines = []
        for place in sorted(sides[0] | sides[1], key=lambda x: (not x.startswith(home), x)):
            was, now = (side.get(place, ()) for side in sides)
            changed = difflib.unified_diff(was, now, lineterm="", n=2)
            lines += [f"@@ {place}", *(x for x in list(changed)[2:] if not x.startswith("@@"))]
        hidden = len(lines) - MAX_DIFF_LINES
        return "\n".join(lines[:MAX_DIFF_LINES] + [f"... and {hidden} more lines"] * (hidden > 0))

    def _assigning(
        self, name: str, owners: frozenset[str], side: UpstreamSettings, other: UpstreamSettings
    ) -> Iterator[Assigning]:
        twins = {each.identity for each in other.named(name)}
        for setting in side.named(name):
            if setting.identity in twins and setting.owner in {"", *owners}:
                yield from formula_of(setting, side)
        for path, item in side.files.items():
            if other.files.get(path) != item and self._assigned(side, path).has(name, owners):
                yield from assigning_in(path, name, owners, side)


def likely_successor(
    were: list[Setting], old: UpstreamSettings, new: UpstreamSettings
) -> Setting | None:
    scored = []
    for was in were:
        before = [each for each in old.in_file(was.path) if _are_siblings(each, was)]
        paths = {
            was.path,
            *(x for each in before[:5] for x in new.paths_by_name.get(each.name, ()) if was.owner),
        }
        after = [x for path in sorted(paths) for x in new.in_file(path) if _are_siblings(x, was)]
        known = {each.name for each in before}
        for candidate in (each for each in after if each.name not in known):
            words = was.wording.split(), candidate.wording.split()
            name = SequenceMatcher(None, was.name, candidate.name).ratio()
            wording = SequenceMatcher(None, *words, autojunk=False).ratio()
            is_in_its_place = _neighbours(was, before) == _neighbours(candidate, after)
            is_telling = is_in_its_place or len(words[0]) >= TELLING_WORDS
            is_reworded = is_in_its_place and len(words[0]) >= TELLING_WORDS
            if name >= ALIKE_NAME or (is_telling and wording >= ALIKE_WORDING) or is_reworded:
                scored.append((name + wording + is_in_its_place, candidate))
    return max(scored, key=lambda pair: pair[0])[1] if scored else None


def _are_siblings(one: Setting, other: Setting) -> bool:
    """Fields of one class, wherever it now is; or flags, or variables, of one file."""
    is_alike = (one.kind, one.owner) == (other.kind, other.owner)
    return is_alike and (bool(one.owner) or one.path == other.path)


def _neighbours(setting: Setting, among: list[Setting]) -> tuple[str, str]:
    names, at = ["", *(each.name for each in among), ""], among.index(setting)
    return names[at], names[at + 2]
