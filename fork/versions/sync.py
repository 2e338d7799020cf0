"""Rewrites version sites and carries folders: at a sync, and for `fork versions set`."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from fork.carry.verdicts import Explanation, worded
from fork.commands import Command
from fork.config import Config
from fork.findings import BadInput, Finding, Refused, Rule, errors_in
from fork.git.building import edit_tree, store_files
from fork.git.workfiles import WorkFiles
from fork.output.report import Report, Row
from fork.parsing.schema import Document
from fork.parsing.text import Splice, TextFile
from fork.paths import Edits, Item
from fork.patterns import matches_any
from fork.pins.format import parse_pins
from fork.plan import Listing, Plan, PullRequest, Upgrade
from fork.regenerate import REGENERATE
from fork.trailers import Trailer
from fork.tree import Fork, ForkTree, is_searchable
from fork.versions import CARRY, RELEASE, VERSIONS, NamedValue, VersionRule
from fork.versions.mentions import left_mentions, old_mentions, report_old_mentions
from fork.versions.sites import (
    Values,
    check_versions,
    files_of,
    folder_of,
    occurrences,
    placeholders,
    values_of,
)
from fork.versions.stale import hashes_left_by_set, stale_hashes
from fork.waivers import waiving
from fork.wording import count, did_you_mean, excerpt, printable


def follow_release(plan: Plan) -> None:
    config = plan.upgrade.config
    old, new = (placeholders(config, base) for base in (plan.upgrade.old.base, plan.upgrade.new))
    if old["tag"] != new["tag"]:
        _carry_folders(plan, old, new)
    if old != new:
        _rewrite_sites(plan, old, new)


def preflight_hashes(plan: Plan) -> list[Finding]:
    config = plan.upgrade.config
    if not any(named.sites for named in config[VERSIONS]):
        return []
    plan.preflight.checked.append("hashes")
    # A command may yet renew those in the files that it regenerates.
    return stale_hashes(plan.upgrade, lambda path: plan.is_made or not config.is_regenerated(path))


def report_leftovers(plan: Plan) -> None:
    """After the `regenerate` rules."""
    config = plan.upgrade.config
    if config[REGENERATE] and plan.may_run_commands:
        plan.report(stale_hashes(plan.upgrade, config.is_regenerated))
    report_old_mentions(plan)


def explain_sites(upgrade: Upgrade, _: Sequence[Trailer]) -> Iterator[Explanation]:
    """A line that now names the new release may be just what upstream's old line was."""
    old, config = upgrade.old, upgrade.config
    values = [placeholders(config, base) for base in (old.base, upgrade.new)]
    files = {path: item for path, item in old.owned.items() if path in old.shipped}
    for named in (each for each in config[VERSIONS] if each.name == RELEASE):
        for path, content in _rewritten(
            named, config, values[0], values[1], files, old.tree.read
        ).items():
            edit = Explanation.of_edit(path, old.tree.read(path) or b"", content)
            if edit.coming <= worded((upgrade.read(path) or b"").split(b"\n")):
                yield edit


def review_mentions(request: PullRequest, report: Report) -> None:
    report.findings += old_mentions(request.plan.upgrade) if request.plan else []


def _rewrite_sites(plan: Plan, old: Values, new: Values) -> None:
    upgrade, config = plan.upgrade, plan.upgrade.config
    for named in (each for each in config[VERSIONS] if each.name == RELEASE):
        edits = _rewritten(named, config, old, new, upgrade.build.owned, upgrade.read)
        plan.upgrade = upgrade.with_contents(edits)
        name = new["version"] if old["tag"] != new["tag"] else upgrade.new.name
        title, forecast = (
            f"Version strings now at {name}",
            f"Version strings that would become {name}",
        )
        plan.show(Listing(title, [*map(Row, edits)], {"versions_rewritten": [*edits]}, forecast))


def set_value(
    fork: Fork, name: str, value: str, waive: Sequence[str]
) -> tuple[list[str], list[Finding]]:
    """Returns the files that it edited, and the hashes and mentions that it left."""
    config, places, work = fork.config, fork.places, WorkFiles(fork.repo)
    by_name = {named.name: named for named in config[VERSIONS]}
    release = placeholders(config, fork.base)
    if name not in by_name:
        hint = f"{did_you_mean(name, by_name)}`{Command('versions')}` lists them."
        raise BadInput(Rule.BAD_USAGE, f"has no versions.{name}", hint, places.config)
    if name == RELEASE and value not in release.values():
        message = f"the release follows the base, {fork.base.name}"
        raise BadInput(Rule.BAD_USAGE, message, f"Move it with `{Command('sync TAG')}`.")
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
    for other in changed.config[VERSIONS]:
        if other.name != name and other.value != by_name.get(other.name, other).value:
            message = f"versions.{other.name} shares this value through an anchor"
            hint = "Write each value out, and set them one by one."
            raise BadInput(Rule.BAD_CONFIG, message, hint, places.config)
    build = fork.build({}).with_files(stored)
    if errors_in(hashes := waiving(hashes_left_by_set(fork, changed.config, build), waive)[0]):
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


def _carry_folders(plan: Plan, old: Values, new: Values) -> None:
    config, rows, records = plan.upgrade.config, [], []
    for rule in config[CARRY]:
        source, target = (folder_of(config, rule.path, values) for values in (old, new))
        if _inside(plan.upgrade, target):
            rows.append(Row(target, "exists already, and was left as it is"))
        elif files := _inside(plan.upgrade, source):
            copies: Edits = {
                target + rest: plan.upgrade.build.owned[source + rest]
                for rest in files
                if not any(matches_any(rule.exceptions, p) for p in (rest[1:], source + rest))
            }
            plan.upgrade, plan.copied[target] = plan.upgrade.with_files(copies), source
            rows.append(Row(target, f"{count(len(copies), 'file')} from {source}"))
            records.append({"from": source, "to": target, "files": len(copies)})
        else:
            message = f"there is no {source} to carry forward"
            hint, path = "Create it, or correct the path.", config.places.config
            plan.report([VersionRule.CARRY_MISSING.warning(message, hint, path, rule.line)])
    listing = Listing("Carried forward", rows, {"carried": records}, "Would be carried forward")
    plan.show(listing, ["sync", "preflight"])


def _inside(upgrade: Upgrade, folder: str) -> list[str]:
    """What follows the folder's name in each of its paths."""
    paths = upgrade.build.owned
    return [path[len(folder) :] for path in paths if (path + "/").startswith(folder + "/")]
