import sys
from importlib import metadata

import pytest
from harness import CONFIG, DOCKERFILE, PINS, edited, entries, numbered, pinned

FIX = {"src/app.py": numbered("app", l5="boot the model")}


def test_a_pin_retires_with_the_release_that_has_its_fix(world):
    world.release({"x": "x"}, "v1.1.0")
    fix = world.release(FIX | {"requirements.txt": "Transformers>=5\n"})
    repo = pinned(world, f"commit:{fix[:10]}")
    [listed] = repo.ask("pins").json["pins"]
    assert (listed["verdict"], listed["first_release"], listed["age_days"]) == (
        "unmet",
        "v2.0.0",
        0,
    )
    assert "v2.0.0 meets" in repo.fork("status").out
    assert repo.refuses("pins", "retire", "lib").rules() == ["criterion-not-met"]
    repo.fork("sync", "v1.1.0")
    assert "5.14.1" in repo.read(DOCKERFILE)
    repo.fork("sync", "v2.0.0")
    assert (repo.read(DOCKERFILE), repo.read(PINS)) == ("RUN pip install a\n", "# ours\n")
    assert "requirements.txt requires it anyway" in repo.git("log", "-1")
    assert f"landed as {fix[:7]}" in repo.git("log", "-1")


def test_keep_pin_and_retiring_by_hand(world):
    repo = pinned(world, "release:2.0")
    world.release(FIX)
    assert repo.refuses("sync", "v2.0.0", "--keep-pin", "lob", code=2).rules() == ["unknown-pin"]
    repo.fork("sync", "v2.0.0", "--keep-pin", "lib")
    assert "5.14.1" in repo.read(DOCKERFILE)
    repo.fork("pins", "retire", "LIB")
    assert repo.read(DOCKERFILE) == "RUN pip install a transformers\n"


def test_an_unsafe_edit_leaves_file_and_pin(world):
    repo = pinned(world, "release:2.0")
    repo.commit({DOCKERFILE: "FROM x\nRUN pip install transformers==5.14.1$LOCAL\n"})
    world.release(FIX)
    [finding] = repo.ask("sync", "v2.0.0").json["findings"]
    assert (finding["rule"], finding["path"], finding["line"]) == ("pin-not-removed", DOCKERFILE, 2)
    assert "lib:" in repo.read(PINS)


def test_check_wants_the_spec_and_no_history(world):
    repo = pinned(world, "date:2001-01-01")
    repo.clone("thin", "--depth=1").fork("check", "--strict")
    repo.commit({DOCKERFILE: "# transformers==5.14.1\nRUN pip install transformers==5.14.10\n"})
    assert repo.ask("check", code=1).found() == [("pin-missing", DOCKERFILE)]


def test_untracked_pins_and_their_silencers(world):
    text = "a==1\nb>=1\nc==2  # fork-pin: ignore\n"
    repo = world.fork(
        {"fork/requirements.txt": text, "fork/x.sh": "[ $a ] && n==1\n", "fork/doc.md": text}
    )
    assert [(f["rule"], f["line"]) for f in repo.ask("check").json["findings"]] == [
        ("untracked-pin", 1)
    ]
    assert "--until" in repo.fork("pins", "add", "a==1", "--reason", "it: breaks", code=2).err
    repo.fork(
        "pins",
        "add",
        "a==1",
        "--reason",
        "it: breaks",
        "--until",
        "requires:a>=2,<3",
        "--until",
        "pr:1",
    )
    repo.commit(
        {
            "fork/constraints.txt": text,
            CONFIG: repo.read(CONFIG) + "pins: {ignore: [fork/constraints.txt]}",
        }
    )
    repo.fork("check", "--strict")
    assert repo.ask("pins").json["pins"][0]["until"] == ["requires:a>=2,<3", "pr:1"]


@pytest.mark.parametrize(("suffix", "code"), [("", 0), ("+rocm", 1)])
def test_verify_minds_the_local_version(world, suffix, code):
    repo = pinned(world, "pr:1", f"Click=={metadata.version('click')}{suffix}")
    result = repo.ask("pins", "verify", "--python", sys.executable, code=code)
    assert result.json["pins"][0]["holds"] is not bool(code)
    assert result.found() == [("pin-violated", PINS)] * code
    assert (f"+rocm, but Click {metadata.version('click')} is installed" in result.out) == bool(
        code
    )


def test_verify_needs_an_interpreter(world):
    result = pinned(world, "pr:1").refuses("pins", "verify", "--python", "/no/such/python", code=2)
    assert result.found() == [("bad-usage", "/no/such/python")]
    assert "did not run as a Python interpreter" in result.err


def test_a_manual_part_does_not_settle_the_others(world):
    refused = pinned(world, "probe:boots,ask-the-team").refuses("pins", "retire", "lib", code=3)
    assert refused.rules() == ["criterion-not-met"]


