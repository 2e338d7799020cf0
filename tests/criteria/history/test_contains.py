import sys

import pytest
from harness import ROOT, numbered, pinned

APP, LIB = "src/app.py", "src/lib.py"
TITLE = "Guard the embedding width of draft models"
FIX = {
    APP: numbered("app", l5="guard the width", l20="check the width"),
    LIB: numbered("lib", l9="widen"),
}
UNFIXED = {APP: numbered("app"), LIB: numbered("lib")}


@pytest.fixture
def up(world):
    world.upstream.fix = world.upstream.commit(FIX, f"{TITLE} (#41)")
    return world.upstream


def answer(repo, change=None, revision="HEAD"):
    result = repo.ask("contains", revision, change or repo.fix, code=None)
    [found] = result.json["results"]
    assert result.code == {"met": 0, "unmet": 1, "unknown": 3}[found["verdict"]]
    return f"{found['verdict']}: {found['evidence']}"


def on_a_release_branch(repo):
    repo.git("switch", "-qc", "release", "v1.0.0")
    repo.commit({"VERSION": "1.0.1"})


def test_a_batch_keeps_its_order_and_spelling(up):
    later = up.commit({"later": "x"})
    changes = [later[:9].upper(), "pr:41", "0" * 12, up.fix]
    results = (
        up.clone("bare.git", "--bare").ask("contains", up.fix, *changes, code=1).json["results"]
    )
    assert [(r["change"], r["verdict"]) for r in results] == list(
        zip(changes, ["unmet", "met", "unknown", "met"], strict=True)
    )


@pytest.mark.parametrize(
    ("message", "extra", "how"),
    [
        ("Other words\n\n(cherry picked from commit {})", {}, "trailer"),
        ("Other words", {}, "patch-id"),
        (
            "[1.0] Other words (#41) (#50)",
            {APP: FIX[APP].replace("app line 4\n", "adapted\n")},
            "pull request",
        ),
        (f"[1.0] {TITLE}", {APP: FIX[APP].replace("app line 4\n", "adapted\n")}, "title"),
        ("Squash several backports", {"other": "x"}, "same edits"),
    ],
)
def test_backports(up, message, extra, how):
    on_a_release_branch(up)
    assert answer(up).startswith("unmet")
    up.commit(FIX | extra, message.format(up.fix))
    for change in (up.fix, "pr:41"):
        assert answer(up, change).startswith("met")
        assert how in answer(up, change)
    up.commit(UNFIXED, "Tidy")
    assert answer(up).startswith("unmet")


def test_a_trailer_that_names_the_merge(up):
    up.git("switch", "-qc", "trunk", "v1.0.0")
    up.git("merge", "-q", "--no-ff", "main", "-m", "Merge pull request #60 from someone/fix")
    merge = up.head
    assert answer(up, "pr:60").startswith("met")
    on_a_release_branch(up)
    up.git("cherry-pick", "-x", "-m1", merge)
    assert "the merge of" in answer(up)
    assert answer(up, "pr:60").startswith("met")


@pytest.mark.parametrize(
    ("files", "message", "verdict"),
    [
        ({"other": "x"}, f"{TITLE} (#41)", "unmet"),
        ({"other": "x"}, "Other words\n\n(cherry picked from commit {})", "unknown"),
        ({APP: FIX[APP]}, "Half of it\n\n(cherry picked from commit {})", "unknown"),
    ],
)
def test_a_claim_without_the_lines_is_not_met(up, files, message, verdict):
    on_a_release_branch(up)
    up.commit(files, message.format(up.fix))
    assert answer(up).startswith(verdict)
    # Of two commits with one title the earlier is the request, and they may share their second.
    assert answer(up, "pr:41").startswith(("unknown", verdict))


def test_the_same_line_in_another_place_is_not_met(world):
    repo = world.upstream
    repo.fix = repo.commit({APP: numbered("app", l5="app line 5\ncheck()")})
    on_a_release_branch(repo)
    repo.commit({APP: numbered("app", l25="app line 25\ncheck()")}, "Elsewhere")
    assert answer(repo).startswith("unknown")


