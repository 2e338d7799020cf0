import ast
import re
import shutil
import sys
from graphlib import TopologicalSorter
from pkgutil import resolve_name
from typing import get_args

from harness import FORK, ROOT, series

from fork.capabilities import NAMES, Hook, all_capabilities

# Each row may import only from itself and the rows above. A module belongs to the row with the
# longest prefix of its name, and a capability's `__init__` to "capabilities".
LAYERS = [
    "findings wording commands urls posix paths patterns parsing trailers upstream.tag_names",
    "git http package_index shell lock lifetime ledger.format manifests output capabilities",
    "layout upstream config equation patches.format tree upstreams unfinished waivers",
    "criteria rerere merge checkout check plan carry workspace ledger gate regenerate versions "
    "patches pins audit wheels advisories",
    "sync init report",
    "review",
    "bot",
    "cli",
]


FILES = {
    ".".join(file.relative_to(ROOT / "fork").with_suffix("").parts).removesuffix(".__init__"): file
    for file in (ROOT / "fork").rglob("*.py")
}
TREES = {module: ast.parse(file.read_text()) for module, file in FILES.items()}


def imported_by(node):
    if isinstance(node, ast.ImportFrom):
        names = [f"{node.module}.{alias.name}" for alias in node.names]
        return [x if x.removeprefix("fork.") in FILES else node.module for x in names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


IMPORTS = {
    m: {x for node in ast.walk(tree) for x in imported_by(node)} for m, tree in TREES.items()
}
GRAPH = {m: {x[5:] for x in names if x.startswith("fork.")} for m, names in IMPORTS.items()}


def importers(library):
    return {m for m, names in IMPORTS.items() if any(x.split(".")[0] == library for x in names)}


def layer_of(module):
    if module.endswith(".command"):
        return len(LAYERS) - 1
    name = "capabilities" if module in NAMES else module
    rows = [(x, row) for row, text in enumerate(LAYERS) for x in text.split()]
    return max((len(x), row) for x, row in rows if f"{name}.".startswith(f"{x}."))[1]


def test_imports_point_one_way():
    assert [(a, b) for a in GRAPH for b in GRAPH[a] if layer_of(b) > layer_of(a)] == []
    TopologicalSorter(GRAPH).prepare()  # which raises on a circle


def test_imports_stand_at_the_top():
    """But for three libraries that are slow to load, and that few runs need."""
    assert {
        module
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if imported_by(node) and node not in tree.body
    } == {"output.text", "lifetime", "criteria.judge", "upstream.rewrite"}


def test_each_library_has_its_one_door():
    assert importers("git") == {"git.process"}
    assert importers("jinja2") == {"report.html"}
    assert importers("requests") == {"http"}
    assert importers("rich") == {"output.text", "output.terminal"}
    assert importers("signal") | importers("select") | importers("fcntl") == {"posix"}
    assert {layer_of(module) for module in importers("click")} == {len(LAYERS) - 1}


def test_only_the_git_package_runs_git():
    assert [
        (module, node.lineno)
        for module, tree in TREES.items()
        if not module.startswith("git.")
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and node.attr in ("git", "git_in")
    ] == []


def test_every_hook_names_a_function():
    named = [getattr(each, hook) for each in all_capabilities() for hook in get_args(Hook)]
    assert all(callable(resolve_name(name)) for name in named if name)


def test_verbs_and_capabilities_load_when_used(repo):
    def loaded(*args):
        trace = repo.spawn("-v", FORK, *args, program=sys.executable).err
        return set(re.findall(r"import '([\w.]+)'", trace))

    hooks = {"patches.sync", "pins.sync", "versions.sync", "regenerate.run", "gate.run"}
    unused = {
        "rich",
        "jinja2",
        "requests",
        "regex",
        "packaging.requirements",
        *(f"fork.{name}" for name in hooks),
    }
    assert loaded("check") & {"fork.check.proof", "fork.plan", *unused} == {"fork.check.proof"}
    assert loaded("sync", "v2.0.0") & {"fork.plan", *unused} == {"fork.plan"}
    assert loaded("--help") & {"fork.cli.main", "git", *unused} == {"fork.cli.main"}


def test_the_number_of_git_processes_does_not_follow_the_divergence(world, tmp_path):
    world.release({f"gone/{n}": "x" for n in range(40)}, "v1.1.0")
    world.release({"x": "x"})
    calls = []
    for size in (1, 40):
        files = {f"gone/{n}": None for n in range(size)} | {
            f"ours{n}/x.sh": "x" for n in range(size)
        }
        ledger = "".join(
            f"del gone/{n} permanent r\nadd ours{n}/ permanent r\n" for n in range(size)
        )
        repo = world.fork(files, ledger, tag="v1.1.0")
        repo.spawn("sync", "v2.0.0", env={"GIT_TRACE": str(tmp_path / f"trace{size}")})
        calls.append((tmp_path / f"trace{size}").read_text().count("built-in: git"))
        shutil.rmtree(repo.path)
    assert calls[0] == calls[1] > 0


def test_nor_does_that_of_a_report(world, tmp_path):
    world.release({f"src/{n}": "x\nx2\n" for n in range(40)}, "v1.1.0")
    calls = []
    for size in (1, 40):
        files = {f"ours{n}": "x" for n in range(size)}
        patches = series(**{f"p{n}": world.diff({f"src/{n}": "ours\nx2\n"}) for n in range(size)})
        repo = world.fork(
            files | patches, "".join(f"add {path} permanent r\n" for path in files), tag="v1.1.0"
        )
        repo.fork("check")
        repo.spawn("report", env={"GIT_TRACE": str(tmp_path / f"trace{size}")})
        calls.append((tmp_path / f"trace{size}").read_text().count("built-in: git"))
        shutil.rmtree(repo.path)
    assert calls[0] == calls[1] > 0
