"""Fetches the commits that criteria name, when the tags alone do not bring them."""

import re
from collections.abc import Iterable
from contextlib import suppress

from fork.core.upstream import Upstream
from fork.git.network import FetchRefused, Unreachable
from fork.history.contains import resolve_change


def fetch_commit(upstream: Upstream, commit_id: str) -> str | None:
    if re.fullmatch("[0-9a-f]{4,64}", commit_id):
        fetch_commits(upstream, [commit_id])
    return resolve_change(upstream.repo, commit_id)


def fetch_commits(upstream: Upstream, ids: Iterable[str]) -> None:
    """From the likeliest place to the dearest. An abbreviated id cannot be asked for by name."""
    ids = list(ids)

    def missing() -> list[str]:
        return [oid for oid in ids if resolve_change(upstream.repo, oid) is None]

    if upstream.repo.offline or not missing():
        return
    fetch_main_branch(upstream)
    for oid in missing():
        if len(oid) in (40, 64):
            with suppress(Unreachable):  # not every server gives out a commit by its id
                upstream.fetch_to_search(oid, f"commits/{oid}")
    if missing():
        upstream.fetch_to_search("refs/heads/*", "heads/*")
    if missing():
        upstream.fetch(upstream.releases.matching(upstream.advertised), history=True)


def fetch_main_branch(upstream: Upstream) -> None:
    if not upstream.repo.offline:
        # An upstream whose HEAD names no branch still has branches.
        try:
            upstream.fetch_to_search("HEAD", "HEAD")
        except FetchRefused:
            upstream.fetch_to_search("refs/heads/*", "heads/*")
