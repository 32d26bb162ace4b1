"""Bounds on a proportion, from independent, weighted or clustered trials."""

import math
from collections.abc import Callable

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints
from evalpolicy.compare import Operator, is_floor, meets
from evalpolicy.frozen import frozen

_TINY = 1e-300
_LARGEST_SAMPLE = 2**50
_SKEW_ALLOWANCE = 0.25
"""The power of the weights' design effect by which the effective size shrinks further.

It was set by simulation.
"""
_CLUSTER_ALLOWANCE = 0.12
"""The same for the clusters' design effect."""


def clopper_pearson(successes: Floats, trials: Floats, alpha: float, *, lower: bool) -> Floats:
    """The exact bound on a proportion. It is NaN with no trials."""
    from scipy.special import betaincinv

    if not lower:
        return 1 - clopper_pearson(trials - successes, trials, alpha, lower=True)
    bound = betaincinv(np.maximum(successes, _TINY), np.maximum(trials - successes, 0) + 1, alpha)
    bound = np.where(successes > 0, bound, 0.0)
    return np.where(trials > 0, bound, math.nan)


def unseen_share(units: Floats, alpha: float) -> Floats:
    """The largest share of cases that so many independent units could all have missed."""
    with np.errstate(divide="ignore"):
        return 1 - alpha ** (1 / units)


@frozen
class EffectiveTrials:
    """A proportion as so many independent trials."""

    successes: Floats
    trials: Floats
    units: Floats | None = None
    """With weights or clusters: how many trials a sample with no errors would count as."""

    def bound(self, alpha: float, *, lower: bool, only: Bools | None = None) -> Floats:
        """The bound on each proportion.

        It is slow, so `only` can leave those that do not matter as NaN.
        """
        if only is not None:
            bounds = np.full(len(self.trials), math.nan)
            bounds[only] = self.take(only).bound(alpha, lower=lower)
            return bounds
        exact = clopper_pearson(self.successes, self.trials, alpha, lower=lower)
        if self.units is None:
            return exact
        # The variance cannot show whole clusters, or heavy rows, that are all wrong and were not
        # drawn.
        proportion = self.successes / np.where(self.trials > 0, self.trials, math.nan)
        unseen = unseen_share(self.units, alpha)
        if lower:
            return np.minimum(exact, proportion * (1 - unseen))
        return np.maximum(exact, proportion + (1 - proportion) * unseen)

    def behind_bound(self, alpha: float, *, lower: bool) -> "EffectiveTrials":
        """The independent trials that a bound rests on: the units themselves, where they are what
        holds it back.
        """
        if self.units is None:
            return self
        exact = clopper_pearson(self.successes, self.trials, alpha, lower=lower)
        held_back = self.bound(alpha, lower=lower) != exact
        trials = np.where(held_back, np.minimum(self.units, self.trials), self.trials)
        return EffectiveTrials(self.successes * trials / np.maximum(self.trials, _TINY), trials)

    def take(self, which: Bools | Ints) -> "EffectiveTrials":
        """Some of the proportions."""
        if self.units is None:
            return EffectiveTrials(self.successes[which], self.trials[which])
        return EffectiveTrials(self.successes[which], self.trials[which], self.units[which])


@frozen
class UnitMoments:
    """Sums over the independent units of a sample, rows or clusters, each with k successes in n
    trials by weight.
    """

    k_squared: Floats
    k_times_n: Floats
    n_squared: Floats
    units: Floats


def korn_graubard(
    successes: Floats,
    trials: Floats,
    *,
    rows: Floats,
    of_rows: UnitMoments,
    of_units: UnitMoments,
    alpha: float,
) -> EffectiveTrials:
    """A weighted or clustered proportion, at Korn and Graubard's effective sample size.

    `of_rows` takes each row as a unit. `of_units` takes each cluster as one, and is the same if
    there are none.
    """
    from scipy.special import stdtrit

    units = of_units.units
    cluster_allowance = np.where((units > 1) & (units < rows), _CLUSTER_ALLOWANCE, 0)
    with np.errstate(all="ignore"):
        p = successes / trials
        variance = (
            of_units.k_squared - 2 * p * of_units.k_times_n + p * p * of_units.n_squared
        ) / (trials * trials)
        kish_rows = trials * trials / of_rows.n_squared
        kish_units = np.minimum(trials * trials / of_units.n_squared, units)

        t_ratio = stdtrit(rows - 1, alpha) / stdtrit(units - 1, alpha)
        few_units = t_ratio**2 * (units - 1) / units * rows / (rows - 1)
        size = np.where(variance > 0, p * (1 - p) / variance, math.inf) * few_units
        size = np.where(units > 1, np.fmin(size, kish_rows), np.minimum(units, 1))
        # A sample that lacks its share of the bad clusters shows too small a variance as well.
        size = size * (size / kish_rows) ** cluster_allowance
        # Unequal weights skew the estimate as well as spreading it, which that size does not allow
        # for.
        size = size * (kish_rows / rows) ** _SKEW_ALLOWANCE
    # A sample that is all right or all wrong has no variance to go by.
    size = np.where((p > 0) & (p < 1), size, kish_units)
    return EffectiveTrials(np.nan_to_num(p * size), np.nan_to_num(size), np.nan_to_num(kish_units))


def paired_difference_bound(
    gained: Floats, lost: Floats, *, trials: Floats, alpha: float, lower: bool
) -> Floats:
    """The bound on how far one model's proportion exceeds another's, from the trials on which they
    differ.
    """
    gain = clopper_pearson(gained, trials, alpha / 2, lower=lower)
    loss = clopper_pearson(lost, trials, alpha / 2, lower=not lower)
    return gain - loss


def _fewest_that_pass(
    successes_in: Callable[[int], float],
    *,
    start: float,
    alpha: float,
    operator: Operator,
    limit: float,
) -> int | None:
    """The fewest trials from `start` on whose bound meets a limit. None if no number would."""
    floor = is_floor(operator)

    def passes(size: int) -> bool:
        successes = np.array(successes_in(size))
        bound = clopper_pearson(successes, np.array(float(size)), alpha, lower=floor)
        return bool(meets(bound, operator, limit))

    too_few = enough = math.ceil(start)
    while not passes(enough):
        too_few = enough
        enough *= 2
        if enough > _LARGEST_SAMPLE or limit == int(floor):
            return None
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if passes(middle):
            enough = middle
        else:
            too_few = middle
    return enough


def sample_needed(
    successes: float, trials: float, *, alpha: float, operator: Operator, limit: float
) -> int | None:
    """The fewest trials at which the errors seen so far would pass. None if no number would."""

    def successes_in(size: int) -> float:
        # Under a floor every further trial must be a success, and under a ceiling none may be.
        if is_floor(operator):
            return size - (trials - successes)
        return successes

    if not trials > 0:
        return None
    return _fewest_that_pass(
        successes_in, start=trials, alpha=alpha, operator=operator, limit=limit
    )


def sample_needed_at_rate(
    rate: float, trials: float, *, alpha: float, operator: Operator, limit: float
) -> int | None:
    """The fewest trials that would pass if the proportion stayed as it is. None if no number
    would.
    """
    if math.isclose(rate, limit) or not meets(rate, operator, limit):
        return None
    return _fewest_that_pass(
        lambda size: rate * size, start=trials, alpha=alpha, operator=operator, limit=limit
    )
