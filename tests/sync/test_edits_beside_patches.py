"""Edits and patches go through one loop, and neither wedges the other."""

from harness import World, built, numbered, outcomes, series, waiting_in

APP, LIB = "src/app.py", "src/lib.py"
GLOB = "edit src/*.py permanent why\n"


def conflicting_in_both(world):
    patch = world.diff({LIB: numbered("lib", l5="patched")})
    repo = world.fork(series(p=patch) | {APP: numbered("app", l5="ours")}, GLOB)
    world.release({APP: numbered("app", l5="theirs"), LIB: numbered("lib", l5="theirs")})
    repo.fork("sync", "v2.0.0", code=1)
    return repo


def test_a_change_to_a_conflicting_patchs_file_is_refused_where_it_can_be_taken_back(world):
    repo = conflicting_in_both(world)
    there, upstreams = waiting_in(repo), numbered("lib", l5="theirs")
    there.commit({APP: numbered("app", l5="both"), LIB: upstreams + "adapted\n"})
    assert ("resolution-undeclared", LIB) in repo.ask("sync", "--continue", code=1).found()
    assert waiting_in(repo).path == there.path
    there.commit({LIB: upstreams})
    assert "patch-conflict" in repo.ask("sync", "--continue", code=1).rules()
    waiting_in(repo).commit({LIB: numbered("lib", l5="both")})
    repo.fork("sync", "--continue")
    assert (repo.read(APP), built(repo, LIB)) == tuple(
        numbered(x, l5="both") for x in ("app", "lib")
    )


def test_an_earlier_stop_reopens_if_its_other_changes_are_no_longer_allowed(world):
    repo = conflicting_in_both(world)
    both = numbered("app", l5="both")
    waiting_in(repo).commit({APP: both, "fork/note": "adapted\n"})
    repo.fork("sync", "--continue", code=1)
    waiting_in(repo).commit({LIB: numbered("lib", l5="both")})
    repo.commit({"fork/note": "written meanwhile\n"})
    assert ("edit-conflict", APP) in repo.ask("sync", "--continue", code=1).found()
    there = waiting_in(repo)
    assert there.read(APP) == both  # as a draft
    there.commit()
    repo.fork("sync", "--continue")
    assert (repo.read(APP), repo.read("fork/note")) == (both, "written meanwhile\n")
    assert built(repo, LIB) == numbered("lib", l5="both")


def test_upstream_joins_an_edited_file_with_a_patched_one(tmp_path):
    shared, a, b = numbered("shared", 40), numbered("a", 8), numbered("b", 8)
    world = World(tmp_path, {"src/a.py": shared + a, "src/b.py": b + shared})
    patch = world.diff({"src/b.py": numbered("b", 8, l4="patched") + shared})
    repo = world.fork(series(p=patch) | {"src/a.py": shared + numbered("a", 8, l4="ours")}, GLOB)
    world.release({"src/a.py": None, "src/b.py": None, "src/c.py": b + shared + a})
    assert repo.refuses("sync", "v2.0.0").rules() == ["patch-overlaps-ledger"]
    repo.fork("patches", "capture", "edit", "src/a.py")
    repo.commit()
    repo.fork("sync", "v2.0.0")
    assert {"ours", "patched"} <= set(built(repo, "src/c.py").split())


def test_conflicting_patches_to_one_file_cost_the_same_each(tmp_path):
    merges = []
    for size in (2, 4, 8):
        (tmp_path / str(size)).mkdir()
        lines, trace = [f"line {n}\n" for n in range(90)], tmp_path / f"trace{size}"
        world = World(tmp_path / str(size), {"f": "".join(lines)})
        patches = {
            f"p{n}": world.diff(
                {"f": "".join([*lines[: n * 10 + 5], "ours\n", *lines[n * 10 + 6 :]])}
            )
            for n in range(size)
        }
        repo = world.fork(series(**patches))
        world.release({"f": "".join(lines).replace("5\n", "5 theirs\n")})
        assert repo.spawn("sync", "v2.0.0", "--dry-run", env={"GIT_TRACE": str(trace)}).code == 1
        merges.append(trace.read_text().count("git merge-tree"))
    assert merges[2] - merges[1] == 2 * (merges[1] - merges[0]) > 0


def test_a_reopened_stop_shows_nothing_of_later_ones(world):
    repo = conflicting_in_both(world)
    waiting_in(repo).commit({APP: numbered("app", l5="both"), "fork/first": "adapted\n"})
    repo.fork("sync", "--continue", code=1)
    waiting_in(repo).commit({LIB: numbered("lib", l5="both"), "fork/second": "later\n"})
    repo.commit({"fork/first": "written meanwhile\n"})
    assert "changes to fork/first, which" in repo.fork("sync", "--continue", code=1).text
    assert not waiting_in(repo).has("fork/second")
    waiting_in(repo).commit()
    repo.fork("sync", "--continue")
    assert repo.read("fork/second") == "later\n"


def test_upstream_has_the_last_form_of_many_patches_that_only_move_lines(tmp_path):
    words = [f"{letter}\n" for letter in "abcdefghijklmnop"]
    world, patches = World(tmp_path, {"f": "".join(words)}), {}
    for number in range(14):
        words = [*words[1:], words[0]]
        patches[f"p{number:02}"] = world.diff({"f": "".join(words)})
        world.upstream.commit({"f": "".join(words)})
    repo = world.fork(series(**patches))
    world.release({"x": "x"})
    assert set(outcomes(repo.ask("sync", "v2.0.0")).values()) == {"dropped"}
