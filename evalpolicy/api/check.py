"""The gate."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from functools import cache
from typing import Any

from evalpolicy.analysis.curves import curves
from evalpolicy.analysis.outlook.outlook import prepare_outlook
from evalpolicy.api.inputs import (
    PolicyLike,
    evaluator_of,
    executor_for,
    hasher,
    inventory,
    make_options,
    open_datasets,
    open_sources,
    tuning_plan,
    with_paths,
)
from evalpolicy.api.options import check_options, pin_without_id, with_relative_files
from evalpolicy.api.result import Result
from evalpolicy.engine.plan import Plan
from evalpolicy.errors import PolicyError
from evalpolicy.execution.executor import Progress
from evalpolicy.limits import DEFAULT_LIMITS, Limits
from evalpolicy.policy import Policy, load_policy
from evalpolicy.result import Curves, Options, Role
from evalpolicy.verdict.judge import judge
from evalpolicy.verdict.threshold import choose_threshold


def check(
    policy: PolicyLike,
    data: Any,
    *,
    labels: Any = None,
    baseline: Any = None,
    tune_on: Any = None,
    threshold: float | str | None = None,
    baseline_threshold: float | str | None = None,
    as_of: date | str | None = None,
    encoding: str = "utf-8",
    dask: str | None = None,
    record: bool = False,
    charts: bool = False,
    progress: Progress | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Result:
    """Judge predictions against a policy. Raises PolicyError or DataError where it cannot.

    The result is true only for a pass.

    `data`, `labels`, `baseline` and `tune_on` are each a path, a list of paths, a Polars or pandas
    frame, an Arrow table, or a dict of arrays. `record` hashes the files while they are read, and
    `charts` works out the report's curves while the rows are at hand; otherwise each is done when
    first asked for. `limits` is for tests.
    """
    loaded = load_policy(policy)
    if loaded.dataset and not loaded.columns.id:
        raise PolicyError(pin_without_id(loaded))
    given: dict[Role, Any] = {
        "data": data,
        "labels": labels,
        "baseline": baseline,
        "tune_on": tune_on,
    }
    options = make_options(threshold, baseline_threshold, as_of, encoding)
    return evaluate(
        loaded,
        given,
        options,
        dask=dask,
        record=record,
        charts=charts,
        progress=progress,
        limits=limits,
    )


def evaluate(
    policy: Policy,
    given: Mapping[Role, Any],
    options: Options,
    *,
    dask: str | None = None,
    record: bool = False,
    charts: bool = False,
    progress: Progress | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Result:
    """Read the inputs and judge them. `check` and `verify` both do so."""
    loaded = with_relative_files(policy)
    check_options(loaded, options, {role for role, value in given.items() if value is not None})
    sources = open_sources(loaded, given, options.encoding, limits)
    with (
        hasher(sources, start_now=record) as sha256,
        executor_for(dask, progress, limits) as executor,
    ):
        datasets = open_datasets(loaded, sources, executor, limits)
        judged = datasets[0]
        tuning = None
        if "tune_on" in sources:
            tuning = evaluator_of(datasets[1], tuning_plan(loaded, datasets[1]), options)
        plan = Plan(loaded, loaded.rules, reports_ranking=judged.is_labelled)
        searches_here = loaded.search is not None and options.threshold is None and tuning is None
        evaluator = evaluator_of(judged, plan, options, certifies=searches_here)
        chosen = choose_threshold(evaluator, options.threshold, tuning)
        outcome = judge(evaluator, chosen, with_paths(options, sources))
        outlook = prepare_outlook(evaluator, chosen)
        inputs = inventory(sources, datasets, sha256)

        @cache
        def drawn() -> Curves | None:
            return curves(evaluator, outcome)

        if charts:
            drawn()
        if record:
            inputs()
        for dataset in datasets:
            dataset.check_unchanged()
    evaluator.release()
    return Result(**vars(replace(outcome, inputs=inputs, work_out_outlook=outlook)), curves=drawn)
