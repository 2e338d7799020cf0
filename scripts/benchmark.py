"""The benchmarks of docs/performance.md. Name some, or run them all."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from generated_forks import (
    NEW,
    OLD,
    build,
    commit,
    git,
    one_file,
    with_commits,
    with_edits,
    with_files,
    with_pins,
)
from racing import TOOLS, Contender, race

FLOOR = "import floor"
RECIPE = "hand recipe"
SYNC = f"fork sync {NEW}"
# Every file is then newer than the index, as those of a fresh checkout are.
MAKE_RACY = "touch -t 200001010000 .git/index"
# The old tag of each is on a release branch, with up to a thousand commits that the new one lacks.
RELEASE_BRANCHES = (
    ("containerd", "v1.7.34", "v2.0.11"),
    ("containerd", "v1.6.36", "v1.7.0"),
    ("rails", "v8.0.5", "v8.1.3"),
    ("rails", "v7.0.8", "v7.1.0"),
    ("redis", "7.0.15", "7.2.0"),
    ("redis", "6.2.14", "7.0.0"),
    ("etcd", "v3.5.21", "v3.6.0"),
    ("flask", "2.2.5", "2.3.0"),
)


def against_the_recipe(title: str, fork: Path, tag: str, runs: int) -> None:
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
    contenders = [
        Contender(RECIPE, fork, recipe),
        Contender("git merge", fork, f"git merge -q --no-edit {new}", RECIPE, codes=(0, 1)),
        Contender("sync", fork, f"fork sync {shlex.quote(tag)}", RECIPE),
        Contender("sync --branch", fork, f"fork sync {shlex.quote(tag)} --branch bench", RECIPE),
    ]
    race(f"{title}: sync", contenders, runs)


def sync_and_check(title: str, fork: Path, tag: str, runs: int) -> None:
    against_the_recipe(title, fork, tag, runs)
    contenders = [
        Contender(FLOOR, fork, f"{sys.executable} -I -c 'import git, click, yaml'"),
        Contender("check", fork, "check-alignment", FLOOR),
        Contender("check, racy index", fork, "check-alignment", FLOOR, MAKE_RACY),
        Contender("--help", fork, "fork --help", FLOOR),
    ]
    race(f"{title}: check", contenders, 3 * runs)


def sizes(folder: Path, runs: int) -> None:
    for size in (6000, 60_000, 300_000):
        with tempfile.TemporaryDirectory(dir=folder) as own:
            sync_and_check(f"{size:,} files", build(Path(own), size), NEW, runs)


def entries(folder: Path, runs: int) -> None:
    for number in (1000, 10_000):
        fork = build(_new_folder(folder), 6000, entries=number)
        contenders = [
            Contender("check", fork, "check-alignment"),
            Contender("sync --branch", fork, f"{SYNC} --branch bench"),
        ]
        race(f"{number:,} entries, {10 * number:,} fork-owned files", contenders, runs)


def patches(folder: Path, runs: int) -> None:
    fork = build(folder, 6000, patches=100)
    git(fork, "checkout", "-q", "-b", "stack", f"refs/fork/tags/{OLD}")
    for name in git(fork, "show", "main:fork/patches/series").split():
        text = git(fork, "show", f"main:fork/patches/{name}") + "\n"
        git(fork, "apply", "--index", stdin=text.encode())
        git(fork, "commit", "-q", "-m", name)
    git(fork, "checkout", "-q", "main")
    rebase = f"git rebase -q --onto refs/fork/tags/{NEW} refs/fork/tags/{OLD}"
    on_the_stack = "git checkout -q --detach stack && sleep 1 && git update-index --refresh"
    contenders = [
        Contender("git rebase", fork, rebase, before=on_the_stack),
        Contender("sync", fork, SYNC, "git rebase"),
    ]
    race("100 patches on 6,000 files, half of which need a refresh", contenders, runs)


def stack(folder: Path, runs: int) -> None:
    fork = with_commits(build(folder, 6000), NEW, 100)
    rebase = f"git rebase -q --onto refs/fork/tags/{NEW} refs/fork/tags/{OLD}"
    contenders = [
        Contender("git rebase", fork, rebase),
        Contender("sync --rebase", fork, f"{SYNC} --rebase", "git rebase"),
    ]
    race("100 commits on 6,000 files, each to a file that upstream changes too", contenders, runs)


def edits(folder: Path, runs: int) -> None:
    fork = with_edits(build(folder, 6000), NEW, 125)
    _against_merge("6,000 files, of which 125 are edited", fork, NEW, runs)


def _against_merge(title: str, fork: Path, tag: str, runs: int) -> None:
    contenders = [
        Contender("git merge", fork, f"git merge -q --no-edit refs/fork/tags/{tag}", codes=(0, 1)),
        Contender("sync", fork, f"fork sync {shlex.quote(tag)}", "git merge"),
    ]
    race(title, contenders, runs)


def _until_the_stop(title: str, fork: Path, tag: str, runs: int) -> None:
    """A sync hands a conflict over in a new worktree, so a checkout is part of its work."""
    merge, tree = f"git merge -q --no-edit refs/fork/tags/{tag}", fork.with_name("worktree")
    giving_up = f"fork sync --abort; git worktree remove --force {tree}; true"
    in_a_worktree = f"git worktree add -q --detach {tree} && cd {tree} && {merge}"
    contenders = [
        Contender("git merge", fork, merge, codes=(1,)),
        Contender("the same in a worktree", fork, in_a_worktree, "git merge", giving_up, (1,)),
        Contender("sync", fork, f"fork sync {shlex.quote(tag)}", "git merge", giving_up, (1,)),
    ]
    race(title, contenders, runs)


def tenfold(folder: Path, runs: int) -> None:
    def both(title: str, small: int, make: Callable[[Path, int], Path], flags: str = "") -> None:
        forks = {f"{size:,}": make(_new_folder(folder), size) for size in (small, 10 * small)}
        command, codes = f"{SYNC} {flags or '--branch bench'}", (1,) if flags else (0,)
        contenders = [Contender(x, forks[x], command, f"{small:,}", codes=codes) for x in forks]
        race(title, contenders, runs)

    both(
        "Conflicting patches on one file",
        6,
        lambda at, size: one_file(at, size, conflict=True),
        "--dry-run",
    )
    both("Hunks in one patch", 1000, lambda at, size: one_file(at, 1, size, every=size))
    both("The same, with a change beside every other", 1000, lambda at, size: one_file(at, 1, size))
    both("Pins that retire", 20, lambda at, size: with_pins(one_file(at, 0), size))
    both("Patches on one file", 100, one_file)


def report(folder: Path, runs: int) -> None:
    command = "fork report --format html -o .git/report.html"
    contenders = [
        Contender("on 1,000 files", build(_new_folder(folder), 6000, patches=1000), command),
        Contender("on one file", one_file(_new_folder(folder), 1000), command),
    ]
    race("The HTML report of 1,000 patches", contenders, runs)


def generated_clones(folder: Path, runs: int) -> None:
    fork, upstream = build(folder, 6000), folder / "upstream.git"
    git(upstream, "config", "uploadpack.allowFilter", "true")
    first_check("6,000 files on a tag", fork, runs)
    for number in range(100):
        tip = git(upstream, "rev-parse", "main")
        commit(upstream, "refs/heads/main", tip, [("counter", f"{number}\n")])
    files = {
        "fork/config.yaml": (fork / "fork/config.yaml").read_text() + "  branch: main\n",
        "fork/upstream.lock": f"branch: main\ncommit: {git(upstream, 'rev-parse', OLD)}\n",
    }
    first_check("6,000 files on a branch, 101 commits behind", with_files(fork, files), runs)


def first_check(title: str, fork: Path, runs: int) -> None:
    """What each pull request pays: the clone has depth 1, and nothing of upstream's."""
    with tempfile.TemporaryDirectory() as scratch:
        clone, packs = Path(scratch, "clone"), Path(scratch, "packs")
        cloning = f"git clone -q --depth=1 {fork.as_uri()} {clone}"
        checking = f"GIT_TRACE_PACKFILE={packs} check-alignment -C {clone}"
        contenders = [
            Contender("git clone", fork, cloning, before=f"rm -rf {clone} {packs}"),
            Contender("first check", fork, checking, "git clone"),
        ]
        race(f"{title}: in a fresh clone", contenders, runs)
        cloned = sum(x.stat().st_size for x in clone.glob(".git/objects/pack/*.pack"))
        fetched = packs.stat().st_size if packs.exists() else 0
        print(f"  it fetched {fetched / 1e3:,.0f} kB; the clone then holds {cloned / 1e3:,.0f} kB")


