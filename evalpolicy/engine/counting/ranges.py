"""The ranges of scores into which a long curve is cut."""

import math
from collections.abc import Sequence

import numpy as np

from evalpolicy.arrays import Bools, Scores
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.scale import ScoreScale
from evalpolicy.frozen import frozen
from evalpolicy.policy.task import Class, Model

_MOST_SHORT_RANGES = 128
"""Every batch leaves a piece in every range, so many ranges cost time too."""


@frozen
class ScoreRange:
    """The scores from `low` up to, but not with, `high`."""

    low: float = -math.inf
    high: float = math.inf

    def holds(self, scores: Scores) -> Bools:
        """Whether each of some scores lies in it."""
        return (scores >= self.low) & (scores < self.high)

    def overlaps(self, other: "ScoreRange") -> bool:
        """Whether a score can lie in both."""
        return max(self.low, other.low) < min(self.high, other.high)


ALL_SCORES = ScoreRange()


def _most_thresholds(dataset: Dataset, *, every_score: bool) -> float:
    """What a curve would have if no two of its scores were equal."""
    if every_score or dataset.policy.has_classes:
        return dataset.stored_rows
    return min(dataset.stored_rows, dataset.profile.class_rows[Class.POSITIVE])


def _thresholds_a_range(dataset: Dataset, thresholds: int) -> int:
    """Ranges are as long as memory allows wherever each takes a pass over all the rows."""
    limits = dataset.limits
    if not dataset.can_be_partitioned or dataset.policy.columns.cluster:
        return limits.thresholds_at_once
    short = max(limits.partitioned_thresholds, thresholds // _MOST_SHORT_RANGES)
    # Three can be held at once: one just used, one in use, and one that is counted ahead.
    return min(short, limits.thresholds_at_once // 3 + 1)


def ranges_of(dataset: Dataset, model: Model, *, every_score: bool) -> list[ScoreRange]:
    """Ranges from the highest scores down, which a sample shows to hold about a chunk each.

    Each but the lowest starts at one of the curve's own thresholds: with `classes`, of some class.
    """
    limits = dataset.limits
    if _most_thresholds(dataset, every_score=every_score) <= limits.thresholds_at_once:
        return [ALL_SCORES]
    sample = dataset.profile.scores[model].sample(positives_only=not every_score)
    thresholds = len(sample) * limits.sample_stride
    if thresholds < limits.thresholds_at_once:
        return [ALL_SCORES]
    count = thresholds // _thresholds_a_range(dataset, thresholds) + 1
    edges = np.unique(sample[len(sample) * np.arange(1, count) // count]).tolist()
    ascending = list(map(ScoreRange, [-math.inf, *edges], [*edges, math.inf]))
    return ascending[::-1]


def edges_of(ranges: Sequence[ScoreRange], scale: ScoreScale) -> Scores:
    """The scores at which a curve's ranges meet, in ascending order."""
    return scale.array([within.low for within in reversed(ranges[:-1])])
