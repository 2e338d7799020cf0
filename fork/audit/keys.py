"""The keys that a file of the fork's sets, at any depth, with their lines and values."""

import json
import re
import tomllib
from collections.abc import Iterator

import yaml

from fork.audit.commands import Use, uses_in_commands, uses_in_python
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.text import TextFile

_SCRIPT = re.compile(r"(?:docker|container|make)file|\.(?:sh|bash|zsh|service|sbatch|slurm)$")
_SHEBANG = re.compile(r"#![^\n]*\b(?:(?:ba|z|da)?sh|(python))")


def uses_in(content: bytes, path: str) -> list[Use] | None:
    """The first of each key and value. None for a kind of file that is not read."""
    file, name = TextFile(content, path), path.rpartition("/")[2].lower()
    shebang = _SHEBANG.match(file.text)
    try:
        if name.endswith((".yaml", ".yml")):
            uses = list(_yaml_uses(file))
        elif name.endswith((".json", ".toml")):
            parsed = (json.loads if name.endswith(".json") else tomllib.loads)(file.text)
            uses = list(_nested_uses(file, parsed))
        elif name.endswith(".py") or (shebang and shebang[1]):
            uses = list(uses_in_python(file))
        elif {"env", "envrc"}.intersection(name.split(".")):
            uses = list(uses_in_commands(file.text, path, 1))
        elif shebang or _SCRIPT.search(name):  # whose own variables are in lower case
            found = uses_in_commands(file.text, path, 1)
            uses = [use for use in found if use.key.startswith("--") or use.key.isupper()]
        else:
            return None
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else getattr(error, "lineno", None)
        message = f"does not parse: {getattr(error, 'problem', None) or error}"
        raise BadInput(
            Rule.BAD_SETTINGS, message, "Mend it, or take it out of the audit.", path, line
        ) from None
    except SyntaxError:  # it may be for a newer Python than this one
        return None
    return sorted({use[:2]: use for use in reversed(uses)}.values(), key=lambda use: use.line)


def _yaml_uses(file: TextFile) -> Iterator[Use]:
    # By tokens, so that only scalar aliases expand, and any tag or number of documents will do.
    found: list[tuple[str, int, list[str]]] = []
    is_key, anchor, anchored = False, "", dict[str, str]()
    for token in yaml.scan(file.text.replace("\xa0", " ").replace("\t", "  "), yaml.SafeLoader):
        if isinstance(token, yaml.ScalarToken) and is_key:
            found.append((token.value, token.start_mark.line + 1, []))
        elif isinstance(token, yaml.ScalarToken) and found:
            found[-1][2].append(token.value)
            anchored[anchor] = token.value
        elif isinstance(token, yaml.AliasToken) and found and token.value in anchored:
            found[-1][2].append(anchored[token.value])
        anchor = token.value if isinstance(token, yaml.AnchorToken) else ""
        is_key = isinstance(token, yaml.KeyToken)
    for key, line, values in found:
        yield from _with_its_flags(Use(key, tuple(values), file.path, line))


def _nested_uses(file: TextFile, value: object) -> Iterator[Use]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        items = inner if isinstance(inner, list) else [inner]
        values = tuple(str(each) for each in items if not isinstance(each, dict | list))
        yield from _with_its_flags(Use(key, values, file.path, _line_of(file, key)))
        yield from _nested_uses(file, inner)
    for inner in value if isinstance(value, list) else ():
        yield from _nested_uses(file, inner)


def _with_its_flags(use: Use) -> Iterator[Use]:
    """A value may be a command line, or a list of variables, as in a Compose file."""
    yield use
    if use.key in ("name", "environment"):  # Kubernetes and Compose name a variable so
        names = (each for each in use.values if re.fullmatch(r"[A-Z][A-Z0-9]*_\w+", each))
        yield from (Use(name, (), use.path, use.line) for name in names)
    yield from uses_in_commands(" ".join(use.values), use.path, use.line)


def _line_of(file: TextFile, key: str) -> int:
    found = re.search(rf"""(?<![\w-]){re.escape(key)}["']?\s*[:=.\]]""", file.text)
    return file.line_at(found.start()) if found else 1
