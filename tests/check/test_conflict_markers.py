import pytest
from harness import CONFIG, edited, numbered, series, waiting_in

APP = "src/app.py"
MARKERS = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic"


@pytest.mark.parametrize("text", [MARKERS, ">>>>>>> topic", MARKERS.replace("\n", "\r\n")])
@pytest.mark.parametrize("form", ["edit", "own", "patch"])
def test_markers_that_the_fork_brought(world, form, text):
    files = {APP: numbered("app", l3=text)}
    if form == "patch":
        repo = world.fork(series(one=b"Until: permanent\n\n" + world.diff(files)))
    else:
        repo = world.fork(files, f"{form} {APP} permanent why\n")
    [finding] = repo.ask("check", code=1).json["findings"]
    assert (finding["rule"], finding["path"], finding["line"]) == ("conflict-markers", APP, 3)
    repo.append(CONFIG, finding["hint"].split("`")[1] + "\n")
    repo.fork("check", "--strict")
    assert repo.ask("review", "HEAD^").json["foundations"][0]["subject"] == "allow_markers"


def test_what_only_looks_like_them(world):
    world.release({APP: numbered("app", l3=MARKERS)}, "v1.1.0")
    ours = {APP: numbered("app", l3=MARKERS, l20="Title\n======="), "fork/sample": MARKERS}
    world.fork(ours, f"edit {APP} permanent why\n", tag="v1.1.0").fork("check", "--strict")


def test_a_file_that_needs_them_can_be_resolved(world):
    repo = edited(
        world, {APP: numbered("app", l3="ours", l20=MARKERS)}, config=f"allow_markers: [{APP}]\n"
    )
    world.release({APP: numbered("app", l3="theirs")})
    repo.fork("sync", "v2.0.0", code=1)
    there = waiting_in(repo)
    there.git("add", APP)
    assert repo.refuses("sync", "--continue").rules() == ["conflict-unresolved"]
    there.commit({APP: numbered("app", l3="both", l20=MARKERS)})
    repo.fork("sync", "--continue")
