"""Git LFS in a sync: the objects arrive before anything moves, and how to pass them on."""

from typing import NamedTuple

from fork.core.draft import Draft
from fork.git.filters import uses_lfs
from fork.git.trees import Tree
from fork.model.errors import ForkError
from fork.model.findings import Finding, Rule
from fork.model.urls import without_credentials
from fork.model.wording import shell_word


class Fetched(NamedTuple):
    findings: list[Finding]
    flags: tuple[str, ...] = ()  # for the checkout
    is_used: bool = False


def fetch_large_files(draft: Draft, tree: Tree, *, is_upstreams: bool, checks_out: bool) -> Fetched:
    """`is_upstreams`: the attributes of the files that upstream changed mention the filter."""
    if not (is_upstreams or uses_lfs(tree, {*draft.old.changes, *draft.divergence()})):
        return Fetched([])
    from fork.git.lfs import LargeFiles

    try:
        files = LargeFiles(tree, draft.old.tree.changes_to(tree))
        flags = files.fetch(draft.progress.transient)
    except ForkError as error:
        if checks_out:
            return Fetched(error.findings)
        # A branch needs only the pointers.
        found = [each._replace(severity="warning", undecided=False) for each in error.findings]
        return Fetched(found, is_used=True)
    if files.stay_pointers and files.commit:
        message = "the Git LFS files stay pointers: git's LFS filter is not set up, or skips them"
        hint = (
            "For their content, run `git lfs install`, the fetch under the next steps, and "
            "`git lfs checkout`."
        )
        return Fetched([Rule.LFS_MISSING.warning(message, hint)], flags, is_used=True)
    return Fetched([], flags, is_used=True)


def publishing_steps(draft: Draft, tree: Tree, branch: str, *, with_history: bool) -> list[str]:
    """A push wants the objects of every commit in it, and the sync fetched only the tag's."""
    from fork.git.lfs import LargeFiles, lfs_config, server_of

    if not uses_lfs(draft.view, draft.upstream_changes):
        return []
    server = shell_word(without_credentials(server_of(draft.view, draft.upstream.url)))
    fetch = (
        f"git -c lfs.url={server} lfs fetch {'--all ' * with_history}{server} {draft.new.commit}"
    )
    named = lfs_config(draft.view).get("lfs.url")
    if named and LargeFiles(tree).settings.get("lfs.url") == named:
        return [f"LFS objects stay on the server that .lfsconfig names; for a local copy: {fetch}"]
    push = f"git lfs push origin {shell_word(branch)}"
    return [f"before you push, copy upstream's LFS objects to your remote: {fetch} && {push}"]
