"""What a review must show although no file of the fork's says so."""

import random
import re
import shlex

import pytest
from harness import (
    CONFIG,
    LEDGER,
    LOCK,
    Link,
    Page,
    Program,
    edited,
    exported,
    numbered,
    series,
    wheel_bytes,
)
from markdown_it import MarkdownIt

APP, WORKFLOW = "src/app.py", ".github/workflows/stale.yml"
BODY = "    a = 1\n    b = 2\n    c = 3\n    run(text)\n    d = 4\n    e = 5\n    f = 6\n"
LIVE = "import os\n" + numbered("# top", 6) + f"def live():\n{BODY}" + numbered("# end", 6)


def markdown(repo, *revisions, code=0):
    return repo.fork("review", *(revisions or ["HEAD^"]), "--format", "markdown", code=code).out


def with_a_look_alike(name):
    return LIVE.replace("def live", f"def {name}():\n{BODY}\ndef live")


@pytest.mark.parametrize(("name", "verb"), [("dead", "moved"), ("live", "ambiguous")])
@pytest.mark.parametrize("by", ["patch", "base"])
def test_an_unchanged_patch_that_lands_on_a_look_alike(world, by, name, verb):
    world.release({APP: LIVE}, "v1.1.0")
    fix = world.diff({APP: LIVE.replace("run(text)", "run(escape(text))")})
    repo = world.fork(series(fix=fix), tag="v1.1.0")
    if by == "patch":
        repo.commit(series(early=world.diff({APP: with_a_look_alike(name)}), fix=fix))
    else:
        commit = world.release({APP: with_a_look_alike(name)})
        lock = f"tag: v2.0.0\ncommit: {commit}\n"
        repo.commit({APP: with_a_look_alike(name), "fork/upstream.lock": lock})
    found = repo.ask("review", "HEAD^").json["patches"][-1]
    assert (found["name"], found["change"]) == ("fix.patch", verb)
    assert "+    run(escape(text))" in found["effect"]
    assert markdown(repo).startswith("## \u26a0\ufe0f 1 patch may land on other code")


def test_a_patch_whose_surroundings_merely_shift_is_not_named(world):
    repo = world.fork(series(one=world.diff({APP: numbered("app", l20="ours")})))
    world.release({APP: numbered("app", l2="two\nlines")})
    repo.fork("sync", "v2.0.0")
    assert repo.ask("review", "HEAD^").json["patches"] == []


def test_no_attribute_hides_an_effect(world, tmp_path):
    world.release({".gitattributes": "* -diff\n"}, "v1.1.0")
    (tmp_path / "attributes").write_text("* -diff\n")
    repo = world.fork(tag="v1.1.0")
    repo.git("config", "core.attributesFile", tmp_path / "attributes")
    (world.upstream.path / ".git/info/attributes").write_text("* diff\n")
    repo.commit(series(one=world.diff({APP: numbered("app", l5="ours")})))
    assert "+ours" in repo.ask("review", "HEAD^").json["patches"][0]["effect"]


def test_the_request_that_mends_a_series_shows_what_it_then_does(world):
    good = world.diff({APP: numbered("app", l5="ours")})
    repo = world.fork(series(one=good.replace(b"app line 4", b"no such line")))
    repo.commit(series(one=good))
    assert "+ours" in repo.ask("review", "HEAD^").json["patches"][0]["effect"]


def test_each_line_that_the_build_gains_or_loses_is_shown(world):
    lines, chance = (4, 12, 20, 28), random.Random(5)
    forms = {
        (n, word): world.diff({APP: numbered("app", **{f"l{n}": f"{word} {n}"})})
        for n in lines
        for word in "xy"
    }
    repo = world.fork()
    for _ in range(8):
        old = exported(repo)
        chosen = {f"p{n}": forms[n, chance.choice("xy")] for n in chance.sample(lines, 2)}
        repo.git("rm", "-rq", "--ignore-unmatch", "fork/patches")
        repo.commit(series(**chosen))
        shown = "\n".join(x["effect"] for x in repo.ask("review", "HEAD^").json["patches"])
        real = repo.git("diff", "-U0", old, exported(repo), "--", APP)
        changed = [sorted(re.findall(r"(?m)^[+-]\w.*", each)) for each in (shown, real)]
        assert changed[0] == changed[1]


