"""The distinct scores of a model, gathered batch by batch to be a curve's thresholds."""

from functools import partial

import numpy as np

from evalpolicy.arrays import Scores, distinct, filtered
from evalpolicy.data.batch import Batch
from evalpolicy.data.scale import ScoreScale
from evalpolicy.engine.counting.ranges import ALL_SCORES, ScoreRange
from evalpolicy.policy.task import Class, Model


def _within(scores: Scores, within: ScoreRange) -> Scores:
    if within == ALL_SCORES:
        return scores
    return filtered(scores, within.holds(scores))


def scores_in(model: Model, every_score: bool, within: ScoreRange, batch: Batch) -> list[Scores]:
    """A batch's scores in a range: all of them, or those of its positives."""
    batch = batch.with_scores(model)
    scores = batch.scores[model]
    if not every_score:
        scores = scores.filter(batch.is_of_class(Class.POSITIVE))
    return [_within(scores.to_numpy(), within)]


def class_scores_in(
    model: Model, every_score: bool, within: ScoreRange, batch: Batch
) -> list[list[Scores]]:
    """The same for each class against the rest."""
    batch = batch.with_scores(model)
    assert batch.classes is not None
    by_class = []
    for number, scores in enumerate(batch.classes.scores[model]):
        if not every_score:
            scores = scores.compress(batch.classes.truth.has(number))
        by_class.append([_within(scores, within)])
    return by_class


def gather_scores(pending_entries: int, first: list[Scores], second: list[Scores]) -> list[Scores]:
    """The scores of two lists of arrays.

    Repeats are dropped only once the later arrays outgrow the first, so that gathering stays linear.
    """
    arrays = first + second
    if sum(map(len, arrays[1:])) > max(len(arrays[0]), 2 * pending_entries):
        return [distinct(arrays)]
    return arrays


def gather_class_scores(
    pending_entries: int, first: list[list[Scores]], second: list[list[Scores]]
) -> list[list[Scores]]:
    """The same for each class."""
    gather = partial(gather_scores, pending_entries // len(first))
    return list(map(gather, first, second))


def with_highest(ascending: Scores, scale: ScoreScale, within: ScoreRange) -> Scores:
    """Some distinct scores, and the highest of all if that is in their range."""
    has_highest = len(ascending) > 0 and ascending[-1] >= scale.highest
    if within.low <= scale.highest < within.high and not has_highest:
        return np.concatenate([ascending, scale.array([scale.highest])])
    return ascending
