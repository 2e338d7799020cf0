"""The keys that a fork's settings file sets, at any depth, with their lines."""

import json
import re
import tomllib
from collections.abc import Iterator

import yaml

from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.text import TextFile

_ASSIGNMENT = re.compile(r"^[ \t]*(?:export[ \t]+)?([A-Za-z_][\w-]*)[ \t]*=", re.MULTILINE)


def keys_in(content: bytes, path: str) -> dict[str, int] | None:
    """None for a kind of file that holds no settings."""
    file, name = TextFile(content, path), path.rpartition("/")[2].lower()
    try:
        if name.endswith((".yaml", ".yml")):
            keys = list(_yaml_keys(file.text))
        elif name.endswith((".json", ".toml")):
            parsed = (json.loads if name.endswith(".json") else tomllib.loads)(file.text)
            keys = [(key, _line_of(file, key)) for key in dict.fromkeys(_nested_keys(parsed))]
        elif {"env", "envrc"}.intersection(name.split(".")):
            keys = [
                (found[1], file.line_at(found.start(1)))
                for found in _ASSIGNMENT.finditer(file.text)
            ]
        else:
            return None
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else getattr(error, "lineno", None)
        message = f"does not parse: {getattr(error, 'problem', None) or error}"
        raise BadInput(
            Rule.BAD_SETTINGS, message, "Mend it, or take it out of the audit.", path, line
        ) from None
    return dict(reversed(keys))


def _yaml_keys(text: str) -> Iterator[tuple[str, int]]:
    # By tokens, so that no alias expands, and any tag or number of documents will do.
    is_key = False
    for token in yaml.scan(text.replace("\xa0", " ").replace("\t", "  "), yaml.SafeLoader):
        if is_key and isinstance(token, yaml.ScalarToken):
            yield token.value, token.start_mark.line + 1
        is_key = isinstance(token, yaml.KeyToken)


def _nested_keys(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from _nested_keys(inner)


def _line_of(file: TextFile, key: str) -> int:
    found = re.search(rf"""(?<![\w-]){re.escape(key)}["']?\s*[:=.\]]""", file.text)
    return file.line_at(found.start()) if found else 1
