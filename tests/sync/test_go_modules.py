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
        ({"a": "v1.2.0 // CVE"}, {"a": "v1.3.0"}, {"a": "v1.3.0 // CVE"}),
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
        assert (finding["rule"], finding["line"]) == ("regenerate-undoes-edit", 7)
        assert undone in finding["message"]
    flags = ["--waive", "regenerate-undoes-edit"]
    assert repo.ask("sync", "v2.0.0", *flags).json["waived"] == flags[1:] * bool(undone)
    assert ("Waived: regenerate" in repo.git("log", "-1", "--format=%B")) == bool(undone)


@pytest.mark.parametrize("tail", [REPLACE, "\nexclude (\n\tx.org/bad v1.6.6\n)\n"])
def test_regenerate_does_not_drop_another_directive(world, tail):
    config = "regenerate: [{paths: [go.mod], run: sed -i s/1.21/1.21.0/ go.mod}]\n"
    ledger = "own go.mod permanent why\n"
    repo = syncing(world, go_mod(tail=tail), go_mod("1.21"), ledger=ledger, config=config)
    assert repo.refuses("sync", "v2.0.0").rules() == ["regenerate-undoes-edit"]
