"""The files that `fork init` writes. None overwrites a person's work.

A ledger may gain lines, and a workflow that is still as it was generated is brought up to date.
"""

import hashlib
import json
import re
from collections.abc import Collection
from importlib import metadata, resources
from itertools import product

from fork.findings import BadInput, Rule
from fork.git.trees import Tree
from fork.init.existing import ExistingFork
from fork.init.rationales import with_rationales
from fork.ledger.covering import cover_added, cover_deleted
from fork.ledger.format import (
    ADD,
    DEL,
    OWN,
    PLACEHOLDER_RATIONALE,
    Entry,
    format_entries,
    with_entries,
)
from fork.lifetime import FOR_GOOD
from fork.lock import format_lock
from fork.manifests.workflows import FOLDERS
from fork.parsing.schema import scalar
from fork.patches.format.patch import Patch
from fork.patches.format.series import AS_BYTES, read_series
from fork.paths import CHARTER, TOOL_FOLDER, Places, Taken, encode
from fork.patterns import Pattern
from fork.urls import without_credentials

SPARE_CHARTER = "CHARTER.md"  # among the tool's files

_HEADING = "# Every path that differs from upstream: <class> <path> <lifetime> <rationale>\n\n"
_ATTRIBUTES = b"# Patches are bytes.\n* " + AS_BYTES + b"\n"

OWN_FILES = "the fork's ledger, config and other files of its own"
DISTRIBUTION = "fork-lockstep"
WORKFLOWS = {
    "fork-check.yml": "proves the ledger on each pull request and push",
    "fork-sync.yml": "opens a pull request for each upstream release",
}
_PLACEHOLDER = "TOOL_SOURCE_HERE"
_STAMP = "# `fork init --github` updates this file while it has the checksum {}\n"
# github.com fails a job that names the third version, and no other forge serves the fourth.
_THIRD_VERSIONS = {
    "ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2": (
        "ff15f0306b3f739f7b6fd43fb5d26cd321bd4de5 # v3.2.1"
    ),
    "d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0": (
        "9bc31d5ccc31df68ecc42ccf4149144866c47d8a # v3.0.2"
    ),
}
_HINT = "Give --tool-source git+https://HOST/OWNER/REPOSITORY@COMMIT, or the URL of a wheel."


def new_files(found: ExistingFork, patches: list[Patch], edits: list[Entry]) -> dict[str, bytes]:
    source = found.options.tool_source
    workflow_files = workflows(source, found.tree) if source else {}
    series = _series(found, patches)
    # People use the tree of such a fork as it is, so a later patch must be in it too.
    is_applied = bool(series) or _has_applied_series(found)
    is_applied |= (
        found.edits == "ledger" and found.may_get_series and found.config.layout.holds_upstream
    )
    wanted = {
        **_charter(found),
        found.places.config: _config(found, is_applied=is_applied),
        found.places.lock: format_lock(found.base, found.places),
        **workflow_files,
        **series,
    }
    files = {
        path: content
        for path, content in wanted.items()
        if path not in found.present and not found.work.exists(path)
    }
    for path, content in workflow_files.items():
        present = found.work.read(path) if path not in files else None
        is_current = present and present.replace(b"\r\n", b"\n") == content
        if present and not is_current and is_as_generated(path, present):
            files[path] = content
    return _ledger(found, set(files), list(workflow_files), edits) | files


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
    patches = read_series(found.tree, found.places, found.upstream.url.public, found.view).patches
    return any(path in found.modified for patch in patches for path in patch.paths)


def _charter(found: ExistingFork) -> dict[str, bytes]:
    if found.places.name or not found.config.layout.is_laid_over or not found.places.take.holds(""):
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
    sources = {"url": found.upstream.url, "archive": found.config.archive and found.upstream.source}
    lines = ["upstream:", *(f"  {key}: {scalar(x.public)}" for key, x in sources.items() if x)]
    if found.config.branch:
        lines.append(f"  branch: {scalar(found.config.branch)}")
    places = found.places
    if not places.take.is_whole:
        lines += ["  take:", *(f"    {_taken(found, part)}" for part in places.take.parts)]
    if places.submodule:
        lines.append(f"  submodule: {scalar(places.submodule)}")
    if not found.config.layout.holds_upstream:
        lines.append(f"layout: {found.config.layout.name}")
    if places.patches != Places(places.name).patches:
        lines.append(f"patch_folder: {scalar(places.patches)}")
    if is_applied:
        lines.append("patches: applied")
    if found.config.history != "merge":
        lines.append(f"history: {found.config.history}")
    return encode("\n".join(lines) + "\n")


def _taken(found: ExistingFork, part: Taken) -> str:
    if part.has_wildcard:
        source = scalar(part.source + "/" * part.is_folder, quoted=True)
        return f"{source}: {scalar((part.place or '.') + '/')}"
    slash = "" if part.source and found.upstream.tree(found.base).get(part.source) else "/"
    return ": ".join(scalar((path or ".") + slash) for path in (part.source, part.place))


