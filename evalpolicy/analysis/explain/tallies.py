"""Rows and errors by the bins of one feature or two, and the conditions that they favour most.

A tally's first axis holds the rows, the errors, and the errors that their strata would lead one to
expect. Its other axes are the features' bins.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from evalpolicy.analysis.explain.coded import CodedRows
from evalpolicy.analysis.explain.features import FEWEST_ROWS
from evalpolicy.arrays import Bools, Floats, Ints

ROWS, ERRORS, EXPECTED = range(3)


def tally(
    rows: CodedRows, features: Sequence[tuple[int, ...]], sizes: Sequence[int], rates: Floats
) -> list[Floats]:
    """A tally for each of some features or pairs. `sizes` counts their bins. `rates` is by stratum."""
    expected = None
    if len(rates) > 1:
        expected = rates[rows.stratum] * (1 if rows.counts is None else rows.counts)
    # One count of each bin's right and wrong rows gives both the rows and the errors.
    with_outcome = cache(lambda number: 2 * rows.bins[number].astype(np.intp) + rows.is_wrong)
    tallies = []
    for numbers in features:
        shape = [sizes[number] for number in numbers]
        keys = with_outcome(numbers[-1])
        if len(numbers) > 1:
            keys = keys + rows.bins[numbers[0]] * np.intp(2 * shape[-1])
        size = 2 * math.prod(shape)
        by_outcome = np.bincount(keys, rows.counts, size).reshape(*shape, 2)
        found = np.empty((3, *shape))
        found[ROWS] = by_outcome.sum(axis=-1)
        found[ERRORS] = by_outcome[..., 1]
        found[EXPECTED] = found[ROWS] * rates[0]
        if expected is not None:
            found[EXPECTED] = np.bincount(keys, expected, size).reshape(*shape, 2).sum(axis=-1)
        tallies.append(found)
    return tallies


def sum_runs(found: Floats, runs: Ints, axis: int) -> Floats:
    """A tally with an axis of bins turned into one of runs, which are by start and stop."""
    nothing = np.zeros_like(found.take([0], axis=axis))
    running = np.concatenate([nothing, found], axis=axis).cumsum(axis=axis)
    return np.asarray(running.take(runs[1], axis=axis) - running.take(runs[0], axis=axis))


def can_be_tried(inside: Floats, total: Floats) -> Bools:
    """Whether each of some segments has enough rows, and leaves enough."""
    return np.asarray((inside[ROWS] >= FEWEST_ROWS) & (total[ROWS] - inside[ROWS] >= FEWEST_ROWS))


def _log_ratio(rows: Floats, errors: Floats, expected: Floats) -> Floats:
    from scipy.special import rel_entr

    expected = np.clip(expected, 1e-9, rows - 1e-9)
    return np.asarray(rel_entr(errors, expected) + rel_entr(rows - errors, rows - expected))


def strengths(inside: Floats, total: Floats) -> Floats:
    """The log likelihood ratio for each of some segments having a higher error rate than the rest.

    It is 0 for one that cannot be tried, or has no more errors than expected.
    """
    # Taking out a segment leaves fewer errors than the strata's rates expect.
    expected = inside[EXPECTED] * total[ERRORS] / max(total[EXPECTED], 1e-9)
    is_worse = can_be_tried(inside, total) & (inside[ERRORS] > expected)
    rows, errors, expected = (each[is_worse] for each in (inside[ROWS], inside[ERRORS], expected))
    found = np.zeros(is_worse.shape)
    found[is_worse] = _log_ratio(rows, errors, expected) + _log_ratio(
        total[ROWS] - rows, total[ERRORS] - errors, total[ERRORS] - expected
    )
    return found


def odds_ratio(inside: Floats, total: Floats) -> float:
    """The odds of an error in a segment over those outside it, allowing for what strata explain."""

    def over_expected(counts: Floats) -> float:
        # Half a row keeps the odds finite.
        seen = (counts[ERRORS] + 0.5) / (counts[ROWS] - counts[ERRORS] + 0.5)
        expected = (counts[EXPECTED] + 0.5) / (counts[ROWS] - counts[EXPECTED] + 0.5)
        return float(seen / expected)

    return over_expected(inside) / over_expected(total - inside)
