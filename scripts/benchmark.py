"""Times whole commands in turns against baselines, and prints medians, ratios and peak memory."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from generated_forks import NEW, OLD, build, git

TOOLS = Path(sys.executable).parent
FLOOR = "import floor"
RECIPE = "hand recipe"

# Runs a console script, and notes the memory of the Python process alone.
MEASURED = """
import atexit, resource, runpy, sys
report, sys.argv = sys.argv[1], sys.argv[2:]
peak = lambda: str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
atexit.register(lambda: open(report, "w").write(peak()))
runpy.run_path(sys.argv[0], run_name="__main__")
"""


class Contender(NamedTuple):
    name: str
    command: str
    baseline: str = ""
    before: str = ""  # not timed
    codes: tuple[int, ...] = (0,)


def race(title: str, fork: Path, contenders: list[Contender], runs: int) -> None:
    start = git(fork, "rev-parse", "HEAD")
    seconds: dict[str, list[float]] = {each.name: [] for each in contenders}
    for _ in range(runs + 1):  # the first round warms up
        for each in contenders:
            seconds[each.name].append(timed(each, fork, start))
    medians = {name: median(times[1:]) for name, times in seconds.items()}
    print(f"\n{title}")
    for each in contenders:
        ratio = (
            f"{medians[each.name] / medians[each.baseline]:5.2f} x {each.baseline}"
            if each.baseline in medians
            else ""
        )
        print(
            f"  {each.name:16} {medians[each.name]:7.3f} s  "
            f"{peak_memory(each, fork, start):>7}  {ratio}",
            flush=True,
        )


def timed(contender: Contender, fork: Path, start: str) -> float:
    subprocess.run(contender.before, shell=True, cwd=fork, check=True, capture_output=True)
    began = time.perf_counter()
    done = subprocess.run(contender.command, shell=True, cwd=fork, capture_output=True, text=True)
    elapsed = time.perf_counter() - began
    if done.returncode not in contender.codes:
        sys.exit(f"{contender.name} failed:\n{done.stdout}{done.stderr}")
    restore(fork, start)
    return elapsed


def restore(fork: Path, start: str) -> None:
    git(fork, "update-ref", "-d", "refs/heads/bench")
    if git(fork, "rev-parse", "HEAD") != start or (fork / ".git/MERGE_HEAD").exists():
        git(fork, "checkout", "-q", "-f", "-B", "main", start)
        # Git reads a file again while it is as new as the index. Whoever came next would pay.
        time.sleep(1)
        git(fork, "update-index", "--refresh", "--force-write-index")


def peak_memory(contender: Contender, fork: Path, start: str) -> str:
    if not contender.command.startswith(("fork ", "check-alignment")):
        return ""
    with tempfile.NamedTemporaryFile("r") as report:
        wrapped = (
            f"{shlex.join([sys.executable, '-I', '-c', MEASURED, report.name])} "
            f"{TOOLS}/{contender.command}"
        )
        timed(contender._replace(command=wrapped), fork, start)
        return f"{int(report.read()) / (1 << (20 if sys.platform == 'darwin' else 10)):.0f} MB"


def sync_and_check(fork: Path, tag: str) -> list[Contender]:
    subprocess.run(["fork", "sync", tag, "--dry-run"], cwd=fork, check=True, capture_output=True)
    old = (fork / "fork/upstream.lock").read_text().split("commit:")[1].split()[0]
    new = f"refs/fork/tags/{tag}"
    for kind in "AD":
        listing = git(
            fork, "diff", "--name-only", "--no-renames", f"--diff-filter={kind}", old, "HEAD"
        )
        (fork / f".git/bench-{kind}").write_text(listing)
    recipe = (
        f"git merge -q -s ours --no-commit {new} && git read-tree -u --reset {new}"
        " && git checkout -q HEAD --pathspec-from-file=.git/bench-A"
        " && { [ ! -s .git/bench-D ] || git rm -qf --ignore-unmatch "
        "--pathspec-from-file=.git/bench-D; }"
        " && git commit -qm Sync"
    )
    return [
        Contender(RECIPE, recipe),
        Contender("git merge", f"git merge -q --no-edit {new}", RECIPE, codes=(0, 1)),
        Contender("sync", f"fork sync {shlex.quote(tag)}", RECIPE),
        Contender("sync --branch", f"fork sync {shlex.quote(tag)} --branch bench", RECIPE),
        Contender(FLOOR, f"{sys.executable} -I -c 'import git, click, yaml'"),
        Contender("git diff-tree", f"git diff-tree -r {old} HEAD", FLOOR),
        Contender("check", "check-alignment", FLOOR),
        Contender("--help", "fork --help", FLOOR),
    ]


def series_contenders() -> list[Contender]:
    ours = Contender("sync", f"fork sync {NEW}", "stg rebase")
    if not shutil.which("stg"):
        return [ours]
    stack = (
        "stg branch --cleanup --force stack; rm -rf .git/series; cp -r fork/patches .git/series;"
        f" git checkout -q -B stack refs/fork/tags/{OLD} && stg init && stg import --series "
        ".git/series/series"
    )
    return [Contender("stg rebase", f"stg rebase refs/fork/tags/{NEW}", before=stack), ours]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sizes",
        type=int,
        nargs="*",
        default=[6000, 60_000, 300_000],
        help="files in generated forks",
    )
    parser.add_argument(
        "--entries", type=int, nargs="*", default=[1000, 10_000], help="ledger sizes"
    )
    parser.add_argument("--patches", type=int, default=100, help="length of the series; 0 skips it")
    parser.add_argument(
        "--clone", nargs=2, metavar=("PATH", "TAG"), help="also time a copy of this adopted fork"
    )
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    os.environ |= {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "PATH": f"{TOOLS}:{os.environ['PATH']}",
    }
    os.environ |= {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "gc.auto",
        "GIT_CONFIG_VALUE_0": "0",
    }
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Bench", f"GIT_{role}_EMAIL": "bench@example.org"}

    if options.clone:
        with tempfile.TemporaryDirectory() as scratch:
            path, tag = Path(options.clone[0]).resolve(), options.clone[1]
            git(Path(scratch), "clone", "-q", str(path), "fork")
            fork = Path(scratch, "fork")
            git(fork, "checkout", "-q", "-B", "main")
            race(f"{path.name}, to {tag}", fork, sync_and_check(fork, tag), options.runs)
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            fork = build(Path(scratch), size)
            race(f"{size:,} files", fork, sync_and_check(fork, NEW), options.runs)
    for entries in options.entries:
        with tempfile.TemporaryDirectory() as scratch:
            contenders = [
                Contender("check", "check-alignment"),
                Contender("sync --branch", f"fork sync {NEW} --branch bench"),
            ]
            race(
                f"{entries:,} entries, {10 * entries:,} fork-owned files",
                build(Path(scratch), 6000, entries=entries),
                contenders,
                options.runs,
            )
    if options.patches:
        with tempfile.TemporaryDirectory() as scratch:
            race(
                f"{options.patches} patches, 6,000 files",
                build(Path(scratch), 6000, patches=options.patches),
                series_contenders(),
                options.runs,
            )


if __name__ == "__main__":
    main()
