"""Random series and releases, against `git cherry-pick` and `git apply`."""

import random
import re
import subprocess

import pytest
from conftest import EXAMPLES
from harness import Link, Program, World, exported, numbered, outcomes, series

from fork.git.repository import Repository
from fork.git.trees import EditedTree, Tree
from fork.patches.apply import SEARCHES_WORTH_AN_INDEX, Applier, Blocks, try_patch
from fork.patches.format.patch import Patch
from fork.paths import Places

FIRST = random.randrange(1 << 30) if EXAMPLES else 0
NAMES = ["a", "b", "c d", "lib/e", "lib/f", "pkg/e", "pkg/sub/g", "é"]
ODD_LINES = ["++ b/x", "-- a/x", "@@ -1 +1 @@", "", "\\ x", "\tindented", "}"]


def new_line(rng):
    return rng.choice([*ODD_LINES, *(f"new {rng.randrange(6)}" for _ in range(9))])


def new_file(rng):
    kind = rng.choice(["plain"] * 3 + ["repeated"] * 3 + ["similar"] * 2 + ["binary", "link"])
    if kind == "binary":
        return b"\0" + rng.randbytes(4)
    if kind == "link":
        return Link(rng.choice("xyz"))
    word = "alike" if kind == "similar" else f"file {rng.randrange(999)}"
    lines = [f"{word} line {n}" for n in range(rng.randint(1, 24))]
    if kind == "repeated":
        block = ["def f():", "    x = 1", "    y = 2", "    return x", ""][: rng.randint(2, 5)]
        lines = [line for n in range(6) for line in [f"# {n}"] * rng.randint(0, 1) + block]
    end = rng.choice(["\n"] * 4 + ["\r\n"])
    return end.join(lines) + rng.choice([end] * 4 + [""])


def edited(rng, content):
    if isinstance(content, bytes | Link):
        return Link(content + "x") if isinstance(content, Link) else content + rng.randbytes(1)
    lines, end = content.splitlines(keepends=True), "\r\n" if "\r" in content else "\n"
    at, other = rng.randint(0, len(lines)), rng.randint(0, len(lines))
    added = rng.choice([[], [new_line(rng) + end], [new_line(rng) + end], lines[other : other + 5]])
    lines[at : at + rng.choice([0, 1, 1, 2])] = added
    return type(content)("".join(lines))


def changed(rng, files, times):
    files = dict(files)
    for _ in range(times):
        path = rng.choice(sorted(files))
        free = rng.choice([name for name in [*NAMES, "a/in", "lib", "z"] if name not in files])
        verbs = ["edit"] * 12 + ["rename"] * 2 + ["add", "delete", "mode", "replace", "folder"]
        after = dict(files)
        match rng.choice(verbs):
            case "edit":
                after[path] = edited(rng, files[path])
            case "rename":
                after[free] = rng.choice([after.pop(path), edited(rng, files[path])])
            case "add":
                after[free] = new_file(rng)
            case "delete":
                del after[path]
            case "mode" if type(files[path]) in (str, Program):
                after[path] = (Program if type(files[path]) is str else "".join)(files[path])
            case "replace":
                after[path] = new_file(rng)
            case "folder":
                after = {p.replace("lib/", "moved/"): content for p, content in files.items()}
        has_clash = any(q.startswith(p + "/") for p in after for q in after)
        if 0 < len(after) < 9 and not has_clash:
            files = after
    return files


def commit_files(repo, before, after, **options):
    return repo.commit(dict.fromkeys(before.keys() - after.keys()) | after, **options)


def random_series(rng, world, files, *flags):
    """Commits on upstream's v1.0.0, and their diffs."""
    commits, patches = [], []
    for _ in range(rng.randint(1, 3)):
        after = changed(rng, files, rng.randint(1, 2))
        commit, files = commit_files(world.upstream, files, after), after
        command = ["git", "diff", "--binary", *flags, f"{commit}^", commit]
        if patch := subprocess.check_output(command, cwd=world.upstream.path):
            commits.append(commit)
            patches.append(patch)
    return commits, patches, files


