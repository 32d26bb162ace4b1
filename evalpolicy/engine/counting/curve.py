"""The thresholds worth trying for a model, taken in chunks so that memory stays bounded."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

from evalpolicy.arrays import Scores, distinct, distinct_with_counts
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.one_vs_rest import EachClass
from evalpolicy.engine.candidates import ClassThresholds, Thresholds
from evalpolicy.engine.counting.binning import histogram_of_ties
from evalpolicy.engine.counting.counter import count_all_rows
from evalpolicy.engine.counting.gathering import (
    class_scores_in,
    gather_class_scores,
    gather_scores,
    scores_in,
    with_highest,
)
from evalpolicy.engine.counting.ranges import ALL_SCORES, ScoreRange, ranges_of
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.plan import Plan
from evalpolicy.frozen import frozen
from evalpolicy.policy.task import Class, Model

if TYPE_CHECKING:
    from evalpolicy.engine.counting.partitioned_curve import PartitionedCurve

T = TypeVar("T", Thresholds, ClassThresholds)
_LANDMARKS = 127


@frozen
class Chunk(Generic[T]):
    """The thresholds in one range of scores, and the table of all the rows at them."""

    thresholds: T
    table: ConfusionTable


ThresholdChunk: TypeAlias = Chunk[Thresholds]
AnyChunk: TypeAlias = Chunk[Thresholds] | Chunk[ClassThresholds]


class _Curve(ABC, Generic[T]):
    """A model's confusion matrix at every threshold that can matter.

    Those are the positives' scores and the highest score, or with `every_score` all of them. A
    curve that fits in one chunk is counted once and kept. A longer one is counted a range at a
    time whenever it is walked: from partitioned rows, or else in two passes for each range.
    """

    def __init__(
        self, dataset: Dataset, plan: Plan, model: Model, *, every_score: bool = False
    ) -> None:
        self.dataset = dataset
        self.plan = plan
        self.model = model
        self.every_score = every_score
        self._ranges: list[ScoreRange] | None = None
        self._only_chunk: Chunk[T] | None = None

    @abstractmethod
    def thresholds(self, within: ScoreRange = ALL_SCORES) -> T:
        """Its thresholds in a range."""

    def chunk(self, within: ScoreRange = ALL_SCORES) -> Chunk[T]:
        """Its part in a range, however long."""
        if within == ALL_SCORES and self._only_chunk is not None:
            return self._only_chunk
        return self._count(within)

    def chunk_down_to_its_edge(self, within: ScoreRange) -> Chunk[T]:
        """The same with a threshold at the range's low end, which a class may have no score on."""
        if within.low == -math.inf:
            return self.chunk(within)
        return self._chunk_at(self.thresholds(within).down_to(within.low))

    def _chunk_at(self, thresholds: T) -> Chunk[T]:
        return Chunk(thresholds, count_all_rows(self.dataset, self.plan, thresholds))

    def _count(self, within: ScoreRange) -> Chunk[T]:
        return self._chunk_at(self.thresholds(within))

    def ranges(self) -> list[ScoreRange]:
        """Those of its chunks, from the highest scores down."""
        if self._ranges is None:
            self._ranges = ranges_of(self.dataset, self.model, every_score=self.every_score)
        return self._ranges

    @property
    def is_long(self) -> bool:
        """Whether it has several chunks."""
        return self.ranges() != [ALL_SCORES]

    def _long_chunks(self, ranges: list[ScoreRange]) -> Iterator[Chunk[T]]:
        return map(self.chunk, ranges)

    def chunks(self, ranges: list[ScoreRange] | None = None) -> Iterator[Chunk[T]]:
        """All of it from the highest threshold down, or its part in some of its `ranges`."""
        if ranges is None:
            ranges = self.ranges()
        if ranges != [ALL_SCORES]:
            yield from self._long_chunks(ranges)
            return
        self._only_chunk = self.chunk()
        yield self._only_chunk

    def release(self) -> None:
        """Free the chunk that is kept."""
        self._only_chunk = None


class Curve(_Curve[Thresholds]):
    """A curve whose thresholds all the rows share."""

    _partitioned: "PartitionedCurve | None" = None
    """Once a long curve has been walked."""

    def thresholds(self, within: ScoreRange = ALL_SCORES) -> Thresholds:
        """Its thresholds in a range."""
        if self._partitioned is not None:
            return self._partitioned.thresholds(within)
        return self._thresholds_at(distinct(self._gather(within)), within)

    def _gather(self, within: ScoreRange) -> list[Scores]:
        return self.dataset.map_reduce(
            partial(scores_in, self.model, self.every_score, within),
            partial(gather_scores, self.dataset.limits.pending_entries),
        )

    def _thresholds_at(self, ascending: Scores, within: ScoreRange) -> Thresholds:
        scale = self.dataset.scales[self.model]
        return Thresholds(self.model, with_highest(ascending, scale, within))

    def _partitioned_curve(self) -> "PartitionedCurve":
        from evalpolicy.engine.counting.partitioned_curve import PartitionedCurve

        if self._partitioned is None:
            self._partitioned = PartitionedCurve(
                self.dataset, self.plan, self.model, self.ranges(), every_score=self.every_score
            )
        return self._partitioned

    def _long_chunks(self, ranges: list[ScoreRange]) -> Iterator[ThresholdChunk]:
        if not self.dataset.can_be_partitioned:
            return super()._long_chunks(ranges)
        chunks = self._partitioned_curve().chunks(ranges)
        return (Chunk(thresholds, table) for thresholds, table in chunks)

    def landmarks(self) -> Thresholds:
        """A few thresholds from all along the scores, which are cheap to count at.

        A long curve partitions its rows for them, as it must before it is walked.
        """
        if self.is_long and self.dataset.can_be_partitioned:
            return self._partitioned_curve().edges()
        sample = self.dataset.profile.scores[self.model].sample(positives_only=False)
        return Thresholds(self.model, sample[:: len(sample) // _LANDMARKS + 1].copy())

    def release(self) -> None:
        """Free the chunk that is kept, and any partitioned rows."""
        super().release()
        self._partitioned = None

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
            partial(class_scores_in, self.model, self.every_score, within),
            partial(gather_class_scores, self.dataset.limits.pending_entries),
        )
        return ClassThresholds([Thresholds(self.model, distinct(arrays)) for arrays in found])


AnyCurve: TypeAlias = Curve | ClassCurve
