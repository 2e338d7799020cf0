"""Ways to make plain git say that two trees agree when they do not."""

import os
import shlex

import pytest
from harness import CONFIG, LEDGER, LOCK, Link, Program, Repo, World, numbered


def gitlink(repo, path, digit):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},{path}")


def test_a_gitlink_hidden_by_ignore_all(world):
    world.upstream.commit({".gitmodules": '[submodule "m"]\npath = m\nurl = ./m\nignore = all\n'})
    gitlink(world.upstream, "m", "1")
    world.upstream.commit_index(tag="v1.1.0")
    repo = world.fork(tag="v1.1.0")
    repo.fork("check")
    gitlink(repo, "m", "2")
    repo.commit_index()
    assert repo.ask("check", code=1).found() == [("modified-upstream", "m")]


def test_a_replace_ref(world, repo):
    honest = repo.head
    edited = repo.commit({"README.md": "edited"})
    repo.git("config", "core.useReplaceRefs", "true")
    repo.git("replace", edited, honest)
    assert repo.ask("check", code=1).found() == [("modified-upstream", "README.md")]


def test_grafts(world):
    repo = world.upstream
    repo.git("switch", "-qc", "side")
    fix = repo.commit({"src/app.py": numbered("app", l3="the fix")})
    repo.git("switch", "-q", "main")
    tip = repo.commit({"other": "x"})
    (repo.path / ".git/info/grafts").write_text(f"{tip} {fix}\n")
    assert repo.ask("contains", tip, fix, code=1).json["results"][0]["verdict"] == "unmet"


@pytest.mark.parametrize("attribute", ["diff=same", "-diff", "export-ignore"])
def test_attributes_hide_nothing(repo, attribute):
    (repo.path / ".git/info/attributes").write_text(f"* {attribute}\n")
    repo.git("config", "diff.same.textconv", "true")
    repo.commit({"README.md": "edited", "src/app.py": Program(numbered("app"))})
    assert len(repo.ask("check", code=1).found()) == 2


def test_odd_names_match_only_themselves(world):
    odd = ["a*", "[b]", ":c", "line\nbreak", os.fsdecode(b"\xff.txt"), "-d", 'q"uote', "sp ace"]
    world.release(dict.fromkeys([*odd, "ax", "b"], "1"), "v1.1.0")
    repo = world.fork(dict.fromkeys(odd), tag="v1.1.0")
    for finding in repo.ask("check", code=1).json["findings"]:
        repo.fork(*shlex.split(finding["hint"].split("`")[1])[1:])
        assert repo.ask("ledger").json["entries"][-1]["paths"] == 1
    repo.commit()
    world.release(dict.fromkeys([*odd, "ax", "b"], "2"))
    repo.fork("sync", "v2.0.0")
    world.assert_exact(repo, "v2.0.0", deleted=odd)


def test_paths_that_differ_only_in_case(world):
    repo = world.fork(
        {"readme.MD": "x", "SRC/x": "x"}, "add readme.MD permanent a\nadd SRC/ permanent b\n"
    )
    assert repo.ask("check").rules("warning") == ["case-collision"] * 2
    world.release({"new": "1", "NEW": "2"})
    assert ("case-collision", "new") in repo.ask("sync", "v2.0.0").found("warning")


def test_from_a_subfolder(world, repo):
    Repo(repo.path / "src").fork("sync", "v2.0.0")
    repo.commit({"README.md": "edited"})
    assert Repo(repo.path / "new").ask("check", code=1).found() == [
        ("modified-upstream", "README.md")
    ]


def test_control_characters_and_markup_stay_text(world):
    repo = world.fork({"\x1b[2J[bold]x\n::error::y\u202e##[z]": "x"})
    out = repo.fork("check", code=1).out
    assert "\\033[2J[bold]x\\n::error::y\\342\\200\\256" in out
    assert not any(bad in out for bad in ("\x1b", "\n::", "##["))


@pytest.mark.parametrize(
    "url",
    [
        "-oProxyCommand=x",
        "ext::sh -c 'touch ran'",
        "fd::1",
        "ssh://-oProxyCommand=x/y",
        "helper://x",
    ],
)
def test_urls_that_run_commands_are_refused(repo, url):
    assert repo.ask("check", f"--upstream={url}", code=2).rules() == ["bad-url"]
    repo.commit({CONFIG: f'upstream:\n  url: "{url}"\n'})
    assert repo.refuses("check", code=2).rules() == ["bad-config"]


def test_a_tag_that_looks_like_a_flag(repo):
    assert repo.ask("check", "--tag=--upload-pack=x", code=2).rules() == ["unknown-tag"]


def test_symlinks_lead_nowhere(world, tmp_path):
    outside = tmp_path / "outside"
    outside.write_text("add fork/** permanent secret\n")
    repo = world.fork({LEDGER: Link(str(outside))})
    assert repo.ask("check", code=2).rules() == ["not-a-file"]
    assert repo.ask("ledger", "add", "add", "x", "why", code=2).rules() == ["unsafe-path"]
    assert outside.read_text() == "add fork/** permanent secret\n"


def test_an_oversized_file_is_refused_unread(world):
    assert world.fork(config="#" * 300_000).ask("check", code=2).found() == [("over-limit", CONFIG)]


def test_reading_commands_run_nothing_from_the_repository(tmp_path):
    world, touch = World(tmp_path, {"lock": "1"}), f"touch {tmp_path}/ran"
    config = (
        f"regenerate: [{{paths: [lock], run: {touch}}}]\nprobes: "
        f"{{p: {{run: {touch}}}}}\nstack: {touch}\n"
    )
    pins = "x: {spec: x==1, reason: r, until: 'probe:p'}\n"
    repo = world.fork({"fork/pins.yaml": pins}, "own lock until:probe:p derived\n", config)
    world.release({"lock": "2"})
    for command in (
        "check",
        "status",
        "report",
        "review HEAD^",
        "pins",
        "preflight v2.0.0",
        "sync v2.0.0 --dry-run --probes",
    ):
        repo.fork(*command.split())
    assert not (tmp_path / "ran").exists()
    repo.fork("sync", "v2.0.0")
    assert (tmp_path / "ran").exists()


def test_a_damaged_log_of_fetches_vouches_for_nothing(world):
    repo, other = world.fork(), world.upstream.clone("other", "--no-tags")
    commit = other.commit({"README.md": "backdoor"}, tag="v1.0.0")
    repo.commit({"README.md": "backdoor", LOCK: f"tag: v1.0.0\ncommit: {commit}\n"})
    repo.fork("check", "--upstream", other.path)
    (repo.path / ".git/fork/tag-sources.json").write_text("")
    repo.fork("check", "--offline", "--strict", code=1)


def test_a_site_reaches_a_large_file(world):
    files = {"fork/v/a": "base=1.0.0\n", "fork/v/b": "base=0.1.0\n" + "x\n" * (1 << 20)}
    config = "versions: {release: {sites: [{file: 'fork/v/*', match: 'base={version}'}]}}\n"
    found = world.fork(files, config=config).ask("check", code=1).found()
    assert found == [("version-mismatch", "fork/v/b")]