def start(tmp_path, seed):
    rng = random.Random(seed)
    files = {name: new_file(rng) for name in rng.sample(NAMES, rng.randint(1, 5))}
    return rng, files, World(tmp_path, files)


@pytest.mark.parametrize("number", range(EXAMPLES or 16))
def test_a_sync_gives_what_cherry_picks_give(tmp_path, number, record_property):
    print("seed", FIRST + number)
    rng, old, world = start(tmp_path, FIRST + number)
    upstream, is_applied = world.upstream, number % 2
    commits, patches, top = random_series(rng, world, old, rng.choice(["-M", "--no-renames"]))
    upstream.git("reset", "-q", "--hard", "v1.0.0")
    files = series(**{f"p{n}": patch for n, patch in enumerate(patches)})
    files |= (dict.fromkeys(old.keys() - top.keys()) | top) if is_applied else {}
    repo = world.fork(files, config="patches: applied\n" * is_applied)

    # Now and then upstream takes the whole series, and goes on from there.
    new = changed(
        rng, *((top, rng.randint(0, 1)) if rng.random() < 0.15 else (old, rng.randint(1, 3)))
    )
    commit_files(upstream, old, new, tag="v2.0.0")
    stop = None
    for position, commit in enumerate(commits):
        picking = ["git", "cherry-pick", "--keep-redundant-commits", commit]
        if subprocess.run(picking, cwd=upstream.path, capture_output=True).returncode:
            stop = position
            break

    result = repo.ask("sync", "v2.0.0", "--dry-run", code=None)
    fates = result.json["patches"]
    if stop is None:
        record_property("outcome", "clean")
        assert result.code == 0, result.text
        repo.fork("sync", "v2.0.0")
        assert repo.ask("export", "--ref", "x").json["tree"] == upstream.git("rev-parse", "HEAD:")
        if is_applied:
            assert {p: i for p, i in repo.tree().items() if "fork/" not in p} == upstream.tree()
    elif fates[stop]["outcome"] == "dropped":
        record_property("outcome", "absorbed")
        [later] = [n for n in range(len(commits)) if f"p{n}.patch" in fates[stop]["reason"]]
        assert_upstream_has(upstream, commits[stop], commits[later])
    else:
        record_property("outcome", "conflict")
        assert [each["outcome"] for each in fates].index("conflicting") == stop
        assert "patch-conflict" in repo.refuses("sync", "v2.0.0").rules()
        [folder] = (repo.path / ".git/fork/worktrees").iterdir()
        assert stages(repo, folder) == stages(upstream, upstream.path)


def assert_upstream_has(upstream, first, last):
    """On the files of the first commit, picking all up to the last as one changes nothing."""
    paths = upstream.git("diff", "--name-only", "--no-renames", "-z", f"{first}^", first)
    upstream.git("reset", "-q", "--hard")
    squashed = upstream.git("commit-tree", "-p", f"{first}^", "-m", "Squashed", f"{last}:")
    upstream.git("cherry-pick", "--no-commit", squashed, check=False)
    assert upstream.git("status", "--porcelain", "--", *paths.split("\0")[:-1]) == ""


def stages(repo, folder):
    """Less the names of the sides, which git puts in paths that make way, and in inner markers."""
    found = []
    for record in repo.git("-C", folder, "ls-files", "-z", "--unmerged").split("\0")[:-1]:
        mode, oid, place = record.partition("~")[0].split(" ", 2)
        found.append((place, mode, re.sub(r"([<>]{8}) .*", r"\1", repo.git("cat-file", "-p", oid))))
    return sorted(found)


