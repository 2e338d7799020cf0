"""Preflight: holds the keys in the fork's settings files against upstream's source at two tags."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from fork.audit import AUDIT, Audit, AuditRule
from fork.audit.changes import Release
from fork.audit.keys import Use, uses_in
from fork.audit.matching import Meaning, meanings, names_of, successors
from fork.audit.settings import FIELD, FLAG, Setting, Sources, UpstreamSettings
from fork.findings import Finding, ForkError
from fork.git.log import logged
from fork.git.trees import Tree
from fork.lock import Base
from fork.output.json import fields
from fork.output.report import Row
from fork.paths import Item
from fork.patterns import Pattern
from fork.plan import Listing, Plan, Upgrade
from fork.tree import Fork, lock_in, read_texts
from fork.versions.sites import fill_pattern, placeholders
from fork.wording import nearest

ALIKE = 0.86
RECENT_BASES = 3
_STATES = ("removed", "changed", "not found", "unchanged")


class AuditedKey(NamedTuple):
    use: Use
    state: Literal["removed", "changed", "not found", "unchanged"]
    setting: Setting | None  # at the new tag, or else at the old


class Audited(NamedTuple):
    keys: list[AuditedKey]
    findings: list[Finding]


def preflight_settings(plan: Plan) -> list[Finding]:
    if plan.leaves_alone(lambda config: [(x.files, x.against) for x in config[AUDIT]]):
        return []
    plan.preflight.checked.append("settings")
    audited, sources = Audited([], []), Sources()
    for rule in plan.upgrade.config[AUDIT]:
        _audit(plan.upgrade, rule, sources, audited)
    plan.show(_listing(audited[0]), ["preflight"])
    return list(dict.fromkeys(audited.findings))


def _listing(keys: list[AuditedKey]) -> Listing:
    rows, records = dict[tuple[str, str, str], Row](), []
    for use, state, setting in sorted(keys, key=lambda each: _STATES.index(each.state)):
        place = f"{setting.label} in {setting.path}:{setting.line}" if setting else ""
        was = "it was " * (state == "removed")
        rows[use.key, state, place] = Row(use.key, f"{state}: {was}{place}" if place else state)
        defined = setting and {"name": setting.label} | fields(setting, "path line")
        records.append(fields(use, "key path line") | {"state": state, "upstream": defined})
    return Listing("Settings", list(rows.values()), {"settings": records}, limit=None)


def _audit(upgrade: Upgrade, rule: Audit, sources: Sources, audited: Audited) -> None:
    by_file, upstream = _uses(upgrade, rule, audited.findings), upgrade.old.upstream
    bases = upgrade.old.base, upgrade.new
    old, new = (UpstreamSettings(upstream.tree(base), rule.against, sources) for base in bases)
    if not any(by_file) or not new.files:
        what = "`files` match no settings of the fork's"
        what = "`against` matches no Python file of upstream's" if any(by_file) else what
        message, path = f"nothing was audited: {what}", upgrade.config.places.config
        audited.findings.append(
            AuditRule.AUDIT_EMPTY.warning(message, "Correct the pattern.", path, rule.line)
        )
        return
    release = Release(upgrade.new.name, old, new)
    meant = {use: each for uses in by_file for use, each in meanings(uses, old).items()}
    arrived = {use: each for uses in by_file for use, each in meanings(uses, new).items()}
    unknown = [use for use in meant if not (meant[use] or arrived[use])]
    dead = dead_keys(upgrade.old, unknown, rule.against, sources)
    for use, each in meant.items():
        found = [finding for meaning in each for finding in release.findings(use, meaning)]
        if use in unknown:
            found += filter(None, [dead.get(use) or _unconfirmed(use, new) or near_miss(use, new)])
        audited.findings.extend(found)
        audited.keys.append(_row(use, each, arrived[use], found, release))
    audited.findings.extend(_unset_defaults(release, [x for each in meant.values() for x in each]))


def _uses(upgrade: Upgrade, rule: Audit, findings: list[Finding]) -> list[list[Use]]:
    """By file. What is not read is added to the findings."""
    files: dict[str, Item] = {}
    for template in rule.files:
        # Without `carry`, the new release may have no folder yet.
        for base in (upgrade.new, upgrade.old.base):
            pattern = fill_pattern(upgrade.config, template, placeholders(upgrade.config, base))
            if matched := {
                p: item for p, item in upgrade.build.owned.items() if pattern.matches(p)
            }:
                files |= matched
                break
        else:
            message, path = (
                f"{template} matches no file of the fork's",
                upgrade.config.places.config,
            )
            if len(rule.files) > 1:
                findings.append(
                    AuditRule.AUDIT_EMPTY.warning(message, "Correct the pattern.", path, rule.line)
                )
    texts = read_texts(upgrade.build.view, files)
    read = {path: uses_in(texts[path], path) if path in texts else None for path in sorted(files)}
    hint = "The audit reads YAML, JSON, TOML, env files, shell scripts, Dockerfiles and Python."
    unread = (path for path, uses in read.items() if uses is None)
    findings.extend(
        AuditRule.SETTINGS_UNREAD.warning("was not read", hint, path) for path in unread
    )
    return [uses for uses in read.values() if uses]


def _unconfirmed(use: Use, new: UpstreamSettings) -> Finding | None:
    for path in (path for name in names_of(use.key) for path in new.unparsed(name)):
        message = f"cannot tell what becomes of {use.key}: this Python cannot parse {path}"
        hint = "Run the tool on a newer Python, or look at that file."
        return AuditRule.SETTING_UNCONFIRMED.warning(message, hint, use.path, use.line)
    return None


def _row(
    use: Use, before: list[Meaning], after: list[Meaning], found: list[Finding], release: Release
) -> AuditedKey:
    were = [was for meaning in before for was in meaning.settings]
    if any(finding.rule is AuditRule.SETTING_REMOVED for finding in found):
        return AuditedKey(use, "removed", were[0] if were else None)
    now = [each for was in were for each in successors(was, release.old, release.new)]
    now += [each for meaning in after for each in meaning.settings]
    if not now:
        return AuditedKey(use, "not found", None)
    return AuditedKey(use, "changed" if found or not were else "unchanged", now[0])


def _unset_defaults(release: Release, meant: list[Meaning]) -> Iterator[Finding]:
    """Of the classes that have one of the fork's keys."""
    done = {meaning.name for meaning in meant}
    named = (each for name in done for each in release.old.named(name))
    homes = {(each.path, each.owner) for each in named if each.kind == FIELD}
    for was in (
        x for path, owner in sorted(homes) for x in release.old.in_file(path) if x.owner == owner
    ):
        now = [x for x in release.new.in_file(was.path) if x.identity == was.identity]
        change = release.default_change(was, now)
        if change and was.name not in done and not was.name.startswith("_"):
            done.add(was.name)
            message, hint = (
                f"{change}, and the fork leaves it unset",
                "Set it to keep the old behaviour.",
            )
            yield AuditRule.UNSET_DEFAULT_CHANGED.note(message, hint, now[0].path, now[0].line)


