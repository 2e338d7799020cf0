"""A repository: where it is, its refs, and its commits."""

import os
import re
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from fork.git.background import Background
from fork.git.credentials import upstream_logins, with_logins
from fork.git.merge_base import ask_merge_base, is_ancestor
from fork.git.objects import MissingObject, ObjectReader
from fork.git.process import (
    LOCATION_VARIABLES,
    NO_NETWORK,
    Env,
    Runner,
    configuring,
    lines,
    too_old,
)
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.paths import Item, decode, encode
from fork.model.tag_names import is_ref_name
from fork.model.wording import excerpt

_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}


class Commit(NamedTuple):
    oid: str
    tree: str
    parents: tuple[str, ...]
    message: str


class Listing(dict[str, Item]):
    """The names in one folder. Unlike a plain dict, it can be held weakly."""


class Repository:
    def __init__(
        self, folder: str | None = None, *, offline: bool = False, env: Env | None = None
    ) -> None:
        """Opens the repository at `folder`, or the one that git would find from here."""
        given = {**os.environ, **(env or {})}
        self.inherited = {x: given[x] for x in LOCATION_VARIABLES if x in given}
        self.offline = offline
        self.has_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
        start = os.path.abspath(folder or ".")
        env = {name: value for name, value in (env or {}).items() if name not in self.inherited}
        env |= {**(NO_NETWORK if offline else {}), **({} if self.has_terminal else _NO_PROMPTS)}
        # -C outranks an inherited GIT_DIR, unless both name one folder, as a bare one may need.
        place = {k: v for k, v in self.inherited.items() if k.endswith(("DIR", "TREE"))}
        if folder:
            is_named = (
                "GIT_DIR" in place and Path(place["GIT_DIR"]).resolve() == Path(start).resolve()
            )
            place = {"GIT_DIR": start} if is_named else {}
        git_dir, common_dir, shallow, self.hash_name, top = _locate(Runner(start, place))
        self.git_dir, self.common_dir = Path(git_dir), Path(common_dir)
        self.is_shallow = shallow == "true"
        self.top = Path(top) if top else None
        # Without these, a folder that was found through GIT_DIR could not be found again.
        place = {"GIT_DIR": git_dir, **({"GIT_WORK_TREE": top} if top else {})} if place else {}
        self.folder = top or git_dir
        self.git = with_logins(Runner(self.folder, env | place), upstream_logins())
        self._shared_env = env
        self.objects = ObjectReader(self.git)
        # By id, while any tree holds them: the trees of a sync share most of their folders.
        self.listings = WeakValueDictionary[str, Listing]()
        self._settings = Background(self._read_settings)
        self.closing: list[Callable[[], None]] = []

    def close(self) -> None:
        self.objects.close()
        self._settings.wait()
        while self.closing:
            self.closing.pop()()

    def git_in(self, folder: Path) -> Runner:
        """Git for another worktree of this repository."""
        return Runner(str(folder), self._shared_env)

    @property
    def state_dir(self) -> Path:
        """Where the tool keeps what is neither an object nor a ref."""
        return self.common_dir / "fork"

    @property
    def index_file(self) -> Path:
        """The index that a commit would be made from: inside a hook, the inherited one."""
        inherited = Path(self.inherited.get("GIT_INDEX_FILE", self.git_dir / "index")).absolute()
        is_ours = inherited.parent.resolve() == self.git_dir.resolve()
        names_other_repository = "GIT_DIR" in self.inherited and "GIT_DIR" not in self.git.env
        return inherited if is_ours or not names_other_repository else self.git_dir / "index"

    def work_tree(self) -> Path:
        if self.top is None:
            hint = "Run it in a checkout of the fork."
            raise BadInput(
                Rule.NO_WORK_TREE, "this needs a work tree, and there is none here", hint
            )
        return self.top

    @property
    def settings(self) -> dict[str, str]:
        """Git's config. Section and variable names are in lower case."""
        return self._settings.result()

    def _read_settings(self) -> dict[str, str]:
        pairs = (record.partition("\n") for record in self.git.records("config", "--list", "-z"))
        return {name: value if has_value else "true" for name, has_value, value in pairs}

    @property
    def no_hooks(self) -> tuple[str, ...]:
        """Flags under which no hook runs: neither a file, nor one that the config defines."""
        defined = [name for name in self.settings if re.fullmatch(r"hook\..+\.event", name)]
        return configuring(f"core.hooksPath={os.devnull}", *(f"{name}=" for name in defined))

    def is_enabled(self, setting: str) -> bool:
        return self.settings.get(setting, "").lower() not in ("", "false", "no", "off", "0")

    def find_commit(self, revision: str) -> str | None:
        # In two steps, since `:/text^{commit}` would search for the suffix too.
        named = self.objects.info(revision)
        if named and named.kind == "tag":
            named = self.objects.info(named.oid + "^{}")
        return named.oid if named and named.kind == "commit" else None

    def has_locally(self, oid: str) -> bool:
        """Unlike other questions, this never makes a partial clone fetch."""
        return self.git.without_network().attempt("cat-file", "-e", oid).code == 0

    def resolve(self, revision: str) -> str:
        """The commit that a user's revision names."""
        if commit := self.find_commit(revision):
            return commit
        hint = "Name a branch, tag or commit that is here; `git fetch` may bring it."
        if revision == "HEAD":
            hint = "Make a first commit."
        raise BadInput(Rule.UNKNOWN_REVISION, f"{excerpt(revision)} is not a commit here", hint)

    def commit(self, oid: str) -> Commit:
        head, _, message = decode(self.objects.read(oid)).partition("\n\n")
        headers = [line.partition(" ") for line in head.split("\n")]
        if headers[0][0] != "tree":
            raise MissingObject(oid)
        parents = tuple(value for name, _, value in headers if name == "parent")
        return Commit(oid, headers[0][2], parents, message)

    def refs(self, *prefixes: str) -> dict[str, str]:
        """Refs by their full name, which no branch or tag can shadow."""
        listing = self.git.text("for-each-ref", "--format=%(objectname) %(refname)", *prefixes)
        return {name: oid for oid, _, name in (x.partition(" ") for x in listing.split("\n") if x)}

    def ref(self, name: str) -> str | None:
        return self.refs(name).get(name)

    def branch(self) -> str | None:
        """The branch that HEAD names, or None when it is detached."""
        name = decode(self.git.attempt("symbolic-ref", "-q", "HEAD").stdout).removesuffix("\n")
        return name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else None

    def branch_named(self, typed: str) -> str:
        """The branch that an update of this name would move, which a symbolic ref may redirect."""
        name = typed.removeprefix("refs/heads/")
        if not is_ref_name(name) or name == "HEAD":
            raise BadInput(
                Rule.BAD_USAGE, f"{excerpt(typed)} cannot be a branch's name", "Pick another."
            )
        target = decode(self.git.attempt("symbolic-ref", "-q", f"refs/heads/{name}").stdout).strip()
        return target.removeprefix("refs/heads/") or name

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return is_ancestor(self.git, ancestor, descendant)

    def merge_base(self, *commits: str) -> str | None:
        """None when they share no history here."""
        return ask_merge_base(self.git, "--octopus", *commits) or None

    @cached_property
    def is_partial(self) -> bool:
        return any(self.common_dir.glob("objects/pack/*.promisor"))

    def shallow_commits(self) -> set[str]:
        """The commits at which this clone's history is cut off."""
        try:
            return set((self.common_dir / "shallow").read_text().split())
        except FileNotFoundError:
            return set()

    def has_whole_history(self, *commits: str) -> bool:
        cuts = self.shallow_commits()
        return not cuts or cuts.isdisjoint(
            self.git.text("rev-list", "--max-parents=0", "--stdin", stdin=lines(commits)).split()
        )

    def write_commit(self, tree: str, parents: list[str], message: str) -> str:
        """A commit by the user, signed when the config says so, which `commit-tree` ignores."""
        signing = ["-S"] if self.is_enabled("commit.gpgsign") else []
        parent_flags = [word for parent in parents for word in ("-p", parent)]
        return self.git.text("commit-tree", *signing, *parent_flags, tree, stdin=encode(message))


def _locate(git: Runner) -> list[str]:
    if not os.path.isdir(git.folder):
        raise BadInput(Rule.NOT_A_REPOSITORY, "is not a folder", "Check the path.", git.folder)
    outcome = git.attempt(
        "rev-parse",
        "--path-format=absolute",
        "--git-dir",
        "--git-common-dir",
        "--is-shallow-repository",
        "--show-object-format",
        "--show-toplevel",  # last, because it fails in a bare repository
    )
    facts = decode(outcome.stdout).removesuffix("\n").split("\n")
    if facts[0].startswith("--"):
        raise too_old()
    if len(facts) not in (4, 5):
        hint = "Run it inside your fork's checkout, or name that with `fork -C DIR`."
        if os.path.isfile(os.path.join(git.folder, "HEAD")):
            hint = "Under safe.bareRepository=explicit, name a bare repository with GIT_DIR."
        message = "is not in a git repository that git can open"
        raise BadInput(
            Rule.NOT_A_REPOSITORY, message, hint, git.folder, detail=outcome.stderr.strip()
        )
    return [*facts, ""][:5]
