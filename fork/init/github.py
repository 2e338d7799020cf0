"""The two GitHub workflows that `fork init --github` writes."""

import json
import re
from importlib import metadata, resources

from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.urls import without_credentials

DISTRIBUTION = "fork-lockstep"
SECRET = "FORK_SYNC_TOKEN"
WORKFLOWS = {
    "fork-check.yml": "proves the ledger on each pull request and push",
    "fork-sync.yml": "opens a pull request for each upstream release",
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
    scheme, _, rest = source.partition("+") if source.startswith("git+") else ("", "", source)
    return f"{scheme}+{without_credentials(rest)}" if scheme else without_credentials(rest)


def workflows(source: str) -> dict[str, bytes]:
    templates = resources.files(__package__) / "templates"
    return {
        f".github/workflows/{name}": (templates / name)
        .read_text("utf-8")
        .replace("TOOL_SOURCE_HERE", json.dumps(source))
        .encode()
        for name in WORKFLOWS
    }


def _installed_from() -> str | None:
    try:
        origin = json.loads(
            metadata.distribution(DISTRIBUTION).read_text("direct_url.json") or "{}"
        )
        return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    except (metadata.PackageNotFoundError, KeyError, ValueError):
        return None
