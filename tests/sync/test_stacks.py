"""`history: rebase`: the fork stays upstream's tag plus its own commits."""

import random
import shutil
import subprocess

import pytest
from conftest import EXAMPLES
from harness import CONFIG, LEDGER, LOCK, World, entries, numbered, pinned, waiting_in
from killing import past_stale_locks, smudge_with

APP, LIB = "src/app.py", "src/lib.py"
REBASE = "history: rebase\n"
EVERYTHING = "edit ** permanent our commits\nadd ours/ permanent our commits\n"
FACTS = "--format=%an <%ae> %ad%n%B"


def stacked(world, *commits, ledger=EVERYTHING, **options):
    repo = world.fork(ledger=ledger, config=REBASE, **options)
    for subject, files in commits:
        repo.commit(files, subject)
    return repo


def subjects(world, repo, tag="v2.0.0", tip="HEAD"):
    """Of a stack that is one line on the tag, less the adoption and the sync's commit."""
    base = world.upstream.resolve(f"refs/tags/{tag}")
    assert repo.git("merge-base", base, tip) == base
    assert not repo.git("rev-list", "--merges", f"{base}..{tip}")
    *own, last = repo.git("log", "--reverse", "--format=%s", f"{base}..{tip}").split("\n")
    assert last == f"Sync with upstream {tag}"
    return [each for each in own if each != "Adopt"]


def fates(result):
    return {each["subject"]: each["outcome"] for each in result.json["commits"]}


def test_commits_keep_their_author_date_and_message(world):
    repo = stacked(world, ("Add a script", {"ours/ship.sh": "true\n"}))
    repo.write({APP: numbered("app", l3="ours")})
    message = "Wait longer \xe9\n\n# Not a comment\n\nSigned-off-by: Ann <ann@example.org>\n"
    repo.git(
        "commit",
        "-qa",
        "--cleanup=verbatim",
        "-m",
        message,
        "--author=Ann <ann@example.org>",
        "--date=2020-02-03T04:05:06+0700",
    )
    repo.commit(message="An empty one")
    start, before = repo.head, repo.git("log", "-4", FACTS)
    world.release({APP: numbered("app", l20="new")})
    assert repo.ask("sync", "v2.0.0").json["carry"]["kept"] == 1
    assert repo.git("log", "-4", FACTS, "HEAD^") == before
    assert repo.git("show", "--name-only", "--format=", "HEAD") == LOCK
    assert (repo.read(APP), repo.is_clean()) == (numbered("app", l3="ours", l20="new"), True)
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    repo.fork("undo")
    assert (repo.head, repo.is_clean()) == (start, True)


def test_the_tools_commits_do_not_pile_up(world):
    repo = pinned(world, "release:v2.0.0", line="RUN a\n\n\nRUN pip install a {}\n", config=REBASE)
    world.release({"x": "2"})
    world.release({"x": "3"}, "v3.0.0")
    repo.fork("sync", "v2.0.0")
    repo.commit(
        {"fork/Dockerfile": repo.read("fork/Dockerfile").replace("RUN a", "RUN b")}, "Run b"
    )
    repo.fork("sync", "v3.0.0")
    assert subjects(world, repo, "v3.0.0") == ["Run b"]
    assert repo.read("fork/Dockerfile") == "RUN b\n\n\nRUN pip install a transformers\n"
    assert "transformers" not in repo.git("show", "-U0", "--format=", "HEAD^")


