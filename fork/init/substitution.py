"""Finds one replacement of text that explains many of a fork's modified files."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fork.git.repository import Repository
from fork.model.diff import split_bytes
from fork.model.paths import Changes, decode

MIN_FILES = 3
MAX_FILES = 3000
MAX_BYTES = 1 << 20
MAX_LINES_A_FILE = 20
MAX_TRIED = 5

_NAME = rb"[\w./@-]"


class Substitution(NamedTuple):
    find: str
    replace: str
    explained: int  # files that have no other change
    paths: list[str]  # in which it is made


def common_substitution(repo: Repository, modified: Changes) -> Substitution | None:
    texts: dict[str, tuple[bytes, bytes]] = {}
    for path, change in list(modified.items())[:MAX_FILES]:
        if all(
            x and x.is_file and (i := repo.objects.info(x.oid)) and i.size <= MAX_BYTES
            for x in change
        ):
            old, new = (repo.objects.read(item.oid) for item in change if item)
            texts |= {path: (old, new)} if b"\0" not in old + new else {}
    seen, endings = Counter[tuple[bytes, bytes]](), dict[tuple[bytes, bytes], list[bytes]]()
    for old, new in texts.values():
        found = list(_replacements(old, new))
        seen.update({pair for pair, _ in found})
        for pair, ending in found:
            endings.setdefault(pair, []).append(ending)
    best = None
    for pair, _ in seen.most_common(MAX_TRIED):
        # As long as all its occurrences allow, so that it catches nothing by chance.
        ending = re.sub(rb"\W+\Z", b"", _common_start(endings[pair]))
        find, replace = (side + ending for side in pair)
        explained = sum(old.replace(find, replace) == new for old, new in texts.values() if find)
        if explained >= max(MIN_FILES, len(modified) // 5, best.explained + 1 if best else 0):
            paths = [p for p, (old, new) in texts.items() if find in old and replace in new]
            best = Substitution(decode(find), decode(replace), explained, paths)
    return best


def _replacements(old: bytes, new: bytes) -> Iterator[tuple[tuple[bytes, bytes], bytes]]:
    """For lines that took another's place: both from the start of a name, and how it goes on."""
    before, after = split_bytes(old), split_bytes(new)
    gone = list((Counter(before) - Counter(after)).keys())[:MAX_LINES_A_FILE]
    come = list((Counter(after) - Counter(before)).keys())[:MAX_LINES_A_FILE]
    for was, now in zip(gone, come, strict=False):
        start = len(_common_start([was, now]))
        end = len(_common_start([was[start:][::-1], now[start:][::-1]]))
        rest = was[len(was) - end :]
        word = re.match(rb"\w*", rest)
        lead = re.search(rb"(?:%s+|\w+ )?\Z" % _NAME, was[max(start - 200, 0) : start])
        ending = re.match(_NAME + b"*", rest[word.end() :]) if word else None
        if word and lead and ending:
            was, now = (lead[0] + line[start : len(line) - end] + word[0] for line in (was, now))
            yield (was, now), ending[0]


def _common_start(texts: list[bytes]) -> bytes:
    first, last = min(texts), max(texts)
    differing = (n for n, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differing, len(first))]
