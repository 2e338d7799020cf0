"""A branch that changes one of upstream's files, and declares it."""

from harness import LEDGER, World

SESSION = "client/session.py"
FILES = {SESSION: "TIMEOUT = None\n", "client/pool.py": "SIZE = 10\n", "README.md": "# Client\n"}


def build(folder, serve, monkeypatch):
    repo = World(folder, FILES).fork()
    repo.git("switch", "-q", "-c", "timeout")
    entry = f"edit {SESSION} until:pr:41 idle requests hang our workers\n"
    repo.commit({SESSION: "TIMEOUT = 30\n", LEDGER: repo.read(LEDGER) + entry}, "Set a timeout")
    return repo, {}
