"""The confusion matrix of one class a row, and the metrics of all of it."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Floats, Ints, smallest_int_type
from evalpolicy.compare import without_rounding_error
from evalpolicy.data.batch import Batch
from evalpolicy.data.class_sizes import check_classes_by_groups
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.counting.histogram import SparseHistogram, sum_unsorted
from evalpolicy.engine.counting.sums import Sum, row_values
from evalpolicy.engine.counting.table import ConfusionTable, Query
from evalpolicy.engine.decisions import ClassDecision
from evalpolicy.frozen import frozen
from evalpolicy.metrics import Counting
from evalpolicy.metrics.classes import CLASS_SUMS
from evalpolicy.policy import Measure, Slice
from evalpolicy.policy.cost_matrix import CostMatrix
from evalpolicy.policy.task import Class, Task

_CLASS_TERMS = Query.of(list(CLASS_SUMS.values()))
_ONLY_ROUNDING = 1e-18


def class_terms(table: ConfusionTable) -> Floats:
    """Each of the `CLASS_SUMS`' terms, at each entry of a table of classes against the rest."""
    return np.array(table.select(_CLASS_TERMS))


def value_of(measure: Measure, columns: Mapping[str, Floats]) -> Floats:
    """A metric of all the classes, from the columns that it reads. NaN stands for undefined."""
    values = pl.DataFrame(dict(columns)).select(measure.expr).to_series().to_numpy()
    return np.asarray(np.clip(values, *measure.metric.range))


@frozen
class ClassMatrix:
    """The cells that have rows, in each group of a slice. Each array has a value for each cell.

    A cell comes once for each of its group's strata. Undecided rows have the answer `class_count`,
    as if it were one more class, which no row truly has.
    """

    group: Ints
    truth: Ints
    said: Ints
    rows: Floats
    weight: Floats
    group_count: int
    class_count: int

    @cached_property
    def is_undecided(self) -> Bools:
        """Whether each cell is of undecided rows."""
        return np.asarray(self.said == self.class_count)

    @cached_property
    def answer_count(self) -> int:
        """The number of classes, and one more if any row is undecided."""
        return self.class_count + int(self.is_undecided.any())

    def counting(self, counting: Counting) -> "ClassMatrix":
        """The same, with the undecided rows counting as wrong or left out."""
        if counting != "left_out":
            return self
        kept = ~self.is_undecided
        return replace(
            self,
            group=self.group[kept],
            truth=self.truth[kept],
            said=self.said[kept],
            rows=self.rows[kept],
            weight=self.weight[kept],
        )

    def undecided_share(self) -> Floats:
        """In each group, that of the rows, or of their weight if that is more."""
        with np.errstate(invalid="ignore"):
            of_rows, of_weight = (
                self.by_group(amounts * self.is_undecided) / self.by_group(amounts)
                for amounts in (self.rows, self.weight)
            )
        return np.fmax(of_rows, of_weight)

    def costs_of_cells(self, costs: CostMatrix) -> Floats:
        """What one row of each cell costs."""
        if_decided = costs.of(self.truth, np.where(self.is_undecided, self.truth, self.said))
        return np.where(self.is_undecided, costs.if_undecided(self.truth), if_decided)

    def by_group(self, values: Floats) -> Floats:
        """Some values of the cells, summed in each group."""
        return np.bincount(self.group, values, self.group_count).astype(np.float64)

    def by_class(self, classes: Ints, values: Floats) -> Floats:
        """The same by group, and by the cell's `truth` or its `said`."""
        keys = self.group * self.answer_count + classes
        sums = np.bincount(keys, values, self.group_count * self.answer_count)
        return sums.astype(np.float64).reshape(self.group_count, self.answer_count)

    @property
    def is_right(self) -> Bools:
        """Whether each cell is on the diagonal."""
        return np.asarray(self.truth == self.said)

    def against_the_rest(self, change: tuple[int, int, int] = (0, 0, 0)) -> ConfusionTable:
        """The weight of `tp`, `fp` and `fn` by group and class, with some more of each in every class.

        Its `tn` is undefined.
        """
        cells = [cell.ravel() + more for cell, more in zip(self._tp_fp_fn, change, strict=True)]
        return ConfusionTable.of_counts([*cells, np.full(len(cells[0]), math.nan)], Task())

    @cached_property
    def _tp_fp_fn(self) -> tuple[Floats, Floats, Floats]:
        wrong = self.weight * ~self.is_right
        tp = self.by_class(self.truth, self.weight * self.is_right)
        return tp, self.by_class(self.said, wrong), self.by_class(self.truth, wrong)

    def _distances(self) -> dict[str, Floats]:
        """The squared distance of answer from label: as seen, and if the two were independent."""
        total = self.by_group(self.weight)
        share = self.weight / total[self.group]
        mean_truth = self.by_group(share * self.truth)
        mean_said = self.by_group(share * self.said)
        by_chance = (mean_truth - mean_said) ** 2
        by_chance += self.by_group(share * (self.truth - mean_truth[self.group]) ** 2)
        by_chance += self.by_group(share * (self.said - mean_said[self.group]) ** 2)
        by_chance[by_chance < _ONLY_ROUNDING] = 0
        seen = self.by_group(share * (self.truth - self.said) ** 2)
        seen[self.by_group(self.rows * self.is_undecided) > 0] = math.nan
        return {"distance": seen, "chance_distance": by_chance}

    def constant_costs(self, costs: CostMatrix) -> Floats:
        """The cost of always giving one answer, by that answer and by group."""
        return costs.expected(self.by_class(self.truth, self.weight).T[: self.class_count])

    def values(self, measure: Measure, costs: CostMatrix | None) -> Floats:
        """A metric of all the classes, in each group."""
        terms = class_terms(self.against_the_rest())
        sums = terms.reshape(len(terms), self.group_count, -1).sum(axis=2)
        columns = dict(zip(CLASS_SUMS, sums, strict=True))
        wanted = measure.expr.meta.root_names()
        if "distance" in wanted:
            columns |= self._distances()
        if costs is not None and "cost" in wanted:
            of_cells = self.weight * self.costs_of_cells(costs)
            gross = self.by_group(np.abs(of_cells))
            columns["cost"] = without_rounding_error(self.by_group(of_cells), gross)
        if costs is not None and "constant_cost" in wanted:
            columns["constant_cost"] = self.constant_costs(costs).min(axis=0)
        return value_of(measure, columns)


