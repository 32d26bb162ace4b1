"""The gate."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date
from functools import cache
from typing import Any

from evalpolicy.api.inputs import (
    PolicyLike,
    executor_for,
    hasher,
    inventory,
    make_options,
    open_datasets,
    open_sources,
    with_paths,
)
from evalpolicy.api.judging.judged import Judged
from evalpolicy.api.options import (
    Header,
    check_options,
    pin_without_id,
    with_given_fallback,
    with_relative_files,
)
from evalpolicy.api.provenance import provenance_of
from evalpolicy.api.result import Result
from evalpolicy.api.thresholds import ThresholdLike, with_thresholds
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.vocabulary import Vocabulary
from evalpolicy.errors import PolicyError
from evalpolicy.execution.executor import Progress
from evalpolicy.limits import DEFAULT_LIMITS, Limits
from evalpolicy.policy import Policy, load_policy
from evalpolicy.result import Input, Options, Role


def policy_to_judge(policy: PolicyLike) -> Policy:
    """A policy that is loaded, and whose pin can be trusted."""
    loaded = load_policy(policy)
    if loaded.dataset and not loaded.columns.id:
        raise PolicyError(pin_without_id(loaded))
    return loaded


def check(
    policy: PolicyLike,
    data: Any,
    *,
    labels: Any = None,
    baseline: Any = None,
    tune_on: Any = None,
    reference: Any = None,
    threshold: ThresholdLike = None,
    baseline_threshold: ThresholdLike = None,
    as_of: date | str | None = None,
    encoding: str = "utf-8",
    header: Header = None,
    model: str | os.PathLike[str] | None = None,
    meta: Mapping[str, Any] | None = None,
    dask: str | None = None,
    record: bool = False,
    charts: bool = False,
    progress: Progress | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Result:
    """Judge predictions against a policy. Raises PolicyError or DataError where it cannot.

    The result is true only for a pass.

    `data`, `labels`, `baseline`, `tune_on` and `reference` are each a path, a list of paths, a
    Polars or pandas frame, an Arrow table or stream, a list of dicts, or a dict of arrays.

    `threshold` and `baseline_threshold` are each a number, or an earlier check's record: its path,
    its dict or its result.

    `model` is the path of the model's file or folder, whose hash goes in the record. So does `meta`,
    as text.

    `record` hashes the files while they are read, and
    `charts` works out the report's curves while the rows are at hand; otherwise each is done when
    first asked for. `limits` is for tests.
    """
    loaded = policy_to_judge(policy)
    given: dict[Role, Any] = {
        "data": data,
        "labels": labels,
        "baseline": baseline,
        "tune_on": tune_on,
        "reference": reference,
    }
    options = make_options(as_of=as_of, encoding=encoding, header=header)
    options = with_thresholds(options, loaded, threshold=threshold, baseline=baseline_threshold)
    provenance = provenance_of(model, meta)
    result, _ = evaluate(
        loaded,
        given,
        options,
        dask=dask,
        record=record,
        charts=charts,
        progress=progress,
        limits=limits,
    )
    return replace(result, provenance=provenance.settled() if record else provenance)


def _judge(datasets: Mapping[Role, Dataset], options: Options) -> Judged:
    if datasets["data"].policy.has_classes:
        from evalpolicy.api.judging import classes

        return classes.judge_rows(datasets, options)
    from evalpolicy.api.judging import two_classes

    return two_classes.judge_rows(datasets, options)


def _vet_threshold_record(
    policy: Policy, options: Options, inputs: Callable[[], tuple[Input, ...]]
) -> list[str]:
    """The notes on the record of --threshold, if there is one and these rows may be judged by it."""
    record = options.threshold_record
    if record is None:
        return []
    from evalpolicy.api.threshold_records import check_held_out
    from evalpolicy.verdict.recorded import notes_on

    judged = []
    if record.searched_on:
        judged = [item for item in inputs() if item.role == "data"]
    check_held_out(policy, record, judged)
    return list(notes_on(record, judged))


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
) -> tuple[Result, Judged]:
    """Read the inputs and judge them. `check`, `explain` and `verify` all do so."""
    loaded = with_given_fallback(with_relative_files(policy), options)
    check_options(loaded, options, {role for role, value in given.items() if value is not None})
    if options.threshold_record is not None:
        from evalpolicy.api.threshold_records import check_fit

        check_fit(loaded, options.threshold_record)
    sources = open_sources(loaded, given, options, limits)
    with (
        hasher(sources, start_now=record) as sha256,
        executor_for(dask, progress, limits) as executor,
    ):
        datasets = open_datasets(loaded, sources, executor, limits)
        inputs = inventory(sources, datasets.values(), sha256)
        on_the_record = _vet_threshold_record(loaded, options, inputs)
        judged = _judge(datasets, with_paths(options, sources))
        drawn = cache(judged.curves)
        if charts:
            drawn()
        if record:
            inputs()
        for dataset in datasets.values():
            dataset.check_unchanged()
    judged.release()
    notes = (*on_the_record, *judged.outcome.notes)
    if "reference" in datasets:
        from evalpolicy.verdict.reference import notes_on_the_reference

        notes += tuple(notes_on_the_reference(judged.dataset, datasets["reference"]))
        datasets["reference"].release()
    outcome = replace(judged.outcome, notes=notes, inputs=inputs, work_out_outlook=judged.outlook)
    vocabulary = None if judged.decision is None else Vocabulary.of(judged.dataset)
    return Result(**vars(outcome), curves=drawn, _vocabulary=vocabulary), judged
