from harness import edited, numbered, waiting_in

APP, LIB = "src/app.py", "src/lib.py"
OURS = {APP: numbered("app", l10="ours"), LIB: numbered("lib", l10="ours")}


def test_an_ordinary_pull_request_is_told_in_lines(world):
    repo = edited(world, OURS, "edit src/* permanent why\n")
    start = repo.head
    repo.commit({APP: OURS[APP] + "a\nb\n", LIB: numbered("lib")})
    result = repo.ask("review", start).json
    assert (result["edits"]["before"], result["edits"]["after"], result["files"]) == (
        {"files": 2, "added": 2, "removed": 2},
        {"files": 1, "added": 3, "removed": 1},
        [],
    )
    assert "go from +2 -2 in 2 files to +3 -1 in 1 file" in repo.fork("review", start).out


def test_nothing_rides_along_with_a_sync(world):
    repo = edited(world, OURS, "edit ** permanent why\n")
    start = repo.head
    world.release({APP: None, "moved.py": numbered("app", l2="new"), "README.md": "new\n"})
    repo.fork("sync", "v2.0.0")
    assert repo.ask("review", start).json["edits"]["files"] == []
    assert "exactly as the automatic merge" in repo.fork("review", start).out
    riders = {"moved.py": repo.read("moved.py") + "rider\n", "README.md": "new\nrider\n"}
    repo.commit(riders | {LIB: numbered("lib")})
    shown = {x["path"]: x["diff"] for x in repo.ask("review", start, code=1).json["edits"]["files"]}
    assert {
        path: [line for line in diff.split("\n") if line[0] in "+-"] for path, diff in shown.items()
    } == {"README.md": ["+rider"], "moved.py": ["+rider"], LIB: ["-ours", "+lib line 10"]}


def test_a_resolution_shows_even_where_it_is_stored(world):
    repo = edited(world, OURS)
    start = repo.head
    world.release({APP: numbered("app", l10="theirs", l25="new")})
    repo.fork("sync", "v2.0.0", code=1)
    waiting_in(repo).commit({APP: numbered("app", l10="both", l25="new")})
    repo.fork("sync", "--continue")
    [file] = repo.ask("review", start).json["edits"]["files"]
    assert (file["path"], file["conflicted"]) == (APP, True)
    assert all(text in file["diff"] for text in ("-<<<<<<<", "-ours", "-theirs", "+both"))
    assert "new" not in file["diff"]


def test_neither_an_attribute_nor_length_hides_a_line(world):
    world.release({".gitattributes": "* -diff\n"}, "v1.1.0")
    repo = edited(world, OURS, tag="v1.1.0")
    start = repo.head
    world.release({"new": "new"})
    repo.fork("sync", "v2.0.0")
    repo.append(APP, numbered("filler", 100) + "rider\n")
    for output in ("text", "markdown"):
        assert "+rider" in repo.fork("review", start, "--format", output).out


def test_a_merged_own_file_is_held_against_the_merge_too(world):
    repo = world.fork({APP: OURS[APP]}, f"own {APP} permanent why\n")
    start = repo.head
    world.release({APP: numbered("app", l2="new")})
    repo.fork("sync", "v2.0.0", "--merge", APP)
    repo.append(APP, "rider\n")
    [file] = repo.ask("review", start).json["edits"]["files"]
    assert (file["added"], file["removed"]) == (1, 0)
