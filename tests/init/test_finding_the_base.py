import math
import random

import pytest
from harness import CONFIG, LOCK, Repo, numbered

from fork.config import Config
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.init.finding_base import Distances
from fork.paths import Places
from fork.upstream.git_upstream import GitUpstream
from fork.urls import Url


def copy_of(world, commit, *, squashed):
    """A fork that edits one file and adds another."""
    repo = world.upstream.clone("fork", "--no-tags")
    repo.git("reset", "-q", "--hard", commit)
    if squashed:
        repo.git("checkout", "-q", "--orphan", "fresh")
    repo.commit({"ours": "ours", "src/app.py": repo.read("src/app.py") + "ours\n"})
    return repo


@pytest.fixture
def commits(world):
    """After v1.0.0. The third changes only the file that the fork edits."""
    edits = [{"a": "1"}, {"a": "2", "b": "2"}, {"src/app.py": numbered("app", l1="x")}, {"c": "4"}]
    return [world.upstream.commit(files) for files in edits]


@pytest.mark.parametrize("squashed", [False, True])
@pytest.mark.parametrize("place", [1, 2])
def test_follow_finds_the_commit(world, commits, place, squashed):
    repo = copy_of(world, commits[place], squashed=squashed)
    adopted = repo.ask("init", "--upstream", world.upstream.path, "--follow", "main").json
    assert adopted["base"] == {"tag": None, "branch": "main", "commit": commits[place]}
    assert repo.read(LOCK) == f"branch: main\ncommit: {commits[place]}\n"
    assert "  branch: main\n" in repo.read(CONFIG)
    repo.commit()
    repo.fork("check")
    assert repo.ask("init").json["written"] == []


def test_follow_sees_past_a_squashed_sync(world, commits):
    repo = copy_of(world, commits[0], squashed=False)
    repo.commit({"a": "2", "b": "2"}, "Sync, squashed")
    adopted = repo.ask("init", "--upstream", world.upstream.path, "--follow", "main").json
    assert adopted["base"]["commit"] == commits[1]


@pytest.mark.parametrize("squashed", [False, True])
@pytest.mark.parametrize("next_tag", [[], ["v1.1.0"]])
def test_a_fork_between_tags_is_told(world, commits, squashed, next_tag):
    for tag in next_tag:
        world.upstream.git("tag", tag)
    repo = copy_of(world, commits[1], squashed=squashed)
    result = repo.ask("init", "--upstream", world.upstream.path)
    assert result.rules("warning") == ["between-tags"]
    assert "--follow main" in result.out


def test_a_fork_on_a_tag_is_not(world, commits):
    repo = copy_of(world, world.upstream.git("rev-parse", "v1.0.0"), squashed=True)
    assert repo.ask("init", "--upstream", world.upstream.path).rules("warning") == []


def test_a_named_commit_and_a_wrong_branch(world, commits):
    repo = copy_of(world, commits[1], squashed=False)
    init = ("init", "--upstream", world.upstream.path)
    assert repo.refuses(*init, "--follow", "mian", code=2).rules() == ["unknown-branch"]
    assert repo.refuses(*init, "--base", repo.head).rules() == ["base-not-upstream"]
    assert repo.ask(*init, "--base", commits[1][:9]).json["base"]["commit"] == commits[1]
    assert "last_tag: v1.0.0" in repo.read(LOCK)
    repo.commit()
    repo.fork("check")


def test_many_tags_that_differ_only_deep_down(world):
    stream = "".join(
        f"commit refs/heads/main\ncommitter T <t@t> {n} +0000\ndata 0\n"
        + "from refs/heads/main^0\n" * (n == 0)
        + "".join(f"M 644 inline src/a/b/{name}\ndata 4\n{n:04}\n" for name in "xy")
        + f"reset refs/tags/b{n}\nfrom refs/heads/main\n"
        for n in range(150)
    )
    world.upstream.git("fast-import", "--quiet", stdin=stream.encode())
    repo = copy_of(world, world.upstream.git("rev-parse", "b40"), squashed=True)
    repo.commit({"src/a/b/ours": "ours"})
    assert repo.ask("init", "--upstream", world.upstream.path).json["base"]["tag"] == "b40"


