"""Copies the Git LFS objects that a push brings, from upstream to the fork's remote."""

from fork.core.fork_tree import config_in
from fork.git.lfs import LargeFiles, fetch_objects, is_installed, lfs_config, pointers_in, server_of
from fork.git.remote import Remote
from fork.git.trees import Tree, upstreams_in
from fork.model.errors import CannotTell
from fork.model.findings import Finding, Rule
from fork.model.wording import count
from fork.propose.replacing import locked_commit


def copy_large_files(remote: Remote, base_tip: str, commit: str, old: str | None) -> list[Finding]:
    """Raises if the commit's own files would lack one. Its history may."""
    repo = remote.repo
    known = [base_tip, old] if old and repo.is_ancestor(old, commit) else [base_tip]
    trusted, tree, servers = Tree.of(repo, base_tip), Tree.of(repo, commit), []
    for places in upstreams_in(trusted):
        url, locked = config_in(trusted, places).url, locked_commit(repo, commit, places)
        if url and locked and repo.has_locally(locked):
            servers.append(server_of(Tree.of(repo, locked), url))
            if servers[-1] == (lfs_config(tree) | repo.settings).get("lfs.url"):
                known += [locked, f"{locked}^{{tree}}"]  # the fork reads them from there
    if not (pointers := pointers_in(repo, commit, "--not", *known)):
        return []
    if not is_installed(repo):
        message = f"git-lfs is not installed, so {count(len(pointers), 'object')} stayed behind"
        return [Rule.LFS_MISSING.warning(message, "Install it where `propose` runs.")]

    missing = set(fetch_objects(repo, pointers, servers))
    remote.push_lfs(sorted(pointers.keys() - missing))
    if not missing:
        return []
    lost = {pointers[oid].oid for oid in missing}
    files = LargeFiles(tree, trusted.changes_to(tree)).commit
    for path, item in Tree.of(repo, files).walk() if files else ():
        if item.oid in lost:
            message = "has a Git LFS object that is not here, and that upstream did not give"
            hint = "Check upstream's LFS server and credentials, or propose where the object is."
            raise CannotTell(Rule.LFS_MISSING, message, hint, path)
    message = f"upstream did not give {count(len(missing), 'Git LFS object')} of its history"
    return [Rule.LFS_MISSING.warning(message, "If the forge insists on them, sync with --squash.")]
