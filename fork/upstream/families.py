"""Which of upstream's tags are releases, and in what order, as far as their names tell."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise, zip_longest
from typing import NamedTuple

from packaging.version import Version

from fork.patterns import Pattern, matches_any
from fork.upstream.tag_names import NUMBER, TagName, prefix_key, read_tag

_DASHED = (NUMBER,)  # the suffix of 7.1.1-36, a revision, and of 3.0.0-0, a pre-release


class Family(NamedTuple):
    """The tags that are named like one of them, the model."""

    model: TagName | None
    members: list[TagName]  # pre-releases too
    others: list[TagName]  # that hold a number, and match `upstream.tags`
    letters_follow: bool  # whether 3.5a comes after 3.5
    dashes_follow: bool  # whether 7.1.1-36 comes after 7.1.1
    misplaced: frozenset[str] = frozenset()  # tags that `moved` has given another's version

    def rank(self, name: TagName) -> tuple[Version, int, str, tuple[int, ...]]:
        earliness = self._is_early(name) + (name.tag in self.misplaced)
        return name.version, -earliness, name.letter.rjust(2), name.serial

    @property
    def releases(self) -> list[TagName]:
        """Oldest first."""
        has_letter = bool(self.model and self.model.letter)
        found = [
            name
            for name in self.members
            if not name.version.is_prerelease
            and (self.letters_follow or has_letter or not name.letter)
        ]
        return sorted(
            found, key=lambda name: (self.rank(name), len(name.version.release), name.tag)
        )

    @property
    def letter_pair(self) -> tuple[str, str] | None:
        """Such as 3.5 and 3.5a, whose history shows what letters mean here."""
        plain = {name.version: name.tag for name in self.members if not name.letter}
        lettered = [name for name in self.members if name.letter and name.version in plain]
        last = max(lettered, key=self.rank, default=None)
        return (plain[last.version], last.tag) if last else None

    @property
    def suffix_pair(self) -> tuple[str, str] | None:
        """Such as 2.0 and 2.0-eap1, in the same way, for the model's suffix."""
        if not (self.model and self.model.suffix):
            return None
        kin = [name for name in self.members + self.others if name.prefix == self.model.prefix]
        plain = {name.version: name.tag for name in kin if not (name.suffix or name.letter)}
        twins = [name for name in kin if name.suffix == self.model.suffix and name.version in plain]
        last = max(twins, key=self.rank, default=None)
        return (plain[last.version], last.tag) if last else None

    @property
    def build_pair(self) -> tuple[str, str] | None:
        """Such as 2.0 and 2.0+7, or 2.0-ga and 2.0: the model's form, and a build's, perhaps."""
        if not self.model or self.model.suffix:
            return None
        builds = self._other_forms()
        like = {name.version: name.tag for name in self.members if name.tag not in builds}
        twins = [name for name in self.members if name.tag in builds and name.version in like]
        last = max(twins, key=self.rank, default=None)
        return (like[last.version], last.tag) if last else None

    def without_builds(self) -> "Family":
        builds = self._other_forms()
        return self._replace(members=[name for name in self.members if name.tag not in builds])

    def moved(self, places: dict[str, TagName]) -> "Family":
        """With each of these tags just before that release, whatever its own name says."""

        def placed(name: TagName) -> TagName:
            if place := places.get(name.tag):
                return name._replace(version=place.version, letter="", serial=place.serial)
            return name

        return self._replace(
            model=self.model and placed(self.model),
            members=[*map(placed, self.members)],
            misplaced=self.misplaced.union(places),
        )

    def out_of_step(self) -> list[TagName]:
        """Releases whose numbers do not continue those below, as 1.7.8 does not 1.6.4."""
        names = [name for name in self.releases if name.is_usual_version]
        found = [name for below, name in pairwise(names) if not _continues(below, name)]
        is_the_scheme = len(found) > max(2, len(names) // 4)  # as with builds' numbers
        return [] if is_the_scheme else found

    def is_next_in_line(self, name: TagName) -> bool:
        """As 1.6.4 is after a 1.6.3 that is itself in step."""
        *line, last = name.version.release
        wanted = {(*line, last - 1), *[(*line,)] * (last == 1)}  # 8.1.3.1 follows 8.1.3
        below = [each for each in self.releases if each.version.release in wanted]
        return len(line) > 1 and bool(below) and below[0] not in self.out_of_step()

    def eras(self) -> list[list[TagName]]:
        """The releases, split where the first number leaps, as when dates give way to versions."""
        eras: list[list[TagName]] = []
        for name in self.releases:
            if not eras or is_leap(eras[-1][-1], name):
                eras.append([])
            eras[-1].append(name)
        return eras

    def _other_forms(self) -> set[str]:
        needs_word = bool(self.model and self.model.says_final)
        return {n.tag for n in self.members if n.suffix or (needs_word and not n.says_final)}

    def _is_early(self, name: TagName) -> bool:
        if name.letter:
            return not self.letters_follow
        return name.suffix == _DASHED and not self.dashes_follow


class Releases(NamedTuple):
    patterns: tuple[Pattern, ...] = ()  # `upstream.tags`

    def matching(self, tags: Iterable[str]) -> list[str]:
        return [tag for tag in tags if not self.patterns or matches_any(self.patterns, tag)]

    def version_text(self, tag: str) -> str:
        """1.2.0 for api/v1.2.0, and 8.9.0 for curl-8_9_0."""
        text = tag
        if pattern := next((each for each in self.patterns if each.matches(tag)), None):
            text = tag.removeprefix(_before_version(pattern))
        text = re.sub(r"^[vV](?=[0-9])", "", text)
        if text[:1].isdigit() or not (name := read_tag(tag)):
            return text  # with any underscores, since forks' files hold it so
        return tag[name.start : name.end].replace("_", ".") + tag[name.end :]

    def prefixes(self, model: TagName | None) -> set[str]:
        """What may stand before the version of a release."""
        known = {prefix_key(_before_version(pattern)) for pattern in self.patterns}
        return known | ({model.prefix} if model else set())

    def family(self, tag: str, tags: Iterable[str], *, is_prerelease: bool = False) -> Family:
        """That of `tag`. If it is no guide: that of plain versions, or else the largest.

        `is_prerelease` says that its suffix marks one, in a word that is not known here.
        """
        names = [name for each in self.matching(tags) if (name := read_tag(each))]
        model = read_tag(tag) if self.matching([tag]) else None
        unreleased = _development_marks(names)
        names = [name.as_prerelease() if name.tag in unreleased else name for name in names]
        if model and (is_prerelease or tag in unreleased):
            model = model.as_prerelease()
        if model and _is_stray(model, names):
            model = None
        guide = model or _usual(names)
        prefixes, is_dated = self.prefixes(guide), bool(guide and guide.is_dashed_date)
        kin = [n for n in names if n.prefix in prefixes and n.is_dashed_date == is_dated]
        if guide and guide.says_final and not guide.suffix:
            names, kin = _beside_a_final_word(names, kin)
        finals = [name for name in kin if not name.version.is_prerelease]
        suffixes = Counter(name.suffix for name in finals)
        dashes_follow = suffixes[_DASHED] > suffixes[()]
        wanted = {guide.suffix if guide else (), *[_DASHED] * dashes_follow}
        versions = {name.version for name in finals if name.suffix in wanted}
        if self.patterns or _DASHED in wanted or len(versions) < 2:
            wanted.add(())  # a suffix that one version has is no scheme
        members = [name for name in kin if name.suffix in wanted]
        if guide and guide.suffix == _DASHED and dashes_follow and not guide.says_final:
            members = [name for name in members if name.suffix or not name.says_final]
        if guide and not _bare_numbers_count(guide, members):
            members = [name for name in members if name.is_dotted or name.says_final]
        known = {name.tag for name in members}
        others = [name for name in names if name.tag not in known]
        letters_follow = any(n.letter > "c" or (n.letter and not n.is_dotted) for n in members)
        return Family(model, members, others, letters_follow, dashes_follow)


def is_leap(lower: TagName, higher: TagName) -> bool:
    return higher.major > 2 * lower.major + 8


def possible_successors(last: TagName, others: list[TagName]) -> list[TagName]:
    """Tags with which a new way of naming may have begun. `others` are in order."""
    firsts: dict[object, TagName] = {}
    for name in others:
        is_revision = name.suffix == _DASHED and name.version == last.version
        if name.prefix != last.prefix or name.version > last.version or is_revision:
            firsts.setdefault((name.prefix, name.suffix, name.is_dotted), name)
    return [name for name in firsts.values() if _may_succeed(last, name)]


def _may_succeed(last: TagName, first: TagName) -> bool:
    if first.suffix == _DASHED and first.serial == (0,):
        return False  # a pre-release, as npm names them
    if first.prefix == last.prefix:
        return first.is_dotted or not is_leap(last, first)  # not a date, or a build
    # Another component's numbers are unrelated.
    is_nameless = first.prefix in ("", "r", "rel", "release", "releases", "version")
    is_next = first.major <= last.major + 1 and first.tag.count("/") <= last.tag.count("/")
    return first.version > last.version and (is_nameless or is_next)


def newest_in_line(tag: str, newer: list[str]) -> str | None:
    """Such as 1.4.9 for 1.4.2, and 16.4 for 16.3."""
    numbers = name.version.release if (name := read_tag(tag)) else ()
    for length in {0: (), 1: (1,), 2: (2, 1)}.get(len(numbers), (2,)):
        for each in reversed(newer):
            if (other := read_tag(each)) and other.version.release[:length] == numbers[:length]:
                return each
    return None


def pattern_for(name: TagName, base: TagName) -> str:
    """A value of `upstream.tags` that takes in such tags."""
    prefix = name.tag[: name.start]
    if is_leap(name, base) and name.is_dotted and name.prefix == base.prefix:
        digits = len(str(name.major))
        return f"{prefix}{'?' * digits}{name.tag[name.start + digits]}*"
    word = re.search(r"[-+._][A-Za-z]+", name.tag[name.end :]) if name.suffix else None
    return f"{prefix}*{word[0]}*" if word else f"{prefix}*"


def _before_version(pattern: Pattern) -> str:
    return re.sub(r"[vV]?[0-9._]*$", "", pattern.prefix)


def _continues(below: TagName, name: TagName) -> bool:
    """Upstreams skip a few minor versions, and withdraw a .0."""
    pairs = [*zip_longest(below.version.release, name.version.release, fillvalue=0)]
    for place, (old, new) in enumerate(pairs):
        if old != new:
            is_near = new - old <= (6 if place < 2 else 3)
            return is_near and all(number <= 1 for _, number in pairs[place + 1 :])
    return True


def _development_marks(names: list[TagName]) -> set[str]:
    """Such as 2.40.9000, unless numbers that high are usual."""
    ends = {name.tag: max(name.version.release[2:], default=0) for name in names}
    marks = {tag for tag, end in ends.items() if 9000 <= end < 9100 or end == 9999}
    return marks if all(end < 1000 or tag in marks for tag, end in ends.items()) else set()


def _beside_a_final_word(
    names: list[TagName], kin: list[TagName]
) -> tuple[list[TagName], list[TagName]]:
    """Both, for a model such as 21.0.1-ga, less the tags that the word sets it apart from."""
    finals = [name for name in kin if not name.version.is_prerelease]
    said = sorted({name.version for name in finals if name.says_final})
    unsaid = [name for name in finals if not name.says_final]
    builds = {name for name in unsaid if name.suffix == _DASHED}
    plain = {name for name in unsaid if not name.suffix}
    # Upstream may have dropped the word, but not if it used it again afterwards.
    takes_turns = len(said) > 1 and any(said[-2] < name.version < said[-1] for name in plain)
    apart = builds | (plain if takes_turns else set())
    known = builds if any(name.version in said for name in builds) else set()  # no new naming
    return [n for n in names if n not in known], [n for n in kin if n not in apart]


def _is_stray(model: TagName, names: list[TagName]) -> bool:
    """A lone date or build number, where releases are versions."""
    is_odd = model.is_dashed_date or not model.is_dotted
    if not is_odd or not any(n.is_usual_version and not n.prefix for n in names):
        return False
    return not any(
        name.prefix == model.prefix and not name.is_usual_version and name.tag != model.tag
        for name in names
    )


def _usual(names: list[TagName]) -> TagName | None:
    finals = [name for name in names if name.is_final] or names
    said = {(name.prefix, name.version) for name in finals if name.says_final}
    built = {n.prefix for n in finals if n.suffix == _DASHED and (n.prefix, n.version) in said}
    finals = [name for name in finals if name.says_final or name.prefix not in built]
    sizes = Counter((name.prefix, name.suffix) for name in finals)
    if not finals:
        return None
    [(commonest, largest)] = sizes.most_common(1)
    newest = max(name.version for name in finals if (name.prefix, name.suffix) == commonest)
    plain = max((name.version for name in finals if _is_plain(name)), default=newest)

    def likelihood(name: TagName) -> tuple[bool, int, bool, bool]:
        size = sizes[name.prefix, name.suffix]
        is_outgrown = 20 * size < largest and plain < newest  # upstream has taken a prefix since
        return _is_plain(name) and not is_outgrown, size, name.is_dotted, not name.says_final

    return max(finals, key=likelihood)


def _is_plain(name: TagName) -> bool:
    return name.is_usual_version and not (name.prefix or name.suffix)


def _bare_numbers_count(guide: TagName, members: list[TagName]) -> bool:
    """Beside versions, such a tag is a date, a build or a moving v4. But v256.1 follows v256."""
    bare = [name.major for name in members if not name.is_dotted]
    if not guide.is_dotted or 2 * len(bare) > len(members):
        return True
    seconds = {name.version.minor for name in members if name.is_dotted and name.major in bare}
    return guide.major in bare and 0 not in seconds