def with_wheels(world, tmp_path, files=None, more=""):
    (tmp_path / "wheels").mkdir()
    for name in ("lib-1.0.0-py3-none-any", "lib-2.0.0-cp312-cp312-manylinux_2_39_x86_64"):
        (tmp_path / f"wheels/{name}.whl").write_bytes(wheel_bytes(name))
    config = 'targets: {box: {python: "3.12", arch: x86_64, glibc: "2.35"}}\n'
    config += (
        f"wheels: [{{requirement: 'lib=={{version}}', index: '{tmp_path.as_uri()}/wheels'}}]\n"
    )
    world.release({"x": "x"})
    return world.fork(files, config=config + more)


def test_a_waived_error_leads_however_many_warnings_there_are(world, tmp_path):
    notes = {f"fork/note{n}.md": "Built on 1.0.0.\n" for n in range(30)}
    sites = "versions: {release: {sites: [{file: fork/v, match: 'v={version}'}]}}\n"
    repo = with_wheels(world, tmp_path, notes | {"fork/v": "v=1.0.0\n"}, sites)
    repo.fork("sync", "v2.0.0", "--waive", "wheel-unfit")
    text = markdown(repo)
    assert text.startswith("## \u26a0\ufe0f 1 error was waived")
    assert text.index("glibc 2.39") < text.index("still names")
    assert (text.count("glibc 2.39"), "\u2705" in text) == (1, False)
    assert repo.ask("review", "HEAD^").json["waived"] == ["wheel-unfit"]


def test_a_change_of_targets_alone_runs_the_preflight(world, tmp_path):
    repo = with_wheels(world, tmp_path)
    repo.commit({CONFIG: repo.read(CONFIG).replace("2.35", "2.39")})
    repo.fork("sync", "v2.0.0")
    assert markdown(repo).startswith("## \u2705")
    repo.commit({CONFIG: repo.read(CONFIG).replace("2.39", "2.28")})
    assert markdown(repo).startswith("## \u274c The preflight found 1 error")
    assert repo.ask("review", "HEAD^").rules("warning") == ["wheel-unfit"]


@pytest.mark.parametrize(
    ("run", "headline"),
    [
        (None, "\u26a0\ufe0f The gate has not passed yet"),
        ("false", "\u274c The gate failed"),
        ("true", "\u2705 Aligned"),
    ],
)
def test_the_gate_is_in_the_headline(world, run, headline):
    repo = world.fork(config=f"probes: {{boots: {{run: '{run}'}}}}\n")
    repo.commit({"fork/x": "x"})
    if run:
        repo.fork("gate", "run", code=None)
    text = markdown(repo)
    assert text.startswith(f"## {headline}")
    assert re.findall("### (.*)", text)[0] == "Gate"


def test_errors_come_first_and_are_not_cut(repo):
    repo.commit({f"stray{n}": "x" for n in range(70)} | {"fork/ours": "x"})
    for text in (markdown(repo, code=1), repo.fork("review", "HEAD^", code=1).out):
        assert all(f"stray{n}" in text.partition("Fork-owned files")[0] for n in range(70))


def test_a_hint_keeps_its_commands_whole(world):
    sites = "versions: {release: {sites: [{file: fork/v, match: 'v={version}'}]}}\n"
    repo = world.fork({"fork/v": "v=1.0.0\n", "fork/note": "1.0.0\n"}, config=sites)
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    html = MarkdownIt().render(markdown(repo))
    assert "(<code>fork versions</code> shows how)" in html
    assert "`" not in html + Page(html).prose