@pytest.mark.parametrize(
    ("message", "theirs", "fate"),
    [
        ("Mend it", "fix", "dropped"),
        ("UPSTREAM: <carry>: Mend it", "fix", "dropped"),
        ("UPSTREAM: <drop>: Mend it", "app line 3", "dropped"),
        ("UPSTREAM: 7: Mend it", "a better fix", "dropped"),
        ("Mend it\n\nUntil: pr:7", "a better fix", "dropped"),
        ("Mend it\n\n(cherry picked from commit FIX)", "a better fix", "dropped"),
        ("UPSTREAM: 8: Mend it", "a better fix", "conflicting"),
        ("UPSTREAM: <carry>: Mend it", "a better fix", "conflicting"),
        ("UPSTREAM: 7: Mend it", "app line 3", "kept"),
    ],
)
def test_a_commit_goes_on_the_same_proof_as_a_patch(world, message, theirs, fate):
    repo = stacked(world)
    fix = world.release({APP: numbered("app", l3=theirs), "x": "x"}, message="Mend it well (#7)")
    start = repo.commit({APP: numbered("app", l3="fix")}, message.replace("FIX", fix))
    plan = repo.ask("sync", "v2.0.0", "--dry-run", code=int(fate == "conflicting"))
    assert plan.json["commits"][-1]["outcome"] == fate
    if fate != "conflicting":
        repo.fork("sync", "v2.0.0")
        assert repo.read(APP) == numbered("app", l3="fix" if fate == "kept" else theirs)
        assert repo.ask("review", start).json["commits"][-1]["change"] == fate.replace(
            "kept", "same"
        )


def test_a_backport_onto_older_lines_goes_though_upstream_went_further(world):
    repo = stacked(world, ("UPSTREAM: 7: Bump", {APP: numbered("app", l3="go = 1.23.0")}))
    world.upstream.commit({APP: numbered("app", l3="go = 1.21.12")})
    world.upstream.commit({APP: numbered("app", l3="go = 1.23.0")}, "Update the build (#7)")
    world.release({APP: numbered("app", l3="go = 1.23.2")})
    assert fates(repo.ask("sync", "v2.0.0"))["UPSTREAM: 7: Bump"] == "dropped"


def test_what_builds_on_a_conflict_is_not_called_one(world):
    repo = stacked(
        world,
        ("First", {APP: numbered("app", l3="ours"), "ours/a": "1\n"}),
        ("Second", {"ours/a": "2\n"}),
        ("Third", {"ours/a": "3\n", LIB: numbered("lib", l3="ours")}),
    )
    world.release({APP: numbered("app", l3="theirs"), LIB: numbered("lib", l3="theirs")})
    plan = repo.ask("sync", "v2.0.0", "--dry-run", code=1)
    assert list(fates(plan).values())[-3:] == ["conflicting", "waiting", "conflicting"]
    assert plan.rules("error") == ["commit-conflict"] * 2


@pytest.mark.parametrize("flags", [[], ["--squash"]])
def test_a_file_that_the_fork_has_moved(world, flags):
    ledger = f"del {LIB} permanent moved\nadd ours/ permanent moved\n"
    repo = stacked(world, ("Move", {LIB: None, "ours/lib.py": numbered("lib")}), ledger=ledger)
    fix = world.release({LIB: numbered("lib", l20="fix")})
    warnings = repo.ask("sync", "v2.0.0", *flags).found("warning")
    assert warnings == ([("copy-left-behind", "ours/lib.py")] if flags else [])
    assert ("fix" in repo.read("ours/lib.py"), repo.has(LIB)) == (not flags, False)
    [answer] = repo.ask("contains", "HEAD", fix, code=len(flags)).json["results"]
    assert answer["verdict"] == ("unmet" if flags else "met")


def test_what_stays_of_a_dropped_commit_is_named(world):
    repo = stacked(
        world, ("UPSTREAM: <drop>: Remove", {LIB: None}), ledger=f"del {LIB} permanent x\n"
    )
    world.release({"x": "x"})
    [warning] = repo.ask("sync", "v2.0.0").json["findings"]
    assert f"its change to {LIB} stays" in warning["message"]


def test_it_stays_where_upstream_has_only_part_of_it(world):
    files = {APP: numbered("app", l3="fix"), "ours/test": "x"}
    repo = stacked(world, ("UPSTREAM: 7: Mend it", files))
    world.release({APP: numbered("app", l3="a better fix")}, message="Mend it (#7)")
    assert "upstream lacks its change to ours/test" in repo.refuses("sync", "v2.0.0").err


