"""Every command on a few forks, held against a record of its output and exit code.

After a change that is meant, FORK_RECORD=1 writes the record again. JSON keys may only be added.
"""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from harness import CONFIG, LEDGER, LOCK, Program, Repo, numbered, series

RECORD = bool(os.environ.get("FORK_RECORD"))
APP, LIB = "src/app.py", "src/lib.py"
WORKFLOW = "on:\n  schedule:\n    - cron: 0 3 * * *\n"


class Transcript:
    def __init__(self, folder, output_format):
        self.folder, self.format, self.parts, self.ids = folder, output_format, [], {}

    def run(self, repo, *commands):
        for command in commands:
            words = shlex.split(command)
            words += [] if "--format" in words else ["--format", self.format]
            result = repo.fork(*words, code=None)
            shown = result.text
            if words[-1] == "json":  # a key a line, in an order that means nothing
                pairs = sorted(result.json.items())
                shown = "".join(f"{k}: {json.dumps(v, sort_keys=True)}\n" for k, v in pairs)
            self.parts.append(f"$ fork {command}\n{shown}exit {result.code:d}\n")

    def text(self):
        text = "\n".join(self.parts).replace(str(self.folder), "TMP").replace(sys.executable, "PY")
        for varying, steady in (
            (r"\d{8}-\d{6}-\w{8}", "RUN"),
            (r"(?<=/)(conflict|patches)-\w{8}", r"\1-XXX"),
            (r"\d{4}-\d\d-\d\dT[\d:.+]+", "TIME"),
            (r'(seconds": |ratio"?:? |in |median |then )\d+\.\d+(e-\d+)?(?![.\d])', r"\1N"),
        ):
            text = re.sub(varying, steady, text)
        return re.sub(r"\b[0-9a-f]{7,64}\b", self._label, text)

    def _label(self, found):
        number = self.ids.setdefault(found[0][:7], len(self.ids) + 1)
        return f"id{number}" + ("" if len(found[0]) == 7 else f"/{len(found[0])}")


def adds_and_deletes(world, run):
    repo = world.upstream.clone("plain", "--no-tags")
    repo.commit({"ours.md": "ours\n", ".github/workflows/stale.yml": None})
    run(repo, "check", "init --upstream ../upstream", "check", "init")
    repo.commit()
    run(repo, "check", "status", "ledger", "report", "versions", "pins", "patches", "undo")
    world.upstream.git("checkout", "-q", "-b", "release")
    fix = world.release({LIB: numbered("lib", l4="fixed")}, "v1.0.1", "Fix the library (#7)")
    world.upstream.git("checkout", "-q", "main")
    world.release(
        {
            APP: numbered("app", l2="new"),
            ".github/workflows/stale.yml": None,
            ".github/workflows/old.yml": numbered("# stale", 10) + "on: issues\n",
            ".github/workflows/nightly.yml": WORKFLOW,
        }
    )
    run(repo, "status", "sync v1.0.1", "sync v1.0.1", "sync v1.0.0", "sync v9")
    run(repo, f"contains v1.0.1 {fix} pr:7 pr:8 abcdef1", "preflight v2.0.0")
    run(repo, "sync latest --dry-run", "sync v2.0.0 --branch next", "sync v2.0.0 --branch next")
    run(repo, "review HEAD next", "review HEAD next --format markdown")
    run(repo, "sync v2.0.0 --drop .github/workflows/nightly.yml", "undo", "sync v2.0.0 --squash")
    run(repo, "ledger prune", "ledger add own README.md --reason ours --until release:3")
    run(repo, "ledger add own README.md --reason other", "ledger remove ours.md", "check")
    repo.commit({APP: "edited\n", LIB: None})
    run(repo, "check", "check --format github", "status", "report", "sync v2.0.0", "review HEAD^")
    repo.commit({LEDGER: "ad x\n", LOCK: "tag: v1\n"})
    run(repo, "check", "review HEAD^")


def patched(world, run):
    edits = {APP: numbered("app", l10="ours"), LIB: numbered("lib", l3="ours")}
    repo = world.fork(
        series(
            one=b"Fix the app\nUntil: pr:1\n\n" + world.diff({APP: edits[APP]}),
            two=b"Fix the library\nUntil: release:2.0\n\n" + world.diff({LIB: edits[LIB]}),
            three=b"Until: permanent\n\n" + world.diff({"extra.py": "x\n"}),
        )
        | edits
        | {"extra.py": "x\n", "README.md": numbered("readme", l1="ours")},
        "own README.md until:release:2.0 our front page\n",
        "patches: applied\n",
    )
    backport = world.upstream.commit({"src/more.py": "more\n"}, "Add more")
    world.release(
        {
            APP: numbered("app", l10="theirs"),
            LIB: numbered("lib", l5="near"),
            "README.md": numbered("readme", l20="theirs"),
        }
    )
    run(repo, "check", "status", "patches", "patches list --at v2.0.0", "report")
    run(repo, "report --format markdown", "export ../out", "export --ref built --with-fork-files")
    run(repo, f"patches add {backport}", "patches drop 0004-add-more", "patches drop nothing")
    repo.write({".gitignore": "*.tmp\n"})
    run(repo, "check", "patches capture ignore --reason Ours", "patches drop ignore .gitignore")
    run(repo, "patches edit", "patches export", "patches edit", "patches edit --abort")
    repo.git("reset", "-q", "--hard")
    start = repo.head
    run(repo, "sync v2.0.0 --dry-run", "sync v2.0.0", "sync --abort")
    run(repo, "sync v2.0.0 --merge README.md", "status", "sync --continue")
    [folder] = (repo.path / ".git/fork/worktrees").iterdir()
    Repo(folder).commit({APP: numbered("app", l10="both")})
    run(repo, "sync --continue", f"review {start}", "status", "sync --continue")


