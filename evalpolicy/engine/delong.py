"""DeLong's variance of an AUC.

A row's placement is the share of the other class that it is ranked rightly against, with ties
counting half. The placements of either class average to the AUC, and their spread gives its
variance.
"""

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Floats, Ints
from evalpolicy.data.groups import Groups
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.table import ConfusionTable, Query
from evalpolicy.frozen import frozen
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
    [
        _OF_A_POSITIVE,
        _positives_above / _positives,
        (_tp - _tied_positives / 2) / _positives,
        _tp / _positives,
    ]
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
    """One model's placements in one slice, by the entries of a table of its curve."""

    index: TableIndex
    of_positive: Floats
    """That of a positive at the entry's threshold."""
    of_negative_above: Floats
    """That of a negative just above it."""
    of_tied_negative: Floats
    of_negative_below: Floats
    """That of a negative below it, which has no entry of its own."""

    @staticmethod
    def along(table: ConfusionTable) -> "Placements":
        """From a table that has an entry at the score of every positive that is to be placed."""
        return Placements(table.index, *table.select(_PLACEMENTS))

    def of_rows(self, bins: Ints, group: Ints, is_positive: Bools) -> Floats:
        """Each row's placement, from its bin among the table's candidates."""
        index = self.index
        candidate: Ints = bins >> 1
        entry = candidate
        if index.group_count > 1 or not index.is_dense:
            entry = index.entries(group, candidate)
        of_negative = np.where(
            bins & 1, self.of_tied_negative[entry], self.of_negative_above[entry]
        )
        if not index.is_dense:
            is_below = index.candidate[entry] < candidate
            of_negative = np.where(is_below, self.of_negative_below[entry], of_negative)
        return np.asarray(np.where(is_positive, self.of_positive[entry], of_negative))
