"""The remedy for a difference that the ledger does not declare."""

from fork.core.fork import Fork
from fork.model.ledger import ADD, DEL, EDIT, OWN
from fork.model.paths import Change, Item
from fork.model.patterns import Pattern
from fork.model.wording import shell_path


def class_for(change: Change) -> str:
    """The narrowest that permits this change to upstream's tree."""
    if change.old and change.new:
        return EDIT if change.is_edit else OWN
    return ADD if change.new else DEL


def declaring(kind: str, path: str) -> str:
    return (
        f"Add the line `{kind} {Pattern(path)} permanent WHY` to the ledger "
        "(`fork ledger declare --reason WHY` adds all such lines)"
    )


def restoring(fork: Fork, path: str) -> str:
    view = fork.base.commit if fork.config.has_plain_view else fork.view.oid
    return f"`git --literal-pathspecs checkout {view[:12]} -- {shell_path(path)}`"


def undeclared_edit_hint(fork: Fork, path: str, old: Item | None, new: Item | None) -> str:
    restore = f"restore the file: {restoring(fork, path)}"
    if path in fork.patched_paths:
        return f"Add the edit to this file's patch with `fork patches capture NAME`, or {restore}"
    kind, entry = class_for(Change(old, new)), fork.ledger.ruling(path, shipped=True)
    way = declaring(kind, path)
    if entry and entry.pattern.is_literal:
        way = f"Change '{entry.label}' at {fork.places.ledger}:{entry.line} to `{kind}`"
    return f"{way}, make the edit a patch with `fork patches capture NAME`, or {restore}"
