"""Criteria as people write them: web addresses, and slips that would pass for manual ones."""

import re

from fork.model.criteria import MANUAL, Criterion, Lifetime, parse_criteria
from fork.model.errors import InvalidText
from fork.model.urls import identity_of, without_credentials
from fork.model.wording import excerpt

# The pages of GitHub, GitLab, Gitea and Bitbucket.
_PAGE = re.compile(
    r"(?P<repository>https?://[^/\s?#]+(?:/[\w.~+-]+){2,}?)(?:/-)?/(?:"
    r"(?:(?:pulls?|merge_requests)/\d+/)?commits?/(?P<commit>[0-9a-f]{7,64})"
    r"|(?:pulls?|merge_requests|pull-requests)/(?P<pr>[1-9][0-9]{0,9})"
    r")(?![\w-])\S*",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(?:(?:pr|mr)[ -]?)?[#!]?([1-9][0-9]{0,9})", re.IGNORECASE)
_COMMIT_ID = re.compile(r"(?:commit[ -])?((?=[a-f]*[0-9]|.{12})[0-9a-f]{7,64})", re.IGNORECASE)


def change_at(address: str, upstream_url: str) -> Criterion | None:
    """What a pull request's or a commit's web page stands for."""
    page = _PAGE.fullmatch(address) if len(address) < 2000 else None
    if page is None:
        return None
    url = without_credentials(page["repository"]).replace("://www.", "://", 1)
    url = "" if identity_of(url) == identity_of(upstream_url) else url
    if page["commit"]:
        return Criterion("commit", page["commit"].lower(), url)
    return Criterion("pr", page["pr"], url)


def with_addresses_read(criteria: Lifetime, upstream_url: str) -> Lifetime:
    return Lifetime(
        (each.kind == MANUAL and change_at(each.value, upstream_url)) or each for each in criteria
    )


def likely_meant(criterion: Criterion) -> str | None:
    """For a bare number or commit id, which nobody means as a note to a person."""
    if criterion.kind != MANUAL:
        return None
    value, at, url = criterion.value.partition("@")
    number, commit = _NUMBER.fullmatch(value), _COMMIT_ID.fullmatch(value)
    forms = [f"pr:{number[1]}"] if number else []
    forms += [f"commit:{commit[1].lower()}"] if commit else []
    return " or ".join(form + at + url for form in forms) or None


def parse_typed_criteria(text: str, upstream_url: str) -> Lifetime:
    text = re.sub(r"(?i)(?<![^,\s])(?:pr|commit):(?=https?://)", "", text)
    criteria = with_addresses_read(parse_criteria(text), upstream_url)
    for criterion in criteria:
        if page := change_at(criterion.url, upstream_url):
            raise InvalidText(
                "after the @ stands a page, not a repository", f"Did you mean {page}?"
            )
        if meant := likely_meant(criterion):
            message = f"{excerpt(criterion.value)} names no kind of criterion, so it is never met"
            raise InvalidText(message, f"Did you mean {meant}?")
    return criteria
