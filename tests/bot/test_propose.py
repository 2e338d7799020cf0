"""`fork propose`, as a daily job runs it: each time in a fresh, shallow clone."""

import hashlib
import itertools
import json
import shutil
import subprocess
import time

import pytest
from forge_standin import TOKEN, GitHub
from harness import CONFIG, HOSTILE, LEDGER, LOCK, edited, numbered

from fork.bot.api import address_of, well_known_api

APP, BRANCH, WORKFLOW = "src/app.py", "fork-sync", ".github/workflows/stale.yml"
BOT = "fork-sync@users.noreply.github.com"


class Team:
    def __init__(self, world, serve, monkeypatch):
        self.world, self._clones = world, itertools.count()
        self.origin = edited(world, {APP: numbered("app", l10="ours")}).clone(
            "origin.git", "--bare"
        )
        self.forge = GitHub(serve, self.origin)
        monkeypatch.setenv("FORK_SYNC_TOKEN", TOKEN)
        world.release({"x": "2"})

    def clone(self, *flags):
        return self.origin.clone(f"clone{next(self._clones)}", *flags)

    def fresh_clone(self, committer=BOT, flags=("--depth=1",)):
        repo = self.clone(*flags)
        repo.git("remote", "set-url", "origin", self.forge.url)
        repo.git("config", "user.email", committer)
        return repo

    def synced(self, *flags, committer=BOT):
        # The workflow fetches a stack's history before the sync.
        is_a_stack = "history: rebase" in self.origin.git("show", f"main:{CONFIG}")
        repo = self.fresh_clone(committer, [] if is_a_stack else ["--depth=1"])
        repo.fork("sync", "latest", "--branch", BRANCH, "--drop-watched", *flags, code=None)
        return repo

    def bot(self, *flags, code=0):
        result = self.synced(*flags).ask("propose", BRANCH, code=code)
        assert TOKEN not in result.text
        return result

    def approved(self, approval, *flags):
        return self.synced(*flags).ask("propose", BRANCH, "--approve", approval)

    def person_commits(self, branch, files):
        repo = self.clone("--branch", branch)
        commit = repo.commit(files)
        repo.git("push", "-q")
        return commit

    def squash_merge(self):
        repo = self.clone()
        repo.git("merge", "-q", "--squash", f"origin/{BRANCH}")
        repo.commit_index()
        repo.git("push", "-q")
        self.forge.close(self.forge.requests[-1], merged=True)

    @property
    def tip(self):
        return self.origin.git("rev-parse", BRANCH)


@pytest.fixture
def team(world, serve, monkeypatch):
    return Team(world, serve, monkeypatch)


def fate(result, kind="request"):
    return result.json[kind] and result.json[kind]["outcome"]


def test_one_request_is_kept_current(team):
    for _ in range(3):  # strangers' requests, from branches of the same name
        team.forge.add("Theirs", user="stranger", head=BRANCH, repo={"id": 2})
    assert fate(team.bot()) == "opened"
    request, tip = team.forge.requests[-1], team.tip
    assert (request["title"], request["base"]["ref"]) == ("Sync with upstream v2.0.0", "main")
    assert (fate(team.bot()), team.tip, len(team.forge.writes)) == ("current", tip, 1)

    request |= {"title": f"WIP: {request['title']}", "body": f"Mine\r\n{request['body']}\r\nToo"}
    team.world.release({"x": "3"}, "v3.0.0")
    assert (fate(team.bot()), len(team.forge.requests)) == ("updated", 4)
    assert request["title"] == "WIP: Sync with upstream v3.0.0"
    assert (request["body"][:4], request["body"][-3:]) == ("Mine", "Too")
    assert ("Aligned with v3.0.0" in request["body"], "v2.0.0" in request["body"]) == (True, False)

    moved = team.person_commits("main", {"fork/more": "x"})
    assert team.bot().json["pushed"]
    assert team.origin.git("rev-parse", f"{BRANCH}^") == moved


