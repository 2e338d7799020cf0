"""Preflight: holds the keys in the fork's settings files against upstream's source at two tags."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from fork.audit.changes import Release
from fork.audit.commands import Use
from fork.audit.homes import Meaning, meanings, names_of, successors
from fork.audit.keys import uses_in
from fork.audit.settings import FIELD, Setting
from fork.audit.unknown import dead_keys, near_miss
from fork.audit.upstream_settings import Sources, UpstreamSettings
from fork.core.fork import read_texts
from fork.core.upgrade import Upgrade
from fork.model.findings import Finding, Rule
from fork.model.paths import Item
from fork.model.release_config import Audit
from fork.versions.placeholders import fill_pattern, placeholders


class AuditedKey(NamedTuple):
    use: Use
    state: Literal["removed", "changed", "not found", "unchanged"]
    setting: Setting | None  # at the new tag, or else at the old


class Audited(NamedTuple):
    keys: list[AuditedKey]
    findings: list[Finding]


def audit(upgrade: Upgrade) -> Audited:
    audited, sources = Audited([], []), Sources()
    for rule in upgrade.config.release.audits:
        _audit(upgrade, rule, sources, audited)
    return audited._replace(findings=list(dict.fromkeys(audited.findings)))


def _audit(upgrade: Upgrade, rule: Audit, sources: Sources, audited: Audited) -> None:
    by_file, upstream = _uses(upgrade, rule, audited.findings), upgrade.old.upstream
    bases = upgrade.old.base, upgrade.new
    old, new = (UpstreamSettings(upstream.tree(base), rule.against, sources) for base in bases)
    if not any(by_file) or not new.files:
        what = "`files` match no settings of the fork's"
        what = "`against` matches no Python file of upstream's" if any(by_file) else what
        message, path = f"nothing was audited: {what}", upgrade.config.places.config
        audited.findings.append(
            Rule.AUDIT_EMPTY.warning(message, "Correct the pattern.", path, rule.line)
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
                p: item for p, item in upgrade.source.owned.items() if pattern.matches(p)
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
                    Rule.AUDIT_EMPTY.warning(message, "Correct the pattern.", path, rule.line)
                )
    texts = read_texts(upgrade.source.view, files)
    read = {path: uses_in(texts[path], path) if path in texts else None for path in sorted(files)}
    hint = "The audit reads YAML, JSON, TOML, env files, shell scripts, Dockerfiles and Python."
    unread = (path for path, uses in read.items() if uses is None)
    findings.extend(Rule.SETTINGS_UNREAD.warning("was not read", hint, path) for path in unread)
    return [uses for uses in read.values() if uses]


def _unconfirmed(use: Use, new: UpstreamSettings) -> Finding | None:
    for path in (path for name in names_of(use.key) for path in new.unparsed(name)):
        message = f"cannot tell what becomes of {use.key}: this Python cannot parse {path}"
        hint = "Run the tool on a newer Python, or look at that file."
        return Rule.SETTING_UNCONFIRMED.warning(message, hint, use.path, use.line)
    return None


def _row(
    use: Use, before: list[Meaning], after: list[Meaning], found: list[Finding], release: Release
) -> AuditedKey:
    were = [was for meaning in before for was in meaning.settings]
    if any(finding.rule is Rule.SETTING_REMOVED for finding in found):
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
            yield Rule.UNSET_DEFAULT_CHANGED.note(message, hint, now[0].path, now[0].line)
