"""Times whole commands in turns, and prints medians, ratios and peak memory."""

import random
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from generated_forks import git

TOOLS = Path(sys.executable).parent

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
    fork: Path
    command: str
    baseline: str = ""
    before: str = ""  # not timed
    codes: tuple[int, ...] = (0,)


class Times(NamedTuple):
    wall: float
    cpu: float  # with that of its children


def race(title: str, contenders: list[Contender], runs: int) -> None:
    times: dict[str, list[Times]] = {each.name: [] for each in contenders}
    for _ in range(runs + 1):  # the first round warms up
        for each in contenders:
            times[each.name].append(timed(each))
    medians = {name: Times(*map(median, zip(*x[1:], strict=True))) for name, x in times.items()}
    print(f"\n{title}")
    for each in contenders:
        own, other = medians[each.name], medians.get(each.baseline)
        line = f"  {each.name:24} {own.wall:7.3f} s {own.cpu:7.3f} s CPU {peak_memory(each):>7}"
        if other:
            line += f"  {own.wall / other.wall:5.2f} x {each.baseline}"
            line += f" ({own.cpu / other.cpu:.2f} x in CPU)"
        print(line, flush=True)


def timed(contender: Contender) -> Times:
    fork = contender.fork
    start = git(fork, "rev-parse", "HEAD")
    subprocess.run(contender.before, shell=True, cwd=fork, check=True, capture_output=True)
    began = _clocks()
    done = subprocess.run(contender.command, shell=True, cwd=fork, capture_output=True, text=True)
    ended = _clocks()
    if done.returncode not in contender.codes:
        sys.exit(f"{contender.name} failed:\n{done.stdout}{done.stderr}")
    _restore(fork, start, is_index_stale=bool(contender.before))
    return Times(ended.wall - began.wall, ended.cpu - began.cpu)


def _clocks() -> Times:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Times(time.perf_counter(), used.ru_utime + used.ru_stime)


def _restore(fork: Path, start: str, *, is_index_stale: bool) -> None:
    git(fork, "update-ref", "-d", "refs/heads/bench")
    has_moved = git(fork, "rev-parse", "HEAD") != start or (fork / ".git/MERGE_HEAD").exists()
    if has_moved:
        git(fork, "checkout", "-q", "-f", "-B", "main", start)
    if has_moved or is_index_stale:
        # Git reads a file again while it is as new as the index. Whoever came next would pay.
        # So a command's time also depends on when in a second it starts, which must not repeat.
        time.sleep(1 + random.random())
        git(fork, "update-index", "--refresh", "--force-write-index")


def peak_memory(contender: Contender) -> str:
    if not contender.command.startswith(("fork ", "check-alignment")):
        return ""
    with tempfile.NamedTemporaryFile("r") as report:
        wrapped = (
            f"{shlex.join([sys.executable, '-I', '-c', MEASURED, report.name])} "
            f"{TOOLS}/{contender.command}"
        )
        timed(contender._replace(command=wrapped))
        return f"{int(report.read()) / (1 << (20 if sys.platform == 'darwin' else 10)):.0f} MB"
