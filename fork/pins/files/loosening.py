"""Takes the version out of a spec, and leaves the package. That is sound in any surroundings."""

import re

from fork.model.text import Splice
from fork.pins.mentions import requirements_in

_PYTHON = re.compile(r"[\w.-]+(?:[ \t]*\[[^\]]*\])?(.*)")
_CONDA_BUILD = re.compile(r"(?:=[\w.*+]+)?")
_RECIPE_BUILD = re.compile(r"(?m)(?:=[\w.*+]+| +[\w.*+]+(?=[ \t\r]*(?:#|$)))?")
_SYSTEM = re.compile(r"(?:[\w-]+::)?[A-Za-z][\w.+-]*(?::\w+)?(=\d[\w.:~+*=-]*)")  # apt, apk, conda
_BY_OPTION = re.compile(r"[\w.-]+( +(?:--version|--vers|-v)[ =]+[\w.=~^+-]+)")  # cargo, gem
_DIGEST = re.compile(r"\S+:[\w.-]+(@sha256:[0-9a-f]+)")
_AT_VERSION = re.compile(r"@?[\w./-]+(@[\w.^~+-]+)")
_INSTALLS = re.compile(r"\b(?:install|add|create)\b|^\s*-\s*\S*\Z")
_GOES_ON = re.compile(r"[.+,-]?[$*{]|,?[<>!=~]=?[$\d{]")


def without_version(
    text: str, start: int, end: int, leading: str, is_listed: bool
) -> Splice | None:
    """`leading` is the command so far. None where a name alone would mean something else."""
    spec = text[start:end]
    requirement = next(iter(requirements_in(spec, in_comments=True)), None)
    if requirement and requirement.start == 0 and (found := _PYTHON.match(spec[: requirement.end])):
        is_item = leading.strip() == "-"
        build = (_RECIPE_BUILD if is_item else _CONDA_BUILD).match(text, start + requirement.end)
        assert build, "it may be empty"
        return (
            None
            if _GOES_ON.match(text, build.end())
            else Splice(start + found.start(1), build.end())
        )
    if _GOES_ON.match(text, end):
        return None
    is_installed = is_listed or _INSTALLS.search(leading)
    versioned = is_installed and (_SYSTEM.fullmatch(spec) or _BY_OPTION.fullmatch(spec))
    if found := _DIGEST.fullmatch(spec) or versioned:
        build = _CONDA_BUILD.match(text, end)
        assert build, "it may be empty"
        return Splice(start + found.start(1), build.end())
    if found := _AT_VERSION.fullmatch(spec):
        if re.search(r"(?i)\bgo[)}]? (?:install|run|get)\b", leading):
            return Splice(start + found.start(1), end, "@latest")
        if re.search(r"\b(?:npm|npx|yarn|pnpm|bun|uvx|cargo)\b", leading):
            return Splice(start + found.start(1), end)
    return None
