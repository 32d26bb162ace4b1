"""Confidence bounds as arithmetic on counts. `lower` picks the end; each end is wrong at most `alpha` of the time."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from evalpolicy.compare import Floats, Operator, is_floor, meets

_DRAWS = 10_000
_CURVE_DRAWS = 2_000
_MOST_SAMPLE = 2**50


def _special() -> Any:
    import scipy.special

    return scipy.special


def exact_bound(part: Floats, whole: Floats, alpha: float, lower: bool) -> Floats:
    """Clopper-Pearson."""
    if not lower:
        return 1 - exact_bound(whole - part, whole, alpha, True)
    bound = _special().betaincinv(np.maximum(part, 1e-300), np.maximum(whole - part, 0) + 1, alpha)
    return np.where(whole > 0, np.where(part > 0, bound, 0.0), math.nan)


def effective_size(share: Floats, variance: Floats, rows: Floats, units: Floats, most: Floats, alpha: float) -> Floats:
    """Korn and Graubard's sample size, from the variance between independent units, and never above `most`."""
    t = _special().stdtrit
    with np.errstate(all="ignore"):
        few_units = (t(rows - 1, alpha) / t(units - 1, alpha)) ** 2 * (units - 1) / units * rows / (rows - 1)
        size = np.where(variance > 0, share * (1 - share) / variance, math.inf) * few_units
    return np.where(units > 1, np.fmin(size, most), np.minimum(units, 1))


def unseen(units: Floats, alpha: float) -> Floats:
    """The largest share of cases that so many independent units could all have missed."""
    with np.errstate(divide="ignore"):
        return 1 - alpha ** (1 / units)


def sample_needed(part: float, whole: float, alpha: float, operator: Operator, limit: float) -> int | None:
    """The smallest denominator at which the errors seen so far would pass."""
    floor = is_floor(operator)
    errors = whole - part if floor else part

    def passes(size: int) -> bool:
        bound = exact_bound(np.array(size - errors if floor else errors), np.array(float(size)), alpha, floor)
        return bool(meets(bound, operator, limit))

    if not whole > 0:
        return None
    low = high = math.ceil(whole)
    while not passes(high):
        low, high = high, 2 * high
        if high > _MOST_SAMPLE or limit == (1 if floor else 0):
            return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if passes(middle) else (middle, high)
    return high


def _quantile(draws: Floats, alpha: float, lower: bool) -> float:
    """An undefined draw counts against the bound."""
    sign, rank = 1 if lower else -1, max(int(alpha * len(draws)) - 1, 0)
    return sign * float(np.partition(np.fmax(sign * draws, -math.inf), rank)[rank])


@lru_cache(maxsize=256)
def _gammas(cell: int, count: float, draws: int) -> Floats:
    # RandomState's streams are frozen, so a record is reproduced under any later NumPy.
    return np.random.RandomState(cell).standard_gamma(count, draws)


def cells_bound(
    cells: tuple[float, ...], metric: Callable[[list[Floats]], Floats], alpha: float, lower: bool, adverse: bool
) -> float:
    """Dirichlet draws of tp, fp, fn and tn, with one more row in each wrong cell if `adverse`, else each right."""
    extra = (0, 1, 1, 0) if adverse else (1, 0, 0, 1)
    draws = max(_DRAWS, round(50 / alpha))
    gammas = [_gammas(cell, count + more, draws) for cell, (count, more) in enumerate(zip(cells, extra, strict=True))]
    scale = sum(cells) / np.sum(gammas, axis=0)
    return _quantile(metric([gamma * scale for gamma in gammas]), alpha, lower)


def auc_bound(auc: Floats, variance: Floats, positives: Floats, negatives: Floats, alpha: float, lower: bool) -> Floats:
    """The most cautious of DeLong's on the logit scale, Newcombe's score bound, and allowing for unseen hard cases."""
    if not lower:
        return 1 - auc_bound(1 - auc, variance, positives, negatives, alpha, True)
    special = _special()
    z = -special.ndtri(alpha)
    with np.errstate(all="ignore"):
        delong = special.expit(special.logit(auc) - z * np.sqrt(variance) / (auc * (1 - auc)))
        low, high = np.zeros_like(auc), auc
        for _ in range(60):
            t = (low + high) / 2
            spread = 1 + ((positives + negatives) / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t))
            outside = (auc - t) ** 2 > z**2 * t * (1 - t) * spread / (positives * negatives)
            low, high = np.where(outside, t, low), np.where(outside, high, t)
    at_chance = auc - np.maximum(auc - 0.5, 0) * unseen(np.minimum(positives, negatives), alpha)
    return np.asarray(np.fmin(np.minimum(low, at_chance), np.where(variance > 0, delong, math.nan)))


def paired_auc_margin(variance: Floats, at_stake: Floats, smaller_class: Floats, alpha: float) -> Floats:
    """DeLong's margin, widened for cases not yet seen on which the two models differ by `at_stake`."""
    t = -_special().stdtrit(np.maximum(smaller_class - 1, 1), alpha)
    return np.asarray(np.hypot(t * np.sqrt(variance), at_stake * unseen(smaller_class, alpha)))


def _step_sum(positives: Floats, negatives: Floats) -> Floats:
    tp, fp = positives.cumsum(axis=-1), negatives.cumsum(axis=-1)
    return np.asarray((positives * tp / np.maximum(tp + fp, 1e-300)).sum(axis=-1) / tp[..., -1])


def average_precision_bound(value: float, positives: Floats, negatives: Floats, alpha: float, lower: bool) -> float:
    """Bayesian bootstrap of the counts in blocks of the curve, with one more row at each end against the bound.

    The last block holds the negatives below every positive. The draws are shifted by what merging blocks changed.
    """
    shift = value - float(_step_sum(positives, negatives))
    if lower:
        positives, negatives = np.r_[0, positives[:-1], 1], np.r_[1, negatives]
    else:
        positives, negatives = np.r_[1, positives], np.r_[0, negatives]
    random, draws = np.random.RandomState(0), []
    for _ in range(math.ceil(10 / alpha / _CURVE_DRAWS)):
        shape = (_CURVE_DRAWS, len(positives))
        draws.append(_step_sum(random.standard_gamma(positives, shape), random.standard_gamma(negatives, shape)))
    return _quantile(np.concatenate(draws), alpha, lower) + shift
