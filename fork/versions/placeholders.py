"""The `{tag}` and `{version}` of the config's paths and texts."""

import re
from collections.abc import Mapping

from fork.model.config import Config
from fork.model.errors import BadInput, InvalidText
from fork.model.findings import Rule
from fork.model.lock import Base
from fork.model.patterns import Pattern
from fork.model.release_config import PLACEHOLDER
from fork.model.wording import excerpt

Values = Mapping[str, str]

_PRERELEASE = r"[-.]?(?:alpha|beta|pre|rc|a|b|post|dev)\.?[0-9]{1,10}"
VERSION_SHAPE = rf"[0-9]{{1,10}}+(?:\.[0-9]{{1,10}}+){{0,6}}+(?:{_PRERELEASE}){{0,3}}+"
VERSION_SHAPE += r"(?:(?<=[0-9])z?[a-z](?![A-Za-z0-9]))?+"  # as in 3.5a
# Where a version ends: a suffix such as +rocm723 or -cuda is not part of it.
VERSION_END = rf"(?![A-Za-z0-9]|\.[0-9]|{_PRERELEASE})"


def placeholders(config: Config, base: Base) -> Values:
    """On a commit they keep the last release's values. Without one they are empty."""
    tag = base.last_release
    return {"tag": tag, "version": config.releases.version_text(tag)}


def fill(template: str, values: Values) -> str:
    require_values(template, values)
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)


def require_values(template: str, values: Values) -> None:
    for name in PLACEHOLDER.findall(template):
        if values.get(name) == "" and name != "value":
            message = f"{{{name}}} in {excerpt(template)} has no value, since the base is no tag"
            hint = "Name the release that the fork's files hold, in the lock: last_tag: TAG"
            raise BadInput(Rule.BAD_CONFIG, message, hint)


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
