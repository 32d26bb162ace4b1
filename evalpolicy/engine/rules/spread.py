"""The gap and the ratio between the groups of a rule."""

import math

import numpy as np

from evalpolicy.arrays import Bools, Floats
from evalpolicy.compare import without_rounding_error
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.policy import Measure


def spread_between(
    measure: Measure, index: TableIndex, skipped: Bools, *, lows: Floats, highs: Floats
) -> Floats:
    """At each candidate, the gap or ratio between the least of `lows` and the greatest of `highs`.

    It is undefined if any group that is not skipped is, or if fewer than two are left.
    """
    if np.count_nonzero(~skipped) < 2:
        return np.full(index.candidate_count, math.nan)
    compared = ~skipped[index.group]
    low = index.least_of_groups(np.where(compared, lows, math.nan))
    high = index.greatest_of_groups(np.where(compared, highs, math.nan))
    undefined = index.any_group(compared & np.isnan(lows))
    if measure.spread == "ratio":
        undefined |= (low < 0) | ~(high > 0)
        return np.minimum(low / np.where(undefined, math.nan, high), 1)
    gap = np.maximum(high - low, 0)
    if measure.unit == "money":
        gap = without_rounding_error(gap, np.abs(high))
    return np.where(undefined, math.nan, gap)


def spread_of(measure: Measure, index: TableIndex, skipped: Bools, values: Floats) -> Floats:
    """At each candidate, the gap or ratio of the groups' values."""
    return spread_between(measure, index, skipped, lows=values, highs=values)
