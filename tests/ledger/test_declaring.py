import pytest
from harness import HEADER, LEDGER, Link, built, edited, entries, numbered, patched

APP, LIB = "src/app.py", "src/lib.py"
OURS = numbered("app", l10="ours")


def test_declare_covers_every_kind_of_difference(world):
    repo = edited(world, {LIB: "ours\n"})
    files = {APP: OURS, LIB: None, "README.md": Link("x"), "new/a": "1", "new/b": "2", "a b": "3"}
    repo.commit(files)
    result = repo.ask("ledger", "declare", "--reason", "ours", "--until", "pr:7")
    assert sorted((each["class"], each["path"]) for each in result.json["added"]) == [
        ("add", '"a b"'),
        ("add", "new/**"),
        ("del", LIB),
        ("edit", APP),
        ("own", "README.md"),
    ]
    assert {each["lifetime"] for each in result.json["added"]} == {"until:pr:7"}
    repo.commit()
    repo.fork("check", "--strict")
    assert repo.ask("ledger", "declare", "--reason", "again").json["added"] == []


def test_only_the_named_paths_even_if_untracked(world):
    repo = world.fork()
    repo.write({APP: OURS, LIB: "ours\n", "new/a": "1", "new/junk": "2"})
    repo.fork("ledger", "declare", "--reason", "why", APP, "new/a")
    assert entries(repo) == ["add new/a", f"edit {APP}"]
    refused = repo.refuses("ledger", "declare", "--reason", "why", "src/typo.py", code=2)
    assert "matches nothing" in refused.err
    assert "needs a rationale" in repo.refuses("ledger", "declare", "--reason", " ", code=2).err


def test_what_contradicts_an_entry_is_left_to_a_person(world):
    repo = world.fork({APP: OURS}, "del src/a* permanent why\n")
    assert repo.ask("ledger", "declare", "--reason", "why").json["added"] == []


def test_two_branches_that_each_declare_a_file_merge(world):
    world.release({f"f{n}": "1" for n in range(5)}, "v1.1.0")
    repo = edited(world, {"f0": "2", "f2": "2", "f4": "2"}, tag="v1.1.0")
    for name in ("f1", "f3"):
        repo.git("switch", "-qc", name, "main")
        repo.write({name: "2"})
        repo.fork("ledger", "declare", "--reason", "why")
        repo.commit()
    repo.git("merge", "-q", "f1")
    assert entries(repo) == [f"edit f{n}" for n in range(5)]
    repo.fork("check", "--strict")


def test_a_new_entry_does_not_take_anothers_comment(world):
    repo = edited(world, {LIB: "ours\n"}, f"# on lib\nedit {LIB} permanent why\n")
    repo.fork("ledger", "add", "edit", APP, "why")
    assert f"# on lib\nedit {LIB} " in repo.read(LEDGER)


@pytest.mark.parametrize("config", ["", "patches: applied\n"])
def test_a_file_moves_from_a_patch_to_the_ledger_and_back(world, config):
    repo = patched(world, config=config)
    assert repo.ask("ledger", "declare", "--reason", "why", "fork/").json["added"] == []
    repo.fork("ledger", "declare", "--reason", "we need it", "--until", "pr:9", APP)
    repo.commit_index()
    assert (repo.is_clean(), repo.read(APP), entries(repo)) == (True, OURS, [f"edit {APP}"])
    assert repo.ask("check", "--strict").json["counts"]["patches"] == 0

    assert repo.refuses("patches", "capture", "back", "src/").rules() == ["nothing-to-capture"]
    repo.fork("patches", "capture", "back", APP)
    repo.commit_index()
    assert (repo.is_clean(), built(repo, APP), entries(repo)) == (True, OURS, [])
    [patch] = repo.ask("patches").json["patches"]
    assert (patch["title"], patch["until"]) == ("we need it", ["pr:9"])
    repo.fork("check", "--strict")


def test_a_patch_keeps_its_other_files(world):
    files = {APP: OURS, LIB: numbered("lib", l3="ours")}
    repo = world.fork(
        files | {"fork/patches/one.patch": HEADER + world.diff(files)}, config="patches: applied\n"
    )
    repo.fork("ledger", "declare", "--reason", "why", APP)
    assert [patch["paths"] for patch in repo.ask("patches").json["patches"]] == [[LIB]]
    repo.fork("check", "--staged", "--strict")


def test_one_file_leaves_a_glob(world):
    files = {APP: OURS, LIB: "ours\n"}
    repo = edited(world, files, "edit src/* permanent why\n", config="patches: applied\n")
    repo.fork("patches", "capture", "one", APP)
    counts = repo.ask("check", "--staged", "--strict").json["counts"]
    assert (counts["edited"], counts["patched"], entries(repo)) == (1, 1, ["edit src/*"])


def test_a_backport_may_not_bury_an_edit(world):
    repo = edited(world, {APP: OURS}, "edit src/* permanent why\n", config="patches: applied\n")
    fix = world.upstream.commit({APP: numbered("app", l25="fix")})
    assert repo.refuses("patches", "add", fix).rules() == ["patch-overlaps-ledger"]
    repo.fork("patches", "add", world.upstream.commit({LIB: numbered("lib", l25="fix")}))
    repo.fork("check", "--staged", "--strict")


def test_an_exception_to_a_delete_stays_one_as_a_patch(world):
    ledger = f"del src/* permanent why\nedit {APP} permanent why\n"
    repo = edited(world, {APP: OURS, LIB: None}, ledger, config="patches: applied\n")
    repo.fork("patches", "capture", "one", APP)
    assert entries(repo) == ["del src/*", f"keep {APP}"]
    repo.fork("check", "--staged", "--strict")
