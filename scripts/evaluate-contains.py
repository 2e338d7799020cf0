"""Scores `fork contains` on a table of questions with known answers.

    .venv/bin/python scripts/evaluate-contains.py TABLE REPOSITORY=CLONE...

TABLE has tab-separated columns repository, kind, change, revision and expected, under a header.
`expected` is met, unmet, not-met or not-unmet. Exits 1 if any answer is falsely met.
"""

import argparse
import csv
import json
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

ACCEPTED = {
    "met": {"met"},
    "unmet": {"unmet"},
    "not-met": {"unmet", "unknown"},
    "not-unmet": {"met", "unknown"},
}


def ask(clone: str, revision: str, changes: list[str]) -> list[dict[str, str]]:
    fork = Path(sys.executable).with_name("fork")
    command = [str(fork), "-C", clone, "contains", "--format", "json", "--", revision, *changes]
    done = subprocess.run(command, capture_output=True, text=True)
    results: list[dict[str, str]] = json.loads(done.stdout or "{}").get("results")
    if results is None:
        sys.exit(done.stderr)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", type=Path)
    parser.add_argument(
        "clones", nargs="+", metavar="REPOSITORY=CLONE", help="a bare CLONE serves every row"
    )
    parser.add_argument("--singly", action="store_true", help="ask and time each question alone")
    options = parser.parse_args()
    clones = dict(pair.rpartition("=")[::2] for pair in options.clones)

    batches = defaultdict(list)
    with options.table.open(newline="", encoding="utf-8-sig") as table:
        for number, row in enumerate(csv.DictReader(table, delimiter="\t")):
            if clone := clones.get(row["repository"], clones.get("")):
                batches[clone, row["revision"], number * options.singly].append(row)

    asked, right, falsely_met, seconds = Counter[str](), Counter[str](), 0, []
    for (clone, revision, _), rows in batches.items():
        started = time.perf_counter()
        results = ask(clone, revision, [row["change"] for row in rows])
        seconds.append(time.perf_counter() - started)
        for row, result in zip(rows, results, strict=True):
            asked[row["kind"]] += 1
            if result["verdict"] in ACCEPTED[row["expected"]]:
                right[row["kind"]] += 1
                continue
            falsely_met += result["verdict"] == "met"
            print(
                f"{row['kind']} {row['change'][:12]} at {revision[:12]}: {result['verdict']}: "
                f"{result['evidence']}"
            )
    if not asked:
        sys.exit("No row of the table names one of these repositories.")
    for kind in asked:
        print(f"{kind:20} {right[kind]:4} of {asked[kind]}")
    print(f"{right.total()} of {asked.total()} right, {falsely_met} falsely met")
    print(
        f"{len(seconds)} runs: median {median(seconds):.2f} s, slowest {max(seconds):.2f} s, "
        f"{sum(s > 0.5 for s in seconds)} over 0.5 s"
    )
    return 1 if falsely_met else 0


if __name__ == "__main__":
    sys.exit(main())