@pytest.mark.parametrize(
    "message",
    [
        "Follow up on #70 (#71)",
        "Prepare for (#70)",
        'Revert "Thing (#70)" (#72)',
        "Thing (#700)",
        "Fix\n\nSee (#70)",
    ],
)
def test_a_mention_is_not_the_pull_request(up, message):
    up.commit({"other": "x"}, message)
    assert answer(up, "pr:70").startswith("unmet")


@pytest.mark.parametrize(
    "message",
    [
        "Undo it\n\nThis reverts commit {}.",
        "Revert #41",
        'Revert "Guard the embedding wi… (#43)',
        f'Revert "{TITLE}"',
        "Tidy up",
    ],
)
def test_reverts_however_they_are_worded(up, message):
    revert = up.commit(UNFIXED | {"other": "x"}, message.format(up.fix))
    up.commit(
        {
            APP: numbered("app", l5="rewritten", l20="rewritten too"),
            LIB: numbered("lib", l9="and this"),
        }
    )
    assert answer(up).startswith("unmet")
    assert revert[:7] in answer(up)
    assert answer(up, revision=f"{revert}^").startswith("met")


def test_reverts_of_reverts_and_relandings(up):
    for verdict in ("unmet", "met", "unmet"):
        up.git("revert", "--no-edit", "HEAD")
        assert answer(up).startswith(verdict)
    up.commit(FIX | {LIB: numbered("lib", l9="widen\nmore carefully")}, f"[Reland] {TITLE} (#55)")
    assert answer(up).startswith("met")


@pytest.mark.parametrize("message", ["Revert part of #41", "Tidy up"])
def test_a_partial_revert_is_unknown(up, message):
    up.commit({LIB: UNFIXED[LIB], "other": "x"}, message)
    assert answer(up).startswith("unknown")


def test_ordinary_edits_and_moves_are_no_revert(up):
    edited = FIX[APP].replace("guard the width", "guard the width better")
    up.commit({APP: edited})
    up.commit({APP: None, "src/moved.py": edited})
    assert answer(up).startswith("met")
    up.commit({"src/moved.py": edited.replace("check the width", "app line 20"), LIB: UNFIXED[LIB]})
    assert answer(up).startswith("unknown")


def test_folding_a_changelog_fragment_away_is_no_revert(world):
    repo = world.upstream
    repo.fix = repo.commit({APP: numbered("app", l5="fixed"), "changelog/1.rst": numbered("news")})
    repo.commit({"changelog/1.rst": None})
    assert answer(repo).startswith("met")


def test_a_merge_that_discards_the_change(up):
    on_a_release_branch(up)
    up.commit({APP: numbered("app", l5="theirs", l20="theirs"), LIB: numbered("lib", l9="theirs")})
    up.git("merge", "-q", "-s", "ours", "main", "-m", "Merge")
    assert answer(up).startswith("unknown")


def test_binary_changes_and_moved_lines(world):
    repo = world.upstream
    for files in (
        {"logo": b"\0new"},
        {APP: numbered("app", l5=None, l20="app line 20\napp line 5")},
    ):
        repo.fix = repo.commit(files)
        assert answer(repo).startswith("met")
        repo.git("revert", "--no-commit", "HEAD")
        repo.commit_index("Tidy")
        assert answer(repo).startswith("unmet")


def test_missing_history_is_unknown(up):
    up.commit({"a": "1"})
    up.commit({"b": "1"})
    thin = up.clone("thin", "--depth=1")
    for change in (up.fix, "pr:41"):
        assert answer(thin, change).startswith("unknown")
        assert "git fetch --unshallow" in answer(thin, change)


def test_an_ambiguous_id_is_unknown(up):
    stream = "".join(
        f"commit refs/heads/many\ncommitter a <a@b> {n} +0000\ndata 0\n" for n in range(1500)
    )
    up.git("fast-import", "--quiet", stdin=stream.encode())
    prefixes = [oid[:4] for oid in up.git("rev-list", "many").split()]
    assert "ambiguous" in answer(up, max(prefixes, key=prefixes.count))


