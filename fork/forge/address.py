"""Which repository a remote's URL names, and where its API may be."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.wording import excerpt

GITEA_API, ENTERPRISE_API = "/api/v1", "/api/v3"

_LOOPBACK = re.compile(r"localhost|::1|127(?:\.\d{1,3}){3}")
_HINT = "Give --api, such as https://HOST/api/v1 for Gitea or https://HOST/api/v3 for GitHub."


class Address(NamedTuple):
    host: str  # empty for a local path
    site: str  # the web address above the owner
    owner: str
    name: str

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"


def address_of(url: str) -> Address:
    scp = re.fullmatch(r"(?:[^/@]*@)?([^/:]+):(?!//)(.*)", url)
    try:
        parts = urlsplit(f"ssh://{scp[1]}/{scp[2]}" if scp else url)
        host = (parts.hostname or "") if parts.scheme != "file" else ""
    except ValueError:
        raise BadInput(Rule.BAD_URL, "the remote's URL cannot be read", "Correct it.") from None
    host = "github.com" if host in ("ssh.github.com", "www.github.com") else host
    folders = ["", "", *filter(None, parts.path.rstrip("/").removesuffix(".git").split("/"))]
    site = f"https://{host}"
    if parts.scheme in ("http", "https"):
        site = "/".join([f"{parts.scheme}://{parts.netloc}", *filter(None, folders[:-2])])
    return Address(host, site, *folders[-2:])


def well_known_api(address: Address) -> str | None:
    if not address.host:
        raise BadInput(Rule.BAD_USAGE, "the remote is a local path, which has no forge", _HINT)
    is_hosted = address.host == "github.com" or address.host.endswith(".ghe.com")
    return f"https://api.{address.host}" if is_hosted else None


def checked_api(typed: str, address: Address) -> str:
    """The token goes there, so it must be the remote's own host."""
    try:
        parts = urlsplit(typed)
        host, _ = parts.hostname or "", parts.port
    except ValueError:
        parts, host = urlsplit(""), ""
    is_plain = not (parts.query or parts.fragment or re.search(r"[@\\\s]", typed))
    if not (host and is_plain and parts.scheme in ("http", "https")):
        raise BadInput(Rule.BAD_USAGE, "--api must be a plain http or https URL", _HINT)
    is_local = bool(_LOOPBACK.fullmatch(host))
    is_own = host in (address.host, f"api.{address.host}")
    if not (is_own or (is_local and _LOOPBACK.fullmatch(address.host or host))):
        remote = f"on {excerpt(address.host)}" if address.host else "a local path"
        message = f"--api is on {excerpt(host)}, and the remote is {remote}"
        hint = "The token goes only to the remote's host. Correct --api or --remote."
        raise BadInput(Rule.BAD_USAGE, message, hint)
    if parts.scheme == "http" and not (is_local or address.site.startswith("http://")):
        message = "--api would send the token unencrypted"
        raise BadInput(Rule.BAD_USAGE, message, "Use https.")
    return typed.rstrip("/")
