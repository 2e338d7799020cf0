import json

import pytest
from harness import built, edited, series, waiting_in


def go_mod(go="1.20", tail="", **modules):
    wanted = {"a": "v1.0.0", "b": "v1.0.0", "c": "v1.0.0", "i": "v1.0.0 // indirect"} | modules
    lines = [f"\tx.org/{name} {text}\n" for name, text in sorted(wanted.items()) if text]
    blocks = ["".join(x for x in lines if ("indirect" in x) == kind) for kind in (False, True)]
    return f"module m\n\ngo {go}\n" + "".join(f"\nrequire (\n{x})\n" for x in blocks) + tail


def go_sum(*versions):
    return "".join(
        f"x.org/a {each}{end} h1:{each}=\n" for each in versions for end in ("", "/go.mod")
    )


def syncing(world, ours, theirs, path="go.mod", **options):
    world.release({path: go_sum("v1.0.0") if "sum" in path else go_mod()}, "v1.1.0")
    repo = edited(world, {path: ours}, tag="v1.1.0", **options)
    world.release({path: theirs})
    return repo


REPLACE = "\nreplace x.org/a => ./a\n"
PSEUDO = "v1.1.1-0.20240101000000-0123456789ab"


@pytest.mark.parametrize(
    ("ours", "theirs", "wanted"),
    [
        ({"a": "v1.10.0"}, {"a": "v1.9.0", "b": "v1.2.0"}, {"a": "v1.10.0", "b": "v1.2.0"}),
        ({"a": "v1.1.0"}, {"a": PSEUDO}, {"a": PSEUDO}),
        ({"a": "v1.1.1"}, {"a": PSEUDO}, {"a": "v1.1.1"}),
        ({"a": "v1.1.0-rc.10"}, {"a": "v1.1.0-rc.9"}, {"a": "v1.1.0-rc.10"}),
        ({"a": "v0.9.0"}, {"b": "v1.2.0"}, {"a": "v0.9.0", "b": "v1.2.0"}),
        ({"a": None}, {"b": "v1.2.0"}, {"a": None, "b": "v1.2.0"}),
        ({"a": "v1.4.0 // CVE"}, {"a": "v1.3.0"}, {"a": "v1.4.0 // CVE"}),
        ({"i": "v1.0.0"}, {"i": None, "c": "v1.1.0"}, {"i": "v1.0.0", "c": "v1.1.0"}),
        ({"i": "v1.2.0 // indirect"}, {"i": "v1.1.0"}, {"i": "v1.2.0"}),
        (
            {"bb": "v1.0.0", "h": "v1.0.0 // indirect", "tail": REPLACE},
            {"b": "v1.2.0", "go": "1.21"},
            {
                "b": "v1.2.0",
                "bb": "v1.0.0",
                "h": "v1.0.0 // indirect",
                "go": "1.21",
                "tail": REPLACE,
            },
        ),
        (
            {"i": "v1.2.0 // indirect"},
            {"i": None, "j": "v1.0.0 // indirect"},
            {"i": "v1.2.0 // indirect", "j": "v1.0.0 // indirect"},
        ),
    ],
)
def test_go_mod_merges_requirement_by_requirement(world, ours, theirs, wanted):
    repo = syncing(world, go_mod(**ours), go_mod(**theirs), "tools/go.mod")
    [settled] = repo.ask("sync", "v2.0.0").json["settled"]
    assert settled["how"] == "requirements"
    assert repo.read("tools/go.mod").replace("\nrequire (\n)\n", "") == go_mod(**wanted).replace(
        "\nrequire (\n)\n", ""
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (go_mod(go="1.21"), go_mod(go="1.22")),
        (go_mod(tail=REPLACE), go_mod(tail=REPLACE.replace("./a", "./b"))),
        (go_mod(a="v0.9.0"), go_mod(a="v1.1.0")),
        (go_mod(a=None), go_mod(a="v1.1.0")),
        (go_mod(a="v1.1.0"), go_mod(a=None)),
        (go_mod(a="v1.1.0 // ours"), go_mod(a="v1.2.0 // theirs")),
        (go_mod(a="master"), go_mod(a="v1.2.0")),
        (go_mod(c="v1.0.0\n\t// ours"), go_mod(c="v1.2.0")),
    ],
    ids=["go", "replace", "pin", "removed", "dropped", "comments", "branch", "loose-comment"],
)
def test_any_other_conflict_stays_one(world, ours, theirs):
    assert ("edit-conflict", "go.mod") in syncing(world, ours, theirs).refuses(
        "sync", "v2.0.0"
    ).found()


def test_only_the_other_conflict_is_left_to_resolve(world):
    repo = syncing(world, go_mod("1.21", a="v1.2.0"), go_mod("1.22", a="v1.1.0"))
    repo.fork("sync", "v2.0.0", code=1)
    text = waiting_in(repo).read("go.mod")
    assert (text.count("<<<<<<<"), "a v1.2.0" in text, "a v1.1.0" in text) == (1, True, False)
    waiting_in(repo).commit({"go.mod": go_mod("1.22", a="v1.2.0")})
    assert "the fork's v1.2.0, over v1.1.0" in repo.fork("sync", "--continue").out


