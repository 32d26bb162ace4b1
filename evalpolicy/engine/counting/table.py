"""The confusion matrix of every group at every candidate, which the metrics' Polars expressions
read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from operator import add

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats, Ints
from evalpolicy.engine.counting.costs import cost_columns
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.sums import WHOLE_NUMBERS, Sum
from evalpolicy.engine.counting.undecided import counted_as, has_undecided, sum_in, with_undecided
from evalpolicy.frozen import frozen
from evalpolicy.metrics import CELLS, MARGINS, Counting, sum_of
from evalpolicy.policy import Measure
from evalpolicy.policy.task import CELL_OF, DECIDED_CELL_OF, UNDECIDED_CELL_OF, Class, Task

LONG_TABLE = 50_000
"""From this many entries on, streaming a query, or using threads, repays the time that it takes to
start.
"""
_CLASS_OF_CELL = {
    **{cell: truth for (truth, _), cell in CELL_OF.items()},
    **{DECIDED_CELL_OF[cell]: truth for (truth, _), cell in CELL_OF.items()},
    **{cell: truth for truth, cell in UNDECIDED_CELL_OF.items()},
}
_TIED_COLUMNS = {"at_pos": Class.POSITIVE, "at_neg": Class.NEGATIVE}
_SUMS_AND_MAXIMA = (pl.all().sum().name.prefix("sum_of_"), pl.all().max().name.prefix("max_of_"))
_AS_WRITTEN = pl.QueryOptFlags.none()


@dataclass(frozen=True, eq=False)
class Query:
    """Some expressions, with the columns that they read."""

    exprs: tuple[pl.Expr, ...]
    reads: frozenset[str]

    @staticmethod
    def of(exprs: Sequence[pl.Expr]) -> "Query":
        """The query for some expressions, whose results come in the same order."""
        named = tuple(expr.alias(f"result_{number}") for number, expr in enumerate(exprs))
        return Query(named, frozenset(name for expr in exprs for name in expr.meta.root_names()))


@lru_cache(maxsize=256)
def _query_of(measures: tuple[Measure, ...]) -> Query:
    return Query.of([measure.expr for measure in measures])


@lru_cache(maxsize=256)
def _columns_for(query: Query, task: Task) -> tuple[list[str], list[pl.Expr]]:
    """The stored columns that a query needs, and the expressions that work out its margins and
    costs from them.
    """
    derived = {
        name: sum_of(cells).alias(name) for name, cells in MARGINS.items() if name in query.reads
    }
    if task.costs is not None:
        derived |= cost_columns(task, query.reads)
    exprs = list(derived.values())
    stored = query.reads.difference(derived).union(*(expr.meta.root_names() for expr in exprs))
    return sorted(stored), exprs


@frozen
class ConfusionTable:
    """Sums by group, candidate, class and action, of which each class and action make a cell such
    as `tp`.
    """

    index: TableIndex
    sums: Mapping[tuple[Sum, str], Floats]
    """By what is summed, and the cell."""
    task: Task
    class_weights: Mapping[Class, float] = field(default_factory=dict)
    """What `prevalence` multiplies each class's weights by."""
    tied: Mapping[Class, Floats] = field(default_factory=dict)
    """The weight of each class whose score is exactly the entry's threshold."""

    counted_as: Counting = "wrong"
    """How any undecided rows count in the four cells: see `undecided.py`."""
    is_one_vs_rest: bool = False
    """If so, an undecided row that counts as wrong is a miss of its class, and no false alarm."""

    @staticmethod
    def of_counts(cells: Sequence[Floats], task: Task) -> "ConfusionTable":
        """A table of one group, from the counts of tp, fp, fn and tn at each candidate."""
        sums = {(Sum.ROWS, cell): counts for cell, counts in zip(CELLS, cells, strict=True)}
        return ConfusionTable(TableIndex.dense(1, len(cells[0])), sums, task)

    @staticmethod
    def stacked(tables: Sequence["ConfusionTable"]) -> "ConfusionTable":
        """The groups of some tables of like sums, one after another."""
        first = tables[0]
        return replace(
            first,
            index=TableIndex.stacked([table.index for table in tables]),
            sums={key: np.concatenate([table.sums[key] for table in tables]) for key in first.sums},
            tied={key: np.concatenate([table.tied[key] for table in tables]) for key in first.tied},
        )

    @property
    def is_weighted(self) -> bool:
        """Whether the rows had a weight column."""
        return any(name is Sum.WEIGHT for name, _ in self.sums)

    @property
    def nbytes(self) -> int:
        """About the memory that it takes."""
        return sum(column.nbytes for column in (*self.sums.values(), *self.tied.values()))

    def total(self, cells: Sequence[str], of: Sum = Sum.ROWS) -> Floats:
        """A sum over some cells, for each entry."""
        return reduce(add, (sum_in(self.sums, of, cell) for cell in cells))

    def counting(self, counting: Counting) -> "ConfusionTable":
        """The same, with the undecided rows counting one way."""
        if counting == "wrong" and self.is_one_vs_rest:
            counting = "negative"
        if counting == self.counted_as or not has_undecided(self.sums):
            return self
        return replace(self, sums=counted_as(self.sums, counting), counted_as=counting)

    def with_undecided(self, undecided: Mapping[tuple[Sum, Class], Floats]) -> "ConfusionTable":
        """A table of the decided rows, together with the others by class. Those count as wrong."""
        return replace(self, sums=with_undecided(self.sums, undecided)).counting("wrong")

    def _take(self, entries: Ints | slice, index: TableIndex) -> "ConfusionTable":
        sums = {name: column[entries] for name, column in self.sums.items()}
        tied = {truth: column[entries] for truth, column in self.tied.items()}
        return replace(self, index=index, sums=sums, tied=tied)

    def at(self, candidate: int) -> "ConfusionTable":
        """The table of one candidate, with an entry for each group."""
        return self._take(
            self.index.entries_at(candidate), TableIndex.dense(self.index.group_count)
        )

    def of_candidates(self, candidates: Ints) -> "ConfusionTable":
        """The table of some candidates. This one must be dense, and of one group."""
        return self._take(candidates, TableIndex.dense(1, len(candidates)))

    def of_entries(self, entries: Ints) -> "ConfusionTable":
        """The table of some entries, in order.

        Unless they include the first of each group, it can only be read entry by entry.
        """
        index = self.index
        kept = replace(index, group=index.group[entries], candidate=index.candidate[entries])
        return self._take(entries, kept)

    def of_all_groups(self) -> "ConfusionTable":
        """The sum of the groups of a table of one candidate."""
        sums = {name: column.sum(keepdims=True) for name, column in self.sums.items()}
        return replace(self, index=TableIndex.dense(1), sums=sums, tied={})

    def halfway(self, other: "ConfusionTable") -> "ConfusionTable":
        """The mean of two tables that have the same index."""
        return replace(
            self, sums={name: (column + other.sums[name]) / 2 for name, column in self.sums.items()}
        )

    def _reweighted(self, column: Floats, truth: Class) -> Floats:
        factor = self.class_weights.get(truth, 1)
        if factor == 1:
            return column
        return column * factor

    def _column(self, name: str) -> Floats:
        """A column by the name that `Metric` gives it."""
        if name in _TIED_COLUMNS:
            return self._reweighted(self.tied[_TIED_COLUMNS[name]], _TIED_COLUMNS[name])
        prefix, _, cell = name.rpartition("_")
        if prefix:
            summed = Sum(prefix)
        elif (Sum.WEIGHT, "tp") in self.sums:
            summed = Sum.WEIGHT
        else:
            summed = Sum.ROWS
        if prefix and summed in WHOLE_NUMBERS:
            return sum_in(self.sums, summed, cell)
        return self._reweighted(sum_in(self.sums, summed, cell), _CLASS_OF_CELL[cell])

    def _lazy(self, query: Query) -> pl.LazyFrame:
        """A query on a frame of only the columns that it reads."""
        stored, derived = _columns_for(query, self.task)
        frame = pl.DataFrame([pl.Series(name, self._column(name)) for name in stored]).lazy()
        if derived:
            frame = frame.with_columns_seq(derived)
        return frame.select_seq(query.exprs)

    def _collect(self, frame: pl.LazyFrame) -> list[Floats]:
        if len(self.index) > LONG_TABLE:
            result = frame.collect(engine="streaming")
        else:
            result = frame.collect(engine="in-memory", optimizations=_AS_WRITTEN)
        return [column.to_numpy() for column in result.get_columns()]

    def select(self, query: Query) -> list[Floats]:
        """The value of each expression, with NaN for null."""
        return self._collect(self._lazy(query))

    def sums_and_maxima(self, query: Query) -> tuple[list[Floats], list[Floats]]:
        """Each expression's sum and its greatest value in each group.

        That is NaN where it is null throughout.
        """
        if self.index.group_count == 1:
            results = self._collect(self._lazy(query).select_seq(_SUMS_AND_MAXIMA))
            return results[: len(query.exprs)], results[len(query.exprs) :]
        starts = self.index.starts
        terms = self.select(query)
        sums = [np.add.reduceat(np.where(np.isnan(term), 0, term), starts) for term in terms]
        return sums, [np.fmax.reduceat(term, starts) for term in terms]

    def values(self, measures: Sequence[Measure]) -> dict[Measure, Floats]:
        """Each measure at each entry, with NaN where it is undefined."""
        if not has_undecided(self.sums):
            return self._values(measures)
        values: dict[Measure, Floats] = {}
        for counting in dict.fromkeys(measure.counting for measure in measures):
            alike = [measure for measure in measures if measure.counting == counting]
            values |= self.counting(counting)._values(alike)
        return {measure: values[measure] for measure in measures}

    def _values(self, measures: Sequence[Measure]) -> dict[Measure, Floats]:
        return dict(zip(measures, self.select(_query_of(tuple(measures))), strict=True))
