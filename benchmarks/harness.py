"""Made-up predictions, and ways to time a job."""

import compileall
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import peers
import polars as pl
import yaml

import evalpolicy

COMMAND = [sys.executable, "-m", "evalpolicy"]
POLICY = {
    "positive_class": 1,
    "costs": {"false_negative": peers.MISS, "false_positive": peers.FALSE_ALARM},
    "rules": ["recall >= 0.5", "roc_auc >= 0.8", "average_precision >= 0.1"],
}
# A child's peak memory starts at its parent's size, so a small process in between does the
# measuring.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([time.perf_counter() - start, peak, done.returncode, done.stdout, done.stderr]))
"""


def predictions(rows, share=0.05, seed=0):
    rng = np.random.default_rng(seed)
    label = rng.random(rows) < share
    return pl.DataFrame(
        {
            "label": label.astype(np.int64),
            "score": 1 / (1 + np.exp(1 - 2 * label - rng.normal(size=rows))),
        }
    )


def with_groups(frame, count):
    return frame.with_columns(
        g="site-"
        + pl.Series(np.random.default_rng(1).integers(0, count, frame.height)).cast(pl.String)
    )


def best_time(job, repeats=3):
    """The least seconds of some runs, and the job's answer."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
    return min(times), answer


def command(*arguments, repeats=3):
    """The least seconds of some runs, the peak megabytes, and standard output."""
    # pip compiles what it installs, as it did the peers, but not a package that is installed editable.
    compileall.compile_dir(Path(evalpolicy.__file__).parent, quiet=1)
    line = [sys.executable, "-c", _MEASURE, *map(str, arguments)]
    runs = [
        json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
        for _ in range(repeats)
    ]
    seconds, peak, code, out, err = min(runs)
    if code > 1 or "Traceback" in err:
        raise RuntimeError(err)
    return seconds, peak, out


def save_policy(folder, policy):
    path = Path(folder, "policy.yaml")
    path.write_text(yaml.dump(policy))
    return path


def assert_agree(ours, theirs, tolerance=1e-9):
    for name, value in theirs.items():
        if abs(ours[name] - value) > tolerance * max(1, abs(value)):
            raise AssertionError(f"{name} is {ours[name]} here and {value} there")


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))
