"""`fork init`: writes the files that are missing."""

from collections.abc import Iterator
from typing import NamedTuple

from fork.check.edges import broken_edges
from fork.check.proof import prove
from fork.commands import Command
from fork.findings import BadInput, Finding, Refused, Rule, errors_in
from fork.git.building import edit_tree, store_files
from fork.git.index import Index
from fork.git.repository import Repository
from fork.git.workfiles import replace_files
from fork.init import files as github
from fork.init.edits import edit_entries, patches_for
from fork.init.existing import REBASE, ExistingFork, InitOptions
from fork.init.files import SPARE_CHARTER, new_files
from fork.init.rationales import with_rationales
from fork.init.suggestions import (
    suggest_for_edits,
    suggest_for_patches,
    suggest_for_releases,
    suggest_licences,
    suggest_package,
    suggest_rebase,
    suggest_shape,
)
from fork.ledger.format import Entry
from fork.manifests.workflows import is_workflow
from fork.patches.rewriting import Rewriting
from fork.paths import CHARTER, ROOT_UPSTREAM, Change, Places
from fork.tree import Fork, ForkTree
from fork.wording import Progress, count, shell_word


class Adopted(NamedTuple):
    found: ExistingFork
    written: dict[str, bytes]
    patches: int  # how many were made of the fork's edits
    edit_entries: list[Entry]
    has_ignored_files: bool
    findings: list[Finding]
    brought: int  # how many of upstream's files were put in their empty place
    series: int  # how many patches there now are


def adopt(repo: Repository, places: Places, options: InitOptions, progress: Progress) -> Adopted:
    found = ExistingFork(repo, places, options, progress)
    places = found.places
    if missing := found.upstream.view_at(found.base.commit).missing:
        message = f"{found.base.name} has no {missing[0].source}"
        raise BadInput(
            Rule.TAKE_MISSING, message, "Give upstream's path first, as in src/:vendor/x/."
        )
    needed = (places.ledger, places.config, places.lock, places.pins, places.series, places.folder)
    for path in filter(found.view.get, needed) if found.config.layout.is_laid_over else ():
        message = f"is a file of upstream's at {found.base.name}, and the tool needs that place"
        hint = "If upstream is itself a fork, adopt from its own upstream, with that URL."
        raise Refused(Rule.PLACE_TAKEN, message, hint, path)
    progress.transient("Reading the fork's commits")
    needs_series = found.modified and found.may_get_series and found.edits != "ledger"
    patches, buckets = patches_for(found) if needs_series else ([], 0)
    is_chosen = bool(buckets and not found.edits)
    if is_chosen:  # patches by folder would have to be refreshed by every pull request
        patches, found.edits = [], "ledger"
    edits = with_rationales(found, edit_entries(found))
    if patches and found.config.patch_before_rewrite:
        view = found.upstream.view_at(found.base.commit)
        patches = Rewriting(found.config, view).in_upstreams_text(patches)
    files = new_files(found, patches, edits)
    is_series_uncommitted = found.work.exists(places.patches) and not found.tree.listing(
        places.patches
    )
    if edits and found.config.patches_applied and not patches and is_series_uncommitted:
        message = "is not committed, and may hold the changes that the ledger would declare"
        hint = "To start again, remove what the last run wrote. To keep it, commit it."
        raise Refused(Rule.ALREADY_ADOPTED, message, hint, places.patches)
    brought = dict(found.view.walk()) if found.is_empty and places.lock in files else {}
    committed = edit_tree(found.tree, {**brought, **store_files(repo, {}, found.present | files)})
    fork = Fork(ForkTree.of(committed, places), found.base, found.upstream)
    proof = prove(fork)
    findings = [*map(Finding.as_warning, errors_in(proof.findings)), *_remarks(found, files)]
    findings += map(Finding.as_warning, broken_edges(fork, brought))
    findings += _between_tags(found)
    findings += (
        [*suggest_licences(found), *suggest_package(found)] if places.config in files else []
    )
    findings += suggest_for_patches(found) if patches else []
    if is_chosen:
        message = "the edits are in the ledger, since the fork's commits do not tell them apart"
        hint = "For patches instead, remove what was written, and add `--edits patches`."
        findings.append(Rule.SUGGEST_EDITS.note(message, hint))
    findings += suggest_for_edits(found) if edits else []
    findings += suggest_rebase(found, has_patches=bool(patches)) if places.config in files else []
    findings += suggest_shape(found) if files else []
    findings += suggest_for_releases(fork, proof.findings) if places.lock in files else []
    if ignored := Index(repo).ignored(files):
        message = "is ignored by git, so a plain `git add` skips it"
        hint = "Add the files with `git add -f`. Once tracked, they behave like any other."
        findings.append(Rule.PLACE_IGNORED.warning(message, hint, ignored[0]))
    if brought:
        replace_files(repo, {path: Change(None, item) for path, item in brought.items()}, places)
    found.work.write(files)
    return Adopted(
        found,
        files,
        len(patches),
        edits,
        bool(ignored),
        findings,
        len(brought),
        proof.counts.patches,
    )


