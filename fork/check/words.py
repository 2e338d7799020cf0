from fork.check.check import Checked
from fork.check.proof import Counts
from fork.config import Config
from fork.findings import Status, errors_in, status_of
from fork.layout import OVERLAY
from fork.output.json import base_json, fields
from fork.output.report import Report
from fork.upstream.history import TAGS
from fork.wording import count, short


def present_check(checked: Checked, *, strict: bool = False) -> Report:
    fork, counts, errors = checked.fork, checked.counts, len(errors_in(checked.findings))
    headline = f"Aligned with {fork.base}: {describe_counts(counts, fork.config)}"
    if errors:
        headline = f"Not aligned with {fork.base}: {count(errors, 'error')}"
    report = Report(
        headline, status_of(checked.findings, strict=strict), findings=[*checked.findings]
    )
    where = f"commit {short(fork.commit)}" if fork.commit else "the index"
    what = "the tag" if fork.base.tag else "upstream's commit"
    what = "the archive" if fork.base.sha256 else what
    proved = f"{count(checked.identical, 'path')} of {where} proved identical to {what}."
    if not fork.config.has_plain_view:
        proved = f"{proved.removesuffix('.')}{_describe_view(fork.config)}."
    if not fork.layout.is_laid_over:
        proved = f"The layout is external: {where} holds none of upstream's files."
    if fork.layout is OVERLAY:
        proved = f"This is an overlay: {where} holds only the fork's own files."
    if fork.submodules and not errors:
        proved += f" The submodule {', '.join(fork.submodules)} is at the base."
    ref = f"{fork.places.refs}{TAGS}{fork.base.tag}"
    witness = {
        "upstream": "Upstream confirmed the tag just now.",
        "fetched-ref": f"Relied on {ref}, as fetched from upstream earlier.",
        "local-tag": f"Relied on the local tag {fork.base.tag}; upstream was not asked.",
        "lock": "Relied on the lock alone; upstream was not asked.",
    }
    if not fork.base.tag:
        witness["upstream"] = "Upstream's history reaches it, as confirmed just now."
        witness["fetched-ref"] = "Upstream's history reached it when it was fetched."
    if fork.base.sha256:
        witness["upstream"] = "Its checksum was confirmed just now."
        witness["fetched-ref"] = "Its checksum was confirmed when it was downloaded."
    report.lines.append(f"{proved} {witness[checked.witness]}")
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


def describe_counts(counts: Counts, config: Config) -> str:
    if not config.layout.is_laid_over:
        return count(counts.patches, "patch that applies", "patches that apply")
    parts = [count(counts.adds, "declared add"), count(counts.deletes, "declared delete")]
    if counts.owned:
        parts.append(f"{count(counts.owned, 'file')} owned and not proved")
    if counts.edited:
        parts.append(f"{count(counts.edited, 'file')} edited and not proved")
    if counts.patched:
        patches = count(counts.patches, "patch", "patches")
        parts.append(f"{count(counts.patched, 'file')} changed by {patches} and no other")
    else:
        other = "other " if counts.edited else ""
        parts.append(count(counts.modified, f"{other}modified upstream file"))
        if counts.patches:
            parts.append(count(counts.patches, "patch that applies", "patches that apply"))
    return ", ".join(parts)
