"""The median of a model's scores, and the threshold that flags those beyond it."""

import math

import numpy as np
import polars as pl

from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.counting.curve import Curve
from evalpolicy.engine.counting.table import Query
from evalpolicy.engine.plan import Plan
from evalpolicy.frozen import frozen
from evalpolicy.metrics import quotient
from evalpolicy.policy.task import Model

_SHARE_FLAGGED = Query.of([quotient(pl.col("flagged"), pl.col("total"))])
_ROUNDING = 1e-13


@frozen
class MedianSplit:
    """Where the rows that have a score are halved. They are weighted as they are in `flag_rate`."""

    median: float
    """As the data has its scores."""
    threshold: float
    """The lowest score beyond it, on the dataset's `ScoreScale`. It is infinite if there is none."""


def median_split(dataset: Dataset, model: Model) -> MedianSplit:
    """It follows the curve of every score down to the first that flags more than half."""
    scale = dataset.scales[model]
    curve = Curve(dataset, Plan(dataset.policy, []), model, every_score=True)
    threshold = math.inf
    share = 0.0
    middle = scale.lowest
    for chunk in curve.chunks():
        # Every chunk starts with flagging nothing, and ends with flagging all.
        scores = chunk.thresholds.descending()[1:-1]
        (shares,) = chunk.table.counting("left_out").select(_SHARE_FLAGGED)
        shares = shares[1:-1]
        within_half = np.count_nonzero(shares <= 0.5 + _ROUNDING)
        if within_half:
            threshold = scores.item(within_half - 1)
            share = shares.item(within_half - 1)
        if within_half < len(scores):
            middle = scores.item(within_half)
            break
    in_the_middle = [middle]
    if share >= 0.5 - _ROUNDING:
        in_the_middle.append(threshold)
    median = float(np.mean(scale.decimals(scale.array(in_the_middle))))
    return MedianSplit(scale.sign * median, threshold)
