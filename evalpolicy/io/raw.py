"""What every format is read into: batches of the wanted columns, not yet validated, with each row's
place.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field, replace
from functools import partial
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypeVar

import polars as pl

from evalpolicy.execution.executor import Executor, Job
from evalpolicy.frozen import frozen
from evalpolicy.io.columns import ColumnSpecs
from evalpolicy.io.evidence import Evidence
from evalpolicy.io.faults import Faults

if TYPE_CHECKING:
    from evalpolicy.io.whole_rows import WholeRows

T = TypeVar("T")
RowChoice: TypeAlias = Callable[[pl.Series], pl.Series]
"""Picks or reorders rows, the same ones in any series."""


def _chosen(series: pl.Series | None, choose: RowChoice) -> pl.Series | None:
    if series is None:
        return None
    return choose(series)


@frozen
class RawColumn:
    """One column of a batch, in the forms that its spec asks for."""

    stored: pl.Series | None = None
    """The cells as the file has them.

    They are left out where they are numbers, and only numbers are wanted.
    """
    numbers: pl.Series | None = None
    """Floats, with null where a cell is no number."""
    joined_places: pl.Series | None = None
    """If the column was joined from another file, each row's place there.

    It is null where that lacks the row.
    """

    @property
    def cells(self) -> pl.Series:
        """The cells as stored, or else as numbers."""
        if self.stored is not None:
            return self.stored
        assert self.numbers is not None
        return self.numbers

    def choose(self, rows: RowChoice) -> "RawColumn":
        """Some of its rows."""
        return RawColumn(
            _chosen(self.stored, rows),
            _chosen(self.numbers, rows),
            _chosen(self.joined_places, rows),
        )


@frozen
class ReadLog:
    """What came up while some rows were read. Logs add up."""

    faults: Faults = field(default_factory=Faults)
    rows_read: Counter[int] = field(default_factory=Counter)
    """By the number of the file."""
    units: dict[int, str] = field(default_factory=dict)
    """What each file's places count, such as "line" or "row"."""
    evidence: Evidence = field(default_factory=Evidence)

    def __add__(self, other: "ReadLog") -> "ReadLog":
        return ReadLog(
            faults=self.faults + other.faults,
            rows_read=self.rows_read + other.rows_read,
            units=self.units | other.units,
            evidence=self.evidence + other.evidence,
        )


@frozen
class RawBatch:
    """Some rows, as they were read."""

    columns: dict[str, RawColumn]
    """By key. An optional column that the file lacks is left out."""
    places: pl.Series
    """Where each row is: see `faults.LINE_BITS`."""
    log: ReadLog = field(default_factory=ReadLog)
    baseline: dict[str, RawColumn] = field(default_factory=dict)
    """The scores or the predictions that a baseline file has for each row, by key."""
    whole_rows: "WholeRows | None" = None
    """Only from a part that was asked for them."""

    def __len__(self) -> int:
        return len(self.places)

    def choose(self, rows: RowChoice) -> "RawBatch":
        """Some of its rows, with all of its log."""
        columns = {key: column.choose(rows) for key, column in self.columns.items()}
        baseline = {key: column.choose(rows) for key, column in self.baseline.items()}
        whole_rows = None if self.whole_rows is None else self.whole_rows.choose(rows)
        return RawBatch(columns, rows(self.places), self.log, baseline, whole_rows)

    def filter(self, keep: pl.Series) -> "RawBatch":
        """The rows where `keep` is true."""
        return self.choose(lambda series: series.filter(keep))

    def with_faults(self, faults: Faults) -> "RawBatch":
        """The same rows, with more faults in their log."""
        return replace(self, log=replace(self.log, faults=self.log.faults + faults))


ReadBatch: TypeAlias = Callable[[], RawBatch]
"""Parses one batch.

Readers give these rather than batches, so that threads can share the parsing.
"""


class Part(Protocol):
    """Rows that one worker can read alone, and read again: a file, a table in memory, or a share of
    a join.
    """

    def batches(self, specs: ColumnSpecs) -> Iterator[ReadBatch]:
        """At least one, even if there are no rows."""

    def with_whole_rows(self) -> "Part":
        """The same part, whose batches also have every column."""


def _read_and_map(read: ReadBatch, map_batch: Callable[[RawBatch], T]) -> tuple[int, T]:
    batch = read()
    return len(batch), map_batch(batch)


def _jobs_of(
    specs: ColumnSpecs, map_batch: Callable[[RawBatch], T], part: Part
) -> Iterator[Job[T]]:
    for read in part.batches(specs):
        yield partial(_read_and_map, read, map_batch)


@frozen
class RawRows:
    """Some columns of some parts, which can be read any number of times."""

    parts: Sequence[Part]
    specs: ColumnSpecs
    executor: Executor

    def map_reduce(
        self,
        map_batch: Callable[[RawBatch], T],
        add: Callable[[T, T], T],
        *,
        total_rows: int | None = None,
    ) -> T:
        """Read every batch, map it, and add the results."""
        jobs_of = partial(_jobs_of, self.specs, map_batch)
        return self.executor.map_reduce(self.parts, jobs_of, add, total_rows=total_rows)

    def map(
        self, map_batch: Callable[[RawBatch], T], *, total_rows: int | None = None
    ) -> Iterator[T]:
        """Read and map every batch on this machine's threads, and give the results in order."""
        jobs_of = partial(_jobs_of, self.specs, map_batch)
        return self.executor.map(self.parts, jobs_of, total_rows=total_rows)
