"""How a commit's message names an issue, so that a forge links it or closes it."""

import re

_CLOSING = re.compile(
    r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b[:\s]*"
    r"(?:gh-|(?P<named>[\w.-]+/[\w.-]+)?[#!]"
    r"|https?://\S+?/(?P<linked>[^/\s]+/[^/\s]+)/(?:issues|pulls?)/)"
    r"(?P<number>[0-9]{1,9})\b"
)


def closed_by(message: str, repository: str) -> set[int]:
    """The issues that it closes on reaching the default branch of `repository`, an OWNER/NAME."""
    return {
        int(found["number"])
        for found in _CLOSING.finditer(message)
        if (found["named"] or found["linked"] or repository).lower() == repository.lower()
    }


def without_references(text: str) -> str:
    """But for `#12`, which the caller treats wherever it stands."""
    text = re.sub(r"(?i)https?://(\S+?)/(issue|pull)s?/(?=[0-9])", r"\1 \2 ", text)
    text = re.sub(r"(?i)(?<![\w/.-])gh-(?=[0-9]+\b(?![/-]|\.\w))", "issue ", text)
    return re.sub(r"(?<![^\s(\[:])!(?=[0-9]+\b)", "PR ", text)  # Gitea's form
