"""Where validated batches are kept between passes."""

from evalpolicy.data.batch import Batch
from evalpolicy.data.encoding import Encoding
from evalpolicy.data.validation.validate import LocalBatch
from evalpolicy.execution.spill import OnDisk, SpillSpace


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
    """A kept batch that did not fit in memory."""

    def __init__(self, local: LocalBatch, space: SpillSpace) -> None:
        self._rows = OnDisk(local, space.folder)

    def read(self, encoding: Encoding) -> Batch:
        """The batch."""
        return encoding.apply(self._rows.read())


KeptBatch = BatchInMemory | BatchOnDisk


class Store:
    """Keeps batches in memory up to a budget, and after that on disk if they are slow to make
    again.
    """

    def __init__(self, budget_bytes: float, *, spills: bool) -> None:
        self._space = SpillSpace(budget_bytes)
        self._spills = spills

    def keep(self, local: LocalBatch) -> KeptBatch | None:
        """None if there is no room, and every pass must read the files again."""
        if self._space.reserve(local.batch.size_in_bytes()):
            return BatchInMemory(local)
        if self._spills:
            return BatchOnDisk(local, self._space)
        return None
