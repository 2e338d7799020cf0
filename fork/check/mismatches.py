"""Words each departure from the equation as a finding with a remedy."""

from collections.abc import Iterable, Iterator, Mapping

from fork.commands import Command
from fork.equation import Mismatch
from fork.findings import Finding, Rule
from fork.git.trees import Tree
from fork.ledger.format import ADD, DEL, EDIT, OWN, Entry
from fork.paths import EXECUTABLE, FILE, GITLINK, SYMLINK, Change, Item, Places
from fork.patterns import Pattern
from fork.tree import Fork
from fork.wording import shell_path, short

_KIND_OF = {FILE: "a file", EXECUTABLE: "a file", SYMLINK: "a symlink", GITLINK: "a submodule"}


def describe(fork: Fork, mismatch: Mismatch) -> Finding:
    path, upstream, expected, actual = mismatch
    tag, word, places = fork.base.name, shell_path(path), fork.places
    if upstream is None:
        message = f"is not in {tag}, and the ledger does not declare it"
        hint = (
            f"{declaring(ADD, path)}. If not, remove it: `git --literal-pathspecs rm -- {word}`. "
            "A file that comes with a backport goes in its patch: "
            f"`{Command('patches capture NAME')}`."
        )
        return Rule.UNDECLARED_ADD.error(message, hint, path)
    if actual is None:
        message = f"is in {tag} but missing here, and the ledger does not declare that"
        hint = f"{declaring(DEL, path)}. If not, restore it: {restoring(fork, path)}"
        if path in fork.patched_paths:
            hint = f"A patch changes this file, so restore it: {restoring(fork, path)}"
        return Rule.UNDECLARED_DELETE.error(message, hint, path)
    entry = fork.ledger.ruling(path, shipped=True)
    if expected is None and entry:
        message = f"is back, though {places.ledger}:{entry.line} declares it deleted"
        hint = f"Remove it with `git --literal-pathspecs rm -- {word}`, or take it off the ledger."
        return Rule.DELETED_PATH_PRESENT.error(message, hint, path)
    hint = undeclared_edit_hint(fork, path, upstream, actual)
    message = f"differs from {tag}: {how_changed(upstream, actual)}"
    return Rule.MODIFIED_UPSTREAM.error(message, hint, path)


def how_changed(old: Item, new: Item) -> str:
    if _KIND_OF[old.mode] != _KIND_OF[new.mode]:
        return f"the type changed from {_KIND_OF[old.mode]} to {_KIND_OF[new.mode]}"
    if old.mode == GITLINK:
        return f"the submodule's gitlink moved from {short(old.oid)} to {short(new.oid)}"
    content = ["the content changed"] if old.oid != new.oid else []
    mode = [f"the mode changed from {old.mode} to {new.mode}"] if old.mode != new.mode else []
    return " and ".join(content + mode)


def undeclared_in_overlay(path: str) -> Finding:
    message = "is tracked in this overlay, and no add or own entry declares it"
    removing = f"`git --literal-pathspecs rm -- {shell_path(path)}`"
    hint = f"{declaring(ADD, path)}. If not, remove it: {removing}"
    return Rule.UNDECLARED_ADD.error(message, hint, path)


def shadowing(
    covered: Mapping[Entry, list[str]], shipped: Mapping[str, Item], tag: str, places: Places
) -> list[Finding]:
    findings = {}
    for entry, paths in covered.items():
        if entry.kind != ADD:
            continue
        way = "change the entry to `own`" if entry.pattern.is_literal else "narrow the entry"
        for path in filter(shipped.__contains__, paths):
            message = (
                f"{tag} ships this path, but {places.ledger}:{entry.line} claims it ({entry.label})"
            )
            hint = (
                f"To take upstream's file, remove the fork's and take it off the ledger. To keep "
                f"the fork's, rename it, or {way}. Commit, and run this again."
            )
            findings[path] = Rule.ADD_SHADOWS_UPSTREAM.error(message, hint, path)
    return [findings[path] for path in sorted(findings)]


