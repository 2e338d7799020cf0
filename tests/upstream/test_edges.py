"""Wildcards in `take`, `take` outside the branch, and what breaks at the edge of what is taken."""

import os
import subprocess

import pytest
from harness import CONFIG, Link, built, numbered, outcomes

TAKE = ("--take", "src/:third/", "--base", "v1.0.0")


def test_each_match_of_a_wildcard_stands_in_the_folder(world):
    world.release({"a.c": numbered("a"), "a.h": "h", "b.txt": "t", "sub/c.c": "c"}, "v1.1.0")
    files = {"deps/a.c": numbered("a", l3="ours"), "deps/a.h": "h"}
    repo = world.downstream(
        files, "--take", "*.c:deps/", "--take", "?.h:deps/", "--edits", "patches"
    )
    assert repo.ask("check").json["base"]["tag"] == "v1.1.0"
    world.release({"a.c": numbered("a", l20="new"), "new.c": "n", "sub/d.c": "d"})
    repo.fork("sync", "v2.0.0")
    assert [path for path in repo.tree() if "deps/" in path] == [
        "deps/a.c",
        "deps/a.h",
        "deps/new.c",
    ]
    assert repo.read("deps/a.c") == numbered("a", l3="ours", l20="new")
    [patch] = repo.ask("patches").json["patches"]
    repo.fork("patches", "offer", patch["name"], "--branch", "offer")
    assert repo.git("show", "--name-only", "--format=", "offer") == "a.c"


def test_an_external_fork_takes_a_subfolder(world):
    patch = world.diff({"src/app.py": numbered("app", l3="ours")}, "--relative=src")
    flags = ("--external", "--take", "src/:./", "--base", "v1.0.0")
    repo = world.downstream({"fixes/one.patch": patch}, *flags)
    world.release({"src/app.py": numbered("app", l5="new")})
    assert outcomes(repo.ask("sync", "v2.0.0")) == {"one.patch": "refreshed"}
    assert built(repo, "app.py") == numbered("app", l3="ours", l5="new")
    assert ("a/app.py" in repo.read("fixes/one.patch"), repo.has("app.py")) == (True, False)


@pytest.mark.parametrize(
    ("target", "rules"),
    [
        ("app.py", []),
        ("../src/app.py", ["symlink-leaves-take"]),
        ("../README.md", ["symlink-leaves-take"]),
        ("/etc/passwd", ["symlink-leaves-take"]),
    ],
)
def test_a_symlink(world, target, rules):
    repo = world.downstream({}, *TAKE)
    world.release({"src/link": Link(target)})
    assert repo.ask("sync", "v2.0.0", "--dry-run", code=len(rules)).rules() == rules
    repo.fork("sync", "v2.0.0", "--drop", "third/link")


def test_one_that_was_waived_does_not_stop_the_next_sync(world):
    repo = world.downstream({}, *TAKE)
    world.release({"src/link": Link("../README.md")})
    world.release({"src/x": "x"}, "v3.0.0")
    repo.fork("sync", "v2.0.0", "--waive", "symlink-leaves-take:third/link")
    assert repo.ask("sync", "v3.0.0").json["findings"] == []


def follow_the_hint(repo, rule):
    [finding] = repo.refuses("sync", "v2.0.0").json["findings"]
    assert finding["rule"] == rule
    return finding["hint"].split("`")[1]


def test_a_submodule(world):
    repo, upstream = world.downstream({}, *TAKE), world.upstream
    upstream.commit({".gitmodules": '[submodule "zip"]\n\tpath = src/zip\n\turl = ../zip\n'})
    upstream.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},src/zip")
    upstream.commit_index(tag="v2.0.0")
    subprocess.run(
        follow_the_hint(repo, "submodule-unlisted"), shell=True, cwd=repo.path, check=True
    )
    repo.commit()
    repo.fork("sync", "v2.0.0")
    assert "third/zip" in repo.git("submodule", "status")
    assert str(world.folder / "zip") in repo.read(".gitmodules")


@pytest.mark.parametrize("line", ["* text", "*.txt eol=lf", "* text=auto", "* text=auto eol=lf"])
def test_the_hosts_attributes(world, line):
    repo = world.downstream({".gitattributes": f"{line}\n"}, *TAKE)
    world.release({"src/a [1].txt": "one\r\ntwo\r\n"})
    if "auto" not in line:
        repo.append(".gitattributes", follow_the_hint(repo, "attributes-convert") + "\n")
    repo.fork("sync", "v2.0.0")
    os.utime((clone := repo.clone("fresh")).path / "third/a [1].txt", (1, 1))
    assert clone.is_clean()


