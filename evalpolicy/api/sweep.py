"""The policy at many thresholds."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any, TypeAlias

from evalpolicy.analysis.band_sweep import band_points_across, band_points_at
from evalpolicy.analysis.sweep import class_points_across, class_points_at, points_across, points_at
from evalpolicy.api.inputs import (
    PolicyLike,
    executor_for,
    make_options,
    open_datasets,
    open_sources,
)
from evalpolicy.api.judging.classes import classes_evaluator_of, classes_reference
from evalpolicy.api.judging.two_classes import evaluator_of, two_class_reference
from evalpolicy.api.options import Header, check_options, finite
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.plan import Plan
from evalpolicy.errors import PolicyError, Problem
from evalpolicy.execution.executor import Progress
from evalpolicy.limits import DEFAULT_LIMITS, Limits
from evalpolicy.policy import Policy, load_policy
from evalpolicy.policy.certifiable import can_certify
from evalpolicy.policy.keys.thresholds import Band
from evalpolicy.result import Options, Point, Role
from evalpolicy.words import exact, quote

MOST_POINTS = 100_000
_MOST_POINTS_COUNTED_APART = 100
"""A band, or a threshold for several labels, takes its own passes over the rows."""

_Datasets: TypeAlias = Mapping[Role, Dataset]
At: TypeAlias = float | str | tuple[float, float]
"""A threshold, or a band as a pair or as 'LOW:HIGH'."""


def _ends(value: At) -> Sequence[Any]:
    if isinstance(value, tuple | list):
        return value
    return str(value).split(":")


def _threshold(value: At) -> float:
    if len(_ends(value)) > 1:
        message = f"--at: {quote(str(value))} is a band, and the policy has none"
        remedy = "Give single thresholds, or write threshold: {band: [0.2, 0.8]} in the policy."
        raise PolicyError(Problem(message, remedy))
    return finite(value, "--at")


def _band(value: At) -> Band:
    ends = _ends(value)
    if len(ends) != 2:
        message = f"--at: the policy has a band, and {quote(str(value))} is not its two ends"
        remedy = "Write LOW:HIGH, as in --at 0.2:0.8,0.3:0.7. The band 0.5:0.5 is empty."
        raise PolicyError(Problem(message, remedy))
    low = finite(ends[0], "--at")
    high = finite(ends[1], "--at")
    if low > high:
        remedy = f"Write the lower first: {exact(high)}:{exact(low)}"
        raise PolicyError(Problem("--at: the band's ends are in the wrong order", remedy))
    return Band(low, high)


def _check_sweepable(policy: Policy) -> None:
    if policy.columns.prediction:
        message = "a predicted label has no threshold to sweep"
        raise PolicyError(policy.problem(("columns",), message, "Name a score."))
    if not policy.is_multi_class:
        return
    if policy.threshold is not None:
        message = "with one class a row, sweep does not move the threshold of a fallback"
        remedy = "Run check with --report report.html, which draws accuracy against coverage."
        raise PolicyError(policy.problem(("threshold",), message, remedy))
    message = "with one class a row, the answer has no threshold to sweep"
    remedy = "To sweep one class against the rest, name it as the positive_class."
    raise PolicyError(policy.problem(("classes",), message, remedy))


def _two_class_evaluator(datasets: _Datasets, options: Options) -> Evaluator:
    dataset = datasets["data"]
    policy = dataset.policy
    certifies = can_certify(policy) and not policy.searches_by_group
    return evaluator_of(
        dataset,
        Plan(policy, policy.rules),
        options,
        certifies=certifies,
        reference=datasets.get("reference"),
    )


def _points_of_bands(
    datasets: _Datasets, options: Options, *, at: list[Band] | None, count: int
) -> list[Point]:
    reference = two_class_reference(datasets, options)
    evaluator = _two_class_evaluator(datasets, options)
    if at is None:
        return band_points_across(evaluator, min(count, _MOST_POINTS_COUNTED_APART), reference)
    return band_points_at(evaluator, at, reference)


def _points_of_two_classes(
    datasets: _Datasets, options: Options, *, at: list[float] | None, count: int
) -> list[Point]:
    reference = two_class_reference(datasets, options)
    evaluator = _two_class_evaluator(datasets, options)
    if at is None:
        return points_across(evaluator, count, reference)
    return points_at(evaluator, at, reference)


def _points_of_several_labels(
    datasets: _Datasets, options: Options, *, at: list[float] | None, count: int
) -> list[Point]:
    dataset = datasets["data"]
    reference = classes_reference(datasets, options)
    evaluator = classes_evaluator_of(
        dataset, dataset.policy.rules, options, reference=datasets.get("reference")
    )
    if at is None:
        return class_points_across(evaluator, min(count, _MOST_POINTS_COUNTED_APART), reference)
    return class_points_at(evaluator, at, reference)


def _sweeper(
    policy: Policy, at: Sequence[At] | None, count: int
) -> Callable[[_Datasets, Options], list[Point]]:
    """What gives the points of this kind of policy. `at` is checked now, before any row is read."""
    if policy.has_band:
        bands = None if at is None else [_band(value) for value in at]
        return partial(_points_of_bands, at=bands, count=count)
    thresholds = None if at is None else [_threshold(value) for value in at]
    if policy.multi_label:
        return partial(_points_of_several_labels, at=thresholds, count=count)
    return partial(_points_of_two_classes, at=thresholds, count=count)


def sweep(
    policy: PolicyLike,
    data: Any,
    *,
    at: Sequence[At] | None = None,
    points: int = 1000,
    labels: Any = None,
    baseline: Any = None,
    reference: Any = None,
    baseline_threshold: float | str | None = None,
    as_of: date | str | None = None,
    encoding: str = "utf-8",
    header: Header = None,
    dask: str | None = None,
    progress: Progress | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> list[Point]:
    """Counts, metrics and whether the rules hold: `at` these thresholds, or at about `points`
    across the scores. Each threshold serves all groups, or under `multi_label` all classes.

    Under a band, `at` lists pairs of a low and a high end. Without it, each end of the policy's
    band moves while the other is held.
    """
    loaded = load_policy(policy)
    _check_sweepable(loaded)
    if not 2 <= points <= MOST_POINTS:
        raise PolicyError(Problem(f"--points is from 2 to {MOST_POINTS:,}"))
    points_of = _sweeper(loaded, at, points)
    options = make_options(
        as_of=as_of, encoding=encoding, header=header, baseline=baseline_threshold
    )
    given: dict[Role, Any] = {
        "data": data,
        "labels": labels,
        "baseline": baseline,
        "reference": reference,
    }
    roles: set[str] = {role for role, value in given.items() if value is not None}
    check_options(loaded, options, roles, needs_threshold=False)
    sources = open_sources(loaded, given, options, limits)
    with executor_for(dask, progress, limits) as executor:
        datasets = open_datasets(loaded, sources, executor, limits)
        found = points_of(datasets, options)
        for dataset in datasets.values():
            dataset.check_unchanged()
    return found
