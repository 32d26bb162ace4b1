"""The thresholds that a resample may pick, which must not depend on how a curve was cut into chunks."""

import math
from collections.abc import Iterable

import numpy as np

from evalpolicy.arrays import Scores
from evalpolicy.engine.counting.curve import Curve
from evalpolicy.engine.counting.ranges import ScoreRange
from evalpolicy.engine.search.choices import Choice
from evalpolicy.engine.search.neighbourhood import KEPT_ON_A_SIDE, REACH, Neighbourhood


def _first_out_of_reach(outwards: Iterable[Scores], *, otherwise: float) -> float:
    """The first threshold beyond `REACH`, in some runs that lead away from the chosen one."""
    position = REACH + 1
    for thresholds in outwards:
        if position < len(thresholds):
            return float(thresholds[position])
        position -= len(thresholds)
    return otherwise


def _counted_again(curve: Curve, threshold: float) -> Neighbourhood:
    """The neighbourhood of a threshold, from a chunk that takes in all that is within its reach."""
    ranges = curve.ranges()
    upwards = (
        curve.thresholds(ScoreRange(max(each.low, threshold), each.high)).ascending
        for each in reversed(ranges)
        if each.high > threshold
    )
    downwards = (
        curve.thresholds(ScoreRange(each.low, min(each.high, threshold))).ascending[::-1]
        for each in ranges
        if each.low < threshold
    )
    low = _first_out_of_reach(downwards, otherwise=-math.inf)
    high = _first_out_of_reach(upwards, otherwise=math.inf)
    chunk = curve.chunk(ScoreRange(low, high))
    (candidate,) = chunk.thresholds.candidates_of(np.array([threshold]))
    return Neighbourhood.around(chunk, int(candidate))


def within_reach(curve: Curve, choice: Choice) -> Neighbourhood:
    """The neighbourhood of a choice on a curve.

    The search keeps only what lay in the choice's own chunk. Where that falls short, a resample could
    not stray as far as it would, and the outlook would be too rosy.
    """
    near = choice.neighbourhood
    on_the_shorter_side = min(near.centre - 1, len(near.thresholds.ascending) - near.centre)
    if on_the_shorter_side < KEPT_ON_A_SIDE and curve.is_long:
        return _counted_again(curve, choice.threshold)
    return near
