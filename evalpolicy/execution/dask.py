"""A map-reduce on Dask workers. Each reads its own parts, and only their results travel."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from evalpolicy.errors import DataError, Problem, import_extra
from evalpolicy.execution.executor import Executor, Job, Progress
from evalpolicy.execution.temporary import TemporaryFolder
from evalpolicy.execution.threads import start_threads, thread_count
from evalpolicy.limits import Limits

T = TypeVar("T")
P = TypeVar("P")
_WORKER_SECONDS = 60


def _on_a_worker(jobs_of: Callable[[P], Iterable[Job[T]]], add: Callable[[T, T], T], part: P) -> T:
    return Executor().map_reduce([part], jobs_of, add)


def _apply(work: Callable[[P], T], part: P) -> T:
    return work(part)


def _itself(value: T) -> T:
    return value


class DaskExecutor(Executor):
    """Runs each part as a Dask task, and adds their results in pairs."""

    is_remote = True

    def __init__(self, distributed: Any, client: Any, progress: Progress | None) -> None:
        super().__init__(progress)
        self._distributed = distributed
        self._client = client

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, pure=False)

    def _add_in_pairs(self, futures: list[Any], add: Callable[[T, T], T]) -> list[Any]:
        """Half as many futures. An odd one out stays as it is."""
        sums = [
            self._submit(add, first, second)
            for first, second in zip(futures[::2], futures[1::2], strict=False)
        ]
        return sums + futures[2 * len(sums) :]

    def map_reduce(
        self,
        parts: Sequence[P],
        jobs_of: Callable[[P], Iterable[Job[T]]],
        add: Callable[[T, T], T],
        *,
        total_rows: int | None = None,
    ) -> T:
        """As `Executor.map_reduce`. All three arguments are pickled."""
        with warnings.catch_warnings(action="ignore"):
            # A task, unlike scattered data, is made again when the worker that held it dies.
            work = self._submit(_itself, partial(_on_a_worker, jobs_of, add))
        # Holding a future keeps its result on a worker, so only the first sums are watched, and
        # only until they end.
        futures = self._add_in_pairs([self._submit(_apply, work, part) for part in parts], add)
        watched_count = len(futures)
        try:
            watched = self._distributed.as_completed(futures, loop=self._client.loop)
            while len(futures) > 1:
                futures = self._add_in_pairs(futures, add)
            for done, _ in enumerate(watched, 1):
                self.report((total_rows or 0) * done // watched_count, total_rows)
            result: T = futures[0].result()
        except (self._distributed.KilledWorker, self._distributed.CancelledError, OSError) as error:
            problem = Problem(
                f"the Dask cluster could not finish: {error}", "Check the workers' logs."
            )
            raise DataError(problem) from None
        return result


@contextmanager
def _local_cluster(distributed: Any) -> Iterator[Any]:
    scratch = TemporaryFolder("the Dask workers' files")
    try:
        with distributed.LocalCluster(
            host="127.0.0.1",
            n_workers=thread_count(),
            threads_per_worker=1,
            local_directory=scratch.path,
            dashboard_address=None,
            # The scheduler's web server stays on loopback too, even with its dashboard off.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster:
            yield cluster
    finally:
        scratch.remove()


@contextmanager
def dask_executor(address: str, progress: Progress | None, limits: Limits) -> Iterator[Executor]:
    """An executor on the scheduler at an address, or with `local` on a cluster that lasts as long
    as the context.
    """
    distributed = import_extra("distributed", "dask", "--dask")
    start_threads()
    with ExitStack() as stack:
        try:
            target = address
            if address == "local":
                target = stack.enter_context(_local_cluster(distributed))
            client = distributed.Client(
                target, timeout=limits.connect_seconds, set_as_default=False
            )
            stack.enter_context(client)
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except (OSError, ValueError, RuntimeError) as error:
            remedy = "Check the address and its workers, or use --dask local."
            raise DataError(
                Problem(f"cannot use the Dask scheduler at {address}: {error}", remedy)
            ) from None
        yield DaskExecutor(distributed, client, progress)
