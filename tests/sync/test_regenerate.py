import json
import sys
import zipfile

import pytest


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
