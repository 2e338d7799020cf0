"""The only door to git: bytes in, records out."""

import os

# Without git, GitPython would fail as it is imported, where no command can report that.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
