from harness import numbered, series

MARKERS = "<<<<<<< a\nx\n=======\ny\n>>>>>>> b"


def test_markers_that_one_patch_adds_on_purpose_excuse_no_others(world):
    lib, app = {"src/lib.py": numbered("lib", l5=MARKERS)}, {"src/app.py": numbered("app", l5="x")}
    files = series(fixture=world.diff(lib), fix=world.diff(app)) | lib | app
    repo = world.fork(files, config="patches: applied\n")
    repo.fork("patches", "refresh")
    repo.commit({"src/app.py": numbered("app", l5=MARKERS)})
    assert repo.refuses("patches", "refresh").found() == [("conflict-unresolved", "src/app.py")]
