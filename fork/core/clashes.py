"""Finds the fork's files that one tree cannot hold beside upstream's and the series'."""

from collections.abc import Iterable

from fork.git.trees import Tree
from fork.model.findings import Finding, Rule
from fork.model.paths import Edits, parents


def path_clashes(view: Tree, edits: Edits, owned: Iterable[str]) -> list[Finding]:
    """`edits` lead from the tag to the built source. Git would drop one side of each clash."""
    added_below = {up: path for path, item in edits.items() if item for up in parents(path)}

    def displaced_by(path: str) -> str | None:
        for up in parents(path):
            if edits[up] if up in edits else view.get(up):
                return up
        staying = (inner for inner, item in view.walk(path) if edits.get(inner, item))
        return added_below.get(path) or next(staying, None)

    findings = []
    for path in sorted(owned):
        if other := displaced_by(path):
            if view.get(other):
                whose, way = "upstream's", "declare upstream's deleted with a `del` entry"
            else:
                whose, way = "the series'", "move the patch's file with `fork patches edit`"
            message = f"would push {whose} {other} out of the build: a file meets a folder"
            hint = f"Rename the fork's file, or {way}."
            findings.append(Rule.PATH_CLASH.error(message, hint, path))
    return findings