def test_the_evaluator_counts_a_false_met(up, tmp_path):
    rows = [
        "repository\tkind\tchange\trevision\texpected",
        "r\tk\tpr:41\tHEAD\tmet",
        "r\tk\tpr:41\tHEAD\tnot-met",
    ]
    (tmp_path / "table").write_text("\n".join(rows))
    result = up.spawn(
        ROOT / "scripts/evaluate-contains.py",
        tmp_path / "table",
        f"r={up.path}",
        program=sys.executable,
    )
    assert (result.code, "1 of 2 right, 1 falsely met" in result.out) == (1, True)


GUARD = {"l5": "app line 5\nif not data:\n    raise Empty"}
SWAP = {"l5": "verify = True"}
MOVED = "src/moved.py"


@pytest.mark.parametrize(
    ("fix", "later", "verdict"),
    [
        ({"l5": None}, [("Rename", MOVED, {"l5": None}), ("Tidy", MOVED, {})], "unmet"),
        (GUARD, [("Move, and drop the check", MOVED, {})], "unmet"),
        (GUARD, [("Revert the check, and log", APP, {"l6": "log"})], "unmet"),
        (
            GUARD,
            [("Disable", APP, {"l5": "app line 5\n# if not data:\n#     raise Empty"})],
            "unmet",
        ),
        (
            GUARD,
            [("Off", APP, {"l5": "app line 5\n/* if not data: */\n# raise Empty  # it broke"})],
            "unmet",
        ),
        (
            SWAP,
            [("Nest", APP, {"l5": "  verify = True"}), ("Tidy", APP, {"l5": "  app line 5"})],
            "unknown",
        ),
        (SWAP, [("Tidy", APP, {"l5": "app line 5  # as it was"})], "unknown"),
        (SWAP, [("Roll back", APP, {"l5": "app line 5  # it broke"})], "unknown"),
        (
            SWAP,
            [("Lint", APP, {"l5": "verify = True  # noqa"}), ("Tidy", APP, {"l4": "x"})],
            "unknown",
        ),
        (
            SWAP,
            [("Tidy", APP, {}), ("Other work", APP, {"l5": "none", "l25": "verify = True"})],
            "unknown",
        ),
    ],
)
def test_roundabout_ways_of_undoing(world, fix, later, verdict):
    repo = world.upstream
    repo.fix = repo.commit({APP: numbered("app", **fix)})
    for message, path, changes in later:
        gone = {APP: None} if path != APP and repo.has(APP) else {}
        repo.commit(gone | {path: numbered("app", **changes)}, message)
    assert answer(repo).startswith(verdict)


def test_a_namesake_that_changes_another_place(world):
    repo = world.upstream
    repo.fix = repo.commit(
        {APP: numbered("app", l5="app line 5\nrelease()")}, "Fix the lock leak (#12)"
    )
    on_a_release_branch(repo)
    repo.commit({APP: numbered("app", l25="app line 25\nrelease()")}, "Fix the lock leak (#15)")
    assert answer(repo).startswith("unknown")


def test_a_backport_that_leaves_a_hunk_out(world):
    repo, bulk = world.upstream, {"l20": "a\nb\nc\nd\ne\nf\ng\nh"}
    repo.fix = repo.commit({APP: numbered("app", **SWAP, **bulk)})
    on_a_release_branch(repo)
    repo.commit(
        {APP: numbered("app", **bulk)}, f"Backport\n\n(cherry picked from commit {repo.fix})"
    )
    assert answer(repo).startswith("unknown")


SECOND = {"README.md": numbered("readme"), "src/more.py": numbered("more", 3)}


