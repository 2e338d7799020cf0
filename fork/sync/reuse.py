"""Says where a sync leans on a resolution from before."""

from collections.abc import Iterator, Sequence

from fork.core.settling import Settlement
from fork.model.findings import Finding, Rule
from fork.model.wording import short


def notes_on_reuse(settlements: Sequence[Settlement]) -> Iterator[Finding]:
    hint = "To resolve it afresh, sync with --no-reuse."
    for settlement in settlements:
        for path, way, resolution, _ in settlement.files:
            if resolution and way == "reused":
                message = f"was resolved as {resolution.author} did before"
                yield Rule.RESOLUTION_REUSED.note(message, hint, path)
        for path, resolution in settlement.prefilled.items():
            message = "holds an earlier resolution, whose changes to other files do not fit here"
            seeing = f"`git show {short(resolution.commit)}` shows them"
            yield Rule.RESOLUTION_REUSED.warning(
                message, f"{seeing}. Make those that are needed, and `git add` the file.", path
            )
