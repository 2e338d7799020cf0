"""Pull requests and ranges come in, a patch goes out, and `contains` knows what is carried."""

import pytest
from harness import CONFIG, built, edited, numbered, outcomes, series

APP, LIB = "src/app.py", "src/lib.py"
FIRST, SECOND = {APP: numbered("app", l3="first")}, {LIB: numbered("lib", l3="second")}


def request(world, *steps, start="v1.0.0", number=12):
    upstream = world.upstream
    upstream.git("checkout", "-q", start)
    oids = [upstream.commit(files, f"Part {n}\n\nWhy {n}.") for n, files in enumerate(steps, 1)]
    upstream.git("update-ref", f"refs/pull/{number}/head", "HEAD")
    upstream.git("checkout", "-q", "main")
    return oids


def adding(repo, *words):
    result = repo.ask("patches", "add", *words)
    repo.commit()
    return result


def test_a_request_is_carried_until_it_is_released(world):
    repo = world.fork()
    world.upstream.commit({"README.md": "later"}, "Not of the request")
    request(world, {APP: numbered("app", l3="draft")}, FIRST, SECOND, start="main^{}")
    assert "3 commits" in adding(repo, "pr:12").json["summary"]
    [patch] = repo.ask("patches").json["patches"]
    assert (patch["until"], patch["paths"]) == (["pr:12"], [APP, LIB])
    world.release({"x": "x"})
    assert set(outcomes(repo.ask("sync", "v2.0.0")).values()) == {"kept"}
    amended = {APP: numbered("app", l3="amended")}
    request(world, amended, start="refs/pull/12/head")
    world.release(amended | SECOND, "v3.0.0", "Both parts (#12)")
    assert set(outcomes(repo.ask("sync", "v3.0.0")).values()) == {"dropped"}


@pytest.mark.parametrize("config", ["", "patches: applied\n"])
def test_adding_it_again_takes_its_newer_head(world, config):
    repo = world.fork(config=config)
    request(world, FIRST, SECOND)
    adding(repo, "pr:12", "--name", "request")
    request(world, {APP: numbered("app", l25="other")}, number=13)
    adding(repo, "pr:13")
    assert "newest head" in adding(repo, "pr:12").json["summary"]
    request(world, {APP: numbered("app", l3="reworked\nlonger")})
    adding(repo, "pr:12")
    assert repo.ask("patches").json["patches"][0]["name"] == "request.patch"
    assert (built(repo, APP), built(repo, LIB)) == (
        numbered("app", l3="reworked\nlonger", l25="other"),
        numbered("lib"),
    )
    repo.fork("check", "--strict")


@pytest.mark.parametrize(("flags", "until"), [([], "pr:12"), (["--until", "pr:99"], "pr:99")])
def test_and_keeps_what_people_wrote_in_its_header(world, flags, until):
    repo, path = world.fork(), "fork/patches/request.patch"
    request(world, FIRST)
    adding(repo, "pr:12", "--name", "request")
    repo.commit({path: repo.read(path).replace("Until:", "Why: an outage\nUntil:")})
    request(world, FIRST, SECOND)
    adding(repo, "pr:12", *flags)
    [patch] = repo.ask("patches").json["patches"]
    assert (patch["until"], patch["paths"]) == ([until], [APP, LIB])
    assert "Why: an outage" in repo.read(path)
    assert "newest head" in adding(repo, "pr:12").json["summary"]


def test_a_request_that_may_be_for_another_branch_stops(world):
    repo = world.fork()
    world.upstream.git("switch", "-qc", "release")
    world.upstream.commit({"README.md": "unreleased"})
    request(world, FIRST, start="release^{}")
    [finding] = repo.refuses("patches", "add", "pr:12", code=3).json["findings"]
    adding(repo, finding["hint"].split("`")[1].split()[-1])
    assert repo.ask("patches").json["patches"][0]["paths"] == [APP]


