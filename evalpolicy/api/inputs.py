"""Arguments to checked rows, and the list of what was read."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import cache
from typing import Any, TypeAlias

from evalpolicy.api.options import baseline_threshold, finite, relative, text_encoding, today
from evalpolicy.data import Inputs, Progress, Rows, Runner, Source, check_disjoint, check_fingerprint, load_rows
from evalpolicy.data.files import STDIN
from evalpolicy.data.formats import File
from evalpolicy.engine import Bench
from evalpolicy.errors import DataError, PolicyError, Problem
from evalpolicy.policy import Policy
from evalpolicy.result import Input, Options, Role

PolicyLike: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | Policy"
Sources: TypeAlias = dict[Role, Source]


def make_options(threshold: Any, baseline: Any, as_of: str | date | None, encoding: str) -> Options:
    return Options(
        as_of=today(as_of),
        threshold=None if threshold is None else finite(threshold, "--threshold"),
        baseline_threshold=None if baseline is None else finite(baseline, "--baseline-threshold"),
        encoding=text_encoding(encoding),
        as_of_given=as_of is not None,
    )


def open_sources(policy: Policy, given: Mapping[Role, Any], encoding: str) -> Sources:
    if given.get("labels") is not None and not policy.columns.id:
        raise PolicyError(policy.problem(("columns",), "--labels joins on an id", "Name its column under columns.id."))
    sources: Sources = {}
    for role, value in given.items():
        if value is not None or role == "data":
            sources[role] = Source(value, role, sum(len(source.parts) for source in sources.values()), encoding)
    if sum(source.paths.count(STDIN) for source in sources.values()) > 1:
        raise DataError(Problem("standard input can be read once", "Save the other input to a file."))
    return sources


def with_paths(options: Options, sources: Sources) -> Options:
    paths: dict[str, Any] = {role: tuple(map(relative, source.paths)) for role, source in sources.items()}
    return replace(options, **paths)


@contextmanager
def runner_for(dask: str | None, progress: Progress | None) -> Iterator[Runner]:
    if dask is None:
        yield Runner(progress)
    else:
        from evalpolicy.data.cluster import dask_runner

        with dask_runner(dask, progress) as runner:
            yield runner


def open_benches(policy: Policy, sources: Sources, options: Options, runner: Runner) -> tuple[Bench, Bench | None]:
    """The judged rows, and the tuning rows if there are any."""
    data, labels = sources["data"], sources.get("labels")
    baseline, tune_on = sources.get("baseline"), sources.get("tune_on")
    threshold = baseline_threshold(policy, options, baseline is not None)
    inputs = [Inputs(data, labels, baseline, tune_on)]
    if tune_on is not None:
        # A baseline file must cover the tuning rows only where its rules steer the search.
        among_passing = policy.search and policy.search.among_passing
        steers = among_passing and any(rule.gates and rule.uses_baseline for rule in policy.rules)
        inputs.append(Inputs(tune_on, labels, baseline if steers else None, data))
    rows, *tuning = load_rows(policy, inputs, runner)
    check_fingerprint(rows)
    bench = Bench(rows, options.as_of, threshold)
    if not tuning:
        return bench, None
    check_disjoint(rows, tuning[0])
    return bench, Bench(tuning[0], options.as_of, threshold)


@contextmanager
def hasher(sources: Sources, *, start_now: bool) -> Iterator[Callable[[File], str | None]]:
    """Hashing can start now, beside the reading, or wait until a record asks for it."""
    if not start_now:
        yield File.sha256
        return
    pool = ThreadPoolExecutor(1)
    started = {file: pool.submit(file.sha256) for source in sources.values() for file in source.files}
    try:
        yield lambda file: started[file].result()
    finally:
        pool.shutdown(cancel_futures=True)


def inventory(
    sources: Sources, read: list[Rows], sha256: Callable[[File], str | None]
) -> Callable[[], tuple[Input, ...]]:
    counts = {number: count for rows in read for number, count in rows.survey.rows_read.items()}

    @cache
    def inputs() -> tuple[Input, ...]:
        return tuple(
            Input(role, relative(part.name), part.size, counts.get(part.number, 0), sha256(part))
            if isinstance(part, File)
            else Input(role, None, None, counts.get(part.number, 0), None)
            for role, source in sources.items()
            for part in source.parts
        )

    return inputs
