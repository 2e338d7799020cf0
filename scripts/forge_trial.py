"""Takes a private fork of a private upstream through the life of its sync bot, on a real forge."""

import argparse
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import requests

ROOT = Path(__file__).resolve().parent.parent
CHECK, SYNC = (f".github/workflows/fork-{name}.yml" for name in ("check", "sync"))
NEW_WORKFLOW, CI = ".github/workflows/nightly.yml", ".github/workflows/ci.yml"
TESTS = "on: push\njobs: {test: {runs-on: ubuntu-latest, steps: [{run: 'true'}]}}\n"

GITEA_CONFIG = """\
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""

LFS_FILTER = """\
[filter "lfs"]
clean = git-lfs clean -- %f
smudge = git-lfs smudge -- %f
process = git-lfs filter-process
required = true
"""

# In place of actions/checkout, which act would download.
CHECKOUT_ACTION = """\
name: Checkout
description: Fetches one ref.
inputs:
  ref: {description: A branch, default: ""}
  fetch-depth: {description: Commits, default: "1"}
  persist-credentials: {description: Never done, default: "false"}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        BRANCH: ${{ inputs.ref }}
        DEPTH: ${{ inputs.fetch-depth }}
        TOKEN: ${{ github.token }}
      run: |
        git init -q . && git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
        git -c "http.extraheader=Authorization: token $TOKEN" \\
          fetch -q --no-tags --depth="$DEPTH" origin "${BRANCH:-$GITHUB_REF}"
        GIT_LFS_SKIP_SMUDGE=1 git checkout -q ${BRANCH:+-b "$BRANCH"} FETCH_HEAD
