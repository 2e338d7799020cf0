import json
import sys
import zipfile

import pytest
from harness import CONFIG, numbered, waiting_in


def regenerating(world, command, timeout=120):
    world.release({"lock": "old\n", "vendor/a": "1", "vendor/b": "1"}, "v1.1.0")
    config = (
        "regenerate: "
        f"[{{paths: [lock, vendor/], run: {json.dumps(command)}, timeout: {timeout}}}]\n"
    )
    ledger = "own lock permanent derived\nown vendor/ permanent derived\n"
    repo = world.fork({"lock": "ours\n", "vendor/b": None}, ledger, config, tag="v1.1.0")
    world.release({"lock": "new\n", "requirements.in": "tiny<2\n"})
    return repo


def test_regenerate_starts_from_upstreams_version(world):
    repo = regenerating(
        world, "echo $FORK_TAG >> lock; git rm -q vendor/a; touch vendor/x.log junk.log"
    )
    repo.fork("sync", "v2.0.0")
    assert repo.read("lock") == "new\nv2.0.0\n"
    assert [path for path in repo.tree() if "vendor" in path or "junk" in path] == [
        "vendor/b",
        "vendor/x.log",
    ]


def test_a_lock_file_compiled_by_pip_from_local_wheels(world, tmp_path):
    for version in ("1.0", "1.5", "2.0"):
        with zipfile.ZipFile(tmp_path / f"tiny-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(
                f"tiny-{version}.dist-info/METADATA",
                f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n",
            )
            wheel.writestr(
                f"tiny-{version}.dist-info/WHEEL",
                "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            )
    pip = (
        f"{sys.executable} -m pip --isolated install --dry-run --no-index --find-links {tmp_path} "
        "-r requirements.in"
    )
    repo = regenerating(world, f"{pip} | grep 'Would install' > lock")
    repo.fork("sync", "v2.0.0")
    assert repo.read("lock") == "Would install tiny-1.5\n"


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("exit 1", "regenerate-failed"),
        ("sleep 60", "regenerate-failed"),
        ("touch stray", "regenerate-stray"),
        ("rm README.md", "regenerate-stray"),
    ],
)
def test_a_command_that_goes_wrong_stops_the_sync(world, command, rule):
    repo = regenerating(
        world, f"echo from-the-log; {command}", timeout=1 if "sleep" in command else 120
    )
    [finding] = repo.refuses("sync", "v2.0.0").json["findings"]
    assert (finding["rule"], finding["detail"]) == (rule, "from-the-log")


def test_an_edit_that_the_command_does_not_make_again_is_called_out(world):
    assert regenerating(world, "true").ask("sync", "v2.0.0").found("warning") == [
        ("regenerate-reset", "lock")
    ]


def deriving(world, kind, path, ours, theirs, command):
    world.release({path: numbered("dep")}, "v1.1.0")
    config = f"regenerate: [{{paths: [{path}], run: {json.dumps(command)}}}]\n"
    ledger = f"{kind} {path} permanent why\n"
    repo = world.fork({path: numbered("dep", **ours)}, ledger, config, tag="v1.1.0")
    world.release({path: numbered("dep", **theirs), "new": "new"})
    return repo


def test_an_edited_file_starts_from_the_merge(world):
    repo = deriving(world, "edit", "deps", {"l3": "ours"}, {"l9": "new"}, "echo made >> deps")
    repo.fork("sync", "v2.0.0")
    assert repo.read("deps") == numbered("dep", l3="ours", l9="new") + "made\n"


def test_a_lock_file_that_conflicts_starts_from_upstreams(world):
    repo = deriving(world, "edit", "uv.lock", {"l3": "ours"}, {"l3": "new"}, "echo x >> uv.lock")
    assert repo.ask("sync", "v2.0.0").json["settled"][0]["how"] == "upstreams"
    assert repo.read("uv.lock") == numbered("dep", l3="new") + "x\n"


def test_a_manifest_that_conflicts_waits(world):
    repo = deriving(world, "edit", "package.json", {"l3": "ours"}, {"l3": "new"}, "true")
    assert "edit-conflict" in repo.refuses("sync", "v2.0.0").rules()


def test_a_command_may_not_delete_an_edited_file(world):
    repo = deriving(world, "edit", "deps", {"l3": "ours"}, {}, "rm deps")
    assert repo.refuses("sync", "v2.0.0").rules() == ["regenerate-stray"]


