"""A conflict is met once."""

import pytest
from harness import built, edited, numbered, patched, waiting_in

APP, LIB, RESOLVED = "src/app.py", "src/lib.py", "refs/fork/resolved"
BOTH = {APP: numbered("app", l10="both"), LIB: numbered("lib", l10="both")}


@pytest.fixture
def repo(world):
    ours = {APP: numbered("app", l10="ours"), LIB: numbered("lib", l10="ours")}
    ledger = "edit src/* permanent why\n"
    fork = edited(world, ours | {"fork/notes": numbered("note")}, ledger)
    world.release({APP: numbered("app", l10="theirs"), LIB: numbered("lib", l10="theirs")})
    fork.fork("sync", "v2.0.0", code=1)
    return fork


def resolve_and_undo(repo, files):
    waiting_in(repo).commit(files)
    repo.fork("sync", "--continue")
    tree = repo.tree()
    repo.fork("undo")
    repo.git("gc", "-q", "--prune=now")
    return tree


def conflicts(result):
    return [path for rule, path in result.found() if rule == "edit-conflict"]


def test_after_undo_with_all_that_was_changed(repo):
    tree = resolve_and_undo(repo, BOTH | {"fork/notes": numbered("note", l1="new")})
    repo.fork("sync", "v2.0.0", "--dry-run")
    result = repo.ask("sync", "v2.0.0")
    assert repo.tree() == tree
    assert result.found("note") == [("resolution-reused", APP)]
    assert [(x["path"], x["how"]) for x in result.json["settled"]] == [
        (APP, "reused"),
        (LIB, "reused"),
    ]
    assert "reused the resolution" in repo.git("log", "-1", "--format=%B")


def test_on_a_branch_that_differs_elsewhere(repo):
    resolve_and_undo(repo, BOTH | {"fork/notes": numbered("note", l1="new")})
    repo.git("switch", "-qc", "other")
    repo.git("config", "merge.conflictStyle", "zdiff3")
    repo.commit({APP: numbered("app", l10="ours", l25="x"), "fork/notes": numbered("note", l9="x")})
    repo.fork("sync", "v2.0.0")
    assert repo.read(APP) == numbered("app", l10="both", l25="x")
    assert repo.read("fork/notes") == numbered("note", l1="new", l9="x")


@pytest.mark.parametrize("lines", [{"l10": "other"}, {"l10": "ours", "l11": "next"}])
def test_another_conflict_in_the_same_file_is_new(repo, lines):
    resolve_and_undo(repo, BOTH)
    repo.commit({APP: numbered("app", **lines)})
    result = repo.refuses("sync", "v2.0.0")
    assert (conflicts(result), result.found("warning")) == (
        [APP, LIB],
        [("resolution-reused", LIB)],
    )
    assert "<<<<<<<" in waiting_in(repo).read(APP)
    assert waiting_in(repo).read(LIB) == BOTH[LIB]


@pytest.mark.parametrize(
    "since", [{"fork/notes": numbered("note", l1="other")}, {LIB: numbered("lib")}]
)
def test_further_changes_that_do_not_fit_need_a_person(repo, since):
    resolve_and_undo(repo, BOTH | {"fork/notes": numbered("note", l1="new")})
    repo.commit(since)
    assert ("resolution-reused", APP) in repo.refuses("sync", "v2.0.0").found("warning")
    assert waiting_in(repo).read(APP) == BOTH[APP]
    assert "conflict-unresolved" in repo.refuses("sync", "--continue").rules()
    waiting_in(repo).git("add", "--all")
    repo.fork("sync", "--continue")
    assert (repo.read(APP), "new" in repo.read("fork/notes")) == (BOTH[APP], False)


def test_a_wrong_resolution_is_replaced(repo):
    resolve_and_undo(repo, BOTH | {APP: "wrong\n", "fork/wrong": "x"})
    assert conflicts(repo.refuses("sync", "v2.0.0", "--no-reuse")) == [APP, LIB]
    tree = resolve_and_undo(repo, BOTH)
    repo.fork("sync", "v2.0.0")
    assert repo.tree() == tree


def test_a_half_resolved_sync_is_handed_over(repo):
    there = waiting_in(repo)
    there.write({APP: BOTH[APP], "fork/half": "1"})
    there.git("add", APP, "fork/half")
    assert RESOLVED in repo.refuses("sync", "--continue").json["findings"][-1]["hint"]
    colleague = repo.clone("colleague")
    assert conflicts(colleague.ask("sync", "v2.0.0", "--dry-run", code=1)) == [APP, LIB]
    colleague.git("fetch", "-q", "origin", f"{RESOLVED}:{RESOLVED}")
    assert conflicts(colleague.refuses("sync", "v2.0.0")) == [LIB]
    assert waiting_in(colleague).read("fork/half") == "1"
    waiting_in(colleague).commit({LIB: BOTH[LIB], APP: BOTH[APP] + "more\n"})
    colleague.fork("sync", "--continue")
    assert [colleague.read(p) for p in (APP, LIB, "fork/half")] == [
        BOTH[APP] + "more\n",
        BOTH[LIB],
        "1",
    ]
    colleague.git("push", "-q", "origin", RESOLVED)
    repo.fork("sync", "--abort")
    repo.fork("sync", "v2.0.0")
    assert repo.tree() == colleague.tree()
    # The ref carries the touched files, and none of the fork's history.
    assert repo.git("merge-base", RESOLVED, "HEAD", check=False) == ""


