"""DeLong's variance of an AUC, and of the difference between two models' AUCs on the same rows.

A row's placement is the share of the other class that it is ranked rightly against, with ties
counting half. The placements of either class average to the AUC, and their spread gives its
variance.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Floats, Ints, add_each
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.groups import Groups
from evalpolicy.engine.candidates import Candidates, bins_of_rows
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.table import ConfusionTable, Query
from evalpolicy.frozen import frozen
from evalpolicy.policy import Slice
from evalpolicy.policy.task import Class
from evalpolicy.stats.auc import placement_variance

_tp = pl.col("tp")
_tn = pl.col("tn")
_tied_positives = pl.col("at_pos")
_tied_negatives = pl.col("at_neg")
_positives = pl.col("positives")
_negatives = pl.col("negatives")
_positives_above = _tp - _tied_positives

_OF_A_POSITIVE = (_tn + _tied_negatives / 2) / _negatives
_PLACEMENTS = Query.of(
    [_OF_A_POSITIVE, _positives_above / _positives, (_tp - _tied_positives / 2) / _positives]
)

# Each threshold adds to the squared placement of the negatives at it and of those below it.
_added_at = (_positives_above + _tied_positives / 2) ** 2 - _positives_above**2
_added_below = _tp**2 - _positives_above**2
SQUARED_PLACEMENTS = [
    _tied_positives / _positives * _OF_A_POSITIVE**2,
    (_tied_negatives * _added_at + _tn * _added_below) / _negatives / _positives**2,
]
"""Terms whose sums along a curve are the mean squared placement of the positives, and of the
negatives.
"""


def auc_variance(
    of_positives: Floats, of_negatives: Floats, mean: Floats, groups: Groups
) -> Floats:
    """Each group's variance, from the mean squared placement of each class and the mean placement."""
    from_positives = placement_variance(of_positives, mean, groups.rows[Class.POSITIVE])
    from_negatives = placement_variance(of_negatives, mean, groups.rows[Class.NEGATIVE])
    return from_positives + from_negatives


@frozen
class Placements:
    """One model's placements in one slice, by the entry of its curve that first flags a row."""

    thresholds: Candidates
    index: TableIndex
    of_positive: Floats
    of_negative: Floats
    of_tied_negative: Floats

    @staticmethod
    def along(thresholds: Candidates, table: ConfusionTable) -> "Placements":
        """From a table at thresholds that include every positive's score."""
        return Placements(thresholds, table.index, *table.select(_PLACEMENTS))

    def of_rows(self, batch: Batch, group: Ints, is_positive: Bools) -> Floats:
        """Each row's placement."""
        bins = bins_of_rows(self.thresholds, batch)
        entry: Ints = bins >> 1
        if self.index.group_count > 1 or not self.index.is_dense:
            entry = self.index.entries(group, entry)
        of_negative = np.where(bins & 1, self.of_tied_negative[entry], self.of_negative[entry])
        return np.asarray(np.where(is_positive, self.of_positive[entry], of_negative))


@frozen
class PairedPlacements:
    """The two models' placements in one slice."""

    groups: Groups
    judged: Placements
    baseline: Placements

    def squared_differences(self, batch: Batch) -> Floats:
        """Their sums, by class and group."""
        group = self.groups.of_rows(batch)
        if group.max() < 0:
            return np.zeros((len(Class), self.groups.count))
        if group.min() < 0:
            batch = batch.filter(pl.Series(group >= 0))
            group = group[group >= 0]
        is_positive = batch.is_of_class(Class.POSITIVE).to_numpy()
        squares = (
            self.judged.of_rows(batch, group, is_positive)
            - self.baseline.of_rows(batch, group, is_positive)
        ) ** 2
        if batch.count is not None:
            squares *= batch.count.to_numpy()
        sums = np.bincount(self.groups.count * is_positive + group, squares, 2 * self.groups.count)
        return sums.astype(np.float64).reshape(2, -1)


def _squared_differences(pairs: list[PairedPlacements], batch: Batch) -> list[Floats]:
    return [pair.squared_differences(batch) for pair in pairs]


def paired_auc_variance(
    dataset: Dataset, pairs: Mapping[Slice, PairedPlacements], differences: Mapping[Slice, Floats]
) -> dict[Slice, Floats]:
    """The variance of each slice's difference in AUC between the judged model and the baseline, in
    one pass.
    """
    sums = dataset.map_reduce(partial(_squared_differences, list(pairs.values())), add_each)
    variances = {}
    for row_slice, by_class in zip(pairs, sums, strict=True):
        groups = dataset.groups[row_slice]
        means = by_class / np.maximum(groups.rows, 1)
        variances[row_slice] = auc_variance(
            means[Class.POSITIVE], means[Class.NEGATIVE], differences[row_slice], groups
        )
    return variances
