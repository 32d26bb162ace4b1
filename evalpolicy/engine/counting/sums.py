"""What is summed in each cell of a confusion matrix."""

from enum import StrEnum

from evalpolicy.policy.task import Action


class Sum(StrEnum):
    """A quantity that each row adds to its cell. Every one follows the count column."""

    ROWS = "n"
    WEIGHT = "weight"
    SQUARED_WEIGHT = "squared_weight"
    """For the effective sample size."""
    FLAGGED_BY_BASELINE = "flagged_by_baseline"
    """For paired bounds."""
    COST_IF_FLAGGED = "cost_if_flagged"
    COST_IF_CLEARED = "cost_if_cleared"
    COST_SIZE = "cost_size"
    """The absolute cost of the right action, which may be a gain on some rows and a loss on others.
    """


COST_OF = {Action.FLAG: Sum.COST_IF_FLAGGED, Action.CLEAR: Sum.COST_IF_CLEARED}
WHOLE_NUMBERS = (Sum.ROWS, Sum.FLAGGED_BY_BASELINE)
"""The sums that are exact, however they are added."""
