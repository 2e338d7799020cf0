"""The `{tag}` and `{version}` of the config's paths and texts."""

import re
from collections.abc import Mapping

from fork.model.config import Config
from fork.model.errors import BadInput, InvalidText
from fork.model.findings import Rule
from fork.model.lock import Base
from fork.model.patterns import Pattern
from fork.model.release_config import PLACEHOLDER

Values = Mapping[str, str]

_PRERELEASE = r"[-.]?(?:alpha|beta|pre|rc|a|b|post|dev)\.?[0-9]{1,10}"
VERSION_SHAPE = rf"[0-9]{{1,10}}+(?:\.[0-9]{{1,10}}+){{0,6}}+(?:{_PRERELEASE}){{0,3}}+"
# Where a version ends: a suffix such as +rocm723 or -cuda is not part of it.
VERSION_END = rf"(?![A-Za-z0-9]|\.[0-9]|{_PRERELEASE})"


def placeholders(config: Config, base: Base) -> Values:
    return {"tag": base.tag, "version": config.releases.version_text(base.tag)}


def fill(template: str, values: Values) -> str:
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)


def fill_pattern(config: Config, template: str, values: Values) -> Pattern:
    try:
        return Pattern.parse(fill(template, values))
    except InvalidText as error:
        raise BadInput(Rule.BAD_CONFIG, str(error), error.hint, config.places.config) from None


def is_in_older_folder(config: Config, release: Values, path: str) -> bool:
    """Whether the path is in a carried folder of some other release."""
    for rule in config.release.carry:
        parts = PLACEHOLDER.split(
            str(fill_pattern(config, rule.path, {})).strip('"').removesuffix("/**")
        )
        shape = "".join(
            r"(?>[^/0-9]*)" + VERSION_SHAPE + r"[^/]*?" if n % 2 else re.escape(p)
            for n, p in enumerate(parts[:9])
        )
        if re.match(shape + "(?:/|$)", path) and not (path + "/").startswith(
            folder_of(config, rule.path, release) + "/"
        ):
            return True
    return False


def folder_of(config: Config, template: str, release: Values) -> str:
    return fill_pattern(config, template, release).prefix.rstrip("/")
