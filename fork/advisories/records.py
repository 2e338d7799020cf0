"""OSV's records, as far as they are about one package."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from packageurl import PackageURL
from univers import versions

from fork.urls import identity_of
from fork.wording import normalised

Version = versions.Version

# By the type of a package URL: OSV's name for the ecosystem, and how that orders versions.
_ECOSYSTEMS: dict[str, tuple[str, type[Version]]] = {
    "cargo": ("crates.io", versions.SemverVersion),
    "composer": ("Packagist", versions.ComposerVersion),
    "gem": ("RubyGems", versions.RubygemsVersion),
    "golang": ("Go", versions.GolangVersion),
    "hex": ("Hex", versions.SemverVersion),
    "maven": ("Maven", versions.MavenVersion),
    "npm": ("npm", versions.SemverVersion),
    "nuget": ("NuGet", versions.NugetVersion),
    "pub": ("Pub", versions.SemverVersion),
    "pypi": ("PyPI", versions.PypiVersion),
}
_COMMIT_LINK = re.compile(r"(?:/commits?/|/\+/|[?;&](?:id|h)=)([0-9a-f]{7,64})(?![0-9a-z])")
_NOTHING = (None, "", "null", "~")  # YAML is read as text, or 1.10 would be 1.1


class Package(NamedTuple):
    url: str  # without a version
    type: str
    name: str  # as OSV has it
    repository: str  # for a project that no registry has

    @staticmethod
    def of(text: str, upstream_url: str) -> "Package":
        """Raises ValueError."""
        purl = PackageURL.from_string(text)
        name = (":" if purl.type == "maven" else "/").join(
            filter(None, [purl.namespace, purl.name])
        )
        repository = f"https://github.com/{name}" if purl.type == "github" else upstream_url
        url = re.sub(r"(?<!/)@[^/]*$", "", re.split(r"[?#]", text)[0])
        return Package(url, purl.type, name, "" if purl.type in _ECOSYSTEMS else repository)

    def version(self, text: str, *, as_semver: bool = False) -> Version | None:
        """None where that has no place in an order that is known."""
        order = versions.SemverVersion if as_semver else _ECOSYSTEMS.get(self.type, ("", None))[1]
        try:
            return order(text) if order else None
        except (ValueError, TypeError):
            return None

    def is_named_by(self, affected: Mapping[str, Any]) -> bool:
        named = affected.get("package") or {}
        if self.repository:
            repositories = (each.get("repo", "") for each in affected.get("ranges") or ())
            if identity_of(self.repository) in map(identity_of, filter(None, repositories)):
                return True
        if self.type not in _ECOSYSTEMS:
            return str(named.get("purl", "")).partition("?")[0].lower() == self.url.lower()
        plain = normalised if self.type == "pypi" else str.lower
        is_same = plain(named.get("name", "")) == plain(self.name)
        return is_same and named.get("ecosystem") == _ECOSYSTEMS[self.type][0]


class Range(NamedTuple):
    type: str  # SEMVER, ECOSYSTEM or GIT
    events: list[tuple[str, str]]

    def values(self, *kinds: str) -> list[str]:
        return [value for kind, value in self.events if kind in kinds]


class Advisory(NamedTuple):
    """One vulnerability, by all the records that are aliases of each other."""

    id: str
    aliases: list[str]
    summary: str
    ranges: list[Range]
    versions: list[str]  # that are listed singly
    fixes: list[str]  # the commits that are linked as such
    mentions: list[str]  # other commits that are linked
    packages: list[str]  # Go's, if a record says in which the fault is

    @property
    def names(self) -> list[str]:
        return [self.id, *self.aliases]


def read_record(record: Any, package: Package) -> Advisory | None:
    """None if it is withdrawn, or about something else. Raises on one that is malformed."""
    several = record.get("vulns") if isinstance(record, dict) else record
    if isinstance(several, list) and any(isinstance(x, dict) and "affected" in x for x in several):
        raise TypeError("several records in one file")
    if not isinstance(record, dict) or record.get("withdrawn") not in _NOTHING:
        return None
    ours = [each for each in _items(record, "affected") if package.is_named_by(each)]
    if not ours:
        return None
    ranges = [
        Range(_text(each["type"]), [(k, _text(v)) for x in each["events"] for k, v in x.items()])
        for affected in ours
        for each in _items(affected, "ranges")
    ]
    if not all(each.values("introduced") for each in ranges):
        raise ValueError("a range without a start")
    links = [
        (each.get("type") == "FIX", found[1])
        for each in _items(record, "references")
        if (found := _COMMIT_LINK.search(each["url"]))
    ]
    imports = [_items(each.get("ecosystem_specific") or {}, "imports") for each in ours]
    summary = _text(record.get("summary") or record.get("details") or "").strip()
    return Advisory(
        _text(record["id"]),
        list(map(_text, _items(record, "aliases"))),
        summary.partition("\n")[0][:200],
        ranges,
        [_text(version) for each in ours for version in _items(each, "versions")],
        [oid for is_fix, oid in links if is_fix],
        [oid for is_fix, oid in links if not is_fix],
        [_text(x["path"]) for each in imports for x in each] if all(imports) else [],
    )


def _items(mapping: Mapping[str, Any], key: str) -> list[Any]:
    if (found := mapping.get(key)) not in _NOTHING and not isinstance(found, list):
        raise TypeError(key)
    return found if isinstance(found, list) else []


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value


def merged(records: Iterable[Advisory]) -> list[Advisory]:
    """An ecosystem's own id leads, since its records say most."""
    groups: dict[str, list[Advisory]] = {}
    for record in records:
        known = {id(group): group for name in record.names if (group := groups.get(name))}
        joined = [record, *(each for group in known.values() for each in group)]
        groups |= {name: joined for each in joined for name in each.names}
    advisories = []
    for group in {id(group): group for group in groups.values()}.values():
        group.sort(key=lambda each: (each.id.startswith(("GHSA", "CVE")), each.id))
        aliases = sorted({name for each in group for name in each.names} - {group[0].id})
        summary = min((each.summary for each in group if each.summary), key=len, default="")
        lists: list[Any] = [[x for each in group for x in each[field]] for field in range(3, 8)]
        advisories.append(Advisory(group[0].id, aliases, summary, *lists))
    return sorted(advisories, key=lambda each: each.id)
