"""The view: a tree of upstream's after `take` and `rewrite`. It is a function of just those."""

from collections.abc import Mapping, Sequence
from time import monotonic
from typing import NamedTuple

from fork.findings import BadInput, Finding, Refused, Rule
from fork.git.building import edit_tree, store_blobs, tree_of
from fork.git.repository import MissingObject
from fork.git.trees import Tree
from fork.paths import LFS_POINTER, Item, Take, Taken
from fork.patterns import Pattern
from fork.upstream.config import UpstreamConfig
from fork.upstream.rewrite import OverLimit, Rewrite

MAX_SECONDS = 60
MAX_GROWTH = 1 << 16  # bytes, beyond four times a file's size


class View(NamedTuple):
    tree: Tree
    missing: Sequence[Taken] = ()  # whose place nothing of upstream's fills
    unused: Sequence[Rewrite] = ()
    origins: Mapping[str, str] = {}  # upstream's path of each file that a rule changed
    originals: Mapping[str, Item] = {}  # and those files, as they were before

    def findings(
        self, config: UpstreamConfig, base_name: str, patch_lines: Mapping[str, bytes]
    ) -> list[Finding]:
        """The rules also reach `patch_lines`, which the series adds to those files."""
        deadline = monotonic() + MAX_SECONDS
        used = {
            rule
            for path, text in (patch_lines.items() if self.unused else ())
            for rule in rewritten(config, path, text, deadline)[1]
        }
        path = config.places.config
        hint = "Correct it. Where upstream moves it, list its old and its new path for one place."
        found = [
            Rule.TAKE_MISSING.error(
                f"{base_name} has no {x.source or 'file'}", hint, path, x.line
            ).named(x.source or ".")
            for x in self.missing
        ]
        hint = "Correct it, or remove it. Its `files` are paths in this repository."
        message = f"this rule matches nothing in {base_name}"
        unused = (
            Rule.REWRITE_UNUSED.error(message, hint, path, x.line)
            for x in self.unused
            if x not in used
        )
        return found + [each.named(str(each.line)) for each in unused]


def make_view(upstream: Tree, config: UpstreamConfig) -> View:
    is_whole = config.places.take.is_whole
    tree, missing, origins = (upstream, [], {}) if is_whole else _taken(upstream, config)
    if not config.rewrites:
        return View(tree, missing)
    edits, unused = _rewrite_files(tree, config)
    origins = {path: origins.get(path, path) for path in edits}
    return View(edit_tree(tree, edits), missing, unused, origins, tree.items_at(edits))


def _taken(upstream: Tree, config: UpstreamConfig) -> tuple[Tree, list[Taken], dict[str, str]]:
    files: dict[str, Item] = {}
    parts, filled = config.places.take.parts, set[str]()
    filled_by, origins = dict[str, str](), dict[str, str]()
    for part in parts:
        is_literal = part.source and not (part.is_folder or part.has_wildcard)
        item = upstream.get(part.source) if is_literal else None
        for path, each in [(part.source, item)] if item else upstream.walk(part.source_folder):
            if (place := Take([part]).here(path)) is None:
                continue
            place = place or path.rpartition("/")[2]
            # Of two lines for one place, as for a folder that has moved, the later one wins.
            if filled_by.setdefault(place, part.place) != part.place and files[place] != each:
                raise _clash(config, f"two of upstream's files would be {place}", part.line)
            files[place], origins[place] = each, path
            filled.add(part.place)
        if item and not part.place:
            raise _clash(config, f"{part.source} is a file, and needs a name here", part.line)
    tree = tree_of(upstream.repo, files)
    if tree.count() != len(files):  # git drops what it cannot hold
        lost = min(path for path in files if tree.get(path) is None)
        raise _clash(config, f"git cannot hold {lost}, as where a file meets a folder", None)
    return tree, [part for part in parts if part.place not in filled], origins


def _clash(config: UpstreamConfig, message: str, line: int | None) -> Refused:
    hint = "Under `take`, give each of upstream's paths a place of its own."
    return Refused(Rule.PATH_CLASH, message, hint, config.places.config, line)


def _rewrite_files(tree: Tree, config: UpstreamConfig) -> tuple[dict[str, Item], list[Rewrite]]:
    """Binary files, symlinks and Git LFS pointers stay as they are."""
    repo, rules, used = tree.repo, config.rewrites, set[Rewrite]()
    patterns: list[Pattern] = [pattern for rule in rules for pattern in rule.files]
    files = {path: item for path, item in tree.matching(patterns).items() if item.is_file}
    if repo.is_partial:
        tree_of(repo, files).fetch_blobs()
    results, deadline = {}, monotonic() + MAX_SECONDS
    for path, item in files.items():
        try:
            original = repo.objects.read(item.oid)
        except MissingObject:
            raise MissingObject(item.oid, f"It is the content of {path}.") from None
        if not is_rewritable(original):
            continue
        content, matching = rewritten(config, path, original, deadline)
        used.update(matching)
        if content != original:
            results[path] = content
    oids = store_blobs(repo, list(results.values()))
    edits = {path: Item(files[path].mode, oid) for path, oid in zip(results, oids, strict=True)}
    return edits, [rule for rule in rules if rule not in used]


def is_rewritable(content: bytes) -> bool:
    return not (b"\0" in content or content.startswith(LFS_POINTER))


def rewritten(
    config: UpstreamConfig, path: str, text: bytes, deadline: float
) -> tuple[bytes, list[Rewrite]]:
    """Also returns the rules that matched."""
    most, matching = 4 * len(text) + MAX_GROWTH, []
    for rule in (rule for rule in config.rewrites if rule.covers(path)):
        try:
            text, matches = rule.applied(text, most, deadline)
        except OverLimit as excess:
            message, hint = f"on {path}, this rule {excess}", excess.hint
            raise BadInput(
                Rule.OVER_LIMIT, message, hint, config.places.config, rule.line
            ) from None
        matching += [rule] if matches else []
    return text, matching
