"""Runs the generated workflows' own shell steps. `scripts/test-forge` runs them under act."""

import hashlib
import itertools
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from forge_standin import TOKEN, GitHub
from harness import CONFIG, LOCK, ROOT, Result

SOURCE = "git+https://example.org/tool@0123abc"
TOOLS = Path(sys.executable).parent
CHECK, SYNC = (f".github/workflows/fork-{name}.yml" for name in ("check", "sync"))


@pytest.fixture
def origin(repo):
    repo.fork("init", "--github", "--tool-source", SOURCE)
    repo.commit()
    return repo.clone("origin.git", "--bare")


@pytest.fixture
def forge(origin, serve):
    return GitHub(serve, origin)


@pytest.fixture
def job(origin, forge, tmp_path):
    """`context` has values by the ends of their expressions, with `_` for `.`."""
    runs = itertools.count()

    def run(workflow, branch="main", **context):
        context = {"token": TOKEN, "FORK_SYNC_TOKEN": TOKEN, "ref_name": "main"} | context
        context["matrix_base"] = branch

        def value_of(found):
            names = [each.replace(".", "_") for each in found[1].split(" || ")]
            return next((v for x in names for k, v in context.items() if v and x.endswith(k)), "")

        (tmp_path / "summary").write_text("")
        code, said, stored = 0, "", tmp_path / f"artifact{next(runs)}"
        for spec in yaml.safe_load(origin.git("show", f"{branch}:{workflow}"))["jobs"].values():
            depth = spec["steps"][0].get("with", {}).get("fetch-depth", 1)
            checkout = origin.clone(f"run{next(runs)}", f"--depth={depth}", "--branch", branch)
            checkout.git("remote", "set-url", "origin", forge.url)
            temporary = tmp_path / f"temporary{next(runs)}"
            temporary.mkdir()
            runner = {
                "PATH": f"{TOOLS}:{os.environ['PATH']}",
                "RUNNER_TEMP": str(temporary),
                "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
                "GITHUB_API_URL": forge.api,
            }
            for step in spec["steps"]:
                used = step.get("uses", "")
                if "upload-artifact" in used and (temporary / "handover").exists():
                    shutil.copytree(temporary / "handover", stored)
                elif "download-artifact" in used and stored.exists():
                    shutil.copytree(stored, temporary / "handover")
                elif "run" in step and step["name"] != "Install fork":
                    env = runner | {
                        name: re.sub(r"\$\{\{ (.*?) }}", value_of, value)
                        for name, value in (spec["env"] | step.get("env", {})).items()
                    }
                    result = checkout.spawn("-e", "-c", step["run"], program="bash", env=env)
                    code, said = code or result.code, said + result.text
        return Result(code, said, "")

    return run


def passes(result):
    assert result.code == 0, result.text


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
    assert job(CHECK).code == 0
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
    for context in ({"FORK_UPSTREAM_URL": str(world.upstream.path)}, {"base_sha": base}):
        result = job(CHECK, "request", **context)
        assert (result.code, "title=lock-mismatch" in result.out) == (1, True)
    assert "upstream.url" in (tmp_path / "summary").read_text()


def test_the_review_is_against_what_the_request_was_merged_into(repo, origin, job, tmp_path):
    lagging = repo.head
    repo.git("switch", "-qc", "request")
    head = repo.commit({"fork/one-line": "x\n"})
    repo.git("switch", "-q", "main")
    repo.fork("sync", "v2.0.0")
    repo.git("merge", "-q", "--no-edit", "request")
    repo.git("push", "-q", origin.path, "HEAD:refs/heads/merged")
    passes(job(CHECK, "merged", pull_request_base_sha=lagging, head_sha=head))
    assert "The base stays" in (tmp_path / "summary").read_text()
    # In a merge queue, and where the checkout is the request's own head.
    for context in ({"merge_group_base_sha": lagging}, {"pull_request_base_sha": lagging}):
        passes(job(CHECK, "merged", **context))
        summary = (tmp_path / "summary").read_text()
        assert ("The base moves" in summary, "no-merge-base" in summary) == (True, False)


def test_the_check_fails_on_a_lost_edit_until_any_commit_waives_it(repo, origin, job, tmp_path):
    repo.write({"README.md": repo.read("README.md") + "ours\n"})
    repo.fork("ledger", "declare", "--reason", "we say more")
    base = repo.commit()
    repo.fork("sync", "v2.0.0")
    repo.commit({"README.md": repo.read("README.md").removesuffix("ours\n")})
    repo.git("push", "-q", origin.path, "HEAD:refs/heads/lossy")
    assert job(CHECK, "lossy", pull_request_base_sha=base).code == 1
    assert "edit-lost" in (tmp_path / "summary").read_text()
    for message in ("Say less\n\nWaived: edit-lost:README.md", "Tidy", "Tidy more"):
        repo.commit(message=message)
    head = repo.head
    repo.git("reset", "-q", "--hard", base)
    repo.git("merge", "-q", "--no-ff", "--no-edit", head)
    repo.git("push", "-q", origin.path, "HEAD:refs/heads/waived")
    passes(job(CHECK, "waived", pull_request_base_sha=base, head_sha=head))


def test_the_review_sees_a_pushed_gate_record(repo, origin, job, tmp_path):
    base = repo.head
    repo.append(CONFIG, "probes: {boots: {run: 'true'}}\n")
    repo.fork("gate", "run")
    repo.git("push", "-q", origin.path, "HEAD:refs/heads/request", "refs/notes/fork-gate")
    passes(job(CHECK, "request", pull_request_base_sha=base))
    assert "Gated: 1 of 1" in (tmp_path / "summary").read_text()


