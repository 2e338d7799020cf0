import ast
import re
import shutil
import sys

from harness import FORK, ROOT, series

# Each may import only those before it.
LAYERS = [
    "model",
    "git",
    "core",
    "history",
    "criteria",
    "ledger",
    "versions",
    "audit",
    "wheels",
    "patches",
    "pins",
    "check",
    "build",
    "gate",
    "init",
    "declare",
    "export",
    "sync",
    "review",
    "forge",
    "propose",
    "status",
    "report",
    "output",
    "present",
    "commands",
    "cli",
]


def imports():
    for file in (ROOT / "fork").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in (
                    [node.module]
                    if isinstance(node, ast.ImportFrom)
                    else [a.name for a in node.names]
                ):
                    yield file.relative_to(ROOT / "fork").with_suffix("").parts, name.split(".")


def importers(library):
    return {"/".join(module) for module, name in imports() if name[0] == library}


def test_imports_point_one_way():
    assert [
        (module, name)
        for module, name in imports()
        if name[0] == "fork" and LAYERS.index(name[1]) > LAYERS.index(module[0])
    ] == []


def test_each_library_has_its_one_door():
    assert importers("git") == {"git/process"}
    assert importers("jinja2") == {"present/report_html"}
    assert importers("requests") == {"core/http"}
    assert importers("rich") == {"output/text", "output/wrapping"}
    assert {module.split("/")[0] for module in importers("click")} == {"cli", "commands"}


def test_only_the_git_package_runs_git():
    assert [
        (str(file), node.lineno)
        for file in (ROOT / "fork").rglob("*.py")
        if file.parent.name != "git"
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Attribute) and node.attr in ("git", "git_in")
    ] == []
    assert importers("subprocess") - {"core/shell", "pins/verify"} == {
        "git/process",
        "git/objects",
        "git/network",
    }


def test_the_model_does_no_io():
    for library in ("os", "pathlib", "subprocess", "sys"):
        assert not any(module.startswith("model/") for module in importers(library))


def test_what_start_up_imports(repo):
    def loaded(*args):
        trace = repo.spawn("-X", "importtime", FORK, *args, program=sys.executable).err
        return {line.rpartition("|")[2].strip() for line in trace.splitlines()}

    assert loaded("--help").isdisjoint({"git", "git.util", "yaml", "rich"})
    heavy = {"git.util", "git.repo", "rich", "packaging", "jinja2", "requests", "regex"}
    assert loaded("check") & heavy == {"git.util"}
    assert "jinja2" not in loaded("report")


def test_a_plain_sync_imports_no_step_that_it_does_not_take(repo):
    trace = repo.spawn("-v", FORK, "sync", "v2.0.0", program=sys.executable).err
    loaded = set(re.findall(r"import 'fork\.([\w.]+)'", trace))
    steps = {
        "patches.rebase",
        "pins.sync",
        "history.dropped",
        "sync.regenerate",
        "versions.rewrite",
    }
    assert loaded & {"sync.plan", *steps} == {"sync.plan"}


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
