"""Advisories as rows, as JSON, and as an OpenVEX document."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime

from fork.advisories.standing import Standing
from fork.output.json import Json, fields
from fork.output.report import Row
from fork.tree import Fork
from fork.wording import count

STATUSES = {
    "affected": "Affected",
    "under_investigation": "Under investigation",
    "fixed": "Fixed in the fork",
    "not_affected": "Not affected",
}


def tally(standings: Sequence[Standing]) -> str:
    sizes = {status: sum(each.status == status for each in standings) for status in STATUSES}
    parts = (f"{size:,} {STATUSES[status].lower()}" for status, size in sizes.items() if size)
    return f"{count(len(standings), 'advisory', 'advisories')}: {', '.join(parts)}"


def row_of(standing: Standing, *, with_evidence: bool = True) -> Row:
    advisory, status, evidence, fixed_in, _ = standing
    cves = [name for name in advisory.aliases if name.startswith("CVE-")]
    way = f"fixed in {fixed_in}" if fixed_in else "no release is known to fix it"
    facts = [evidence] * with_evidence + [way] * (status in ("affected", "under_investigation"))
    return Row(
        advisory.id, " ".join([*cves[:1], advisory.summary]), ["; ".join(facts)] if facts else []
    )


def as_json(standing: Standing) -> Json:
    return fields(standing.advisory, "id aliases summary") | fields(
        standing, "status evidence fixed_in"
    )


def as_openvex(found: Sequence[tuple[Fork, str, list[Standing]]]) -> str:
    """Each fork comes with its base's package URL, which is what a scanner sees."""
    judged = [(purl, each) for _, purl, standings in found for each in standings]
    judged.sort(key=lambda pair: list(STATUSES).index(pair[1].status))
    worst: dict[tuple[str, str], Json] = {}  # a scanner cannot tell two copies of a package apart
    for purl, each in judged:
        worst.setdefault((purl, each.advisory.id), _statement(each, purl))
    statements = list(worst.values())
    digest = hashlib.sha256(json.dumps([found[0][0].commit, statements]).encode()).hexdigest()
    document = {
        "@context": "https://openvex.dev/ns/v0.2.0",
        "@id": f"urn:sha256:{digest}",
        "author": found[0][0].repo.settings.get("user.name") or "the fork's maintainers",
        "timestamp": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "version": 1,
        "tooling": "fork advisories",
        "statements": statements,
    }
    return json.dumps(document, indent=2) + "\n"


def _statement(standing: Standing, purl: str) -> Json:
    advisory, status, evidence, fixed_in, justification = standing
    vulnerability = {
        "name": advisory.id,
        "aliases": advisory.aliases,
        "description": advisory.summary,
    }
    product = {"@id": purl, "identifiers": {"purl": purl}}
    statement: Json = {"vulnerability": vulnerability, "products": [product], "status": status}
    if status == "not_affected":
        return (
            statement
            | {"impact_statement": evidence}
            | ({"justification": justification} if justification else {})
        )
    action = f"Sync to {fixed_in}, or backport its fix." if fixed_in else "No fix is released yet."
    return (
        statement
        | {"status_notes": evidence}
        | ({"action_statement": action} if status == "affected" else {})
    )