def test_two_peoples_halves_are_joined(repo):
    colleague = repo.clone("colleague")
    colleague.fork("sync", "v2.0.0", code=1)
    for clone, path in ((repo, APP), (colleague, LIB)):
        waiting_in(clone).write({path: BOTH[path]})
        waiting_in(clone).git("add", path)
        clone.fork("sync", "--continue", code=1)
    colleague.fork("sync", "--abort")
    colleague.git("fetch", "-q", "origin", f"+{RESOLVED}:{RESOLVED}-by/origin")
    colleague.fork("sync", "v2.0.0")
    assert {path: colleague.read(path) for path in BOTH} == BOTH
    colleague.git("push", "-q", "origin", RESOLVED)


def test_a_patchs_resolution_is_reused_too(world):
    repo = patched(world)
    world.release({APP: numbered("app", l10="theirs")})
    repo.fork("sync", "v2.0.0", code=1)
    tree = resolve_and_undo(repo, {APP: BOTH[APP], LIB: "also\n"})
    repo.fork("sync", "v2.0.0")
    assert (repo.tree(), built(repo, LIB)) == (tree, "also\n")


@pytest.mark.parametrize("arrival", ["ours", "ours, reworded"])
def test_code_that_moved_to_another_conflicting_file_is_not_lost(repo, arrival):
    resolve_and_undo(repo, {APP: numbered("app", l10="theirs"), LIB: BOTH[LIB] + arrival})
    repo.commit({LIB: numbered("lib")})
    assert conflicts(repo.refuses("sync", "v2.0.0")) == [APP]


def test_nothing_is_handed_over_beside_unstaged_work(repo):
    waiting_in(repo).write({APP: BOTH[APP], "fork/notes": "moved here\n"})
    waiting_in(repo).git("add", APP)
    assert repo.refuses("sync", "--continue").rules("note") == []
    assert repo.git("for-each-ref", RESOLVED) == ""


def test_code_that_moved_into_the_file_that_recurs_is_not_doubled(repo):
    resolve_and_undo(repo, {APP: BOTH[APP] + "moved\n", LIB: numbered("lib", l10="theirs")})
    repo.commit({LIB: numbered("lib", l25="moved")})
    assert conflicts(repo.refuses("sync", "v2.0.0")) == [APP]


def test_a_stored_half_is_only_a_draft_where_its_other_half_does_not_recur(repo):
    there = waiting_in(repo)
    there.write({APP: numbered("app", l10="theirs")})  # our line is on its way to the library
    there.git("add", APP)
    repo.fork("sync", "--continue", code=1)
    repo.fork("sync", "--abort")
    repo.commit({LIB: numbered("lib")})
    assert conflicts(repo.ask("sync", "v2.0.0", "--dry-run", code=1)) == [APP]


def test_a_replaced_resolution_stays_gone_where_its_successor_does_not_fit(repo):
    resolve_and_undo(repo, BOTH | {APP: numbered("app", l10="a mistake")})
    repo.fork("sync", "v2.0.0", "--no-reuse", code=1)
    resolve_and_undo(repo, BOTH | {APP: numbered("app", l10="both", l20="adapted")})
    repo.commit({APP: numbered("app", l10="ours", l20="changed since")})
    assert conflicts(repo.refuses("sync", "v2.0.0")) == [APP, LIB]
    assert "a mistake" not in waiting_in(repo).read(APP)


def test_a_skip_replaces_a_patchs_resolution(world):
    repo = patched(world)
    world.release({APP: numbered("app", l10="theirs")})
    repo.fork("sync", "v2.0.0", code=1)
    resolve_and_undo(repo, {APP: "a mistake\n"})
    repo.fork("sync", "v2.0.0", "--no-reuse", code=1)
    repo.fork("sync", "--skip")
    repo.fork("undo")
    assert "patch-conflict" in repo.refuses("sync", "v2.0.0").rules()


def test_the_second_half_is_only_a_draft_without_the_first(repo):
    there = waiting_in(repo)
    there.write({APP: BOTH[APP] + "moved here\n"})
    there.git("add", APP)
    repo.fork("sync", "--continue", code=1)
    colleague = repo.clone("colleague")
    colleague.git("fetch", "-q", "origin", f"{RESOLVED}:{RESOLVED}")
    colleague.fork("sync", "v2.0.0", code=1)
    resolve_and_undo(colleague, {LIB: numbered("lib", l10="theirs")})
    colleague.commit({APP: numbered("app")})
    assert conflicts(colleague.refuses("sync", "v2.0.0")) == [LIB]


def test_a_resolution_that_was_corrected_later_is_only_a_draft(repo):
    repo.fork("sync", "--abort")
    repo.commit({LIB: numbered("lib")})
    repo.fork("sync", "v2.0.0", code=1)
    resolve_and_undo(repo, {APP: numbered("app", l10="a mistake")})
    repo.commit({LIB: numbered("lib", l10="ours")})
    repo.fork("sync", "v2.0.0", code=1)
    tree = resolve_and_undo(repo, BOTH)
    repo.fork("sync", "v2.0.0")
    assert repo.tree() == tree
    repo.fork("undo")
    repo.commit({LIB: numbered("lib")})
    assert conflicts(repo.refuses("sync", "v2.0.0")) == [APP]


def test_moved_code_that_the_fork_has_deleted_since_does_not_come_back(repo):
    notes = {"fork/notes": numbered("note", l1=None)}
    resolve_and_undo(repo, BOTH | {APP: BOTH[APP] + "note line 1\n"} | notes)
    repo.commit(notes)
    assert conflicts(repo.refuses("sync", "v2.0.0")) == [APP, LIB]
