"""Ways to cut a command short, and to go on afterwards."""

import os
import shutil

_KILLING_GIT = """#!/bin/sh
step() { echo >> "$COUNT"; [ "$(wc -l < "$COUNT")" -lt "$LIMIT" ] || kill -s KILL -- "-$PPID"; }
case "$*" in
  STEPS) ;;
  *) exec REAL_GIT "$@";;
esac
step; REAL_GIT "$@"; code=$?; step; exit $code
"""


def killing_git(folder, limit, steps):
    """An environment whose git kills the command, before or after one of these steps."""
    wrapper = folder / "bin/git"
    wrapper.parent.mkdir(exist_ok=True)
    wrapper.write_text(
        _KILLING_GIT.replace("REAL_GIT", shutil.which("git")).replace("STEPS", steps)
    )
    wrapper.chmod(0o755)
    path = f"{wrapper.parent}:{os.environ['PATH']}"
    return {"PATH": path, "COUNT": str(folder / f"count{limit}"), "LIMIT": str(limit)}


def smudge_with(repo, command, path="src/app.py"):
    (repo.path / ".git/info/attributes").write_text(f"{path} filter=fault\n")
    for name, value in (("smudge", command), ("clean", "cat"), ("required", "true")):
        repo.git("config", f"filter.fault.{name}", value)


def past_stale_locks(repo, *args):
    """Runs the command, after removing the locks that it names. Not every kill leaves one."""
    result = repo.ask(*args, code=None)
    if locks := [path for rule, path in result.found() if rule == "stale-lock"]:
        for lock in locks:
            os.unlink(lock)
        result = repo.ask(*args, code=None)
    return result
