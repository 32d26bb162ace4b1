"""A map-reduce on this machine's threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from itertools import chain, islice
from typing import TypeAlias, TypeVar

from evalpolicy.execution.threads import start_threads, thread_count

T = TypeVar("T")
P = TypeVar("P")
Progress: TypeAlias = Callable[[int, int | None], None]
"""Told the rows done in the current pass, and their total once it is known."""
Job: TypeAlias = Callable[[], tuple[int, T]]
"""The work on one batch. It gives the number of rows that it did, and its result."""

_RUNS_IN_A_TOTAL = 64


def in_order(calls: Iterable[Callable[[], T]], *, ahead: int | None = None) -> Iterator[T]:
    """Run calls on threads, a few at a time.

    Results come in the calls' order, so that no sum depends on timing. While one is in use, so many
    calls run `ahead`: by default, two for each thread.
    """
    calls = iter(calls)
    first_two = deque(islice(calls, 2))
    if len(first_two) < 2:
        yield from (call() for call in first_two)
        return
    running: deque[Future[T]] = deque()
    threads = thread_count()
    if ahead is None:
        ahead = 2 * threads
    with ThreadPoolExecutor(threads) as pool:
        # Popping lets go of a call, and of the batch that it holds, once it has run.
        for call in chain((first_two.popleft() for _ in range(2)), calls):
            running.append(pool.submit(call))
            # With calls in reserve, threads need not wait for a slow one, or for its result's use.
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def in_runs(items: Iterable[T], size_of: Callable[[T], int], least: int) -> Iterator[list[T]]:
    """The items in order, in runs whose sizes add up to at least so much, bar the last."""
    run = []
    size = 0
    for item in items:
        run.append(item)
        size += size_of(item)
        if size >= least:
            yield run
            run = []
            size = 0
    if run:
        yield run


def add_up(results: Iterable[T], add: Callable[[T, T], T]) -> T:
    """The sum of one or more results, in their order.

    A total often has an entry for each file, which every addition copies. So once many results are
    in it, the next are first added to each other, in runs that grow with it. That keeps time linear.
    """
    results = iter(results)
    total = next(results)
    added = 1
    for first in results:
        run_length = max(added // _RUNS_IN_A_TOTAL, 1)
        total = add(total, reduce(add, islice(results, run_length - 1), first))
        added += run_length
    return total


class Executor:
    """Runs map-reduces.

    Make one before any other use of Polars: it refuses a process in which Polars would hang.
    """

    is_remote = False

    def __init__(self, progress: Progress | None = None) -> None:
        start_threads()
        self._progress = progress

    def report(self, rows_done: int, total_rows: int | None) -> None:
        """Tell whoever asked how far the current pass is."""
        if self._progress is not None:
            self._progress(rows_done, total_rows)

    def map(
        self,
        parts: Sequence[P],
        jobs_of: Callable[[P], Iterable[Job[T]]],
        *,
        total_rows: int | None = None,
    ) -> Iterator[T]:
        """Run every job of every part on this machine's threads, and give the results in order."""
        rows_done = 0
        for rows, result in in_order(job for part in parts for job in jobs_of(part)):
            rows_done += rows
            self.report(rows_done, total_rows)
            yield result

    def map_reduce(
        self,
        parts: Sequence[P],
        jobs_of: Callable[[P], Iterable[Job[T]]],
        add: Callable[[T, T], T],
        *,
        total_rows: int | None = None,
    ) -> T:
        """Run every job of every part, and add their results.

        `add` must leave its arguments as they are.
        """
        return add_up(self.map(parts, jobs_of, total_rows=total_rows), add)
