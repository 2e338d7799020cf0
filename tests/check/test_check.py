import pytest
from harness import CHECK_ALIGNMENT, LEDGER, Link, Program, Repo, numbered

STALE = ".github/workflows/stale.yml"


def test_success_counts_what_was_proved(world):
    repo = world.fork({STALE: None, "fork/x": "x"}, f"del {STALE} permanent no bots\n")
    commit = world.upstream.head[:7]
    assert repo.spawn(program=CHECK_ALIGNMENT).out == (
        f"Aligned with v1.0.0 ({commit}): the fork adds 1 file and deletes 1\n"
        f"In commit {repo.head[:7]}, 4 files are identical to the tag.\n"
    )
    answer = repo.ask("check").json
    assert (answer["schema"], answer["aligned"], answer["relied_on"]) == (1, True, "fetched-ref")
    assert answer["counts"]["identical"] == 4


@pytest.mark.parametrize(
    ("files", "rule", "words"),
    [
        ({"extra": "x"}, "undeclared-add", "does not declare"),
        ({"README.md": None}, "undeclared-delete", "missing here"),
        ({"README.md": "other"}, "modified-upstream", "content"),
        ({"README.md": Program(numbered("readme"))}, "modified-upstream", "mode"),
        ({"README.md": Link("src/app.py")}, "modified-upstream", "type"),
    ],
)
def test_each_kind_of_drift(world, files, rule, words):
    [finding] = world.fork(files).refuses("check").json["findings"]
    assert list(finding) == ["rule", "severity", "path", "line", "message", "hint"]
    assert (finding["rule"], finding["path"]) == (rule, *files)
    assert words in finding["message"]


def test_deleted_path_present(world):
    repo = world.fork(ledger=f"del {STALE} permanent no bots\n")
    assert repo.refuses("check").found() == [("deleted-path-present", STALE)]


def test_add_shadows_upstream_even_when_identical(world):
    repo = world.fork(ledger="add README.md permanent ours\n")
    assert repo.refuses("check").found() == [("add-shadows-upstream", "README.md")]


def test_keep_excepts_and_del_spares_the_forks_files(world):
    ledger = (
        "del src/*.py permanent gone\nkeep src/app.py permanent wanted\nadd src/ours.py "
        "permanent ours\n"
    )
    repo = world.fork({"src/lib.py": None, "src/ours.py": "x"}, ledger)
    repo.fork("check", "--strict")
    repo.commit({"src/app.py": "edited"})
    assert repo.refuses("check").found() == [("modified-upstream", "src/app.py")]


def test_stale_entry_warns_and_fails_only_under_strict(world):
    repo = world.fork(ledger="del gone permanent old\nkeep README.md permanent excepts nothing\n")
    assert [f["line"] for f in repo.ask("check").json["findings"]] == [2, 3]
    assert repo.ask("check", "--strict", code=1).rules("warning") == ["stale-entry"] * 2


def test_rev_and_staged_read_their_own_ledger(repo):
    repo.write({"extra": "x"})
    repo.git("add", "extra")
    repo.fork("check", "--rev", "HEAD")
    repo.write({LEDGER: repo.read(LEDGER) + "add extra permanent why not\n"})
    assert repo.refuses("check", "--staged").rules() == ["undeclared-add"]
    repo.git("add", LEDGER)
    repo.fork("check", "--staged")


def test_uncommitted_edits_are_named_only_when_they_change_the_answer(repo):
    repo.write({"fork/notes.md": "edited\n"})
    assert repo.ask("check").json["findings"] == []
    repo.commit({"extra": "x"})
    repo.fork("ledger", "add", "add", "extra", "--reason", "ours")
    assert repo.ask("check", code=1).rules("note") == ["uncommitted-edits"]
    repo.commit()
    repo.write({"README.md": "edited"})
    assert "modified-upstream in README.md" in repo.fork("check").out


def test_short_errors_for_a_broken_setting(world, tmp_path):
    assert "git was not found" in world.upstream.spawn("check", env={"PATH": str(tmp_path)}).err
    assert Repo(tmp_path / "home").ask("check", code=2).rules() == ["not-a-repository"]
    assert "fork init" in world.upstream.fork("check", code=2).err
    assert Repo.create(tmp_path / "empty").ask("check", code=2).rules() == ["unknown-revision"]
    repo = world.fork(ledger="ad x permanent y\n")
    assert "fork/alignment.ledger:2: 'ad' is not a class" in repo.fork("check", code=2).err
