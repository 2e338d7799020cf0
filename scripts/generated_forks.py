"""Builds an upstream with two releases, and a fork on the first, of any size."""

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


def build(folder: Path, size: int, *, entries: int = 0, patches: int = 0) -> Path:
    """With `entries`, each covers ten fork-owned files. Every other patch needs a refresh."""
    upstream, fork = folder / "upstream.git", folder / "fork"
    git(folder, "init", "-q", "--bare", "-b", "main", upstream.name)
    commit(upstream, f"refs/tags/{OLD}", None, ((path_of(n), source_of(n)) for n in range(size)))
    changed = list(range(0, size, size // CHANGED_FILES))[:CHANGED_FILES]
    edits = (
        (path_of(n), source_of(n, {18 if i % 2 else 2: "theirs = 1"}))
        for i, n in enumerate(changed)
    )
    commit(upstream, f"refs/tags/{NEW}", git(upstream, "rev-parse", OLD), edits)
    git(upstream, "update-ref", "refs/heads/main", NEW)

    git(folder, "init", "-q", "-b", "main", fork.name)
    git(fork, "fetch", "-q", "--no-tags", str(upstream), "refs/tags/*:refs/fork/tags/*")
    base = git(upstream, "rev-parse", OLD)
    deleted = [path_of(2 * n + 1) for n in range(DELETED_BY_FORK)]
    ledger = [
        "add fork/**",
        *(f"del {path}" for path in deleted),
        *(f"add ours/part{n}/**" for n in range(entries)),
    ]
    files: Files = dict.fromkeys(deleted)
    files |= {f"fork/notes/{n}.md": f"Note {n}\n" for n in range(100)}
    files |= {f"ours/part{n // 10}/file{n}.py": f"ours = {n}\n" for n in range(10 * entries)}
    for index, number in enumerate(changed[:patches]):
        lines = source_of(number).splitlines(keepends=True)
        hunk = [
            *(" " + x for x in lines[17:20]),
            "-" + lines[20],
            "+ours = 1\n",
            *(" " + x for x in lines[21:24]),
        ]
        header = (
            f"Subject: Patch {index}\nUntil: permanent\n\n--- a/{path_of(number)}\n+++ "
            f"b/{path_of(number)}\n"
        )
        files[f"fork/patches/{index:04}.patch"] = f"{header}@@ -18,7 +18,7 @@\n{''.join(hunk)}"
    if patches:
        files["fork/patches/series"] = "".join(f"{index:04}.patch\n" for index in range(patches))
    files["fork/alignment.ledger"] = "".join(f"{entry} permanent benchmark\n" for entry in ledger)
    files["fork/config.yaml"] = f"upstream:\n  url: {upstream}\n"
    files["fork/upstream.lock"] = f"tag: {OLD}\ncommit: {base}\n"
    commit(fork, "refs/heads/main", base, files.items())
    git(fork, "reset", "-q", "--hard")
    return fork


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


def with_files(fork: Path, files: Files) -> Path:
    commit(fork, "refs/heads/main", git(fork, "rev-parse", "HEAD"), files.items())
    git(fork, "reset", "-q", "--hard")
    return fork
