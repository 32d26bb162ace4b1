"""Where validated batches are kept between passes."""

import pickle
import threading
from pathlib import Path

from evalpolicy.data.batch import Batch
from evalpolicy.data.encoding import Encoding
from evalpolicy.data.validation.validate import LocalBatch
from evalpolicy.execution.temporary import TemporaryFolder


class BatchInMemory:
    """A kept batch. It is encoded when it is first read."""

    def __init__(self, local: LocalBatch) -> None:
        self._rows: LocalBatch | Batch = local

    def read(self, encoding: Encoding) -> Batch:
        """The batch."""
        if isinstance(self._rows, LocalBatch):
            self._rows = encoding.apply(self._rows)
        return self._rows


class BatchOnDisk:
    """A kept batch, in a folder that only this user can read or write, and which lasts as long as
    its batches.
    """

    def __init__(self, local: LocalBatch, folder: TemporaryFolder) -> None:
        self._folder = folder
        self._path = Path(folder.write([pickle.dumps(local)]))

    def read(self, encoding: Encoding) -> Batch:
        """The batch."""
        return encoding.apply(pickle.loads(self._path.read_bytes()))


KeptBatch = BatchInMemory | BatchOnDisk


class Store:
    """Keeps batches in memory up to a budget, and after that on disk if they are slow to make
    again.
    """

    def __init__(self, budget_bytes: float, *, spills: bool) -> None:
        self._bytes_left = budget_bytes
        self._spills = spills
        self._lock = threading.Lock()
        self._folder: TemporaryFolder | None = None

    def keep(self, local: LocalBatch) -> KeptBatch | None:
        """None if there is no room, and every pass must read the files again."""
        with self._lock:
            self._bytes_left -= local.batch.size_in_bytes()
            if self._bytes_left >= 0:
                return BatchInMemory(local)
            if not self._spills:
                return None
            if self._folder is None:
                self._folder = TemporaryFolder("the rows that do not fit in memory")
        return BatchOnDisk(local, self._folder)