@pytest.mark.parametrize("flags", [[], ["--in-place"], ["--branch", "next"]])
def test_a_conflict_is_resolved_in_its_commit(world, flags):
    repo = stacked(
        world,
        ("First", {APP: numbered("app", l3="ours", l15="more")}),
        ("Second", {LIB: numbered("lib", l3="ours"), "ours/second": "2"}),
        ("Third", {"ours/third": "3"}),
    )
    start = repo.head
    world.release({APP: numbered("app", l3="theirs"), LIB: numbered("lib", l3="theirs")})
    [conflict] = repo.ask("sync", "v2.0.0", *flags, code=1).json["conflicts"]
    assert (conflict["reason"], conflict["fork_commits"][0]["subject"]) == ("First", "First")
    there = repo if "--in-place" in flags else waiting_in(repo)
    assert (there.has("ours/third"), "First" in there.git("log", "--merge")) == (False, True)
    there.commit({APP: numbered("app", l3="both")})
    assert ("edit-lost", APP) in repo.refuses("sync", "--continue").found()
    there.commit({APP: numbered("app", l3="both", l15="more"), "ours/helper": "h"})
    assert repo.ask("sync", "--continue", code=1).json["conflicts"][0]["reason"] == "Second"
    result = repo.ask("sync", "--skip")
    tip = result.json["commit"]
    assert subjects(world, repo, tip=tip) == ["First", "Third"]
    assert repo.git("show", "--name-only", "--format=", f"{tip}~2").split() == ["ours/helper", APP]
    assert "ours/second" not in repo.tree(tip)
    changes = [each["change"] for each in repo.ask("review", start, tip).json["commits"]]
    assert changes == ["same", "changed", "dropped", "same"]


def test_a_resolution_is_reused(world):
    repo = stacked(world, ("First", {APP: numbered("app", l3="ours")}))
    world.release({APP: numbered("app", l3="theirs")})
    repo.fork("sync", "v2.0.0", code=1)
    waiting_in(repo).commit({APP: numbered("app", l3="both")})
    repo.fork("sync", "--continue")
    repo.fork("undo")
    assert repo.ask("sync", "v2.0.0").json["settled"][0]["how"] == "reused"


@pytest.mark.parametrize("conflicts", [False, True])
def test_merges_are_flattened_and_lose_nothing(world, conflicts):
    repo = stacked(world)
    repo.git("switch", "-qc", "topic")
    repo.commit({APP: numbered("app", l3="topic"), "ours/topic": "t"}, "Topic")
    repo.git("switch", "-q", "main")
    repo.commit({APP: numbered("app", **{"l3" if conflicts else "l9": "main"})}, "Main")
    repo.git("merge", "--no-commit", "topic", check=False)
    merged = numbered("app", l3="both") if conflicts else repo.read(APP)
    repo.commit({APP: merged, LIB: numbered("lib", l3="in the merge")}, "Merge topic")
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert subjects(world, repo) == ["Main", "Topic", "Merge topic"]
    assert (repo.read(APP), repo.read(LIB)) == (merged, numbered("lib", l3="in the merge"))
    assert repo.git("show", "--name-only", "--format=", "HEAD^") == LIB


@pytest.mark.parametrize("flags", [[], ["--squash"]])
def test_a_fork_that_merged_becomes_a_stack(world, flags):
    world.upstream.git("switch", "-qc", "release")
    world.release({"README.md": "release only"}, "v1.1.0", "Release-only")
    world.upstream.git("switch", "-q", "main")
    repo = world.fork(ledger=EVERYTHING, tag="v1.1.0")
    repo.commit({APP: numbered("app", l3="ours")}, "Early")
    world.release({APP: numbered("app", l20="new")})
    world.release({"x": "x"}, "v3.0.0")
    repo.fork("sync", "v2.0.0", *flags)
    repo.commit({"ours/late": "x"}, "Late")
    repo.fork("sync", "v3.0.0", "--rebase")
    assert subjects(world, repo, "v3.0.0") == ["Early", "Late"]
    world.assert_exact(repo, "v3.0.0", owned=[APP, "ours/late"])


