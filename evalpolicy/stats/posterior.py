"""Bounds from seeded draws: on a metric of the four cells, and on average precision.

RandomState's streams are frozen, so a record is reproduced under any later NumPy.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from evalpolicy.arrays import Floats

_DRAWS = 10_000
_CURVE_DRAWS = 2_000
_IN_WRONG_CELLS = (0, 1, 1, 0)
_IN_RIGHT_CELLS = (1, 0, 0, 1)


def _quantile(draws: Floats, alpha: float, *, lower: bool) -> float:
    """The draw with `alpha` of the others beyond it. An undefined draw counts against the bound."""
    if not lower:
        return -_quantile(-draws, alpha, lower=True)
    rank = max(int(alpha * len(draws)) - 1, 0)
    return float(np.partition(np.fmax(draws, -math.inf), rank)[rank])


@lru_cache(maxsize=256)
def _gamma_draws(seed: int, shape: float, draws: int) -> Floats:
    return np.random.RandomState(seed).standard_gamma(shape, draws)


def dirichlet_bound(
    cells: tuple[float, ...],
    metric: Callable[[list[Floats]], Floats],
    *,
    alpha: float,
    lower: bool,
    adverse: bool,
) -> float:
    """From Dirichlet draws of tp, fp, fn and tn, with one more row in each wrong cell if `adverse`,
    else each right.
    """
    extra_rows = _IN_WRONG_CELLS if adverse else _IN_RIGHT_CELLS
    draws = max(_DRAWS, round(50 / alpha))
    gammas = []
    for seed, (count, extra) in enumerate(zip(cells, extra_rows, strict=True)):
        gammas.append(_gamma_draws(seed, count + extra, draws))
    scale = sum(cells) / np.sum(gammas, axis=0)
    return _quantile(metric([gamma * scale for gamma in gammas]), alpha, lower=lower)


def _average_precision(positives: Floats, negatives: Floats) -> Floats:
    tp = positives.cumsum(axis=-1)
    fp = negatives.cumsum(axis=-1)
    terms = positives * tp / np.maximum(tp + fp, 1e-300)
    return np.asarray(terms.sum(axis=-1) / tp[..., -1])


def average_precision_bound(
    value: float, positives: Floats, negatives: Floats, *, alpha: float, lower: bool
) -> float:
    """From a Bayesian bootstrap of the counts in blocks of the curve, with one more row at each end
    against the bound.

    The last block holds the negatives below every positive. The draws are shifted by what merging
    blocks changed.
    """
    shift = value - float(_average_precision(positives, negatives))
    if lower:
        positives = np.r_[0, positives[:-1], 1]
        negatives = np.r_[1, negatives]
    else:
        positives = np.r_[1, positives]
        negatives = np.r_[0, negatives]
    random = np.random.RandomState(0)
    shape = (_CURVE_DRAWS, len(positives))
    draws = []
    for _ in range(math.ceil(10 / alpha / _CURVE_DRAWS)):
        draws.append(
            _average_precision(
                random.standard_gamma(positives, shape), random.standard_gamma(negatives, shape)
            )
        )
    return _quantile(np.concatenate(draws), alpha, lower=lower) + shift
