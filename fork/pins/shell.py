"""Takes a pin out of a `pip install` in a Dockerfile or a script, where that is plainly safe."""

import re

from fork.model.text import Splice
from fork.pins.mentions import Mention, without_comments

_WORD = re.compile(r"""&&|\|\||[;|&()]|(?:"[^"]*"|'[^']*'|\\[^\r\n]|[^\s"'\\;|&()])+""")
_SEPARATORS = ("&&", "||", ";", "|", "&", "(", ")")
_BEFORE_PIP = re.compile(
    r"RUN|sudo|uv|-m|--mount=\S+|--network=\S+|\w+=\S*|\S*python[\d.]*", re.IGNORECASE
)
_NAMES_PACKAGES = ("-r", "--requirement", "-e", "--editable")
_TAKES_NO_VALUE = re.compile(
    r"-[UqvI]+|--\S+=\S*|--(?:no-(?!binary)\S+|upgrade|quiet|verbose|pre|user|system|force-reinstall|reinstall"
    r"|break-system-packages|ignore-installed|prefer-binary|require-hashes|disable-pip-version-check)"
)


def removal(text: str, mention: Mention, *, is_dockerfile: bool, is_script: bool) -> Splice | None:
    start, end = logical_line(text, mention.start)
    words = list(_WORD.finditer(without_comments(text), start, end))
    at = next(
        (n for n, word in enumerate(words) if word.start() <= mention.start < word.end()), None
    )
    if at is None or not _is_whole_argument(text, words[at], mention):
        return None
    first = max((n + 1 for n in range(at) if words[n][0] in _SEPARATORS), default=0)
    last = min((n for n in range(at, len(words)) if words[n][0] in _SEPARATORS), default=len(words))
    command = [word[0] for word in words[first:last]]
    install = next(
        (
            n + 2
            for n in range(at - first - 1)
            if re.search(r"(?:^|/)pip[\d.]*$", command[n]) and command[n + 1] == "install"
        ),
        None,
    )
    if install is None or "echo" in command[:install] or _is_option_value(command[at - first - 1]):
        return None
    others = command[install : at - first] + command[at - first + 1 :]
    if _installs_something(others):
        return _argument_removal(text, words, at)
    is_alone = (first, last) == (0, len(words)) and all(
        map(_BEFORE_PIP.fullmatch, command[: install - 2])
    )
    is_plain = all(
        w.startswith("-") or _is_option_value(prior)
        for prior, w in zip(["", *others], others, strict=False)
    )
    if is_alone and is_plain and not any(re.search("[$`<>]", word) for word in others):
        if is_dockerfile and command[0].upper() == "RUN":
            return Splice(start, end)
        if is_script and _can_do_without(text, start):
            return Splice(start, end)
    return None


def logical_line(text: str, offset: int) -> tuple[int, int]:
    """The line around an offset with those that backslashes join to it, and its end."""
    # In a Dockerfile, a comment line does not end the instruction.
    lines = re.finditer(
        r"(?:[^\n]*\\[ \t]*\r?\n(?:[ \t]*#[^\n]*\n)*)*[^\n]*(?:\n|\Z)",
        _without_commented_backslashes(text),
    )
    return next(line.span() for line in lines if line.end() > offset)


def _without_commented_backslashes(text: str) -> str:
    return re.sub(r"(?m)^([ \t]*#[^\n]*)\\", r"\1 ", text)


def _is_whole_argument(text: str, word: re.Match[str], mention: Mention) -> bool:
    before, after = text[word.start() : mention.start], text[mention.end : word.end()]
    return before == after == "" or (
        before in ("'", '"') and re.fullmatch(rf"\s*(?:;.*)?{before}", after) is not None
    )


def _is_option_value(prior: str) -> bool:
    return prior.startswith("-") and not _TAKES_NO_VALUE.fullmatch(prior)


def _installs_something(arguments: list[str]) -> bool:
    return any(
        word.partition("=")[0] in _NAMES_PACKAGES
        or (
            not word.startswith("-")
            and not _is_option_value(prior)
            and not re.match(r"""["']?[$`]|\d?[<>]""", word)
            and not prior.endswith((">", "<"))
        )
        for prior, word in zip(["", *arguments], arguments, strict=False)
    )


def _argument_removal(text: str, words: list[re.Match[str]], at: int) -> Splice | None:
    word, prior = words[at], words[at - 1]
    gap = text[prior.end() : word.start()]
    following = text[word.end() : words[at + 1].start()] if at + 1 < len(words) else None
    if "\n" not in gap:
        return Splice(prior.end(), word.end())
    if following is not None and "\n" not in following:
        return Splice(word.start(), word.end() + len(following))
    if following is not None:  # it has a line to itself
        return Splice(text.rfind("\n", 0, word.start()) + 1, text.index("\n", word.end()) + 1)
    return None if "#" in gap else Splice(prior.end(), word.end())


def _can_do_without(text: str, start: int) -> bool:
    """A shell forbids an empty block, and a line after `&&` or `|` is half of a command."""
    before = without_comments(text[:start]).rstrip()
    return not re.search(r"(?:\b(?:then|do|else|if|while|until)|[{(&|]|\))\Z", before[-20:])
