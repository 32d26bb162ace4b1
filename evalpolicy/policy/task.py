"""The classification task that a policy states: its classes, what can be done with a row, and what
that costs.
"""

from enum import Enum, IntEnum

from evalpolicy.frozen import frozen
from evalpolicy.metrics import CELLS, DECIDED_CELLS, Counting
from evalpolicy.policy.keys.costs import Cost, Costs


class Model(Enum):
    """The models whose outputs a check reads."""

    JUDGED = "model"
    BASELINE = "baseline"


class Class(IntEnum):
    """What a row truly is."""

    NEGATIVE = 0
    POSITIVE = 1


class Action(IntEnum):
    """What a decision does with a row."""

    FLAG = 0
    CLEAR = 1
    ABSTAIN = 2
    """It leaves the row undecided."""


CELL_OF = {
    (Class.POSITIVE, Action.FLAG): "tp",
    (Class.NEGATIVE, Action.FLAG): "fp",
    (Class.POSITIVE, Action.CLEAR): "fn",
    (Class.NEGATIVE, Action.CLEAR): "tn",
}
"""The cell of the confusion matrix for each class and action."""

UNDECIDED_CELL_OF = {Class.POSITIVE: "up", Class.NEGATIVE: "un"}
DECIDED_CELL_OF = dict(zip(CELLS, DECIDED_CELLS, strict=True))
COUNTS_AS: dict[Counting, dict[Class, str]] = {
    "wrong": {Class.POSITIVE: "fn", Class.NEGATIVE: "fp"},
    "positive": {Class.POSITIVE: "tp", Class.NEGATIVE: "fp"},
    "negative": {Class.POSITIVE: "fn", Class.NEGATIVE: "tn"},
    "left_out": {},
}
"""The cell in which an undecided row of each class counts."""
RIGHT_ACTION = {Class.POSITIVE: Action.FLAG, Class.NEGATIVE: Action.CLEAR}


@frozen
class Task:
    """The classes, and the cost of each action on a row of each."""

    costs: Costs | None = None
    classes: tuple[Class, ...] = (Class.POSITIVE, Class.NEGATIVE)

    def cost(self, truth: Class, action: Action) -> Cost:
        """What an action costs on a row of a class. The task must have costs.

        That of abstaining comes on top of the right action's.
        """
        assert self.costs is not None
        if action is Action.ABSTAIN:
            assert self.costs.undecided is not None
            return self.costs.undecided
        return self.costs.by_cell[CELL_OF[truth, action]]

    def varying_costs(self) -> dict[tuple[Class, Action], Cost]:
        """The costs that are read from a column, or differ by class."""
        if self.costs is None or not self.costs.vary:
            return {}
        outcomes = list(CELL_OF)
        if self.costs.undecided is not None:
            outcomes += [(truth, Action.ABSTAIN) for truth in Class]
        costs = {outcome: self.cost(*outcome) for outcome in outcomes}
        return {outcome: cost for outcome, cost in costs.items() if cost.varies}
