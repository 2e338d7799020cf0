"""The fork's own files as one commit, the index, or the work tree has them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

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
from fork.model.paths import CHARTER, CONFIG, LEDGER, LOCK

T = TypeVar("T")

ADOPT_HINT = "Adopt this fork with `fork init --upstream URL`, and commit what it writes."


@dataclass
class ForkTree:
    repo: Repository
    commit: str | None  # None for the index and the work tree
    tree: Tree
    ledger: Ledger
    config: Config
    lock: Base | None

    @classmethod
    def at(cls, repo: Repository, revision: str = "HEAD") -> "ForkTree":
        commit = repo.resolve(revision)
        return cls.of(Tree.of(repo, commit), commit)

    @classmethod
    def working(cls, repo: Repository) -> "ForkTree":
        """With uncommitted edits, for the commands that make such edits and list them."""
        return cls.of(working_tree(repo)) if repo.top else cls.at(repo)

    @classmethod
    def of(cls, tree: Tree, commit: str | None = None) -> "ForkTree":
        problems: list[Finding] = []

        def load(path: str, parse: Callable[[bytes], T], limit: int) -> T | None:
            try:
                content = tree.read(path, limit)
                return None if content is None else parse(content)
            except BadInput as error:
                problems.extend(error.findings)
                return None

        entries = load(LEDGER, parse_ledger, ledger.MAX_BYTES)
        config = load(CONFIG, parse_config, yaml_nodes.MAX_BYTES)
        lock = load(LOCK, parse_lock, yaml_nodes.MAX_BYTES)
        if problems:
            raise BadInput.of(problems)
        if entries is None:
            raise missing_file(tree.repo, LEDGER, commit)
        return ForkTree(tree.repo, commit, tree, entries, config or Config(), lock)

    def locked_base(self) -> Base:
        """The lock's word, which proves nothing by itself."""
        if self.lock is None:
            raise missing_file(self.repo, LOCK, self.commit)
        return self.lock

    def url(self) -> str:
        if self.config.url is None:
            raise missing_file(self.repo, CONFIG, self.commit)
        return self.config.url


def configured_url(repo: Repository, revision: str) -> str | None:
    content = Tree.of(repo, repo.resolve(revision)).read(CONFIG, yaml_nodes.MAX_BYTES)
    return None if content is None else parse_config(content).url


def missing_file(repo: Repository, path: str, commit: str | None) -> BadInput:
    rule = {LEDGER: Rule.MISSING_LEDGER, CONFIG: Rule.MISSING_CONFIG, LOCK: Rule.MISSING_LOCK}[path]
    is_current = commit is None or commit == repo.find_commit("HEAD")
    if is_current and repo.top and WorkFiles(repo).exists(path):
        hint = f"Commit it: git add fork {CHARTER} && git commit"
        return BadInput(rule, "is in the work tree, but not committed", hint, path)
    return BadInput(rule, "is missing", ADOPT_HINT, path)


def working_tree(repo: Repository) -> Tree:
    """What a commit of every edit would hold, with the untracked files that the fork owns."""
    declared = Ledger(())
    with suppress(BadInput):  # whoever reads the tree reports it
        declared = parse_ledger(WorkFiles(repo).read(LEDGER, ledger.MAX_BYTES) or b"")
    with copied_index(repo) as index:
        index.stage_tracked()
        owned = [
            path
            for path in index.untracked()
            if not path.endswith("/")
            and (path.startswith("fork/") or declared.ruling(path, shipped=False))
        ]
        index.stage(owned)
        return index.write_tree()
