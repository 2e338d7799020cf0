"""An application that is about to vendor one folder of a library."""

from harness import Repo, World


def build(folder, serve, monkeypatch):
    library = {"src/retry/__init__.py": "ATTEMPTS = 3\n", "src/retry/backoff.py": "FACTOR = 2\n"}
    World(folder, library | {"tests/test_retry.py": "import retry\n"})
    repo = Repo.create(folder / "app")
    repo.commit({"app.py": "from vendor import retry\n"}, "Start")
    return repo, {}