def _count_batch(
    decision: ClassDecision,
    class_count: int,
    stratum_counts: Mapping[int | None, int],
    batch: Batch,
) -> list[SparseHistogram]:
    """For each stratification, by `(stratum + 1, truth, said + 1)` as one key."""
    assert batch.classes is not None
    truth = batch.classes.truth.pairs.classes
    said = decision.answers(batch.classes).pairs.classes
    # `UNDECIDED` is -1, so answers are counted from there.
    sizes = (class_count, class_count + 1)
    sums = [Sum.ROWS] if batch.weight is None else [Sum.ROWS, Sum.WEIGHT]
    values = {
        name: each.to_numpy() for name, each in row_values(batch, Class.NEGATIVE, sums).items()
    }
    histograms = []
    for stratification, stratum_count in stratum_counts.items():
        key_count = (stratum_count + 1) * math.prod(sizes)
        keys = np.ones(len(batch), smallest_int_type(key_count))
        if stratification is not None:
            keys += batch.strata[stratification].to_numpy()
        for classes, size in zip((truth, said), sizes, strict=True):
            keys *= size
            keys += classes
        keys += 1
        histograms.append(SparseHistogram((sum_unsorted(keys, values, key_count),)))
    return histograms


def _add(
    pending_entries: int, first: list[SparseHistogram], second: list[SparseHistogram]
) -> list[SparseHistogram]:
    return [ours.plus(theirs, pending_entries) for ours, theirs in zip(first, second, strict=True)]


def count_matrices(
    dataset: Dataset, decision: ClassDecision, slices: Collection[Slice]
) -> dict[Slice, ClassMatrix]:
    """The matrix of each of some slices, in one pass."""
    if not slices:
        return {}
    class_count = len(dataset.policy.classes)
    all_groups = {row_slice: dataset.groups[row_slice] for row_slice in slices}
    stratum_counts = {each.stratification: each.stratum_count for each in all_groups.values()}
    histograms = dataset.map_reduce(
        partial(_count_batch, decision, class_count, stratum_counts),
        partial(_add, dataset.limits.pending_entries),
    )
    cells = {number: each.merged() for number, each in zip(stratum_counts, histograms, strict=True)}
    matrices = {}
    for row_slice, groups in all_groups.items():
        check_classes_by_groups(dataset, row_slice)
        found = cells[groups.stratification]
        stratum, pair = np.divmod(found.keys.astype(np.int64), class_count * (class_count + 1))
        group = groups.of_strata(stratum - 1)
        inside = group >= 0
        truth, said = np.divmod(pair[inside], class_count + 1)
        said = np.where(said > 0, said - 1, class_count)
        rows = found.sums[Sum.ROWS]
        matrices[row_slice] = ClassMatrix(
            group=group[inside],
            truth=truth,
            said=said,
            rows=rows[inside],
            weight=found.sums.get(Sum.WEIGHT, rows)[inside],
            group_count=groups.count,
            class_count=class_count,
        )
    return matrices