@pytest.mark.parametrize("theirs", [{}, {"l4": "next to it"}])
@pytest.mark.parametrize(
    ("ours", "said"),
    [
        ("bumped", "`bumped` is `dep line 3` again"),
        (None, "`dep line 3` is back"),
        ("dep line 3\nadded", "`added` is gone"),
    ],
)
def test_a_line_that_is_undone_is_named(world, ours, theirs, said):
    repo = deriving(world, "own", "deps", {"l3": ours}, theirs, "true")
    assert said in repo.refuses("sync", "v2.0.0").json["findings"][0]["message"]


@pytest.mark.parametrize("ours", ["built for v1", "dep line 3\nbuilt for v1"])
def test_a_line_that_the_command_makes_anew_is_not_undone(world, ours):
    command = f"sed -i 's/^dep line 3$/{ours.replace('v1', 'v2')}/' deps".replace("\n", "\\n")
    repo = deriving(world, "own", "deps", {"l3": ours}, {}, command)
    assert repo.ask("sync", "v2.0.0").json["findings"] == []


def test_the_command_may_not_undo_a_merged_edit_either(world):
    repo = deriving(world, "edit", "deps", {"l3": "ours"}, {}, "sed -i 's/ours/dep line 3/' deps")
    assert repo.refuses("sync", "v2.0.0").rules() == ["edit-lost"]


def test_nor_what_a_person_chose_in_a_conflict(world):
    repo = deriving(world, "edit", "deps", {"l3": "ours"}, {"l3": "new"}, "sed -i s/ours/new/ deps")
    repo.fork("sync", "v2.0.0", code=1)
    waiting_in(repo).commit({"deps": numbered("dep", l3="ours")})
    assert repo.refuses("sync", "--continue").found() == [("edit-lost", "deps")]
    waiting_in(repo).commit({"deps": numbered("dep", l3="new")})
    repo.fork("sync", "--continue")


def test_nor_a_change_of_upstreams(world):
    repo = deriving(
        world, "edit", "deps", {"l3": "ours"}, {"l9": "new"}, "sed -i 's/new/dep line 9/' deps"
    )
    assert repo.refuses("sync", "v2.0.0").found() == [("upstream-reverted", "deps")]


def test_a_new_line_elsewhere_does_not_make_up_for_a_lost_one(world):
    command = "sed -i 's/^dep line 1$/stamp/' deps"
    repo = deriving(world, "own", "deps", {"l20": "dep line 20\nadded"}, {}, command)
    assert repo.refuses("sync", "v2.0.0").rules() == ["edit-lost"]


def test_a_lock_file_that_ends_as_upstreams_is_called_out(world):
    repo = deriving(world, "edit", "uv.lock", {"l3": "ours"}, {"l3": "new"}, "true")
    assert repo.ask("sync", "v2.0.0").rules("warning") == ["regenerate-reset"]


def test_a_fix_to_a_vendored_file_that_conflicts_waits(world):
    repo = deriving(world, "edit", "vendor/x.go", {"l3": "ours"}, {"l3": "new"}, "true")
    assert "edit-conflict" in repo.refuses("sync", "v2.0.0").rules()


@pytest.mark.parametrize("is_added_at_a_stop", [False, True])
def test_a_command_may_clear_the_temporary_folder_around_it(world, tmp_path, is_added_at_a_stop):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    clearing = f'for x in {scratch}/*; do case "$PWD/" in "$x"/*) ;; *) rm -r "$x";; esac; done'
    command = json.dumps(f"{clearing}; echo $FORK_TAG > fork/made")
    rule = f"regenerate: [{{paths: [fork/made], run: {command}}}]\n"
    ours = {"README.md": "ours\n", "fork/made": "old\n"}
    repo = world.fork(ours, "edit README.md permanent ours\n", "" if is_added_at_a_stop else rule)
    world.release({"README.md": "theirs\n"})
    repo.fork("sync", "v2.0.0", code=1)
    there = waiting_in(repo)
    there.write({"README.md": "both\n", CONFIG: there.read(CONFIG) + rule * is_added_at_a_stop})
    there.git("add", "--all")
    assert repo.spawn("sync", "--continue", env={"TMPDIR": str(scratch)}).code == 0
    assert repo.read("fork/made") == "v2.0.0\n"


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ("no-such-tool | sort > fork/made", "could not start"),
        ("no-such-tool | grep x > fork/made", "could not start"),
        ("false > fork/made; true", "exited with 1"),
    ],
)
def test_any_failing_part_fails_the_command(world, run, words):
    config = f"regenerate: [{{paths: [fork/made], run: '{run}'}}]\n"
    repo = world.fork({"fork/made": "good\n"}, config=config)
    world.release({"x": "x"})
    [finding] = repo.refuses("sync", "v2.0.0").json["findings"]
    assert (finding["rule"], words in finding["message"]) == ("regenerate-failed", True)
