"""Decisions, which turn a model's outputs into actions."""

from typing import Protocol, TypeAlias

import numpy as np

from evalpolicy.arrays import Bools, Ints, Scores
from evalpolicy.data.batch import Batch, ClassColumns
from evalpolicy.data.membership import ClassSets, Membership
from evalpolicy.frozen import frozen
from evalpolicy.policy import Slice
from evalpolicy.policy.task import Action, Model
from evalpolicy.policy.undecided import End


class Decision(Protocol):
    """A way to act on each row, given what one model wrote for it."""

    def actions(self, batch: Batch) -> Ints:
        """The `Action` for each row."""


def _cleared_where(is_cleared: Bools) -> Ints:
    """`Action.FLAG` is 0 and `Action.CLEAR` is 1, so the booleans are the actions already."""
    return is_cleared.view(np.int8)


def _actions(is_cleared: Bools, batch: Batch, model: Model) -> Ints:
    """The same, but for the rows on which a model gave no answer."""
    actions = _cleared_where(is_cleared)
    if model not in batch.unanswered:
        return actions
    return np.where(batch.unanswered[model].to_numpy(), np.int8(Action.ABSTAIN), actions)


@frozen
class ByThreshold:
    """Flags the scores at or above a threshold. Infinity flags nothing."""

    model: Model
    threshold: float
    """On the dataset's `ScoreScale`, where a higher score always means the positive class."""

    def actions(self, batch: Batch) -> Ints:
        """The `Action` for each row."""
        return _actions(batch.scores[self.model].to_numpy() < self.threshold, batch, self.model)


@frozen
class ByBand:
    """Flags the scores from one threshold on, and leaves those from a lower one on undecided."""

    model: Model
    flagging: float
    clearing: float

    def at(self, end: End) -> ByThreshold:
        """One of its ends, taken as a single threshold."""
        return ByThreshold(self.model, self.flagging if end is End.FLAGGING else self.clearing)

    def actions(self, batch: Batch) -> Ints:
        """The `Action` for each row."""
        scores = batch.scores[self.model].to_numpy()
        is_inside = (scores >= self.clearing) & (scores < self.flagging)
        return np.where(is_inside, np.int8(Action.ABSTAIN), self.at(End.FLAGGING).actions(batch))


@frozen
class ByGroupThreshold:
    """Flags by a threshold for each stratum of a slice that takes in every row."""

    model: Model
    slice: Slice
    stratification: int
    thresholds: Scores

    def actions(self, batch: Batch) -> Ints:
        """The `Action` for each row."""
        return _actions(
            batch.scores[self.model].to_numpy() < self.of_rows(batch), batch, self.model
        )

    def of_rows(self, batch: Batch) -> Scores:
        """Each row's threshold."""
        return self.thresholds.take(batch.strata[self.stratification].to_numpy())


@frozen
class ByClassThreshold:
    """Gives a row each class whose score is at or above that class's threshold."""

    model: Model
    thresholds: Scores

    def actions(self, batch: Batch) -> Ints:
        """The `Action` for each row of one class against the rest."""
        threshold = self.thresholds[batch.class_number]
        return _cleared_where(batch.scores[self.model].to_numpy() < threshold)

    def answers(self, columns: ClassColumns) -> Membership:
        """The classes of each row."""
        return ClassSets.of_matrix(columns.scores[self.model] >= self.thresholds[:, None])


@frozen
class AsPredicted:
    """Follows the answers that take no threshold: predictions, or the class that scores pick."""

    model: Model

    def actions(self, batch: Batch) -> Ints:
        """The `Action` for each row of two classes, or of one against the rest."""
        return _actions(~batch.predictions[self.model].to_numpy(), batch, self.model)

    def answers(self, columns: ClassColumns) -> Membership:
        """The class, or the classes, of each row."""
        return columns.answers[self.model]


@frozen
class WithFallback:
    """With one class a row: the model's answer, unless its top score is under a threshold."""

    model: Model
    threshold: float

    def actions(self, batch: Batch) -> Ints:
        """The `Action` for each row of one class against the rest."""
        is_unsure = batch.top_scores[self.model].to_numpy() < self.threshold
        return np.where(is_unsure, np.int8(Action.ABSTAIN), AsPredicted(self.model).actions(batch))

    def answers(self, columns: ClassColumns) -> Membership:
        """The class of each row, or `UNDECIDED`."""
        is_unsure = columns.top_scores[self.model] < self.threshold
        return columns.one_answer_each(self.model).undecided_where(is_unsure)


@frozen
class AbstainsWhereUnscored:
    """Leaves undecided the rows that a metric of the scores leaves out, and clears the others."""

    model: Model

    def actions(self, batch: Batch) -> Ints:
        """The `Action` for each row."""
        actions = np.full(len(batch), Action.CLEAR, np.int8)
        is_unscored = batch.is_unscored(self.model)
        if is_unscored is not None:
            actions[is_unscored] = Action.ABSTAIN
        return actions


ClassDecision: TypeAlias = ByClassThreshold | AsPredicted | WithFallback
"""A decision under a policy that has `classes`."""


def _abstaining_with(said: Membership, actions: Ints) -> Ints:
    """Some actions, but for the rows that got no answer."""
    if isinstance(said, ClassSets):
        return actions
    return np.where(said.is_undecided, np.int8(Action.ABSTAIN), actions)


@frozen
class AbstainsWhereUnanswered:
    """Leaves undecided the rows on which a model gave no answer, and clears the others."""

    model: Model

    def actions(self, batch: Batch) -> Ints:
        """The `Action` for each row."""
        is_cleared = np.ones(len(batch), bool)
        if batch.classes is None:
            return _actions(is_cleared, batch, self.model)
        return _abstaining_with(batch.classes.answers[self.model], _cleared_where(is_cleared))


@frozen
class FlagsWrongRows:
    """Flags the rows that another decision gets wrong, and abstains where that does.

    Rows with `classes` all count as negatives, so the two-class accuracy of this decision, with its
    bounds, is the share of rows that the other gets right.
    """

    decision: ClassDecision

    def actions(self, batch: Batch) -> Ints:
        """The `Action` for each row."""
        assert batch.classes is not None
        said = self.decision.answers(batch.classes)
        return _abstaining_with(said, _cleared_where(~batch.classes.truth.differs_from(said)))


@frozen
class FlagsOutsideTopK:
    """Likewise flags the rows whose true class is not among the `k` with the highest scores."""

    decision: ClassDecision
    k: int

    def actions(self, batch: Batch) -> Ints:
        """The `Action` for each row."""
        assert batch.classes is not None
        is_inside = batch.classes.classes_ahead[self.decision.model] < self.k
        return _abstaining_with(self.decision.answers(batch.classes), _cleared_where(is_inside))
