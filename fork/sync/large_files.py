"""Git LFS in a sync: the objects arrive before anything moves."""

from collections.abc import Sequence
from typing import NamedTuple

from fork.findings import Finding, ForkError, Rule
from fork.git.lfs import LargeFiles, lfs_config, server_of, uses_lfs
from fork.plan import Built, Upgrade
from fork.urls import without_credentials
from fork.wording import Progress


class LfsServer(NamedTuple):
    """Where upstream's objects are. A push wants those of every commit in it."""

    url: str
    is_the_forks_too: bool  # as .lfsconfig names it


class LargeFilesFetched(NamedTuple):
    findings: Sequence[Finding] = ()
    flags: tuple[str, ...] = ()  # for the checkout
    server: LfsServer | None = None


def fetch_large_files(
    upgrade: Upgrade, result: Built, progress: Progress, *, is_upstreams: bool, checks_out: bool
) -> LargeFilesFetched:
    """`is_upstreams`: the attributes of the files that upstream changed mention the filter."""
    old, view, server = upgrade.old, upgrade.build.view, None
    edits = upgrade.build.edits()
    if not (is_upstreams or uses_lfs(view, {*old.changes, *edits}, edits)):
        return LargeFilesFetched()
    files = LargeFiles(result.tree, result.changes)
    if is_upstreams:
        named = lfs_config(view).get("lfs.url")
        is_shared = bool(named) and files.settings.get("lfs.url") == named
        server = LfsServer(without_credentials(server_of(view, old.upstream.url)), is_shared)
    try:
        flags = files.fetch(progress.transient)
    except ForkError as error:
        # A branch needs only the pointers.
        found = error.findings if checks_out else list(map(Finding.as_warning, error.findings))
        return LargeFilesFetched(found, (), server)
    if files.stay_pointers and files.commit:
        message = "the Git LFS files stay pointers: git's LFS filter is not set up, or skips them"
        hint = (
            "For their content, run `git lfs install`, the fetch under the next steps, and "
            "`git lfs checkout`."
        )
        return LargeFilesFetched([Rule.LFS_MISSING.warning(message, hint)], flags, server)
    return LargeFilesFetched([], flags, server)
