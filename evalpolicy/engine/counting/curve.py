"""The thresholds worth trying for a model, taken in chunks so that memory stays bounded."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from evalpolicy.arrays import Scores, distinct, distinct_with_counts, filtered
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.one_vs_rest import EachClass
from evalpolicy.engine.candidates import ClassThresholds, Thresholds
from evalpolicy.engine.counting.binning import histogram_of_ties
from evalpolicy.engine.counting.counter import count_all_rows
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.plan import Plan
from evalpolicy.frozen import frozen
from evalpolicy.policy.task import Class, Model


@frozen
class ScoreRange:
    """The scores from `low` up to, but not with, `high`."""

    low: float = -math.inf
    high: float = math.inf

    def overlaps(self, other: "ScoreRange") -> bool:
        """Whether a score can lie in both."""
        return max(self.low, other.low) < min(self.high, other.high)


ALL_SCORES = ScoreRange()


T = TypeVar("T", Thresholds, ClassThresholds)


@frozen
class Chunk(Generic[T]):
    """The thresholds in one range of scores, and the table of all the rows at them."""

    thresholds: T
    table: ConfusionTable


ThresholdChunk: TypeAlias = Chunk[Thresholds]
AnyChunk: TypeAlias = Chunk[Thresholds] | Chunk[ClassThresholds]


def _within(scores: Scores, within: ScoreRange) -> Scores:
    if within == ALL_SCORES:
        return scores
    return filtered(scores, (scores >= within.low) & (scores < within.high))


def _scores_in(model: Model, every_score: bool, within: ScoreRange, batch: Batch) -> list[Scores]:
    batch = batch.with_scores(model)
    scores = batch.scores[model]
    if not every_score:
        scores = scores.filter(batch.is_of_class(Class.POSITIVE))
    return [_within(scores.to_numpy(), within)]


def _class_scores_in(
    model: Model, every_score: bool, within: ScoreRange, batch: Batch
) -> list[list[Scores]]:
    batch = batch.with_scores(model)
    assert batch.classes is not None
    by_class = []
    for number, scores in enumerate(batch.classes.scores[model]):
        if not every_score:
            scores = scores.compress(batch.classes.truth.has(number))
        by_class.append([_within(scores, within)])
    return by_class


def _gather_scores(pending_entries: int, first: list[Scores], second: list[Scores]) -> list[Scores]:
    """Repeats are dropped only once the later arrays outgrow the first, so that gathering stays
    linear.
    """
    arrays = first + second
    if sum(map(len, arrays[1:])) > max(len(arrays[0]), 2 * pending_entries):
        return [distinct(arrays)]
    return arrays


def _gather_class_scores(
    pending_entries: int, first: list[list[Scores]], second: list[list[Scores]]
) -> list[list[Scores]]:
    gather = partial(_gather_scores, pending_entries // len(first))
    return list(map(gather, first, second))


class _Curve(ABC, Generic[T]):
    """A model's confusion matrix at every threshold that can matter.

    Those are the positives' scores and the highest score, or with `every_score` all of them. A
    curve that fits in one chunk is counted once and kept. A longer one is counted again each time
    that it is walked.
    """

    def __init__(
        self, dataset: Dataset, plan: Plan, model: Model, *, every_score: bool = False
    ) -> None:
        self.dataset = dataset
        self.plan = plan
        self.model = model
        self.every_score = every_score
        self._only_chunk: Chunk[T] | None = None

    @abstractmethod
    def thresholds(self, within: ScoreRange = ALL_SCORES) -> T:
        """Its thresholds in a range."""

    def chunk(self, within: ScoreRange = ALL_SCORES) -> Chunk[T]:
        """Its part in a range, however long."""
        if within == ALL_SCORES and self._only_chunk is not None:
            return self._only_chunk
        return self._count(within)

    def _count(self, within: ScoreRange) -> Chunk[T]:
        thresholds = self.thresholds(within)
        return Chunk(thresholds, count_all_rows(self.dataset, self.plan, thresholds))

    def ranges(self) -> list[ScoreRange]:
        """Ranges from the highest scores down, which a sample shows to hold about a chunk each."""
        limits = self.dataset.limits
        if self.dataset.stored_rows <= limits.thresholds_at_once:
            return [ALL_SCORES]
        sample = self.dataset.profile.scores[self.model].sample(positives_only=not self.every_score)
        count = len(sample) * limits.sample_stride // limits.thresholds_at_once + 1
        edges: list[float] = sorted(
            {float(sample[len(sample) * number // count]) for number in range(1, count)}
        )
        ranges = [
            ScoreRange(low, high)
            for low, high in zip([-math.inf, *edges], [*edges, math.inf], strict=True)
        ]
        return ranges[::-1]

    def chunks(self, ranges: list[ScoreRange] | None = None) -> Iterator[Chunk[T]]:
        """All of it from the highest threshold down, or its part in some of its `ranges`."""
        if ranges is None:
            ranges = self.ranges()
        if ranges != [ALL_SCORES]:
            yield from map(self.chunk, ranges)
            return
        self._only_chunk = self.chunk()
        yield self._only_chunk

    def release(self) -> None:
        """Free the chunk that is kept."""
        self._only_chunk = None


class Curve(_Curve[Thresholds]):
    """A curve whose thresholds all the rows share."""

    def thresholds(self, within: ScoreRange = ALL_SCORES) -> Thresholds:
        """Its thresholds in a range."""
        return self._thresholds_at(distinct(self._gather(within)), within)

    def _gather(self, within: ScoreRange) -> list[Scores]:
        return self.dataset.map_reduce(
            partial(_scores_in, self.model, self.every_score, within),
            partial(_gather_scores, self.dataset.limits.pending_entries),
        )

    def _thresholds_at(self, ascending: Scores, within: ScoreRange) -> Thresholds:
        """Some distinct scores, and the highest of all if that is in their range."""
        scale = self.dataset.scales[self.model]
        has_highest = len(ascending) > 0 and ascending[-1] >= scale.highest
        if within.low <= scale.highest < within.high and not has_highest:
            ascending = np.concatenate([ascending, scale.array([scale.highest])])
        return Thresholds(self.model, ascending)

    def _gathers_bare_positives(self) -> bool:
        """Whether its thresholds come from the positives, each of which adds only 1 to its cell."""
        policy = self.dataset.policy
        if self.every_score or policy.has_classes or policy.has_undecided or policy.columns.count:
            return False
        return self.plan.sums[Class.POSITIVE] == [Sum.ROWS]

    def _count(self, within: ScoreRange) -> ThresholdChunk:
        """Sorting the positives' scores counts them too, unless repeats were dropped on the way."""
        if within != ALL_SCORES or not self._gathers_bare_positives():
            return super()._count(within)
        scores, counts = distinct_with_counts(self._gather(within))
        thresholds = self._thresholds_at(scores, within)
        positives = None
        if counts.sum() == self.dataset.profile.class_rows[Class.POSITIVE]:
            positives = histogram_of_ties(counts, thresholds)
        table = count_all_rows(self.dataset, self.plan, thresholds, positives=positives)
        return Chunk(thresholds, table)


class ClassCurve(_Curve[ClassThresholds]):
    """A curve for each class against the rest, at that class's own scores."""

    def thresholds(self, within: ScoreRange = ALL_SCORES) -> ClassThresholds:
        """Each class's thresholds in a range."""
        assert isinstance(self.dataset, EachClass)
        found = self.dataset.whole.map_reduce(
            partial(_class_scores_in, self.model, self.every_score, within),
            partial(_gather_class_scores, self.dataset.limits.pending_entries),
        )
        return ClassThresholds([Thresholds(self.model, distinct(arrays)) for arrays in found])


AnyCurve: TypeAlias = Curve | ClassCurve
