"""The preflight's errors in a pull request, and which of them its syncs waived."""

from collections.abc import Sequence
from typing import NamedTuple

from fork.core.fork import Fork
from fork.core.interruption import synced_name, trailer, trailers
from fork.git.log import logged
from fork.model.findings import Finding
from fork.sync.preflight import waiver_for


class PreflightErrors(NamedTuple):
    standing: list[Finding]
    waived: dict[str, list[Finding]]  # by waiver; none, where a review cannot repeat the check


def preflight_errors(after: Fork, start: str, errors: Sequence[Finding]) -> PreflightErrors:
    own = [after.commit or start, f"^{start}"]
    own += [f"^{after.base.commit}"] if after.repo.has_locally(after.base.commit) else []
    waived: dict[str, list[Finding]] = {
        waiver: []
        for commit in logged(after.repo, own, "--grep=^Waived: ")
        if synced_name(commit.message)
        if (trailer(commit.message, "Upstream-Name") or "") == after.places.name
        for waiver in trailers(commit.message, "Waived")
    }
    standing: list[Finding] = []
    for error in errors:
        waiver = waiver_for(error, list(waived))
        (waived[waiver] if waiver else standing).append(error)
    return PreflightErrors(standing, waived)
