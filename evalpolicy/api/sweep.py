"""The policy at many thresholds."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from evalpolicy.analysis.sweep import points_across, points_at
from evalpolicy.api.inputs import (
    PolicyLike,
    evaluator_of,
    executor_for,
    make_options,
    open_datasets,
    open_sources,
)
from evalpolicy.api.options import check_options, finite
from evalpolicy.engine.plan import Plan
from evalpolicy.errors import PolicyError, Problem
from evalpolicy.execution.executor import Progress
from evalpolicy.limits import DEFAULT_LIMITS, Limits
from evalpolicy.policy import load_policy
from evalpolicy.policy.certifiable import can_certify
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
    limits: Limits = DEFAULT_LIMITS,
) -> list[Point]:
    """Counts, metrics and whether the rules hold: `at` these thresholds, or at about `points`
    across the scores.
    """
    loaded = load_policy(policy)
    if loaded.columns.prediction:
        raise PolicyError(
            loaded.problem(
                ("columns",), "a predicted label has no threshold to sweep", "Name a score."
            )
        )
    if not 2 <= points <= MOST_POINTS:
        raise PolicyError(Problem(f"--points is from 2 to {MOST_POINTS:,}"))
    thresholds = None if at is None else [finite(value, "--at") for value in at]
    options = make_options(None, baseline_threshold, as_of, encoding)
    check_options(
        loaded, options, set() if baseline is None else {"baseline"}, needs_threshold=False
    )
    sources = open_sources(
        loaded, {"data": data, "labels": labels, "baseline": baseline}, options.encoding, limits
    )
    with executor_for(dask, progress, limits) as executor:
        (dataset,) = open_datasets(loaded, sources, executor, limits)
        evaluator = evaluator_of(
            dataset, Plan(loaded, loaded.rules), options, certifies=can_certify(loaded)
        )
        if thresholds is None:
            found = points_across(evaluator, points)
        else:
            found = points_at(evaluator, thresholds)
        dataset.check_unchanged()
    return found
