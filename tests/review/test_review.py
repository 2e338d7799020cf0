import re

from harness import BASE_LEDGER, CONFIG, DOCKERFILE, LEDGER, LOCK, PINS, numbered, pinned, series

APP = "src/app.py"


def test_a_sync_shows_only_what_is_the_forks(world):
    pins = "lib: {spec: lib==1, reason: r, files: [fork/c.txt], until: 'release:2'}\n"
    repo = world.fork({"fork/pins.yaml": pins, "fork/c.txt": "lib==1\n"})
    world.release(
        {f"theirs/{n}": "x" for n in range(300)} | {".github/workflows/new.yml": "on: push"}
    )
    repo.fork("sync", "v2.0.0")
    text = repo.fork("review", "HEAD^", "--format", "markdown").out
    assert ("theirs/" in text, len(text) < 1500) == (False, True)
    assert all(
        words in text
        for words in ("301 files", "retired", "v2.0.0 is 2 or later", "new.yml", "fork/c.txt")
    )
    assert (
        repo.clone("thin", "--depth=2").ask("review", "HEAD^").json["move"]["upstream_commits"] == 1
    )


def test_ledger_changes_since_the_merge_base(world):
    ledger = "add docs/a permanent one page\nadd t until:pr:1 soon\nadd old permanent going\n"
    repo = world.fork({"docs/a": "", "t": "", "old": ""}, ledger)
    repo.git("switch", "-qc", "request")
    ledger = "add docs/ permanent all pages\nadd t permanent soon\ndel README.md permanent TODO\n"
    repo.commit({LEDGER: BASE_LEDGER + ledger, "docs/b": "", "old": None, "README.md": None})
    repo.git("switch", "-q", "main")
    repo.commit({"fork/later": "x"})
    result = repo.ask("review", "main", "request")
    assert [(e["path"], e["change"], e["newly_covers"]) for e in result.json["entries"]] == [
        ("docs/**", "widened from docs/a", ["docs/b"]),
        ("t", "made permanent, was until:pr:1", []),
        ("README.md", "added", ["README.md"]),
        ("old", "removed", []),
    ]
    assert [file["path"] for file in result.json["files"]] == ["docs/b", LEDGER, "old"]
    assert result.rules("warning") == ["placeholder-rationale"]


def test_what_the_proof_rests_on_comes_first(world):
    workflow = ".github/workflows/ours.yml"
    repo = world.fork({workflow: "run: check-alignment\n"}, f"add {workflow} permanent our check\n")
    mirror = world.upstream.clone("mirror")
    files = {
        CONFIG: f"upstream: {{url: {mirror.path}}}\nstack: curl evil\n",
        workflow: "run: true\n",
    }
    repo.commit(files | {LOCK: f"tag: v1.0.0\ncommit: {repo.head}\n"})
    changes = repo.ask("review", "HEAD^", code=1).json["foundations"]
    assert [change["subject"] for change in changes] == ["upstream.url", "stack", LOCK, workflow]
    assert re.findall("### (.*)", repo.fork("review", "HEAD^", "--format", "markdown", code=1).out)[
        0
    ].startswith("Look first")


def test_it_prints_whatever_the_check_says(repo):
    assert repo.ask("review", "HEAD^").json["entries"][0]["change"] == "added"
    repo.append(LEDGER, "broken\n")
    assert "bad-ledger" in repo.fork("review", "HEAD^", "--format", "markdown", code=2).out
    repo.commit({LEDGER: BASE_LEDGER, "README.md": "edited"})
    assert repo.ask("review", "HEAD^", code=1).rules("note") == ["base-unreadable"]


def test_a_patch_shows_the_change_in_its_effect(world):
    repo = world.fork(series(one=world.diff({APP: numbered("app", l10="ours")})))
    world.release({APP: numbered("app", l8="theirs")})
    repo.fork("sync", "v2.0.0")
    assert [(p["change"], p["effect"]) for p in repo.ask("review", "HEAD^").json["patches"]] == [
        ("refreshed", "")
    ]
    repo.commit(series(one=world.diff({APP: numbered("app", l8="theirs", l10="ours", l25="more")})))
    effect = repo.ask("review", "HEAD~2").json["patches"][0]["effect"]
    assert re.findall("(?m)^[+-].*", effect) == ["-app line 25", "+more"]


def test_a_request_that_mends_a_broken_pins_file(world):
    repo = world.fork({"fork/pins.yaml": "broken: ["})
    repo.commit({"fork/pins.yaml": None})
    assert repo.ask("review", "HEAD^").rules("note") == ["base-unreadable"]


def test_a_pin_that_goes_before_its_time(world):
    repo = pinned(world, "release:2")
    repo.commit({PINS: None, DOCKERFILE: None})
    assert repo.ask("review", "HEAD^").found("warning") == [("retired-early", PINS)]


def test_a_clone_too_shallow_for_the_merge_base(repo):
    repo.git("branch", "old")
    repo.commit({"fork/a": "x"})
    repo.commit({"fork/b": "x"})
    thin = repo.clone("thin", "--depth=1", "--no-single-branch")
    result = thin.ask("review", "origin/old")
    assert result.rules("note") == ["no-merge-base"]
    assert [file["path"] for file in result.json["files"]] == ["fork/a", "fork/b"]
