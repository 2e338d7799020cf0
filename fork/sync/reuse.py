"""Says where a sync leans on a resolution from before."""

from collections.abc import Iterator, Sequence

from fork.core.settling import Settlement
from fork.model.findings import Finding, Rule
from fork.model.wording import count, short


def notes_on_reuse(settlements: Sequence[Settlement]) -> Iterator[Finding]:
    hint = "To resolve it afresh, sync with --no-reuse."
    for settlement in settlements:
        reused = [each for each in settlement.files if each.way == "reused"]
        for resolution in {
            x.resolution.commit: x.resolution for x in reused if x.resolution
        }.values():
            first, *others = (each.path for each in reused if each.resolution is resolution)
            also = f", with {count(len(others), 'other file')}"
            message = f"was resolved as {resolution.author} did before{also if others else ''}"
            yield Rule.RESOLUTION_REUSED.note(message, hint, first)
        for path, resolution in settlement.prefilled.items():
            message = "holds a draft from an earlier resolution, of which only part fits here"
            seeing = f"`git show {short(resolution.commit)}` shows all of it"
            yield Rule.RESOLUTION_REUSED.warning(
                message,
                f"{seeing}. See that no moved code is lost or doubled, and `git add` the file.",
                path,
            )
