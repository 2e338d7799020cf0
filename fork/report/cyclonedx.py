"""The upstreams as a CycloneDX bill of materials, each with what the fork does to it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from fork.manifests.identity import identity_in, with_version
from fork.output.json import Json
from fork.patches.apply import Applier
from fork.paths import Changes
from fork.report.divergence import Divergence, Group
from fork.tree import Fork
from fork.upstream.licences import licence_files
from fork.urls import redact


def as_cyclonedx(divergences: Sequence[Divergence]) -> str:
    fork, components = divergences[0].checked.fork, list(map(_component, divergences))
    repo = fork.repo
    name = (repo.top or repo.git_dir).name.removesuffix(".git")
    own = {"type": "application", "bom-ref": "fork", "name": name, "version": fork.commit}
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "timestamp": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "component": own,
        },
        "components": components,
        "dependencies": [{"ref": "fork", "dependsOn": [each["bom-ref"] for each in components]}],
    }
    return json.dumps(document, indent=2) + "\n"


def _component(divergence: Divergence) -> Json:
    fork = divergence.checked.fork
    upstream, base = fork.upstream, fork.base
    identity = identity_in(upstream.tree(base))
    version = fork.config.releases.version_text(base.tag) or base.commit
    archive = upstream.source.public.replace("{version}", version).replace("{tag}", base.tag)
    places = {"vcs": upstream.url.public, "distribution": archive if base.sha256 else ""}
    component: Json = {
        "type": "library",
        "bom-ref": f"upstream:{fork.places.label}",
        "name": upstream.name or fork.places.label,
        "version": version,
        "purl": (package := fork.config.package or identity.package)
        and with_version(package, version),
        "hashes": [{"alg": "SHA-256", "content": base.sha256}] * bool(base.sha256),
        "licenses": _licences(fork, identity.licence),
        "externalReferences": [
            {"type": kind, "url": quote(url, safe=":/@%+")} for kind, url in places.items() if url
        ],
        "pedigree": {
            "commits": [{"uid": base.commit}] * (not base.sha256),
            "patches": [x for group in divergence.groups if (x := _patch(fork, group))],
        },
    }
    return {key: value for key, value in component.items() if value}


def _licences(fork: Fork, declared: str) -> list[Json]:
    """As its manifest names it; or else the files, since no name is guessed from a text."""
    with suppress(InvalidLicenseExpression):
        return [{"expression": canonicalize_license_expression(declared)}]
    tree = fork.upstream.tree(fork.base)
    files = [path for path, item in licence_files(tree, fork.places.take).items() if item.is_file]
    texts = {path: (tree.read(path) or b"").decode(errors="replace") for path in files}
    found: list[Json] = [{"license": {"name": p, "text": {"content": x}}} for p, x in texts.items()]
    return found or [{"license": {"name": declared}}] * bool(declared)


def _patch(fork: Fork, group: Group) -> Json | None:
    changes: Changes = {path: x for path, x in group.changes.items() if x.old != x.new}
    if group.kind not in ("patch", "edit", "own", "undeclared") or not changes:
        return None
    is_backport = group.assessment and group.assessment.until.has("commit", "pr")
    [diff] = Applier(fork.repo).bodies([changes])
    return {
        "type": "backport" if is_backport else "unofficial",
        "diff": {"text": {"content": redact(diff.decode(errors="replace"))}},
        "resolves": [
            {
                "type": "defect" if is_backport else "enhancement",
                "name": group.name,
                "description": redact(group.rationale),
            }
        ],
    }
