"""A dataset's rows, partitioned by ranges of a model's scores.

A long curve is counted one range at a time. With the rows partitioned, each range reads only its own,
so the time grows with the rows and not with their square.
"""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import polars as pl

from evalpolicy.arrays import Ints, Scores, count_up_to
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.execution.executor import in_order
from evalpolicy.execution.partitions import Columns, Partitions
from evalpolicy.policy.task import Class, Model

T = TypeVar("T")

_KEPT_FIELDS = ("scores", "predictions", "unanswered", "sizes", "costs", "strata")
"""Those of a `Batch` that counting reads. A column is named by its field and its key there."""
_IS_POSITIVE = "is_positive"


def _columns_of(batch: Batch) -> Columns:
    columns: Columns = {_IS_POSITIVE: batch.is_positive.to_numpy()}
    for field in _KEPT_FIELDS:
        for key, series in getattr(batch, field).items():
            columns[field, key] = series.to_numpy()
    return columns


def _batch_of(columns: Columns, truth: Class) -> Batch:
    fields: dict[str, Any] = {field: {} for field in _KEPT_FIELDS}
    for name, column in columns.items():
        assert isinstance(name, tuple)
        field, key = name
        fields[field][key] = pl.Series(column)
    return Batch(pl.Series(np.full(len(column), truth is Class.POSITIVE)), **fields)


def _partition(range_number: Any, truth: Any) -> Any:
    """Each range has a partition for each class. This takes one of each, or arrays."""
    return len(Class) * range_number + truth


def range_numbers_of(scores: Scores, edges: Scores) -> Ints:
    """The range of each score, from the highest down. A score on an edge is in the range above it."""
    return len(edges) - count_up_to(edges, scores)


class PartitionedRows:
    """A copy of a dataset's rows in which one range of scores can be read alone.

    Ranges meet at the ascending `edges`. Like chunks, they are numbered from the highest scores down.
    """

    def __init__(self, dataset: Dataset, model: Model, edges: Scores) -> None:
        self.dataset = dataset
        self.range_count = len(edges) + 1
        self._model = model
        self.edges = edges
        self.space = dataset.spill_space()
        self._partitions = Partitions(
            dataset.map(_columns_of),
            self._split,
            count=len(Class) * self.range_count,
            space=self.space,
            batch_rows=dataset.limits.batch_rows,
        )
        self._rows_by_partition = self._partitions.row_counts()
        self._totals: dict[Hashable, list[Any]] = {}
        self._totals_lock = threading.Lock()

    def _split(self, columns: Columns) -> tuple[Ints, Columns]:
        kept = dict(columns)
        is_positive = kept.pop(_IS_POSITIVE)
        range_numbers = range_numbers_of(kept["scores", self._model], self.edges)
        return _partition(range_numbers, is_positive), kept

    def ranges_between(self, low: float, high: float) -> range:
        """The numbers of those that hold the scores from `low` up to, but not with, `high`."""
        edges: list[float] = self.edges.tolist()
        of_high = len(edges) - bisect_left(edges, high)
        of_low = len(edges) - bisect_right(edges, low)
        return range(min(of_high, of_low), of_low + 1)

    def count(self, range_numbers: range, truth: Class | None = None) -> int:
        """How many rows some ranges hold: all, or those of one class."""
        by_class = self._rows_by_partition.reshape(self.range_count, len(Class))[range_numbers]
        if truth is None:
            return int(by_class.sum())
        return int(by_class[:, truth].sum())

    def report_done(self, range_number: int) -> None:
        """Tell whoever asked that a walk from the highest scores down has passed a range."""
        done = self.count(range(range_number + 1))
        self.dataset.raw.executor.report(done, self.dataset.stored_rows)

    def map(
        self,
        range_numbers: Sequence[int],
        map_batch: Callable[[Batch], T],
        classes: Sequence[Class] = tuple(Class),
    ) -> Iterator[T]:
        """The result of each batch of some classes in some ranges. There may be none."""

        def job(read: Callable[[], Columns], truth: Class) -> T:
            return map_batch(_batch_of(read(), truth))

        return in_order(
            partial(job, read, truth)
            for number in range_numbers
            for truth in classes
            for read in self._partitions.readers(_partition(number, truth))
        )

    def totals(
        self, name: Hashable, map_batch: Callable[[Batch], T], add: Callable[[T, T], T], zero: T
    ) -> list[T]:
        """A sum over each range. It takes a pass the first time, and is then kept by its `name`."""
        with self._totals_lock:
            if name not in self._totals:
                self._totals[name] = [
                    reduce(add, self.map([number], map_batch), zero)
                    for number in range(self.range_count)
                ]
            return self._totals[name]
