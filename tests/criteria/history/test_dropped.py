import pytest
from harness import numbered


def test_code_that_the_new_tag_lacks_leads_and_the_rest_is_counted(world):
    up = world.upstream
    up.commit({"src/version.h": "1.0.0\n", "go.mod": "require a v1.0.0\n", "src/limits.c": "10\n"})
    up.git("switch", "-qc", "release")
    changes = [
        ("code", "Fix the crash", {"src/app.py": numbered("app", l5="fixed"), "CHANGES.md": "a\n"}),
        ("code", "Raise the limit for TLS 1.3", {"src/limits.c": "30\n"}),
        (
            "code",
            "Release 1.0.1",
            {"src/version.h": "1.0.1\n", "src/lib.py": numbered("lib", l2="x")},
        ),
        ("code", "Escape the feed", {"src/news/feed.py": "a\n"}),
        ("code", "Escape the name", {"src/docs/authors.py": "a\n"}),
        ("release", "Release 1.0.2", {"src/version.h": "1.0.2\n", "CHANGES.md": "b\n"}),
        ("dependencies", "Bump a", {"go.mod": "require a v1.1.0\n", "vendor/a/a.go": "a\n"}),
        ("tests", "Skip a test", {"tests/test_a.py": "skip\n"}),
        ("ci", "Use a newer runner", {".github/workflows/ci.yml": "on: push\n"}),
        ("docs", "Fix a typo", {"docs/a.html": "a\n"}),
        ("changelog", "Credit the author", {"CHANGES.md": "c\n"}),
    ]
    kinds = {up.commit(files, message): kind for kind, message, files in changes}
    up.git("tag", "v1.0.2")
    repo = world.fork(tag="v1.0.2")
    up.git("switch", "-q", "main")
    world.release({"x": "x"})
    dropped = repo.ask("sync", "v2.0.0", "--dry-run").json["dropped_commits"]
    assert {each["commit"]: each["kind"] for each in dropped} == kinds
    assert [each["leads"] for each in dropped] == [True] * 5 + [False] * 6
    assert {each["verdict"] for each in dropped} == {"unmet"}
    said = repo.fork("sync", "v2.0.0", "--dry-run").out
    assert "Fix the crash (unmet)" in said
    assert "Fix a typo" not in said
    assert said.count(" 1 commit\n") == 6


@pytest.mark.parametrize("later", [{}, {"src/app.py": numbered("app", l6="a neighbour")}])
def test_a_fix_that_the_new_tag_took_and_reverted_is_listed(world, later):
    up = world.upstream
    up.git("switch", "-qc", "release")
    kept = up.commit({"src/lib.py": numbered("lib", l5="fixed")}, "Fix the library")
    lost = up.commit({"src/app.py": numbered("app", l5="fixed")}, "Fix the crash")
    up.git("tag", "v1.0.1")
    repo = world.fork(tag="v1.0.1")
    up.git("switch", "-q", "main")
    up.commit({"other": "x"})
    up.git("cherry-pick", kept, lost)
    up.git("revert", "--no-edit", "HEAD")
    world.release({"x": "x"} | later)
    dropped = repo.ask("sync", "v2.0.0", "--dry-run").json["dropped_commits"]
    assert [(each["commit"], each["leads"]) for each in dropped] == [(lost, True)]


APP, LIB = "src/app.py", "src/lib.py"


def on_a_release_branch(world, *changes):
    """A fork on a tag with these commits, and their ids. Upstream is back on its main branch."""
    world.upstream.git("switch", "-qc", "release")
    oids = [world.upstream.commit(files, message) for message, files in changes]
    world.upstream.git("tag", "v1.0.1")
    repo = world.fork(tag="v1.0.1")
    world.upstream.git("switch", "-q", "main")
    return repo, *oids


def dropped_by(repo):
    found = repo.ask("sync", "v2.0.0", "--dry-run").json["dropped_commits"]
    return [(each["commit"], each["verdict"], each["leads"]) for each in found]


@pytest.mark.parametrize("has_it", [True, False])
def test_code_is_followed_into_a_folder_that_moved(world, has_it):
    repo, fix = on_a_release_branch(world, ("Fix it", {APP: numbered("app", l5="fixed")}))
    moved = numbered("app", l20="later work", **({"l5": "    fixed"} if has_it else {}))
    world.release({APP: None, "core/main.py": moved})
    assert dropped_by(repo) == ([] if has_it else [(fix, "unmet", True)])


@pytest.mark.parametrize(
    ("theirs", "verdict"),
    [
        (numbered("app", l5="fixed another way", l20="and this too"), "unmet"),
        (numbered("app", l5="fixed"), "unknown"),
        (None, "unknown"),
    ],
)
def test_a_fix_does_not_lead_where_its_code_has_changed_or_gone(world, theirs, verdict):
    ours = {APP: numbered("app", l5="fixed", l20="guarded")}
    repo, fix = on_a_release_branch(world, ("Fix it", ours))
    world.release({APP: theirs})
    assert dropped_by(repo) == [(fix, verdict, False)]


def test_a_fix_that_moves_lines_leads(world):
    ours = numbered("app", l5="app line 5\napp line 20", l20=None)
    repo, fix = on_a_release_branch(world, ("Check first", {APP: ours}))
    world.release({APP: numbered("app", l12="later work")})
    assert dropped_by(repo) == [(fix, "unmet", True)]


def test_what_the_old_tag_itself_took_back_is_not_lost(world):
    tried, undone = {APP: numbered("app", l5="tried")}, {APP: numbered("app")}
    repo, *_ = on_a_release_branch(world, ("Try it", tried), ("Think again", undone))
    world.release({APP: numbered("app", l20="later work")})
    assert dropped_by(repo) == []


