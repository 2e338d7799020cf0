"""Builds an upstream with two releases, and a fork on the first, of any size."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

OLD, NEW = "v1.0.0", "v2.0.0"
CHANGED_FILES = 1300  # as in a release of vLLM
DELETED_BY_FORK = 10

Files = dict[str, str | None]


def git(folder: Path, *args: str, stdin: bytes | None = None) -> str:
    done = subprocess.run(["git", *args], cwd=folder, input=stdin, check=True, capture_output=True)
    return done.stdout.decode().strip()


def path_of(number: int) -> str:
    return f"pkg{number // 2000}/mod{number // 20 % 100}/file{number}.py"


def source_of(number: int, replaced: dict[int, str] | None = None) -> str:
    lines = ((replaced or {}).get(line, f"value_{line} = {number}") for line in range(40))
    return "".join(f"{line}\n" for line in lines)


def commit(
    folder: Path, ref: str, parent: str | None, files: Iterable[tuple[str, str | None]]
) -> None:
    stream = [
        f"commit {ref}\ncommitter Bench <bench@example.org> 1700000000 +0000\ndata 6\nChange\n"
    ]
    stream += [f"from {parent}\n"] if parent else []
    for path, text in files:
        stream.append(
            f"D {path}\n" if text is None else f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"
        )
    git(folder, "fast-import", "--quiet", stdin="".join(stream).encode())


def patch(path: str, lines: list[str], changed: Iterable[int]) -> str:
    """It replaces each of these lines, in a hunk of its own."""
    text = f"Subject: A change\nUntil: permanent\n\n--- a/{path}\n+++ b/{path}\n"
    hunks = (
        f"@@ -{at - 2},7 +{at - 2},7 @@\n"
        + "".join(f" {line}\n" for line in lines[at - 3 : at])
        + f"-{lines[at]}\n+ours = {at}\n"
        + "".join(f" {line}\n" for line in lines[at + 1 : at + 4])
        for at in changed
    )
    return text + "".join(hunks)


def series(patches: list[str]) -> Files:
    files: Files = {f"fork/patches/{n:04}.patch": text for n, text in enumerate(patches)}
    names = "".join(f"{n:04}.patch\n" for n in range(len(patches)))
    return files | {"fork/patches/series": names} if patches else {}


def one_file(
    folder: Path, patches: int, hunks: int = 1, *, conflict: bool = False, every: int = 2
) -> Path:
    """All patches change one file, of ten lines for each hunk, and upstream changes it too."""
    upstream, fork = folder / "upstream.git", folder / "fork"
    lines = [f"line_{n} = {n}" for n in range(10 * patches * hunks + 10)]
    places = range(10, len(lines), 10)
    # Upstream changes each patched line, or else a line in the context of `every` hunk.
    changed = set(places) if conflict else {at - 2 for at in places[::every]}
    theirs = [f"theirs = {n}" if n in changed else line for n, line in enumerate(lines)]
    git(folder, "init", "-q", "--bare", "-b", "main", upstream.name)
    commit(upstream, f"refs/tags/{OLD}", None, [("big.py", "\n".join(lines) + "\n")])
    base = git(upstream, "rev-parse", OLD)
    commit(upstream, f"refs/tags/{NEW}", base, [("big.py", "\n".join(theirs) + "\n")])
    texts = [patch("big.py", lines, places[n * hunks : (n + 1) * hunks]) for n in range(patches)]
    return _adopted(fork, upstream, series(texts), ["add fork/**"])


def _adopted(fork: Path, upstream: Path, files: Files, ledger: list[str]) -> Path:
    git(fork.parent, "init", "-q", "-b", "main", fork.name)
    git(fork, "fetch", "-q", "--no-tags", str(upstream), "refs/tags/*:refs/fork/tags/*")
    base = git(upstream, "rev-parse", OLD)
    files["fork/alignment.ledger"] = "".join(f"{entry} permanent benchmark\n" for entry in ledger)
    files["fork/config.yaml"] = f"upstream:\n  url: {upstream.as_uri()}\n"
    files["fork/upstream.lock"] = f"tag: {OLD}\ncommit: {base}\n"
    commit(fork, "refs/heads/main", base, files.items())
    git(fork, "reset", "-q", "--hard")
    return fork


def build(folder: Path, size: int, *, entries: int = 0, patches: int = 0) -> Path:
    """With `entries`, each covers ten fork-owned files. Every other patch needs a refresh."""
    upstream, fork = folder / "upstream.git", folder / "fork"
    git(folder, "init", "-q", "--bare", "-b", "main", upstream.name)
    commit(upstream, f"refs/tags/{OLD}", None, ((path_of(n), source_of(n)) for n in range(size)))
    changed = list(range(0, size, size // CHANGED_FILES))[:CHANGED_FILES]
    theirs = (
        (path_of(n), source_of(n, {18 if i % 2 else 2: "theirs = 1"}))
        for i, n in enumerate(changed)
    )
    commit(upstream, f"refs/tags/{NEW}", git(upstream, "rev-parse", OLD), theirs)
    git(upstream, "update-ref", "refs/heads/main", NEW)

    deleted = [path_of(2 * n + 1) for n in range(DELETED_BY_FORK)]
    ledger = [
        "add fork/**",
        *(f"del {path}" for path in deleted),
        *(f"add ours/part{n}/**" for n in range(entries)),
    ]
    files: Files = dict.fromkeys(deleted)
    files |= {f"fork/notes/{n}.md": f"Note {n}\n" for n in range(100)}
    files |= {f"ours/part{n // 10}/file{n}.py": f"ours = {n}\n" for n in range(10 * entries)}
    files |= series([patch(path_of(n), source_of(n).splitlines(), [20]) for n in changed[:patches]])
    return _adopted(fork, upstream, files, ledger)


def with_pins(fork: Path, pins: int) -> Path:
    """Each is due, and stands in a constraints file, a Dockerfile and pyproject.toml."""
    specs = [f"lib{n}=={n}.0" for n in range(pins)]
    files = {
        "fork/constraints.txt": "".join(f"{spec}\n" for spec in specs),
        "fork/Dockerfile": "FROM x\nRUN pip install" + " \\\n  ".join(["", *specs, "kept\n"]),
        "fork/pyproject.toml": f"[project]\ndependencies = {specs}\n",
    }
    rest = f"reason: benchmark, until: 'release:{NEW}', files: {list(files)}"
    listing = "".join(f"pin{n}: {{spec: {spec}, {rest}}}\n" for n, spec in enumerate(specs))
    return with_files(fork, files | {"fork/pins.yaml": listing})


def with_commits(fork: Path, tag: str, number: int) -> Path:
    """Each adds a line at the end of a file that upstream changes further up."""
    ledger = (fork / "fork/alignment.ledger").read_text() + "edit ** permanent benchmark\n"
    with_files(fork, {"fork/alignment.ledger": ledger})
    changed = git(fork, "diff", "--name-only", "--diff-filter=M", "HEAD", f"refs/fork/tags/{tag}")
    for path in changed.split()[:number]:
        with_files(fork, {path: (fork / path).read_text() + "ours = 1\n"})
    return fork


def with_edits(fork: Path, tag: str, number: int) -> Path:
    """Each is a line at the end of a Python file that upstream changes further up."""
    new, files = f"refs/fork/tags/{tag}", {}
    patched = "".join(each.read_text() for each in fork.glob("fork/patches/*.patch"))
    for path in git(
        fork, "diff", "--name-only", "--diff-filter=M", "HEAD", new, "--", "*.py"
    ).split():
        ours = (fork / path).read_text()
        is_apart = git(fork, "show", f"{new}:{path}").endswith(ours.rstrip()[-100:])
        if (
            is_apart
            and ours.isascii()
            and path not in patched
            and not os.access(fork / path, os.X_OK)
        ):
            files[path] = f"{ours}ours = 1\n"
        if len(files) == number:
            break
    entries = "".join(f"edit {path} permanent benchmark\n" for path in files)
    ledger = (fork / "fork/alignment.ledger").read_text() + entries
    return with_files(fork, files | {"fork/alignment.ledger": ledger})


def with_files(fork: Path, files: Files) -> Path:
    commit(fork, "refs/heads/main", git(fork, "rev-parse", "HEAD"), files.items())
    git(fork, "reset", "-q", "--hard")
    return fork
