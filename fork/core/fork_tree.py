"""The fork's files as one commit, the index, or the work tree has them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from fork.core.workfiles import WorkFiles
from fork.git.index import copied_index
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model import ledger, yaml_nodes
from fork.model.config import Config, parse_config
from fork.model.errors import BadInput
from fork.model.findings import Finding, Rule
from fork.model.ledger import Ledger, parse_ledger
from fork.model.lock import Base, parse_lock
from fork.model.paths import CHARTER, Places
from fork.model.patterns import Pattern, matches_any
from fork.model.pins import Pin, parse_pins

T = TypeVar("T")


@dataclass
class ForkTree:
    repo: Repository
    places: Places
    commit: str | None  # None for the index and the work tree
    tree: Tree
    ledger: Ledger
    config: Config
    lock: Base | None

    @staticmethod
    def at(repo: Repository, places: Places, revision: str = "HEAD") -> "ForkTree":
        commit = repo.resolve(revision)
        return ForkTree.of(Tree.of(repo, commit), places, commit)

    @staticmethod
    def of(tree: Tree, places: Places, commit: str | None = None) -> "ForkTree":
        problems: list[Finding] = []

        def load(path: str, parse: Callable[[bytes, Places], T], limit: int) -> T | None:
            try:
                content = tree.read(path, limit)
                return None if content is None else _parsed(parse, content, places)
            except BadInput as error:
                problems.extend(error.findings)
                return None

        config = load(places.config, parse_config, yaml_nodes.MAX_BYTES)
        places = config.places if config else Places(places.name)
        entries = load(places.ledger, parse_ledger, ledger.MAX_BYTES)
        lock = load(places.lock, parse_lock, yaml_nodes.MAX_BYTES)
        if problems:
            raise BadInput.of(sorted(problems, key=lambda each: each.path != places.ledger))
        if entries is None:
            raise missing_file(Rule.MISSING_LEDGER, tree.repo, places.ledger, commit)
        if config and config.is_external and entries.entries:
            message = (
                "has an entry, but under `layout: external` every file is the repository's own"
            )
            line = entries.entries[0].line
            raise BadInput(Rule.BAD_LEDGER, message, "Remove the entries.", places.ledger, line)
        return ForkTree(tree.repo, places, commit, tree, entries, config or Config(places), lock)

    @cached_property
    def pins(self) -> list[Pin]:
        return parse_pins(self.tree.read(self.places.pins, yaml_nodes.MAX_BYTES), self.places)

    def concerns(self, path: str) -> bool:
        """Whether a change to the path could change the divergence."""
        is_inside = not (self.config.is_external or self.ledger.is_outside(path))
        return is_inside or self.places.is_declaration(path)

    def locked_base(self) -> Base:
        """The lock's word, which proves nothing by itself."""
        if self.lock is None:
            raise missing_file(Rule.MISSING_LOCK, self.repo, self.places.lock, self.commit)
        return self.lock

    def url(self) -> str:
        if self.config.url is None:
            raise missing_file(Rule.MISSING_CONFIG, self.repo, self.places.config, self.commit)
        return self.config.url


@lru_cache(maxsize=4)
def _parsed(parse: Callable[[bytes, Places], Any], content: bytes, places: Places) -> Any:
    """A sync reads the same ledger and config in the old tree and in the new one."""
    return parse(content, places)


def config_in(tree: Tree, places: Places) -> Config:
    content = tree.read(places.config, yaml_nodes.MAX_BYTES)
    return Config(places) if content is None else parse_config(content, places)


def lock_in(tree: Tree, places: Places) -> Base:
    return parse_lock(tree.read(places.lock, yaml_nodes.MAX_BYTES) or b"", places)


def missing_file(rule: Rule, repo: Repository, path: str, commit: str | None = None) -> BadInput:
    is_current = commit is None or commit == repo.find_commit("HEAD")
    if is_current and repo.top and WorkFiles(repo).exists(path):
        charter = f" {CHARTER}" * WorkFiles(repo).exists(CHARTER)
        hint = f"Commit it: git add {path.rpartition('/')[0]}{charter} && git commit"
        return BadInput(rule, "is in the work tree, but not committed", hint, path)
    hint = "Adopt this fork with `fork init --upstream URL`, and commit what it writes."
    return BadInput(rule, "is missing", hint, path)


def working_tree(repo: Repository, places: Places, also: Sequence[Pattern] = ()) -> Tree:
    """What a commit of every edit would hold, with the untracked files that the fork owns, or that
    `also` matches."""
    declared, work = Ledger(()), WorkFiles(repo)
    with suppress(BadInput):  # whoever reads the tree reports it
        # Untracked files outside upstream's place are no concern of the tool's.
        declared = parse_ledger(
            work.read(places.ledger, ledger.MAX_BYTES) or b"", Places(places.name)
        )
        places = parse_config(work.read(places.config, yaml_nodes.MAX_BYTES) or b"", places).places
    with copied_index(repo) as index:
        index.stage_tracked()
        files = (path for path in index.untracked() if not path.endswith("/"))
        index.stage(
            [
                path
                for path in files
                if places.holds(path)
                or declared.ruling(path, shipped=False)
                or matches_any(also, path)
            ]
        )
        return index.write_tree()