def _between_tags(found: ExistingFork) -> Iterator[Finding]:
    if not found.between:
        return
    tag, nearer = found.between
    if found.base == tag and found.config.history == REBASE:
        return  # a sync drops the commits that upstream has
    there, here = (found.distances.to(base) for base in (nearer, tag))
    facts = (
        f"it differs from upstream's {nearer} in {count(there, 'path')}, and from {tag.name} "
        f"in {here:,}"
    )
    again = "remove what was written, and run the same command again with"
    follow = f"`--follow {shell_word(nearer.branch)}`"
    if found.base == nearer:
        message = f"the fork stands between tags, so its base is a commit: {facts}"
        hint = (
            f"`{Command('sync latest')}` returns to tags. To follow the branch, {again} {follow}."
        )
    else:
        message = (
            f"the fork may stand between tags: {facts}, so some of upstream's work may be "
            "recorded as the fork's"
        )
        hint = (
            f"If those changes are yours or backports, all is well. "
            f"Otherwise {again} `--base {nearer.name}`, or "
            f"{follow}."
        )
    yield Rule.BETWEEN_TAGS.warning(message, hint)


def _remarks(found: ExistingFork, files: dict[str, bytes]) -> Iterator[Finding]:
    if found.view.listing(found.places.folder) and found.config.layout.is_laid_over:
        hint = f"Declare further files there one by one, never as {found.places.folder}/**."
        yield Rule.PLACE_TAKEN.note("is upstream's folder too", hint, found.places.folder + "/")
    if "file://" in (source := found.options.tool_source or "") or source.startswith(("/", ".")):
        message = f"the workflows install the tool from {source}, which a runner must have too"
        yield Rule.TOOL_SOURCE.warning(message, "Edit TOOL_SOURCE in both workflows.")
    for path in github.workflows("", found.tree) if source else ():
        if path not in files and not github.is_as_generated(path, found.work.read(path) or b""):
            message = "was edited, or has no checksum, so it was not brought up to date"
            hint = "Delete it, run this again, and take your edits back with `git checkout -p`."
            yield Rule.WORKFLOW_EDITED.warning(message, hint, path)
    if (spare := f"{found.places.folder}/{SPARE_CHARTER}") in files:
        message = f"is upstream's, or not in the ledger, so the charter is {spare}"
        yield Rule.PLACE_TAKEN.note(message, path=CHARTER)
    is_beside_a_root = found.places.name and found.tree.get(Places().ledger)
    for path in (path for path in files if is_beside_a_root and is_workflow(path)):
        hint = f"Declare it there: {Command('ledger declare --reason WHY', upstream=ROOT_UPSTREAM)}"
        yield Rule.UNDECLARED_ADD.warning("lies in the root upstream's place", hint, path)
    if found.places.config in files and any(
        x.address != x.public for x in (found.upstream.url, found.upstream.source)
    ):
        message = "the credentials in upstream's URL were left out"
        hint = "Give them to a git credential helper, or for an archive, put them in .netrc."
        yield Rule.CREDENTIALS_OMITTED.note(message, hint, found.places.config)
