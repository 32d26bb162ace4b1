"""Runs a fold on Dask workers. Each reads its own parts, and only tallies travel."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from evalpolicy.data.blocks import Block, Part, Wants
from evalpolicy.data.runner import Progress, Runner
from evalpolicy.data.temporary import TemporaryFolder
from evalpolicy.data.threads import start_threads, thread_count
from evalpolicy.errors import DataError, Problem, import_extra

T = TypeVar("T")
_CONNECT_SECONDS = 5
_WORKER_SECONDS = 60


def _fold_part(fold: Callable[[Sequence[Part]], T], part: Part) -> T:
    return fold([part])


def _itself(value: T) -> T:
    return value


class DaskRunner(Runner):
    remote = True

    def __init__(self, distributed: Any, client: Any, progress: Progress | None) -> None:
        super().__init__(progress)
        self.distributed, self.client = distributed, client

    def fold(
        self,
        parts: Sequence[Part],
        wants: Wants,
        tally: Callable[[Block], T],
        merge: Callable[[T, T], T],
        total: int | None = None,
    ) -> T:
        submit = partial(self.client.submit, pure=False)
        with warnings.catch_warnings(action="ignore"):
            # A task, unlike scattered data, is made again when the worker that held it dies.
            fold = submit(_itself, partial(_fold_locally, wants, tally, merge))
        level = [submit(_fold_part, fold, part) for part in parts]
        merges: list[Any] = []
        while len(level) > 1:
            pairs = [submit(merge, *level[i : i + 2]) for i in range(0, len(level) - 1, 2)]
            merges, level = merges or list(pairs), pairs + level[2 * len(pairs) :]
        try:
            finished, count = self.distributed.as_completed(merges, loop=self.client.loop), len(merges)
            del merges
            for done, _ in enumerate(finished, 1):
                self.progress((total or 0) * done // count, total)
            result: T = level[0].result()
        except (self.distributed.KilledWorker, self.distributed.CancelledError, OSError) as error:
            raise DataError(
                Problem(f"the Dask cluster could not finish: {error}", "Check the workers' logs.")
            ) from None
        return result


def _fold_locally(wants: Wants, tally: Callable[[Block], T], merge: Callable[[T, T], T], parts: Sequence[Part]) -> T:
    return Runner().fold(parts, wants, tally, merge)


@contextmanager
def dask_runner(address: str, progress: Progress | None) -> Iterator[Runner]:
    distributed = import_extra("distributed", "dask", "--dask")
    start_threads()
    with ExitStack() as stack:
        try:
            target = address
            if address == "local":
                scratch = TemporaryFolder("the Dask workers' files")
                stack.callback(scratch.remove)
                # The scheduler's web server stays on loopback too, even with its dashboard off.
                options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
                local = distributed.LocalCluster(
                    host="127.0.0.1",
                    n_workers=thread_count(),
                    threads_per_worker=1,
                    local_directory=scratch.path,
                    dashboard_address=None,
                    scheduler_kwargs=options,
                    silence_logs=logging.CRITICAL,
                )
                target = stack.enter_context(local)
            client = stack.enter_context(distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except (OSError, ValueError, RuntimeError) as error:
            remedy = "Check the address and its workers, or use --dask local."
            raise DataError(Problem(f"cannot use the Dask scheduler at {address}: {error}", remedy)) from None
        yield DaskRunner(distributed, client, progress)
