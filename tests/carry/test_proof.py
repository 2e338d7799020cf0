"""What the second proof finds in a move that was made by hand, and what it lets pass."""

import pytest
from harness import LEDGER, LOCK, PINS, Link, Program, edited, numbered, series

APP, LIB = "src/app.py", "src/lib.py"
LOST, REVERTED, TWICE = "edit-lost", "upstream-reverted", "edit-repeats-upstream"
BLOCK = "if refund:\n    counter += 1\n    log(counter)"


def app(**lines):
    return numbered("app", **lines)


def after(number, text):
    return {f"l{number}": f"app line {number}\n{text}"}


def move(world, repo, theirs, result, message="Merge upstream"):
    """Upstream's files with these on top, in one commit that moves the lock."""
    commit = world.release(theirs | {"NEWS": "2\n"})
    lock = {LOCK: f"tag: v2.0.0\ncommit: {commit}\n", "NEWS": "2\n"}
    files = {path: x for path, x in (theirs | result).items() if x is not None or repo.has(path)}
    repo.commit(files | lock, message)


def reviewed(repo):
    result = repo.ask("review", "HEAD^", code=None)
    assert (result.json["aligned"], result.code) == (True, int(bool(result.found()))), result.text
    return result


def judged(world, ours, theirs, result, **options):
    repo = edited(world, ours, "edit ** permanent slow peers\n", **options)
    move(world, repo, theirs, result)
    return reviewed(repo)