def test_both_workflows_on_a_branch(world, origin, forge, job):
    work = origin.clone("work")
    work.commit({CONFIG: work.read(CONFIG) + "  branch: main\n"})
    work.git("push", "-q")
    tip = world.upstream.commit({"x": "x"})
    passes(job(SYNC))
    assert f"Aligned with main ({tip[:7]})" in forge.requests[0]["body"]
    world.upstream.commit({"x": "y"})
    passes(job(CHECK, "fork-sync", pull_request_base_sha=work.head))


def test_the_sync_takes_inputs_and_keeps_new_workflows_out(world, origin, forge, job):
    world.release({".github/workflows/new.yml": "on: push\n", "a": "a", "b": "b"}, "v3.0.0")
    world.release({"x": "x"}, "v4.0.0")
    passes(job(SYNC, FORK_SYNC_TOKEN="", tag="v3.0.0", drop="a  b", waive="wheel-unfit"))
    gone = [".github/workflows/new.yml", "a", "b"]
    world.assert_exact(origin, "v3.0.0", "fork-sync", deleted=gone, owned=[CHECK, SYNC])
    assert "fork ledger restore .github/workflows/new.yml" in forge.requests[0]["body"]
    assert job(SYNC, tag="--abort").code == job(SYNC, upstream="other").code == 1


def test_a_refusal_is_an_issue_and_no_red_job(world, forge, job):
    world.release({"fork/notes.md": "theirs"}, "v3.0.0")
    passes(job(SYNC))
    assert "add-shadows-upstream" in forge.issues[0]["body"]


def test_each_upstream_and_branch_gets_a_pull_request(repo, world, origin, forge, job):
    take = ("--take", "src/:vendor/", "--base", "v1.0.0")
    repo.fork("-u", "lib", "init", "--upstream", world.upstream.path, *take)
    repo.append("fork/alignment.ledger", "add vendor/** permanent from lib\n")
    repo.git("push", "-q", origin.path, "main", "main:refs/heads/release/1")
    passes(job(SYNC))
    passes(job(SYNC, "release/1", upstream="lib"))
    assert [(x["head"]["ref"], x["base"]["ref"], x["title"][:8]) for x in forge.requests] == [
        ("fork-sync", "main", "Sync wit"),
        ("fork-sync-lib", "main", "Sync lib"),
        ("fork-sync-lib--release/1", "release/1", "Sync lib"),
    ]
    assert "name the one that the tag is of" in job(SYNC, inputs_tag="v1.0.0").text
    passes(job(CHECK, "fork-sync-lib", pull_request_base_sha=repo.head))


def test_a_run_by_hand_approves_a_changed_workflow(world, forge, job):
    world.release({".github/workflows/stale.yml": "on: push\n"}, "v3.0.0")
    passes(job(SYNC))
    assert forge.requests == []
    passes(job(SYNC, approve=re.search(r"approve `(\S+)`", forge.issues[0]["body"])[1]))
    assert (len(forge.requests), forge.issues[0]["state"]) == (1, "closed")


def test_the_job_that_syncs_cannot_write(repo, origin):
    workflow = yaml.safe_load(repo.read(SYNC))
    sync, propose = workflow["jobs"].values()
    assert (workflow["permissions"], "permissions" in sync) == ({"contents": "read"}, False)
    assert ("FORK_SYNC_TOKEN" in str(sync), propose["environment"]) == (False, "fork-sync")


def test_a_workflow_with_one_job_still_works_and_holds(world, repo, origin, forge, job):
    repo.commit({SYNC: (Path(__file__).parent / "one-job-sync.yml").read_text()})
    repo.git("push", "-q", origin.path, "main")
    passes(job(SYNC))
    tip = origin.git("rev-parse", "fork-sync")
    commit = world.release({".github/workflows/stale.yml": "on: push\n"}, "v3.0.0")
    passes(job(SYNC, tag="v3.0.0"))
    assert (origin.git("rev-parse", "fork-sync"), len(forge.issues)) == (tip, 1)

    person = origin.clone("person")
    person.git("remote", "set-url", "origin", forge.url)
    person.fork("sync", "v3.0.0", "--branch", "fork-sync", "--drop-watched")
    passes(
        person.spawn("propose", "fork-sync", "--approve", commit, env={"FORK_SYNC_TOKEN": TOKEN})
    )
    passes(job(SYNC))
    assert [x["state"] for x in forge.items] == ["open", "closed"]
    assert "v3.0.0" in forge.requests[0]["title"]


def test_init_updates_the_workflows_that_nobody_edited(repo, origin):
    current, text = repo.read(SYNC), "name: Of another release\n"
    checksum = hashlib.sha256(text.encode()).hexdigest()[:16]
    other = re.sub(r"\w+$", checksum, current.partition("\n")[0]) + "\n" + text
    edited = repo.read(CHECK).replace("ubuntu-latest", "self-hosted")
    repo.commit({SYNC: other.replace("\n", "\r\n"), CHECK: edited})
    result = repo.ask("init", "--github", "--tool-source", SOURCE)
    assert (repo.read(SYNC), repo.read(CHECK)) == (current, edited)
    assert result.found("warning") == [("workflow-edited", CHECK)]
    assert repo.ask("init", "--github", "--tool-source", SOURCE + "4").json["written"] == [SYNC]


def test_no_credentials_get_into_a_workflow(repo):
    repo.fork(
        "init", "--github", "--tool-source", "fork-lockstep @ git+https://secret@h.invalid/r@a"
    )
    assert '"fork-lockstep @ git+https://h.invalid/r@a"' in repo.read(CHECK)
