"""The files that decide what a forge runs: workflows, their local actions, and those actions'
scripts. From trees alone, so that it holds whoever made the commit."""

import posixpath
import re
from functools import cached_property

from fork.git.trees import Tree
from fork.manifests.workflows import FOLDERS, is_workflow, local_uses
from fork.paths import EXECUTABLE, GITLINK, SYMLINK, Change, Changes, Item, decode, is_within

_MANIFESTS = ("action.yml", "action.yaml", "Dockerfile")
_SCRIPT = re.compile(r"(?:\.(?:sh|bash|ps1|bat|cmd|py|[cm]?js|ts|rb|pl)|Dockerfile)$")
_FORGES_OWN = tuple(folder.removesuffix("workflows") for folder in FOLDERS)
_TEXT_OR_DATA = (".md", ".rst", ".txt", ".json", ".yml", ".yaml", "CODEOWNERS")
_MOST_LINKS = 40  # as Linux follows


def run_changes(before: Tree, after: Tree) -> Changes:
    """What would run on `after`, and is not as it was. Workflows come first."""
    old, new = _Reach(before), _Reach(after)
    # `pull_request_target` and a request's merge run the old workflows on the new files.
    for used in old.used:
        new.use(used)
    changes = {path: Change(old.files.get(path), item) for path, item in new.files.items()}
    for path, item in old.files.items():
        if not after.get(path) and any(is_within(path, action) for action in new.actions):
            changes[path] = Change(item, None)
    for folder in _woken(before, after):
        changes |= {path: Change(None, item) for path, item in after.walk(folder)}
    paths = sorted(changes, key=lambda path: (not is_workflow(path), path))
    return {path: changes[path] for path in paths if changes[path].old != changes[path].new}


def _woken(before: Tree, after: Tree) -> set[str]:
    """Forgejo reads the first of these folders that exists, and Gitea the first of its two."""
    woken = set()
    for order in (FOLDERS, FOLDERS[1:]):
        was, now = (next(filter(tree.has_folder, order), "") for tree in (before, after))
        if was and now and now != was:
            woken.add(now)
    return woken


class _Reach:
    def __init__(self, tree: Tree) -> None:
        self.files: dict[str, Item] = {}
        self.used: set[str] = set()  # as `uses:` names them
        self.actions: set[str] = set()  # their folders
        self._tree, self._pending, self._seen = tree, list[str](), set[str]()
        for folder in FOLDERS:
            if (real := self._follow(folder)) is not None:
                self._pending += [p for p, _ in tree.walk(real) if _is_yaml(p)]
        self._add_pending()

    def use(self, used: str) -> None:
        self._note_use(used)
        self._add_pending()

    def _note_use(self, used: str) -> None:
        self.used.add(used)
        if path := self._follow(used):
            self._pending.append(path)
            return
        # A checkout with `path:` puts folders in front of the repository's own.
        steps = used.split("/")
        for start in range(len(steps) + 1):
            path = self._follow("/".join(steps[start:]))
            if path is not None and self._tree.listing(path).keys() & _MANIFESTS[:2]:
                # The rest of an action at the root is upstream's code, as its tests are.
                self._pending += [path] if path else _MANIFESTS
                return

    def _add_pending(self) -> None:
        while self._pending:
            named = self._pending.pop()
            path = self._follow(named)
            if path is None or named in self._seen:
                continue
            self._seen.add(named)
            if (item := self._tree.get(path)) is None:
                self.actions.add(path)
                self._pending += [inner for inner, _ in self._tree.walk(path)]
                continue
            self.files[path] = item
            if item.mode == GITLINK:
                self._pending.append(".gitmodules")
            elif _is_yaml(named):
                content = self._tree.repo.objects.read(item.oid)
                for used in local_uses(content):
                    self._note_use(used)
                self._note_scripts(named, content)
            elif _is_script(path, item) and "node_modules/" not in path:
                self._note_scripts(path, self._tree.repo.objects.read(item.oid))

    def _note_scripts(self, path: str, content: bytes) -> None:
        """Those that a file names. A workflow's count only if they lie among the forge's files."""
        folder = posixpath.dirname(path)
        text = re.sub(r"\$\w+", " ", decode(content))
        words = {word.strip("/") for word in re.findall(r"[\w./@+-]+", text)}
        # A step may change its folder first, or put a name together.
        ends = {x.split("/", n)[-1] for x in words for n in range(min(x.count("/"), 8) + 1)}
        self._pending += [x for x in self._forges_programs if ends & set(posixpath.split(x))]
        for word in words:
            for place in (f"{folder}/{word}", f"{folder}/{word}.js", word):
                place = posixpath.normpath(place).lstrip("/")
                item = self._tree.get(place)
                if not item or (is_workflow(path) and not place.startswith(_FORGES_OWN)):
                    continue
                if _is_script(place, item) or word.startswith("../"):
                    self._pending.append(place)

    @cached_property
    def _forges_programs(self) -> list[str]:
        paths = (path for top in _FORGES_OWN for path, _ in self._tree.walk(top.rstrip("/")))
        return [x for x in paths if not x.endswith(_TEXT_OR_DATA) and "/actions/" not in x]

    def _follow(self, path: str) -> str | None:
        """The file, submodule or folder that a path leads to. Each symlink on the way counts."""
        steps, done, links = path.split("/"), list[str](), 0
        while steps and links <= _MOST_LINKS:
            step = steps.pop(0)
            if step in ("", ".", ".."):
                done = done[:-1] if step == ".." else done
                continue
            here = "/".join([*done, step])
            item = self._tree.get(here)
            if item and item.mode == SYMLINK:
                self.files[here], links = item, links + 1
                steps[:0] = decode(self._tree.repo.objects.read(item.oid)).split("/")
            elif item:
                return here
            elif self._tree.has_folder(here):
                done.append(step)
            else:
                return None
        return None if steps else "/".join(done)


def _is_yaml(path: str) -> bool:
    return path.lower().endswith((".yml", ".yaml"))


def _is_script(path: str, item: Item) -> bool:
    return item.mode in (EXECUTABLE, SYMLINK) or bool(_SCRIPT.search(path))