def test_distances_are_gits(tmp_path):
    rng, repo, oids = random.Random(1), Repo.create(tmp_path / "trees"), []
    for _ in range(14):
        repo.git("read-tree", "--empty")
        paths = ["/".join(rng.choices("abc", k=rng.randint(1, 3))) for _ in range(12)]
        entries = [
            f"{rng.choice(['100644', '100755'])} {rng.choice('12') * 40}\t{p}\n" for p in paths
        ]
        repo.git("update-index", "--index-info", stdin="".join(entries).encode())
        oids.append(repo.git("write-tree", "--missing-ok"))
    opened = Repository(str(repo.path))
    trees = [Tree(opened, oid) for oid in oids]
    upstream = GitUpstream(opened, Url("unused"), Config(Places()))
    for ours in trees[:6]:
        distances = Distances(ours, upstream)
        for theirs in trees:
            exact, limit = len(ours.changes_to(theirs)), rng.randint(0, 12)
            assert min(distances.between(ours.oid, theirs.oid, limit), limit + 1) == min(
                exact, limit + 1
            )
            assert distances.between(ours.oid, theirs.oid, math.inf) == exact
    opened.close()


def files(folder, total, content):
    return {f"{folder}{n}.go": f"{content} {n}\n" for n in range(total)}


def adopted_on(world, repo):
    return repo.ask("init", "--upstream", world.upstream.path, "--edits", "ledger").json["base"]


@pytest.mark.parametrize("unwanted", ["vendor/", "src/test_"])
@pytest.mark.parametrize(
    ("history", "changed"),
    [("merged", 0), ("merged", 1), ("merged", 6), ("copied", 6), ("squashed", 6)],
)
def test_deleted_files_do_not_speak_for_an_earlier_release(world, unwanted, history, changed):
    world.release(files("src/", 40, "one") | files(unwanted, 3, "one"), "v1.1.0")
    world.release(files("src/", changed, "two") | files(unwanted, 20, "two"), "v1.2.0")
    repo = world.upstream.clone("fork", "--no-tags")
    world.release(files("src/", 9, "three"), "v1.3.0")
    if history == "copied":
        repo.git("checkout", "-q", "--orphan", "fresh")
    elif history == "squashed":
        repo.git("reset", "-q", "--soft", "HEAD~")
    repo.commit(dict.fromkeys(files(unwanted, 20, "")))
    assert adopted_on(world, repo)["tag"] == "v1.2.0"


@pytest.mark.parametrize(
    "change", [{"old": None}, {"new": "new"}, {"src/app.py": numbered("app", l1="x")}]
)
def test_a_small_release_that_was_squashed_in(world, change):
    world.release({"old": "old"}, "v1.1.0")
    repo = copy_of(world, world.release(change, "v1.2.0"), squashed=False)
    repo.git("reset", "-q", "--soft", "HEAD~2")
    repo.commit()
    assert adopted_on(world, repo)["tag"] == "v1.2.0"


def test_backports_do_not_move_the_base(world):
    repo, fix = world.upstream.clone("fork", "--no-tags"), files("src/", 6, "fixed")
    world.release(fix | files("feature/", 9, "new"))
    repo.commit(fix)
    assert adopted_on(world, repo)["tag"] == "v1.0.0"


@pytest.mark.parametrize(
    "tags", ["v1.5.0 v1.5 v1 stable", "v2.0.0 v2.0 v2", "1.5.0 v1.5", "v1.0.1 v1.7.8"]
)
def test_the_fullest_name_wins(world, tags):
    commit = world.upstream.commit({"a": "a"})
    for tag in tags.split():
        world.upstream.git("tag", tag)
    assert adopted_on(world, copy_of(world, commit, squashed=False))["tag"] == tags.split()[0]


@pytest.mark.parametrize("squashed", [False, True])
def test_a_fork_between_tags_stands_on_its_commit(world, commits, squashed):
    repo = copy_of(world, commits[1], squashed=squashed)
    assert adopted_on(world, repo)["commit"] == commits[1]
    assert "last_tag: v1.0.0" in repo.read(LOCK)
    repo.commit()
    world.upstream.git("tag", "v1.1.0")
    assert repo.ask("sync", "latest").json["new"]["tag"] == "v1.1.0"
