"""What may serve as upstream's address."""

import re

PROTOCOLS = ("file", "git", "http", "https", "ssh")
URL_HINT = "Use an https://, ssh://, git:// or file:// URL, user@host:path, or a local path."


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
