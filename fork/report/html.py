"""The whole divergence as one HTML page that loads nothing and runs no script."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from fork.output.text import by_severity, place_of
from fork.parsing.diff import LineCount
from fork.report.divergence import Divergence
from fork.report.words import TITLES, Card, cards_by_kind, label_of, lifetime_words, present_verdict
from fork.urls import without_logins
from fork.wording import count, printable, short

MAX_LARGEST = 8
MAX_FILES = 300  # of one card


def as_html(divergences: list[Divergence]) -> str:
    pages = Environment(
        loader=PackageLoader("fork", "report"),
        autoescape=True,
        finalize=lambda value: printable(without_logins(value)) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    helpers = (count, short, label_of, lifetime_words, place_of, by_severity)
    pages.filters |= {helper.__name__: helper for helper in helpers}
    pages.filters["total"] = LineCount.total
    parts = [
        (each.checked.fork, present_verdict(each), each.history, _with_anchors(each))
        for each in divergences
    ]
    return pages.get_template("report.html").render(
        parts=parts, titles=TITLES, largest=_largest, index=_index, most_files=MAX_FILES
    )


def _with_anchors(divergence: Divergence) -> dict[str, dict[str, Card]]:
    name = divergence.checked.fork.places.name
    return {
        kind: {f"{name}-{kind}-{n}".lstrip("-"): card for n, card in enumerate(cards, 1)}
        for kind, cards in cards_by_kind(divergence).items()
    }


def _largest(cards: dict[str, Card]) -> list[tuple[str, Card]]:
    ordered = sorted(cards.items(), key=lambda pair: -sum(pair[1].lines))
    return [pair for pair in ordered[:MAX_LARGEST] if sum(pair[1].lines)]


def _index(cards: dict[str, Card]) -> list[tuple[str, str]]:
    """Each path, with the first card that has it."""
    anchors = {x.path: key for key, card in reversed(cards.items()) for x in card.files[:MAX_FILES]}
    return sorted(anchors.items())
