"""Reads the arguments of `pip install`, `uv pip install` and `conda install`."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Options(NamedTuple):
    flags: frozenset[str]
    with_value: frozenset[str]
    sources: frozenset[str]  # their value names packages


def _options(flags: str, with_value: str, sources: str) -> Options:
    return Options(*(frozenset(names.split()) for names in (flags, with_value, sources)))


# Left out, and so refused: those that do something even when no package is installed.
PIP = _options(
    """-U -I -q -v --upgrade --force-reinstall --ignore-installed --no-deps --no-dependencies --user
    --no-user --ignore-requires-python --no-build-isolation --use-pep517 --no-use-pep517 --compile
    --no-compile --check-build-dependencies --break-system-packages --no-warn-script-location
    --no-warn-conflicts --require-hashes --no-clean --pre --prefer-binary --no-index --debug
    --isolated --require-virtualenv --require-venv --verbose --quiet --no-input --no-cache-dir
    --no-cache --disable-pip-version-check --no-color --no-python-version-warning""",
    """-c -t -C -i -f --constraint --build-constraint --target --platform --python-version --abi
    --implementation --root --prefix --src --upgrade-strategy --config-settings --global-option
    --progress-bar --root-user-action --no-binary --only-binary --index-url --extra-index-url
    --find-links --uploaded-prior-to --python --keyring-provider --proxy --retries --timeout
    --default-timeout --exists-action --trusted-host --cert --client-cert --cache-dir --use-feature
    --use-deprecated --resume-retries""",
    "-r -e --requirement --editable --group --requirements-from-script",
)
UV = _options(
    """-U -n -q -v --upgrade --reinstall --force-reinstall --no-editable --all-extras --no-deps
    --require-hashes --no-verify-hashes --system --break-system-packages --no-build --strict --pre
    --no-break-system-packages --no-index --no-sources --compile-bytecode --compile --no-cache
    --no-cache-dir --no-build-isolation --refresh --managed-python --no-managed-python --quiet
    --no-python-downloads --verbose --system-certs --native-tls --offline --no-progress --preview
    --no-config --disable-pip-version-check""",
    """-c -b -t -i -f -P -C -p --constraint --constraints --override --overrides --excludes --extra
    --build-constraint --build-constraints --cert --target --prefix --no-binary --only-binary
    --python --python-version --python-platform --torch-backend --index --default-index --index-url
    --extra-index-url --find-links --index-strategy --keyring-provider --upgrade-package --color
    --resolution --prerelease --fork-strategy --exclude-newer --exclude-newer-package --link-mode
    --no-sources-package --reinstall-package --refresh-package --no-build-isolation-package
    --config-setting --config-settings --config-settings-package --cache-dir --trusted-host
    --allow-insecure-host --directory --project --config-file""",
    "-r -e --requirement --requirements --editable --group",
)
CONDA = _options(
    """-y -q -v -k -O -S --yes --quiet --verbose --json --offline --override-channels --use-local
    --strict-channel-priority --no-channel-priority --no-deps --only-deps --no-pin --no-py-pin
    --force-reinstall --freeze-installed --no-update-deps --update-deps --update-specs --copy
    --satisfied-skip-solve --always-copy --clobber --insecure --no-rc --no-env --no-pyc
    --allow-downgrade --show-channel-urls""",
    """-n -p -c -r --name --prefix --channel --root-prefix --solver --repodata-fn --platform
    --channel-priority --channel-alias --log-level --ssl-verify""",
    "--file",
)
_PROGRAMS = (
    (re.compile(r"pip[\d.]*|\$[({]?PIP3?[)}]?"), ["install"], PIP),
    (re.compile(r"uv"), ["pip", "install"], UV),
    (re.compile(r"conda|mamba|micromamba"), ["install"], CONDA),
)
# Words before the program that do nothing but start it.
_LAUNCHER = re.compile(
    r"sudo|env|command|time|-[mHE]|\w+=[^`(]*|\S*python[\d.]*|\"?\$[({]?PY\w*[)}]?\"?",
    re.IGNORECASE,
)
# A variable that is only the start of a path or a requirement.
_NAMES_A_PACKAGE = re.compile(r"\$(?:\w+|\{\w+\}|\(\w+\)|\{\{ *[\w.]+ *\}\})\"?(?:/|[=<>]=)")


class Install(NamedTuple):
    """Words are given by their place in the command."""

    packages: list[int]  # surely packages, or options that name some
    values: list[int]  # of options
    doubts: dict[int, str]  # why a word cannot be placed
    has_unknown_option: bool
    does_nothing_else: bool


def read_install(words: Sequence[str]) -> Install | None:
    if not words or words[0] in ("echo", "printf"):
        return None
    for at, word in enumerate(words):
        for program, verb, options in _PROGRAMS:
            if program.fullmatch(word.strip("\"'").rpartition("/")[2]):
                install = _read_arguments(words, at + 1, list(verb), options)
                if install:
                    is_plain = all(map(_LAUNCHER.fullmatch, words[:at]))
                    is_plain = is_plain and not any(
                        re.search(r"\$\((?![A-Z_]+\))|`", x) for x in words
                    )
                    return install._replace(does_nothing_else=is_plain)
    return None


def may_take_a_value(word: str) -> bool:
    """For an option of any other program."""
    return bool(re.fullmatch(r"--(?!no-|yes|assume-yes|quiet|upgrade$|allow-)[\w-]+", word))


def _read_arguments(
    words: Sequence[str], start: int, verb: list[str], options: Options
) -> Install | None:
    install, awaited, is_unknown = Install([], [], {}, False, False), "", False
    for at, quoted in enumerate(words[start:], start):
        word, doubt = quoted.lstrip("\"'"), install.doubts.get(at - 1) if awaited == "?" else None
        if awaited and not doubt:
            install.values.append(at)
            awaited = ""
        elif word.startswith(("$", "`")) and not _NAMES_A_PACKAGE.match(word):
            install.doubts[at], awaited = f"nothing shows what {quoted} holds", "?"
        elif word.startswith("-"):
            name, has_value = _option(word.rstrip("\"'"), options)
            awaited = "" if has_value or name in options.flags else name
            if name not in options.flags | options.with_value | options.sources:
                install.doubts[at], awaited, is_unknown = f"the option {name} is unknown", "?", True
            elif name in options.sources:
                install.packages.append(at)
        elif verb:
            if word != verb.pop(0):
                return None
            awaited = ""
        elif doubt:
            install.doubts[at], awaited = doubt, ""  # it may be that word's value
        else:
            install.packages.append(at)
    return None if verb else install._replace(has_unknown_option=is_unknown)


def _option(word: str, options: Options) -> tuple[str, bool]:
    """Its name, and whether its value is in the same word. Of -Ur, the last counts."""
    if word.startswith("--"):
        name, equals, _ = word.partition("=")
        return name, bool(equals)
    letters = word[1:]
    while len(letters) > 1 and f"-{letters[0]}" in options.flags:
        letters = letters[1:]
    return f"-{letters[:1]}", len(letters) > 1
