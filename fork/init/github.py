"""The two GitHub workflows that `fork init --github` writes."""

import hashlib
import json
import re
from importlib import metadata, resources

from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.urls import without_credentials

DISTRIBUTION = "fork-lockstep"
WORKFLOWS = {
    "fork-check.yml": "proves the ledger on each pull request and push",
    "fork-sync.yml": "opens a pull request for each upstream release",
}

# SHA-256 of each template that an earlier release had. Add to it whenever one changes.
_EARLIER_TEMPLATES = {
    "ae83793fd90ba208288d702cd5dc15c52e776f3ea728e66ca9b0d11428407b91",
    "2e8e042b10eb8a6495e6ffcc70b0a6d00d1a1f061d7fbc0f29c54abbf41b8e18",
}
_PLACEHOLDER = "TOOL_SOURCE_HERE"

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


def workflows(source: str) -> dict[str, bytes]:
    return {
        f".github/workflows/{name}": _template(name)
        .replace(_PLACEHOLDER, json.dumps(source))
        .encode()
        for name in WORKFLOWS
    }


def is_as_generated(path: str, content: bytes) -> bool:
    """By this release or an earlier one, for whatever source. Replacing it then loses nothing."""
    text = content.decode(errors="replace").replace("\r\n", "\n")
    text = re.sub(r'(?m)^( +TOOL_SOURCE: )"[^"$\n]*"$', rf"\1{_PLACEHOLDER}", text)
    is_earlier = hashlib.sha256(text.encode()).hexdigest() in _EARLIER_TEMPLATES
    return is_earlier or text == _template(path.rpartition("/")[2])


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
