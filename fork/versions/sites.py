"""Finds the places where a named value is written down."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fork.core.fork import Fork
from fork.model.config import Config
from fork.model.release_config import PLACEHOLDER, RELEASE, NamedValue, Site
from fork.model.tag_names import read_tag
from fork.model.text import TextFile
from fork.versions.placeholders import (
    VERSION_END,
    VERSION_SHAPE,
    Values,
    fill_pattern,
    is_in_older_folder,
    placeholders,
    require_values,
)

_START_OF = {"version": r"(?<![0-9A-UW-Za-uw-z.])"}  # a v may come before it


class Occurrence(NamedTuple):
    start: int
    end: int
    placeholder: str
    text: str


def values_of(named: NamedValue, release: Values) -> Values:
    return release if named.name == RELEASE else {**release, "value": named.value}


def files_of(site: Site, config: Config, release: Values, paths: Iterable[str]) -> list[str]:
    pattern = fill_pattern(config, site.file, release)
    return sorted(
        p for p in paths if pattern.matches(p) and not is_in_older_folder(config, release, p)
    )


def occurrences(site: Site, values: Values, text: str) -> Iterator[Occurrence]:
    """Wherever the site's text stands, with the expected value or with another."""
    require_values(site.match, values)
    parts = PLACEHOLDER.split(site.match)
    # With no words around it, another number in the file is no sign of a stale value.
    has_context = len(re.findall(r"[^\W_]", "".join(parts[::2]))) > 1
    regex = r"(?<![\w-])(?<!\w\.)" if re.match(r"\w", parts[0]) else ""
    for number, part in enumerate(parts):
        if number % 2 == 0:
            regex += re.escape(part)
            continue
        opening = "" if parts[number - 1] else _START_OF.get(part, r"(?<![\w.])")
        forms = [re.escape(values[part]) + ("" if parts[number + 1] else _end_of(part))]
        if has_context:
            forms.append(_shape_of(part, values))
        regex += f"{opening}({'|'.join(forms)})"
    for found in re.finditer(regex, text):
        for group, placeholder in enumerate(parts[1::2], 1):
            yield Occurrence(*found.span(group), placeholder, found[group])


def guarded_spans(fork: Fork, file: TextFile) -> list[tuple[int, int]]:
    release = placeholders(fork.config, fork.base)
    return [
        (occurrence.start, occurrence.end)
        for named in fork.config.release.values
        for site in named.sites
        if files_of(site, fork.config, release, [file.path])
        for occurrence in occurrences(site, values_of(named, release), file.text)
    ]


def _end_of(placeholder: str) -> str:
    return r"(?![A-Za-z0-9]|\.[0-9])" if placeholder == "value" else VERSION_END


def _shape_of(placeholder: str, values: Values) -> str:
    if placeholder == "value" and re.search("[0-9]", values["value"]):
        # The same but for its numbers: python3-pip holds no stale form of 3.12.
        return re.sub("[0-9]+", "[0-9]++", re.escape(values["value"])) + "[A-Za-z]*+"
    if placeholder == "value":
        joiners = "".join(sorted(set(re.sub(r"[A-Za-z0-9]", "", values["value"])) | {"."}))
        return rf"[A-Za-z0-9]{{1,100}}+(?:[{re.escape(joiners)}][A-Za-z0-9]{{1,100}}+){{0,8}}"
    name = read_tag(values[placeholder])
    if name is None:
        return VERSION_SHAPE
    component = re.escape(re.sub("[vV]$", "", name.tag[: name.start]))
    opening = "" if placeholder == "version" else f"{component}[vV]?"
    if re.fullmatch(VERSION_SHAPE, name.tag[name.start :]):
        return opening + VERSION_SHAPE
    # Upstream's own way of writing it, with any numbers: 8_9_0, or 1.30.4+k3s1.
    numbers, suffix = name.tag[name.start : name.end], name.tag[name.end :]
    joiners = re.escape(re.sub("[0-9]", "", numbers) or ".")
    suffix = re.sub("[0-9]+", "[0-9]++", re.escape(suffix[len(name.letter) :]))
    return rf"{opening}[0-9]++(?:[{joiners}][0-9]++){{0,6}}+(?:z?[a-z](?![a-z0-9]))?(?:{suffix})?"