def above(text, line, comment):
    return text.replace(line, f"{comment}\n{line}")


def with_tail(text, **modules):
    return go_mod(tail=f"\n{text}\n", **modules)


RAISED = go_mod(a="v1.2.0", i="v1.2.0 // indirect")
HOLDS = {
    "replace": with_tail("replace x.org/a v1.1.0 => ./a", a="v1.1.0"),
    "replace-far-away": with_tail("replace x.org/a v1.0.0 => y.org/a v1.0.1 // ours"),
    "replace-block": with_tail('replace (\n\tx.org/z => ./z\n\t"x.org/a" v1.0.0=>./a\n)'),
    "exclude": with_tail("exclude x.org/a v1.2.0", a="v1.1.0"),
    "exclude-far-away": with_tail("exclude x.org/a v1.2.0"),
    "exclude-passed": with_tail("exclude (\n\tx.org/a v1.1.0\n)"),
    "comment": go_mod(a="v1.0.0 // held"),
    "comment-and-bump": go_mod(a="v1.1.0 // held"),
    "comment-above": above(go_mod(), "\tx.org/a", "\t// held"),
    "comment-apart": above(go_mod(), "\tx.org/a", "\t// held\n"),
    "indirect-block": above(go_mod(), "require (\n\tx.org/i", "// held"),
    "comment-elsewhere": with_tail("// Keep x.org/a below v1.1."),
    "indirect": go_mod(i="v1.0.0 // indirect; held"),
}


@pytest.mark.parametrize("hold", HOLDS)
def test_a_version_does_not_move_from_under_a_hold(world, hold):
    repo = syncing(world, HOLDS[hold], RAISED)
    [finding] = [f for f in repo.refuses("sync", "v2.0.0").json["findings"] if f["path"]]
    assert (finding["rule"], finding["path"]) == ("edit-conflict", "go.mod")
    assert f"x.org/{'i' if 'indirect' in hold else 'a'} would go from" in finding["detail"]
    worktree = waiting_in(repo)
    assert worktree.read("go.mod").count("<<<<<<<") == 1
    worktree.git("add", "go.mod")
    repo.fork("sync", "--continue", code=1)
    worktree.commit({"go.mod": HOLDS[hold]})  # which also takes back the move that nothing holds
    free = "\tx.org/a" if "indirect" in hold else "\tx.org/i"
    [finding, _] = repo.refuses("sync", "--continue").json["findings"]
    assert (finding["rule"], free.strip() in finding["message"]) == ("upstream-reverted", True)
    kept = HOLDS[hold].replace(f"{free} v1.0.0", f"{free} v1.2.0")
    worktree.commit({"go.mod": kept})
    repo.fork("sync", "--continue")
    assert repo.read("go.mod") == kept


@pytest.mark.parametrize(
    "ours",
    [
        with_tail("// Our copy of x.org/a.\nreplace x.org/a => ./a"),
        with_tail("replace x.org/a v1.0.0 => ./a\nreplace x.org/a v1.2.0 => ./a2"),
        with_tail("replace x.org/a v0.9.0 => ./a"),
        with_tail("replace x.org/b v1.0.0 => ./b"),
        with_tail("exclude (\n\tx.org/a v0.9.0\n\tx.org/a v1.3.0\n)"),
        with_tail("// x.org/a/v2 and x.org/ab are held."),
        go_mod(b="v1.0.0 // held"),
    ],
)
def test_what_holds_nothing_that_moves(world, ours):
    repo = syncing(world, ours, RAISED)
    repo.fork("sync", "v2.0.0")
    assert repo.read("go.mod") == ours.replace("\tx.org/a v1.0.0", "\tx.org/a v1.2.0").replace(
        "i v1.0.0", "i v1.2.0"
    )


@pytest.mark.parametrize("text", ["replace x.org/a v1.1.0 => ./a", "exclude x.org/a v1.2.0"])
def test_nor_does_the_forks_version_undo_upstreams_directive(world, text):
    repo = syncing(world, go_mod(a="v1.2.0"), with_tail(text, a="v1.1.0"))
    assert f"upstream's `{text}`" in repo.fork("sync", "v2.0.0", code=1).text


@pytest.mark.parametrize("shape", ["patch", "own", "moved", "crlf"])
def test_a_hold_wherever_go_mod_is_merged(world, shape):
    base, ours, theirs = (
        text.replace("\n", "\r\n" if shape == "crlf" else "\n")
        for text in (go_mod(), HOLDS["replace-far-away"], go_mod(a="v1.2.0"))
    )
    world.release({"go.mod": base}, "v1.1.0")
    if shape == "patch":
        repo = world.fork(series(one=world.diff({"go.mod": ours})), tag="v1.1.0")
    else:
        ledger = "own go.mod permanent why\n" if shape == "own" else None
        repo = edited(world, {"go.mod": ours}, ledger, tag="v1.1.0")
    path = "new/go.mod" if shape == "moved" else "go.mod"
    world.release({"go.mod": None} | {path: theirs})
    flags = ["--merge", "go.mod"] * (shape == "own")
    assert "x.org/a would go from v1.0.0" in repo.fork("sync", "v2.0.0", *flags, code=1).text
    wanted = ours.replace("a v1.0.0", "a v1.2.0")
    waiting_in(repo).commit({path: wanted})
    repo.fork("sync", "--continue")
    assert (built(repo, path) if shape == "patch" else repo.read(path)) == wanted


