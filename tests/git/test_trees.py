"""Git lists many folders at once, and must agree with our own reading of them."""

import random
from contextlib import closing

import pytest
from conftest import EXAMPLES
from harness import Link, Repo

from fork.git.process import Runner
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.paths import parents

FIRST = random.randrange(1 << 30) if EXAMPLES else 0
NAMES = ["a", "A", "a b", "a.b", "ab", "*", ":x", "-r", "é", "\udcff", "new\nline", "[a]", "a\\"]


@pytest.mark.parametrize("number", range(EXAMPLES or 3))
def test_git_and_our_reading_agree_on_many_folders(tmp_path, number):
    print("seed", FIRST + number)
    rng, files = random.Random(FIRST + number), {}
    for _ in range(200):
        folder = "/".join(rng.choices(NAMES, k=rng.randint(1, 3)))
        name = rng.choice([".gitattributes", "file", "File"])
        files[f"{folder}/{name}"] = Link("x") if name == "file" else f"# {len(files)}\n"
    made = Repo.create(tmp_path / "repo")
    made.commit(files | {".gitattributes": "# top\n"})
    folders = sorted({folder for path in files for folder in parents(path)})
    asked = ["", "absent", min(files), *rng.sample(folders, 60)]
    with closing(Repository(str(made.path))) as repo:
        tree = Tree.of(repo, made.head)
        listed = tree.names_in(asked)
        assert {x: sorted(listed[x]) for x in asked} == {x: sorted(tree.names(x)) for x in asked}
        paths = [f"{folder}/.gitattributes".removeprefix("/") for folder in asked]
        assert sorted(tree.blobs_at(paths)) == sorted(x.oid for x in tree.items_at(paths).values())


def test_a_case_collision_among_many_new_folders(world):
    repo = world.fork()
    world.release({f"new/{n}/file": "x" for n in range(60)} | {"new/7/FILE": "x"})
    assert repo.ask("sync", "v2.0.0").found("warning") == [("case-collision", "new/7/file")]


def test_git_may_answer_before_it_has_read_its_input(world):
    head = world.upstream.git("rev-parse", "HEAD").strip()
    asked = f"{head}\n".encode() * 20_000
    answer = Runner(str(world.upstream.path)).stream_records(
        "cat-file", "--batch-check", stdin=asked, end="\n"
    )
    assert sum(line.startswith(head) for line in answer) == 20_000
