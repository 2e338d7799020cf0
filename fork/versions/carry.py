"""Copies per-release folders forward, to the new release's name."""

from typing import NamedTuple

from fork.core.upgrade import Step, Upgrade
from fork.model.findings import Rule
from fork.model.paths import Edits
from fork.model.patterns import matches_any
from fork.versions.placeholders import folder_of, placeholders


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
        elif files := _inside(upgrade, source):
            copies: Edits = {
                target + rest: upgrade.source.owned[source + rest]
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
    paths = upgrade.source.owned
    return [path[len(folder) :] for path in paths if (path + "/").startswith(folder + "/")]
