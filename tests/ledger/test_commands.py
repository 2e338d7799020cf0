from harness import LEDGER

TEXT = (
    "# ours\r\nadd  fork/**    permanent  overlay\r\n\r\n# theirs\r\ndel  gone       "
    "permanent  stale\r\n"
)


def test_add_list_remove_and_prune(world):
    repo = world.fork({LEDGER: TEXT})
    repo.write({"docs/a": "x", "docs/b": "x"})
    repo.fork("ledger", "add", "add", "docs/", "--reason", "our docs")
    repo.fork("ledger", "add", "del", "src/*.py", "until:pr:7", "not", "needed")
    assert (
        repo.read(LEDGER)
        == TEXT.replace("overlay\r\n", "overlay\r\nadd  docs/**    permanent  our docs\r\n")
        + "del  src/*.py   until:pr:7 not needed\r\n"
    )
    assert [entry["paths"] for entry in repo.ask("ledger").json["entries"]] == [3, 2, 0, 2]
    assert [entry["path"] for entry in repo.ask("ledger", "prune").json["removed"]] == ["gone"]
    repo.fork("ledger", "remove", "docs/**", "src/*.py")
    assert repo.read(LEDGER) == TEXT.rpartition("del")[0]


def test_bad_entries_change_nothing(repo):
    assert "needs a rationale" in repo.refuses("ledger", "add", "add", "x", code=2).err
    assert "not a path inside" in repo.refuses("ledger", "add", "add", "../x", "why", code=2).err
    refused = repo.refuses("ledger", "add", "add", "x", "why", "--until", "comit:abc1234", code=2)
    assert "not a kind of criterion" in refused.err
    assert repo.refuses("ledger", "add", "del", "fork/", "why").rules() == ["duplicate-entry"]
    assert (
        "fork/**"
        in repo.refuses("ledger", "remove", "fork/notes.md", code=2).json["findings"][0]["hint"]
    )


def test_an_entry_that_is_met_is_due_but_stays(world):
    repo = world.fork({"ours": "x"}, "add ours until:path:new,release:2.0 until upstream has one\n")
    world.release({"new": "x"})
    assert [due["release"] for due in repo.ask("status").json["due"]] == ["v2.0.0"]
    assert [entry["path"] for entry in repo.ask("sync", "v2.0.0").json["due_entries"]] == ["ours"]
    assert repo.has("ours")
    repo.fork("check", "--strict")


def test_an_unknown_entry(repo):
    assert repo.refuses("ledger", "remove", "nothing", code=2).rules() == ["unknown-entry"]


def test_prune_removes_the_stale_entry_even_where_git_sees_other_lines(world):
    repo = world.fork(ledger="add gone permanent stale\n")
    repo.git("update-index", "--assume-unchanged", LEDGER)
    repo.write({LEDGER: "# a note\n" + repo.read(LEDGER)})
    repo.fork("ledger", "prune")
    assert ("fork/**" in repo.read(LEDGER), "gone" in repo.read(LEDGER)) == (True, False)