@pytest.mark.parametrize("takes_effect", [False, True])
@pytest.mark.parametrize(
    ("method", "end"), [("POST", "git-receive-pack"), ("POST", "/pulls"), ("PATCH", "/1")]
)
def test_a_run_that_failed_can_be_repeated(team, method, end, takes_effect):
    if method == "PATCH":
        team.bot()
    team.world.release({"x": "3"}, "v3.0.0")
    team.forge.faults.append((method, end, (502, {}, {"message": f"no {TOKEN}"}), takes_effect))
    assert team.bot(code=3).rules() in (["forge-failed"], ["remote-failed"])
    team.bot()
    [request] = team.forge.requests
    assert "Aligned with v3.0.0" in request["body"]
    team.world.assert_exact(team.origin, "v3.0.0", BRANCH, owned=[APP])


def test_a_persons_commit_stays_until_it_is_merged(team):
    team.bot()
    work = team.person_commits(BRANCH, {"fork/fix": "x"})
    team.world.release({"x": "3"}, "v3.0.0")
    assert (team.bot().rules("warning"), team.tip) == (["branch-has-work"], work)
    assert all(x in team.forge.requests[0]["body"] for x in ("v3.0.0 waits", "fork/fix"))
    team.squash_merge()
    assert fate(team.bot()) == "opened"
    assert "fork/fix" in team.origin.tree(BRANCH)


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_commit_that_no_request_merged_is_never_replaced(team, is_merged):
    team.bot()
    team.squash_merge() if is_merged else team.forge.close(team.forge.requests[0])
    work = team.person_commits(BRANCH, {"fork/late": "x"})
    team.world.release({"x": "3"}, "v3.0.0")
    assert (team.bot(code=1).rules(), team.tip) == (["branch-has-work"], work)


def test_an_amended_sync_is_a_persons_work(team):
    team.bot()
    repo = team.clone("--branch", BRANCH)
    repo.write({APP: "amended\n"})
    repo.git("-c", f"user.email={BOT}", "commit", "-qa", "--amend", "--no-edit")
    repo.git("push", "-qf")
    team.world.release({"x": "3"}, "v3.0.0")
    assert (team.bot().json["pushed"], team.tip) == (False, repo.head)


def test_a_drop_that_a_person_gave_the_bot_is_not_undone(team):
    team.bot("--drop", "x")
    assert team.bot().rules("warning") == ["branch-has-work"]
    team.synced(committer="person@example.org").fork("propose", BRANCH)
    assert "x" not in team.origin.tree(BRANCH)
    assert team.synced().ask("propose", BRANCH, "--insist").json["pushed"]


def test_a_request_never_goes_back_to_an_older_release(team):
    stale = team.synced()
    team.world.release({"x": "3"}, "v3.0.0")
    team.bot()
    tip = team.tip
    assert stale.ask("propose", BRANCH).rules("warning") == ["branch-has-work"]
    stale.fork("sync", "latest", "--branch", BRANCH, code=1)
    assert (stale.ask("propose", BRANCH, code=1).rules(), team.tip) == (["sync-refused"], tip)


def test_a_declined_release_does_not_come_back_through_another_request(team):
    team.world.release({"x": "3"}, "v3.0.0")
    team.bot()
    team.forge.close(team.forge.requests[0])
    by_hand = team.synced()
    by_hand.git("branch", "-D", BRANCH)
    by_hand.fork("sync", "v2.0.0", "--branch", BRANCH)
    by_hand.fork("propose", BRANCH, "--insist")
    assert (fate(team.bot()), team.forge.requests[1]["title"][-6:]) == ("declined", "v2.0.0")
    team.person_commits(
        "main",
        {
            "x": "ours",
            LEDGER: f"add fork/ permanent r\nadd x permanent r\nedit {APP} permanent r\n",
        },
    )
    assert fate(team.bot(), "issue") is None


def test_the_bot_replaces_its_own_drop_of_a_watched_file(team):
    team.world.release({".github/workflows/new.yml": "on: push\n"}, "v3.0.0")
    team.bot()
    ledger = team.origin.git("show", f"main:{LEDGER}")
    team.person_commits("main", {LEDGER: f"{ledger}\nkeep .github/workflows/new.yml permanent r\n"})
    assert team.approved(team.bot().json["held"]["approve"]).json["pushed"]


