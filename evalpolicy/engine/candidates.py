"""Sequences of decisions that are counted together."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalpolicy.arrays import Ints, Scores, distinct, positions_among
from evalpolicy.data.batch import NO_SCORE, Batch
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.decisions import ByBand, ByThreshold, Decision
from evalpolicy.frozen import frozen
from evalpolicy.policy.task import Action, Model
from evalpolicy.policy.undecided import End

if TYPE_CHECKING:
    from evalpolicy.data.partitioned import PartitionedRows

FLAG_NONE = 0
"""The first candidate."""
FLAG_ALL = -1
"""The last candidate."""
CHOOSABLE = slice(FLAG_ALL)
"""The candidates that a search may pick.

Flagging all is a choice only where some threshold does the same.
"""
THE_DECISION = 1
"""The candidate that a `SingleDecision` is about."""


@frozen
class SingleDecision:
    """Three candidates: flag no row, follow a decision, and flag every row."""

    decision: Decision
    size = 3

    def for_class(self, number: int) -> "SingleDecision":
        """It is the same for every class."""
        return self

    def read(self, batch: Batch) -> pl.Series:
        """What `bins` takes: each row's action."""
        return pl.Series(self.decision.actions(batch))

    def undecided(self, actions: pl.Series) -> pl.Series:
        """Whether each row is, given what `read` gave. It is so at every candidate."""
        return actions == Action.ABSTAIN.value

    def descending(self, end: End | None = None) -> Scores:
        """Each candidate's threshold. The decision must be by one, or be a band that has the `end`."""
        decision = self.decision
        if isinstance(decision, ByBand) and end is not None:
            decision = decision.at(end)
        assert isinstance(decision, ByThreshold)
        return np.array([math.inf, decision.threshold, -math.inf])

    def bins(self, actions: NDArray[Any]) -> Ints:
        """Each action's bin: see `Candidates`."""
        # A flagged row is first flagged by the decision, and a cleared one by the candidate after
        # it.
        first_to_flag = actions + THE_DECISION
        return np.asarray(first_to_flag * 2)


@frozen
class Thresholds:
    """A candidate for each of some thresholds, from the highest down, between flagging no row and
    flagging all.
    """

    model: Model
    ascending: Scores

    @property
    def size(self) -> int:
        """The number of candidates."""
        return len(self.ascending) + 2

    def descending(self) -> Scores:
        """Each candidate's threshold."""
        return np.concatenate([[math.inf], self.ascending[::-1], [-math.inf]])

    def for_class(self, number: int) -> "Thresholds":
        """They are the same for every class."""
        return self

    def down_to(self, lowest: float) -> "Thresholds":
        """The same with one more, which is no higher than any of them."""
        added = np.array([lowest], self.ascending.dtype)
        return Thresholds(self.model, distinct([added, self.ascending]))

    def read(self, batch: Batch) -> pl.Series:
        """What `bins` takes: each row's score."""
        return batch.scores[self.model]

    def undecided(self, scores: pl.Series) -> pl.Series:
        """Whether each row is, given what `read` gave. It is so at every candidate."""
        return scores == NO_SCORE

    def of_entries(self, index: TableIndex) -> Scores:
        """The threshold of each entry of a table."""
        return self.descending()[index.candidate]

    def bins(self, outputs: Scores) -> Ints:
        """Each score's bin: see `Candidates`."""
        bins = positions_among(self.ascending, outputs)
        # Positions count from the lowest threshold, and candidates from the highest.
        return np.subtract(2 * (self.size - 1), bins, out=bins)

    def threshold_of(self, candidate: int) -> float:
        """The threshold that a candidate stands for."""
        if candidate == FLAG_NONE:
            return math.inf
        if candidate == self.size - 1:
            return -math.inf
        return float(self.ascending[-candidate])

    def candidates_of(self, thresholds: Scores) -> Ints:
        """The candidate that stands for each of some of the thresholds."""
        return len(self.ascending) - self.ascending.searchsorted(thresholds)


class UndividedRanges(NamedTuple):
    """Some ranges of partitioned rows, all of whose rows one candidate is the first to flag."""

    first_to_flag: int
    range_numbers: range


@frozen
class PartitionedThresholds(Thresholds):
    """Thresholds among partitioned rows. Counting reads only the few ranges that they divide."""

    rows: "PartitionedRows"
    range_numbers: range
    """Those of the ranges that they divide."""

    def undivided_ranges(self) -> list[UndividedRanges]:
        """Those above all the thresholds, and those below."""
        above = range(self.range_numbers.start)
        below = range(self.range_numbers.stop, self.rows.range_count)
        return [UndividedRanges(1, above), UndividedRanges(self.size - 1, below)]


@frozen
class RangeEdges(PartitionedThresholds):
    """A threshold wherever two ranges meet. They divide no range, so counting takes only totals.

    A score on an edge is not told from those above it, so these serve no ranking metric.
    """

    range_numbers: range = range(0)

    def undivided_ranges(self) -> list[UndividedRanges]:
        """Each by itself, since each candidate flags one range more."""
        numbers = range(self.rows.range_count)
        return [UndividedRanges(number + 1, range(number, number + 1)) for number in numbers]


@frozen
class ClassThresholds:
    """Thresholds of its own for each class against the rest.

    A candidate then stands for another threshold in each class. A class with fewer than the most
    flags all its rows at the candidates that are left over.
    """

    by_class: Sequence[Thresholds]

    @cached_property
    def size(self) -> int:
        """The number of candidates."""
        return max(each.size for each in self.by_class)

    def for_class(self, number: int) -> Thresholds:
        """Those of one class."""
        return self.by_class[number]

    def down_to(self, lowest: float) -> "ClassThresholds":
        """The same with one more in each class, which is no higher than any of them."""
        return ClassThresholds([each.down_to(lowest) for each in self.by_class])

    def of_entries(self, index: TableIndex) -> Scores:
        """The threshold of each entry of a table whose groups are the classes."""
        candidates = np.split(index.candidate, index.starts[1:])
        return np.concatenate(
            [
                thresholds.descending().take(of_class, mode="clip")
                for thresholds, of_class in zip(self.by_class, candidates, strict=True)
            ]
        )


Candidates: TypeAlias = SingleDecision | Thresholds | ClassThresholds
"""Decisions numbered from 0, each of which flags all that the one before it does.

That order lets one histogram count them all. A row's bin is twice the number of the first candidate
that flags it, plus 1 if its score is exactly that threshold. Ranking metrics need those ties apart.
"""


def bins_of_rows(candidates: Candidates, batch: Batch) -> Ints:
    """The bin of each row of a batch."""
    own = candidates.for_class(batch.class_number)
    return own.bins(own.read(batch).to_numpy())
