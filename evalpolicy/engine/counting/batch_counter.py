"""The histograms of one pass over a dataset, or over one range of its partitioned rows."""

from collections.abc import Hashable, Iterator, Mapping
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.candidates import Candidates, PartitionedThresholds
from evalpolicy.engine.counting.binning import (
    ClassRows,
    histogram_of,
    histogram_of_count,
    histogram_of_strata,
    sums_at_candidate,
)
from evalpolicy.engine.counting.histogram import SparseHistogram
from evalpolicy.engine.counting.sums import Sum, row_values
from evalpolicy.engine.decisions import Decision
from evalpolicy.frozen import frozen
from evalpolicy.limits import Limits
from evalpolicy.policy.task import Action, Class

if TYPE_CHECKING:
    from evalpolicy.data.partitioned import PartitionedRows


class HistogramKey(NamedTuple):
    """What one histogram is of."""

    stratification: int | None
    """Its number, or None for all the rows."""
    truth: Class
    class_number: int = 0
    """Where each class is counted against the rest, which."""
    is_undecided: bool = False
    """Such rows are the same at every candidate, so their keys are just their strata."""


Histograms = dict[HistogramKey, SparseHistogram]


@frozen
class BatchCounter:
    """The map and the reduce of one pass. Dask workers get a copy, so it holds no data."""

    candidates: Candidates
    sums: Mapping[Class, list[Sum]]
    stratum_counts: Mapping[HistogramKey, int]
    """The histograms to make of a batch, with the number of strata in each."""
    keeps_classes_apart: bool
    baseline: Decision | None
    limits: Limits

    def _row_values(self, batch: Batch, truth: Class) -> dict[Sum, pl.Series]:
        values = row_values(batch, truth, self.sums[truth])
        if self.baseline is not None:
            actions = self.baseline.actions(batch)
            is_flagged = pl.Series(actions == Action.FLAG.value)
            values[Sum.FLAGGED_BY_BASELINE] = batch.weighted(is_flagged.cast(pl.Float64))
        return values

    def _rows_by_key(self, batch: Batch) -> Iterator[tuple[HistogramKey, ClassRows]]:
        candidates = self.candidates.for_class(batch.class_number)
        outputs = candidates.read(batch)
        values = {truth: self._row_values(batch, truth) for truth in self.sums}
        class_number = batch.class_number if self.keeps_classes_apart else 0
        is_undecided = None
        if any(key.is_undecided for key in self.stratum_counts):
            is_undecided = candidates.undecided(outputs)
        for key, stratum_count in self.stratum_counts.items():
            stratification = key.stratification
            chosen = batch.is_of_class(key.truth)
            if is_undecided is not None:
                chosen = chosen & (is_undecided == key.is_undecided)
            strata = None
            if stratification is not None:
                chosen = chosen & (batch.strata[stratification] >= 0)
                if stratum_count > 1:
                    strata = batch.strata[stratification].filter(chosen).to_numpy()
            class_values = {
                name: column.filter(chosen).to_numpy() for name, column in values[key.truth].items()
            }
            rows = ClassRows(outputs.filter(chosen).to_numpy(), class_values, strata, stratum_count)
            yield key._replace(class_number=class_number), rows

    def count(self, batch: Batch) -> Histograms:
        """The histograms of a batch."""
        candidates = self.candidates.for_class(batch.class_number)
        histograms = {}
        for key, rows in self._rows_by_key(batch):
            if key.is_undecided:
                histograms[key] = histogram_of_strata(rows)
            else:
                histograms[key] = histogram_of(rows, candidates, self.limits)
        return histograms

    def count_by_stratum(self, batch: Batch) -> Histograms:
        """The same with no regard to the candidates."""
        return {key: histogram_of_strata(rows) for key, rows in self._rows_by_key(batch)}

    def add(self, first: Histograms, second: Histograms) -> Histograms:
        """The histograms of some rows and of others, together."""
        total = first | second
        for key in first.keys() & second.keys():
            total[key] = first[key].plus(second[key], self.limits.pending_entries)
        return total

    def count_all(self, dataset: Dataset) -> Histograms:
        """The histograms of all the rows."""
        if (
            isinstance(self.candidates, PartitionedThresholds)
            and self.candidates.rows.dataset is dataset
        ):
            return self._count_partitioned(self.candidates)
        return dataset.map_reduce(self.count, self.add)

    @property
    def _totals_name(self) -> Hashable:
        """All that `count_by_stratum` depends on, beside the rows and their model."""
        # A decision with arrays has no hash. Its bound method has one: that of its identity.
        baseline = None if self.baseline is None else self.baseline.actions
        return tuple(self.stratum_counts), tuple(map(tuple, self.sums.values())), baseline

    def _counts_bare_rows(self, rows: "PartitionedRows") -> bool:
        """Whether each row adds just 1 to the histogram of its class."""
        is_by_class_alone = all(key == HistogramKey(None, key.truth) for key in self.stratum_counts)
        is_only_rows = all(names == [Sum.ROWS] for names in self.sums.values())
        return is_by_class_alone and is_only_rows and not rows.dataset.policy.columns.count

    def _total_of(self, rows: "PartitionedRows", range_numbers: range) -> Histograms:
        """The sums of some ranges' rows by stratum. Only a bare count of rows needs no pass."""
        if self._counts_bare_rows(rows):
            return {
                key: histogram_of_count(rows.count(range_numbers, key.truth))
                for key in self.stratum_counts
            }
        empty = dict.fromkeys(self.stratum_counts, SparseHistogram())
        totals = rows.totals(self._totals_name, self.count_by_stratum, self.add, empty)
        return reduce(self.add, (totals[number] for number in range_numbers), empty)

    def _count_partitioned(self, thresholds: PartitionedThresholds) -> Histograms:
        """Only the ranges that the thresholds divide are read. Of the others, totals are enough."""
        rows = thresholds.rows
        empty = dict.fromkeys(self.stratum_counts, SparseHistogram())
        histograms = reduce(self.add, rows.map(thresholds.range_numbers, self.count), empty)
        for first_to_flag, range_numbers in thresholds.undivided_ranges():
            for key, by_stratum in self._total_of(rows, range_numbers).items():
                if not by_stratum.parts:
                    continue
                sums = by_stratum.merged()
                if not key.is_undecided:
                    sums = sums_at_candidate(
                        sums, self.stratum_counts[key], thresholds, first_to_flag=first_to_flag
                    )
                histograms[key] = SparseHistogram((*histograms[key].parts, sums))
        return histograms