def test_what_the_ledger_deletes_never_conflicts(world):
    world.release({"vendor/a": "1", "vendor/b": "1"}, "v1.1.0")
    commits = (
        ("Touch", {"vendor/a": "ours", "ours/x": "x"}),
        ("Unvendor", {"vendor/a": None, "vendor/b": None}),
    )
    repo = stacked(
        world,
        *commits,
        ledger="del vendor/ permanent big\nadd ours/ permanent ours\n",
        tag="v1.1.0",
    )
    world.release({"vendor/a": "2", "vendor/c": "2"})
    repo.fork("sync", "v2.0.0")
    assert subjects(world, repo) == ["Touch", "Unvendor"]
    assert not any(path.startswith("vendor/") for path in repo.tree("HEAD^"))


def test_the_ledger_follows_the_stack(world):
    ledger = f"edit {APP} permanent a\nedit {LIB} permanent b\n"
    ledger += "add one permanent c\nadd two permanent d\n"
    commits = [
        ("Edit", {APP: numbered("app", l3="ours")}),
        ("Backport", {LIB: numbered("lib", l3="fix"), "one": "same"}),
        ("Add", {"two": "ours\n"}),
    ]
    repo = stacked(world, *commits, ledger=ledger)
    world.release(
        {
            APP: None,
            "main.py": numbered("app"),
            LIB: numbered("lib", l3="fix"),
            "one": "same",
            "two": "theirs\n",
        }
    )
    repo.fork("sync", "v2.0.0", code=1)
    waiting_in(repo).commit({"two": "both\n"})
    assert fates(repo.ask("sync", "--continue")) == {
        "Adopt": "kept",
        "Edit": "kept",
        "Backport": "dropped",
        "Add": "resolved",
    }
    assert entries(repo) == ["edit main.py", "edit two"]
    repo.fork("check", "--strict")


def test_a_doubled_backport_stops_at_its_commit(world):
    block = "if refund:\n    count()\n    log()"
    repo = stacked(
        world,
        ("Backport", {APP: numbered("app", l8=f"app line 8\n{block}")}),
        ("Other", {"ours/x": "x"}),
    )
    world.release({APP: numbered("app", l16=f"app line 16\n{block}")})
    assert repo.refuses("sync", "v2.0.0").json["conflicts"][0]["reason"] == "Backport"
    repo.fork("sync", "--skip")
    assert subjects(world, repo) == ["Other"]


def test_a_rebase_by_hand_that_loses_a_commit(world):
    repo = stacked(world, ("Lost", {"ours/x": "x"}), ("Edit", {APP: numbered("app", l3="ours")}))
    start = repo.head
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    repo.git("rebase", "-q", "--onto", "HEAD~3", "HEAD~2")
    assert "1 commit of the stack is gone unexplained" in repo.fork("review", start).out
    assert repo.refuses("undo").rules() == ["later-work"]


def test_an_interrupted_rebase_can_be_given_up(world):
    repo = stacked(world, ("Edit", {APP: numbered("app", l3="ours")}))
    world.release({APP: numbered("app", l20="new"), "x": "x"})
    before = repo.state()
    smudge_with(repo, "kill -KILL 0; sleep 5")
    repo.spawn("sync", "v2.0.0")
    smudge_with(repo, "cat")
    past_stale_locks(repo, "sync", "--abort")
    assert repo.state() == before