def test_but_not_over_the_forks_own_changes_to_it(world):
    repo = world.fork(config="patches: applied\n")
    request(world, FIRST)
    adding(repo, "pr:12", "--name", "request")
    repo.write({APP: numbered("app", l3="first", l9="ours")})
    repo.fork("patches", "capture", "request")
    repo.commit()
    request(world, SECOND)
    assert repo.refuses("patches", "add", "pr:12").rules() == ["patch-conflict"]


def test_a_request_that_merged_its_target_or_was_merged(world):
    repo, upstream = world.fork(), world.upstream
    [first] = request(world, FIRST)
    upstream.commit({"README.md": "later"})
    upstream.git("checkout", "-q", first)
    upstream.git("merge", "-q", "--no-edit", "main")
    request(world, SECOND, start="HEAD")
    upstream.git(
        "merge", "-q", "--no-ff", "-m", "Merge pull request #12 from a/b", "refs/pull/12/head"
    )
    adding(repo, "pr:12")
    assert repo.ask("patches").json["patches"][0]["paths"] == [APP, LIB]


def test_a_request_for_a_release_branch(world):
    repo, upstream = world.fork(), world.upstream
    upstream.git("switch", "-qc", "release")
    upstream.commit({"README.md": "unreleased"})
    request(world, FIRST, start="release^{}")
    upstream.git("checkout", "-q", "release^{}")
    upstream.git("merge", "-q", "--no-ff", "--no-edit", "refs/pull/12/head")
    upstream.git("update-ref", "refs/pull/12/merge", "HEAD")
    upstream.git("checkout", "-q", "main")
    adding(repo, "pr:12")
    assert repo.ask("patches").json["patches"][0]["paths"] == [APP]


@pytest.mark.parametrize("source", ["pr:99", "v1.0.0..nothing", "v1.0.0..v1.0.0"])
def test_what_names_no_commits(world, source):
    world.fork().refuses("patches", "add", source, code=2)


def test_a_range(world):
    repo = world.fork()
    oids = [world.upstream.commit(FIRST, "One"), world.release(SECOND, message="Two")]
    adding(repo, "v1.0.0..v2.0.0")
    assert repo.ask("patches").json["patches"][0]["until"] == [f"commit:{oid}" for oid in oids]
    assert set(outcomes(repo.ask("sync", "v2.0.0")).values()) == {"dropped"}


@pytest.mark.parametrize(
    ("subject", "until", "fate"),
    [
        ("12: Fix", "pr:12", "kept"),
        ("<carry>: Ours", "permanent", "kept"),
        ("<drop>: For now", "<drop>", "dropped"),
    ],
)
def test_a_subject_is_a_criterion(world, subject, until, fate):
    repo = world.fork(
        series(one=f"Subject: [PATCH] UPSTREAM: {subject}\n\n".encode() + world.diff(FIRST))
    )
    assert repo.ask("patches").json["patches"][0]["until"] == [until]
    repo.fork("check", "--strict")
    world.release({"x": "x"})
    assert outcomes(repo.ask("sync", "v2.0.0")) == {"one.patch": fate}


MESSAGE = "Wait longer\n\nSlow peers were cut off.\n\nSigned-off-by: Ann <ann@example.org>"
MAIL = f"""From: Ann <ann@example.org>
Date: Mon, 3 Feb 2020 04:05:06 +0700
Subject: [PATCH] {MESSAGE}
Until: pr:1
---
"""


def test_a_patchs_commit_has_its_whole_message(world):
    repo = world.fork(series(one=MAIL.encode() + world.diff(FIRST)))
    assert repo.ask("export", "--ref", "refs/tags/v1.0.0-ours1").json["tag"] == "v1.0.0-ours1"
    message = repo.git("log", "-1", "--format=%B", "refs/tags/v1.0.0-ours1")
    assert message == f"{MESSAGE}\nUntil: pr:1\nFork-Patch: one.patch\n"
    assert repo.git("for-each-ref", "--format=%(refname)", "refs/heads") == "refs/heads/main"
    repo.refuses("export", "--ref", "refs/notes/x", code=2)
    folder = repo.ask("patches", "edit").json["worktree"]
    assert MESSAGE in repo.git("-C", folder, "log", "-1", "--format=%B")
    repo.git("-C", folder, "commit", "-q", "--amend")
    assert "nothing changed" in repo.fork("patches", "export").out


