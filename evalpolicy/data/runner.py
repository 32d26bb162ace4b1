"""Runs a fold on this machine's threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial, reduce
from itertools import chain, islice
from typing import TypeAlias, TypeVar

from evalpolicy.data.blocks import Block, Load, Part, Wants
from evalpolicy.data.threads import start_threads, thread_count

T = TypeVar("T")
Progress: TypeAlias = Callable[[int, int | None], None]
"""Told the rows done in the current pass, and their total once it is known."""


def in_order(jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
    """Results in the jobs' order, so that sums do not depend on timing, with few jobs in memory at once."""
    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    if len(first) < 2:
        yield from (job() for job in first)
        return
    running: deque[Future[T]] = deque()
    threads = thread_count()
    with ThreadPoolExecutor(threads) as pool:
        for job in chain((first.pop(0) for _ in range(2)), jobs):
            running.append(pool.submit(job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


class Runner:
    """Where folds run. Make one before any other use of Polars: it refuses a process in which Polars would hang."""

    remote = False

    def __init__(self, progress: Progress | None = None) -> None:
        start_threads()
        self.progress = progress or (lambda done, total: None)

    def fold(
        self,
        parts: Sequence[Part],
        wants: Wants,
        tally: Callable[[Block], T],
        merge: Callable[[T, T], T],
        total: int | None = None,
    ) -> T:
        """Tally every block of every part, and add the tallies. `merge` must leave its arguments as they are."""

        def job(load: Load) -> tuple[int, T]:
            block = load()
            return block.frame.height, tally(block)

        return self.add_up((partial(job, load) for part in parts for load in part.loads(wants)), merge, total)

    def add_up(self, jobs: Iterable[Callable[[], tuple[int, T]]], merge: Callable[[T, T], T], total: int | None) -> T:
        def tallies() -> Iterator[T]:
            done = 0
            for rows, tally in in_order(jobs):
                done += rows
                self.progress(done, total)
                yield tally

        return reduce(merge, tallies())
