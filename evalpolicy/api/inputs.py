"""Arguments to datasets that are ready to judge, and the list of what was read."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from evalpolicy.addresses import is_address
from evalpolicy.api.options import (
    Header,
    column_names,
    finite,
    relative,
    text_encoding,
    today,
)
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.inputs import Inputs
from evalpolicy.data.loading import load_datasets
from evalpolicy.data.problems import models_with_no_score
from evalpolicy.errors import DataError, Problem
from evalpolicy.execution.executor import Executor, Progress
from evalpolicy.io.sources.file import File
from evalpolicy.io.sources.source import STDIN, Source
from evalpolicy.limits import DEFAULT_LIMITS, Limits
from evalpolicy.policy import Policy
from evalpolicy.policy.keys.columns import is_pattern
from evalpolicy.result import Input, Options, Role

if TYPE_CHECKING:
    from evalpolicy.io.sources.in_memory import InMemory

PolicyLike: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | Policy"
Sources: TypeAlias = dict[Role, Source]


def make_options(
    *,
    as_of: str | date | None,
    encoding: str,
    header: Header,
    threshold: Any = None,
    baseline: Any = None,
) -> Options:
    """The options as a caller gave them, parsed and checked."""
    return Options(
        as_of=today(as_of),
        threshold=None if threshold is None else finite(threshold, "--threshold"),
        baseline_threshold=None if baseline is None else finite(baseline, "--baseline-threshold"),
        encoding=text_encoding(encoding),
        header=column_names(header),
        as_of_given=as_of is not None,
    )


def limits_for(policy: Policy, limits: Limits) -> Limits:
    """Wide rows come in shorter batches."""
    columns = policy.columns
    has_patterns = any(map(is_pattern, columns.by_role.values()))
    if columns.scores or columns.baseline_scores or has_patterns:
        return limits.for_classes(len(policy.scored_classes))
    return limits


def open_sources(
    policy: Policy, given: Mapping[Role, Any], options: Options, limits: Limits = DEFAULT_LIMITS
) -> Sources:
    """The files or the table that each argument stands for.

    Their parts are numbered in one sequence. Sources that this function gave are passed through.
    """
    limits = limits_for(policy, limits)
    sources: Sources = {}
    for role, value in given.items():
        if isinstance(value, Source):
            sources[role] = value
        elif value is not None or role == "data":
            parts_before = sum(len(source.parts) for source in sources.values())
            # The other inputs are a model's predictions, and so have the same columns.
            header = () if role == "labels" else options.header
            sources[role] = Source(
                value,
                role,
                encoding=options.encoding,
                header=header,
                first=parts_before,
                limits=limits,
            )
    if sum(source.paths.count(STDIN) for source in sources.values()) > 1:
        raise DataError(
            Problem("standard input can be read once", "Save the other input to a file.")
        )
    return sources


def _as_recorded(path: str) -> str:
    if is_address(path):
        return path
    return relative(path)


def with_paths(options: Options, sources: Sources) -> Options:
    """The options with the path of each input, as a record holds them."""
    paths: dict[str, Any] = {
        role: tuple(map(_as_recorded, source.paths)) for role, source in sources.items()
    }
    return replace(options, **paths)


@contextmanager
def executor_for(
    dask: str | None, progress: Progress | None, limits: Limits = DEFAULT_LIMITS
) -> Iterator[Executor]:
    """This machine's threads, or the Dask scheduler that --dask names."""
    if dask is None:
        yield Executor(progress)
    else:
        from evalpolicy.execution.dask import dask_executor

        with dask_executor(dask, progress, limits) as executor:
            yield executor


def open_datasets(
    policy: Policy, sources: Sources, executor: Executor, limits: Limits
) -> dict[Role, Dataset]:
    """The judged rows under "data", and any under "tune_on" and "reference"."""
    labels = sources.get("labels")
    inputs: dict[Role, Inputs] = {}
    inputs["data"] = Inputs(
        sources["data"], labels, sources.get("baseline"), other_data=sources.get("tune_on")
    )
    if "tune_on" in sources:
        # A baseline file must cover the tuning rows only where its rules steer the search.
        baseline = None
        among_passing = policy.search and policy.search.among_passing
        if among_passing and any(rule.gates and rule.uses_baseline for rule in policy.rules):
            baseline = sources.get("baseline")
        inputs["tune_on"] = Inputs(sources["tune_on"], labels, baseline, other_data=sources["data"])
    if "reference" in sources:
        inputs["reference"] = Inputs(sources["reference"], is_reference=True)
    loaded = load_datasets(policy, list(inputs.values()), executor, limits_for(policy, limits))
    datasets = dict(zip(inputs, loaded, strict=True))
    if problems := [problem for each in loaded for problem in models_with_no_score(each)]:
        raise DataError(*problems)
    if policy.dataset is not None:
        from evalpolicy.data.fingerprint import check_fingerprint

        check_fingerprint(datasets["data"], policy.dataset)
    if "tune_on" in datasets:
        from evalpolicy.data.overlap import check_disjoint

        check_disjoint(datasets["data"], datasets["tune_on"])
    if "reference" in datasets:
        from evalpolicy.data.copies import check_not_a_copy
        from evalpolicy.data.other_scale import check_same_scale

        check_not_a_copy(datasets["data"], datasets["reference"])
        check_same_scale(datasets["data"], datasets["reference"])
    return datasets


@contextmanager
def hasher(sources: Sources, *, start_now: bool) -> Iterator[Callable[[File], str | None]]:
    """Hashing can start now, beside the reading, or wait until a record asks for it."""
    if not start_now:
        yield File.sha256
        return
    pool = ThreadPoolExecutor(1)
    started = {
        file: pool.submit(file.sha256) for source in sources.values() for file in source.files
    }
    try:
        yield lambda file: started[file].result()
    finally:
        pool.shutdown(cancel_futures=True)


def _input(
    role: Role, part: "File | InMemory", *, rows: int, sha256: Callable[[File], str | None]
) -> Input:
    if not isinstance(part, File):
        return Input(role, path=None, size=None, rows=rows, sha256=None)
    path = _as_recorded(part.name)
    if part.table is None:
        return Input(role, path=path, size=part.size, rows=rows, sha256=sha256(part))
    version = part.table.version
    return Input(
        role,
        path=path,
        size=None,
        rows=rows,
        sha256=None,
        table_id=version.table_id,
        table_version=version.number,
    )


def inventory(
    sources: Sources, datasets: Iterable[Dataset], sha256: Callable[[File], str | None]
) -> Callable[[], tuple[Input, ...]]:
    """A function that lists what was read. It hashes the files when it is first called."""
    counts = {
        number: count
        for dataset in datasets
        for number, count in dataset.profile.log.rows_read.items()
    }

    @cache
    def inputs() -> tuple[Input, ...]:
        return tuple(
            _input(role, part, rows=counts.get(part.number, 0), sha256=sha256)
            for role, source in sources.items()
            for part in source.parts
        )

    return inputs
