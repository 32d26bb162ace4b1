"""The rows of one class in one batch, summed by stratum and by the first candidate that flags them.

A row's key is `stratum * bin_count + bin`. The same sums are reached in three ways, since the
quickest depends on how many thresholds there are and on whether the rows carry anything beside
their scores.

With the thresholds 0.8 and 0.3, candidates 0 to 3 flag nothing, from 0.8, from 0.3, and all:

    score  0.9  0.8  0.5  0.3  0.1
    bin      2    3    4    5    6
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalpolicy.arrays import (
    Bools,
    Floats,
    Ints,
    Scores,
    count_up_to,
    filtered,
    nearly_sorting_order,
    smallest_int_type,
)
from evalpolicy.engine.candidates import Candidates, SingleDecision, Thresholds
from evalpolicy.engine.counting.histogram import (
    KeyedSums,
    SparseHistogram,
    sum_sorted,
    sum_unsorted,
)
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.frozen import frozen
from evalpolicy.limits import Limits

_FEW_CANDIDATES = 4
_SAMPLE_STRIDE = 101


def bin_count(candidates: Candidates) -> int:
    """How many bins a stratum has."""
    return 2 * candidates.size


@frozen
class ClassRows:
    """The rows of one class in one batch."""

    outputs: NDArray[Any]
    values: dict[Sum, Floats]
    """What each row adds to each sum. `Sum.ROWS` is left out where that is always 1."""
    strata: Ints | None = None
    """None if there is only one."""
    stratum_count: int = 1

    def in_order(self, order: Ints) -> "ClassRows":
        """The same rows in another order."""
        return self._with_columns(lambda column: column.take(order))

    def filter(self, keep: Bools) -> "ClassRows":
        """The rows where `keep` is true."""
        return self._with_columns(lambda column: filtered(column, keep))

    def _with_columns(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> "ClassRows":
        values = {name: change(column) for name, column in self.values.items()}
        strata = None if self.strata is None else change(self.strata)
        return ClassRows(change(self.outputs), values, strata, self.stratum_count)

    def keys(self, candidates: SingleDecision | Thresholds) -> Ints:
        """Each row's key."""
        bins = candidates.bins(self.outputs)
        if self.strata is None:
            return bins
        keys = self.strata.astype(smallest_int_type(self.stratum_count * bin_count(candidates)))
        keys *= bin_count(candidates)
        keys += bins
        return keys


def _sum_in_any_order(rows: ClassRows, candidates: SingleDecision | Thresholds) -> KeyedSums:
    return sum_unsorted(
        rows.keys(candidates), rows.values, rows.stratum_count * bin_count(candidates)
    )


def _count_bare_scores(scores: Scores, thresholds: Thresholds) -> KeyedSums:
    """Scores that carry nothing else can simply be sorted."""
    # Never in place: even an array that can be written to may be the batch's own memory.
    ordered = np.sort(scores)
    ascending = thresholds.ascending
    if 2 * len(ascending) >= len(ordered):
        return sum_sorted(thresholds.bins(ordered)[::-1], {})
    # With fewer thresholds than rows, it is quicker to look the thresholds up among the rows.
    at_or_below = count_up_to(ordered, ascending)
    has_ties = (ordered.take(at_or_below - 1) == ascending).nonzero()[0]
    ties = at_or_below[has_ties] - ordered.searchsorted(ascending[has_ties])

    # These two views of the bins run from the lowest scores up.
    counts = np.zeros(bin_count(thresholds))
    between_thresholds = counts[2::2][::-1]
    on_thresholds = counts[3:-1:2][::-1]
    between_thresholds[0] = at_or_below[0]
    np.subtract(at_or_below[1:], at_or_below[:-1], out=between_thresholds[1:-1])
    between_thresholds[-1] = len(ordered) - at_or_below[-1]
    between_thresholds[has_ties] -= ties
    on_thresholds[has_ties] = ties
    return KeyedSums(np.arange(len(counts), dtype=np.int32), {Sum.ROWS: counts})


def _sum_in_score_order(rows: ClassRows, thresholds: Thresholds) -> KeyedSums:
    """Looking scores up among many thresholds stays in the cache if they come nearly sorted."""
    rows = rows.in_order(nearly_sorting_order(rows.outputs))
    keys = rows.keys(thresholds)
    if rows.strata is None and (keys[1:] <= keys[:-1]).all():
        return sum_sorted(keys[::-1], {name: column[::-1] for name, column in rows.values.items()})
    return sum_unsorted(keys, rows.values, rows.stratum_count * bin_count(thresholds))


