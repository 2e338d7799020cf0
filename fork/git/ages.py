"""How long the lines of a file have stood."""

import re
import time

from fork.git.trees import Tree

_DAY = 86_400


def line_ages(tree: Tree, commit: str | None, path: str) -> dict[int, int]:
    """Days by line number, for the lines that are committed, and not cut off by a shallow clone."""
    repo = tree.repo
    source = (commit,) if commit else ("--contents", "-")
    args = (
        "blame",
        "--line-porcelain",
        "-w",
        "--no-textconv",
        "--ignore-revs-file=",
        *source,
        "--",
        path,
    )
    blame = repo.git.attempt(*args, stdin=b"" if commit else tree.read(path) or b"").stdout
    lines = re.findall(rb"(?ms)^([0-9a-f]{40,64}) \d+ (\d+).*?^author-time (\d+)$", blame)
    cuts = repo.shallow_commits()
    return {
        int(number): max(0, int(time.time()) - int(stamp)) // _DAY
        for oid, number, stamp in lines
        if oid.strip(b"0") and oid.decode() not in cuts
    }
