"""The language of exit criteria, shared by ledger entries, pins and patches."""

import re
from datetime import date
from typing import Literal, NamedTuple

from fork.findings import InvalidText
from fork.patterns import Pattern
from fork.upstream.tag_names import read_tag
from fork.urls import URL_HINT, identity_of, redact, url_problem, without_credentials
from fork.wording import excerpt, nearest

Verdict = Literal["met", "unmet", "unknown"]

EXAMPLES = {
    "commit": "commit:70b84f0bcb",
    "pr": "pr:4711",
    "release": "release:0.28.0",
    "requires": "requires:transformers>=5.15",
    "path": "path:docs/guide.md",
    "date": "date:2030-01-31",
    "probe": "probe:boots",
}
MANUAL, PERMANENT = "manual", "permanent"
MAX_JOINED = 32

_OF_ANY_REPOSITORY = ("commit", "pr", "release")
# A tag may hold an @ too, as in @scope/name@1.2.0.
_AT_URL = re.compile(r"@(?=[a-z+]+://|[\w.-]+@[\w.-]+:(?!//)|[\w-]+\.[\w.-]+:|\.{0,2}/)")

# A comma inside a requirement's range or extras joins nothing.
_JOINING_COMMA = re.compile(r",(?!\s*[<>=!~])(?![\w\s,.-]{0,200}\])")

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


class Criterion(NamedTuple):
    kind: str  # a key of EXAMPLES, MANUAL or PERMANENT
    value: str
    url: str = ""  # of the repository that it speaks of, if that is not upstream

    def __str__(self) -> str:
        at = f"@{self.url}" if self.url else ""
        return f"{self.kind}:{self.value}{at}" if self.kind in EXAMPLES else self.value


class Lifetime(tuple[Criterion, ...]):
    """How long an entry, a pin or a patch lasts: until all are met. A patch may state none."""

    def __str__(self) -> str:
        return ",".join(map(str, self))

    def has(self, *kinds: str) -> bool:
        return any(criterion.kind in kinds for criterion in self)

    @property
    def is_temporary(self) -> bool:
        return bool(self) and not self.has(PERMANENT)

    @property
    def is_manual(self) -> bool:
        return bool(self) and all(criterion.kind == MANUAL for criterion in self)


FOR_GOOD = Lifetime([Criterion(PERMANENT, PERMANENT)])
FOR_ONE_RELEASE = Lifetime([Criterion(MANUAL, "<drop>")])  # OpenShift's word for it


class Judgement(NamedTuple):
    verdict: Verdict
    evidence: str
    is_unfound: bool = False  # no commit here bears the pull request's number
    is_partly_there: bool = False  # the fork has some of its lines


class Assessment(NamedTuple):
    """A lifetime, judged at one base."""

    until: Lifetime
    verdict: Verdict
    evidence: str

    @property
    def is_due(self) -> bool:
        """The one ground on which an entry, a pin or a patch is retired for its lifetime."""
        return self.verdict == "met"

    @property
    def is_up_to_a_person(self) -> bool:
        return all(criterion.kind in (MANUAL, PERMANENT) for criterion in self.until)

    @property
    def label(self) -> str:
        if self.until.has(PERMANENT):
            return PERMANENT
        return MANUAL if self.until.is_manual else self.verdict


def parse_criteria(text: str) -> Lifetime:
    parts = [part.strip() for part in _JOINING_COMMA.split(text, maxsplit=MAX_JOINED)]
    if len(parts) > MAX_JOINED:
        raise InvalidText(f"over {MAX_JOINED} criteria are joined", "Split the divergence.")
    if not all(parts):
        raise InvalidText("a criterion is empty", f"Write one such as {EXAMPLES['pr']}.")
    return Lifetime(map(_parse_criterion, parts))


def _parse_criterion(text: str) -> Criterion:
    kind, colon, value = (part.strip() for part in text.partition(":"))
    kind = kind.lower()
    if kind == PERMANENT and not colon:
        return FOR_GOOD[0]
    if colon and kind in EXAMPLES:
        value, *urls = _AT_URL.split(value, 1) if kind in _OF_ANY_REPOSITORY else [value]
        urls = list(map(_checked_url, urls))
        try:
            return Criterion(kind, _checked_value(kind, value), *(_shaped(r"\S+", x) for x in urls))
        except ValueError:
            message = f"{excerpt(redact(text))} is not a valid {kind} criterion"
            elsewhere = "@https://github.com/OWNER/NAME" * ("@" in value)
            raise InvalidText(message, f"Write it like {EXAMPLES[kind]}{elsewhere}.") from None
    if colon and (meant := nearest(kind, EXAMPLES, cutoff=0.72)):
        message = f"{excerpt(kind)} is not a kind of criterion"
        raise InvalidText(message, f"Did you mean {excerpt(f'{meant[0]}:{value}')}?")
    return Criterion(MANUAL, text)


def _checked_value(kind: str, value: str) -> str:
    match kind:
        case "commit":
            return _shaped(r"[0-9a-f]{4,64}", value.lower())
        case "pr":
            return _shaped(r"[1-9][0-9]{0,9}", value.removeprefix("#"))
        case "release":
            _shaped(r"[^\s<>=~^*]+", value)
            if not read_tag(value):
                raise ValueError(value)
        case "requires":
            from packaging.requirements import Requirement  # few forks need it

            Requirement(_shaped(r"[^(]*(\([^(]*){0,20}", value))  # its parser recurses on "("
        case "path":
            Pattern.parse(value)
        case "date":
            date.fromisoformat(_shaped(r"\d{4}-\d\d-\d\d", value))
    return _shaped(r".+", value)


def _checked_url(url: str) -> str:
    if problem := url_problem(url):
        raise InvalidText(problem.replace("upstream's", "the criterion's"), URL_HINT)
    if without_credentials(url) != url:
        hint = "Leave them out: git's credential helper gives them."
        raise InvalidText("the criterion's URL holds credentials, or a query", hint)
    return url


def _shaped(shape: str, value: str) -> str:
    if not re.fullmatch(shape, value):
        raise ValueError(value)
    return value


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