def _sum_by_key(
    rows: ClassRows, candidates: SingleDecision | Thresholds, limits: Limits
) -> KeyedSums:
    if isinstance(candidates, SingleDecision) or candidates.size <= _FEW_CANDIDATES:
        return _sum_in_any_order(rows, candidates)
    if not rows.values and rows.strata is None:
        return _count_bare_scores(rows.outputs, candidates)
    if len(candidates.ascending) <= limits.unsorted_thresholds:
        return _sum_in_any_order(rows, candidates)
    return _sum_in_score_order(rows, candidates)


def _many_lie_beyond(rows: ClassRows, thresholds: Thresholds, limits: Limits) -> bool:
    """Whether thresholds are many, yet leave out enough rows to repay setting those aside."""
    fewest = limits.unsorted_thresholds
    if not rows.values and rows.strata is None:
        # Bare scores are sorted quickly. It is looking each one up that is slow.
        fewest = max(fewest, len(rows.outputs))
    if len(thresholds.ascending) <= fewest:
        return False
    sample = rows.outputs[::_SAMPLE_STRIDE]
    is_beyond = (sample > thresholds.ascending[-1]) | (sample < thresholds.ascending[0])
    return bool(is_beyond.mean() > 1 / 4)


def _key_type(stratum_count: int, thresholds: Thresholds) -> np.dtype[Any]:
    return np.promote_types(smallest_int_type(stratum_count * bin_count(thresholds)), np.int32)


def sums_at_candidate(
    by_stratum: KeyedSums, stratum_count: int, thresholds: Thresholds, *, first_to_flag: int
) -> KeyedSums:
    """The sums of rows that one candidate is the first to flag: from strata to keys."""
    strata = by_stratum.keys.astype(_key_type(stratum_count, thresholds))
    return KeyedSums(strata * bin_count(thresholds) + 2 * first_to_flag, by_stratum.sums)


def _sum_by_stratum(rows: ClassRows) -> KeyedSums:
    strata = np.zeros(len(rows.outputs), np.int8) if rows.strata is None else rows.strata
    return sum_unsorted(strata, rows.values, rows.stratum_count)


def histogram_of(
    rows: ClassRows, candidates: SingleDecision | Thresholds, limits: Limits
) -> SparseHistogram:
    """The sums of some rows, by key."""
    if not len(rows.outputs):
        return SparseHistogram()
    if not (isinstance(candidates, Thresholds) and _many_lie_beyond(rows, candidates, limits)):
        return SparseHistogram((_sum_by_key(rows, candidates, limits),))
    # Rows above or below all the thresholds fill two bins, so they need no sorting.
    is_above = rows.outputs > candidates.ascending[-1]
    is_below = rows.outputs < candidates.ascending[0]
    parts = list(histogram_of(rows.filter(~(is_above | is_below)), candidates, limits).parts)
    for first_to_flag, is_beyond in ((1, is_above), (candidates.size - 1, is_below)):
        if is_beyond.any():
            by_stratum = _sum_by_stratum(rows.filter(is_beyond))
            parts.append(
                sums_at_candidate(
                    by_stratum, rows.stratum_count, candidates, first_to_flag=first_to_flag
                )
            )
    return SparseHistogram(tuple(parts))


def histogram_of_ties(counts: Floats, thresholds: Thresholds) -> SparseHistogram:
    """That of rows which lie exactly on the lowest thresholds, given how many do on each."""
    first_candidate = thresholds.size - 1 - len(counts)
    key_type = _key_type(1, thresholds)
    keys = np.arange(2 * first_candidate + 1, bin_count(thresholds) - 1, 2, dtype=key_type)
    return SparseHistogram((KeyedSums(keys, {Sum.ROWS: counts[::-1]}),))


def histogram_of_strata(rows: ClassRows) -> SparseHistogram:
    """The sums of some rows, by stratum alone."""
    return SparseHistogram((_sum_by_stratum(rows),))


def histogram_of_count(row_count: int) -> SparseHistogram:
    """The same for so many rows of one stratum, which each add only 1."""
    if not row_count:
        return SparseHistogram()
    sums = {Sum.ROWS: np.array([row_count], np.float64)}
    return SparseHistogram((KeyedSums(np.zeros(1, np.int64), sums),))