def test_a_closed_request_stays_closed_until_there_is_news(team):
    team.bot()
    team.forge.close(team.forge.requests[0])
    team.person_commits("main", {"fork/more": "x"})
    result = team.bot()
    assert (fate(result), result.json["pushed"]) == ("declined", False)
    assert fate(team.synced().ask("propose", BRANCH, "--insist")) == "opened"
    team.forge.close(team.forge.requests[1])
    team.world.release({"x": "3"}, "v3.0.0")
    assert fate(team.bot()) == "opened"


@pytest.mark.parametrize(
    ("flags", "fates"), [([], ("closed", None)), (["--drop", "x"], ("updated", "current"))]
)
def test_a_request_that_the_base_has_overtaken(team, flags, fates):
    team.bot(*flags)
    team.forge.requests[0]["title"] = "Sync with upstream v1.9.0"
    repo = team.clone()
    repo.fork("sync", "v2.0.0", "--squash")
    repo.git("push", "-q")
    assert (fate(team.bot()), fate(team.bot())) == fates


def conflict(team, tag="v3.0.0"):
    team.world.release({APP: numbered("app", l10=f"{HOSTILE} {tag}")}, tag)


@pytest.mark.parametrize("login", ["bot", None])
def test_a_refusal_is_one_issue_until_it_is_settled(team, login):
    team.forge.login = login
    conflict(team)
    assert [fate(team.bot(), "issue") for _ in "12"] == ["opened", "current"]
    [issue] = team.forge.issues
    assert issue["title"] == "The sync to v3.0.0 is refused (fork-sync)"
    assert "`fork sync v3.0.0 --branch fork-sync --drop-watched`" in issue["body"]
    assert ("edit-conflict" in issue["body"], ".git/fork" in issue["body"]) == (True, False)
    copy = team.forge.add("A stranger's copy", issue["body"], user="stranger")
    conflict(team, "v4.0.0")
    assert (fate(team.bot(), "issue"), "v4.0.0" in issue["title"]) == ("updated", True)
    assert "v4.0.0" not in copy["body"]

    person = team.synced(committer="person@example.org")
    [folder] = (person.path / ".git/fork/worktrees").iterdir()
    (folder / APP).write_text("resolved\n")
    person.git("-C", folder, "add", APP)
    person.fork("sync", "--continue")
    result = person.ask("propose", BRANCH)
    assert (fate(result), fate(result, "issue")) == ("opened", "closed")
    # The bot meets the conflict again, but has no news; nor does it replace the resolution.
    assert fate(team.bot(), "issue") is None
    team.world.release({APP: numbered("app")}, "v5.0.0")
    assert team.bot().rules("warning") == ["branch-has-work"]
    assert team.origin.git("show", f"{BRANCH}:{APP}") == "resolved"


def test_a_closed_issue_stays_closed_until_there_is_news(team):
    conflict(team)
    team.bot()
    team.forge.close(team.forge.issues[0])
    assert fate(team.bot(), "issue") == "declined"
    conflict(team, "v4.0.0")
    assert fate(team.bot(), "issue") == "opened"


def test_without_issues_a_refusal_fails_the_job(team, monkeypatch, tmp_path):
    team.forge.has_issues = False
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    conflict(team)
    assert team.bot(code=1).rules() == ["sync-refused"]
    assert "fork sync --continue" in (tmp_path / "summary").read_text()


def test_a_fork_that_is_not_aligned_gets_an_issue_too(team):
    team.person_commits("main", {"stray": "x"})
    team.bot()
    assert "undeclared-add" in team.forge.issues[0]["body"]
    team.forge.close(team.forge.issues[0])
    assert fate(team.bot(), "issue") == "declined"
    team.world.release({"x": "3"}, "v3.0.0")
    assert fate(team.bot(), "issue") == "opened"