@pytest.mark.parametrize("by", ["title", "trailer", "patch id"])
def test_a_backport_is_known_though_its_lines_were_rewritten_since(world, by):
    up, files = world.upstream, {APP: numbered("app", l5="fixed")}
    original = up.commit(files, "Close the socket early (#12)")
    world.release({APP: numbered("app", l5="rewritten")})
    up.git("switch", "-qc", "release", "v1.0.0")
    if by == "patch id":
        up.git("cherry-pick", original)
        up.git("commit", "-q", "--amend", "-m", "Backport")
    else:
        title, trailer = "[1.0] Close the socket early (#14)", f"cherry picked from {original}"
        adapted = {APP: numbered("app", l5="adapted")}
        up.commit(adapted, title if by == "title" else f"Backport\n\n({trailer})")
    up.git("tag", "v1.0.1")
    assert dropped_by(world.fork(tag="v1.0.1")) == []


def test_a_backport_leads_if_the_new_tag_undid_it_without_a_word(world):
    change = ("Close the socket early", {APP: numbered("app", l5="fixed")})
    repo, fix = on_a_release_branch(world, change)
    world.upstream.commit(change[1] | {"other": "x"}, change[0])
    world.release({APP: numbered("app", l20="later work")})
    assert dropped_by(repo) == [(fix, "unmet", True)]


def test_ten_are_shown_with_the_most_pressing_first(world):
    titles = ["Escape names (CVE-2026-1)", "Fix a crash", *(f"Tune {n}" for n in range(11))]
    changes = [(title, {f"src/{n}.py": f"x = {n}\n"}) for n, title in enumerate(titles)]
    repo, *oids = on_a_release_branch(world, *changes)
    world.release({"x": "x"})
    assert dropped_by(repo) == [(oid, "unmet", True) for oid in [*oids[:2], *oids[:1:-1]]]
    said = repo.fork("sync", "v2.0.0").out
    for text in said, repo.git("log", "-1", "--format=%B"):
        assert text.count("(unmet)") == 10
        assert "code that it lacks  3 commits" in text


def test_what_is_too_large_is_said_not_to_be_looked_into(world):
    big = numbered("a table that takes up room", 70_000)
    world.upstream.commit({"src/table.py": big})
    many = ("Import a library", {f"lib/{n}.py": "x\n" for n in range(1001)})
    repo, *oids = on_a_release_branch(world, many, ("Mend", {"src/table.py": big + "ours\n"}))
    world.release({"src/table.py": "theirs\n" + big})
    assert sorted(dropped_by(repo)) == [(oid, None, False) for oid in sorted(oids)]
    assert "not looked into  2 commits" in repo.fork("sync", "v2.0.0", "--dry-run").out


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_gives_the_same_list(world, kind):
    steps = [(f"Step {n}", {APP: numbered("app", l5=f"step {n}")}) for n in range(3)]
    repo, *_ = on_a_release_branch(world, *steps)
    world.release({APP: numbered("app", l20="later work")})
    partial = repo.clone("partial", f"--filter={kind}")
    assert dropped_by(partial) == dropped_by(repo) != []


@pytest.mark.parametrize(
    "ours",
    [
        numbered("app") + "a guard\n",
        "a guard\n" + numbered("app"),
        numbered("app", l30=None),
        numbered("app", l1=None),
    ],
    ids=["append", "prepend", "cut the end", "cut the start"],
)
@pytest.mark.parametrize("has_it", [True, False])
def test_a_change_at_either_end_of_a_file(world, ours, has_it):
    repo, fix = on_a_release_branch(world, ("Fix it", {APP: ours}))
    world.release({APP: (ours if has_it else numbered("app")).replace("line 15", "later work")})
    assert dropped_by(repo) == ([] if has_it else [(fix, "unmet", True)])


GUARD = "app line 5\nsize = len(data)\nlog(size)\nif size > MAX: raise TooBig()"


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict", "leads"),
    [
        (GUARD, {"l5": GUARD.rpartition("\n")[0]}, "unknown", False),
        ("app line 5\ncheck(user)", {"l25": "def export():\n    check(user)"}, "unmet", True),
        ("app line 5\n--references;", {"l25": "later"}, "unmet", True),
        ("app line 5\nimporter.verify()", {"l25": "later"}, "unmet", True),
    ],
    ids=["most of it", "in another function", "like a comment", "like an import"],
)
def test_a_likeness_is_no_proof_of_a_fix(world, ours, theirs, verdict, leads):
    repo, fix = on_a_release_branch(world, ("Fix it", {APP: numbered("app", l5=ours)}))
    world.release({APP: numbered("app", **theirs)})
    assert dropped_by(repo) == [(fix, verdict, leads)]


def test_another_commits_title_hides_nothing(world):
    ours = {APP: numbered("app", l5="free(p)", l20="free(r)")}
    repo, fix = on_a_release_branch(world, ("Fix a memory leak", ours))
    world.upstream.commit({LIB: numbered("lib", l5="free(q)")}, "Fix a memory leak")
    world.upstream.git("commit", "-q", "--amend", "--no-edit", "--date=2001-02-03")  # not the fix's
    world.release({APP: numbered("app", l20="later work")})
    assert dropped_by(repo) == [(fix, "unmet", True)]


def test_only_what_the_fork_takes_counts(world):
    up = world.upstream
    up.git("switch", "-qc", "release")
    fix = up.commit({APP: numbered("app", l5="fixed")}, "Fix it")
    up.commit({"tools/a.py": "fixed()\n"}, "Fix a tool")
    up.git("tag", "-f", "v1.0.0")
    repo = world.downstream({}, "--take", "src/:vendor/")
    up.git("switch", "-q", "main")
    world.release({"x": "x"})
    assert dropped_by(repo) == [(fix, "unmet", True)]
