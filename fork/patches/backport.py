"""What backports of upstream's commits and of the fork's own have in common."""

from typing import NamedTuple

from fork.core.fork import Fork
from fork.git.log import authors_of_commits
from fork.git.repository import Commit
from fork.model.errors import Refused
from fork.model.findings import Rule
from fork.model.patch import as_header, as_mail, without_until
from fork.model.wording import short
from fork.patches.writing import SeriesEdit, until_line


class Backport(NamedTuple):
    commit: str
    edit: SeriesEdit
    left_out: list[str]  # since the ledger deletes them


def header_for(fork: Fork, commit: Commit, until: str) -> bytes:
    authors = list(authors_of_commits(fork.repo, [commit.oid]).values())
    header = as_mail(without_until(commit.message), authors)
    return header + as_header(until_line(until)) if until else header


def there_already(fork: Fork, oid: str) -> Refused:
    message = f"{fork.base.name} with the series already has the change of {short(oid)}"
    return Refused(Rule.PATCH_EMPTY, message, "There is nothing to add.")