def _ledger(
    found: ExistingFork, written: set[str], workflows: list[str], edits: list[Entry]
) -> dict[str, bytes]:
    declared = [
        Entry(ADD, Pattern(path), FOR_GOOD, WORKFLOWS[path.rpartition("/")[2]])
        for path in workflows
        if found.config.layout.is_laid_over and not found.ledger.ruling(path, shipped=False)
    ]
    declared += edits
    if (present := found.present.get(found.places.ledger)) is not None:
        return (
            {found.places.ledger: with_entries(present, declared, found.places)} if declared else {}
        )
    added = {found.places.ledger, *found.present, *found.added, *written} - set(workflows)
    added |= {CHARTER} if found.work.exists(CHARTER) and not found.view.get(CHARTER) else set()
    added = {
        p for p in added if found.config.layout.is_laid_over and not found.ledger.is_outside(p)
    }
    entries = with_rationales(found, entries_for(found.view, added, found.deleted, found.places))
    entries += declared
    return {
        found.places.ledger: encode(
            _HEADING + format_entries(sorted(entries, key=lambda e: e.kind))
        )
    }


def entries_for(
    tag: Tree, added: Collection[str], deleted: Collection[str], places: Places
) -> list[Entry]:
    replaced = sorted(filter(tag.get, added))  # only an overlay adds what the tag has too
    adds = cover_added(tag, set(added) - set(replaced), places.take.holds)
    # Where upstream has such a folder too, the fork's files are named singly.
    if tag.listing(places.folder) and places.ledger in added:
        adds = [pattern for pattern in adds if not pattern.prefix.startswith(places.patches + "/")]
        adds = list(
            dict.fromkeys([*adds, *map(Pattern, (places.ledger, places.config, places.lock))])
        )
        if any(path.startswith(places.patches + "/") for path in added):
            adds.append(Pattern.folder(places.patches))
    patterns = {
        ADD: adds,
        DEL: cover_deleted(tag, deleted, places.take.holds),
        OWN: list(map(Pattern, replaced)),
    }
    return [
        Entry(kind, each, FOR_GOOD, _rationale(each, places))
        for kind in patterns
        for each in patterns[kind]
    ]


def _rationale(pattern: Pattern, places: Places) -> str:
    if pattern.prefix == CHARTER:
        return "the fork's charter and release procedure"
    ours = (
        TOOL_FOLDER + "/",
        places.folder + "/",
        places.patches + "/",
        places.ledger,
        places.config,
        places.lock,
    )
    is_ours = pattern.prefix in (*ours, places.pins)
    return OWN_FILES if is_ours else PLACEHOLDER_RATIONALE


def find_tool_source(given: str | None) -> str:
    """What pip installs. Never a bare name: on PyPI that would be a stranger's package."""
    source = given or _installed_from()
    if source is None:
        raise BadInput(
            Rule.TOOL_SOURCE,
            "this copy was not installed from a git URL, so CI cannot find it",
            _HINT,
        )
    if re.match(r"https?://[^@]*(?:\.git|@[\w./-]+)$|https?://\S*\.git@", source):
        source = f"git+{source}"
    is_place = re.fullmatch(
        rf"(?:{DISTRIBUTION} ?@ ?)?(?:(?:git\+)?(?:https?|ssh|file)://|\.{{0,2}}/)\S+", source
    )
    if not is_place or "${{" in source or not source.isprintable():
        raise BadInput(
            Rule.TOOL_SOURCE, "the tool's source must be a URL or a path, not a name", _HINT
        )
    url = re.sub(rf"^(?:{DISTRIBUTION} ?@ ?)?(?:git\+)?", "", source)
    return source.removesuffix(url) + without_credentials(url)


def workflows(source: str, tree: Tree | None = None) -> dict[str, bytes]:
    """For each folder of the tree's that its forge may read in place of the others."""
    origin = tree.repo.settings.get("remote.origin.url", "") if tree else ""
    is_on_github = bool(re.search(r"(?i)[/@.](?:github|ghe)\.com[:/]", origin))
    is_elsewhere = not is_on_github and bool(re.match(r"https?://|ssh://|[^/]+@", origin))
    others = [x for x in FOLDERS[:-1] if tree and tree.has_folder(x) and not is_on_github]
    files = {}
    for folder, name in product([FOLDERS[-1], *others], WORKFLOWS):
        text = _template(name)
        if is_elsewhere or folder in others:
            for fourth, third in _THIRD_VERSIONS.items():
                text = text.replace(fourth, third)
        text = _stamp(text) + text.replace(_PLACEHOLDER, json.dumps(source))
        files[f"{folder}/{name}"] = text.encode()
    return files


def is_as_generated(path: str, content: bytes) -> bool:
    """By any release, and for whatever source. Replacing it then loses nothing."""
    first, _, text = content.decode(errors="replace").replace("\r\n", "\n").partition("\n")
    text = re.sub(r'(?m)^( +TOOL_SOURCE: )"[^"$\n]*"$', rf"\1{_PLACEHOLDER}", text)
    return f"{first}\n" == _stamp(text)


def _stamp(text: str) -> str:
    return _STAMP.format(hashlib.sha256(text.encode()).hexdigest()[:16])


def _template(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text("utf-8")


def _installed_from() -> str | None:
    try:
        origin = json.loads(
            metadata.distribution(DISTRIBUTION).read_text("direct_url.json") or "{}"
        )
        return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    except (metadata.PackageNotFoundError, KeyError, ValueError):
        return None