RELEASE_CONFIG = """\
versions:
  release:
    sites: [{file: fork/Dockerfile, match: "BASE={tag}"}]
  python: {value: "3.12", sites: [{file: fork/Dockerfile, match: "PYTHON={value}"}]}
carry: [{path: "fork/configs/{tag}"}]
audit: [{files: "fork/configs/{tag}/*.yaml", against: "src/**"}]
regenerate: [{paths: fork/made.txt, run: "echo $FORK_TAG > fork/made.txt"}]
probes:
  boots: {run: "fork/boot.sh"}
  crashes: {run: "echo boom; exit 1", expect: fail, evidence: boom}
stack: cat fork/made.txt
"""


def pinned(world, run):
    world.release({"src/config.py": "class C:\n    block_size: int = 1\n"}, "v1.1.0")
    repo = world.fork(
        {
            "fork/Dockerfile": "ARG BASE=v1.1.0\nARG PYTHON=3.12\nRUN pip install a==1 b==2 c==3\n",
            "fork/configs/v1.1.0/x.yaml": "block_size: 2\n",
            "fork/notes.md": "Built on 1.1.0.\n",
            "fork/made.txt": "v1.1.0\n",
            "fork/boot.sh": Program('#!/bin/sh\ncat fork/made.txt > "$FORK_OUTPUT/out"\n'),
        },
        config=RELEASE_CONFIG,
        tag="v1.1.0",
    )
    run(repo, "check", "pins add a==1 --reason Breaks --until release:2.0")
    run(
        repo, "pins add b==2 --reason Slow --until pr:9", "pins add c==3 --reason Old --until asked"
    )
    start = repo.commit()
    world.release(
        {"src/config.py": "class C:\n    block_sizes: int = 1\n", "requirements.txt": "b>=3\n"}
    )
    run(repo, "pins", "pins list --at v2.0.0", "status", "versions", "report")
    run(repo, f"pins verify --python {sys.executable}", "pins retire b", "preflight v2.0.0")
    waivers = "--waive pin-conflict --waive setting-removed"
    run(repo, f"preflight v2.0.0 {waivers} --keep-pin a", "sync v2.0.0")
    run(repo, f"sync v2.0.0 --dry-run {waivers}", f"sync v2.0.0 {waivers}")
    run(repo, "gate verify", "gate run boots", "gate run --artifact sha", "gate verify")
    run(repo, f"gate compare {start} --runs 1", f"review {start}", "gate run nothing")
    run(repo, "pins retire c", "pins retire b --unmet", "versions set python 3.13")
    repo.commit({CONFIG: repo.read(CONFIG).replace("fork/boot.sh", "exit 3")})
    run(repo, "gate run", "gate verify", "review HEAD^")


def overlay(world, run):
    repo = Repo.create(world.folder / "overlay")
    repo.commit(series(one=world.diff({APP: numbered("app", l10="ours")})) | {"build.sh": "x\n"})
    run(repo, "init --upstream ../upstream --tag v1.0.0 --overlay --github --tool-source ./tool")
    repo.commit()
    world.release({APP: None, "src/main.py": numbered("app")})
    run(repo, "check", "check --offline", "check --fetch", "sync latest", "report", "export ../out")
    world.upstream.git("tag", "--force", "v2.0.0", "v1.0.0")
    run(repo, "check --fetch", "sync v2.0.0", "sync v2.0.0 --accept-moved-tag")
    world.upstream.path.rename(world.folder / "away")
    run(repo, "status", "sync latest", "status --offline")


@pytest.mark.parametrize("output_format", ["json", "text"])
@pytest.mark.parametrize("story", [adds_and_deletes, patched, pinned, overlay])
def test_the_output_is_as_recorded(world, story, output_format):
    transcript = Transcript(world.folder, output_format)
    story(world, transcript.run)
    record = Path(__file__).with_name("transcripts") / f"{story.__name__}.{output_format}.txt"
    if RECORD:
        record.write_text(transcript.text())
    assert transcript.text() == record.read_text()