def test_a_file_that_the_host_would_put_in_lfs(world):
    repo = world.downstream({".gitattributes": "*.png filter=lfs\n"}, *TAKE)
    world.release({"src/a.png": "image"})
    assert follow_the_hint(repo, "attributes-convert") == "/third/a.png -filter"


def test_licences(world):
    world.release({"LICENSE": "Keep this notice.\n", "license.py": "x"}, "v1.1.0")
    repo = world.downstream({}, *TAKE)
    repo.git("reset", "-q", "--hard", "HEAD^")
    flags = ("init", "--upstream", world.upstream.path, *TAKE[:3], "v1.1.0")
    [note] = repo.ask(*flags).json["findings"]
    assert (note["rule"], "--take LICENSE:third/LICENSE " in note["hint"]) == (
        "suggest-licence",
        True,
    )
    start = repo.commit()
    world.release({"LICENSE": "No commercial use.\n", "src/COPYING.txt": "GPL", "license.py": "y"})
    assert repo.ask("sync", "v2.0.0").json["changed_licences"] == ["LICENSE", "src/COPYING.txt"]
    assert "+No commercial use." in repo.fork("review", start).out


@pytest.mark.parametrize("flags", [[], ["--branch", "sync"]])
def test_latest_syncs_every_upstream_that_has_a_newer_release(world, flags):
    repo = world.downstream({}, *TAKE)
    for name, base in (("current", "v2.0.0"), ("lib", "v1.0.0")):
        if name == "current":
            world.release({"src/app.py": "new\n"})
        words = ("--upstream", world.upstream.path, "--take", f"src/:{name}/", "--base", base)
        repo.fork("-u", name, "init", *words)
        start = repo.commit()
    result = repo.ask("sync", "latest", *flags).json
    assert [each["changed"] for each in result["upstreams"]] == [True, False, True]
    tip = "sync" if flags else "HEAD"
    assert repo.git("rev-list", "--count", f"{start}..{tip}") == "2"
    assert repo.git("show", f"{tip}:third/app.py", f"{tip}:lib/app.py") == "new\nnew"
    repo.fork("check", "--rev", tip)


def test_and_ends_at_the_first_conflict(world):
    files = {"third/app.py": numbered("app", l3="ours"), "third/lib.py": numbered("lib")}
    repo = world.downstream(files, *TAKE, "--edits", "ledger")
    repo.fork("-u", "lib", "init", "--upstream", world.upstream.path, "--take", "src/:lib/")
    repo.commit()
    world.release({"src/app.py": numbered("app", l3="new")})
    assert repo.refuses("sync", "latest").rules() == ["edit-conflict", "sync-waiting"]


def test_the_old_release_is_named_without_any_config(world):
    files = {"third/app.py": numbered("app"), "third/stamp.py": "V = '1.0.0'\n", "ours": "1.0.0"}
    repo = world.downstream(files, *TAKE)
    world.release({"src/x": "x"})
    assert repo.ask("sync", "v2.0.0").found("warning") == [
        ("old-release-mention", "third/stamp.py")
    ]


def test_in_an_external_fork_too_unless_by_chance(world):
    others = {f"package/other{n}/x.mk": "VERSION = 1.0.0\n" for n in range(5)}
    ours = {"DEPS": f"'{world.upstream.head}'\n", "package/upstream/x.mk": "VERSION = 1.0.0\n"}
    repo = world.downstream(ours | others, "--external", "--base", "v1.0.0")
    world.release({"src/x": "x"})
    assert [path for _, path in repo.ask("sync", "v2.0.0").found("warning")] == list(ours)


def test_a_site_holds_the_commit_of_a_branch(world):
    old = world.upstream.head
    repo = world.downstream(
        {"DEPS": f"lib = '{old}'\n"}, "--external", "--follow=main", "--base", old
    )
    site = "{file: DEPS, match: \"lib = '{commit}'\"}"
    repo.append(CONFIG, f"versions:\n  release: {{sites: [{site}]}}\n")
    new = world.upstream.commit({"src/x": "x"})
    assert repo.ask("sync", "latest").json["findings"] == []
    assert repo.read("DEPS") == f"lib = '{new}'\n"
    repo.commit({"DEPS": f"lib = '{old}'\n"})
    assert repo.ask("check", code=1).rules() == ["version-mismatch"]
