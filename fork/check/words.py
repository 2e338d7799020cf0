from collections.abc import Mapping

from fork.check.check import Checked
from fork.check.proof import Counts
from fork.config import Config
from fork.findings import Status, errors_in, status_of
from fork.output.json import base_json, fields
from fork.output.report import Report
from fork.wording import count, short


def present_check(checked: Checked, *, strict: bool = False) -> Report:
    fork, counts, errors = checked.fork, checked.counts, len(errors_in(checked.findings))
    headline = f"Aligned with {fork.base}: the fork {describe_counts(counts)}"
    if errors:
        headline = f"Not aligned with {fork.base}: {count(errors, 'error')}"
    report = Report(
        headline, status_of(checked.findings, strict=strict), findings=[*checked.findings]
    )
    where = f"commit {short(fork.commit)}" if fork.commit else "the index"
    what = "the archive" if fork.base.sha256 else "the tag" if fork.base.tag else "upstream's"
    files = count(checked.identical, "file is", "files are")
    view = "" if fork.config.has_plain_view else _describe_view(fork.config)
    proved = f"In {where}, {files} identical to {what}{view}."
    if not fork.layout.holds_upstream:
        proved = f"None of upstream's files is in {where}, whose layout is {fork.layout.name}."
    if fork.submodules and not errors:
        proved += f" The submodule {', '.join(fork.submodules)} is at the base."
    weak_grounds = {
        "local-tag": f" This rests on the local tag {fork.base.tag}; upstream was not asked.",
        "lock": " This rests on the lock alone; upstream was not asked.",
    }
    report.lines.append(proved + weak_grounds.get(checked.witness, ""))
    if not errors and report.status is not Status.OK:
        report.lines.append("The check fails all the same: --strict allows no warnings.")
    report.data = {
        "aligned": not errors,
        "base": base_json(fork.base),
        "commit": fork.commit,
        "relied_on": checked.witness,
        "counts": fields(counts, "adds deletes owned edited patches patched modified")
        | {"identical": checked.identical},
    }
    return report


def _describe_view(config: Config) -> str:
    places, rules = config.places.take.places, count(len(config.rewrites), "rewrite rule")
    words = f" after {rules}" if config.rewrites else ""
    if config.places.take.holds(""):
        return words if config.places.take.is_whole else f", as far as it is taken{words}"
    more = f" and {len(places) - 3:,} more" if len(places) > 3 else ""
    return f"{words}, within {', '.join(places[:3])}{more}"


def describe_counts(counts: Counts) -> str:
    """What follows "the fork"."""
    sizes = {
        "adds": counts.adds - counts.of_the_tool,
        "deletes": counts.deletes,
        "edits": counts.edited,
        "replaces": counts.owned,
    }
    return describe_sizes(sizes, counts.patches)


def describe_sizes(sizes: Mapping[str, int], patches: int = 0) -> str:
    """`sizes` are numbers of files, by what is done to them."""
    changed = [(verb, size) for verb, size in sizes.items() if size]
    parts = [f"{verb} {count(size, 'file')}" for verb, size in changed[:1]]
    parts += [f"{verb} {size:,}" for verb, size in changed[1:]]
    parts += [f"has {count(patches, 'patch', 'patches')}"] * bool(patches)
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "changes no file"
