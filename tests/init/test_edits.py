import os
import pty
import subprocess

import pytest
from harness import CONFIG, FORK, Link, Repo

CORE = {f"core/{name}": name for name in ("a.go", "b.go", "c.go", "d.go", "1.json", "2.json")}
ODD = {f"odd name/{name}": name for name in "abc"}


@pytest.fixture
def repo(world):
    world.release(CORE | ODD | {"go.mod": "module m\n"}, "v1.1.0")
    fork = world.upstream.clone("fork")
    fork.commit({f"core/{name}.go": "ours" for name in "abc"}, "Add  deposit transactions")
    fork.commit({"core/a.go": "ours, fixed", "go.mod": "bumped\n"}, "Bump x/net\n\nFor a CVE.")
    fork.commit(dict.fromkeys(ODD, "ours") | {"README.md": Link("go.mod")}, "Be odd")
    fork.commit({"vendor/modules.txt": "x"}, "Vendor")
    return fork


def test_edits_go_to_the_ledger(repo, world):
    result = repo.ask("init", "--upstream", world.upstream.path, "--edits", "ledger")
    repo.commit()
    listed = repo.ask("ledger").json["entries"]
    assert {x["path"]: (x["class"], x["rationale"]) for x in listed if x["class"] != "add"} == {
        "core/*.go": ("edit", "Bump x/net; Add deposit transactions"),
        "go.mod": ("edit", "Bump x/net"),
        "README.md": ("own", "Be odd"),
    } | {f'"{path}"': ("edit", "Be odd") for path in ODD}
    assert (repo.has("fork/patches"), "patches: applied" in repo.read(CONFIG)) == (False, True)
    [hint] = [f["hint"] for f in result.json["findings"] if f["rule"] == "suggest-regenerate"]
    assert '[go.mod, "vendor/**"]' in hint
    repo.fork("check", "--strict")


@pytest.mark.parametrize(("flags", "has_patches"), [([], False), (["--edits", "patches"], True)])
def test_patches_by_folder_only_on_request(repo, world, flags, has_patches):
    repo.git("reset", "-q", "--soft", repo.git("commit-tree", "-m", "Squash", "HEAD^{tree}"))
    result = repo.ask("init", "--upstream", world.upstream.path, *flags)
    assert repo.has("fork/patches") == has_patches != ("suggest-edits" in result.rules("note"))


def test_only_commits_behind_todays_difference_give_reasons(world):
    world.release({"a": "one\ntwo\n", "b": "b\n"}, "v1.1.0")
    repo = world.upstream.clone("fork")
    repo.commit({"a": "one\ntried\ntwo\n", "new": "draft\n"}, "Try something")
    repo.commit({"a": "one\ntwo\n", "new": None}, "Give that up")
    repo.commit({"a": "one\ntwo\nours\n"}, "Count on")
    repo.commit({"new": "ours\n", "b": None}, "Replace b")
    repo.fork("init", "--upstream", world.upstream.path, "--edits", "ledger")
    reasons = {x["path"]: x["rationale"] for x in repo.ask("ledger").json["entries"]}
    assert [reasons[x] for x in ("a", "b", "new")] == ["Count on", "Replace b", "Replace b"]


def test_a_merge_of_the_base_ends_a_stack(world):
    repo = world.upstream.clone("fork")
    repo.commit({"README.md": "ours\n"}, "UPSTREAM: <carry>: Our page")
    world.release({"x": "x"}, "v1.1.0")
    repo.git("pull", "-q", "--no-rebase", "--no-edit")
    assert "suggest-rebase" not in repo.ask("init", "--upstream", world.upstream.path).rules("note")


def test_edits_are_not_declared_over_fresh_patches(world):
    repo = world.upstream.clone("fork")
    repo.commit({"README.md": "ours\n"})
    repo.fork("init", "--upstream", world.upstream.path, "--edits", "patches")
    assert repo.refuses("init", "--edits", "ledger").rules() == ["already-adopted"]


def test_an_import_is_no_reason(world):
    repo = Repo.create(world.upstream.path.parent / "app")
    for number in (1, 2):
        files = {"core.c": f"release {number}\n", "same.c": "same\n"}
        world.release(files, f"v1.{number}.0")
        repo.commit({f"third/{path}": text for path, text in files.items()}, f"Copy {number} in")
    repo.commit({"third/core.c": "release 2\nours\n"}, "Build on old compilers")
    flags = ("--take", "./:third/", "--base", "v1.2.0", "--edits", "ledger")
    repo.fork("init", "--upstream", world.upstream.path, *flags)
    reasons = {x["rationale"] for x in repo.ask("ledger").json["entries"]}
    assert reasons == {"Build on old compilers", "TODO: say why"}


def test_a_suggested_rewrite_spares_what_the_fork_left_alone(world):
    ours, others = [f"cmd/tool/{n}.go" for n in range(6)], ["cmd/other/main.go"]
    world.release({path: f"package main\n// {path}\n" for path in ours + others}, "v1.1.0")
    repo = world.upstream.clone("fork")
    repo.commit({path: f"package tool\n// {path}\n" for path in ours})
    found = repo.ask("init", "--upstream", world.upstream.path).json["findings"]
    [hint] = [each["hint"] for each in found if each["rule"] == "suggest-rewrite"]
    assert 'files: ["cmd/tool/**/*.go"]' in hint


def test_a_patch_is_as_old_as_its_commit(world):
    repo = world.upstream.clone("fork")
    repo.write({"README.md": "ours\n"})
    repo.git("commit", "-qam", "Ours", "--date", "2020-01-01T00:00:00Z")
    repo.fork("init", "--upstream", world.upstream.path, "--edits", "patches")
    repo.commit()
    [age] = [x["age_days"] for x in repo.ask("report").json["groups"] if x["kind"] == "patch"]
    assert age > 365


@pytest.mark.parametrize(("answer", "has_patches"), [(b"\n", False), (b"patches\n", True)])
def test_on_a_terminal_it_asks(repo, world, answer, has_patches):
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    command = [FORK, "init", "--upstream", world.upstream.path]
    subprocess.run(command, cwd=repo.path, stdin=theirs, stderr=theirs, check=True, timeout=60)
    assert b"modifies 8 of upstream's files" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert repo.has("fork/patches") == has_patches