NEW = {".github/workflows/new.yml": "on: push\n", ".github/workflows/a b.yml": "on: push\n"}


def test_new_workflows_are_kept_out_until_someone_lets_them_in(world):
    repo = world.fork()
    world.release(NEW | {"src/new.py": "x"})
    assert len(repo.ask("sync", "v2.0.0", "--drop-watched").json["declared_deleted"]) == 2
    world.assert_exact(repo, "v2.0.0", deleted=NEW)
    commands = re.findall("to let it in: `(.*)`", markdown(repo))
    assert len(commands) == 2
    for command in commands:
        repo.fork(*shlex.split(command)[1:])
    repo.git("commit", "-qam", "Let them in")
    world.assert_exact(repo, "v2.0.0")
    repo.fork("check", "--strict")


def test_the_ledgers_own_decision_on_a_watched_file_stands(world):
    ledger = "del .github/** permanent none\nkeep .github/workflows/new.yml permanent wanted\n"
    repo = world.fork({WORKFLOW: None}, ledger)
    world.release(NEW)
    assert repo.ask("sync", "v2.0.0", "--drop-watched").json["declared_deleted"] == []
    assert repo.ask("ledger", "restore", WORKFLOW).json["added"][0]["class"] == "keep"
    repo.commit()
    world.assert_exact(repo, "v2.0.0", deleted=[".github/workflows/a b.yml"])
    assert repo.refuses("ledger", "restore", APP, code=2).rules() == ["unknown-entry"]


def test_restoring_overwrites_no_file_of_the_users(world):
    repo = world.fork({WORKFLOW: None}, f"del {WORKFLOW} permanent unwanted\n")
    repo.write({WORKFLOW: "mine\n"})
    assert repo.refuses("ledger", "restore", WORKFLOW).rules() == ["uncommitted-changes"]
    assert WORKFLOW in repo.read(LEDGER)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("on: [issues, push]\n", "triggers: now `push`"),
        ("on: {issues: {types: [opened]}}\n", "no longer `issues`"),
        ("on: issues\npermissions: write-all\n", "permissions: now `write-all`"),
        ("on: issues\njobs: {a: {permissions: {contents: write}}}\n", "contents: write in job a"),
        ("on: issues\nenv: {A: '${{ secrets.KEY }}'}\n", "secrets: now `KEY`"),
        ("on: issues\njobs: {a: {runs-on: self-hosted}}\n", "runners: now `self-hosted in job a`"),
        ("on: issues\njobs: {a: {environment: live}}\n", "environments: now `live in job a`"),
        ("on: [issues]\nname: other\n", None),
    ],
)
def test_changed_powers_of_a_workflow_are_called_out(world, text, said):
    repo = world.fork()
    world.release({WORKFLOW: text})
    assert len(repo.ask("sync", "v2.0.0").json["changed_workflows"]) == bool(said)
    assert not said or said in markdown(repo)


def test_what_a_conflicting_patch_loses_in_another_file_is_shown(world):
    app, lib = {APP: numbered("app", l10="ours")}, {"src/lib.py": numbered("lib", l3="guard()")}
    repo = world.fork(series(one=world.diff(app | lib)))
    commit = world.release({APP: numbered("app", l10="theirs")})
    files = {APP: numbered("app", l10="theirs"), LOCK: f"tag: v2.0.0\ncommit: {commit}\n"}
    repo.commit(files | series(one=world.diff(app)))
    assert "-guard()" in markdown(repo, code=1)


