"""The gap, the ratio and the z between the highest and the lowest of a rule's groups."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints
from evalpolicy.compare import gap_between
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.policy import Measure
from evalpolicy.stats.two_sample import pooled_z

_MOST_GROUPS_PAIRED = 30


def spread_between(
    measure: Measure, index: TableIndex, skipped: Bools, *, lows: Floats, highs: Floats
) -> Floats:
    """At each candidate, the gap or ratio between the least of `lows` and the greatest of `highs`.

    It is undefined if any group that is not skipped is, or if fewer than two are left.
    """
    if np.count_nonzero(~skipped) < 2:
        return np.full(index.candidate_count, math.nan)
    is_undefined = np.isnan(lows)
    if skipped.any():
        compared = ~skipped[index.group]
        is_undefined &= compared
        lows = np.where(compared, lows, math.nan)
        highs = np.where(compared, highs, math.nan)
    low = index.least_of_groups(lows)
    high = index.greatest_of_groups(highs)
    undefined = index.any_group(is_undefined)
    if measure.spread == "ratio":
        undefined |= (low < 0) | ~(high > 0)
        return np.minimum(low / np.where(undefined, math.nan, high), 1)
    return np.where(undefined, math.nan, gap_between(low, high, measure.unit))


def _first_entries(index: TableIndex, skipped: Bools, order: Ints) -> Ints:
    """At each candidate, the entry that comes first in some order, of a group that is not skipped."""
    ranks = np.empty(len(order))
    ranks[order] = np.arange(len(order))
    ranks[skipped[index.group]] = math.nan
    first: Ints = order[index.least_of_groups(ranks).astype(np.int64)]
    return first


def extreme_entries(
    index: TableIndex, skipped: Bools, values: Floats, sizes: Floats
) -> tuple[Ints, Ints]:
    """At each candidate, the entries of the lowest and the highest group. Not all may be skipped.

    Of groups that tie it takes the largest, which gives the greatest z.
    """
    lowest = _first_entries(index, skipped, np.lexsort((-sizes, values)))
    highest = _first_entries(index, skipped, np.lexsort((-sizes, -values)))
    return lowest, highest


def _z_of(index: TableIndex, skipped: Bools, values: Floats, sizes: Floats) -> Floats:
    if np.count_nonzero(~skipped) < 2:
        return np.full(index.candidate_count, math.nan)
    low, high = extreme_entries(index, skipped, values, sizes)
    z = pooled_z(values[low], values[high], first_size=sizes[low], second_size=sizes[high])
    return np.where(index.any_group(~skipped[index.group] & np.isnan(values)), math.nan, z)


def z_of_pairs(
    index: TableIndex, skipped: Bools, values: Floats, sizes: Floats
) -> Iterator[tuple[int, int, Floats]]:
    """Each pair of the largest groups, with its z at each candidate. An undefined one is 0."""
    compared = np.flatnonzero(~skipped)
    largest_sizes = np.maximum.reduceat(sizes, index.starts)[compared]
    compared = compared[np.argsort(-largest_sizes, kind="stable")[:_MOST_GROUPS_PAIRED]]
    candidates = np.arange(index.candidate_count)
    for first, second in combinations(sorted(compared.tolist()), 2):
        ours = index.entries(np.full(len(candidates), first), candidates)
        theirs = index.entries(np.full(len(candidates), second), candidates)
        z = pooled_z(
            values[ours], values[theirs], first_size=sizes[ours], second_size=sizes[theirs]
        )
        yield first, second, np.nan_to_num(z)


def spread_of(
    measure: Measure,
    index: TableIndex,
    skipped: Bools,
    values: Floats,
    *,
    sizes: Floats | None = None,
) -> Floats:
    """At each candidate, the spread of the groups' values. `sizes` has the denominators, for z."""
    if measure.spread == "z":
        assert sizes is not None
        return _z_of(index, skipped, values, sizes)
    return spread_between(measure, index, skipped, lows=values, highs=values)
