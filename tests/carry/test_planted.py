"""Random merges. A right resolution passes, and the same with one loss planted in it never does."""

import random

from conftest import EXAMPLES
from harness import Repo

from fork.carry.trees import Move, judge_move
from fork.git.repository import Repository
from fork.git.trees import EditedTree, Tree

FILES = EXAMPLES or 300
IDIOMS = ["}", "", "\treturn nil", "\tif err != nil {", "\t\treturn err", "\t}"]
SIDES = ("fork", "upstream")


def code(rng, size):
    def word():
        return "".join(rng.choices("abcdefghijklmnop", k=6))

    return [f"\t{word()} := {word()}(ctx, {rng.choice(['a', 'b'])})" for _ in range(size)]


def among_idioms(rng, lines):
    return [x for line in lines for x in [*rng.choices(IDIOMS, k=rng.randrange(2)), line]]


def changed(rng, old):
    new = among_idioms(rng, code(rng, rng.randint(1, 4)))
    return rng.choice([new, [], [*old, *new], [*new, *old], ["\t" + line for line in old]])


def scenario(rng):
    """A file as stretches, each with its base, fork, upstream and right versions, and its owner."""
    stretches, owners = [], [*SIDES, "both", "conflict", *rng.choices([*SIDES, "conflict"], k=3)]
    for owner in rng.sample(owners, len(owners)):
        same = [*code(rng, 1), *among_idioms(rng, code(rng, rng.randrange(3)))]
        old = code(rng, rng.randint(1, 3))
        one = changed(rng, old)
        if owner == "conflict":
            one, two = code(rng, 2), code(rng, 2)
            versions = [old, one, two, rng.choice([one, two, one + two, code(rng, 3)])]
        else:
            versions = [old, *(one if owner in (side, "both") else old for side in SIDES), one]
        stretches += [([same] * 4, None), (versions, owner)]
    return [*stretches, ([code(rng, 1)] * 4, None)]


def text(stretches, version, undone=None):
    chosen = (each[0 if n == undone else version] for n, (each, _) in enumerate(stretches))
    return "".join(f"{line}\n" for lines in chosen for line in lines)


def test_every_planted_loss_is_caught_and_nothing_else(tmp_path):
    rng, trees, wanted = random.Random(1), [{} for _ in range(5)], {}
    for name in map(str, range(FILES)):
        stretches = scenario(rng)
        victim = rng.choice([n for n, (_, x) in enumerate(stretches) if x in (*SIDES, "both")])
        texts = [*(text(stretches, version) for version in range(4)), text(stretches, 3, victim)]
        for tree, content in zip(trees, texts, strict=True):
            tree[name] = content
        wanted[name] = {"fork" if stretches[victim][1] == "fork" else "upstream"}
    plain = Repo.create(tmp_path / "repo")
    commits = [plain.commit(files) for files in trees]
    repo = Repository(str(plain.path))
    base, fork, upstream, right, planted = (Tree.of(repo, commit) for commit in commits)

    def faults(result):
        move = Move(base, base.changes_to(fork), upstream, EditedTree(result, {}), list(wanted))
        return {
            file.path: {x.kind for x in found.faults} for file, found in judge_move(move).items()
        }

    try:
        assert {name: kinds for name, kinds in faults(right).items() if kinds} == {}
        assert faults(planted) == wanted
    finally:
        repo.close()