def merged_request(repo, number=60, first=FIX, message=TITLE):
    """Returns its two commits. HEAD is then its merge."""
    repo.git("switch", "-qc", "topic", "v1.0.0")
    parts = [repo.commit(first, message), repo.commit(SECOND, "Add one more module")]
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "topic", "-m", f"Merge pull request #{number} from a/topic")
    repo.git("branch", "-qD", "topic")
    return parts


def test_a_revert_of_one_commit_counts_against_its_request(world):
    repo = world.upstream
    _, small = merged_request(repo, first=FIX | {"src/big.py": numbered("big", 200)})
    repo.git("revert", "--no-edit", small)
    assert answer(repo, "pr:60").startswith("unknown")
    repo.git("revert", "--no-edit", "HEAD")
    assert answer(repo, "pr:60").startswith("met")


def test_a_revert_of_the_merge_counts_against_its_commits(world):
    repo = world.upstream
    fix, _ = merged_request(repo)
    merge = repo.head
    repo.commit({APP: numbered("app", l5="reworked", l20="too"), LIB: numbered("lib", l9="all")})
    assert answer(repo, fix).startswith("met")
    repo.commit({APP: UNFIXED[APP] + "x\n", LIB: "y\n"}, f"Revert\n\nThis reverts commit {merge}.")
    assert not answer(repo, fix).startswith("met")


def test_a_request_that_was_backported_commit_by_commit(world):
    repo = world.upstream
    parts = merged_request(repo)
    on_a_release_branch(repo)
    for part, verdict in zip(parts, ("unknown", "met"), strict=True):
        repo.git("cherry-pick", "-x", part)
        assert answer(repo, "pr:60").startswith(verdict)


def test_a_number_that_another_request_brought_in_may_be_an_issues(world):
    repo = world.upstream
    fix, _ = merged_request(repo, message="Fix the crash (#12)")
    assert "pull request 60 brought it in" in answer(repo, "pr:12")
    assert answer(repo, "pr:12").startswith("unknown")
    repo.git("update-ref", "refs/pull/12/head", fix)
    assert answer(repo, "pr:12").startswith("met")


def verdicts_of_a_clone_and_a_fork(world, number):
    [pin] = pinned(world, f"pr:{number}").ask("pins", "--at", "v2.0.0").json["pins"]
    return {answer(world.upstream, f"pr:{number}", "v2.0.0").partition(":")[0], pin["verdict"]}


@pytest.mark.parametrize(("listed", "verdict"), [(40, "met"), (42, "unknown")])
def test_a_number_that_the_forge_does_not_list(world, up, listed, verdict):
    up.git("tag", "v2.0.0")
    up.git("update-ref", f"refs/pull/{listed}/head", "v1.0.0")
    assert verdicts_of_a_clone_and_a_fork(world, 41) == {verdict}


@pytest.mark.parametrize(("taken", "verdict"), [(0, "unmet"), (1, "unknown"), (2, "met")])
def test_a_request_that_was_merged_by_rebase(world, taken, verdict):
    repo = world.upstream
    repo.git("switch", "-q", "--detach")
    parts = [repo.commit(FIX, TITLE), repo.commit(SECOND, "Add one more module")]
    repo.git("update-ref", "refs/pull/41/head", "HEAD")
    repo.git("switch", "-q", "main")
    repo.commit({"other": "x"}, "Something else that mentions it (#41)")
    for part in parts[:taken]:
        repo.git("cherry-pick", part)
    repo.git("tag", "v2.0.0")
    assert verdicts_of_a_clone_and_a_fork(world, 41) == {verdict}


def test_a_change_that_returns_inside_a_large_commit_and_is_undone_again(world):
    repo = world.upstream
    repo.fix = repo.commit({APP: numbered("app", **GUARD)})
    repo.git("revert", "--no-edit", "HEAD")
    bulk = numbered("bulk", 200)
    repo.commit({APP: numbered("app", **GUARD) + bulk}, "Much")
    assert answer(repo).startswith("met")
    repo.commit({APP: numbered("app") + bulk, "other": "x"}, "Tidy")
    assert not answer(repo).startswith("met")