def test_a_long_review_fits_beside_what_people_wrote(team):
    team.bot()
    team.forge.requests[0]["body"] += "\n" + "x" * 60_000
    team.person_commits(BRANCH, {f"stray{n}": "x" for n in range(200)})
    assert fate(team.bot()) == "updated"
    assert "Not aligned" in team.forge.requests[0]["body"]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ((429, {"Retry-After": 0}, {}), 0),
        ((403, {"Retry-After": 0}, {"message": "secondary rate limit"}), 0),
        ((403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1}, {}), 0),
        ((403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 10**5}, {}), 3),
        ((403, {}, {"message": "Resource not accessible"}), 3),
        ((307, {"Location": "/api/v3/repos/us/fork/pulls"}, {}), 0),
        ((201, {}, b"<html>"), 3),
        ((201, {}, {"number": None}), 3),
    ],
)
def test_what_the_api_may_answer(team, answer, code):
    team.forge.faults.append(("POST", "/pulls", answer, False))
    assert team.bot(code=code).rules() == ["forge-failed"] * bool(code)
    assert len(team.forge.requests) == (not code)


def test_the_token_goes_nowhere_else(team, serve, tmp_path):
    other = GitHub(serve, team.origin)
    repo = team.synced()
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login a password b")
    team.forge.faults.append(("GET", "/pulls", (301, {"Location": other.api + "/user"}, {}), False))
    env = {"GIT_TRACE": str(tmp_path / "trace"), "NETRC": str(tmp_path / "netrc")}
    repo.git("config", "credential.helper", f"store --file={tmp_path}/stored")
    repo.git("config", f"http.{team.forge.site}/.extraheader", "AUTHORIZATION: basic d2Vhaw==")
    assert [repo.spawn("propose", BRANCH, env=env).code for _ in "12"] == [3, 0]
    assert (other.calls, (tmp_path / "stored").exists()) == ([], False)
    assert TOKEN not in (tmp_path / "trace").read_text() + repo.read(".git/config")


def test_an_api_on_another_host_is_refused(team):
    repo = team.synced()
    for remote, api in (
        ("https://forge.invalid/us/fork", "https://other.invalid/api/v1"),
        ("https://forge.invalid/us/fork", "https://forge.invalid@other.invalid"),
        ("git@forge.invalid:us/fork.git", "http://forge.invalid/api/v1"),
        ("/srv/us/fork.git", "https://other.invalid"),
        ("/srv/us/fork.git", None),
    ):
        repo.git("remote", "set-url", "origin", remote)
        result = repo.refuses("propose", BRANCH, *["--api", api] * bool(api), code=2)
        assert result.rules() == ["bad-usage"], (remote, api)


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:us/fork.git",
        "ssh://git@ssh.github.com:443/us/fork.git",
        "https://GitHub.com/us/fork/",
    ],
)
def test_githubs_addresses(url):
    address = address_of(url)
    assert (well_known_api(address), *address[2:]) == ("https://api.github.com", "us", "fork")


def test_mistakes_in_the_call(team, monkeypatch):
    repo = team.synced()
    assert repo.refuses("propose", "other", code=2).rules() == ["unknown-revision"]
    for flags in (["--base", "gone"], ["--base", BRANCH], ["--remote", "gone"]):
        assert repo.refuses("propose", BRANCH, *flags, code=2).rules() == ["bad-usage"]
    monkeypatch.setenv("FORK_SYNC_TOKEN", "wrong")
    assert repo.refuses("propose", BRANCH, "--api", team.forge.api, code=3).rules() == [
        "remote-failed"
    ]
    monkeypatch.delenv("FORK_SYNC_TOKEN")
    assert "is missing" in repo.refuses("propose", BRANCH, code=2).out
    assert team.forge.items == []


def test_a_private_upstream(world, serve, monkeypatch):
    private = GitHub(serve, world.upstream)
    command = "probes: {p: {run: 'test -z \"$FORK_UPSTREAM_CREDENTIALS\"'}}\n"
    repo = world.fork()
    repo.commit({CONFIG: f"upstream: {{url: '{private.url}'}}\n{command}"})
    world.release({"x": "x"})
    for given, code in (
        (f"http://me:{TOKEN}@127.0.0.1:1", 3),
        (TOKEN, 2),
        (f"https://a:b@other.invalid\n{private.site.replace('//', f'//me:{TOKEN}@')}/", 0),
    ):
        monkeypatch.setenv("FORK_UPSTREAM_CREDENTIALS", given)
        assert TOKEN not in repo.fork("sync", "v2.0.0", code=code).text
    repo.fork("gate", "run")


