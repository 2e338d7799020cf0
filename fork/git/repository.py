"""A repository: where it is, its refs, and its commits."""

import os
import re
import subprocess
import sys
from collections.abc import Collection
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import NamedTuple
from weakref import WeakValueDictionary

from fork.findings import BadInput, CannotTell, Rule
from fork.git.process import (
    LOCATION_VARIABLES,
    NO_NETWORK,
    Env,
    GitFailed,
    Runner,
    configuring,
    lines,
    too_old,
    upstream_logins,
    with_logins,
)
from fork.paths import Item, decode, encode, is_ref_name
from fork.posix import never_block
from fork.trailers import started_from
from fork.wording import excerpt, short

_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}

_USAGE_ERROR = 129  # an old git lacks --batch-command


class Commit(NamedTuple):
    oid: str
    tree: str
    parents: tuple[str, ...]
    message: str

    @property
    def predecessor(self) -> str:
        """The branch's tip before it: its first parent, unless it ends a rebased stack."""
        return started_from(self.message, self.parents) or next(iter(self.parents), "")


class FolderItems(dict[str, Item]):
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
        self.listings = WeakValueDictionary[str, FolderItems]()
        self.closing = ExitStack()

    def close(self) -> None:
        self.objects.close()
        self.closing.close()

    def git_in(self, folder: Path) -> Runner:
        """Git for another worktree of this repository."""
        return Runner(str(folder), self._shared_env)

    @property
    def state_dir(self) -> Path:
        """Where the tool keeps what is neither an object nor a ref."""
        return self.common_dir / "fork"

    @property
    def objects_dir(self) -> str:
        return os.path.abspath(
            os.environ.get("GIT_OBJECT_DIRECTORY") or self.common_dir / "objects"
        )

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

    @cached_property
    def settings(self) -> dict[str, str]:
        """Git's config. Section and variable names are in lower case."""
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

    def nearest_shared(self, commit: str, others: Collection[str]) -> str | None:
        """The last of its ancestors that any of the others has."""
        return (ask_merge_base(self.git, "--all", commit, *others) or "").partition("\n")[0] or None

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

    def write_commit(
        self, tree: str, parents: list[str], message: str, env: Env | None = None
    ) -> str:
        """A commit by the user, signed when the config says so, which `commit-tree` ignores."""
        signing = ["-S"] if self.is_enabled("commit.gpgsign") else []
        parent_flags = [word for parent in parents for word in ("-p", parent)]
        return self.git.text(
            "commit-tree", *signing, *parent_flags, tree, stdin=encode(message), env=env
        )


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


def is_ancestor(git: Runner, ancestor: str, descendant: str) -> bool:
    return ask_merge_base(git, "--is-ancestor", ancestor, descendant) is not None


def ask_merge_base(git: Runner, mode: str, *commits: str) -> str | None:
    """Its output. None if its answer is no, or one of the commits is not here."""
    outcome = git.attempt("merge-base", mode, *commits)
    if outcome.code == 0:
        return decode(outcome.stdout).strip()
    # Before 2.45, git also exits with 1 where it cannot read a commit on its way.
    is_answer = outcome.code == 1 and not re.search(r"(?m)^error: ", outcome.stderr)
    if is_answer or not _are_here(git, commits):
        return None
    raise GitFailed("merge-base", outcome.stderr)


def _are_here(git: Runner, commits: tuple[str, ...]) -> bool:
    asked = lines(f"{commit}^{{commit}}" for commit in commits)
    found = git.without_network().attempt("cat-file", "--batch-check=%(objecttype)", stdin=asked)
    return decode(found.stdout).split("\n").count("commit") == len(commits)


def pack_of(repo: Repository, revisions: list[str]) -> bytes:
    """`revisions` are those of `git rev-list`."""
    return repo.git.run("pack-objects", "--revs", "--stdout", "--quiet", stdin=lines(revisions))


def take_pack(repo: Repository, pack: bytes) -> bool:
    """Only if each object is well formed, and all that it names is here. No ref moves."""
    return repo.git.attempt("index-pack", "--strict", "--stdin", stdin=pack).code == 0


class ObjectInfo(NamedTuple):
    oid: str
    kind: str
    size: int


class MissingObject(CannotTell):
    def __init__(self, name: str, detail: str = "") -> None:
        hint = "Run it again with the network, so that git can fetch what this clone lacks."
        super().__init__(
            Rule.MISSING_OBJECT, f"object {short(name)} is not here", hint, detail=detail
        )


class ObjectReader:
    def __init__(self, git: Runner) -> None:
        self._git = git
        self._lock = RLock()
        self._running = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None

    def info(self, name: str) -> ObjectInfo | None:
        """None when the name is missing or ambiguous."""
        return self._ask("info", name)[0]

    def read(self, name: str) -> bytes:
        info, content = self._ask("contents", name)
        if info is None:
            raise MissingObject(name, decode(content).strip())
        return content

    def close(self) -> None:
        with self._lock:
            self._running.close()
            self._process = None

    def _ask(self, command: str, name: str) -> tuple[ObjectInfo | None, bytes]:
        if "\n" in name or "\0" in name:
            return None, b""
        with self._lock:
            process = self._process = self._process or self._start()
            assert process.stdin
            assert process.stdout
            assert process.stderr
            with suppress(BrokenPipeError):
                process.stdin.write(encode(f"{command} {name}\n"))
                process.stdin.flush()
            header = decode(process.stdout.readline())
            # Drained as we go, or git would block once its warnings fill the pipe.
            complaints = process.stderr.read() or b""
            if not header:  # git dies when a partial clone cannot fetch an object
                is_misused = process.wait() == _USAGE_ERROR
                self.close()
                if is_misused:
                    raise too_old()
            if not header or header.endswith((" missing\n", " ambiguous\n", " submodule\n")):
                return None, complaints
            oid, kind, size = header.split()
            info = ObjectInfo(oid, kind, int(size))
            if command == "info":
                return info, b""
            content = process.stdout.read(info.size)
            if not process.stdout.read(1):
                self.close()
                return None, complaints
            return info, content

    def _start(self) -> "subprocess.Popen[bytes]":
        process = self._running.enter_context(self._git.start("cat-file", "--batch-command"))
        assert process.stderr
        never_block(process.stderr)
        return process
