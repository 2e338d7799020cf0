"""Upstream's "Fixes #12" means its own issue, but closes the fork's when it is merged."""

from contextlib import suppress

from fork.forge.forge import Forge, NoIssues
from fork.git.log import logged
from fork.git.repository import Repository
from fork.model.references import closed_by
from fork.propose.description import mark_in

_PER_LINE = 30
_REMEDY = (
    "Its commits name those numbers. To keep them open, squash this request and replace the whole "
    "default message. Or sync with `--squash`, or reopen them afterwards."
)


def closing_remarks(repo: Repository, forge: Forge, base_tip: str, tip: str, key: str) -> list[str]:
    named, numbers = set[int](), []
    for commit in logged(repo, [tip, f"^{base_tip}"]):
        named |= closed_by(commit.message, forge.name)
    with suppress(NoIssues):
        for item in forge.open_items() if named else ():
            mark = mark_in(item.body)  # the bot's own go with this request anyway
            if item.number in named and not (mark and mark.key == key):
                numbers.append(item.number)
    words = [f"#{number}" for number in sorted(numbers)]
    lists = (", ".join(words[n : n + _PER_LINE]) for n in range(0, len(words), _PER_LINE))
    lines = [f"A merge would close these open issues of yours: {each}." for each in lists]
    return [*lines, _REMEDY] if lines else []
