"""The lock, which records the base: the upstream tag that the fork stands on."""

import re
from typing import NamedTuple

from fork.model.document import Document, scalar
from fork.model.findings import Rule
from fork.model.paths import LOCK
from fork.model.releases import is_tag_name
from fork.model.wording import excerpt, short


class Base(NamedTuple):
    tag: str
    commit: str

    def __str__(self) -> str:
        return f"{self.tag} ({short(self.commit)})"

    def as_json(self) -> dict[str, object]:
        return {"tag": self.tag, "commit": self.commit}


def parse_lock(content: bytes) -> Base:
    document = Document(content, LOCK, Rule.BAD_LOCK)
    fields = document.fields(document.root, required=("tag", "commit"))
    tag, commit = document.text(fields.get("tag")), document.text(fields.get("commit")).lower()
    hint = f"Restore the lock from history (git log -- {LOCK}), or delete it and run `fork init`."
    if "tag" in fields and fields["tag"].value is not None and not is_tag_name(tag):
        document.problem(fields["tag"], f"{excerpt(tag)} is not a tag's name", hint)
    if (
        "commit" in fields
        and fields["commit"].value is not None
        and not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit)
    ):
        document.problem(fields["commit"], f"{excerpt(commit)} is not a full commit id", hint)
    document.raise_problems()
    return Base(tag, commit)


def format_lock(base: Base, previous: bytes | None = None) -> bytes:
    if previous is None:
        return f"tag: {scalar(base.tag)}\ncommit: {base.commit}\n".encode()
    document = Document(previous, LOCK, Rule.BAD_LOCK)
    fields = document.named(document.root)
    return document.file.edited(
        document.replace_scalar(fields[key], value) for key, value in base._asdict().items()
    )
