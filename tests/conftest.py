import gc
import os
import shutil
import signal
import sys
import tempfile
import threading
from http.server import ThreadingHTTPServer

import pytest
import templates
import tripped
from harness import World, numbered
from hypothesis import HealthCheck, settings

EXAMPLES = int(os.environ.get("FORK_TEST_EXAMPLES", "0"))
# What programs may need to start. Each variable is copied for each git, and under
# PYTHONDONTWRITEBYTECODE each spawned run would compile the package again.
KEPT = ("LD_", "DYLD_", "PYTHONHOME", "PYTHONPATH", "PYTEST_CURRENT_TEST", "COVERAGE_")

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


def pytest_configure(config):
    config.pluginmanager.register(tripped)
    if "TMPDIR" not in os.environ and has_room_for_programs("/dev/shm"):
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/dev/shm")


def has_room_for_programs(folder):
    """In a container, /dev/shm is often small, and no hook could run from it."""
    if not (sys.platform == "linux" and os.access(folder, os.W_OK)):
        return False
    facts = os.statvfs(folder)
    return not facts.f_flag & os.ST_NOEXEC and facts.f_bavail * facts.f_frsize > 2 << 30


def pytest_collection_finish():
    """The collected tests are no garbage, and searching them again and again is slow."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """The variables that make each of the run's many processes cheaper."""
    templates.store = tmp_path_factory.mktemp("templates")
    # Git's own template, less the sample hooks.
    skeleton = tmp_path_factory.mktemp("skeleton")
    for name in ("hooks", "info"):
        (skeleton / name).mkdir()
    (skeleton / "info/exclude").touch()
    # Found at the first try, however long PATH is.
    programs = tmp_path_factory.mktemp("programs")
    (programs / "git").symlink_to(shutil.which("git"))
    return {"GIT_TEMPLATE_DIR": str(skeleton), "PATH": f"{programs}:{os.environ['PATH']}"}


@pytest.fixture(autouse=True)
def sealed(tmp_path, monkeypatch, shared):
    """No setting, identity or proxy of the machine's reaches a test."""
    for name in list(os.environ):
        if not name.startswith(KEPT):
            monkeypatch.delenv(name)
    for name, value in shared.items():
        monkeypatch.setenv(name, value)
    home = tmp_path / "home"
    (home / "tmp").mkdir(parents=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.org\n"
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nfsync = none\n"
        "compression = 0\n[pack]\nthreads = 1\n"
        "[uploadpack]\nallowFilter = true\n[protocol.file]\nallow = always\n"
    )
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", str(home / "tmp"))  # it reads TMPDIR only once
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.setenv("FORK_DEFAULT_DATABASE", str(tmp_path / "osv"))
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