@pytest.mark.parametrize(
    ("files", "shown"),
    [
        ({"a.md": numbered("long", 150), APP: numbered("app", l5="ours")}, "+ours"),
        ({APP: numbered("app", l5="# \0\nours")}, "+ours"),
        ({APP: Program(numbered("app", l5="ours"))}, "new mode 100755"),
        ({"link": Link("/etc")}, "new file mode 120000"),
        ({APP: numbered("app", l5="x" * 450 + "; ours()")}, "ours()"),
    ],
)
def test_no_part_of_a_small_effect_is_left_out(world, files, shown):
    repo = world.fork()
    repo.commit(series(one=world.diff(files)))
    assert shown in markdown(repo)
    assert shown in repo.fork("review", "HEAD^").out


def test_hidden_queries_still_differ(world):
    old, new = (world.diff({APP: numbered("app", l5=f"https://a.org/?v={n}")}) for n in (101, 606))
    repo = world.fork(series(one=old))
    repo.commit(series(one=new))
    lines = re.findall(r"[+-](https\S+)", markdown(repo))
    assert (len(set(lines)), "v=" in "".join(lines)) == (2, False)


@pytest.mark.parametrize("key", ["gating: false", "env: {SKIP: 1}"])
def test_weakening_a_probe_comes_first(world, key):
    repo = world.fork(config="probes: {a: {run: x}}\n")
    repo.commit({CONFIG: repo.read(CONFIG).replace("run: x", f"run: x, {key}")})
    [change] = repo.ask("review", "HEAD^").json["foundations"]
    assert change["subject"] == f"probes.a.{key.partition(':')[0]}"


def test_a_downgrade_and_an_unreadable_base_get_no_tick(repo):
    repo.fork("sync", "v2.0.0")
    repo.fork("sync", "v1.0.0", "--allow-downgrade")
    assert markdown(repo).startswith("## \u26a0\ufe0f The base goes back")
    repo.commit({"fork/pins.yaml": "["})
    repo.commit({"fork/pins.yaml": None})
    assert markdown(repo).startswith("## \u26a0\ufe0f There is no readable fork")


def test_following_a_moved_folder_is_no_error(world):
    repo = world.downstream({}, "--take", "src/:v/", "--base", "v1.0.0")
    moved = {"src/app.py": None, "src/lib.py": None, "pkg/app.py": numbered("app")}
    world.release(moved)
    repo.commit({CONFIG: repo.read(CONFIG).replace("src/: v/", "src/: v/\n    pkg/: v/")})
    repo.fork("sync", "v2.0.0")
    assert markdown(repo, "HEAD~2").startswith("## \u2705")


def test_powers_are_shown_however_a_workflow_gets_them(world):
    repo = world.fork({WORKFLOW: "on: issues\n"}, f"own {WORKFLOW} permanent ours\n")
    mighty = "on: pull_request_target\nenv: {A: '${{ toJSON( secrets ) }}'}\n"
    world.release({WORKFLOW: mighty, ".gitea/workflows/new.yml": mighty + "name: new\n"})
    repo.fork("sync", "v2.0.0", "--theirs", "all", "--drop-watched")
    assert all(x in markdown(repo) for x in ("secrets: now `any`", "secrets: `any`"))
    repo.fork("ledger", "restore", ".gitea/workflows/new.yml")
    repo.commit()
    assert "triggers: `pull_request_target`" in markdown(repo)


def test_an_edited_workflow_that_upstream_renames_is_not_dropped(world):
    text = world.upstream.read(WORKFLOW)
    repo = edited(world, {WORKFLOW: text + "# ours\n"})
    world.release({WORKFLOW: None, ".github/workflows/new.yml": text})
    repo.fork("sync", "v2.0.0", "--drop-watched")
    assert repo.read(".github/workflows/new.yml").endswith("# ours\n")


def test_a_workflow_that_cannot_be_read_never_passes_for_unchanged(world):
    world.release({WORKFLOW: "on: [push\n"}, "v1.1.0")
    repo = world.fork(tag="v1.1.0")
    world.release({WORKFLOW: "on: [pull_request_target\n"})
    assert [x["path"] for x in repo.ask("sync", "v2.0.0").json["changed_workflows"]] == [WORKFLOW]
