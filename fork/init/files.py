"""The files that `fork init` writes. None overwrites a person's work.

A ledger may gain lines, and a workflow that is still as it was generated is brought up to date.
"""

from importlib import resources

from fork.core.series import read_series
from fork.init import github
from fork.init.entries import entries_for
from fork.init.existing import ExistingFork
from fork.model.criteria import FOR_GOOD
from fork.model.document import scalar
from fork.model.ledger import ADD, Entry
from fork.model.ledger_edit import format_entries, with_entries
from fork.model.lock import format_lock
from fork.model.patch import Patch
from fork.model.paths import CHARTER, Places, encode
from fork.model.patterns import Pattern
from fork.model.series import AS_BYTES
from fork.model.take import Taken
from fork.model.urls import without_credentials

SPARE_CHARTER = "CHARTER.md"  # among the tool's files

_HEADING = "# Every path that differs from upstream: <class> <path> <lifetime> <rationale>\n\n"
_ATTRIBUTES = b"# Patches are bytes.\n* " + AS_BYTES + b"\n"


def new_files(found: ExistingFork, patches: list[Patch], edits: list[Entry]) -> dict[str, bytes]:
    source = found.options.tool_source
    workflows = github.workflows(source, found.tree) if source else {}
    series = _series(found, patches)
    # People use the tree of such a fork as it is, so a later patch must be in it too.
    is_applied = bool(series) or _has_applied_series(found)
    is_applied |= found.edits == "ledger" and found.may_get_series and found.config.holds_upstream
    wanted = {
        **_charter(found),
        found.places.config: _config(found, is_applied=is_applied),
        found.places.lock: format_lock(found.base, found.places),
        **workflows,
        **series,
    }
    files = {
        path: content
        for path, content in wanted.items()
        if path not in found.present and not found.work.exists(path)
    }
    for path, content in workflows.items():
        present = found.work.read(path) if path not in files else None
        is_current = present and present.replace(b"\r\n", b"\n") == content
        if present and not is_current and github.is_as_generated(path, present):
            files[path] = content
    return _ledger(found, set(files), list(workflows), edits) | files


def _series(found: ExistingFork, patches: list[Patch]) -> dict[str, bytes]:
    if not patches:
        return {}
    files = {patch.path: patch.content for patch in patches}
    files[found.places.series] = "".join(f"{patch.name}\n" for patch in patches).encode()
    if found.tree.get(".gitattributes") or any(b"\r" in patch.content for patch in patches):
        files[found.places.patch_attributes] = _ATTRIBUTES
    return files


def _has_applied_series(found: ExistingFork) -> bool:
    """Patches that the fork keeps already are applied if they touch what is modified."""
    if not found.modified:
        return False
    patches = read_series(found.tree, found.places, found.upstream.url).patches
    return any(path in found.modified for patch in patches for path in patch.paths)


def _charter(found: ExistingFork) -> dict[str, bytes]:
    if found.places.name or found.config.is_external or not found.places.take.holds(""):
        return {}  # the repository is no fork of this upstream
    is_upstreams = found.view.get(CHARTER) is not None
    if found.places.lock in found.present or (found.work.exists(CHARTER) and not is_upstreams):
        return {}
    is_undeclared = found.places.ledger in found.present and not found.ledger.ruling(
        CHARTER, shipped=False
    )
    template = resources.files(__package__) / "templates/charter.md"
    spare = f"{found.places.folder}/{SPARE_CHARTER}"
    return {spare if is_upstreams or is_undeclared else CHARTER: template.read_bytes()}


def _config(found: ExistingFork, *, is_applied: bool) -> bytes:
    lines = ["upstream:", f"  url: {scalar(without_credentials(found.upstream.url))}"]
    if found.config.branch:
        lines.append(f"  branch: {scalar(found.config.branch)}")
    places = found.places
    if not places.take.is_whole:
        lines += ["  take:", *(f"    {_taken(found, part)}" for part in places.take.parts)]
    if places.submodule:
        lines.append(f"  submodule: {scalar(places.submodule)}")
    if not found.config.holds_upstream:
        lines.append(f"layout: {found.config.layout}")
    if places.patches != Places(places.name).patches:
        lines.append(f"patch_folder: {scalar(places.patches)}")
    if is_applied:
        lines.append("patches: applied")
    return encode("\n".join(lines) + "\n")


def _taken(found: ExistingFork, part: Taken) -> str:
    slash = "" if part.source and found.upstream.tree(found.base).get(part.source) else "/"
    return ": ".join(scalar((path or ".") + slash) for path in (part.source, part.place))


def _ledger(
    found: ExistingFork, written: set[str], workflows: list[str], edits: list[Entry]
) -> dict[str, bytes]:
    declared = [
        Entry(ADD, Pattern(path), FOR_GOOD, github.WORKFLOWS[path.rpartition("/")[2]])
        for path in workflows
        if not (found.ledger.ruling(path, shipped=False) or found.config.is_external)
    ]
    declared += edits
    if (present := found.present.get(found.places.ledger)) is not None:
        return (
            {found.places.ledger: with_entries(present, declared, found.places)} if declared else {}
        )
    added = {found.places.ledger, *found.present, *found.added, *written} - set(workflows)
    added |= {CHARTER} if found.work.exists(CHARTER) and not found.view.get(CHARTER) else set()
    added = {p for p in added if not (found.config.is_external or found.ledger.is_outside(p))}
    entries = [*entries_for(found.view, added, found.deleted, found.places), *declared]
    return {
        found.places.ledger: encode(
            _HEADING + format_entries(sorted(entries, key=lambda e: e.kind))
        )
    }
