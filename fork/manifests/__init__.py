"""Files that a package manager derives."""

import re

# They hold no decision that their manifest lacks, so upstream's is a sound start.
_LOCK_FILE = re.compile(
    r"(?:^|/)(?:vendor/modules\.txt|go(?:\.work)?\.sum|npm-shrinkwrap\.json|Package\.resolved"
    r"|pylock(?:\.[^/.]+)?\.toml"
    r"|(?:[^/]*[.-])?lock(?:file|b)?(?:\.(?:json|yaml|yml|toml|hcl|txt))?)\Z",
    re.DOTALL,
)


def is_lock_file(path: str) -> bool:
    return _LOCK_FILE.search(path) is not None


def is_checksum_file(path: str) -> bool:
    """Its lines follow `go.mod`, and choose no version."""
    return path.rpartition("/")[2] in ("go.sum", "go.work.sum")
