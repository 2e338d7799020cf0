"""What may serve as upstream's address."""

import re
import zlib
from dataclasses import dataclass

PROTOCOLS = ("file", "git", "http", "https", "ssh")
URL_HINT = "Use an https://, ssh://, git:// or file:// URL, user@host:path, or a local path."


_USER_INFO = re.compile(r"(?i)(?<=[a-z]://)(?!git@)[^/\s]+@")
_URL_QUERY = re.compile(r"(?i)(https?://[^\s?'\"]{1,2000})\?[^\s'\"]+")
_LOGIN = re.compile(r"(?i)(?:(?<=http://)|(?<=https://)|(?<=://)(?=[^/\s:@]*:))[^/\s]+@")


def url_problem(url: str) -> str | None:
    if not url.strip() or re.search(r"[\x00-\x1f\x7f]", url):
        return "upstream's URL is empty or holds a control character"
    if re.match(r"\s*(?:[\w+.-]+://)?(?:[^/@]*@)?\[?-", url) or url.startswith("-"):
        return "upstream's URL or host starts with '-', which a command would read as a flag"
    transport = re.match(r"\s*([\w+.-]*)(::|://)", url)
    if transport and (transport[2] == "::" or transport[1] not in PROTOCOLS):
        return f"the transport '{transport[0]}' is refused, since it may run a command"
    return None


def without_credentials(url: str) -> str:
    """The URL as it may be committed. An ssh user is part of the address, and stays."""
    if re.match(r"https?://", url):
        return re.sub(r"(?<=://)[^/]*@", "", url, count=1).partition("?")[0]
    return re.sub(r"(://[^/:@]*):[^/]*@", r"\1@", url, count=1)


def identity_of(url: str) -> str:
    """The same for a repository's https, ssh and git addresses."""
    place = re.sub(r"^(?:[\w+.-]+://)?(?:[^/@]*@)?", "", url.strip())
    place = re.sub(r"^([^/:]+):(?:\d+/|/)?", r"\1/", place)
    return place.rstrip("/").removesuffix(".git").rstrip("/").lower()


@dataclass(frozen=True)
class Url:
    """An address that may carry credentials. As text it is without them."""

    address: str  # for git and HTTP alone

    def __str__(self) -> str:
        return redact(self.address)

    @property
    def public(self) -> str:
        """As it may be committed, and compared."""
        return without_credentials(self.address)

    def __bool__(self) -> bool:
        return bool(self.address)


def redact(text: str) -> str:
    """For what a program printed, or a file holds: hides each URL's user part and its query."""
    if "://" not in text:
        return text

    def hidden(found: re.Match[str]) -> str:
        # In a diff, a short checksum still shows that two queries differ.
        is_changed_line = found.string[found.string.rfind("\n", 0, found.start()) + 1] in "+-"
        checksum = zlib.crc32(found[0].encode(errors="replace")) & 0xFFFF
        return f"{found[1]}?***" + f"{checksum:04x}" * is_changed_line

    return _URL_QUERY.sub(hidden, _USER_INFO.sub("***@", text))


def without_logins(text: str) -> str:
    """The last guard, for all output. No link that a person means to show has a login."""
    return _LOGIN.sub("***@", text) if "://" in text else text