def dead_keys(
    fork: Fork, uses: Sequence[Use], against: Sequence[Pattern], sources: Sources
) -> dict[Use, Finding]:
    """Those that an earlier base defined, as after a sync that waived their removal."""
    found = {}
    for base in _earlier_bases(fork) if uses else ():
        then = UpstreamSettings(fork.upstream.tree(base), against, sources)
        for use in uses:
            were = [each for name in names_of(use.key) for each in then.named(name)]
            if were and use not in found:
                message = f"{use.key} is gone: {base.name} still had {were[0].label}"
                hint = "Remove the key, or find its replacement."
                found[use] = AuditRule.SETTING_REMOVED.warning(message, hint, use.path, use.line)
    return found


def near_miss(use: Use, upstream: UpstreamSettings) -> Finding | None:
    for name in names_of(use.key):
        close = (
            x
            for x in upstream.paths_by_name
            if x != name and (x[:2] == name[:2] or x[-3:] == name[-3:])
        )
        for meant in nearest(name, close, most=3, cutoff=ALIKE):
            for setting in [
                x for x in upstream.named(meant) if x.kind != FIELD or not meant.isupper()
            ][:1]:
                is_dashed = "-" in use.key.lstrip("-") or setting.kind == FLAG
                spelled = meant.replace("_", "-") if is_dashed and "_" not in use.key else meant
                message = f"upstream has no {use.key}, but has {setting.label} in {setting.path}"
                return AuditRule.SETTING_MISSPELT.warning(
                    message, f"Did you mean {spelled}?", use.path, use.line
                )
    return None


def _earlier_bases(fork: Fork) -> Iterator[Base]:
    """The last few, and each that was left with a waiver. Newest first."""
    repo, seen = fork.repo, {fork.base.commit}
    moves = logged(repo, [fork.commit, "--", fork.places.lock]) if fork.commit else ()
    for number, move in enumerate(list(moves)):
        if move.parents and (
            number < RECENT_BASES or f"Waived: {AuditRule.SETTING_REMOVED}" in move.message
        ):
            try:
                base = lock_in(Tree.of(repo, repo.commit(move.oid).predecessor), fork.places)
                if not repo.has_locally(base.commit) and base.tag:
                    fork.upstream.resolve(base.tag)
            except ForkError:  # the fork was adopted there, or upstream has withdrawn the tag
                continue
            if base.commit not in seen and repo.has_locally(base.commit):
                seen.add(base.commit)
                yield base
