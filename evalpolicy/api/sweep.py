"""The policy at many thresholds."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from evalpolicy import engine
from evalpolicy.api.inputs import PolicyLike, make_options, open_benches, open_sources, runner_for
from evalpolicy.api.options import check_options, finite
from evalpolicy.data import Progress
from evalpolicy.errors import PolicyError, Problem
from evalpolicy.policy import load_policy
from evalpolicy.result import Point

MOST_POINTS = 100_000


def sweep(
    policy: PolicyLike,
    data: Any,
    *,
    at: Sequence[float | str] | None = None,
    points: int = 1000,
    labels: Any = None,
    baseline: Any = None,
    baseline_threshold: float | str | None = None,
    as_of: date | str | None = None,
    encoding: str = "utf-8",
    dask: str | None = None,
    progress: Progress | None = None,
) -> list[Point]:
    """Counts, metrics and whether the rules hold: `at` these thresholds, or at about `points` across the scores."""
    loaded = load_policy(policy)
    if loaded.columns.prediction:
        raise PolicyError(loaded.problem(("columns",), "a predicted label has no threshold to sweep", "Name a score."))
    if not 2 <= points <= MOST_POINTS:
        raise PolicyError(Problem(f"--points is from 2 to {MOST_POINTS:,}"))
    thresholds = None if at is None else [finite(value, "--at") for value in at]
    options = make_options(None, baseline_threshold, as_of, encoding)
    check_options(loaded, options, set() if baseline is None else {"baseline"}, needs_threshold=False)
    sources = open_sources(loaded, {"data": data, "labels": labels, "baseline": baseline}, options.encoding)
    with runner_for(dask, progress) as runner:
        bench, _ = open_benches(loaded, sources, options, runner)
        found = engine.sweep(bench, thresholds, points)
        bench.rows.check_unchanged()
    return found
