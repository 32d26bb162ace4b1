"""Rows split into numbered partitions in one pass, so that each can be read without the others.

Each batch is sorted by partition and kept, in memory or in a file. A partition is then one slice of
every batch.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalpolicy.arrays import Ints, smallest_int_type
from evalpolicy.execution.executor import in_order, in_runs
from evalpolicy.execution.spill import SpillSpace
from evalpolicy.execution.temporary import TemporaryFolder

Columns: TypeAlias = dict[Hashable, NDArray[Any]]
"""Some rows, as one or more arrays of the same length."""
Partitioner: TypeAlias = Callable[[Columns], tuple[Ints, Columns]]
"""Takes a batch apart, into the number of each row's partition and the columns to keep."""


def _row_count(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def _joined(pieces: Sequence[Columns]) -> Columns:
    if len(pieces) == 1:
        return pieces[0]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


class _ColumnsInMemory:
    def __init__(self, columns: Columns) -> None:
        self._columns = columns

    def read(self, start: int, stop: int) -> Columns:
        return {name: column[start:stop] for name, column in self._columns.items()}


class _ColumnsOnDisk:
    """Some columns in one temporary file, each after the other."""

    def __init__(self, columns: Columns, folder: TemporaryFolder) -> None:
        self._folder = folder
        self._path = Path(folder.write(column.data for column in columns.values()))
        self._dtypes = {name: column.dtype for name, column in columns.items()}
        self._row_count = _row_count(columns)

    def read(self, start: int, stop: int) -> Columns:
        columns = {}
        column_start = 0
        for name, dtype in self._dtypes.items():
            first_byte = column_start + start * dtype.itemsize
            contents = self._folder.read(self._path, first_byte, (stop - start) * dtype.itemsize)
            columns[name] = np.frombuffer(contents, dtype, count=stop - start)
            column_start += self._row_count * dtype.itemsize
        return columns


class _SortedBatch(NamedTuple):
    """A batch whose rows are in the order of their partitions."""

    columns: _ColumnsInMemory | _ColumnsOnDisk
    starts: Ints
    """Where each partition begins, and where the last ends."""

    def rows_in(self, partition: int) -> int:
        return int(self.starts[partition + 1] - self.starts[partition])

    def read(self, partition: int) -> Columns:
        return self.columns.read(int(self.starts[partition]), int(self.starts[partition + 1]))


def _read(partition: int, batches: Sequence[_SortedBatch]) -> Columns:
    return _joined([batch.read(partition) for batch in batches])


class Partitions:
    """The rows of some batches, in `count` partitions. Within a partition they stay in their order."""

    def __init__(
        self,
        batches: Iterable[Columns],
        split: Partitioner,
        *,
        count: int,
        space: SpillSpace,
        batch_rows: int,
    ) -> None:
        self._count = count
        self._space = space
        self._batch_rows = batch_rows
        # Small batches are joined first, or each would leave every partition a few rows to fetch.
        runs = in_runs(batches, _row_count, batch_rows // 2)
        self._batches = list(in_order(partial(self._sort, split, run) for run in runs))

    def _sort(self, split: Partitioner, batches: Sequence[Columns]) -> _SortedBatch:
        partitions, columns = split(_joined(batches))
        # NumPy sorts narrow integers in linear time.
        partitions = partitions.astype(smallest_int_type(self._count), copy=False)
        order = np.argsort(partitions, kind="stable")
        starts = partitions.searchsorted(
            np.arange(self._count + 1, dtype=partitions.dtype), sorter=order
        )
        columns = {name: column.take(order) for name, column in columns.items()}
        if self._space.reserve(sum(column.nbytes for column in columns.values())):
            return _SortedBatch(_ColumnsInMemory(columns), starts)
        return _SortedBatch(_ColumnsOnDisk(columns, self._space.folder), starts)

    def row_counts(self) -> Ints:
        """How many rows each partition has."""
        counts = np.zeros(self._count, np.int64)
        for batch in self._batches:
            counts += np.diff(batch.starts)
        return counts

    def readers(self, partition: int) -> list[Callable[[], Columns]]:
        """A function for each batch of a partition, which reads it. No batch is empty."""
        batches = [batch for batch in self._batches if batch.rows_in(partition)]
        runs = in_runs(batches, lambda batch: batch.rows_in(partition), self._batch_rows)
        return [partial(_read, partition, run) for run in runs]
