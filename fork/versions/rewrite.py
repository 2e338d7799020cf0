"""Rewrites version sites, and finds the mentions that no site guards."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from fork.core.draft import Draft, store
from fork.core.fork import Fork, is_searchable, read_texts
from fork.core.fork_tree import ForkTree
from fork.core.workfiles import WorkFiles
from fork.git.building import edit_tree
from fork.git.trees import Tree
from fork.model.config import Config
from fork.model.document import Document
from fork.model.errors import BadInput
from fork.model.findings import Finding, Rule, status_of
from fork.model.paths import CONFIG, LOCK, PINS, Item
from fork.model.patterns import Pattern, matches_any
from fork.model.pins import parse_pins
from fork.model.release_config import RELEASE, NamedValue
from fork.model.report import Report, Row
from fork.model.text import Splice, TextFile
from fork.model.wording import count, did_you_mean, excerpt
from fork.versions.check import check_versions, site_values
from fork.versions.placeholders import VERSION_END, Release, Values, is_in_older_folder
from fork.versions.sites import files_of, guarded_spans, occurrences, values_of


class VersionMention(NamedTuple):
    file: TextFile
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.file.line_at(self.start)


def rewrite_versions(draft: Draft) -> None:
    """The part in a sync."""
    named = next((each for each in draft.config.release.values if each.name == RELEASE), None)
    old, new = (Release.of(draft.config, base.tag) for base in (draft.old.base, draft.new))
    draft.report.data["versions_rewritten"] = []
    if named is None or old == new:
        return
    texts = {path: item for path, item in draft.owned.items() if item.is_file}
    edits = _rewritten(named, draft.config, new, old.values, new.values, texts, draft.read)
    draft.write(edits)
    draft.report.add_section(f"Version strings now at {new.version}", [Row(path) for path in edits])
    draft.report.data["versions_rewritten"] = list(edits)
    draft.report.findings += old_mentions(draft)


def old_mentions(draft: Draft) -> list[Finding]:
    old, new = (Release.of(draft.config, base.tag) for base in (draft.old.base, draft.new))
    hint = "Update it, guard it with a site (`fork versions` shows how), or list it under `ignore`."
    return [
        Rule.OLD_RELEASE_MENTION.warning(
            f"still names {old.version}",
            hint,
            each.file.path,
            each.line,
        )
        for named in draft.config.release.values
        if named.name == RELEASE and old.version != new.version
        for each in _mentions(named, old.version, draft.config, new, draft.view, draft.owned)
    ]


def list_versions(fork: Fork) -> Report:
    config, release = fork.config, Release.of(fork.config, fork.base.tag)
    report = Report(findings=check_versions(fork))
    named_values = list(config.release.values)
    if all(named.name != RELEASE for named in named_values):
        named_values.insert(0, NamedValue(RELEASE, "", (), ()))
    records, guarded, unguarded = [], 0, 0
    for named in named_values:
        value = named.value or release.version
        seen = [each for site in named.sites for each in site_values(fork, named, site)]
        loose = [
            mention
            for mention in _mentions(named, value, config, release, fork.view, fork.owned)
            if not any(
                start <= mention.start < end for start, end in guarded_spans(fork, mention.file)
            )
        ]
        report.add_section(
            f"Sites of {named.name} ({value})",
            [Row(f"{s.path}:{s.line}", s.found) for s in seen],
            None,
        )
        rows = [
            Row(f"{m.file.path}:{m.line}", notes=[_site_line(named, release, m)]) for m in loose
        ]
        report.add_section(
            f"Unguarded mentions of {value}, with the line for versions.{named.name}.sites",
            rows,
            40,
        )
        records.append(
            {
                "name": named.name,
                "value": value,
                "sites": [{"path": s.path, "line": s.line, "found": s.found} for s in seen],
                "unguarded": [
                    {"path": m.file.path, "line": m.line, "site": _site_line(named, release, m)}
                    for m in loose
                ],
            }
        )
        guarded, unguarded = guarded + len(seen), unguarded + len(loose)
    report.headline = f"{count(guarded, 'guarded site')}, {count(unguarded, 'unguarded mention')}"
    report.status, report.data["versions"] = status_of(report.findings), records
    return report


def set_value(fork: Fork, name: str, value: str) -> Report:
    config, release, work = (
        fork.config,
        Release.of(fork.config, fork.base.tag),
        WorkFiles(fork.repo),
    )
    by_name = {named.name: named for named in config.release.values}
    if name not in by_name:
        guess = did_you_mean(name, by_name)
        raise BadInput(
            Rule.BAD_USAGE, f"has no versions.{name}", f"{guess}`fork versions` lists them.", CONFIG
        )
    if name == RELEASE and value not in release:
        raise BadInput(
            Rule.BAD_USAGE,
            f"the release follows the base, {release.tag}",
            "Move it with `fork sync TAG`.",
        )
    if not value.isprintable() or not value or value != value.strip():
        raise BadInput(
            Rule.BAD_USAGE, f"{excerpt(value)} cannot be a value", "Give text on one line."
        )
    named = by_name[name]
    check_versions(fork)  # a site in upstream's file stops here
    before, after = (values_of(each, release) for each in (named, named._replace(value=value)))
    texts = {path for path, item in fork.owned.items() if item.is_file}
    edits = _rewritten(named, config, release, before, after, texts, work.read)
    if name != RELEASE:
        document = Document(edits.get(CONFIG) or work.read(CONFIG) or b"", CONFIG, Rule.BAD_CONFIG)
        node = document.root
        for key in ("versions", name, "value"):
            node = document.named(node)[key]
        edits[CONFIG] = document.file.edited([document.replace_scalar(node, value)])
    # A site may lie in one of the tool's own files, which must still be readable afterwards.
    after_edits = edit_tree(fork.tree, store(fork.repo, fork.owned, edits))
    ForkTree.of(after_edits)
    if PINS in edits:
        parse_pins(edits[PINS])
    work.write(edits)
    report = Report(
        f"Set {name} to {value}", data={"name": name, "value": value, "files": list(edits)}
    )
    report.add_section("Edited", [Row(path) for path in edits])
    report.next_steps.append("look at `git diff` and `fork versions`, then commit")
    return report


def _rewritten(
    named: NamedValue,
    config: Config,
    release: Release,
    before: Values,
    after: Values,
    paths: Collection[str],
    read: Callable[[str], bytes | None],
) -> dict[str, bytes]:
    files: dict[str, TextFile] = {}
    splices: dict[str, dict[int, Splice]] = {}
    for site in named.sites:
        for path in files_of(site, config, release, paths):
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


def _mentions(
    named: NamedValue,
    text: str,
    config: Config,
    release: Release,
    tree: Tree,
    owned: Mapping[str, Item],
) -> Iterator[VersionMention]:
    skipped = (LOCK,) if named.name == RELEASE else (LOCK, CONFIG)
    files = {
        path: item
        for path, item in owned.items()
        if path not in skipped
        and not (
            matches_any(named.ignore, path)
            or config.is_regenerated(path)
            or is_in_older_folder(config, release, path)
        )
    }
    opening = r"(?<![0-9])(?<![0-9]\.)" if text[:1].isdigit() else r"(?<![A-Za-z0-9])"
    for path, content in read_texts(tree, files).items():
        file = TextFile(content, path)
        by_line = {
            file.line_at(m.start()): m
            for m in re.finditer(opening + re.escape(text) + VERSION_END, file.text)
        }
        yield from (VersionMention(file, *found.span()) for found in by_line.values())


def _site_line(named: NamedValue, release: Release, mention: VersionMention) -> str:
    text, start, placeholder = mention.file.text, mention.start, "value"
    if named.name == RELEASE:
        is_tag = release.tag != release.version and text[: mention.end].endswith(release.tag)
        start, placeholder = (
            (mention.end - len(release.tag), "tag") if is_tag else (start, "version")
        )
    lead = text[mention.file.line_splice(mention.line).start : start]
    context = re.search(r"(?:\S+\s+)?\S*\Z", lead[-80:])
    match = f"{context[0] if context else ''}{{{placeholder}}}".lstrip()
    return f"- {{file: {json.dumps(str(Pattern(mention.file.path)))}, match: {json.dumps(match)}}}"