def real_fork(folder: Path, path: Path, tag: str, runs: int) -> None:
    git(folder, "clone", "-q", str(path), "fork")
    git(folder / "fork", "checkout", "-q", "-B", "main")
    first_check(path.name, folder / "fork", runs)
    dry_run = ["fork", "sync", tag, "--dry-run"]
    if subprocess.run(dry_run, cwd=folder / "fork", capture_output=True).returncode == 1:
        _until_the_stop(f"{path.name}, to {tag}, which conflicts", folder / "fork", tag, runs)
        return
    sync_and_check(f"{path.name}, to {tag}", folder / "fork", tag, runs)
    _against_merge(
        f"{path.name} with 125 edited files", with_edits(folder / "fork", tag, 125), tag, runs
    )


def release_branches(clones: Path, runs: int) -> None:
    """A fork that only adds `fork/`, on each old tag."""
    for name, old, new in RELEASE_BRANCHES:
        if not (upstream := clones / name).exists():
            print(f"\n{name}, {old} to {new}: there is no clone at {upstream}")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            fork = Path(scratch, "fork")
            git(fork.parent, "clone", "-q", "--shared", "--no-checkout", str(upstream), "fork")
            git(fork, "checkout", "-q", "-B", "main", f"refs/tags/{old}")
            files = {
                "fork/alignment.ledger": "add fork/** permanent ours\n",
                "fork/config.yaml": f"upstream:\n  url: {upstream}\n",
                "fork/upstream.lock": f"tag: {old}\ncommit: {git(fork, 'rev-parse', 'HEAD')}\n",
            }
            against_the_recipe(f"{name}, {old} to {new}", with_files(fork, files), new, runs)


def _new_folder(parent: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=parent))


BENCHMARKS = {
    "sizes": sizes,
    "entries": entries,
    "patches": patches,
    "stack": stack,
    "edits": edits,
    "tenfold": tenfold,
    "report": report,
    "clones": generated_clones,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument(
        "--clone", nargs=2, metavar=("PATH", "TAG"), help="time a copy of this adopted fork"
    )
    parser.add_argument(
        "--upstreams",
        type=Path,
        metavar="DIR",
        help="time syncs from release branches; DIR has clones named "
        + ", ".join(dict.fromkeys(name for name, _, _ in RELEASE_BRANCHES)),
    )
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    if unknown := set(options.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {min(unknown)}")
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
            real_fork(Path(scratch), path, tag, options.runs)
    if options.upstreams:
        release_branches(options.upstreams.resolve(), options.runs)
    for name in options.names or ([] if options.clone or options.upstreams else BENCHMARKS):
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Path(scratch), options.runs)


if __name__ == "__main__":
    main()
