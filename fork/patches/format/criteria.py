"""The exit criterion in a patch's header, in the conventions that distributions have for it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fork.findings import BadInput, InvalidText
from fork.lifetime import (
    FOR_GOOD,
    FOR_ONE_RELEASE,
    MANUAL,
    Criterion,
    Lifetime,
    change_at,
    parse_criteria,
    with_addresses_read,
)
from fork.patches import PatchRule
from fork.patches.format.mail import title_of

_KEYS = "until|upstream(?:[ _-](?:merge|pr|status))?|applied[ _-]upstream|origin|forwarded"
# A value goes on over the lines that start with a reference.
_FIELD = re.compile(
    rf"^[#/* \t]*({_KEYS}):(.*)"
    r"((?:\n[#/* \t]*[\[(<]?(?:(?:from )?(?:https?://|commit[: ])"
    r"|(?:upstream|backport),|[0-9a-f]{12,64}\b).*)*)",
    re.M | re.I,
)
_URL = re.compile(r"(?:https?://|(?<![\w./@-])[\w.-]+\.[a-z]{2,}/)[^\s\])>]+")
_ID = r"([0-9a-f]{7,64})(?![\w-])"
_COMMIT = re.compile(rf"(commit[:/ ]\s*|commits/|[?;&](?:id|h)=|/(?:\+|ci)/|^|\[){_ID}", re.I)
_COMMIT_PAGE = re.compile(r"/commit\b|[?;&]a=(?:commit|patch)")
_PULL_URL = re.compile(r"(?:/-)?/(?:pulls?|merge_requests)/([1-9][0-9]{0,9})(?!\w)")
_PULL = re.compile(
    r"(?:/pulls?/|/merge_requests/|(?<![\w/])(?<!bug )(?<!issue )[#!]|^)([1-9][0-9]{0,9})(?!\w)",
    re.I,
)
_CHERRY_PICK = re.compile(r"\(cherry[ -]picked from commit ([0-9a-f]{7,64})\)")
_SUBJECT = re.compile(r"UPSTREAM:? *(?:([1-9][0-9]{0,9})|<(carry|drop)>):")
_SENT = r"[\[(<]?http|[0-9a-f]{7}|backport|submitted|sent|merged|applied|accepted|commit|yes"
_DENIED = re.compile(r"\b(?:n/a|not?|never|reject|revert|dead|declined|supersed)(?:ed|s)?\b", re.I)


class _Field(NamedTuple):
    key: str
    first: str  # the value on its own line
    lines: list[str]  # with those that continue it
    offset: int


def criteria_in(
    header: str, upstream_url: str, path: str, first_line: int, mapped: Sequence[Criterion] = ()
) -> Lifetime:
    """The first convention that gives any. Errors are reported at `path`."""
    fields = [
        _Field(
            re.sub("[ _]", "-", found[1].lower()),
            found[2].strip(),
            list(filter(None, [found[2].strip(), *_continued(found[3])])),
            found.start(1),
        )
        for found in _FIELD.finditer(header[:65536])
    ]
    until: list[Criterion] = []
    for field in fields:
        try:
            until += parse_criteria(field.first) if field.key == "until" and field.first else ()
        except InvalidText as error:
            line = first_line + header.count("\n", 0, field.offset)
            raise BadInput(PatchRule.BAD_PATCH, str(error), error.hint, path, line) from None

    def values(key: str, opening: str = "") -> list[list[str]]:
        texts = (field.lines for field in fields if field.key == key and field.lines)
        return [lines for lines in texts if re.match(opening, lines[0], re.I)]

    def references(key: str, opening: str = "") -> list[Criterion]:
        texts = (text for lines in values(key, opening) for text in lines)
        return [each for text in texts for each in _reference(text, upstream_url, key)]

    def links(key: str, opening: str) -> list[Criterion]:
        return [each for lines in values(key, opening) for each in _links(lines, upstream_url)]

    for criteria in (
        with_addresses_read(Lifetime(until), upstream_url),
        of_the_subject(title_of(header[:65536])),
        references("upstream-merge"),
        references("upstream-pr"),
        references("applied-upstream"),
        references("origin", "upstream|backport|commit:|http"),
        references("upstream-status", "backport"),
        [Criterion("commit", oid) for oid in _CHERRY_PICK.findall(header)],
        mapped,
        links("upstream", _SENT),
        links("upstream-status", "submitted|accepted"),
        links("forwarded", _SENT),
    ):
        if criteria:
            return Lifetime(dict.fromkeys(criteria))
    return Lifetime()


def of_the_subject(subject: str) -> Lifetime:
    """As OpenShift's forks have it."""
    if not (found := _SUBJECT.match(subject)):
        return Lifetime()
    if found[1]:
        return Lifetime([Criterion("pr", found[1])])
    return FOR_GOOD if found[2] == "carry" else FOR_ONE_RELEASE


