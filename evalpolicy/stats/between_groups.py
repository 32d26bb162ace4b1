"""Bounds on the gap and the ratio between the proportions of independent groups.

Each pair of groups is bounded from its two exact intervals, by the method of variance estimates
recovery (MOVER). The truly furthest pair is one of them, so the end that says how far apart the
groups can be needs no allowance for their number. The end that says how far apart they must be
could be set by any pair, so it divides the error rate among the ordered pairs.
"""

import math
from collections.abc import Callable

import numpy as np

from evalpolicy.arrays import Floats, Ints
from evalpolicy.frozen import frozen
from evalpolicy.stats.proportions import EffectiveTrials

_SHARE_OF_ALPHA = 0.85
"""Of the error rate, for each group's ends. It was set by exact enumeration of two groups."""
_LARGEST_RECOVERED_GAP = 0.5
"""Past it the two groups are skewed the same way, and MOVER's upper end is too low."""
_FEWEST_RECOVERED_SUCCESSES = 10
"""With fewer in the divisor of one pair's ratio, MOVER's lower end is too high."""


def holds_at(alpha: float) -> bool:
    """Whether these bounds keep an error rate.

    Below 5% they do not, where one group is tiny: at 1% they are wrong up to 1.9% of the time.
    """
    return round(alpha, 9) >= 0.05


@frozen
class _Ends:
    """Some groups' proportions, each with one end of its interval."""

    proportion: Floats
    end: Floats

    @staticmethod
    def of(trials: EffectiveTrials, alpha: float, *, lower: bool) -> "_Ends":
        end = trials.bound(alpha * _SHARE_OF_ALPHA, lower=lower)
        return _Ends(trials.successes / trials.trials, end)

    @property
    def margin(self) -> Floats:
        return np.abs(self.end - self.proportion)

    def take(self, groups: Ints) -> "_Ends":
        return _Ends(self.proportion[groups], self.end[groups])

    def outermost(self, *, highest: bool) -> Ints:
        """The first two Pareto layers. Each group left out is matched in both figures by two."""
        sign = 1 if highest else -1
        remaining = np.lexsort((-sign * self.end, -sign * self.proportion))
        layers = []
        for _ in range(2):
            ends = sign * self.end[remaining]
            best_before = np.maximum.accumulate(np.append(-math.inf, ends))[:-1]
            layers.append(remaining[ends > best_before])
            remaining = remaining[ends <= best_before]
        return np.concatenate(layers)


def _largest_over_pairs(
    of_pair: Callable[[_Ends, _Ends], Floats], high: _Ends, low: _Ends
) -> float:
    """The largest value for two different groups, of a function that rises with the figures of the
    first and falls with those of the second.
    """
    lowest = low.outermost(highest=False)
    largest = -math.inf
    for group in high.outermost(highest=True):
        values = of_pair(high.take(group), low.take(lowest[lowest != group]))
        largest = max(largest, float(values.max()))
    return largest


def _difference_at_most(high: _Ends, low: _Ends) -> Floats:
    return high.proportion - low.proportion + np.hypot(high.margin, low.margin)


def _difference_at_least(high: _Ends, low: _Ends) -> Floats:
    return high.proportion - low.proportion - np.hypot(high.margin, low.margin)


def _quotient_at_least(numerator: _Ends, denominator: _Ends) -> Floats:
    """The quotient q at which the lower bound on numerator - q * denominator is zero."""
    product = numerator.proportion * denominator.proportion
    above = numerator.proportion**2 - numerator.margin**2
    below = denominator.proportion**2 - denominator.margin**2
    divisor = product + np.sqrt(np.maximum(product**2 - above * below, 0))
    return np.asarray(above / np.where(above > 0, divisor, math.inf))


def _ordered_pairs(trials: EffectiveTrials) -> int:
    return math.perm(len(trials.trials), 2)


def gap_bound(trials: EffectiveTrials, alpha: float, *, lower: bool) -> float:
    """The bound on the highest proportion minus the lowest, of two or more groups with trials."""
    if lower:
        alpha /= _ordered_pairs(trials)
    high = _Ends.of(trials, alpha, lower=lower)
    low = _Ends.of(trials, alpha, lower=not lower)
    if lower:
        return max(_largest_over_pairs(_difference_at_least, high, low), 0.0)
    gap = _largest_over_pairs(_difference_at_most, high, low)
    if gap <= _LARGEST_RECOVERED_GAP:
        return gap
    highest = trials.bound(alpha / 2, lower=False).max()
    lowest = trials.bound(alpha / 2, lower=True).min()
    return float(highest - lowest)


def ratio_bound(trials: EffectiveTrials, alpha: float, *, lower: bool) -> float:
    """The bound on the lowest proportion over the highest, of two or more groups with trials."""
    if not lower:
        alpha /= _ordered_pairs(trials)
    high = _Ends.of(trials, alpha, lower=not lower)
    low = _Ends.of(trials, alpha, lower=lower)
    if not lower:
        return 1 / max(_largest_over_pairs(_quotient_at_least, high, low), 1.0)

    def negated(high: _Ends, low: _Ends) -> Floats:
        return -_quotient_at_least(low, high)

    return -_largest_over_pairs(negated, high, low)


def _difference_bounds(
    first: EffectiveTrials, second: EffectiveTrials, alpha: float, *, lower: bool
) -> Floats:
    """The bounds on first - second that hold however the two depend on each other."""
    return first.bound(alpha / 2, lower=lower) - second.bound(alpha / 2, lower=not lower)


def pair_gap_bounds(
    first: EffectiveTrials, second: EffectiveTrials, alpha: float, *, lower: bool, independent: bool
) -> Floats:
    """For each of some pairs of groups, the bound on their absolute difference.

    Unless they are `independent`, and `holds_at` the error rate, it comes from their exact ends.
    """
    if lower:
        # Either group could be the higher.
        alpha /= 2
    orders = ((first, second), (second, first))
    exact = np.maximum(*(_difference_bounds(high, low, alpha, lower=lower) for high, low in orders))
    if not independent:
        return np.asarray(np.maximum(exact, 0))
    of_pair = _difference_at_least if lower else _difference_at_most
    recovered = np.zeros(len(exact))
    for high, low in orders:
        difference = of_pair(
            _Ends.of(high, alpha, lower=lower), _Ends.of(low, alpha, lower=not lower)
        )
        recovered = np.maximum(recovered, difference)
    if lower:
        return recovered
    return np.where(recovered <= _LARGEST_RECOVERED_GAP, recovered, exact)


def pair_ratio_bounds(
    first: EffectiveTrials, second: EffectiveTrials, alpha: float, *, lower: bool, independent: bool
) -> Floats:
    """The same for the first's proportion over the second's. An upper end of infinity is NaN."""
    if not lower:
        inverse = pair_ratio_bounds(second, first, alpha, lower=True, independent=independent)
        return 1 / np.where(inverse > 0, inverse, math.nan)
    exact = first.bound(alpha / 2, lower=True) / second.bound(alpha / 2, lower=False)
    if not independent:
        return exact
    recovered = _quotient_at_least(
        _Ends.of(first, alpha, lower=True), _Ends.of(second, alpha, lower=False)
    )
    return np.where(second.successes >= _FEWEST_RECOVERED_SUCCESSES, recovered, exact)
