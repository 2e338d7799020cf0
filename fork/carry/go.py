"""Holds `go.mod` against both sides requirement by requirement, as a sync merges it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from fork.carry.verdicts import Dropped, Explanation, Fate, Fault, Side, Verdict, words
from fork.manifests.go import SLOT, GoMod, Requirement, Unreadable, broken_holds, version_order
from fork.parsing.diff import split_bytes
from fork.paths import decode, encode


class GoFiles(NamedTuple):
    """The base's, the fork's, upstream's and the result."""

    texts: Sequence[bytes]
    files: Sequence[GoMod]

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> "GoFiles | None":
        with suppress(Unreadable):
            return cls(texts, list(map(GoMod, texts)))
        return None

    @property
    def other_texts(self) -> list[bytes]:
        """An empty line stands for each run of requirements, whose layout `go mod tidy` changes."""
        slot = encode(SLOT)
        return [
            b"".join(b"\n" if line == slot else line for line in split_bytes(each.other_text))
            for each in self.files
        ]

    @property
    def held(self) -> set[str]:
        """The modules over which a sync makes a conflict, though git would merge their lines."""
        base, fork, upstream, _ = self.texts
        return {each.module for each in broken_holds(base, upstream, fork)}

    def with_holds(self, explained: Explanation) -> Explanation:
        """Whoever resolved a hold was free to change the directives that make it."""
        names = set(map(encode, self.held))
        lines = {words(x) for text in self.texts for x in split_bytes(text) if names & {*x.split()}}
        return explained._replace(contested=lines)

    def judge(self, verdict: Verdict, explained: Explanation, *, has_resolver: bool) -> None:
        """Adds the requirements to the verdict on the other text, whose lines it numbers anew."""
        verdict.faults[:] = [x._replace(line=self._line_of(x.present)) for x in verdict.faults]
        verdict.dropped[:] = [each._replace(line=None) for each in verdict.dropped]
        held, excused = self.held, decode(b" ".join(explained.going | explained.coming)).split()
        for module in sorted({name for each in self.files[:3] for name in each.requirements}):
            was, fork, upstream, now = (each.requirements.get(module) for each in self.files)
            is_forks, is_upstreams = (_version(x) != _version(was) for x in (fork, upstream))
            fate = Fate.KEPT if _version(now) == _version(fork) else Fate.ADAPTED
            is_contested = is_forks and is_upstreams and _version(fork) != _version(upstream)
            undone = list(_undone(was, fork, upstream, now))
            if module in excused and module not in held and (is_contested or not is_upstreams):
                fate = Fate.ENDED if fate is Fate.ADAPTED else fate
            elif module in held or (is_contested and (has_resolver or "fork" not in undone)):
                verdict.dropped += [Dropped(x, self._line_of([encode(module)])) for x in undone[:1]]
                if undone:
                    fate = Fate.RESOLVED
                elif _version(now) == _version(upstream):
                    fate = Fate.UPSTREAMS
            elif undone:
                side = "fork" if is_contested else undone[-1]
                wanted = fork if side == "fork" else upstream
                verdict.faults.append(self._fault(side, module, wanted, now))
                fate = Fate.LOST
            elif is_upstreams and fate is Fate.KEPT:
                fate = Fate.UPSTREAMS
            verdict.fates[fate] += is_forks

    def _fault(
        self, side: Side, module: str, wanted: Requirement | None, now: Requirement | None
    ) -> Fault:
        gone, back = ((encode(f"{module} {x.version}"),) if x else () for x in (wanted, now))
        fate = f"becomes {now.version}" if now else "is gone"
        said = f"{module} {wanted.version} {fate}" if wanted else f"{module} is back"
        return Fault(side, said, self._line_of(back), gone, back)

    def _line_of(self, lines: Sequence[bytes]) -> int | None:
        place = self.texts[3].find(lines[0]) if lines else -1
        return self.texts[3].count(b"\n", 0, place) + 1 if place >= 0 else None


def _version(requirement: Requirement | None) -> str | None:
    return requirement.version if requirement else None


def _undone(
    was: Requirement | None,
    fork: Requirement | None,
    upstream: Requirement | None,
    now: Requirement | None,
) -> Iterator[Side]:
    if _is_undone(was, fork, upstream, now):
        yield "fork"
    if _is_undone(was, upstream, fork, now):
        yield "upstream"


def _is_undone(
    was: Requirement | None,
    wanted: Requirement | None,
    other: Requirement | None,
    now: Requirement | None,
) -> bool:
    """An indirect requirement comes and goes as `go mod tidy` sees fit, and any may be raised."""
    if _version(wanted) in (_version(was), _version(now)):
        return False
    if wanted is None:
        return bool(was and not was.is_indirect and now == was)
    if now is None:
        return not wanted.is_indirect and (not was or other is not None)
    if was and version_order(wanted.version) < version_order(was.version):  # it was held back
        return now.version in (was.version, _version(other))
    return version_order(now.version) < version_order(wanted.version)
