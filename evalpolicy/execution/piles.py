"""Rows dealt to numbered piles in one pass, so that each pile can then be read without the others.

Each batch is put in the order of the piles and kept, in memory or in a file. A pile is then one
stretch of every batch.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalpolicy.arrays import Ints, smallest_int_type
from evalpolicy.execution.executor import in_order, in_runs
from evalpolicy.execution.room import Room
from evalpolicy.execution.temporary import TemporaryFolder

Columns: TypeAlias = dict[Hashable, NDArray[Any]]
"""Some rows, as one or more arrays of the same length."""
Split: TypeAlias = Callable[[Columns], tuple[Ints, Columns]]
"""Takes a batch apart, into the number of each row's pile and the columns to keep."""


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
    """They lie in one file, each after the other."""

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


class _DealtBatch(NamedTuple):
    """A batch whose rows are in the order of their piles."""

    columns: _ColumnsInMemory | _ColumnsOnDisk
    starts: Ints
    """Where each pile begins, and where the last ends."""

    def rows_in(self, pile: int) -> int:
        return int(self.starts[pile + 1] - self.starts[pile])

    def read(self, pile: int) -> Columns:
        return self.columns.read(int(self.starts[pile]), int(self.starts[pile + 1]))


def _read(pile: int, batches: Sequence[_DealtBatch]) -> Columns:
    return _joined([batch.read(pile) for batch in batches])


class Piles:
    """The rows of some batches, in `count` piles. Within a pile they stay in their order."""

    def __init__(
        self,
        batches: Iterable[Columns],
        split: Split,
        *,
        count: int,
        room: Room,
        batch_rows: int,
    ) -> None:
        self._count = count
        self._room = room
        self._batch_rows = batch_rows
        # Small batches are joined first, or each would leave every pile a few rows to fetch.
        runs = in_runs(batches, _row_count, batch_rows // 2)
        self._batches = list(in_order(partial(self._deal, split, run) for run in runs))

    def _deal(self, split: Split, batches: Sequence[Columns]) -> _DealtBatch:
        piles, columns = split(_joined(batches))
        # NumPy sorts narrow integers in linear time.
        piles = piles.astype(smallest_int_type(self._count), copy=False)
        order = np.argsort(piles, kind="stable")
        starts = piles.searchsorted(np.arange(self._count + 1, dtype=piles.dtype), sorter=order)
        columns = {name: column.take(order) for name, column in columns.items()}
        if self._room.reserve(sum(column.nbytes for column in columns.values())):
            return _DealtBatch(_ColumnsInMemory(columns), starts)
        return _DealtBatch(_ColumnsOnDisk(columns, self._room.folder), starts)

    def rows_in(self, pile: int) -> int:
        """How many rows a pile has."""
        return sum(batch.rows_in(pile) for batch in self._batches)

    def readers(self, pile: int) -> list[Callable[[], Columns]]:
        """A function for each batch of a pile, which reads it. No batch is empty."""
        batches = [batch for batch in self._batches if batch.rows_in(pile)]
        runs = in_runs(batches, lambda batch: batch.rows_in(pile), self._batch_rows)
        return [partial(_read, pile, run) for run in runs]
