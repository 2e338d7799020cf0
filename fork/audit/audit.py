"""Preflight: holds the keys in the fork's settings files against upstream's source at two tags."""

from collections.abc import Iterator
from typing import NamedTuple

from fork.audit.keys import keys_in
from fork.audit.renames import likely_successor
from fork.audit.settings import FIELD, Setting, as_identifier
from fork.audit.upstream_settings import UpstreamSettings
from fork.core.fork import read_texts
from fork.core.upgrade import Upgrade
from fork.git.trees import Tree
from fork.model.findings import Finding, Rule
from fork.model.patterns import matches_any
from fork.model.release_config import Audit
from fork.versions.placeholders import fill_pattern, placeholders


class Use(NamedTuple):
    key: str  # as the fork wrote it
    path: str
    line: int


def audit_findings(upgrade: Upgrade) -> list[Finding]:
    return [finding for rule in upgrade.config.release.audits for finding in _audit(upgrade, rule)]


def _audit(upgrade: Upgrade, rule: Audit) -> Iterator[Finding]:
    uses, upstream = _uses(upgrade, rule), upgrade.old.upstream
    old, new = (UpstreamSettings(upstream.tree(base)) for base in (upgrade.old.base, upgrade.new))
    if not uses or not new.tree.matching(rule.against):
        what = "`files` match no settings of the fork's"
        what = "`against` matches no file of upstream's" if uses else what
        message, path = f"nothing was audited: {what}", upgrade.config.places.config
        yield Rule.AUDIT_EMPTY.warning(message, "Correct the pattern.", path, rule.line)
        return
    changed = [
        path
        for path in upgrade.upstream_changes
        if path.endswith((".py", ".pyi")) and matches_any(rule.against, path)
    ]
    old.read(changed, uses)
    before = [setting for setting in old.all() if setting.name in uses]
    for path in {setting.path for setting in before}:
        new.parse(path)
    # Only a name that has left its place is looked for elsewhere.
    in_place = {setting.identity for setting in new.all()}
    new.read(changed, {setting.name for setting in before if setting.identity not in in_place})
    if gone := {setting.name for setting in before} - {setting.name for setting in new.all()}:
        new.read(
            (p for p in _files_naming(new.tree, gone, rule) if p.endswith((".py", ".pyi"))),
            gone,
        )
        gone -= {setting.name for setting in new.all()}

    for name in sorted(gone):
        were = [setting for setting in before if setting.name == name]
        yield from (_removed(upgrade.new.name, use, were, old, new) for use in uses[name])
    yield from _changed_defaults(upgrade.new.name, uses, old.all(), new.all())


def _uses(upgrade: Upgrade, rule: Audit) -> dict[str, list[Use]]:
    uses: dict[str, list[Use]] = {}
    for template in rule.files:
        # Without `carry`, the new release may have no folder yet.
        for base in (upgrade.new, upgrade.old.base):
            pattern = fill_pattern(upgrade.config, template, placeholders(upgrade.config, base))
            if files := {
                path: item for path, item in upgrade.source.owned.items() if pattern.matches(path)
            }:
                break
        for path, content in read_texts(upgrade.source.view, files).items():
            for key, line in (keys_in(content, path) or {}).items():
                for name in {as_identifier(part) for part in (key, *key.split("."))}:
                    for spelling in {name, name.removeprefix("no_")} if name.isidentifier() else ():
                        uses.setdefault(spelling, []).append(Use(key, path, line))
    return uses


def _files_naming(tree: Tree, names: set[str], rule: Audit) -> list[str]:
    words = {spelling for name in names for spelling in (name, name.replace("_", "-"))}
    paths = tree.may_hold(words, {each.prefix.rpartition("/")[0] or "." for each in rule.against})
    return [path for path in paths if matches_any(rule.against, path)]


def _removed(
    tag: str, use: Use, were: list[Setting], old: UpstreamSettings, new: UpstreamSettings
) -> Finding:
    name, homes = were[0].name, {setting.path for setting in were}
    if unparsed := [path for path, names in new.unparsed.items() if name in names or path in homes]:
        message = (
            f"cannot tell whether {tag} still defines {use.key}: this Python cannot parse "
            f"{unparsed[0]}"
        )
        hint = "Run the tool on a newer Python, or look at that file."
        return Rule.SETTING_UNCONFIRMED.warning(message, hint, use.path, use.line)
    successor = likely_successor(were, old, new)
    message = f"{tag} no longer defines {use.key} (it was {were[0].label} in {were[0].path})"
    hint = "Remove the key, or find its replacement."
    if successor:
        message += f"; its likely new name is {successor.name}"
        hint = f"See {successor.path}:{successor.line} at {tag}, and rename the key."
    return Rule.SETTING_REMOVED.error(message, hint, use.path, use.line)


def _changed_defaults(
    tag: str, uses: dict[str, list[Use]], old: list[Setting], new: list[Setting]
) -> Iterator[Finding]:
    now: dict[tuple[str, ...], list[Setting]] = {}
    for setting in new:
        now.setdefault(setting.identity, []).append(setting)
    classes = {
        (setting.path, setting.owner)
        for setting in old
        if setting.name in uses and setting.kind == FIELD
    }
    reported = set()
    for was in old:
        same = now.get(was.identity, [])
        same = [each for each in same if each.path == was.path] or same
        if (
            was.default is None
            or not same
            or any(each.default in (None, was.default) for each in same)
            or was.name in reported
        ):
            continue
        change = (
            f"the default of {was.label} changes from {was.default} to {same[0].default} in {tag}"
        )
        if was.name in uses:
            reported.add(was.name)
            hint = "Check that the fork's value is still the one you want."
            yield from (
                Rule.DEFAULT_CHANGED.warning(change, hint, use.path, use.line)
                for use in uses[was.name]
            )
        elif (was.path, was.owner) in classes and not was.name.startswith("_"):
            reported.add(was.name)
            yield Rule.UNSET_DEFAULT_CHANGED.note(
                f"{change}, and the fork leaves it unset",
                "Set it to keep the old behaviour.",
                same[0].path,
                same[0].line,
            )