def test_a_squashed_sync_of_a_branch_is_not_replaced_by_an_older_one(team):
    team.person_commits(
        "main", {CONFIG: team.origin.git("show", f"main:{CONFIG}") + "\n  branch: main\n"}
    )
    stale = team.synced("--squash")
    team.world.upstream.commit({"x": "later"})
    team.bot("--squash")
    assert stale.ask("propose", BRANCH).json["pushed"] is False


@pytest.mark.parametrize(("older", "newer"), [("v3.0.0+k3s1", "v3.0.0+k3s2"), ("v3.0.0", "v3.1.0")])
@pytest.mark.parametrize("flags", [[], ["--squash"]])
def test_the_order_of_releases_is_the_syncs(team, older, newer, flags):
    team.world.release({"x": "3"}, older)
    stale, fresh = team.fresh_clone(), team.fresh_clone()
    stale.fork("sync", older, "--branch", BRANCH, *flags)
    team.world.release({"x": "4"}, newer)
    fresh.fork("sync", newer, "--branch", BRANCH, *flags)
    assert [x.ask("propose", BRANCH).json["pushed"] for x in (fresh, stale)] == [True, False]


def changed_workflow(team, tag="v3.0.0", line="env: {T: '${{ secrets.KEY }}'}"):
    return team.world.release({WORKFLOW: f"{numbered('# stale', 10)}on: push\n{line}\n"}, tag)


def test_a_changed_workflow_waits_for_an_approval_of_that_commit(team):
    commit = changed_workflow(team)
    result = team.bot()
    assert (result.json["held"]["paths"], result.rules("warning")) == ([WORKFLOW], ["sync-held"])
    assert (team.origin.git("branch", "--list", BRANCH), team.forge.requests) == ("", [])
    [issue] = team.forge.issues
    assert issue["title"] == "The sync to v3.0.0 waits for approval (fork-sync)"
    assert all(x in issue["body"] for x in ("+env: {T:", f"--approve {commit}"))
    assert fate(team.synced().ask("propose", BRANCH, "--insist"), "issue") == "current"

    result = team.approved(commit[:12])
    assert (fate(result), fate(result, "issue")) == ("opened", "closed")
    team.person_commits("main", {"fork/more": "x"})
    assert team.bot().json["pushed"]
    tip = team.tip
    team.world.release({"x": "4"}, "v4.0.0")
    assert (fate(team.approved(commit), "issue"), team.tip) == ("opened", tip)


@pytest.mark.parametrize("kind", ["del", "own"])
def test_a_workflow_that_the_fork_does_not_take_needs_no_approval(team, kind):
    ledger = f"{team.origin.git('show', f'main:{LEDGER}')}\n{kind} {WORKFLOW} permanent r\n"
    team.person_commits("main", {LEDGER: ledger, WORKFLOW: "on: push\n" if kind == "own" else None})
    changed_workflow(team)
    assert team.bot(*["--ours", "all"] * (kind == "own")).json["pushed"]


def test_upstreams_commit_approves_its_merge_with_the_forks_edit(team):
    ledger = f"{team.origin.git('show', f'main:{LEDGER}')}\nedit {WORKFLOW} permanent r\n"
    ours = "# ours\n" + team.world.upstream.read(WORKFLOW)
    team.person_commits("main", {LEDGER: ledger, WORKFLOW: ours})
    commit = changed_workflow(team)
    assert [x.json["pushed"] for x in (team.bot(), team.approved(commit))] == [False, True]


