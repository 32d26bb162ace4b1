"""The exact binomial test of a proportion against a limit, for millions of samples at once."""

import math

import numpy as np

from evalpolicy.arrays import Bools, Floats


def shows_above(successes: Floats, trials: Floats, limit: float, alpha: float) -> Bools:
    """Whether each sample shows the true proportion to lie above a limit.

    That is where Clopper and Pearson's lower bound does, but far quicker to work out.
    """
    from scipy.special import betainc, rel_entr

    shown = np.zeros(len(trials), bool)
    above = np.flatnonzero(successes > limit * trials)
    successes = successes[above]
    failures = trials[above] - successes
    expected = limit * trials[above]
    # Chernoff's bound on the p-value settles all but the samples that lie near the limit.
    divergence = rel_entr(successes, expected) + rel_entr(failures, trials[above] - expected)
    is_shown = divergence >= -math.log(alpha)
    near = np.flatnonzero(~is_shown)
    is_shown[near] = betainc(successes[near], failures[near] + 1, limit) <= alpha
    shown[above] = is_shown
    return shown


def fewest_to_show_above(limit: float, alpha: float) -> float:
    """The fewest trials that can show it, which is when all succeed. It may be infinite."""
    if limit >= 1:
        return math.inf
    if limit <= 0:
        return 1
    return math.ceil(math.log(alpha) / math.log(limit))