def test_a_pin_that_names_no_files_leaves_those_that_hold_it(world):
    repo = world.fork({PINS: "lib: {spec: lib==1, reason: r, until: x}", "fork/c.txt": "lib==1\n"})
    repo.fork("pins", "retire", "lib")
    assert repo.read("fork/c.txt") == "lib\n"


def test_verify_names_a_pin_that_is_not_installed(world):
    repo = pinned(world, "pr:1", "absent-lib==1")
    result = repo.refuses("pins", "verify", "--python", sys.executable)
    assert result.found() == [("pin-violated", PINS)]


def test_an_unknown_pin(world):
    result = pinned(world, "pr:1").refuses("pins", "retire", "libb", code=2)
    assert result.rules() == ["unknown-pin"]


def add(repo, spec, *flags, until="release:2.0", code=0):
    return repo.ask(
        "pins", "add", spec, "--reason", "it breaks", "--until", until, *flags, code=code
    )


def test_then_takes_the_place_of_any_text_and_other_mentions_are_listed(world):
    repo = world.fork({DOCKERFILE: "FROM python:3.12.4\n", "fork/a.md": "x\nUse python:3.12.4.\n"})
    added = add(repo, "python:3.12.4", "--then", "python:3.12").json["added"]
    assert (added["name"], added["files"], added["then"]) == ("python", [DOCKERFILE], "python:3.12")
    repo.commit()
    world.release(FIX)
    [note] = repo.ask("sync", "v2.0.0").json["findings"]
    assert (note["rule"], note["path"], note["line"]) == ("pin-mentioned", "fork/a.md", 2)
    assert repo.read(DOCKERFILE) == "FROM python:3.12\n"


def test_one_pin_that_stays_holds_no_other_back(world):
    repo = world.fork({"fork/c.txt": "a==1\nb==1\nc==1\n", DOCKERFILE: "ARG B=b==1$X\n"})
    warned = [add(repo, f"{name}==1").rules("warning") for name in "abc"]
    assert warned == [[], ["pin-not-removed"], []]
    repo.commit()
    world.release(FIX)
    result = repo.ask("sync", "v2.0.0")
    assert [pin["retired"] for pin in result.json["pins"]] == [True, False, True]
    assert repo.read("fork/c.txt") == "a\nb==1\nc\n"
    assert "`then:`" in result.out


def test_a_block_does_not_take_another_pin_along(world):
    text = "# fork-pin: a begin\na==1\nb==1\n# fork-pin: a end\nc==1\n"
    repo = world.fork({"fork/c.txt": text})
    for name, until in zip("abc", ("release:2", "release:3", "release:2"), strict=True):
        add(repo, f"{name}==1", until=until)
    repo.commit()
    world.release(FIX)
    assert [x["retired"] for x in repo.ask("sync", "v2.0.0").json["pins"]] == [False, False, True]


DEPENDING = '{\n"dependencies": {\n"a": "1.0"\n}'
OVERRIDDEN = '{\n  "name": "x",\n  "overrides": {"a": "1.0"}\n}\n'


@pytest.mark.parametrize(
    ("path", "theirs", "ours", "spec"),
    [
        ("package.json", '{\n  "name": "x"\n}\n', OVERRIDDEN, "a@1.0"),
        ("go.mod", "module m\n", "module m\n\nreplace a => b v1.0.0\n", "a => b v1.0.0"),
        ("constraints.txt", "b<2\n", "b<2\na==1\n", "a==1"),
        ("requirements.txt", "a>=0.5\nb\n", "a>=0.5\nb\na==1\n", "a==1"),
        ("go.mod", "require x.org/a v1.0.0\n", "require x.org/a v1.2.0\n", "x.org/a@v1.2.0"),
        ("package.json", DEPENDING.replace("1.0", "^1") + "}", DEPENDING + "}", "a@1.0"),
        ("requirements.txt", "a>=0.5\nb\n", "a==1\nb\n", "a==1"),
        ("requirements.txt", "a\nb\n", "a==1\nb\n", "a==1"),
        ("requirements.txt", "a (>=0,<2); os_name<'x'\n", "a==1\n", "a==1"),
        ("constraints.txt", "# a is optional\n", "# a is optional\na==1\n", "a==1"),
        ("Dockerfile", "RUN pip install a\n", "RUN pip install a==1\n", "a==1"),
        ("go.mod", "require a v1.0.0\n", "require a v1.0.0\n\nreplace a => a v1.0.0\n", "a@v1.0.0"),
        (
            "package.json",
            DEPENDING + "\n}",
            DEPENDING + ',\n"overrides": {\n"a": "1.0"\n}\n}',
            "a@1.0",
        ),
        ("package.json", OVERRIDDEN.replace("1.0", "^1"), OVERRIDDEN, "a@1.0"),
    ],
)
def test_a_pin_in_an_edit_file_gives_way_to_upstreams_text(world, path, theirs, ours, spec):
    world.release({path: theirs, "package-lock.json": "{}"}, "v1.1.0")
    repo = edited(world, {path: ours}, tag="v1.1.0")
    assert add(repo, spec).json["added"]["files"] == [path]
    repo.commit()
    world.release(FIX)
    warnings = repo.ask("sync", "v2.0.0").rules("warning")
    assert warnings == ["pin-in-lock-file"] * (path == "package.json")
    world.assert_exact(repo, "v2.0.0")
    assert entries(repo) == []