def test_a_patch_is_offered_on_upstreams_tip(world):
    repo = world.fork(series(zero=world.diff(SECOND), one=MAIL.encode() + world.diff(FIRST)))
    tip = world.upstream.commit({APP: None, "main.py": numbered("app", l20="later")})
    files = repo.files()
    result = repo.ask("patches", "offer", "one", "--branch", "up")
    assert (
        repo.git("log", "-1", "--format=%P %an %at%n%B", "up")
        == f"{tip} Ann 1580677506\n{MESSAGE}\n"
    )
    assert repo.git("diff", "--name-only", tip, "up") == "main.py"
    assert ("git push" in result.json["next"][0], "pr:NUMBER" in result.json["next"][1]) == (
        True,
        True,
    )
    assert (
        repo.ask("patches", "offer", "one", "--branch", "up").json["commit"]
        == result.json["commit"]
    )
    assert repo.refuses("patches", "offer", "zero", "--branch", "up").rules() == ["branch-exists"]
    assert repo.files() == files


@pytest.mark.parametrize(
    ("theirs", "rule"), [("first", "patch-empty"), ("other", "patch-conflict")]
)
def test_an_offer_that_upstream_has_or_clashes_with(world, theirs, rule):
    repo = edited(world, FIRST)
    world.upstream.commit({APP: numbered("app", l3=theirs)})
    assert repo.refuses("patches", "offer", APP, "--branch", "up").rules() == [rule]
    repo.refuses("patches", "offer", LIB, "--branch", "up", code=2)


def test_an_edit_is_offered_in_upstreams_paths_and_spelling(world):
    files = {"vendor/app.py": numbered("app"), "vendor/lib.py": numbered("lib")}
    repo = world.downstream(files, "--take", "src/:vendor/", "--base", "v1.0.0")
    rule = "  rewrite: [{files: vendor/app.py, find: app, replace: our.app}]\n"
    config = repo.read(CONFIG).replace("upstream:\n", f"upstream:\n{rule}")
    repo.write({CONFIG: config, "vendor/app.py": numbered("our.app", l3="import our.app.peers")})
    repo.fork("ledger", "declare", "--reason", "Know the peers")
    repo.commit()
    repo.fork("patches", "offer", "vendor/app.py", "--branch", "up")
    assert repo.git("show", f"up:{APP}") + "\n" == numbered("app", l3="import app.peers")
    assert repo.git("log", "-1", "--format=%s", "up") == "Know the peers"


def verdict(repo, change):
    return repo.ask("contains", "HEAD", change, code=None).json["results"][0]["verdict"]


@pytest.mark.parametrize(
    ("ours", "wanted"),
    [(FIRST | SECOND, "met"), (FIRST, "unknown"), ({APP: numbered("app", l20="other")}, "unmet")],
    ids=["all", "half", "none"],
)
@pytest.mark.parametrize("form", ["edit", "patch"])
def test_contains_answers_for_the_build(world, form, ours, wanted):
    repo = edited(world, ours) if form == "edit" else world.fork(series(one=world.diff(ours)))
    fix = world.release(FIRST | SECOND, message="Fix it (#7)")
    assert (verdict(repo, fix), verdict(repo, "pr:7")) == (wanted, wanted)


def test_and_for_an_open_request_that_is_carried(world):
    repo = world.fork()
    request(world, FIRST, SECOND)
    assert verdict(repo, "pr:12") != "met"
    adding(repo, "pr:12")
    assert verdict(repo, "pr:12") == "met"


@pytest.mark.parametrize(
    ("ours", "wanted"), [({"l3": "first", "l20": "ours"}, "met"), ({}, "unmet")]
)
def test_a_patch_may_undo_a_fix_of_the_base(world, ours, wanted):
    fix = world.release(FIRST, "v1.1.0")
    repo = world.fork(series(one=world.diff({APP: numbered("app", **ours)})), tag="v1.1.0")
    assert verdict(repo, fix) == wanted
