"""Runs a fold on this machine's threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial, reduce
from itertools import chain, islice
from typing import TypeAlias, TypeVar

from evalpolicy.data.blocks import Block, Load, Part, Wants

T = TypeVar("T")
Progress: TypeAlias = Callable[[int, int | None], None]
"""Told the rows done in the current pass, and their total once it is known."""

# Each thread holds a block, so their number sets the peak memory.
THREADS = min(os.cpu_count() or 1, 8)


def in_order(jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
    """Results in the jobs' order, so that sums do not depend on timing, with few jobs in memory at once."""
    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    if len(first) < 2:
        yield from (job() for job in first)
        return
    running: deque[Future[T]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for job in chain((first.pop(0) for _ in range(2)), jobs):
            running.append(pool.submit(job))
            if len(running) > THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


class Runner:
    remote = False

    def __init__(self, progress: Progress | None = None) -> None:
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
