import pytest
from harness import LEDGER, Link, Program, edited, numbered, series

APP, LIB = "src/app.py", "src/lib.py"
OURS = numbered("app", l10="ours")


def test_edited_files_are_counted_apart(world):
    repo = edited(world, {APP: OURS, LIB: Program(numbered("lib"))}, "edit src/*.py permanent x\n")
    result = repo.ask("check", "--strict")
    counts = result.json["counts"]
    assert (counts["edited"], counts["identical"], counts["modified"]) == (2, 3, 0)
    assert "edits 2 files" in result.json["summary"]


@pytest.mark.parametrize(
    ("files", "rule", "line"),
    [
        ({"src/new.py": "x"}, "undeclared-add", "add src/new.py"),
        ({LIB: None}, "undeclared-delete", "del src/lib.py"),
        ({LIB: Link("app.py")}, "modified-upstream", "own src/lib.py"),
        ({"README.md": "x"}, "modified-upstream", "edit README.md"),
    ],
)
@pytest.mark.parametrize("config", ["", "patches: applied\n"])
def test_an_edit_entry_permits_nothing_else(world, files, rule, line, config):
    repo = edited(world, {APP: OURS} | files, "edit src/** permanent why\n", config=config)
    [finding] = repo.ask("check", code=1).json["findings"]
    assert finding["rule"] == rule
    assert f"`{line} permanent WHY`" in finding["hint"]
    repo.append(LEDGER, f"{line} permanent WHY\n")
    repo.fork("check", "--strict")


@pytest.mark.parametrize(
    ("other", "found"),
    [
        ("keep src/a*", [("modified-upstream", APP)]),
        ("del src/a*", [("deleted-path-present", APP)]),
        ("own src/a*", []),
    ],
)
def test_any_other_glob_beats_an_edit_glob(world, other, found):
    repo = edited(world, {APP: OURS}, f"edit src/** permanent why\n{other} permanent why\n")
    result = repo.ask("check", code=None)
    assert (result.found(), result.json["counts"]["edited"]) == (found, 0)


def test_a_literal_edit_is_an_exception_to_a_delete(world):
    ledger = f"del src/** permanent why\nedit {APP} permanent why\n"
    edited(world, {APP: OURS, LIB: None}, ledger).fork("check", "--strict")


def test_an_entry_whose_files_do_not_differ_is_stale(world):
    repo = edited(world, {APP: numbered("app")})
    assert repo.ask("check").rules("warning") == ["stale-entry"]


@pytest.mark.parametrize("config", ["", "patches: applied\n"])
def test_a_patch_beats_an_edit_glob_and_its_file_is_still_proved(world, config):
    files = series(one=b"Until: pr:1\n" + world.diff({APP: OURS})) | {LIB: "ours\n"}
    repo = edited(
        world, files | ({APP: OURS} if config else {}), "edit src/* permanent x\n", config=config
    )
    assert repo.ask("check", "--strict").json["counts"]["edited"] == 1
    repo.append(APP, "more\n")
    assert repo.ask("check", code=1).found() == [
        ("stray-edit" if config else "modified-upstream", APP)
    ]
    repo.append(LEDGER, f"edit {APP} permanent why\n")
    assert "patch-overlaps-ledger" in repo.ask("check", code=1).rules()


def test_export_report_and_gate_include_the_edits(world, tmp_path):
    config = f"probes: {{sees: {{run: grep -q ours {APP}}}}}\n"
    repo = edited(world, {APP: OURS}, config=config)
    exported = repo.ask("export", tmp_path / "out", "--ref", "out").json
    assert (tmp_path / "out" / APP).read_text() == OURS
    assert not (tmp_path / "out/fork").exists()
    assert repo.git("rev-parse", "out^{tree}") == exported["tree"]
    [group] = [each for each in repo.ask("report").json["groups"] if each["kind"] == "edit"]
    assert group["files"] == [{"path": APP, "change": "changed", "added": 1, "removed": 1}]
    assert "+ours" in repo.fork("report", "--format", "html").out
    repo.fork("gate", "run")
