"""Where batches are kept between passes."""

import threading

import polars as pl

from evalpolicy.data.batch import Batch
from evalpolicy.data.survey import Texts
from evalpolicy.data.temporary import TemporaryFolder

KEPT_BYTES = 300 * 2**20
Kept = tuple["pl.DataFrame | str", list[list[Texts]]]


class Store:
    """Keeps batches between passes: in memory up to a budget, then on disk if they are slow to make again."""

    def __init__(self, budget: float, spill: bool) -> None:
        self._budget, self._spill, self._lock = budget, spill, threading.Lock()
        self._folder: TemporaryFolder | None = None

    def keep(self, batch: Batch) -> list[Kept] | None:
        with self._lock:
            self._budget -= batch.frame.estimated_size()
            if self._budget >= 0:
                return [(batch.frame, batch.groups)]
            if not self._spill:
                return None
            if self._folder is None:
                self._folder = TemporaryFolder("the rows that do not fit in memory")
        return [(self._folder.write([batch.frame.write_ipc(None).getvalue()]), batch.groups)]
