"""The whole divergence as one HTML page that loads nothing and runs no script."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from fork.model.diff import LineCount
from fork.model.urls import without_credentials
from fork.model.wording import count, printable, redact, short
from fork.output.text import by_severity, place_of
from fork.present.check import present_check
from fork.present.report import TITLES, by_kind, label_of, lifetime_words
from fork.report import Divergence


def as_html(divergences: list[Divergence]) -> str:
    pages = Environment(
        loader=PackageLoader("fork", "present"),
        autoescape=True,
        finalize=lambda value: printable(redact(value)) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    helpers = (count, short, label_of, lifetime_words, place_of, without_credentials, by_severity)
    pages.filters |= {helper.__name__: helper for helper in helpers}
    pages.filters["total"] = LineCount.total
    return pages.get_template("report.html").render(
        parts=[
            (each.checked.fork, present_check(each.checked), each.history, by_kind(each))
            for each in divergences
        ],
        titles=TITLES,
    )