EDITS = {
    "replaced": {"l15": "STACK = 16"},
    "added": after(15, BLOCK),
    "removed": {"l15": None, "l16": None},
    "indented": {"l15": "    app line 15"},
    "moved": {"l15": None} | after(20, "app line 15"),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("rule", [LOST, REVERTED])
@pytest.mark.parametrize("other", [{}, {"l3": "other"}], ids=["alone", "beside a conflict"])
def test_a_change_that_is_put_back(world, edit, rule, other):
    sides = [app(l3="mine", **EDITS[edit]), app(**other)]
    ours, theirs = sides if rule == LOST else sides[::-1]
    result = judged(world, {APP: ours}, {APP: theirs}, {APP: app(l3="both")})
    assert result.found() == [(rule, APP)]


@pytest.mark.parametrize(
    ("ours", "result", "said"),
    [
        (after(15, BLOCK), after(15, "if refund:\n    counter += 1"), "`log(counter)` is gone"),
        ({"l15": None, "l16": None}, {"l16": None}, "`app line 15` is back"),
        (after(15, "guard()"), {"l15": "app line 15 again"}, "`guard()` is gone"),
        ({"l15": "STACK = 16"}, after(15, "unrelated()"), "`STACK = 16` is `app line 15` again"),
        (after(15, "app line 2"), {}, "`app line 2` is gone"),
    ],
    ids=["part", "part back", "its neighbour changes", "beside a new line", "a common line"],
)
def test_a_loss_in_disguise(world, ours, result, said):
    found = judged(world, {APP: app(**ours)}, {APP: app(l3="new")}, {APP: app(l3="new", **result)})
    assert (found.rules(), said in found.json["findings"][-1]["message"]) == ([LOST], True)


@pytest.mark.parametrize(
    ("result", "fate"),
    [
        ({APP: app(**after(15, BLOCK))}, "kept"),
        ({APP: app(**after(15, BLOCK.replace("counter", "total")))}, "adapted"),
        ({APP: app(**after(15, "count_refund()"))}, "adapted"),
        ({APP: app(**after(15, "  " + BLOCK.replace("\n", "\n  ")))}, "adapted"),
        ({APP: app(**after(28, BLOCK))}, "adapted"),
        ({APP: app(), LIB: numbered("lib") + BLOCK + "\n"}, "adapted"),
        ({APP: app(), "fork/refunds.py": BLOCK.replace("log(", "note(") + "\n"}, "adapted"),
    ],
    ids=["kept", "renamed", "rewritten", "indented", "moved", "to an edit", "to an add"],
)
def test_an_adapted_or_moved_change_is_carried(world, result, fate):
    found = judged(world, {APP: app(**after(15, BLOCK))}, {}, result)
    assert (found.found(), found.json["carry"]["changes"], found.json["carry"][fate]) == ([], 1, 1)


@pytest.mark.parametrize(
    ("chosen", "dropped"),
    [("ours", ["upstream"]), ("theirs", ["fork"]), ("ours\ntheirs", []), ("new", [])],
)
def test_a_choice_in_a_conflict_is_free_but_named(world, chosen, dropped):
    found = judged(world, {APP: app(l3="ours")}, {APP: app(l3="theirs")}, {APP: app(l3=chosen)})
    sides = [{"path": APP, "line": 3, "side": side} for side in dropped]
    assert (found.found(), found.json["carry"]["dropped_sides"]) == ([], sides)


def test_neighbouring_lines_are_one_conflict(world):
    found = judged(world, {APP: app(l3="ours")}, {APP: app(l4="theirs")}, {})
    assert (found.found(), found.json["carry"]["dropped_sides"][0]["side"]) == ([], "fork")


def test_the_headline_says_what_was_proved(world):
    ours, theirs = app(l3="a", l9="b", l15="c", l21="ours"), app(l15="c", l21="theirs")
    found = judged(
        world, {APP: ours}, {APP: theirs}, {APP: app(l3="a", l9="b", l15="c", l21="both")}
    )
    proved = "all 4 changes carried: 2 as they were, 1 now upstream's, 1 resolved by hand"
    assert found.json["summary"].endswith(proved)


def test_a_change_that_both_made_is_upstreams(world):
    both = {APP: app(l9="fixed")}
    assert judged(world, both, both, {APP: app()}).found() == [(REVERTED, APP)]


def test_a_file_that_the_fork_begins_to_edit(world):
    found = judged(
        world, {APP: app(l3="x")}, {LIB: numbered("lib", l9="fix")}, {LIB: numbered("lib")}
    )
    assert found.found() == [(REVERTED, LIB)]


@pytest.mark.parametrize(
    "new_name", [{}, {"src/moved.py": numbered("lib")}], ids=["deleted", "renamed"]
)
def test_a_file_that_upstream_removed_is_back(world, new_name):
    repo = world.fork()
    kept = {LIB: numbered("lib"), LEDGER: repo.read(LEDGER) + f"add {LIB} permanent we use it\n"}
    move(world, repo, {LIB: None} | new_name, kept)
    assert reviewed(repo).found() == [(REVERTED, LIB)]


@pytest.mark.parametrize(("result", "found"), [({"l9": "ours"}, []), ({}, [(LOST, "src/main.py")])])
def test_through_a_rename(world, result, found):
    theirs = {APP: None, "src/main.py": app(l2="new")}
    files = {"src/main.py": app(l2="new", **result)}
    assert judged(world, {APP: app(l9="ours")}, theirs, files).found() == found


@pytest.mark.parametrize(
    ("was", "ours"),
    [
        (b"\0one", b"\0two"),
        ("run\n", Program("run\n")),
        (Link("a"), Link("b")),
        ("a\nb\n", "a\r\nb\r\n"),
        ("f(\n)\n", "f(\n),\n"),
    ],
    ids=["binary", "mode", "link", "line ends", "punctuation"],
)
@pytest.mark.parametrize("is_kept", [True, False])
def test_a_change_that_has_no_words(world, was, ours, is_kept):
    world.release({"file": was}, "v1.1.0")
    found = judged(world, {"file": ours}, {}, {} if is_kept else {"file": was}, tag="v1.1.0")
    assert (found.found(), found.json["carry"]["changes"]) == ([(LOST, "file")] * (not is_kept), 1)


@pytest.mark.parametrize(
    ("ours", "theirs", "is_twice"),
    [
        (BLOCK, BLOCK, True),
        ("import refunds", "import refunds", True),
        (f"mine()\n{BLOCK}", f"{BLOCK}\ntheirs()", True),
        (f"{BLOCK}\n    done(1)", f"{BLOCK}\n    done(2)", True),
        ("def a():\n    return None", "def b():\n    return None", False),
        ("app line 1", "app line 1", False),
        ("}", "}", False),
        ("@mark.slow", "@mark.slow", False),
        ("LIMIT = 5", "LIMIT = 5", True),
        ("- Count the refunds too (#12)", "- Count the refunds too (#12)", True),
    ],
    ids=[
        "block",
        "line",
        "among others",
        "amended",
        "a shared line",
        "an idiom",
        "a brace",
        "a decorator",
        "a setting",
        "a sentence",
    ],
)
def test_what_both_sides_added(world, ours, theirs, is_twice):
    ours, theirs = after(8, ours), after(16, theirs)
    found = judged(world, {APP: app(**ours)}, {APP: app(**theirs)}, {APP: app(**ours, **theirs)})
    assert found.found() == [(TWICE, APP)] * is_twice


@pytest.mark.parametrize(("stays", "found"), [(8, []), (16, []), (None, [LOST, REVERTED])])
def test_either_copy_may_go_but_not_both(world, stays, found):
    ours, theirs = ({APP: app(**after(line, BLOCK))} for line in (8, 16))
    result = {APP: app(**after(stays, BLOCK)) if stays else app()}
    assert judged(world, ours, theirs, result).rules() == found


@pytest.mark.parametrize(
    ("path", "line", "use"),
    [
        ("a.go", '\t"example.org/go-clock/v2"', "clock.Now()"),
        ("a.py", "from time import now", "now()"),
    ],
)
@pytest.mark.parametrize("is_used", [True, False])
def test_an_import_goes_with_its_last_use(world, path, line, use, is_used):
    world.release({path: app()}, "v1.1.0")
    ours, result = app(l20=use, **after(1, line)), app(l20=use if is_used else "ticks()")
    found = judged(world, {path: ours}, {}, {path: result}, tag="v1.1.0")
    assert found.rules() == [LOST] * is_used


def test_an_import_stays_for_the_other_sides_code(world):
    world.release({"a.py": app(l1="import os", l9="os.stat()")}, "v1.1.0")
    ours, theirs = app(l1="import os", l9="os.stat()", l20="os.link()"), app(l1=None, l9="stat()")
    result = app(l1="import os", l9="stat()", l20="os.link()")
    assert (
        judged(world, {"a.py": ours}, {"a.py": theirs}, {"a.py": result}, tag="v1.1.0").rules()
        == []
    )


@pytest.mark.parametrize(
    ("result", "found"),
    [
        ({"l3": "ours"}, []),
        ({"l3": "ours", "l9": "new"}, []),
        ({"l9": "new"}, [LOST]),
        ({"l3": "ours", "l20": "more"}, [REVERTED]),
    ],
    ids=["replaced whole", "merged", "reset", "half merged"],
)
def test_an_own_file(world, result, found):
    repo = world.fork({APP: app(l3="ours")}, f"own {APP} permanent slow peers\n")
    move(world, repo, {APP: app(l9="new")}, {APP: app(**result)})
    assert reviewed(repo).rules() == found


@pytest.mark.parametrize("files", [{APP: app(l3="ours")}, {"new.py": "x = 1\n"}, {LIB: None}])
def test_a_patch_that_vanishes(world, files):
    repo = world.fork(series(one=world.diff(files)))
    move(world, repo, {}, dict.fromkeys(series(one="")))
    assert reviewed(repo).found() == [(LOST, *files)]
    repo.git("commit", "-q", "--amend", "-m", "Merge\n\nDropped-Patch: one.patch")
    assert reviewed(repo).json["carry"]["ended"] == 1


def test_a_pin_that_ends_explains_its_own_lines_only(world):
    world.release({"constraints.txt": numbered("# note")}, "v1.1.0")
    pins = "lib: {spec: lib==1.0, reason: why, files: [constraints.txt], until: 'release:v2.0.0'}\n"
    ours = numbered("# note", l3="# note line 3\nlib==1.0", l20="# note line 20\nother<2")
    repo = world.fork(
        {"constraints.txt": ours, PINS: pins},
        "edit constraints.txt permanent slow peers\n",
        tag="v1.1.0",
    )
    start = repo.head
    world.release({"x": "x"})
    assert repo.ask("sync", "v2.0.0").json["carry"]["ended"] == 1
    repo.fork("review", start)
    repo.commit({"constraints.txt": numbered("# note")})
    [finding] = [x for x in repo.ask("review", start, code=1).json["findings"] if x["rule"] == LOST]
    assert ("other<2" in finding["detail"], "lib" in finding["detail"]) == (True, False)


def test_a_version_site_may_come_to_say_what_upstream_did(world):
    world.release({"image": app(l1="FROM base:v2.0.0")}, "v1.1.0")
    config = "versions: {release: {sites: [{file: image, match: 'base:{tag}'}]}}\n"
    repo = edited(
        world, {"image": app(l1="FROM base:v1.1.0", l9="ours")}, config=config, tag="v1.1.0"
    )
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert (repo.read("image"), reviewed(repo).found()) == (
        app(l1="FROM base:v2.0.0", l9="ours"),
        [],
    )


@pytest.mark.parametrize(
    ("trailer", "is_waived"),
    [
        (f"{LOST}:{APP}", True),
        (f"{LOST}:src/", True),
        (LOST, True),
        (f"{LOST}:{LIB}", False),
        (f"{REVERTED}:{APP}", False),
        ("regenerate-undoes-edit", False),
        (f"{LOST}:{APP}\nUpstream-Name: other", False),
    ],
)
def test_any_commit_of_the_request_may_waive(world, trailer, is_waived):
    repo = edited(world, {APP: app(l3="ours")})
    start = repo.head
    move(world, repo, {}, {APP: app()})
    repo.commit(message=f"Accept it\n\nWaived: {trailer}")
    found = repo.ask("review", start, code=int(not is_waived))
    assert ("was waived" in found.json["summary"]) >= is_waived


def test_upstream_cannot_waive_for_the_fork(world):
    repo = edited(world, {APP: app(l3="ours")})
    start, commit = repo.head, world.release({"x": "x"}, message=f"Release\n\nWaived: {LOST}")
    repo.git("pull", "-q", "--no-rebase", "--no-edit", world.upstream.path, "v2.0.0")
    repo.commit({APP: app(), LOCK: f"tag: v2.0.0\ncommit: {commit}\n"})
    assert repo.ask("review", start, code=1).found() == [(LOST, APP)]


def test_a_request_that_keeps_the_base_may_end_an_edit(world):
    repo = edited(world, {APP: app(l3="ours")})
    repo.commit({APP: app()})
    assert repo.ask("review", "HEAD^").json["carry"] is None


@pytest.mark.parametrize(
    ("was", "ours"), [('"*",', None), ("[],", "{},"), ('s = "a b"', 's = "a  b"')]
)
def test_a_loss_that_only_punctuation_shows(world, was, ours):
    world.release({APP: app(l15=was)}, "v1.1.0")
    files = [{APP: app(l3=x, l15=y)} for x, y in (("ours", ours), ("theirs", was), ("both", was))]
    assert judged(world, *files, tag="v1.1.0").rules() == [LOST]


@pytest.mark.parametrize(("lines", "found"), [({"l12": "new"}, []), ({}, [REVERTED])])
def test_a_file_that_both_sides_renamed(world, lines, found):
    repo = world.fork(series(one=world.diff({APP: None, "ours.py": app(l3="ours")})))
    theirs = {APP: None, "theirs.py": app(l12="new")}
    world.upstream.commit(theirs)
    patch = world.diff({"theirs.py": app(l3="ours", **lines)})
    world.upstream.git("reset", "-q", "--hard", "v1.0.0")
    move(world, repo, theirs, series(one=patch))
    result = reviewed(repo)
    assert (result.rules(), result.json["carry"]["kept"]) == (found, 1)


def test_a_file_that_follows_its_folder_is_one_change(world):
    repo = world.fork(series(one=world.diff({"src/new.py": "x = 1\n"})))
    theirs = {APP: None, LIB: None, "lib/app.py": app(), "lib/lib.py": numbered("lib")}
    move(world, repo, theirs, series(one=world.diff({"lib/new.py": "x = 1\n"})))
    carry = reviewed(repo).json["carry"]
    assert (carry["changes"], carry["kept"], carry["dropped_sides"]) == (1, 1, [])


def test_a_sync_that_dropped_a_backport_may_be_reverted(world):
    repo = world.fork(series(one=world.diff({APP: app(l3="fix")})))
    world.release({APP: app(l3="fix")})
    repo.fork("sync", "v2.0.0")
    repo.git("revert", "-m", "1", "--no-edit", "HEAD")
    assert reviewed(repo).found() == []


def test_two_syncs_in_one_request_are_proved_one_by_one(world):
    repo = world.fork({APP: app(l25="ours")}, f"own {APP} permanent slow peers\n")
    start = repo.head
    world.release({APP: app(l12="new")})
    world.release({APP: app(l12="new", l18="newer")}, "v3.0.0")
    repo.fork("sync", "v2.0.0", "--ours", "all")
    repo.fork("sync", "v3.0.0", "--merge", "all")
    repo.fork("review", start)
    repo.commit({APP: app(l18="newer", l2="other")})
    assert LOST in repo.ask("review", start, code=1).rules()
