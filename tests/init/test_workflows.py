"""Runs the generated workflows' own shell steps, against a bare remote and a stand-in for gh."""

import itertools
import json
import os
import re
import sys
from pathlib import Path

import pytest
import yaml
from harness import CONFIG, LOCK, ROOT, Result

SOURCE = "git+https://example.org/tool@0123abc"
TOOLS = Path(sys.executable).parent
GH = """#!/bin/sh
[ "$2" = list ] && { cat "$GH_STATE/number" 2>/dev/null; exit 0; }
echo "$*" >> "$GH_STATE/calls"
echo 7 > "$GH_STATE/number"
while [ $# -gt 0 ]; do [ "$1" = --body-file ] && cp "$2" "$GH_STATE/body"; shift; done
"""


@pytest.fixture
def origin(repo):
    repo.fork("init", "--github", "--tool-source", SOURCE)
    repo.commit()
    return repo.clone("origin.git", "--bare")


@pytest.fixture
def job(origin, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gh").write_text(GH)
    (tmp_path / "bin/gh").chmod(0o755)
    runs = itertools.count()

    def run(workflow, branch="main", **context):
        checkout = origin.clone(f"run{next(runs)}", "--depth=1", "--branch", branch)
        *first, spec = yaml.safe_load(checkout.read(f".github/workflows/{workflow}.yml"))[
            "jobs"
        ].values()
        if first:
            output = checkout.path.with_suffix(".output")
            script = first[0]["steps"][-1]["run"]
            checkout.spawn("-e", "-c", script, program="bash", env={"GITHUB_OUTPUT": str(output)})
            context |= json.loads(output.read_text().removeprefix("upstreams="))[
                context.pop("leg", 0)
            ]
        runner = {
            "PATH": f"{tmp_path}/bin:{TOOLS}:{os.environ['PATH']}",
            "GH_STATE": str(tmp_path),
            "RUNNER_TEMP": str(tmp_path),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
            "GITHUB_REPOSITORY": "us/fork",
            "GITHUB_REF_NAME": "main",
        }
        said = ""
        for step in (
            step for step in spec["steps"] if "run" in step and step["name"] != "Install fork"
        ):
            env = {
                name: re.sub(r"\$\{\{ \S*\.(\w+) }}", lambda m: context.get(m[1], ""), value)
                for name, value in (spec["env"] | step.get("env", {})).items()
            }
            result = checkout.spawn("-e", "-c", step["run"], program="bash", env=runner | env)
            said += result.text
            if result.code:
                break
        return Result(result.code, said, "")

    return run


def test_the_workflows_are_declared_and_pass_the_linters(repo, origin):
    repo.fork("check", "--strict")
    assert repo.ask("init", "--github", "--tool-source", SOURCE).json["written"] == []
    workflows = [*repo.path.glob(".github/workflows/fork-*.yml"), ROOT / ".github/workflows/ci.yml"]
    action = ROOT / ".github/actions/check-alignment/action.yml"
    for tool, *args in (
        ["zizmor", "--offline", *workflows, action],
        ["check-jsonschema", "--builtin-schema", "vendor.github-workflows", *workflows],
        ["check-jsonschema", "--builtin-schema", "vendor.github-actions", action],
    ):
        result = repo.spawn(*args, program=TOOLS / tool)
        assert result.code == 0, result.text


@pytest.mark.parametrize("source", ["fork", "fork-lockstep==1", "https://x/${{ secrets.X }}"])
def test_the_tool_is_never_installed_by_name(repo, source):
    assert repo.refuses("init", "--github", "--tool-source", source, code=2).rules() == [
        "tool-source"
    ]


def test_the_check_takes_the_url_from_outside_the_request(world, repo, origin, job, tmp_path):
    base = repo.head
    assert job("fork-check").code == 0
    evil = world.upstream.clone("evil", "--no-tags")
    evil.git("reset", "-q", "--hard", "HEAD^")
    commit = evil.commit({"README.md": "backdoor"}, tag="v1.0.0")
    repo.commit(
        {
            "README.md": "backdoor",
            CONFIG: f"upstream: {{url: {evil.path}}}",
            LOCK: f"tag: v1.0.0\ncommit: {commit}\n",
        }
    )
    repo.git("push", "-q", origin.path, "HEAD:refs/heads/request")
    for context in ({"sha": base}, {"FORK_UPSTREAM_URL": str(world.upstream.path)}):
        result = job("fork-check", "request", **context)
        assert (result.code, "title=lock-mismatch" in result.out) == (1, True)
    assert "upstream.url" in (tmp_path / "summary").read_text()


def test_both_workflows_on_a_branch(world, repo, origin, job, tmp_path):
    work = origin.clone("work")
    work.commit({CONFIG: work.read(CONFIG) + "  branch: main\n"})
    work.git("push", "-q")
    tip = world.upstream.commit({"x": "x"})
    assert job("fork-sync", FORK_SYNC_TOKEN="token").code == 0
    assert f"Aligned with main ({tip[:7]})" in (tmp_path / "body").read_text()
    world.upstream.commit({"x": "y"})
    result = job("fork-check", "fork-sync", sha=work.head)
    assert result.code == 0, result.out


def test_the_sync_keeps_one_pull_request(world, origin, job, tmp_path):
    def sync():
        result = job("fork-sync", FORK_SYNC_TOKEN="token")
        assert result.code == 0, result.out
        return origin.git("rev-parse", "fork-sync"), [
            call.split()[1] for call in (tmp_path / "calls").read_text().splitlines()
        ]

    assert "FORK_SYNC_TOKEN is missing" in job("fork-sync").out
    first = sync()
    assert (first[1], sync()) == (["create"], first)
    assert "--repo us/fork" in (tmp_path / "calls").read_text()
    world.release({"x": "x"}, "v3.0.0")
    assert sync()[1] == ["create", "edit"]
    assert "Aligned with v3.0.0" in (tmp_path / "body").read_text()
    world.assert_exact(
        origin,
        "v3.0.0",
        "fork-sync",
        owned=[f".github/workflows/fork-{n}.yml" for n in ("check", "sync")],
    )

    person = origin.clone("person", "--branch", "fork-sync")
    work = person.commit({"fork/fix": "x"})
    person.git("push", "-q")
    world.release({"x": "y"}, "v4.0.0")
    assert sync()[0] == work

    world.release({"fork/notes.md": "theirs"}, "v5.0.0")
    refused = job("fork-sync", FORK_SYNC_TOKEN="token")
    assert (refused.code, "add-shadows-upstream" in refused.out) == (1, True)


def test_each_upstream_gets_a_pull_request_of_its_own(repo, world, origin, job):
    take = ("--take", "src/:vendor/", "--base", "v1.0.0")
    repo.fork("-u", "lib", "init", "--upstream", world.upstream.path, *take)
    repo.append("fork/alignment.ledger", "add vendor/** permanent from lib\n")
    repo.git("push", "-q", origin.path, "main")
    for leg, branch in enumerate(["fork-sync", "fork-sync-lib"]):
        result = job("fork-sync", leg=leg, FORK_SYNC_TOKEN="token")
        assert result.code == 0, result.text
        assert ("Sync lib" in origin.git("log", "-1", "--format=%s", branch)) == bool(leg)
        assert job("fork-check", branch, sha=repo.head).code == 0
