"""Takes a pin out of a `pip install` in a Dockerfile or a script, where that is plainly safe."""

import re

from fork.model.text import Splice
from fork.pins.mentions import SpecMention, without_comments

_WORD = re.compile(r"""&&|\|\||[;|&()]|(?:"[^"]*"|'[^']*'|\\[^\r\n]|[^\s"'\\;|&()])+""")
_SEPARATORS = ("&&", "||", ";", "|", "&", "(", ")")
_BEFORE_PIP = re.compile(
    r"RUN|sudo|uv|-m|--mount=\S+|--network=\S+|\w+=\S*|\S*python[\d.]*", re.IGNORECASE
)
# Only with these known can it be said what else a command installs.
_NAMES_PACKAGES = re.compile(r"-[UqvI]*[re]|--(?:requirements?|editable|group)(?:=|$)")
_TAKES_A_VALUE = re.compile(
    r"-[cfipt]|--(?:constraint|(?:extra-)?index-url|find-links|target|prefix|python|no-binary"
    r"|only-binary|trusted-host|timeout|retries|cache-dir|index-strategy|torch-backend)"
)
_TAKES_NO_VALUE = re.compile(
    r"-[UqvIn]+|--\S+=\S*|--(?:no-(?!binary)\S+|upgrade|quiet|verbose|pre|user|system|isolated"
    r"|(?:force-)?reinstall|break-system-packages|ignore-installed|prefer-binary|require-hashes"
    r"|compile-bytecode|disable-pip-version-check)"
)
_OPENS_A_BLOCK = re.compile(r"(?:\b(?:then|do|else)|[{()])\Z")
_CLOSES_A_BLOCK = re.compile(r"\s*(?:(?:fi|done|else|elif|esac)\b|[})]|;;)")
_AWAITS_A_COMMAND = re.compile(r"(?:\b(?:if|elif|while|until)|&&|\|)\Z")


def removal(
    text: str, mention: SpecMention, *, is_dockerfile: bool, is_script: bool
) -> Splice | None:
    start, end = logical_line(text, mention.start)
    code = without_comments(text)
    words = list(_WORD.finditer(code, start, end))
    at = next((n for n, w in enumerate(words) if w.start() <= mention.start < w.end()), None)
    if at is None or not _is_whole_argument(text, words[at], mention):
        return None
    # A stray quote, a blank line or a comment's backslash is read otherwise by a shell than here.
    is_torn = re.search(r"""["']""", _WORD.sub("", code[start:end]))
    if is_torn or re.search(r"\\\s*\n\s*\n|\S[ \t]+#[^\n]*\\\r?\n", text[start:end]):
        return None
    first = max((n + 1 for n in range(at) if words[n][0] in _SEPARATORS), default=0)
    last = min((n for n in range(at, len(words)) if words[n][0] in _SEPARATORS), default=len(words))
    before, after = [w[0] for w in words[first:at]], [w[0] for w in words[at + 1 : last]]
    pip = next((n for n, word in enumerate(before) if re.search(r"(?:^|/)pip[\d.]*$", word)), None)
    if pip is None or before[pip + 1 : pip + 2] != ["install"] or "echo" in before[:pip]:
        return None
    if before[-1].startswith("-") and not _TAKES_NO_VALUE.fullmatch(before[-1]):
        return None  # it may be an option's value
    installs_more = _installs_more(before[pip + 2 :] + after)
    if installs_more:
        return _argument_removal(text, words, at)
    is_alone = (first, last) == (0, len(words)) and all(map(_BEFORE_PIP.fullmatch, before[:pip]))
    is_instruction = is_dockerfile and before[0].upper() == "RUN"
    is_statement = is_script and can_do_without(text, start, end)
    is_safe = installs_more is False and is_alone and (is_instruction or is_statement)
    return Splice(start, end) if is_safe else None


def can_do_without(text: str, start: int, end: int) -> bool:
    """A shell forbids an empty block, and a line after `&&` or `|` is half of a command."""
    code = without_comments(text)
    before = code[:start].rstrip()[-20:]
    is_emptied = _OPENS_A_BLOCK.search(before) and _CLOSES_A_BLOCK.match(code, end)
    return not (is_emptied or _AWAITS_A_COMMAND.search(before))


def keeps_lines_joined(text: str, start: int, end: int) -> bool:
    """Whether the line before goes on as it did, once the lines between are gone."""
    code = without_comments(text)
    return code[:start].rstrip().endswith("\\") == code[:end].rstrip().endswith("\\")


def logical_line(text: str, offset: int) -> tuple[int, int]:
    """The line around an offset with those that backslashes join to it, and its end."""
    # In a Dockerfile, a blank or comment line does not end the instruction.
    lines = re.finditer(
        r"(?:[^\n]*\\[ \t]*\r?\n(?:[ \t\r]*(?:#[^\n]*)?\n)*)*[^\n]*(?:\n|\Z)",
        _without_commented_backslashes(text),
    )
    return next(line.span() for line in lines if line.end() > offset)


def _without_commented_backslashes(text: str) -> str:
    return re.sub(r"(?m)^([ \t]*#[^\n]*)\\", r"\1 ", text)


def _is_whole_argument(text: str, word: re.Match[str], mention: SpecMention) -> bool:
    before, after = text[word.start() : mention.start], text[mention.end : word.end()]
    return before == after == "" or (
        before in ("'", '"') and re.fullmatch(rf"\s*(?:;.*)?{before}", after) is not None
    )


def _installs_more(arguments: list[str]) -> bool | None:
    """None where an unknown option, a variable or a redirection leaves that open."""
    words, is_certain = iter(arguments), True
    for word in words:
        if _NAMES_PACKAGES.match(word):
            return True
        if _TAKES_A_VALUE.fullmatch(word):
            next(words, None)
        elif re.match(r"""["']?[$`]|\d?[<>]|-""", word):
            if not _TAKES_NO_VALUE.fullmatch(word):
                is_certain = False
                next(words, None)
        else:
            return True
    return False if is_certain else None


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
