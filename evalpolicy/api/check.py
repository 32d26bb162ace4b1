"""The gate."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from functools import cache
from typing import Any

from evalpolicy.api.inputs import (
    PolicyLike,
    hasher,
    inventory,
    make_options,
    open_benches,
    open_sources,
    runner_for,
    with_paths,
)
from evalpolicy.api.options import check_options, pin_without_id, with_relative_files
from evalpolicy.api.result import Result
from evalpolicy.data import Progress
from evalpolicy.engine import curves, judge
from evalpolicy.errors import PolicyError
from evalpolicy.policy import Policy, load_policy
from evalpolicy.result import Curves, Options, Role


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
) -> Result:
    """Judge predictions against a policy. Raises PolicyError or DataError where it cannot.

    `data`, `labels`, `baseline` and `tune_on` are each a path, a list of paths, a Polars or pandas frame, an Arrow
    table, or a dict of arrays. `record` hashes the files while they are read, and `charts` works out the report's
    curves while the rows are at hand; otherwise each is done when first asked for.
    """
    loaded = load_policy(policy)
    if loaded.dataset and not loaded.columns.id:
        raise PolicyError(pin_without_id(loaded))
    given: dict[Role, Any] = {"data": data, "labels": labels, "baseline": baseline, "tune_on": tune_on}
    options = make_options(threshold, baseline_threshold, as_of, encoding)
    return evaluate(loaded, given, options, dask=dask, record=record, charts=charts, progress=progress)


def evaluate(
    policy: Policy,
    given: Mapping[Role, Any],
    options: Options,
    *,
    dask: str | None = None,
    record: bool = False,
    charts: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Read the inputs and judge them. `check` and `verify` both do so."""
    loaded = with_relative_files(policy)
    check_options(loaded, options, {role for role, value in given.items() if value is not None})
    sources = open_sources(loaded, given, options.encoding)
    with hasher(sources, start_now=record) as sha256, runner_for(dask, progress) as runner:
        bench, tuning = open_benches(loaded, sources, options, runner)
        outcome = judge(bench, with_paths(options, sources), tuning)
        read = [bench.rows, tuning.rows] if tuning else [bench.rows]
        inputs = inventory(sources, read, sha256)

        @cache
        def drawn() -> Curves | None:
            return curves(bench, outcome)

        if charts:
            drawn()
        if record:
            inputs()
        for rows in read:
            rows.check_unchanged()
    bench.release()
    return Result(**vars(replace(outcome, inputs=inputs)), curves=drawn)