def stale_entries(covered: Mapping[Entry, list[str]], tag: str, places: Places) -> list[Finding]:
    findings = []
    for entry, paths in covered.items():
        if not paths:
            what = "no file that differs from" if entry.kind == EDIT else "nothing at"
            message = f"'{entry.label}' matches {what} {tag}"
            hint = (
                f"Remove it with `{Command('ledger prune')}`. To cover a folder, write 'folder/**'."
            )
            findings.append(Rule.STALE_ENTRY.warning(message, hint, places.ledger, entry.line))
    return findings


def unshipped_own_entries(fork: Fork) -> Iterator[Finding]:
    hint = "Change the entry to `add`, unless the next release brings the file."
    for entry in fork.ledger.entries:
        path, is_own_file = entry.pattern.prefix, entry.kind == OWN and entry.pattern.is_literal
        if is_own_file and path in fork.owned and path not in fork.shipped:
            message = f"'{entry.label}' replaces nothing: the tag has no such file"
            yield Rule.OWN_NOT_UPSTREAM.warning(message, hint, fork.places.ledger, entry.line)


def case_collisions(before: Tree, tree: Tree, new_paths: Iterable[str]) -> list[Finding]:
    """Names that differ only in case, in the folders that the paths new since `before` are in."""
    names_in: dict[str, set[str]] = {}
    for path in new_paths:
        while path:
            folder, _, name = path.rpartition("/")
            path = "" if folder in names_in else folder
            names_in.setdefault(folder, set()).add(name)
    present = tree.names_in(names_in) or {
        folder: tree.names(folder) if before.has_folder(folder) else [*names]
        for folder, names in names_in.items()
    }
    findings = []
    for folder, names in sorted(names_in.items()):
        first_written: dict[str, str] = {}
        for name in sorted(present[folder]):
            twin = first_written.setdefault(name.casefold(), name)
            if twin != name and (name in names or twin in names):
                prefix = folder + "/" if folder else ""
                message = f"differs only in case from {prefix}{twin}"
                hint = "Checkouts on macOS and Windows cannot hold both. Rename or delete one."
                findings.append(Rule.CASE_COLLISION.warning(message, hint, prefix + name))
    return findings


def class_for(change: Change) -> str:
    """The narrowest that permits this change to upstream's tree."""
    if change.old and change.new:
        return EDIT if change.is_edit else OWN
    return ADD if change.new else DEL


def declaring(kind: str, path: str) -> str:
    line = f"{kind} {Pattern(path)} permanent WHY"
    named = ["--"] * path.startswith("-") + [str(Pattern(path))]
    command = Command("ledger declare --reason WHY", *named)
    return f"If that is meant, `{command}` adds `{line}`; without the path it declares all"


def restoring(fork: Fork, path: str) -> str:
    view = fork.base.commit if fork.config.has_plain_view else fork.view.oid
    return f"`git --literal-pathspecs checkout {view[:12]} -- {shell_path(path)}`"


def undeclared_edit_hint(fork: Fork, path: str, old: Item | None, new: Item | None) -> str:
    restore = f"restore the file: {restoring(fork, path)}"
    if path in fork.patched_paths:
        return (
            f"Add the edit to this file's patch with `{Command('patches capture NAME')}`, or "
            f"{restore}"
        )
    kind, entry = class_for(Change(old, new)), fork.ledger.ruling(path, shipped=True)
    way = declaring(kind, path)
    if entry and entry.pattern.is_literal:
        way = f"Change '{entry.label}' at {fork.places.ledger}:{entry.line} to `{kind}`"
    capturing = f"`{Command('patches capture NAME')} {shell_path(path)}` makes it a patch instead"
    return f"{way}. {capturing}. If it is not meant, {restore}"
