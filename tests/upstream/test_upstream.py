"""A git server on loopback that works, refuses, or stalls."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler

import pytest
from harness import CONFIG, Repo

PASSWORD = "hunter2secret"


@pytest.fixture
def server(world, serve):
    released = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        mode = "serve"

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            mode = self.mode.removesuffix("-fetch") if b"command=fetch" in body else self.mode
            if mode == "stall":
                released.wait(30)
            elif mode == "fail":
                self.send_error(500)
            elif (
                self.headers.get("Authorization")
                != "Basic " + base64.b64encode(f"bot:{PASSWORD}".encode()).decode()
            ):
                self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm=x\r\n\r\n")
            else:
                path, _, query = self.path.partition("?")
                env = os.environ | {
                    "GIT_PROJECT_ROOT": str(world.folder),
                    "GIT_HTTP_EXPORT_ALL": "1",
                    "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                    "PATH_INFO": path,
                    "QUERY_STRING": query,
                    "REQUEST_METHOD": self.command,
                    "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                }
                self.wfile.write(
                    b"HTTP/1.0 200 OK\r\n"
                    + subprocess.check_output(["git", "http-backend"], input=body, env=env)
                )

        do_POST = do_GET

    Handler.address = serve(Handler)
    Handler.url = f"http://bot:{PASSWORD}@{Handler.address}/upstream"
    yield Handler
    released.set()


def test_credentials_reach_neither_output_nor_commit(world, repo, server):
    repo.commit({CONFIG: f"upstream:\n  url: {server.url}\n"})
    said = [repo.fork("sync", "v2.0.0").text, repo.git("log", "-1"), repo.ask("status").text]
    said += [repo.fork("report", "--format", "html").text, repo.fork("review", "HEAD~2").text]
    server.mode = "fail"
    said.append(repo.ask("check", "--fetch", code=3).text)
    assert PASSWORD not in "".join(said)


def test_init_leaves_credentials_out(world, server):
    repo = Repo(world.upstream.clone("plain").path)
    assert PASSWORD not in repo.fork("init", "--upstream", server.url).text
    assert repo.read(CONFIG) == f"upstream:\n  url: http://{server.address}/upstream\n"


@pytest.mark.parametrize("mode", ["fail", "stall", "fail-fetch", "stall-fetch"])
def test_a_bad_fetch_is_never_nothing_new(repo, server, monkeypatch, mode):
    repo.commit({CONFIG: f"upstream:\n  url: {server.url}\n"})
    repo.fork("check")
    server.mode = mode
    monkeypatch.setenv("FORK_NETWORK_TIMEOUT", "2" if "stall" in mode else "60")
    assert repo.refuses("sync", "latest", code=3).rules() == ["upstream-unreachable"]
    if mode == "fail":
        assert repo.ask("status", code=3).json["newer"] is None


def test_no_prompt_without_a_terminal(repo, server):
    repo.commit({CONFIG: f"upstream:\n  url: http://{server.address}/upstream\n"})
    result = repo.spawn("sync", "latest")
    assert result.code == 3
    assert "prompts disabled" in result.err


def test_init_says_that_it_left_credentials_out(world, server):
    result = world.upstream.clone("plain").ask("init", "--upstream", server.url)
    assert result.rules("note") == ["credentials-omitted"]
    assert PASSWORD not in result.text
