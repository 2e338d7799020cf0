"""What users and upstream wrote comes out as they wrote it, but for credentials."""

from http.server import BaseHTTPRequestHandler

import pytest
from harness import CONFIG, LEDGER

LINK = "https://bugs.example.org/show_bug.cgi?id=1234"


@pytest.mark.parametrize("verb", ["ledger", "report"])
def test_a_rationale_keeps_its_link(world, verb):
    repo = world.fork({"x": "x"}, f"add x permanent see {LINK} and ssh://me@host/a\n")
    assert f"{LINK} and ssh://me@host/a" in repo.fork(verb, "--format", "json").out
    assert LINK in repo.fork(verb).out


def test_upstreams_url_loses_its_login_and_its_query(repo, serve):
    before, host = repo.head, serve(BaseHTTPRequestHandler)
    repo.commit({CONFIG: f"upstream:\n  url: http://me:hunter2@{host}/nowhere?token=hunter2\n"})
    for words in (["check"], ["status"], ["sync", "v2.0.0"], ["review", before]):
        said = repo.spawn(*words, "--format", "json")
        assert ("nowhere" in said.text, "hunter2" in said.text) == (True, False)


@pytest.mark.parametrize("tag", ["build#12", "fixes#12", "a/b#12"])
def test_a_tag_stands_whole_in_its_commit(repo, world, tag):
    world.release({"x": "x"}, tag)
    repo.fork("sync", tag)
    message = repo.git("log", "-1", "--format=%B")
    assert (f"Upstream-Tag: {tag}\n" in message, "PR 12" in message) == (True, False)
    assert tag in repo.ask("undo").json["summary"]


def test_a_trailer_gives_no_order_to_a_forge(world):
    path = "fixes #12 [skip ci]"
    world.release({path: "a\n"}, "v1.1.0")
    repo = world.fork({path: "ours\n"}, f'own "{path}" permanent why\n', tag="v1.1.0")
    world.release({path: "b\n"})
    repo.fork("sync", "v2.0.0", "--ours", "all")
    message = repo.git("log", "-1", "--format=%B")
    assert "Own-Decision: ours fixes PR 12 (skip ci)" in message
    assert ("#12" in message, "[skip ci]" in message) == (False, False)


def test_only_the_tools_own_commands_name_the_upstream(world):
    repo = world.fork({"x": "x"}, "add x permanent why\n")
    repo.fork("-u", "b", "init", "--upstream", world.upstream.path, "--take", "src/:vendor/b/")
    repo.append(LEDGER, "add vendor/** permanent vendored\n")
    repo.commit()
    before = repo.head
    pin = "a: {spec: a==1, reason: why, files: x, until: the next fork sync works}\n"
    repo.commit({"fork/pins.yaml": pin, "x": "a==1\n", "y": "y"})
    said = repo.fork("review", before, code=1).out
    assert ("next fork sync works" in said, "fork -u . ledger declare" in said) == (True, True)


def test_no_command_shows_a_token_in_the_config_a_pin_or_a_quoted_line(world):
    url = "https://h.invalid/x?k=hunter2"
    config = (
        f"regenerate: {{paths: fork/made, run: 'echo \"{url}\" | tee fork/made'}}\n"
        f"probes: {{one: {{run: 'echo \"{url}\"; false'}}}}\nstack: 'echo \"{url}\"'\n"
        f"versions:\n  release: {{}}\n  mirror:\n    value: '{url}'\n"
        "    sites: {file: fork/mirror, match: 'at {value}'}\n"
    )
    pin = f"spec: 'a @ git+{url}', then: 'a @ git+{url}2', reason: see {LINK}"
    files = {
        "fork/pins.yaml": "a:\n  "
        + pin.replace(", ", "\n  ")
        + "\n  files: fork/c.txt\n  until: release:2\n",
        "fork/c.txt": f"a @ git+{url}\n",
        "fork/mirror": f"at {url}\n1.0.0 is at {url}\n",
    }
    repo = world.fork(files, config=config)
    world.release({"x": "x"})
    verbs = ["pins", "versions", "status", "report", "check", "preflight v2.0.0", "gate run"]
    verbs += ["gate compare HEAD", "sync v2.0.0 --dry-run", "review v1.0.0"]
    said = {
        (verb, form): repo.fork(*verb.split(), "--format", form, code=None).text
        for verb in verbs
        for form in ("text", "json")
    }
    said["html"] = repo.fork("report", "--format", "html").text
    said["sync"] = repo.fork("sync", "v2.0.0").text + repo.git("log", "-1", "--format=%B")
    assert [name for name, text in said.items() if "hunter2" in text] == []
    assert ("Pins retired" in said["sync"], LINK in said["pins", "text"]) == (True, True)
