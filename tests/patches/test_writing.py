"""What the commands write stays whole, and they write nothing before a refusal."""

import pytest
from harness import CONFIG, Repo, numbered, series

APP, BAT = "src/app.py", "run.bat"
ATTRIBUTES = "fork/patches/.gitattributes"


def crlf(**replacements):
    return numbered("bat", **replacements).replace("\n", "\r\n")


def test_a_name_that_fits_two_patches_is_refused(world):
    repo = world.fork(series(**{"fix": world.diff({"a": "a"}), "0001-fix": world.diff({"b": "b"})}))
    repo.write({APP: "mine\n"})
    assert repo.refuses("patches", "capture", "fix", code=2).rules() == ["unknown-patch"]
    repo.fork("patches", "capture", "fix.patch")
    assert repo.ask("patches").json["patches"][0]["paths"] == ["a", APP]


@pytest.mark.parametrize("name", ["old", "new"])
def test_capture_checks_its_header_first(world, name):
    repo = world.fork(series(old=world.diff({"a": "a"})))
    repo.write({APP: "mine\n"})
    refused = repo.refuses("patches", "capture", name, "--reason", "Until: pr:abc", code=2)
    assert refused.rules() == ["bad-patch"]


def test_patches_export_checks_a_message_first(world):
    repo = world.fork()
    Repo(repo.ask("patches", "edit").json["worktree"]).commit({"a": "a"}, "A\n\nUntil: pr:abc")
    assert repo.refuses("patches", "export", code=2).rules() == ["bad-patch"]


def test_no_command_writes_a_file_that_it_cannot_read_again(world):
    site = f'{{file: {CONFIG}, match: "layout: {{value}}"}}'
    repo = world.fork(
        config=f"layout: merge\nversions:\n  x:\n    value: merge\n    sites: [{site}]\n"
    )
    assert repo.refuses("versions", "set", "x", "other", code=2).rules() == ["bad-config"]
    refused = repo.refuses("ledger", "add", "add", "x", "--reason", "x" * (17 << 20), code=2)
    assert refused.rules() == ["over-limit"]
    refused = repo.refuses(
        "pins", "add", "a==1", "--reason", "x" * (2 << 20), "--until", "pr:1", code=2
    )
    assert refused.rules() == ["over-limit"]


@pytest.mark.parametrize("edit", [{"l5": "++ x"}, {"l5": "++ x", "l4": "-- y"}])
def test_a_line_that_looks_like_a_header_keeps_its_carriage_return(world, edit):
    world.release({BAT: crlf()})
    repo = world.fork({BAT: crlf(**edit)}, tag="v2.0.0")
    repo.fork("patches", "capture", "p")
    repo.commit_index()
    repo.fork("export", "../out")
    assert Repo(world.folder / "out").read(BAT) == crlf(**edit)


@pytest.mark.parametrize("rule", ["* text eol=lf", "*.patch text", "* text eol=crlf"])
@pytest.mark.parametrize("verb", ["capture", "add", "export", "sync", "init"])
def test_no_attribute_converts_a_patch(world, rule, verb):
    attributes = {".gitattributes": f"{rule}\n*.bat -text\n"}
    world.release({BAT: crlf()} | attributes)
    wanted, name = crlf(l10="ours"), "p[1].patch"
    if verb == "init":
        repo = world.upstream.clone("plain", "--no-tags")
        repo.commit({BAT: wanted})
        repo.fork("init", "--upstream", world.upstream.path)
    elif verb == "sync":
        repo = world.fork(
            series(p=world.diff({"lf": "x\n"}) + world.diff({APP: numbered("app", l10="ours")})),
            tag="v2.0.0",
        )
        world.release(
            {
                ".gitattributes": f"{rule}\n*.bat -text\n*.py -text\n",
                APP: numbered("app", l7="cr\r"),
            },
            "v3.0.0",
        )
        repo.fork("sync", "v3.0.0")
    else:
        repo = world.fork({ATTRIBUTES: "*.md text"}, tag="v2.0.0")
        if verb == "capture":
            repo.write({BAT: wanted})
            repo.fork("patches", "capture", name)
        elif verb == "add":
            (world.folder / name).write_bytes(world.diff({BAT: wanted}))
            repo.fork("patches", "add", f"../{name}")
        else:
            Repo(repo.ask("patches", "edit").json["worktree"]).commit({BAT: wanted})
            repo.fork("patches", "export")
    repo.git("add", "--all" if verb == "init" else "fork")
    repo.git("add", "--renormalize", "fork")
    repo.commit_index()
    [path] = [path for path in repo.tree() if path.endswith(".patch")]
    stored = repo.git("cat-file", "blob", f"HEAD:{path}") + "\n"
    assert "\r\n" in stored
    assert repo.read(path) == repo.clone("fresh").read(path) == stored
    repo.fork("check")


def test_the_attributes_go_with_the_last_patch_that_needs_them(world):
    repo = world.fork({"new": "x\r\n"})
    repo.fork("patches", "capture", "p")
    assert repo.has(ATTRIBUTES)
    repo.fork("patches", "drop", "p")
    assert not repo.has(ATTRIBUTES)