"""

# In place of actions/upload-artifact and download-artifact.
ARTIFACT_ACTION = """\
name: Artifact
description: Copies a folder to or from the store that the jobs share.
inputs:
  name: {description: Of the artifact}
  path: {description: A folder}
  retention-days: {description: Ignored}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        STORED: ${{ env.HOME }}/artifact-${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
      run: cp -r WHAT
"""
STAND_INS = {
    "checkout": CHECKOUT_ACTION,
    "upload-artifact": ARTIFACT_ACTION.replace("WHAT", '"$FOLDER" "$STORED"'),
    "download-artifact": ARTIFACT_ACTION.replace("WHAT", '"$STORED" "$FOLDER"'),
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def run(*words, cwd=None, check=True):
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(f"{words[0]} {words[1]} failed:\n{done.stdout}{done.stderr}")
    return done


def expect(holds, words):
    print(f"  {'ok    ' if holds else 'FAILED'} {words}", flush=True)
    if not holds:
        sys.exit(1)


def wait_until(holds, what):
    for _ in range(240):
        if holds():
            return
        time.sleep(0.25)
    sys.exit(f"Gave up waiting for {what}.")


class Gitea:
    def __init__(self, folder):
        port = free_port()
        folder.mkdir()
        user = run("id", "-un").stdout.strip()
        (folder / "app.ini").write_text(GITEA_CONFIG.format(user=user, folder=folder, port=port))
        self.folder, self.site = folder, f"http://127.0.0.1:{port}"
        self._command = ["gitea", "--config", folder / "app.ini", "--work-path", folder]
        run(*self._command, "migrate")
        account = ["--username", "team", "--email", "team@example.org"]
        password = ["--password", secrets.token_hex(16), "--must-change-password=false"]
        run(*self._command, "admin", "user", "create", *account, *password)
        self.token = self.new_token("all")

    def new_token(self, scopes):
        flags = ["--username", "team", "--token-name", secrets.token_hex(4), "--scopes", scopes]
        making = [*self._command, "admin", "user", "generate-access-token", "--raw", *flags]
        return run(*making).stdout.split()[-1]

    @contextmanager
    def running(self):
        with (self.folder / "log").open("w") as log:
            server = subprocess.Popen([*self._command, "web"], stdout=log, stderr=log)
            try:
                wait_until(self._is_up, "Gitea")
                yield
            finally:
                server.terminate()
                server.wait()

    def _is_up(self):
        try:
            return self.ask("GET", "/version").ok
        except requests.ConnectionError:
            return False

    def ask(self, method, path, **fields):
        headers = {"Authorization": f"token {self.token}"}
        url = f"{self.site}/api/v1{path}"
        return requests.request(method, url, json=fields or None, headers=headers, timeout=60)

    def call(self, method, path, **fields):
        response = self.ask(method, path, **fields)
        response.raise_for_status()
        return response.json()


class Clone:
    def __init__(self, path):
        self.path = path

    def git(self, *words):
        return run("git", *words, cwd=self.path).stdout.strip()

    def fork(self, *words, check=True):
        return run("fork", *words, cwd=self.path, check=check)

    def commit(self, files, message):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")


def app(**changed):
    return "".join(changed.get(f"l{n}", f"line {n}") + "\n" for n in range(1, 31))


class Trial:
    def __init__(self, folder, gitea, actions):
        self.folder, self.gitea, self.actions, self.variables = folder, gitea, actions, {}
        self.sync_token = gitea.new_token("write:repository,write:issue,read:user")
        self.read_token = gitea.new_token("read:repository")
        # The people have their own way in. The runner has another HOME, and so only its secrets.
        login = gitea.site.replace("//", f"//team:{gitea.token}@")
        Path(os.environ["HOME"], ".git-credentials").write_text(login + "\n")
        self.upstream, self.person = (self._new_repository(x) for x in ("upstream", "fork"))

    def _new_repository(self, name):
        self.gitea.call("POST", "/user/repos", name=name, private=True, default_branch="main")
        run("git", "init", "-q", "-b", "main", self.folder / name)
        clone = Clone(self.folder / name)
        clone.git("remote", "add", "origin", f"{self.gitea.site}/team/{name}.git")
        return clone

    def release(self, tag, files):
        self.upstream.commit(files, f"Release {tag}")
        self.upstream.git("tag", tag)
        self.upstream.git("push", "-q", "origin", "main", tag)

    def adopt(self):
        self.release("v1.0.0", {"app.txt": app(), "README.md": "An app\n", CI: TESTS})
        url, person = f"{self.gitea.site}/team/upstream.git", self.person
        person.git("pull", "-q", "--no-tags", url, "main")
        person.commit({"app.txt": app(l10="ours")}, "Change line 10")
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", self.folder, cwd=ROOT)
        [wheel] = self.folder.glob("*.whl")
        flags = ["--edits", "ledger", "--github", "--tool-source", wheel]
        person.fork("init", "--upstream", url, *flags)
        config = (person.path / "fork/config.yaml").read_text()
        person.commit({"fork/config.yaml": config + "probes: {boots: {run: 'true'}}\n"}, "Adopt")
        person.git("push", "-q", "-u", "origin", "main")

    def act(self, workflow, event, payload, ref="refs/heads/main", passes=True):
        """Returns the log, which has the step summary too."""
        scratch = Path(tempfile.mkdtemp(dir=self.folder, prefix="act-"))
        repository = {"default_branch": "main", "full_name": "team/fork"}
        (scratch / "event.json").write_text(json.dumps({"repository": repository} | payload))
        upstream = self.gitea.site.replace("//", f"//team:{self.read_token}@")
        (scratch / "secrets").write_text(
            f"GITHUB_TOKEN={self.read_token}\nFORK_SYNC_TOKEN={self.sync_token}\n"
            f"FORK_UPSTREAM_CREDENTIALS={upstream}\n"
        )
        (scratch / ".gitconfig").write_text(LFS_FILTER)  # as hosted runners have it
        variables = {
            "HOME": scratch,
            "GITHUB_REPOSITORY": "team/fork",
            "GITHUB_SERVER_URL": self.gitea.site,
            "GITHUB_API_URL": f"{self.gitea.site}/api/v1",
            "GITHUB_REF": ref,
            "SHA_REF": self.remote_tip(ref),
        }
        flags = [f"--env={name}={value}" for name, value in variables.items()]
        flags += [f"--var={name}={value}" for name, value in self.variables.items()]
        for used in re.finditer(r"actions/([\w-]+)@\w+", (self.person.path / workflow).read_text()):
            flags.append(f"--local-repository={used[0]}={self.actions[used[1]]}")
        done = run(
            *("act", event, "-W", workflow, "-P", "ubuntu-latest=-self-hosted"),
            *("--eventpath", scratch / "event.json", "--secret-file", scratch / "secrets"),
            *("--artifact-server-path", scratch / "artifacts", "--artifact-server-addr=127.0.0.1"),
            *("--artifact-server-port", free_port(), "--no-skip-checkout"),
            *("--no-cache-server", "--action-cache-path", scratch / "cache"),
            *("--container-daemon-socket", "-"),
            *flags,
            cwd=self.person.path,
            check=False,
        )
        log = done.stdout + done.stderr
        if bool(done.returncode) == passes:
            print(log)
        verb = "passes" if passes else "fails"
        expect(bool(done.returncode) != passes, f"{Path(workflow).name} {verb} on {event}")
        shutil.rmtree(scratch)
        return log

    def daily_run(self):
        return self.act(SYNC, "schedule", {})

    def check(self, number):
        request = self.request(number)
        payload = {"number": number, "pull_request": request}
        return self.act(CHECK, "pull_request", payload, f"refs/pull/{number}/head")

    def remote_tip(self, ref="refs/heads/fork-sync"):
        return self.person.git("ls-remote", "origin", ref).partition("\t")[0]

    def request(self, number):
        return self.gitea.call("GET", f"/repos/team/fork/pulls/{number}")

    def listed(self, kind):
        """The open ones."""
        path = "pulls?state=open" if kind == "pulls" else "issues?state=open&type=issues"
        return self.gitea.call("GET", f"/repos/team/fork/{path}")

    def settle(self, number):
        """Gitea moves a request's ref a moment after the push."""
        ref = f"refs/pull/{number}/head"
        wait_until(lambda: self.remote_tip(ref) == self.remote_tip(), ref)

    def merge(self, number, how):
        self.settle(number)
        path = f"/repos/team/fork/pulls/{number}/merge"
        wait_until(lambda: self.gitea.ask("POST", path, Do=how).ok, "the merge")
        self.person.git("switch", "-q", "main")
        self.person.git("pull", "-q", "--ff-only")


def life_of_the_bot(trial):
    gitea, person = trial.gitea, trial.person
    print("No release")
    trial.act(CHECK, "push", {"ref": "refs/heads/main"})
    trial.daily_run()
    expect(not trial.listed("pulls"), "with no release there is no request")

    print("A new release")
    trial.release("v2.0.0", {"app.txt": app(l1="two"), NEW_WORKFLOW: "on: push\n"})
    trial.daily_run()
    [request] = trial.listed("pulls")
    number, tip = request["number"], trial.remote_tip()
    expect(request["title"] == "Sync with upstream v2.0.0", "a request is opened")
    person.git("fetch", "-q")
    expect(not person.git("ls-tree", tip, NEW_WORKFLOW), "upstream's new workflow is kept out")
    expect("has not passed" in trial.check(number), "the review says that no gate has run")

    print("A second run")
    trial.daily_run()
    expect((trial.remote_tip(), len(trial.listed("pulls"))) == (tip, 1), "nothing changes")

    print("A newer release")
    trial.release("v3.0.0", {"app.txt": app(l1="three")})
    trial.daily_run()
    request = trial.request(number)
    expect(all("v3.0.0" in request[x] for x in ("title", "body")), "the request describes it")

    print("A person's commit")
    person.git("fetch", "-q")
    person.git("switch", "-q", "--detach", "origin/fork-sync")
    person.fork(*re.search(r"`fork (ledger restore \S+)`", request["body"])[1].split())
    work = person.commit({}, "Let the nightly workflow in")
    person.fork("gate", "run")
    person.git("push", "-q", "origin", "HEAD:fork-sync", "refs/notes/fork-gate")
    person.git("switch", "-q", "main")
    trial.settle(number)
    expect("Gated: 1 of 1" in trial.check(number), "the review finds the gate's record")
    trial.release("v4.0.0", {"app.txt": app(l1="four")})
    trial.daily_run()
    expect(trial.remote_tip() == work, "the branch is left alone")
    expect("v4.0.0 waits" in trial.request(number)["body"], "the request says what waits")

    print("A squash merge, and a commit that came too late for it")
    trial.merge(number, "squash")
    person.git("switch", "-q", "--detach", work)
    late = person.commit({"fork/late.txt": "x\n"}, "Add one more file")
    person.git("push", "-q", "origin", "HEAD:fork-sync")
    person.git("switch", "-q", "main")
    person.fork("sync", "latest", "--branch", "fork-sync")
    os.environ["FORK_SYNC_TOKEN"] = trial.sync_token
    refused = person.fork("propose", "fork-sync", check=False)
    del os.environ["FORK_SYNC_TOKEN"]
    expect((refused.returncode, trial.remote_tip()) == (1, late), "that commit is not replaced")
    person.git("branch", "-qD", "fork-sync")
    person.git("push", "-qf", "origin", f"{work}:fork-sync")
    trial.daily_run()
    [request] = trial.listed("pulls")
    expect("v4.0.0" in request["title"], "without it, the merged branch blocks nothing")

    print("A closed request")
    gitea.call("PATCH", f"/repos/team/fork/pulls/{request['number']}", state="closed")
    person.git("push", "-q", "origin", ":fork-sync")
    trial.daily_run()
    expect(not (trial.listed("pulls") or trial.remote_tip()), "it stays closed")

    print("A conflict")
    trial.release("v5.0.0", {"app.txt": app(l1="four", l10="theirs")})
    trial.daily_run()
    trial.daily_run()
    [issue] = trial.listed("issues")
    expect("edit-conflict" in issue["body"], "one issue has the refusal, across the two jobs")
    person.fork(*re.search(r"`fork (sync v5[^`]+)`", issue["body"])[1].split(), check=False)
    [worktree] = (person.path / ".git/fork/worktrees").iterdir()
    (worktree / "app.txt").write_text(app(l1="four", l10="both"))
    Clone(worktree).git("add", "app.txt")
    person.fork("sync", "--continue")
    person.git("push", "-q", "origin", "refs/fork/resolved")
    trial.daily_run()
    [request] = trial.listed("pulls")
    expect("+both" in request["body"], "the next run uses the pushed resolution, and shows it")
    expect(not trial.listed("issues"), "the issue is closed")

    print("A merge")
    trial.check(request["number"])
    trial.merge(request["number"], "merge")
    expect("Aligned with v5.0.0" in trial.act(CHECK, "push", {}), "main is aligned")
    trial.daily_run()
    expect(not trial.listed("pulls"), "nothing is left to propose")

    print("A run by hand")
    trial.release("v6.0.0", {"unwanted.txt": "x\n"})
    trial.release("v7.0.0", {"more.txt": "x\n"})
    inputs = {"tag": "v6.0.0", "drop": "unwanted.txt"}
    trial.act(SYNC, "workflow_dispatch", {"inputs": inputs})
    [request] = trial.listed("pulls")
    expect("v6.0.0" in request["title"] and "unwanted.txt" in request["body"], "it has the inputs")
    trial.merge(request["number"], "merge")


def changed_workflow(trial):
    print("A changed workflow")
    before = trial.remote_tip()
    trial.release("v8.0.0", {CI: TESTS + "env: {T: '${{ secrets.FORK_SYNC_TOKEN }}'}\n"})
    trial.daily_run()
    [issue] = trial.listed("issues")
    expect(trial.remote_tip() == before and not trial.listed("pulls"), "nothing is pushed")
    expect("+env: {T:" in issue["body"], "the issue has the diff")
    approval = re.search(r"--approve ([\w-]+)", issue["body"])[1]
    trial.act(SYNC, "workflow_dispatch", {"inputs": {"approve": approval}})
    [request] = trial.listed("pulls")
    expect(not trial.listed("issues"), "a run by hand approves it, and closes the issue")
    trial.merge(request["number"], "merge")


def large_files(trial):
    print("An upstream with Git LFS")
    upstream, gitea = trial.upstream, trial.gitea
    ours = gitea.call("POST", "/repos/team/fork/issues", title="Our own")["number"]
    upstream.git("lfs", "install", "--local")
    upstream.git("lfs", "track", "*.bin")
    upstream.commit({"model.bin": "only in history\n"}, f"Add a model\n\nFixes #{ours}")
    trial.release("v9.0.0", {"model.bin": "in the tag\n"})
    trial.daily_run()
    [request] = trial.listed("pulls")
    expect(f"`#{ours}`" in request["body"][:500], "the request names the issue that it would close")
    for ref, text in (
        ("fork-sync", "in the tag\n"),
        (upstream.git("rev-parse", "@^"), "only in history\n"),
    ):
        served = gitea.ask("GET", f"/repos/team/fork/media/model.bin?ref={ref}").text
        expect(served == text, f"the fork serves the object that is {text.strip()}")
    trial.merge(request["number"], "merge")
    wait_until(lambda: not trial.listed("issues"), "the merge to close that issue")


def second_repository(trial):
    print("A second repository")
    gitea, before = trial.gitea, trial.remote_tip()
    gitea.call("POST", "/orgs", username="robots", visibility="private")
    gitea.call("POST", "/repos/team/fork/forks", organization="robots")
    trial.variables["FORK_SYNC_HEAD_REPOSITORY"] = "robots/fork"
    for tag in ("v10.0.0", "v11.0.0"):
        trial.release(tag, {CI: f"{TESTS}name: {tag}\n"})
        trial.daily_run()
        [request] = trial.listed("pulls")
        source = request["head"]["repo"]["full_name"]
        expect((source, tag in request["title"]) == ("robots/fork", True), f"it proposes {tag}")
    expect(trial.remote_tip() == before and not trial.listed("issues"), "with no approval")


def refused_push(trial):
    print("A push that is rejected")
    trial.gitea.call("POST", "/repos/robots/fork/branch_protections", rule_name="fork-sync")
    trial.release("v12.0.0", {"later.txt": "x\n"})
    trial.act(SYNC, "schedule", {}, passes=False)
    [issue] = trial.listed("issues")
    expect("protected" in issue["body"], "the issue has git's reason")


PARTS = (life_of_the_bot, changed_workflow, large_files, second_repository, refused_push)


def seal(home):
    """Git gets a config of its own. Pip keeps the user's, since the workflows install the tool."""
    for line in run(sys.executable, "-m", "pip", "config", "list").stdout.splitlines():
        if found := re.fullmatch(r"(?:global|install)\.([\w-]+)='(.*)'", line):
            os.environ.setdefault(f"PIP_{found[1].upper().replace('-', '_')}", found[2])
    os.environ.setdefault("PIP_CACHE_DIR", str(home / "pip"))
    for name in [name for name in os.environ if name.startswith(("GIT_", "GITHUB_", "XDG_"))]:
        del os.environ[name]
    os.environ |= {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", "ACT_DISABLE_VERSION_CHECK": "1"}
    (home / ".gitconfig").write_text(
        "[user]\nname = Maintainer\nemail = maintainer@example.org\n[credential]\nhelper = store\n"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for action in STAND_INS:
        parser.add_argument(f"--{action}", dest=action, metavar="DIR", help="the real action")
    parser.add_argument("--short", action="store_true", help="leave out the first, long part")
    given = vars(parser.parse_args())
    if missing := [name for name in ("gitea", "act", "git-lfs") if not shutil.which(name)]:
        sys.exit(f"Put {' and '.join(missing)} on PATH; conda-forge has all three.")
    with tempfile.TemporaryDirectory(prefix="fork-forge-") as name:
        folder = Path(name)
        (folder / "home").mkdir()
        seal(folder / "home")
        for action, text in STAND_INS.items():
            (folder / action).mkdir()
            (folder / action / "action.yml").write_text(text)
        actions = {x: Path(given[x] or folder / x).resolve() for x in STAND_INS}
        gitea = Gitea(folder / "gitea")
        with gitea.running():
            trial = Trial(folder, gitea, actions)
            trial.adopt()
            for part in PARTS[given["short"] :]:
                part(trial)
    print("All passed.")


if __name__ == "__main__":
    main()
