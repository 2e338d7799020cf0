import os
import signal
import threading
from http.server import ThreadingHTTPServer

import pytest
from harness import World, numbered
from hypothesis import HealthCheck, settings

EXAMPLES = int(os.environ.get("FORK_TEST_EXAMPLES", "0"))

# A shell starts background jobs with SIGINT ignored, and the tool under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "fork",
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("fork")


@pytest.fixture(autouse=True)
def sealed(tmp_path, monkeypatch):
    """No setting, identity or proxy of the machine's reaches a test."""
    for name in list(os.environ):
        if name.startswith(("GIT_", "GITHUB_", "FORK_", "XDG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    (home / "tmp").mkdir(parents=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.org\n"
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nfsync = none\n"
        "[uploadpack]\nallowFilter = true\n[protocol.file]\nallow = always\n"
    )
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.setenv("GIT_EDITOR", "true")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def world(tmp_path):
    return World(
        tmp_path,
        {
            "README.md": numbered("readme"),
            "src/app.py": numbered("app"),
            "src/lib.py": numbered("lib"),
            ".github/workflows/stale.yml": numbered("# stale", 10) + "on: issues\n",
            ".gitignore": "*.log\n",
        },
    )


@pytest.fixture
def repo(world):
    """A fork on v1.0.0, with v2.0.0 out."""
    fork = world.fork({"fork/notes.md": "ours\n"})
    world.release(
        {"src/app.py": numbered("app", l2="new"), "src/lib.py": None, "new/file.txt": "new\n"}
    )
    return fork


@pytest.fixture
def serve():
    """Starts an HTTP server on loopback, and returns its host and port."""
    servers = []

    def start(handler):
        handler.log_message = lambda *_: None
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
