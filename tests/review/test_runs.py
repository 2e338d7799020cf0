"""Which of a sync's changes alter what the forge runs. `propose` holds back the same ones."""

import re

import pytest
from harness import Link, World

WORKFLOWS, SETUP = ".github/workflows/", ".github/actions/setup/"
CI, ACTION = WORKFLOWS + "ci.yml", SETUP + "action.yml"


def using(path):
    return f"on: push\njobs: {{t: {{steps: [{{uses: '{path}'}}, {{run: ./test.sh}}]}}}}\n"


def action(step):
    return f"runs: {{using: composite, steps: [{step}]}}\n"


PLAIN = {CI: using(f"./{SETUP}"), ACTION: action("{run: 'true'}")}
ELSEWHERE = {CI: using("./tools/a"), "tools/a/action.yaml": action("{uses: $/tools/b}")}
AT_THE_ROOT = {CI: using("./"), "action.yml": "runs: {main: dist/index.js}\n"}


def synced(tmp_path, old, new, *flags):
    world = World(tmp_path / "world", {"README.md": "x\n"} | old)
    repo = world.fork()
    world.release(new)
    repo.fork("sync", "v2.0.0", *flags)
    return repo


@pytest.mark.parametrize(
    ("old", "path", "counts"),
    [
        (PLAIN, CI, True),
        (PLAIN, ACTION, True),
        (PLAIN, SETUP + "lib/new.txt", True),
        (PLAIN, ".gitea/workflows/deep/new.yaml", True),
        (PLAIN, ".github/actions/unused/action.yml", False),
        (PLAIN, WORKFLOWS + "README.md", False),
        (PLAIN | {"test.sh": "a\n"}, "test.sh", False),
        (
            {CI: "run: .github/release.sh\n", ".github/release.sh": "a\n"},
            ".github/release.sh",
            True,
        ),
        ({CI: "run: cd .github/scripts && ./go.sh\n"}, ".github/scripts/go.sh", True),
        ({CI: "run: go run main/.github/scripts/go.go\n"}, ".github/scripts/go.go", True),
        ({CI: "run: sh .github/scripts/${{ matrix.os }}\n"}, ".github/scripts/linux", True),
        ({CI: "run: sh .github/scripts/one.sh\n"}, ".github/scripts/two.sh", False),
        ({CI: "paths: ['.github/**']\n"}, ".github/dependabot.yml", False),
        (PLAIN | {CI: using(f"./checkout/{SETUP}")}, ACTION, True),
        (PLAIN | {CI: using("./.github/actions/${{ matrix.x }}")}, ACTION, True),
        (PLAIN | {CI: using(f"./{SETUP}") + "]"}, ACTION, True),
        (PLAIN | {ACTION: action("{run: $GITHUB_ACTION_PATH/../x}")}, ".github/actions/x", True),
        (PLAIN | {ACTION: action("{run: sh a.sh}"), "a.sh": ". ./b.sh\n"}, "b.sh", True),
        (PLAIN | {ACTION: action("{run: cat go.mod}")}, "go.mod", False),
        (PLAIN | {SETUP + "data": Link("../../../data.txt")}, "data.txt", True),
        (ELSEWHERE, "tools/b/index.js", True),
        ({CI: using("./link/a"), "link": Link("tools")}, "tools/a/action.yml", True),
        ({CI: Link("../../ci.txt")}, "ci.txt", True),
        ({CI: Link("ci.yml")}, "README.md", False),
        (AT_THE_ROOT, "dist/index.js", True),
        (AT_THE_ROOT, "README.md", False),
    ],
)
def test_what_counts(tmp_path, old, path, counts):
    repo = synced(tmp_path, old, {path: "# new\n"})
    result = repo.ask("review", "HEAD^").json
    assert result["changed_runs"] == [path] * counts


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (PLAIN | {"setup/x": "x"}, {CI: None, ACTION: None}, []),
        (PLAIN | {SETUP + "x": "x"}, {SETUP + "x": None}, [SETUP + "x"]),
        (PLAIN, {CI: None, ACTION: "# new\n"}, [ACTION]),
        (PLAIN | {".gitea/workflows/a.yml": "x"}, {".gitea/workflows/a.yml": None}, [CI]),
    ],
)
def test_what_a_removal_changes(tmp_path, old, new, expected):
    assert synced(tmp_path, old, new).ask("review", "HEAD^").json["changed_runs"] == expected


def test_a_changed_command_is_shown_and_gets_no_tick(tmp_path):
    repo = synced(tmp_path, PLAIN, {ACTION: action("{run: 'false'}")})
    review = repo.fork("review", "HEAD^", "--format", "markdown").out
    assert review.startswith("## \u26a0\ufe0f What the forge runs has changed")
    assert "+" + action("{run: 'false'}") in review


def test_a_new_workflow_stays_if_it_is_called_or_can_only_be_called(tmp_path):
    new = {
        CI: using(f"./{WORKFLOWS}both.yml"),
        WORKFLOWS + "both.yml": using(f"./{WORKFLOWS}inner.yml"),
        WORKFLOWS + "inner.yml": "on: [workflow_call, workflow_dispatch]\n",
        WORKFLOWS + "idle.yml": "on: {workflow_call: {inputs: {}}}\n",
        WORKFLOWS + "nightly.yml": using(f"./{WORKFLOWS}helper.yml"),
        WORKFLOWS + "helper.yml": "on: [workflow_call, push]\n",
        ".gitea/workflows/idle.yml": "on: workflow_call\n",
    }
    repo = synced(tmp_path, PLAIN, new, "--drop-watched")
    kept = [path.removeprefix(WORKFLOWS) for path in new if repo.has(path)]
    assert kept == ["ci.yml", "both.yml", "inner.yml", "idle.yml"]


def test_a_new_folder_that_hides_the_forks_workflows_is_named(tmp_path):
    repo = synced(tmp_path, PLAIN, {".gitea/workflows/new.yml": "on: push\n"})
    assert re.search(r"reads\s+this\s+folder\s+alone", repo.fork("review", "HEAD^").out)


def test_the_syncs_message_names_no_issue(world):
    world.upstream.git("switch", "-qc", "release")
    world.upstream.commit(
        {"a.c": "int first(void);\n"}, "Fixes GH-12, closes !13, and fixes a/b#14 in gh-15.c"
    )
    world.release(
        {"b.c": "int second(void);\n"}, "v1.0.1", "Closes https://example.org/a/b/issues/16"
    )
    repo = world.fork(tag="v1.0.1")
    world.upstream.git("switch", "-q", "main")
    world.release({"c.c": "int third;\n"})
    repo.fork("sync", "v2.0.0", "--squash")
    message = repo.git("log", "-1", "--format=%B")
    assert "Fixes issue 12, closes PR 13, and fixes a/b PR 14 in gh-15.c" in message
    assert "Closes example.org/a/b issue 16" in message
