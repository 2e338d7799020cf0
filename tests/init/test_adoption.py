import pytest
from harness import CONFIG, LEDGER, LOCK, Link, Program, numbered

from fork.ledger.format import parse_ledger
from fork.paths import Places

APP, LIB = "src/app.py", "src/lib.py"


@pytest.fixture
def plain(world):
    return world.upstream.clone("plain", "--no-tags")


def adopt(world, repo, *flags):
    before = repo.files()
    result = repo.ask("init", "--upstream", world.upstream.path, "--no-input", *flags)
    assert before.items() <= repo.files().items()
    repo.commit()
    repo.fork("check")
    return result


def test_the_base_is_found_from_trees(world):
    for minor in range(1, 21):
        world.release({APP: numbered("app", l1=str(minor)), "many/x": str(minor)}, f"v1.{minor}.0")
    world.upstream.git("tag", "v1.7.0rc1", "v1.7.0")
    repo = world.upstream.clone("plain", "--no-tags")
    repo.git("checkout", "-q", "--orphan", "squashed", world.upstream.git("rev-parse", "v1.7.0"))
    repo.commit({"ours/deep/a": "x", "ours/b": "x", "src/our file": "x", "README.md": None})
    assert adopt(world, repo).json["base"]["tag"] == "v1.7.0"
    assert [
        entry.label for entry in parse_ledger(repo.read(LEDGER).encode(), Places()).entries
    ] == [
        "add FORK.md",
        "add fork/**",
        "add ours/**",
        'add "src/our file"',
        "del README.md",
    ]
    assert "applied" not in repo.read(CONFIG)
    assert repo.ask("init").json["written"] == []


def test_an_existing_ledger_and_charter_are_kept(world, plain):
    plain.commit(
        {LEDGER: "add fork/ permanent ours\nadd FORK.md permanent ours\n", "FORK.md": "ours"}
    )
    assert adopt(world, plain).json["written"] == [CONFIG, LOCK]


def test_edits_become_patches_by_commit_where_that_is_exact(world, plain):
    plain.commit({APP: numbered("app", l3="one")}, "Serve audio")
    plain.commit({APP: numbered("app", l3="two")}, "Serve it better")
    plain.git("switch", "-qc", "side")
    plain.commit({"ours": "x"})
    plain.git("switch", "-q", "main")
    plain.git("merge", "-q", "--no-ff", "--no-commit", "side")
    plain.commit(
        {LIB: Program("hidden\r\nin a merge"), "README.md": b"\0", ".gitignore": Link("x")}
    )
    result = adopt(world, plain, "--tag", "v1.0.0", "--edits", "patches")
    assert result.rules("note") == ["suggest-own", "suggest-rebase"]
    assert plain.read("fork/patches/series").split() == [
        "0001-serve-audio.patch",
        "0002-serve-it-better.patch",
        "0003-readme-md.patch",
        "0004-src.patch",
        "0005-top-level-files.patch",
    ]
    plain.append(APP, "one more line\n")
    assert plain.ask("check", code=1).rules() == ["stray-edit"]


def test_modified_files_are_listed_when_the_fork_stays_strict(world):
    repo = world.fork({APP: "edited", LOCK: "x"})
    repo.commit({LOCK: None})
    assert repo.ask("init", "--tag", "v1.0.0").found("warning") == [("modified-upstream", APP)]


def test_when_upstream_has_the_places_or_git_ignores_them(world):
    world.release(
        {"fork/theirs.py": "x", "FORK.md": "theirs", ".gitignore": "*.lock\n", "go.mod": "a\n"}
    )
    repo = world.upstream.clone("plain", "--no-tags")
    repo.commit({"go.mod": "b\n"})
    result = adopt(world, repo)
    assert result.found("warning") == [("place-ignored", LOCK)]
    assert result.rules("note") == ["place-taken", "place-taken", "suggest-regenerate"]
    assert any(step.startswith("git add -f") for step in result.json["next"])


def test_what_init_cannot_guess(world, plain):
    assert "--upstream" in plain.fork("init", code=2).err
    refused = plain.refuses("init", "--upstream", "../nowhere", code=3)
    assert refused.rules() == ["upstream-unreachable"]
    refused = plain.refuses("init", "--upstream", world.upstream.path, "--tag", "v1.0", code=2)
    assert refused.rules() == ["unknown-tag"]


@pytest.mark.parametrize("is_split_by_commit", [True, False])
def test_authorship_survives_adoption_and_export(world, plain, is_split_by_commit):
    plain.write({APP: numbered("app", l3="one")})
    author = ("--author", "Müller, Zoë <zoe@example.org>", "--date", "2020-03-03T10:00:00+05:30")
    plain.git("commit", "-qam", "Serve audio\n\nFrom: a forum <x@example.org>", *author)
    log = ("log", "-1", "--format=%an|%ae|%aI")
    wanted = plain.git(*log)
    if not is_split_by_commit:
        plain.commit({APP: None})
        plain.commit({APP: numbered("app", l3="two")})
    adopt(world, plain, "--edits", "patches")
    plain.fork("export", "--ref", "built")
    assert plain.git(*log, "built") == wanted
    assert ("Co-authored-by: Tester" in plain.git("log", "-1", "built")) != is_split_by_commit
    world.upstream.git("am", *(plain.path / "fork/patches").glob("*.patch"))
    assert world.upstream.git(*log) == wanted


def test_a_second_init_changes_neither_url_nor_tag(world, repo):
    mirror = world.upstream.clone("mirror").path
    assert repo.refuses("init", "--upstream", mirror).found() == [("already-adopted", CONFIG)]
    assert repo.refuses("init", "--tag", "v2.0.0").found() == [("already-adopted", LOCK)]
    as_overlay = repo.refuses("init", "--overlay", "--base", "v1.0.0")
    assert as_overlay.found() == [("already-adopted", CONFIG)]