def without_criteria(text: str) -> str:
    """Text that moves into a header, where it must not become a criterion."""
    quoted = re.sub(rf"(?mi)^(?=[#/* \t]*(?:{_KEYS}):)", "> ", text)
    return _CHERRY_PICK.sub(lambda found: found[0][1:-1], quoted)


def _continued(text: str) -> list[str]:
    return [line.lstrip("#/* \t").rstrip() for line in text.split("\n")]


def _reference(text: str, upstream_url: str, key: str) -> list[Criterion]:
    """From a field that names the change itself, where a bare number may do."""
    # Another project's pull request 12 says nothing of upstream's number 12.
    commits = _commits(text, takes_digits=key == "upstream-merge")
    if others := [url for url in _URL.findall(text) if _is_other_project(url, upstream_url)]:
        theirs = [each for url in others if (each := change_at(url, upstream_url))]
        commits = [_among(theirs, commit) or commit for commit in commits]
        named = [_among(theirs, Criterion("pr", number)) for number in _PULL.findall(text)]
        pulls = [pull or Criterion(MANUAL, text) for pull in named]
    else:
        pulls = [Criterion("pr", number) for number in _PULL.findall(text)]
    if key == "upstream-pr":
        return pulls or commits
    if re.match(r"[0-9]", text) and not others:
        pulls = []  # a version, not a number
    return commits or pulls or (_release(text) if key == "applied-upstream" else [])


def _links(lines: list[str], upstream_url: str) -> list[Criterion]:
    """From a field of free text, where a number may be a bug's, and a link a mere mention."""
    if _DENIED.search(_URL.sub("", " ".join(lines))):
        return []
    found = [each for text in lines for each in _commits(_URL.sub("URL", text))]
    for url in _URL.findall(" ".join(lines)):
        theirs = change_at(url, upstream_url)
        if not (pull := _PULL_URL.search(url)):
            found += [theirs] if theirs and _is_other_project(url, upstream_url) else _commits(url)
        elif not re.search("#(?:issuecomment|discussion|note)", url):
            # Two forges number their requests apart, even for projects of one name.
            hosts = {_host(url), _host(upstream_url)} - {None}
            is_ours = len(hosts) < 2 and not _is_other_project(url, upstream_url)
            found.append(Criterion("pr", pull[1]) if is_ours else theirs or Criterion(MANUAL, url))
    return found


def _among(theirs: list[Criterion], bare: Criterion) -> Criterion | None:
    return next((each for each in theirs if each._replace(url="") == bare), None)


def _commits(text: str, *, takes_digits: bool = False) -> list[Criterion]:
    """Bugs, attachments and dates have numbers that would pass for a short id."""
    found = []
    for match in _COMMIT.finditer(text):
        lead, oid = match[1].lower(), match[2].lower()
        before, after = text[max(match.start() - 500, 0) : match.end()], match.end()
        word = before.rpartition(" ")[2] + text[after : after + 500].partition(" ")[0]
        if lead.startswith("commit"):
            is_commit = True
        elif lead.endswith("h=") and re.search("[?;&](?:id=|a=(?:blob|tree))", word):
            is_commit = False  # cgit's branch, or gitweb's file
        elif lead.endswith("="):
            is_diff = re.search("/(?:patch|diff)/", word) and not oid.isdigit()
            is_commit = bool(len(oid) in (40, 64) or is_diff or _COMMIT_PAGE.search(word))
        elif lead.endswith("/"):
            is_commit = len(oid) in (40, 64)
        else:
            is_commit = takes_digits or not oid.isdigit()
        found += [Criterion("commit", oid)] if is_commit else []
    return found


def _release(text: str) -> list[Criterion]:
    version = re.match(r"v?[0-9]+(?:\.[0-9]+)+(?![\w.+-])", text)
    return [Criterion("release", version[0])] if version else []


def _host(url: str) -> str | None:
    """None for a path, and for an alias of ssh's."""
    found = re.match(
        r"(?:\w+://(?:[^/@]*@)?|[\w.-]+@|(?=\w))(?:www\.|ssh\.)?([\w-]+\.[\w.-]+)", url
    )
    return found[1].lower() if found else None


def _is_other_project(url: str, upstream_url: str) -> bool:
    project = re.search(r"[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", upstream_url)
    is_hosted = re.match(r"(?:https?|ssh|git)://|[\w.-]+@[\w.-]+:", upstream_url)
    return bool(is_hosted and not (project and f"/{project[1].lower()}/" in url.lower()))