def test_where_upstreams_line_cannot_be_brought_back(world):
    world.release({"Dockerfile": "RUN pip install a\n", "requirements.txt": "a\n"}, "v1.1.0")
    block = "# fork-pin: a begin\nRUN pip install a==1\n# fork-pin: a end\n"
    repo = edited(world, {"Dockerfile": block}, tag="v1.1.0")
    add(repo, "a==1")
    assert repo.refuses("pins", "retire", "a", "--unmet").rules() == ["pin-not-removed"]
    repo.write({"Dockerfile": "RUN pip install b a==1\n"})
    repo.fork("pins", "retire", "a", "--unmet")
    assert repo.read("Dockerfile") == "RUN pip install b a\n"


@pytest.mark.parametrize(("until", "left"), [("release:2", "a\n"), ("release:3", "a==1\n")])
def test_a_pin_follows_its_renamed_edit_file(world, until, left):
    theirs = numbered("#")
    world.release({"old.txt": theirs}, "v1.1.0")
    repo = edited(world, {"old.txt": theirs + "a==1\n"}, tag="v1.1.0")
    add(repo, "a==1", until=until)
    repo.commit()
    world.release({"old.txt": None, "new.txt": theirs})
    repo.fork("sync", "v2.0.0")
    assert repo.read("new.txt") == theirs + left


@pytest.mark.parametrize("other_edit", ["", "\n\n\nours\n"])
def test_a_spec_that_upstream_took_over_stays(world, other_edit):
    world.release({"r.txt": "a\n" + numbered("#")}, "v1.1.0")
    theirs = "a==1\n" + numbered("#")
    repo = edited(world, {"r.txt": theirs + other_edit}, tag="v1.1.0")
    add(repo, "a==1")
    repo.commit()
    world.release({"r.txt": theirs})
    assert repo.ask("sync", "v2.0.0").json["pins"][0]["retired"]
    assert repo.read("r.txt") == theirs + other_edit


def test_set_moves_a_pin_everywhere_and_remove_leaves_its_files(world):
    repo = world.fork({"fork/c.txt": "A[x] == 1.0\n", DOCKERFILE: "RUN pip install a==1\n"})
    add(repo, "a==1")
    repo.commit()
    assert "no name with a version" in repo.refuses("pins", "set", "a", "2", code=2).err
    assert repo.refuses("pins", "set", "a", "a==2 b==3").rules() == ["pin-not-removed"]
    assert repo.ask("pins", "set", "a", "a>=2,<3").json["set"]["spec"] == "a>=2,<3"
    moved = ("a[x]>=2,<3\n", "RUN pip install 'a>=2,<3'\n")
    assert (repo.read("fork/c.txt"), repo.read(DOCKERFILE)) == moved
    repo.commit()
    repo.fork("check", "--strict")
    assert repo.ask("pins", "remove", "a").rules("note") == ["pin-mentioned"] * 2
    assert (repo.read("fork/c.txt"), repo.read(DOCKERFILE), repo.read(PINS)) == (*moved, "")


def test_commands_that_read_the_commit_speak_of_an_uncommitted_pin(world):
    repo = world.fork({"fork/constraints.txt": "a==1\n"})
    world.release(FIX)
    commands = [["status"], ["preflight", "v2.0.0"], ["report"], ["review", "HEAD"], ["check"]]
    commands += [["sync", "v2.0.0", "--dry-run"]]
    commands += [
        ["sync", "v2.0.0", "--branch", "b"],
        ["pins", "verify", "--python", sys.executable],
    ]
    repo.write({CONFIG: repo.read(CONFIG) + "# only a comment\n"})
    for command in commands:
        result = repo.ask(*command, code=None)
        assert result.rules() == ["uncommitted-changes"] * ("--dry-run" in command), command
        assert "uncommitted-edits" not in result.out
    repo.git("checkout", CONFIG)
    add(repo, "a==1")
    for command in commands:
        assert "uncommitted-edits" in repo.ask(*command).rules("note"), command
    assert "fork pins add" not in repo.fork("status").out
    assert "uncommitted-edits" not in repo.ask("export", "--ref", "x").out
    repo.write({"fork/patches/new.patch": world.diff({"src/lib.py": "ours\n"})})
    assert repo.ask("export", "--ref", "x").rules("note") == ["uncommitted-edits"]
