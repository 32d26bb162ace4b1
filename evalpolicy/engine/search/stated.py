"""The short number that stands for a searched threshold, as a user would write and deploy it."""

import math
from collections.abc import Sequence
from functools import partial
from operator import add, or_

import numpy as np

from evalpolicy.arrays import Floats, Ints, Scores
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.groups import Groups
from evalpolicy.engine.search.decimals import FloatType, threshold_between
from evalpolicy.policy.task import Model


def _has_score(score: float, batch: Batch) -> bool:
    scores = batch.scores[Model.JUDGED].to_numpy()
    return bool((scores == scores.dtype.type(score)).any())


def _narrow_types(searched: Dataset, judged: Dataset | None) -> list[FloatType]:
    datasets = [searched] if judged is None else [searched, judged]
    return [each for dataset in datasets for each in dataset.scales[Model.JUDGED].narrow_types]


def _highest_below(thresholds: Scores, batch: Batch) -> Scores:
    scores = batch.scores[Model.JUDGED]
    if len(thresholds) == 1:
        highest = scores.filter(scores < float(thresholds[0])).max()
        return np.array([-math.inf if highest is None else highest], thresholds.dtype)
    ordered = np.sort(scores.to_numpy())
    counts = ordered.searchsorted(thresholds)
    return np.where(counts > 0, ordered[counts - 1], -math.inf)


def _highest(first: Scores, second: Scores) -> Scores:
    return np.maximum(first, second)


def stated_thresholds(
    dataset: Dataset,
    thresholds: Sequence[float],
    *,
    judged: Dataset | None = None,
    next_lower: Sequence[float] | None = None,
) -> list[float | None]:
    """The number to print for each threshold, which must be a score.

    Infinity flags nothing, and has none.

    `judged` holds the rows that the number will be used on, if they are not those that were
    searched. `next_lower` has the next score below each threshold, and saves the pass that finds them.
    """
    scale = dataset.scales[Model.JUDGED]
    scores = scale.array([threshold for threshold in thresholds if threshold < math.inf])
    narrow_types = _narrow_types(dataset, judged)

    def is_judged(score: float) -> bool:
        return judged is not None and bool(judged.map_reduce(partial(_has_score, score), or_))

    stated: dict[float, float] = {}
    if len(scores):
        if next_lower is None:
            below = dataset.map_reduce(partial(_highest_below, scores), _highest)
        else:
            below = scale.array(next_lower)
        for score, low, high in zip(
            scores.tolist(), scale.decimals(below), scale.decimals(scores), strict=True
        ):
            # Adding 0 turns -0 into 0.
            stated[score] = scale.sign * threshold_between(low, high, narrow_types, is_judged) + 0.0
    return [stated.get(threshold) for threshold in thresholds]


def _scores_around(
    stratification: int | None, thresholds: Scores, batch: Batch
) -> list[tuple[Ints, Floats, Floats]]:
    """Some strata, each with its highest score under its threshold and its lowest at or above."""
    scores = batch.scores[Model.JUDGED]
    if stratification is None:
        is_flagged = scores >= float(thresholds[batch.class_number])
        highest = scores.filter(~is_flagged).to_numpy().max(initial=-math.inf)
        lowest = scores.filter(is_flagged).to_numpy().min(initial=math.inf)
        return [(np.array([batch.class_number]), np.array([highest]), np.array([lowest]))]
    values = scores.to_numpy()
    strata = batch.strata[stratification].to_numpy()
    is_cleared = values < thresholds.take(strata)
    below = np.full(len(thresholds), -math.inf, values.dtype)
    above = np.full(len(thresholds), math.inf, values.dtype)
    np.maximum.at(below, strata[is_cleared], values[is_cleared])
    np.minimum.at(above, strata[~is_cleared], values[~is_cleared])
    return [(np.arange(len(thresholds)), below, above)]


def stated_group_thresholds(
    dataset: Dataset, groups: Groups, thresholds: Scores, *, judged: Dataset | None = None
) -> list[float | None]:
    """The same for a threshold of each group, between that group's own scores."""
    scale = dataset.scales[Model.JUDGED]
    group_of_stratum = groups.of_strata(np.arange(groups.stratum_count))
    by_stratum = thresholds[group_of_stratum].astype(scale.dtype)
    lows = np.full(groups.count, -math.inf)
    highs = np.full(groups.count, math.inf)
    around = partial(_scores_around, groups.stratification, by_stratum)
    for strata, below, above in dataset.map_reduce(around, add):
        np.maximum.at(lows, group_of_stratum[strata], below)
        np.minimum.at(highs, group_of_stratum[strata], above)
    narrow_types = _narrow_types(dataset, judged)
    stated: list[float | None] = []
    for low, high in zip(scale.decimals(lows), scale.decimals(highs), strict=True):
        if high == math.inf:
            stated.append(None)
            continue
        # Looking for a score among other rows would take a pass for every group.
        value = threshold_between(low, high, narrow_types, lambda _: judged is not None)
        stated.append(scale.sign * value + 0.0)
    return stated