def test_a_shallow_clone_fetches_the_stack(world):
    repo = stacked(world, ("One", {"ours/1": "1"}), ("Two", {"ours/2": "2"})).clone(
        "thin", "--depth=1"
    )
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert subjects(world, repo) == ["One", "Two"]


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_each_commit_is_signed_if_the_config_says_so(world, tmp_path):
    repo = stacked(world, ("One", {"ours/1": "1"}))
    before = repo.git("log", "-2", FACTS)
    subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", tmp_path / "key"], check=True)
    for name, value in (
        ("gpg.format", "ssh"),
        ("user.signingkey", tmp_path / "key"),
        ("commit.gpgsign", "true"),
    ):
        repo.git("config", name, value)
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert all("gpgsig" in repo.git("cat-file", "commit", f"HEAD~{n}") for n in range(3))
    assert repo.git("log", "-2", FACTS, "HEAD^") == before


def test_history_squash_and_its_overrides(world):
    repo = world.fork(config="history: squash\n")
    start = repo.head
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert repo.git("log", "-1", "--format=%P") == start
    repo.fork("sync", "v2.0.0", "--rebase", "--squash", code=2)


def test_a_stack_needs_upstreams_own_tree(world):
    repo = world.fork(config=f"  rewrite: [{{files: '**', find: app, replace: x}}]\n{REBASE}")
    assert repo.ask("check", code=2).found() == [("bad-config", CONFIG)]


def test_init_offers_it(world):
    repo = world.upstream.clone("plain", "--no-tags")
    repo.commit({APP: numbered("app", l3="ours")}, "Wait longer")
    repo.commit({"ship.sh": "true"}, "Ship it")
    flags = ("init", "--upstream", world.upstream.path)
    assert "suggest-rebase" in repo.ask(*flags).rules("note")
    repo.git("clean", "-qfd")
    assert "suggest-rebase" not in repo.ask(*flags, "--rebase").rules("note")
    assert (REBASE in repo.read(CONFIG), f"edit {APP} " in " ".join(repo.read(LEDGER).split())) == (
        True,
        True,
    )


@pytest.mark.parametrize("seed", range(EXAMPLES or 8))
def test_random_stacks_come_out_as_git_rebase_has_them(tmp_path, seed):
    rng, names = random.Random(seed), ["a", "b", "c", "d"]
    world = World(tmp_path, {name: numbered(name, 40) for name in names})

    def edit(repo, word, name=None):
        name = name or rng.choice([x for x in names if repo.has(x)])
        lines = repo.read(name).splitlines(True)
        place = rng.randrange(len(lines))
        lines[place : place + rng.randrange(2)] = [f"{word}\n"] * rng.randrange(1, 3)
        return {name: "".join(lines)}

    repo = stacked(world)
    for number in range(rng.randint(2, 6)):
        files = (
            edit(repo, f"ours{number}")
            if rng.random() < 0.7
            else {f"ours/{rng.randrange(2)}": f"{number}\n"}
        )
        repo.commit(files, f"Commit {number}")
        if number == 0 and rng.random() < 0.4 and files.keys() <= {*names}:
            world.upstream.commit(files, "The same, upstream")
    for number in range(3):
        world.upstream.commit(edit(world.upstream, f"theirs{number}"))
    new = world.release({"d": None, "moved": world.upstream.read("d")} if seed % 2 else {})

    plain = repo.clone("plain")
    plain.git("fetch", "-q", world.upstream.path, "v2.0.0")
    plain.git("rebase", "--reapply-cherry-picks", "--empty=drop", new, check=False)
    if plain.has(".git/rebase-merge"):
        stop = repo.refuses("sync", "v2.0.0").json["conflicts"]
        assert {x["path"] for x in stop} == set(
            plain.git("diff", "--name-only", "--diff-filter=U").split()
        )
        assert stop[0]["fork_commits"][0]["commit"] == plain.git("rev-parse", "REBASE_HEAD")
        return
    repo.fork("sync", "v2.0.0")
    facts = ("log", "--format=%T %an %ad %B")
    assert repo.git(*facts, f"{new}..HEAD^") == plain.git(*facts, f"{new}..HEAD")