@pytest.mark.parametrize("number", range(EXAMPLES or 12))
def test_applying_in_memory_gives_what_git_apply_gives(tmp_path, number):
    print("seed", FIRST + number)
    rng, old, world = start(tmp_path, FIRST + number)
    commits, patches, _ = random_series(rng, world, old, f"-U{rng.randint(0, 3)}", "--no-renames")
    world.upstream.git("reset", "-q", "--hard", "v1.0.0")
    commits += ["v1.0.0", commit_files(world.upstream, old, changed(rng, old, 2))]
    repo = Repository(str(world.upstream.path))
    for commit in commits:
        state = EditedTree(Tree.of(repo, repo.resolve(commit)), {})
        for patch in (Patch("p", content, Places()) for content in patches):
            ours, gits = Applier(repo).apply(state, patch), try_patch(state, patch)
            assert (ours is None) == (gits is None)
            assert state.plus(ours or {}) == state.plus(gits or {})
    repo.close()


@pytest.mark.parametrize("number", range(EXAMPLES or 5))
def test_a_long_chain_on_one_file_gives_what_git_gives(tmp_path, number, record_property):
    print("seed", FIRST + number)
    rng = random.Random(FIRST + number)
    text = "".join(rng.choice([f"line {n}\n"] * 5 + ["}\n", "\n"]) for n in range(300))
    world = World(tmp_path, {"file": text})
    upstream, ours, patches = world.upstream, text, []
    while len(patches) < 10:
        if (after := edited(rng, ours)) != ours:
            patches.append(world.diff({"file": after}))
            upstream.commit({"file": (ours := after)})
    top = upstream.head
    upstream.git("reset", "-q", "--hard", "v1.0.0")
    repo = world.fork(series(**{f"p{n}": patch for n, patch in enumerate(patches)}))
    world.release({"file": edited(rng, edited(rng, edited(rng, text)))})

    def result_of(*command):
        done = subprocess.run(["git", *command], cwd=upstream.path, capture_output=True)
        tree = None if done.returncode else upstream.git("rev-parse", "HEAD:")
        upstream.git("cherry-pick", "--quit", check=False)
        upstream.git("reset", "-q", "--hard", "v2.0.0")
        return tree

    picked = result_of("cherry-pick", "--keep-redundant-commits", f"v1.0.0..{top}")
    merged = result_of("merge", "--no-edit", top)
    is_clean = repo.ask("sync", "v2.0.0", code=None).code == 0
    record_property("outcome", (is_clean, bool(picked), picked == merged))
    if is_clean:  # where the picks conflict, a patch may also be absorbed as a later one amends it
        assert exported(repo) in (picked, merged) or not (picked or merged)
    else:
        assert picked is None


@pytest.mark.parametrize("number", range(EXAMPLES or 30))
def test_the_index_of_lines_finds_what_a_scan_finds(number):
    rng = random.Random(FIRST + number)
    content = "".join(rng.choices(["a\n", "b\n", "ab\n", "\n", "a\r\n", "a"], k=40)).encode()
    blocks = Blocks(content)
    for _ in range(SEARCHES_WORTH_AN_INDEX + 100):
        block = content[(start := rng.randrange(len(content))) : start + rng.randint(1, 8)]
        starts = [0, *(found.end() for found in re.finditer(b"\n", content))]
        assert list(blocks.places(block)) == [at for at in starts if content.startswith(block, at)]


def test_a_change_that_a_later_patch_takes_back_does_not_land_on_a_look_alike(tmp_path):
    body = "  lock()\n  x = 1\n  unlock()\n"
    text = f"def f():\n  a\n{body}  b\n{numbered('m', 9)}def g():\n  c\n{body}{numbered('l', 80)}"
    world, versions = World(tmp_path, {"file": text}), [text.replace("x = 1", "x = 2", 1)]
    for n in range(10, 80, 10):
        versions.append(versions[-1].replace(f"l line {n}\n", f"ours {n}\n"))
    patches = {}
    for number, version in enumerate([*versions, versions[-1].replace("x = 2", "x = 1")]):
        patches[f"p{number}"] = world.diff({"file": version})
        world.upstream.commit({"file": version})
    world.upstream.git("reset", "-q", "--hard", "v1.0.0")
    repo = world.fork(series(**patches))
    world.release({"file": text.replace("x = 1", "x = 9", 1)})
    assert outcomes(repo.ask("sync", "v2.0.0", "--dry-run", code=1))["p0.patch"] == "conflicting"


