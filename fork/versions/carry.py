"""Copies per-release folders forward, to the new release's name."""

from fork.core.draft import Draft
from fork.model.findings import Rule
from fork.model.paths import CONFIG, Edits
from fork.model.patterns import matches_any
from fork.model.report import Row
from fork.model.wording import count
from fork.versions.placeholders import Release, folder_of


def carry_folders(draft: Draft) -> None:
    old, new = (Release.of(draft.config, base.tag) for base in (draft.old.base, draft.new))
    rows, records = [], []
    for rule in draft.config.release.carry if old != new else ():
        source, target = folder_of(rule.path, old), folder_of(rule.path, new)
        files = _inside(draft, source)
        if _inside(draft, target):
            rows.append(Row(target, "exists already, and was left as it is"))
        elif not files:
            message, hint = (
                f"there is no {source} to carry forward",
                "Create it, or correct the path.",
            )
            draft.report.findings.append(
                Rule.CARRY_MISSING.warning(message, hint, CONFIG, rule.line)
            )
        else:
            copies: Edits = {
                target + rest: draft.owned[source + rest]
                for rest in files
                if not (
                    matches_any(rule.exceptions, rest[1:])
                    or matches_any(rule.exceptions, source + rest)
                )
            }
            draft.put(copies)
            rows.append(Row(target, f"{count(len(copies), 'file')} from {source}"))
            records.append({"from": source, "to": target, "files": len(copies)})
    draft.report.add_section("Carried forward", rows)
    draft.report.data["carried"] = records


def _inside(draft: Draft, folder: str) -> list[str]:
    """What follows the folder's name in each of its paths."""
    return [path[len(folder) :] for path in draft.owned if (path + "/").startswith(folder + "/")]
