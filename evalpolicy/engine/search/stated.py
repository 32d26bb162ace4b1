"""The short number that stands for a searched threshold, as a user would write and deploy it."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from operator import or_
from typing import Any, TypeAlias

import numpy as np

from evalpolicy.arrays import Scores
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.policy.task import Model

_FloatType: TypeAlias = type[np.floating[Any]]
_MOST_PLACES = 64
"""The least 32-bit float has 45."""
_TRIED_EACH_SIDE = 20


def _multiples_between(low: Fraction, high: Fraction, places: int) -> range:
    """The decimals with so many places in (low, high], each times 10 ** places."""
    first = low.numerator * 10**places // low.denominator + 1
    last = high.numerator * 10**places // high.denominator
    return range(first, last + 1)


def shortest_between(low: float, high: float) -> float:
    """The decimal with fewest places in (low, high], and of those the nearest to the middle."""
    if low == -math.inf:
        return min(float(math.floor(high)), high)
    start = Fraction(repr(low))
    end = Fraction(repr(high))
    places = 0
    while not (multiples := _multiples_between(start, end, places)):
        places += 1
    middle = math.floor(((start + end) * 10**places + 1) / 2)
    value: float = min(max(middle, multiples[0]), multiples[-1]) / 10**places
    # Between neighbouring floats, a decimal may be read back as the lower.
    if value > low:
        return value
    return high


def _short_decimals(low: float, high: float) -> Iterator[float]:
    """Some decimals in (low, high]: those with fewest places first, and among them those nearest to
    the middle.
    """
    for places in range(_MOST_PLACES):
        multiples = _multiples_between(Fraction(repr(low)), Fraction(repr(high)), places)
        twice_the_middle = multiples.start + multiples.stop - 1
        middle = twice_the_middle // 2
        near = [
            each
            for each in range(middle - _TRIED_EACH_SIDE, middle + _TRIED_EACH_SIDE + 1)
            if each in multiples
        ]
        for multiple in sorted(near, key=lambda multiple: abs(2 * multiple - twice_the_middle)):
            yield multiple / 10**places


def _score_in_doubt(threshold: float, narrow: _FloatType) -> float | None:
    """The 16- or 32-bit score that a threshold flags or not, by how the two are compared.

    A 32-bit 0.7 is at the threshold 0.7 in 32 bits and as text, but widened to 64 bits it is
    0.699999988.
    """
    with np.errstate(over="ignore"):
        score = narrow(threshold)
    decimal = float(str(score))
    if min(float(score), decimal) < threshold:
        return decimal
    return None


def _beyond_doubt(low: float, high: float, narrow_types: Sequence[_FloatType]) -> float:
    """A short decimal in (low, high] that leaves no score in doubt."""
    if low == -math.inf:
        # Nothing lies below, so any lower number will do.
        low = high - abs(high) - 2
    for value in _short_decimals(low, high):
        if value > low and all(_score_in_doubt(value, narrow) is None for narrow in narrow_types):
            return value
    return high


def _has_score(score: float, batch: Batch) -> bool:
    scores = batch.outputs[Model.JUDGED].to_numpy()
    return bool((scores == scores.dtype.type(score)).any())


def _threshold_between(low: float, high: float, searched: Dataset, judged: Dataset) -> float:
    """The shortest decimal between two scores, unless it would leave the score of some row in
    doubt.
    """
    value = shortest_between(low, high)
    narrow_types = [
        *searched.scales[Model.JUDGED].narrow_types,
        *judged.scales[Model.JUDGED].narrow_types,
    ]
    for narrow in dict.fromkeys(narrow_types):
        score = _score_in_doubt(value, narrow)
        if score is None:
            continue
        if score in (low, high) or (
            judged is not searched and judged.map_reduce(partial(_has_score, score), or_)
        ):
            return _beyond_doubt(low, high, narrow_types)
    return value


def _highest_below(thresholds: Scores, batch: Batch) -> Scores:
    scores = batch.outputs[Model.JUDGED]
    if len(thresholds) == 1:
        below = scores.filter(scores < float(thresholds[0])).to_numpy()
        return np.array([below.max(initial=-math.inf)], thresholds.dtype)
    ordered = np.sort(scores.to_numpy())
    counts = ordered.searchsorted(thresholds)
    return np.where(counts > 0, ordered[counts - 1], -math.inf)


def _highest(first: Scores, second: Scores) -> Scores:
    return np.maximum(first, second)


def stated_thresholds(
    dataset: Dataset, thresholds: Sequence[float], *, judged: Dataset | None = None
) -> list[float | None]:
    """The number to print for each threshold, which must be a score.

    Infinity flags nothing, and has none.

    `judged` holds the rows that the number will be used on, if they are not those that were
    searched.
    """
    scale = dataset.scales[Model.JUDGED]
    scores = scale.array([threshold for threshold in thresholds if threshold < math.inf])
    stated: dict[float, float] = {}
    if len(scores):
        below = dataset.map_reduce(partial(_highest_below, scores), _highest)
        for score, low, high in zip(
            scores.tolist(), scale.decimals(below), scale.decimals(scores), strict=True
        ):
            # Adding 0 turns -0 into 0.
            stated[score] = (
                scale.sign * _threshold_between(low, high, dataset, judged or dataset) + 0.0
            )
    return [stated.get(threshold) for threshold in thresholds]
