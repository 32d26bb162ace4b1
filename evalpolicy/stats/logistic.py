"""A logistic regression on one variable with an intercept, in many groups at once.

Newton's method needs only sums over the rows, so the rows may come in any number of parts.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints
from evalpolicy.frozen import frozen

INTERCEPT = 0
SLOPE = 1
"""The rows of an array of coefficients, which has a column for each group."""

_MOST_STEPS = 100
_SMALL_STEP = 1e-7
"""The error that a step leaves is about its square, so one as small as this is the last."""
_LOSS_ROUNDING = 1e-10
_LEAST_OVERLAP = 1e-12
"""Values of x that lie closer than this differ by rounding alone."""


@frozen
class Sample:
    """Some weighted rows, each in one of `group_count` groups."""

    x: Floats
    is_positive: Bools
    weight: Floats
    group: Ints
    group_count: int

    def of_groups(self, values: Floats) -> Floats:
        """Each row's own of some values by group, or the one value that all share."""
        if self.group_count == 1:
            return values
        return values[self.group]

    def sums(self, terms: Sequence[Floats]) -> Floats:
        """The sums of some terms of each row, by term and group."""
        if self.group_count == 1:
            return np.array([[term.sum()] for term in terms])
        return np.array([np.bincount(self.group, term, self.group_count) for term in terms], float)

    def extremes(self) -> Floats:
        """The greatest x and the greatest -x, by class and group. Those of parts join by `maximum`."""
        cell = self.is_positive * self.group_count + self.group
        greatest = np.full((2, 2 * self.group_count), -math.inf)
        np.maximum.at(greatest[0], cell, self.x)
        np.maximum.at(greatest[1], cell, -self.x)
        return greatest.reshape(2, 2, self.group_count)

    def newton_sums(self, coefficients: Floats) -> Floats:
        """By group: the log loss, the two terms of the likelihood's gradient, and the three of its
        information matrix.
        """
        log_odds = self.of_groups(coefficients[SLOPE]) * self.x
        log_odds += self.of_groups(coefficients[INTERCEPT])
        sign = 2.0 * self.is_positive - 1
        against_truth = -sign * log_odds
        # Odds of at most 1 cannot overflow, and keep their digits where a row is all but certain.
        odds = np.exp(-np.abs(log_odds))
        likelier = 1 / (1 + odds)
        loss = self.weight * (np.maximum(against_truth, 0) + np.log1p(odds))
        error = self.weight * sign * likelier * np.maximum(odds, against_truth > 0)
        variance = self.weight * odds * likelier * likelier
        variance_x = variance * self.x
        return self.sums([loss, error, error * self.x, variance, variance_x, variance_x * self.x])


def has_a_fit(extremes: Floats) -> Bools:
    """Whether each class has a row above some row of the other, in each group.

    If not, x is constant or separates the classes, and no finite slope is the likeliest.
    """
    greatest, least_negated = extremes
    return np.asarray((greatest + least_negated[::-1] > _LEAST_OVERLAP).all(axis=0))


def _newton_step(sums: Floats) -> Floats:
    _, error, error_x, variance, variance_x, variance_xx = sums
    mean_x = variance_x / variance
    slope = (error_x - mean_x * error) / (variance_xx - mean_x * variance_x)
    return np.array([error / variance - mean_x * slope, slope])


@np.errstate(all="ignore")
def fit(
    newton_sums: Callable[[Floats], Floats],
    class_weights: Floats,
    *,
    wanted: Bools,
    start: Floats | None = None,
) -> Floats:
    """The likeliest coefficients of the `wanted` groups, and NaN for the others.

    `class_weights` is by class and group. The nearer `start` is, the fewer calls of `newton_sums`
    it takes. A step that raises the loss is halved, so a poor start, or none, costs only time.
    """
    negatives, positives = class_weights
    odds = positives / negatives
    # The fit to beat has no slope. Its loss must keep its digits where one class is very rare.
    best = np.array([np.log(odds), np.zeros(len(odds))])
    least_loss = negatives * np.log1p(odds) + positives * np.log1p(1 / odds)
    trial = best
    if start is not None:
        trial = np.where(np.isnan(start), best, start)

    fitted = np.full(best.shape, math.nan)
    is_open = wanted.copy()
    for _ in range(_MOST_STEPS):
        if not is_open.any():
            break
        sums = newton_sums(np.where(is_open, trial, 0))
        step = _newton_step(sums)
        loss = sums[0]
        is_better = (loss <= least_loss * (1 + _LOSS_ROUNDING)) & np.isfinite(step).all(axis=0)
        is_small = (np.abs(step) <= _SMALL_STEP * np.maximum(np.abs(trial), 1)).all(axis=0)
        is_done = is_open & is_small
        fitted[:, is_done] = (trial + step)[:, is_done]
        is_open &= ~is_done
        best = np.where(is_better, trial, best)
        least_loss = np.where(is_better, loss, least_loss)
        trial = np.where(is_better, trial + step, (best + trial) / 2)
    return fitted
