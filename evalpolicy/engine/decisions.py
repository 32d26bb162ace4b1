"""Decisions, which turn a model's outputs into actions, and the sequences of them that are counted
together.
"""

import math
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalpolicy.arrays import Ints, Scores, positions_among
from evalpolicy.policy.task import Model


class Decision(Protocol):
    """A way to act on each row, given what one model wrote for it."""

    @property
    def model(self) -> Model:
        """The model whose outputs it reads."""

    def actions(self, outputs: NDArray[Any]) -> Ints:
        """The `Action` for each output."""


def _cleared_where(is_cleared: NDArray[np.bool_]) -> Ints:
    """`Action.FLAG` is 0 and `Action.CLEAR` is 1, so the booleans are the actions already."""
    return is_cleared.view(np.int8)


@dataclass(frozen=True)
class ByThreshold:
    """Flags the scores at or above a threshold. Infinity flags nothing."""

    model: Model
    threshold: float
    """On the dataset's `ScoreScale`, where a higher score always means the positive class."""

    def actions(self, outputs: Scores) -> Ints:
        """The `Action` for each score."""
        return _cleared_where(outputs < self.threshold)


@dataclass(frozen=True)
class AsPredicted:
    """Flags the rows that the model itself called positive."""

    model: Model

    def actions(self, outputs: NDArray[np.bool_]) -> Ints:
        """The `Action` for each predicted class."""
        return _cleared_where(~outputs)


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


@dataclass(frozen=True)
class SingleDecision:
    """Three candidates: flag no row, follow a decision, and flag every row."""

    decision: Decision
    size = 3

    @property
    def model(self) -> Model:
        """The model whose outputs it reads."""
        return self.decision.model

    def descending(self) -> Scores:
        """Each candidate's threshold. The decision must be by one."""
        assert isinstance(self.decision, ByThreshold)
        return np.array([math.inf, self.decision.threshold, -math.inf])

    def bins(self, outputs: NDArray[Any]) -> Ints:
        """Each output's bin: see `Candidates`."""
        # A flagged row is first flagged by the decision, and a cleared one by the candidate after
        # it.
        first_to_flag = self.decision.actions(outputs) + THE_DECISION
        return first_to_flag * 2


@dataclass(frozen=True)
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


Candidates: TypeAlias = SingleDecision | Thresholds
"""Decisions numbered from 0, each of which flags all that the one before it does.

That order lets one histogram count them all. A row's bin is twice the number of the first candidate
that flags it, plus 1 if its score is exactly that threshold. Ranking metrics need those ties apart.
"""
