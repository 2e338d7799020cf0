"""Finds the hashes that stay while their version moves. It judges two trees, whoever made them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, cached_property
from itertools import takewhile
from typing import NamedTuple

from fork.config import Config
from fork.equation import Build
from fork.findings import Finding
from fork.lock import Base
from fork.parsing.text import TextFile
from fork.paths import Item
from fork.plan import Upgrade
from fork.tree import Fork, read_texts
from fork.versions import RELEASE, VERSIONS, NamedValue, VersionRule
from fork.versions.sites import Values, files_of, occurrences, placeholders, values_of

MAX_STATEMENTS = 60  # that are read on each side of a version; as many hashes within one
MAX_WIDTH = 500  # of the text that is read on each side of a hash
_HASH = re.compile(
    r"""(?x)(?<![A-Za-z0-9])(?:
        (?:sha\d+-|h1:)([A-Za-z0-9+/]{20,}=*)
        | (?i:sha\d+|md5)(?i:sums?)?["']?[ \t]*[:=]?[ \t]*["']?([0-9a-fA-F]{6,}|[0-9a-z]{52})
        | (?<=@)([0-9a-f]{7,})(?![.-])
        | ([0-9a-f]{32,}|[0-9A-F]{32,})
    )(?![A-Za-z0-9])"""
)
_END = re.compile(r"(?<![\\\r])(?:\r\n|\r|\n)|&&|\|\||;(?=\s*\\?\s*\n)|\},|[ \t](?=[A-Z_0-9]+=)")
_LEAD = re.compile(r"[ \t]*(-[ \t]+)?")
_WORD = re.compile(r"""[^\s"',]+""")
_KEY = r"""["']?([A-Za-z_][\w.\[\]-]*)["']?(?:\s*[:?]?=(?!=)\s*|:\s+|:(?=")|\s+|\()"""
_KEYED = re.compile(
    rf"""(?x)[\s-]*(?:(?:ARG|ENV|export|readonly|local|const|let|var|%\w+|\{{%\ set)\s+|set\()?
    (?!(?:FROM|RUN|ADD|COPY|echo|curl|wget)\b){_KEY}"""
)
_FIELD = re.compile(_KEYED.pattern + r"""[\[(]?["']?[^\s"']*\Z""")
_USE = re.compile(r"(?:\$\(?|\{[ \t]*(?:\w*\.)*)([A-Za-z_]\w*+)(?!:\s|\s*=)")
_VERSIONED = re.compile(
    r"""(?ix) \w(?:[-_@/]|(?<!:\d\d):)v?\d+\.\d | \w==\d | [-/]v\d+\b[./]?$
    | (?<![a-z])(?:version|tag)["']?[ \t]*[:?]?[:=][ \t]*["']?v?\d"""
)
_DOWNLOAD = re.compile(r"://|\b(?:curl|wget|clone|download)\b")
_VERIFIES = re.compile(r"sum\b|\b(?:dgst|rev-parse|checkout|reset)\b")
_SECTION = re.compile(r"\[.*\]\s*\Z|---|FROM\s")
_OF_A_HASH = re.compile(
    r"(?:sha|md|b|blake)(?:sums?)?|(?:check)?sums?|hash(?:es)?|digests?|integrity|commit"
    r"|rev(?:ision)?|ref|srcrev|cksum"
)
# Words that do not say whose version or hash it is.
_NEUTRAL = re.compile(
    rf"{_OF_A_HASH.pattern}|arg|env|export|readonly|local|const|let|var|set|global|define|v|x"
    "|version|ver|pkgver|tag|release|new|target|expected|git|id|ur[li]s?|resolved|resolution|image"
    "|src|sources?|pkg|package|dist|sdist|wheels?|files?|archive|tar|tarball|gz|tgz|zip|bin|binary"
    "|download|assets?|artifacts?|platforms?|linux|darwin|macos|windows|amd|arm|aarch|ppc|le|s"
)


class _Bound(NamedTuple):
    digest: str
    version: str
    path: str
    line: int  # of the hash


class Hash(NamedTuple):
    start: int  # where it takes effect, which may be a use of its variable
    end: int
    digest: str
    written_at: int


class _Statement(NamedTuple):
    start: int
    end: int
    indent: int
    is_item: bool  # the first of a list's item
    follows_blank: bool


class Hashes:
    def __init__(self, text: str, ours: Collection[str]) -> None:
        """`ours` are the spellings of the version, before and after it moves."""
        self.text = text
        self._ours = re.compile(rf"(?<![0-9.])(?:{'|'.join(map(re.escape, ours))})(?!\.?[0-9])")
        self._of_variable = dict[str, list[Hash]]()
        # Neighbouring versions ask the same questions.
        self._is_other, self._parent = cache(self._names_another), cache(self._find_parent)
        self._attached_to, self._name_at = cache(self._subject_of), cache(self._name_in_key)

    def bound_to(self, start: int, end: int) -> list[Hash]:
        found = self._near(start, end) + self._through(self._key_before(start)) if self._all else []
        # The value may itself be a hash.
        return [each for each in found if not start <= each.written_at < end]

    def _through(self, variable: str) -> list[Hash]:
        if variable not in self._of_variable:
            found = self._of_variable[variable] = []
            names = [variable]
            for name in names:  # as in URL=.../$VERSION
                for start, end in self._uses.get(name, ()):
                    found += self._near(start, end)
                    names += {self._key_before(start)} - {*names}
        return self._of_variable[variable]

    def _near(self, start: int, end: int) -> list[Hash]:
        number = self._number_at(start)
        here = self._hashes_in(number)
        at = bisect_left(here, (start,))
        here = here[max(at - MAX_STATEMENTS, 0) : at + MAX_STATEMENTS]
        found = [each for each in here if self._is_beside(each, start, end)]
        if not found and self._text_of(number).lstrip().startswith(("#", "//")):
            return list(self._under_comment(number))
        return found or [*self._verifying(number), *self._in_record(number, start)]

    def _is_beside(self, found: Hash, start: int, end: int) -> bool:
        """For a hash in the version's own statement."""
        statement = self._statements[self._number_at(start)]
        between = (
            self.text[end : found.start] if end <= found.start else self.text[found.end : start]
        )
        if not re.search(r"""[\s"',]""", between):
            return True
        if subject := self._attached_to(found):
            return bool(re.match(r"""["',]*[ \t]+(?:#|//)""", between)) and not self._is_other(
                subject
            )
        if end <= found.start:
            return not self._is_other(re.sub(r"\A\S*", "", between))
        before = self.text[max(statement.start, found.start - MAX_WIDTH) : found.start]
        return not self._is_other(before + re.sub(r"\S*\Z", "", between[:MAX_WIDTH]))

    def _under_comment(self, number: int) -> Iterator[Hash]:
        """A comment that holds just a name and a version labels the next line."""
        words = _WORD.findall(self._text_of(number))
        for below in range(number + 1, len(self._statements))[:1]:
            is_label = len(words) <= 3 and not self._statements[below].follows_blank
            if is_label and not re.search(r"#.*\d|:\w[\w.-]*@", self._text_of(below)):
                yield from () if self._is_other(self._text_of(below)) else self._hashes_in(below)

    def _verifying(self, number: int) -> Iterator[Hash]:
        """The commands that verify what this one downloads."""
        following = range(number + 1, len(self._statements))[:MAX_STATEMENTS]
        for other in following if _DOWNLOAD.search(self._text_of(number)) else ():
            if _DOWNLOAD.search(text := self._text_of(other)) or _SECTION.match(text):
                return
            if _VERIFIES.search(text) and not self._is_other(text):
                yield from (x for x in self._hashes_in(other) if not self._attached_to(x))

    def _in_record(self, number: int, start: int) -> Iterator[Hash]:
        key, record = self._key_before(start), self._children(number)
        if not key and not record and len(_WORD.findall(self._text_of(number).lstrip(" \t-"))) == 1:
            parent = self._parent(number)  # of a bare item, which may be one of several mirrors
            if parent is not None and "url" in self._text_of(parent).lower():
                number, key = parent, "url"
        record = self._record(number) if key else record
        rivals = [other for other in record if self._is_other(self._text_of(other))]
        for other in sorted({*record} - {*rivals}):
            for found in self._hashes_in(other):
                is_loose = found.start <= found.written_at < found.end and not self._attached_to(
                    found
                )
                if is_loose and self._is_claimed(found, number, key, record, rivals):
                    yield found

    def _is_claimed(
        self, found: Hash, number: int, key: str, record: list[int], rivals: list[int]
    ) -> bool:
        """For a hash elsewhere in the record: by its keys, and else by the nearest version."""
        other = self._number_at(found.start)
        label = self.text[self._statements[other].start : found.written_at][-MAX_WIDTH:]
        outer, level = "", other
        while (parent := self._parent(level)) is not None and parent in record:
            outer, level = f"{outer} {self._text_of(parent)}", parent
        labels = _words(f"{outer} {label}")
        if not any(map(_OF_A_HASH.fullmatch, labels)):
            return False
        if self._ours.search(label):
            return True
        name, own = _name(labels), _name(_words(key))
        if name:
            is_ours = name <= _words(self._text_of(number)) or (own and own <= name)
            # A bare VERSION= speaks for its neighbours, unless their use shows whose they are.
            is_bare = not own and level == other and "=" in self._text_of(number)
            is_ours = is_ours or (is_bare and self._key_before(found.written_at) not in self._uses)
            return bool(is_ours) and not any(own < self._name_at(n) <= name for n in rivals)
        first, last = sorted((number, other))
        between = self._statements[first + 1 : last + 1]
        is_prose = not between[0].indent and "=" not in self._text_of(number)
        if is_prose and any(each.follows_blank for each in between):
            return False
        depth = self._statements[other].indent
        # Beside a bare `version`, a `python_version` is just another field.
        rivals = [n for n in rivals if own or not self._name_at(n)]
        rivals = [n for n in rivals if self._statements[n].indent == depth]
        # A hash is that of the version above it, if there is one.
        return not any(n < last and (n > first or other < number) for n in rivals) and not (
            level != other and any(self._parent(n) == self._parent(other) for n in rivals)
        )

    def _record(self, number: int) -> list[int]:
        """The other statements of its mapping, list item or section, with all that they nest."""
        statements, found = self._statements, list[int]()
        indent, top = statements[number].indent, number
        while top > max(number - MAX_STATEMENTS, 0) and not self._opens(top, indent):
            if statements[top - 1].indent < indent:
                break
            found.append(top := top - 1)
        for below in range(number + 1, len(statements))[:MAX_STATEMENTS]:
            if statements[below].indent < indent or self._opens(below, indent):
                break
            found.append(below)
        return found

    def _opens(self, number: int, indent: int) -> bool:
        statement = self._statements[number]
        return statement.indent == indent and bool(
            statement.is_item or _SECTION.match(self._text_of(number))
        )

    def _children(self, number: int) -> list[int]:
        below = range(number + 1, len(self._statements))[:MAX_STATEMENTS]
        indent = self._statements[number].indent
        return list(takewhile(lambda n: self._statements[n].indent > indent, below))

    def _find_parent(self, number: int) -> int | None:
        above, indent = range(number - 1, -1, -1)[:MAX_STATEMENTS], self._statements[number].indent
        return next((n for n in above if self._statements[n].indent < indent), None)

    def _names_another(self, text: str) -> bool:
        """Whether it names something else by its version."""
        return bool(_VERSIONED.search(text)) and any(
            _VERSIONED.search(part) and not self._ours.search(part)
            for part in re.split(r"""(?<![:=\s])\s+(?![:=?\s])|,""", text)
        )

    def _subject_of(self, found: Hash) -> str:
        """The image or URL that the hash is a part of."""
        word = re.split(r"""[\s"',]""", self.text[max(found.start - MAX_WIDTH, 0) : found.start])[
            -1
        ]
        return word if re.search(r"[\w}]@|://|\w/\w.*/", word) else ""

    def _key_before(self, offset: int) -> str:
        """The key or variable whose value goes on here."""
        start = self._statements[self._number_at(offset)].start
        field = offset - start < MAX_WIDTH and _FIELD.match(self.text[start:offset])
        return field[1] if field else ""

    def _name_in_key(self, number: int) -> set[str]:
        field = _KEYED.match(self._text_of(number))
        return _name(_words(field[1])) if field else set()

    def _text_of(self, number: int) -> str:
        start, end, *_ = self._statements[number]
        return self.text[start : min(end, start + MAX_WIDTH)]

    def _number_at(self, offset: int) -> int:
        return bisect_right(self._statements, offset, key=lambda each: each.start) - 1

    def _hashes_in(self, number: int) -> list[Hash]:
        start, end, *_ = self._statements[number]
        return self._all[bisect_left(self._all, (start,)) : bisect_left(self._all, (end,))]

    @cached_property
    def _all(self) -> list[Hash]:
        written = [
            Hash(*found.span(), found[group], found.start(group))
            for found in _HASH.finditer(self.text)
            if (group := found.lastindex)
        ]
        variables = {self._key_before(x.written_at): x for x in written if self._uses}
        used = [
            each._replace(start=start, end=end)
            for name, each in variables.items()
            if not self._attached_to(each)
            for start, end in self._uses.get(name, ())
        ]
        return sorted(written + used)

    @cached_property
    def _uses(self) -> dict[str, list[tuple[int, int]]]:
        uses: dict[str, list[tuple[int, int]]] = {}
        for found in _USE.finditer(self.text):
            uses.setdefault(found[1], []).append(found.span())
        return uses

    @cached_property
    def _statements(self) -> list[_Statement]:
        statements, start, indent, starts_line, follows_blank = [], 0, 0, True, False
        for end in _END.finditer(self.text + " \n"):
            lead = _LEAD.match(self.text, start) if starts_line else None
            indent = len(lead[0]) if lead else indent
            ends_line = end[0][-1] in "\r\n"
            if self.text[start : end.start()].strip():
                is_item = bool(lead and lead[1])
                statements.append(_Statement(start, end.start(), indent, is_item, follows_blank))
                follows_blank = False
            else:
                follows_blank |= starts_line and ends_line
            start, starts_line = end.end(), ends_line
        return statements


class _Place(NamedTuple):
    """Where a site's value is written."""

    file: TextFile
    hashes: Hashes
    start: int
    version: str

    def bound(self) -> Iterator[_Bound]:
        for each in self.hashes.bound_to(self.start, self.start + len(self.version)):
            line = self.file.line_at(each.written_at)
            yield _Bound(each.digest, self.version, self.file.path, line)


class _Stale(NamedTuple):
    was: str
    now: _Bound

    def finding(self, hint: str) -> Finding:
        digest, version, path, line = self.now
        message = f"the hash {digest[:12]}... is that of {self.was}, not of {version}"
        return VersionRule.VERSION_HASH_STALE.error(message, hint, path, line).named(path)


def stale_hashes(upgrade: Upgrade, is_judged: Callable[[str], bool]) -> list[Finding]:
    old, new, findings = upgrade.old, upgrade.new, []
    for stale in _stale(old, new, upgrade.config, upgrade.build):
        digest, version, path, _ = stale.now
        if is_judged(path) and not new.commit.startswith(digest):  # two tags may share a commit
            known = f", {new.commit}," if old.base.commit.startswith(digest) else ""
            hint = (
                f"Commit the hash of {version}{known} right after a sync that waives this, or "
                "have a `regenerate` rule write it."
            )
            if known or old.base.sha256.startswith(digest):
                placeholder = "{commit}" if known else "{sha256}"
                hint += f" A site with {placeholder} keeps it current."
            findings.append(stale.finding(hint))
    return findings


def hashes_left_by_set(fork: Fork, config: Config, build: Build) -> list[Finding]:
    return [
        each.finding(f"Write {each.now.version} and its hash there by hand.")
        for each in _stale(fork, fork.base, config, build)
    ]


def _stale(old: Fork, base: Base, config: Config, build: Build) -> Iterator[_Stale]:
    """One for each place, since a requirement may have a hundred hashes."""
    was, now = placeholders(old.config, old.base), placeholders(config, base)
    earlier = {named.name: named for named in old.config[VERSIONS]}
    for named in config[VERSIONS]:
        former = named._replace(value=earlier.get(named.name, named).value)
        before, after = values_of(former, was), values_of(named, now)
        keys = ["tag", "version"] if named.name == RELEASE else ["value"]
        keys = [*keys, "commit"] if any("{commit}" in x.match for x in named.sites) else keys
        left, reached = ({each[key] for key in keys} - {""} for each in (before, after))
        if not (left and reached):
            continue
        ours = left | reached
        # The new release's folder may be there already, and its sites move too.
        moved = {
            bound.digest: bound.version
            for release in ([was] if was == now else [was, now])
            for place in _places(old, named, before, release, old.owned, ours)
            if place.version not in reached
            for bound in place.bound()
        }
        stale = {}
        for place in _places(old, named, after, now, build.owned, ours) if moved else ():
            kept = (x for x in place.bound() if moved.get(x.digest, x.version) != x.version)
            if first := next(kept, None):
                stale[first.path, first.line] = _Stale(moved[first.digest], first)
        yield from stale.values()


def _places(
    fork: Fork,
    named: NamedValue,
    values: Values,
    release: Values,
    owned: Mapping[str, Item],
    ours: set[str],
) -> Iterator[_Place]:
    sites = {site: set(files_of(site, fork.config, release, owned)) for site in named.sites}
    files = {path: owned[path] for paths in sites.values() for path in paths}
    for path, content in read_texts(fork.tree, files).items():
        file = TextFile(content, path)
        hashes = Hashes(file.text, ours)
        for site in (site for site, paths in sites.items() if path in paths):
            for each in occurrences(site, values, file.text):
                if each.placeholder != "sha256":
                    yield _Place(file, hashes, each.start, each.text)


def _words(text: str) -> set[str]:
    return {word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)}


def _name(words: set[str]) -> set[str]:
    return {word for word in words if not _NEUTRAL.fullmatch(word)}
