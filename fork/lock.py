"""The lock, which records the base: the commit of upstream that the fork stands on."""

import re
from typing import NamedTuple

from fork.commands import Command
from fork.findings import Rule
from fork.parsing.schema import Document, scalar
from fork.parsing.text import Splice
from fork.paths import Places, is_ref_name
from fork.wording import excerpt, short


class Base(NamedTuple):
    """The commit of upstream that a fork stands on: a tag's, or any in its history."""

    tag: str  # empty on any other commit
    commit: str
    branch: str = ""  # that reaches such a commit
    in_tag: str = ""  # that reaches it, where no branch does
    last_tag: str = ""  # that a fork on tags left for it
    sha256: str = ""  # of an archive, whose version is then the tag

    @property
    def name(self) -> str:
        """What `fork sync` takes for it."""
        return self.tag or self.commit[:12]

    @property
    def label(self) -> str:
        return self.tag or str(self)

    @property
    def last_release(self) -> str:
        """The tag that gives version strings their value, and shows how releases are named."""
        return self.tag or self.last_tag

    @property
    def env(self) -> dict[str, str]:
        """What the config's commands are told of it."""
        return {"FORK_TAG": self.tag, "FORK_BASE": self.commit}

    def __str__(self) -> str:
        return f"{self.tag or self.branch or 'commit'} ({short(self.commit)})"


def parse_lock(content: bytes, places: Places) -> Base:
    document = Document(content, places.lock, Rule.BAD_LOCK)
    keys = ("tag", "branch", "in_tag", "last_tag")
    is_on_a_tag = not (isinstance(given := document.root.value, dict) and given.keys() & keys[1:3])
    required = ("tag", "commit") if is_on_a_tag else ("commit",)
    optional = [key for key in (*keys, "sha256") if key not in required]
    fields = document.fields(document.root, required=required, optional=optional)
    hint = (
        f"Restore it from history (git log -- {places.lock}), or delete it and run "
        f"`{Command('init')}`."
    )
    names = {key: document.text(fields.get(key)) for key in keys}
    for key, name in names.items():
        if key in fields and (name or key not in required) and not is_ref_name(name):
            kind = key.rpartition("_")[2]
            document.problem(fields[key], f"{excerpt(name)} is not a {kind}'s name", hint)
        elif key != "tag" and name and names["tag"]:
            document.problem(fields[key], f"a lock on a tag has no '{key}'", hint)
    commit = document.text(fields.get("commit")).lower()
    is_given = "commit" in fields and fields["commit"].value is not None
    if is_given and not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit):
        document.problem(fields["commit"], f"{excerpt(commit)} is not a full commit id", hint)
    sha256 = document.text(fields.get("sha256")).lower()
    if "sha256" in fields and not (names["tag"] and re.fullmatch("[0-9a-f]{64}", sha256)):
        document.problem(fields["sha256"], f"{excerpt(sha256)} is not a release's SHA-256", hint)
    document.raise_problems()
    return Base(commit=commit, sha256=sha256, **names)


def format_lock(base: Base, places: Places, previous: bytes | None = None) -> bytes:
    """It keeps the comments and layout of the `previous` one, as far as the keys stay."""
    keys = ("tag", "branch", "in_tag", "commit", "last_tag", "sha256")
    values = {key: value for key in keys if (value := getattr(base, key))}
    lines = [f"{key}: {scalar(value)}\n" for key, value in values.items()]
    if previous is None:
        return "".join(lines).encode()
    document = Document(previous, places.lock, Rule.BAD_LOCK)
    fields, file = document.named(document.root), document.file
    if fields.keys() == values.keys():
        return file.edited(document.replace_scalar(fields[key], values[key]) for key in values)
    comments = [f"{found.strip()}\n" for found in re.findall(r"(?<!\S)#[^\r\n]*", file.text)]
    text = "".join(comments + lines).replace("\n", "\r\n" if "\r\n" in file.text else "\n")
    return file.edited([Splice(0, len(file.text), text)])
