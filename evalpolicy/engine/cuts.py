"""The thresholds worth trying, and the short number that stands for one."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import islice
from operator import or_
from typing import Any

import numpy as np
import polars as pl

from evalpolicy.data import Rows, as_score, widen
from evalpolicy.data.survey import SAMPLE_STRIDE
from evalpolicy.engine.tally import Scores, distinct

CUTS_AT_ONCE = 6_000_000
"""More cuts than this are taken one range of scores at a time, so that memory stays bounded."""
_PILE_ENTRIES = 2**23
_MOST_PLACES = 64
"""The least 32-bit float has 45."""
_TRIED_EACH_SIDE = 20


def direction(rows: Rows) -> int:
    """The engine's scores are the data's times this."""
    return -1 if rows.plan.policy.higher_score_means == "negative" else 1


def as_cuts(rows: Rows, column: str, values: list[float]) -> Scores:
    return np.array(values, np.float32 if rows.is_narrow(column) else np.float64)


def cut_for(rows: Rows, column: str, threshold: float | None) -> float:
    """The cut that flags what a user's threshold does. None flags nothing."""
    return math.inf if threshold is None else as_score(direction(rows) * threshold, rows.is_narrow(column))


def score_range(rows: Rows, column: str) -> tuple[float, float]:
    span = rows.survey.spans[column]
    low, high = sorted(cut_for(rows, column, end) for end in (span.low, span.high))
    return low, high


def _scores_in(column: str, positives_only: bool, low: float, high: float, frame: pl.DataFrame) -> list[Scores]:
    scores = frame[column].filter(frame["positive"]) if positives_only else frame[column]
    values = scores.to_numpy()
    if low > -math.inf or high < math.inf:
        values = values[(values >= low) & (values < high)]
    return [values]


def _add_scores(a: list[Scores], b: list[Scores]) -> list[Scores]:
    pile = a + b
    return [distinct(pile)] if sum(map(len, pile[1:])) > max(len(pile[0]), _PILE_ENTRIES) else pile


def score_ranges(rows: Rows, column: str, positives_only: bool) -> list[tuple[float, float]]:
    """Ranges, from the top, that each hold about `CUTS_AT_ONCE` distinct scores at most."""
    edges: list[float] = []
    if rows.survey.judged > CUTS_AT_ONCE:
        sample = rows.survey.sample(column, positives_only)
        ranges = len(sample) * SAMPLE_STRIDE // CUTS_AT_ONCE + 1
        edges = sorted({float(sample[len(sample) * n // ranges]) for n in range(1, ranges)})
    return list(zip([-math.inf, *edges], [*edges, math.inf], strict=True))[::-1]


def cuts_in(rows: Rows, column: str, positives_only: bool, low: float, high: float) -> Scores:
    """The distinct scores from `low` up to below `high`: all of them, or the positives' and the top one."""
    top = score_range(rows, column)[1]
    found = rows.fold(partial(_scores_in, column, positives_only, low, high), _add_scores)
    return distinct([*found, as_cuts(rows, column, [top] if low <= top < high else [])])


def _highest_below(cuts: Scores, frame: pl.DataFrame) -> Scores:
    scores = frame["score"]
    if len(cuts) == 1:
        below = scores.filter(scores < pl.Series(cuts)).to_numpy()
        return np.array([below.max(initial=-math.inf)], cuts.dtype)
    ordered = np.sort(scores.to_numpy())
    counts = np.searchsorted(ordered, cuts)
    return np.where(counts > 0, ordered[counts - 1], -math.inf)


def _decimals() -> Iterator[Fraction]:
    step = Fraction(1)
    while True:
        yield step
        step /= 10


def shortest_between(low: float, high: float) -> float:
    """The decimal with fewest places in (low, high], and of those the nearest to the middle."""
    if low == -math.inf:
        return min(float(math.floor(high)), high)
    start, end = Fraction(repr(low)), Fraction(repr(high))
    for step in _decimals():
        first, last = start // step + 1, end // step
        if first <= last:
            nearest = math.floor((start + end) / 2 / step + Fraction(1, 2))
            value = float(min(max(nearest, first), last) * step)
            return value if value > low else high
    raise AssertionError


def _score_in_doubt(threshold: float, kind: type[np.floating[Any]]) -> float | None:
    """The narrow score that a threshold flags or not by whether it is compared as it is, widened, or as text."""
    with np.errstate(over="ignore"):
        score = kind(threshold)
    decimal = float(str(score))
    return decimal if min(float(score), decimal) < threshold else None


def _beyond_doubt(low: float, high: float, kinds: list[type[np.floating[Any]]]) -> float:
    """A short decimal in (low, high] that leaves no narrow score in doubt."""
    start, end = Fraction(repr(low)), Fraction(repr(high))
    for step in islice(_decimals(), _MOST_PLACES):
        first, last = start // step + 1, end // step
        middle = (first + last) // 2
        near = range(max(first, middle - _TRIED_EACH_SIDE), min(last, middle + _TRIED_EACH_SIDE) + 1)
        for multiple in sorted(near, key=lambda multiple: abs(2 * multiple - first - last)):
            value = float(multiple * step)
            if value > low and all(_score_in_doubt(value, kind) is None for kind in kinds):
                return value
    return high


def _holds(score: float, frame: pl.DataFrame) -> bool:
    scores = frame["score"].to_numpy()
    return bool((scores == scores.dtype.type(score)).any())


def _threshold_between(low: float, high: float, rows: Rows, judged: Rows | None) -> float:
    """The shortest decimal between two scores, unless some row would be flagged or not by how it is compared."""
    value = shortest_between(low, high)
    kinds = list(dict.fromkeys([*rows.narrow_types(), *(judged.narrow_types() if judged else [])]))
    for score in (_score_in_doubt(value, kind) for kind in kinds):
        if score is not None and (score in (low, high) or (judged and judged.fold(partial(_holds, score), or_))):
            return _beyond_doubt(value - abs(value) - 1 if low == -math.inf else low, high, kinds)
    return value


def thresholds_for(rows: Rows, cuts: list[float], judged: Rows | None = None) -> list[float | None]:
    """The number to print for each cut, which must be a score. Infinity flags nothing, and has none.

    `judged` are the rows that it will be used on, if they are others.
    """
    finite = as_cuts(rows, "score", [cut for cut in cuts if cut < math.inf])
    below = rows.fold(partial(_highest_below, finite), lambda a, b: np.maximum(a, b)) if len(finite) else finite
    gaps = zip(widen(pl.Series(below)), widen(pl.Series(finite)), strict=True)
    values = iter([direction(rows) * _threshold_between(low, high, rows, judged) + 0.0 for low, high in gaps])
    return [next(values) if cut < math.inf else None for cut in cuts]
