"""The command on 1,000 rows against another installation of it, such as the last release.

    python benchmarks/startup.py PATH/TO/bin/evalpolicy

The two take turns, so that a busy moment slows both. Each ratio is the median over those pairs.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import COMMAND, POLICY, command, duration, header, predictions, row, save_policy

PAIRS = 60


def seconds_of(line):
    start = time.perf_counter()
    subprocess.run(line, capture_output=True, check=True)
    return time.perf_counter() - start


def main(other):
    header("command", "time", "the other's", "against it")
    # This compiles the bytecode, as pip did for the other.
    command(*COMMAND, "--version", repeats=1)
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data.csv")
        predictions(1000).write_csv(data)
        path = save_policy(scratch, POLICY)
        jobs = {
            "`--version`": (POLICY, ["--version"]),
            "`lint`": (POLICY, ["lint", path]),
            "`check`, a fixed threshold": (POLICY | {"threshold": 0.5}, ["check", path, data]),
            "`check`, the cheapest threshold": (POLICY, ["check", path, data]),
        }
        for job, (policy, arguments) in jobs.items():
            save_policy(scratch, policy)
            pairs = [
                (seconds_of([*COMMAND, *arguments]), seconds_of([other, *arguments]))
                for _ in range(PAIRS)
            ]
            times = [duration(statistics.median(each)) for each in zip(*pairs, strict=True)]
            ratio = statistics.median(ours / theirs for ours, theirs in pairs)
            row(job, *times, f"{ratio:.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
