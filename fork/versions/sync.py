"""Rewrites version sites: at a sync, and for `fork versions set`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from fork.config import Config
from fork.findings import BadInput, Finding, Refused, Rule, errors_in
from fork.git.building import edit_tree, store_files
from fork.git.workfiles import WorkFiles
from fork.parsing.schema import Document
from fork.parsing.text import Splice, TextFile
from fork.paths import Edits, Item
from fork.patterns import matches_any
from fork.pins.format import parse_pins
from fork.plan import Step, Upgrade
from fork.tree import Fork, ForkTree, is_searchable
from fork.versions.config import RELEASE, NamedValue
from fork.versions.mentions import left_mentions
from fork.versions.sites import (
    Values,
    check_versions,
    files_of,
    folder_of,
    occurrences,
    placeholders,
    values_of,
)
from fork.versions.stale import hashes_left_by_set
from fork.wording import did_you_mean, excerpt, printable


def rewrite_versions(upgrade: Upgrade) -> Step[list[str]]:
    """The part in a sync. Its result is the files that it rewrote."""
    config = upgrade.config
    named = next((each for each in config.release.values if each.name == RELEASE), None)
    old, new = (placeholders(config, base) for base in (upgrade.old.base, upgrade.new))
    if named is None or old == new:
        return Step(upgrade, [])
    edits = _rewritten(named, config, old, new, upgrade.build.owned, upgrade.read)
    return Step(upgrade.with_contents(edits), list(edits))


def set_value(
    fork: Fork, name: str, value: str, waiving: Callable[[list[Finding]], list[Finding]]
) -> tuple[list[str], list[Finding]]:
    """Returns the files that it edited, and the hashes and mentions that it left."""
    config, places, work = fork.config, fork.places, WorkFiles(fork.repo)
    by_name = {named.name: named for named in config.release.values}
    release = placeholders(config, fork.base)
    if name not in by_name:
        hint = f"{did_you_mean(name, by_name)}`fork versions` lists them."
        raise BadInput(Rule.BAD_USAGE, f"has no versions.{name}", hint, places.config)
    if name == RELEASE and value not in release.values():
        message = f"the release follows the base, {fork.base.name}"
        raise BadInput(Rule.BAD_USAGE, message, "Move it with `fork sync TAG`.")
    if printable(value) != value or not value or value != value.strip():
        raise BadInput(
            Rule.BAD_USAGE, f"{excerpt(value)} cannot be a value", "Give text on one line."
        )
    named = by_name[name]
    check_versions(fork)  # a site in upstream's file stops here
    before, after = (values_of(each, release) for each in (named, named._replace(value=value)))
    edits = _rewritten(named, config, before, after, fork.owned, work.read)
    if name != RELEASE:
        document = Document(
            edits.get(places.config) or work.read(places.config) or b"",
            places.config,
            Rule.BAD_CONFIG,
        )
        node = document.scalar_at("versions", name, "value")
        edits[places.config] = document.file.edited([document.replace_scalar(node, value)])
    # A site may lie in one of the tool's own files, which must still be readable afterwards.
    stored = store_files(fork.repo, fork.owned, edits)
    changed = ForkTree.of(edit_tree(fork.tree, stored), places)
    parse_pins(edits.get(places.pins), places)
    # Through an anchor, another name may have got the value too, but not its sites.
    for other in changed.config.release.values:
        if other.name != name and other.value != by_name.get(other.name, other).value:
            message = f"versions.{other.name} shares this value through an anchor"
            hint = "Write each value out, and set them one by one."
            raise BadInput(Rule.BAD_CONFIG, message, hint, places.config)
    build = fork.build({}).with_files(stored)
    if errors_in(hashes := waiving(hashes_left_by_set(fork, changed.config, build))):
        raise Refused.of(hashes)
    work.write(edits)
    return list(edits), hashes + left_mentions(named, value, config, release, build)


def _rewritten(
    named: NamedValue,
    config: Config,
    before: Values,
    after: Values,
    owned: Mapping[str, Item],
    read: Callable[[str], bytes | None],
) -> dict[str, bytes]:
    files: dict[str, TextFile] = {}
    splices: dict[str, dict[int, Splice]] = {}
    for site in named.sites:
        for path in files_of(site, config, after, (p for p in owned if owned[p].is_file)):
            if not is_searchable(content := read(path) or b""):
                continue
            file = files[path] = TextFile(content, path)
            for each in occurrences(site, before, file.text):
                if each.text != after[each.placeholder]:
                    # By its end, where a {tag} site and a {version} site of one place agree.
                    splices.setdefault(path, {}).setdefault(
                        each.end, Splice(each.start, each.end, after[each.placeholder])
                    )
    return {path: files[path].edited(found.values()) for path, found in sorted(splices.items())}


class Carried(NamedTuple):
    source: str
    target: str
    files: int | None  # None: the target exists already


def carry_folders(upgrade: Upgrade) -> Step[list[Carried]]:
    config, carried, findings = upgrade.config, [], []
    old, new = (placeholders(config, base) for base in (upgrade.old.base, upgrade.new))
    for rule in config.release.carry if old != new else ():
        source, target = (folder_of(config, rule.path, values) for values in (old, new))
        if _inside(upgrade, target):
            carried.append(Carried(source, target, None))
        elif files := _inside(upgrade, build):
            copies: Edits = {
                target + rest: upgrade.build.owned[source + rest]
                for rest in files
                if not any(matches_any(rule.exceptions, p) for p in (rest[1:], source + rest))
            }
            upgrade = upgrade.with_files(copies)
            carried.append(Carried(source, target, len(copies)))
        else:
            message, hint = (
                f"there is no {source} to carry forward",
                "Create it, or correct the path.",
            )
            findings.append(
                Rule.CARRY_MISSING.warning(message, hint, config.places.config, rule.line)
            )
    return Step(upgrade, carried, findings)


def _inside(upgrade: Upgrade, folder: str) -> list[str]:
    """What follows the folder's name in each of its paths."""
    paths = upgrade.build.owned
    return [path[len(folder) :] for path in paths if (path + "/").startswith(folder + "/")]