def functions(**bodies):
    return "".join(
        f"{name}() {{\n" + "".join(f"\t{x}();\n" for x in body.split()) + "}\n\n"
        for name, body in bodies.items()
    )


def assert_many_hunks_merge_as_git_does(tmp_path, base, ours, theirs):
    world = World(tmp_path, {"file": base})
    repo, upstream = world.fork(series(p=world.diff({"file": ours}))), world.upstream
    change = upstream.commit({"file": ours})
    upstream.git("reset", "-q", "--hard", "v1.0.0")
    world.release({"file": theirs})
    picking = ["git", "cherry-pick", "--keep-redundant-commits", change]
    code = subprocess.run(picking, cwd=upstream.path, capture_output=True).returncode
    repo.fork("sync", "v2.0.0", code=code)
    if code == 0:
        assert exported(repo) == upstream.git("rev-parse", "HEAD:")


@pytest.mark.parametrize("number", range(EXAMPLES or 6))
def test_a_patch_of_many_hunks_gives_what_a_cherry_pick_gives(tmp_path, number):
    print("seed", FIRST + number)
    rng = random.Random(FIRST + number)
    words = ["lock", "check", "work", "unlock", "log", "a", "b", "c"]
    base = {f"f{n}": rng.sample(words, rng.randint(2, 6)) for n in range(rng.randint(3, 9))}

    def version(new_word, edits, order):
        bodies = {name: list(base[name]) for name in order}
        for body in rng.sample(list(bodies.values()), edits):
            at = rng.randrange(len(body))
            body[at : at + rng.randint(0, 1)] = [new_word] * rng.randint(0, 1)
        return functions(**{name: " ".join(body) for name, body in bodies.items()})

    order, ours = list(base), ""
    moved, word = rng.sample(order, len(order)), rng.choice(["ours", "ours", "log"])
    while ours in ("", version("", 0, order)):
        ours = version(word, rng.randint(1, 3), moved if number % 3 == 1 else order)
    sides = version("", 0, order), ours, version("theirs", 2, moved if number % 3 == 2 else order)
    assert_many_hunks_merge_as_git_does(tmp_path, *sides)


def test_one_of_many_hunks_does_not_follow_a_look_alike(tmp_path):
    get, put, last = "check unlock log", "lock check work unlock", "lock work unlock"
    base = functions(get=get, put=f"{put} log", last=last)
    ours = functions(get=get, put=f"{put} OURS log", last=last)
    theirs = functions(put=put, get=get, last="lock unlock")
    assert_many_hunks_merge_as_git_does(tmp_path, base, ours, theirs)


@pytest.mark.parametrize("attributes", ["", "file -merge\n"])
def test_many_hunks_merge_unless_the_file_is_not_merged_by_lines(tmp_path, attributes):
    lines = [f"line {n}\n" for n in range(201)]
    ours = [f"ours {n}\n" if n % 10 == 0 else line for n, line in enumerate(lines)]
    world = World(tmp_path, {"file": "".join(lines), ".gitattributes": attributes})
    repo = world.fork(series(p=world.diff({"file": "".join(ours)})))
    lines[12] = ours[12] = "theirs\n"
    world.release({"file": "".join(lines)})
    result = repo.fork("sync", "v2.0.0", code=1 if attributes else 0)
    if attributes:
        assert "patch-conflict" in result.err
    else:
        assert repo.git("show", f"{exported(repo)}:file") + "\n" == "".join(ours)
