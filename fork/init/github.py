"""The two workflows that `fork init --github` writes."""

import hashlib
import json
import re
from importlib import metadata, resources
from itertools import product

from fork.git.trees import Tree
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.urls import without_credentials
from fork.model.workflows import FOLDERS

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