@pytest.mark.parametrize(
    ("hunk", "theirs", "verdict"),
    [
        (SWAP, {"l4": "their line"}, "unknown"),
        (GUARD, {"l4": "their line"}, "unknown"),
        ({"l5": "app line 5\napp line 28"}, {"l4": "their line"}, "unknown"),
        ({"l5": "app line 5\ncall_1()"}, {"l4": "their line"}, "unknown"),
        (SWAP, {"l5": "their line"}, "met"),  # what it would change is not there
    ],
)
def test_a_cherry_pick_that_leaves_out_the_hunk_that_conflicted(world, hunk, theirs, verdict):
    repo, bulk = world.upstream, {"l20": "\n".join(f"call_{n}()" for n in range(9))}
    repo.fix = repo.commit({APP: numbered("app", **hunk, **bulk)})
    on_a_release_branch(repo)
    repo.commit({APP: numbered("app", **theirs)})
    trailer = f"Backport\n\n(cherry picked from commit {repo.fix})"
    repo.commit({APP: numbered("app", **theirs, **bulk)}, trailer)
    assert answer(repo).startswith(verdict)


def test_a_backport_that_replaces_another_version(world):
    repo = world.upstream
    repo.fix = repo.commit({APP: numbered("app", l5="go = 1.23")})
    on_a_release_branch(repo)
    repo.commit({APP: numbered("app", l5="go = 1.20")})
    repo.commit(
        {APP: numbered("app", l5="go = 1.23")}, f"Go\n\n(cherry picked from commit {repo.fix})"
    )
    assert answer(repo).startswith("met")


def test_a_declared_revert_that_leaves_a_lock_file_behind(world):
    repo = world.upstream
    repo.fix = repo.commit({APP: numbered("app", **SWAP), "Cargo.lock": numbered("lock", 3)})
    repo.commit({APP: UNFIXED[APP]}, f"Revert\n\nThis reverts commit {repo.fix}.")
    assert answer(repo).startswith("unmet")


@pytest.mark.parametrize("how", ["--squash", "--no-ff"])
def test_a_merge_or_squash_that_takes_only_part_of_the_request(world, how):
    repo = world.upstream
    repo.git("switch", "-q", "--detach")
    repo.commit(FIX | {"src/big.py": numbered("big", 50)}, TITLE)
    repo.commit({"README.md": "a\n", APP: FIX[APP].replace("app line 12", "the real fix")}, "More")
    repo.git("update-ref", "refs/pull/41/head", "HEAD")
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", how, "--no-commit", "refs/pull/41/head")
    repo.commit(FIX, f"{TITLE} (#41)")
    assert answer(repo, "pr:41").startswith("unknown")


def test_a_number_proves_nothing_while_the_forge_cannot_be_asked(world, up):
    up.git("tag", "v2.0.0")
    repo = pinned(world, "pr:41")
    for flags, verdict in ([], "met"), (["--offline"], "unknown"):
        assert repo.ask("pins", "--at", "v2.0.0", *flags).json["pins"][0]["verdict"] == verdict


def test_the_checkouts_attributes_change_no_verdict(up):
    on_a_release_branch(up)
    up.commit({APP: numbered("app", l30="only here")})
    up.commit(
        FIX | {APP: numbered("app", l5="guard the width", l20="check the width", l30="only here")}
    )
    plain = answer(up)
    up.write({".gitattributes": "* -diff\n"})
    assert plain.startswith("met")
    assert answer(up) == plain


@pytest.mark.parametrize(("line", "verdict"), [("app line 5", "unknown"), ("fixed", "met")])
def test_a_file_that_is_deleted_and_returns_under_another_name(world, line, verdict):
    up = world.upstream
    fix = up.commit({"src/app.py": numbered("app", l5="fixed")})
    up.commit({"src/app.py": None})
    up.commit({"core/main.py": numbered("app", l5=line)})
    assert up.ask("contains", "HEAD", fix, code=None).json["results"][0]["verdict"] == verdict
