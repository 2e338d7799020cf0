"""What a commit's message claims. A claim is only a lead: changed lines confirm it."""

import re

_OWN_NUMBER = re.compile(
    r"^Merge pull request #(\d+) |^Merge pull request '.*' \(#(\d+)\) |^(?:Auto merge of"
    r"|Merge) #(\d+)\b"
    r"|(?<!\bsee )(?<!\bof )(?<!\bto )(?<!\bfor )(?<!\bfrom )(?<!\bin )(?<!\bafter )(?<!\bby )"
    r"\([#!](\d+)\)\.?$"
)
_GITLAB_NUMBER = re.compile(r"^See merge request \S*!(\d+)$", re.MULTILINE)
_NUMBER = re.compile(r"(?:[#!]|/pull/|\bPR ?|\bGH-)(\d{1,10})\b", re.IGNORECASE)
_PICKED = re.compile(r"cherry[ -]picked from (?:commit )?([0-9a-f]{7,64})", re.IGNORECASE)
_HEX = re.compile(r"\b[0-9a-f]{7,64}\b")
_UNDOING = re.compile(
    r"\b(?:revert|undo|roll(?:ed|s|ing)?[ -]?back|back(?:ed|s|ing)?[ -]?out)", re.IGNORECASE
)
_DECORATION = re.compile(
    r"\[[^\]]{0,60}\]|\([#!]\d+\)|^\W*(?:re-?land|re-?apply|backport|cherry-pick)\b", re.I
)
_VERSION_BUMP = re.compile(
    r"(?:\[[^\]]*\] ?|\w+(?:\(\w+\))?: )?(?:(?:bump|prepare|release|start|update|set|tag|cut)\b"
    r"(?: (?:the|for|to|next|release|version|development)\b)*"
    r"|version)? ?v?\d+\.\d+\S*(?: \(#\d+\))?$"
    r"|(?:bump|update) version\b",
    re.IGNORECASE,
)

MIN_TITLE = 12  # a shorter one, such as "fix typo", names no particular change


def subject(message: str) -> str:
    return message.partition("\n")[0].strip()


def own_number(message: str) -> str | None:
    """The pull request that this commit is the squash or the merge of."""
    if found := _OWN_NUMBER.search(subject(message)):
        return next(number for number in found.groups() if number)
    found = _GITLAB_NUMBER.search(message)
    return found[1] if found else None


def numbers(message: str) -> set[str]:
    return set(_NUMBER.findall(message))


def picked_from(message: str) -> list[str]:
    return _PICKED.findall(message)


def title(message: str) -> str:
    """The subject's words, without tags, numbers and punctuation."""
    return _words(_DECORATION.sub(" ", subject(message)))


def speaks_of_undoing(message: str) -> bool:
    return _UNDOING.search(message) is not None


def is_titled_a_revert(message: str) -> bool:
    return _UNDOING.search(subject(message)) is not None


def refers_to(message: str, oid: str, other_message: str) -> bool:
    """Whether a message names another commit: by id, number, title or truncated title."""
    if any(oid.startswith(word) for word in _HEX.findall(message)):
        return True
    if own_number(other_message) in numbers(message):
        return True
    theirs, ours = title(other_message), title(message)
    quoted = _UNDOING.sub("", ours).strip()
    return len(theirs) >= MIN_TITLE and (
        theirs in ours or (len(quoted) >= MIN_TITLE and theirs.startswith(quoted))
    )


def is_version_bump(message: str) -> bool:
    return _VERSION_BUMP.match(subject(message)) is not None


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
