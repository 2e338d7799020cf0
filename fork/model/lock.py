"""The lock, which records the base: the upstream tag that the fork stands on."""

import re
from typing import NamedTuple

from fork.model.document import Document, scalar
from fork.model.findings import Rule
from fork.model.paths import Places
from fork.model.releases import is_tag_name
from fork.model.wording import excerpt, short


class Base(NamedTuple):
    """The commit of upstream that a fork stands on, and the tag that vouches for it."""

    tag: str
    commit: str

    @property
    def name(self) -> str:
        """What people call it. For its version, ask `Upstream`."""
        return self.tag

    @property
    def env(self) -> dict[str, str]:
        """What the config's commands are told of it."""
        return {"FORK_TAG": self.tag}

    def __str__(self) -> str:
        return f"{self.name} ({short(self.commit)})"


def parse_lock(content: bytes, places: Places) -> Base:
    document = Document(content, places.lock, Rule.BAD_LOCK)
    fields = document.fields(document.root, required=("tag", "commit"))
    tag, commit = document.text(fields.get("tag")), document.text(fields.get("commit")).lower()
    hint = f"Restore it from history (git log -- {places.lock}), or delete it and run `fork init`."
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


def format_lock(base: Base, places: Places, previous: bytes | None = None) -> bytes:
    if previous is None:
        return f"tag: {scalar(base.tag)}\ncommit: {base.commit}\n".encode()
    document = Document(previous, places.lock, Rule.BAD_LOCK)
    fields = document.named(document.root)
    return document.file.edited(
        document.replace_scalar(fields[key], value)
        for key, value in (("tag", base.tag), ("commit", base.commit))
    )