def test_upstreams_commit_does_not_approve_what_a_command_wrote(team):
    ours = ".github/workflows/ours.yml"
    config = team.origin.git("show", f"main:{CONFIG}")
    config += f"\nregenerate: [{{paths: [{ours}], run: 'echo \"name: $WORD\" > {ours}'}}]\n"
    ledger = f"{team.origin.git('show', f'main:{LEDGER}')}\nadd {ours} permanent r\n"
    team.person_commits("main", {CONFIG: config, LEDGER: ledger, ours: "on: push\n"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORD", "one")
        approval = team.approved(team.world.upstream.head).json["held"]["approve"]
        patch.setenv("WORD", "two")
        assert team.approved(approval).json["pushed"] is False
        patch.setenv("WORD", "one")
        assert team.approved(approval).json["pushed"]


def test_an_action_that_comes_into_use_was_not_approved_before(team):
    team.world.release({".github/actions/a/action.yml": "runs: {}\n"}, "v3.0.0")
    assert team.bot().json["pushed"]
    ours, tip = ".github/workflows/ours.yml", team.tip
    ledger = f"{team.origin.git('show', f'main:{LEDGER}')}\nadd {ours} permanent r\n"
    uses = "jobs: {t: {steps: [{uses: ./.github/actions/a}]}}\n"
    team.person_commits("main", {LEDGER: ledger, ours: uses})
    assert (team.bot().json["held"]["paths"], team.tip) == ([".github/actions/a/action.yml"], tip)


def test_an_approval_outlasts_the_forks_edit_to_that_workflow(team):
    ledger = f"{team.origin.git('show', f'main:{LEDGER}')}\nedit {WORKFLOW} permanent r\n"
    theirs = team.world.upstream.read(WORKFLOW)
    team.person_commits("main", {LEDGER: ledger, WORKFLOW: "# ours\n" + theirs})
    team.approved(changed_workflow(team))
    team.person_commits("main", {WORKFLOW: "# ours, reworded\n" + theirs})
    assert team.bot().json["pushed"]


def test_the_steps_to_approve_make_the_same_sync(team):
    changed_workflow(team)
    team.bot("--drop", "x", "--squash")
    body = team.forge.issues[0]["body"]
    assert ("drop `x`" in body, "sync v3.0.0 --drop x --squash" in body) == (True, True)
    team.synced(committer="a@example.org").fork("propose", BRANCH)
    body = team.forge.issues[0]["body"]
    assert ("--approve" in body, "by hand" in body) == (True, False)


def test_a_held_file_without_a_diff_is_named(team):
    changed_workflow(team, line="\0" * 99)
    assert team.bot().found("warning") == [("sync-held", None), ("sync-held", WORKFLOW)]


def test_a_commit_with_no_trailers_is_held_too(team):
    repo = team.synced()
    repo.git("switch", "-qc", "other")
    repo.commit({WORKFLOW: "on: push\n"})
    assert repo.ask("propose", "other").json["held"]["paths"] == [WORKFLOW]
    assert repo.refuses("propose", "other", "--approve", "v2.0.0", code=2).rules() == ["bad-usage"]


def test_a_second_repository_needs_no_approval(team):
    team.forge.second = team.origin.clone("second.git", "--bare")
    for tag, expected in ("v3.0.0", "opened"), ("v4.0.0", "updated"):
        changed_workflow(team, tag, f"name: {tag}")
        repo = team.synced()
        repo.git("remote", "add", "head", team.forge.url.replace("/us/", "/robots/"))
        assert fate(repo.ask("propose", BRANCH, "--head-remote", "head")) == expected
    assert team.forge.second.git("rev-parse", BRANCH) == repo.git("rev-parse", BRANCH)
    assert team.origin.git("branch", "--list", BRANCH) == ""
    assert [x["head_repo"] for x in team.forge.items] == ["robots/fork"]
    for url in (team.forge.url.replace("/us/fork.git", "/US/fork"), "https://other.invalid/a/b"):
        repo.git("remote", "set-url", "head", url)
        assert repo.ask("propose", BRANCH, "--head-remote", "head", code=2).rules() == ["bad-usage"]


def test_a_rejected_push_opens_the_issue(team):
    hook = team.origin.path / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho the file is too large >&2\nexit 1\n")
    hook.chmod(0o755)
    assert team.bot(code=3).rules() == ["remote-failed"]
    assert "the file is too large" in team.forge.issues[0]["body"]
    hook.unlink()
    assert fate(team.bot(), "issue") == "closed"


def test_the_request_names_the_open_issues_that_a_merge_would_close(team):
    issues = [team.forge.add(f"Issue {n}", user="someone") for n in range(1, 8)]
    team.forge.close(issues[1])
    message = (
        "Fixes #1, closes #2, see #3\n\nResolves: GH-4\nfixes them/up#5\n"
        f"fixed us/fork#6, closes {team.forge.site}/us/fork/issues/7"
    )
    team.world.release({"x": "3"}, "v3.0.0", message)
    team.bot()
    assert "yours: `#1`, `#4`, `#6`, `#7`." in team.forge.requests[0]["body"][:300]
    assert fate(team.bot()) == "current"


def handed_over(team, folder, *flags):
    repo = team.synced("--hand-over", folder, *flags)
    [file] = folder.glob("*.json")
    return repo, file


def take_over(team, folder, code=0):
    return team.fresh_clone().ask("propose", BRANCH, "--handed-over", folder, code=code)


@pytest.mark.parametrize("flags", [[], ["--squash"]])
def test_another_machine_proposes_what_it_is_handed(team, tmp_path, flags):
    repo, _ = handed_over(team, tmp_path / "out", *flags)
    team.person_commits("main", {"fork/more": "x"})
    assert fate(take_over(team, tmp_path / "out")) == "opened"
    assert team.tip == repo.git("rev-parse", BRANCH)


def test_a_damaged_handover_is_refused(team, tmp_path):
    _, file = handed_over(team, tmp_path / "out")
    sound = json.loads(file.read_text())
    for fields in (
        {"start": "--all"},
        {"start": "0" * 40},
        {"tip": 7},
        {"tip": "0" * 40},
        {"name": "v1.0.0"},
        {"upstream": "../x"},
        {"tip": None, "cause": "-->"},
        {"tip": None, "cause": "ab", "report": [1]},
        {"unknown": 1},
    ):
        file.write_text(json.dumps(sound | fields))
        result = take_over(team, file.parent, None)
        assert (result.code, result.rules(), team.forge.items) == (2, ["bad-handover"], []), fields


@pytest.mark.parametrize(
    ("files", "committer"),
    [
        ({"README.md": "other"}, BOT),
        ({LOCK: f"tag: v2.0.0\ncommit: {'1' * 40}\n"}, BOT),
        ({}, "a@b"),
    ],
)
def test_a_handed_over_commit_must_be_a_sync_of_the_bots(team, tmp_path, files, committer):
    repo, file = handed_over(team, tmp_path / "out", "--squash")
    repo.git("switch", "-q", BRANCH)
    message, old = repo.git("log", "-1", "--format=%B"), repo.git("rev-parse", "@^{tree}")
    repo.write(files)
    repo.git("add", "-A")
    message = message.replace(old, repo.git("write-tree"))
    repo.git("-c", f"user.email={committer}", "commit", "-q", "--amend", "-m", message)
    name = repo.git("pack-objects", "-q", "--revs", tmp_path / "p", stdin=b"@\n^@^\n")
    shutil.copy(tmp_path / f"p-{name}.pack", file.with_suffix(".pack"))
    file.write_text(json.dumps(json.loads(file.read_text()) | {"tip": repo.head}))
    assert (take_over(team, file.parent, 2).rules(), team.forge.items) == (["bad-handover"], [])


def test_a_failed_sync_hands_no_earlier_one_over(team, tmp_path):
    handed_over(team, tmp_path / "out")
    flags = ("--branch", BRANCH, "--hand-over", tmp_path / "out")
    team.fresh_clone().fork("sync", "v7.7.7", *flags, code=2)
    assert take_over(team, tmp_path / "out", 2).rules() == ["bad-handover"]


def test_a_sync_that_the_base_has_overtaken_is_not_proposed(team, tmp_path):
    handed_over(team, tmp_path / "out")
    team.world.release({"x": "3"}, "v3.0.0")
    repo = team.clone()
    repo.fork("sync", "v3.0.0")
    repo.git("push", "-q")
    assert (take_over(team, tmp_path / "out").json["pushed"], team.forge.items) == (False, [])


def test_a_handed_over_refusal_is_only_text(team, tmp_path):
    conflict(team)
    _, file = handed_over(team, tmp_path / "out")
    outcome = json.loads(file.read_text())
    outcome["report"][0] = ["@everyone\n<!-- fork: end -->"]
    file.write_text(json.dumps(outcome))
    assert [fate(take_over(team, file.parent), "issue") for _ in "12"] == ["opened", "current"]
    body = team.forge.issues[0]["body"]
    assert ("edit-conflict" in body, "\n@everyone" in body) == (True, False)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
@pytest.mark.parametrize(("lost", "code"), [(None, 0), ("between", 0), ("tagged", 3)])
def test_large_files_are_copied(team, tmp_path, lost, code):
    subprocess.run(["git", "lfs", "install", "--skip-repo"], check=True, capture_output=True)
    ledger = f"{team.origin.git('show', f'main:{LEDGER}')}\nadd made.bin permanent r\n"
    config = team.origin.git("show", f"main:{CONFIG}")
    config += "\nregenerate: [{paths: [made.bin], run: 'printf made > made.bin'}]\n"
    team.person_commits("main", {CONFIG: config, LEDGER: ledger, "made.bin": ""})
    team.world.upstream.commit({".gitattributes": "*.bin filter=lfs -text\n", "a.bin": "between"})
    team.world.release({"a.bin": "tagged"}, "v3.0.0")
    handed_over(team, tmp_path / "out")
    ids = {x: hashlib.sha256(x.encode()).hexdigest() for x in ("between", "tagged", "made")}
    for file in team.world.upstream.path.glob(f".git/lfs/objects/*/*/{ids.get(lost)}"):
        file.unlink()
    repo = team.fresh_clone()
    repo.git("config", "lfs.url", team.origin.path.as_uri())  # the stand-in serves no LFS
    result = repo.ask("propose", BRANCH, "--handed-over", tmp_path / "out", code=code)
    assert result.rules("error" if code else "warning") == ["lfs-missing"] * bool(lost)
    assert (len(team.forge.issues), len(team.forge.requests)) == ((1, 0) if code else (0, 1))
    copied = {file.name for file in team.origin.path.glob("lfs/objects/*/*/*")}
    assert copied == {oid for name, oid in ids.items() if name != lost}


@pytest.fixture
def stack(team):
    team.person_commits("main", {CONFIG: team.clone().read(CONFIG) + "history: rebase\n"})
    return team


def test_a_stack_gets_a_branch_for_the_release_and_an_issue(stack):
    release = f"{BRANCH}-v2.0.0"
    result = stack.bot()
    assert (fate(result), fate(result, "issue"), result.json["pushed"]) == (None, "opened", True)
    tip = stack.origin.git("rev-parse", release)
    assert not stack.origin.git("rev-list", "--merges", tip)
    assert stack.origin.git("show", f"{release}:{APP}") == numbered("app", l10="ours").strip()
    [issue] = stack.forge.issues
    assert (release in issue["body"], "Aligned with v2.0.0" in issue["body"]) == (True, True)
    assert (stack.bot().json["pushed"], stack.origin.git("rev-parse", release)) == (False, tip)

    stack.origin.git("update-ref", "refs/heads/main", tip)
    assert fate(stack.bot(), "issue") == "closed"


def test_a_stacks_branch_follows_the_base_but_keeps_peoples_work(stack):
    release = f"{BRANCH}-v2.0.0"
    stack.bot()
    stack.person_commits("main", {"fork/more": "x"})
    assert stack.bot().json["pushed"]
    assert stack.origin.git("show", f"{release}:fork/more") == "x"
    theirs = stack.person_commits(release, {"fork/mended": "x"})
    stack.person_commits("main", {"fork/more": "y"})
    assert stack.bot().rules("warning") == ["branch-has-work"]
    assert stack.origin.git("rev-parse", release) == theirs


def test_a_stack_that_changes_a_workflow_is_held(stack):
    stack.world.release({WORKFLOW: "on: push\n"}, "v3.0.0")
    repo = stack.fresh_clone(flags=[])
    repo.fork("sync", "latest", "--branch", BRANCH)
    assert repo.ask("propose", BRANCH).json["held"]["paths"] == [WORKFLOW]
    assert stack.origin.git("for-each-ref", f"refs/heads/{BRANCH}*") == ""


def test_a_stack_is_handed_over(stack, tmp_path):
    stack.synced("--hand-over", tmp_path / "over")
    result = stack.fresh_clone().ask("propose", BRANCH, "--handed-over", tmp_path / "over")
    assert (result.json["pushed"], fate(result, "issue")) == (True, "opened")
