"""Time and peak memory of the command on folders of Parquet parts, 1% positive.

    python benchmarks/scale.py [MILLIONS_OF_ROWS ...]

A billion rows take 25 GB of temporary disk. A second table sets many small parts against few.
"""

import sys
import tempfile
from pathlib import Path

from harness import COMMAND, POLICY, command, duration, header, predictions, row, save_policy

PART_ROWS = 2_000_000
# A floor on the flag rate can be met at any score, so every distinct score must be tried.
WORST = POLICY | {"threshold": "cheapest_passing", "rules": ["flag_rate >= 0.5"]}
SMALL_PART_ROWS = 1000


def main(*millions):
    header("rows", "files", "thresholds", "time", "peak memory")
    with tempfile.TemporaryDirectory() as scratch:
        folder, written, positives = Path(scratch, "parts"), 0, 0
        folder.mkdir()
        for size in sorted(millions or (10, 100)):
            while written * PART_ROWS < size * 1_000_000:
                part = predictions(PART_ROWS, 0.01, seed=written)
                part.write_parquet(folder / f"part-{written:04}.parquet", compression="snappy")
                written, positives = written + 1, positives + part["label"].sum()
            for thresholds, policy in {
                "the positives' scores": POLICY,
                "every score": WORST,
            }.items():
                seconds, peak, out = command(
                    *COMMAND, "check", save_policy(scratch, policy), folder, repeats=2
                )
                assert policy is WORST or f"of {positives:,} " in out, out
                row(
                    f"{size:,} million",
                    str(written),
                    thresholds,
                    duration(seconds),
                    f"{peak:,.0f} MB",
                )


def small_parts():
    header(f"parts of {SMALL_PART_ROWS:,} rows", "time", "against 1,000", "peak memory")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "parts")
        folder.mkdir()
        written = 0
        positives = 0
        times = []
        for count in (1000, 10_000):
            for number in range(written, count):
                part = predictions(SMALL_PART_ROWS, 0.01, seed=number)
                part.write_parquet(folder / f"part-{number:05}.parquet")
                positives += part["label"].sum()
            written = count
            policy = save_policy(scratch, POLICY)
            seconds, peak, out = command(*COMMAND, "check", policy, folder, repeats=2)
            assert f"of {positives:,} " in out, out
            times.append(seconds)
            row(f"{count:,}", duration(seconds), f"{seconds / times[0]:.1f}x", f"{peak:,.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    small_parts()