def test_a_resolution_of_other_lines_does_not_pass_a_hold(world):
    ours = with_tail("exclude x.org/a v1.2.0", go="1.21")
    repo = syncing(world, ours, go_mod("1.22"))
    repo.fork("sync", "v2.0.0", code=1)
    waiting_in(repo).commit({"go.mod": ours.replace("1.21", "1.22")})
    repo.fork("sync", "--continue")
    repo.fork("undo")
    world.release({"go.mod": go_mod("1.22", a="v1.2.0")}, "v2.0.1")
    assert "exclude x.org/a v1.2.0" in repo.fork("sync", "v2.0.1", code=1).text
    assert waiting_in(repo).read("go.mod").count("<<<<<<<") == 2


def test_every_choice_is_listed(world):
    ours = go_mod(a="v1.1.0", b="v1.0.0 // indirect", c="v1.3.0", i=None, n="v1.0.0")
    theirs = go_mod(
        a="v1.2.0", b="v1.1.0", c="v1.1.0 // why", i="v1.1.0 // indirect", n="v1.0.0 // indirect"
    )
    said = syncing(world, ours, theirs).fork("sync", "v2.0.0").out
    assert [line.strip("| ") for line in said.splitlines() if "x.org/" in line] == [
        "x.org/a: upstream's v1.2.0, over v1.1.0",
        "x.org/b: v1.1.0 // indirect, from upstream's v1.1.0 and the fork's v1.0.0 // indirect",
        "x.org/c: v1.3.0 // why, from upstream's v1.1.0 // why and the fork's v1.3.0",
        "x.org/i: upstream's v1.1.0 // indirect, over none",
        "x.org/n: the fork's v1.0.0, over v1.0.0 // indirect",
    ]


def test_go_sum_is_the_union_in_gos_order(world):
    repo = syncing(world, go_sum("v1.10.0"), go_sum("v1.9.0"), "go.sum")
    assert "union" in repo.fork("sync", "v2.0.0").out
    assert repo.read("go.sum") == go_sum("v1.9.0", "v1.10.0")


def test_two_checksums_for_one_version_are_a_conflict(world):
    repo = syncing(world, go_sum("v1.9.0"), go_sum("v1.9.0").replace("=", "x="), "go.sum")
    assert "edit-conflict" in repo.refuses("sync", "v2.0.0").rules()


def test_in_a_patch_too(world):
    world.release({"go.mod": go_mod()}, "v1.1.0")
    repo = world.fork(series(one=world.diff({"go.mod": go_mod(a="v1.2.0")})), tag="v1.1.0")
    world.release({"go.mod": go_mod(a="v1.1.0", b="v1.1.0")})
    assert "x.org/a: the fork's v1.2.0, over v1.1.0" in repo.fork("sync", "v2.0.0").out
    assert built(repo, "go.mod") == go_mod(a="v1.2.0", b="v1.1.0")


@pytest.mark.parametrize(
    ("theirs", "command", "undone"),
    [
        ({}, "true", "x.org/b v1.17.0 becomes v1.0.0"),
        ({"b": "v1.15.0"}, "true", "x.org/b v1.17.0 becomes v1.15.0"),
        ({"b": "v1.18.0"}, "true", None),
        ({"b": None}, "true", None),
        ({}, "sed -i 's/b v1.0.0/b v1.19.0/' go.mod", None),
    ],
)
def test_regenerate_does_not_undo_a_bump_in_silence(world, theirs, command, undone):
    config = f"regenerate: [{{paths: [go.mod], run: {json.dumps(command)}}}]\n"
    ledger = "own go.mod permanent why\n"
    repo = syncing(world, go_mod(b="v1.17.0"), go_mod(**theirs), ledger=ledger, config=config)
    if undone:
        [finding] = repo.refuses("sync", "v2.0.0").json["findings"]
        assert (finding["rule"], finding["line"]) == ("edit-lost", 7)
        assert undone in finding["message"]
    flags = ["--waive", "regenerate-undoes-edit"]
    assert repo.ask("sync", "v2.0.0", *flags).json["waived"] == flags[1:] * bool(undone)
    assert ("Waived: regenerate" in repo.git("log", "-1", "--format=%B")) == bool(undone)


@pytest.mark.parametrize("tail", [REPLACE, "\nexclude (\n\tx.org/bad v1.6.6\n)\n"])
def test_regenerate_does_not_drop_another_directive(world, tail):
    config = "regenerate: [{paths: [go.mod], run: sed -i s/1.21/1.21.0/ go.mod}]\n"
    ledger = "own go.mod permanent why\n"
    repo = syncing(world, go_mod(tail=tail), go_mod("1.21"), ledger=ledger, config=config)
    assert repo.refuses("sync", "v2.0.0").rules() == ["edit-lost"]
