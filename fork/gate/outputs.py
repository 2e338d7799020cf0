"""Compares the files that two runs of a probe wrote."""

import difflib
import filecmp
import os
from itertools import islice
from pathlib import Path

MAX_DIFFED_BYTES = 1 << 20


def files_in(folder: Path) -> set[str]:
    return {
        os.path.relpath(os.path.join(top, name), folder)
        for top, _, names in os.walk(folder, followlinks=True)
        for name in names
    }


def differing_files(old: Path, new: Path) -> list[str]:
    _, unequal, unreadable = filecmp.cmpfiles(
        old, new, sorted(files_in(old) | files_in(new)), shallow=False
    )
    return sorted(unequal + unreadable)


def diff_lines(old_label: str, old: Path, new_label: str, new: Path) -> list[str]:
    contents = []
    for file in (old, new):
        if file.is_file() and file.stat().st_size > MAX_DIFFED_BYTES:
            return [f"{new_label} is too large to show"]
        contents.append(file.read_bytes() if file.is_file() else b"")
    if contents[0] != contents[1] and any(b"\0" in content for content in contents):
        return [f"{new_label} is binary"]
    before, after = (
        content.decode("utf-8", "backslashreplace").split("\n") for content in contents
    )
    return list(
        islice(difflib.unified_diff(before, after, old_label, new_label, n=1, lineterm=""), 200)
    )
