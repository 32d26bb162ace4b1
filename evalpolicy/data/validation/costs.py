"""The costs that vary by row."""

import polars as pl

from evalpolicy.data.cells import Cells
from evalpolicy.data.validation.sizes import LARGEST_AMOUNT
from evalpolicy.io.numbers import widen
from evalpolicy.labels import label_key
from evalpolicy.policy.settings import COST_KEYS
from evalpolicy.policy.task import CELL_OF, RIGHT_ACTION, Action, Class, Task

RowCosts = dict[tuple[Class, Action], pl.Series]
_GAINS_REMEDY = (
    "If losses are written as negative amounts, add times: -1 to the cost. "
    "Otherwise mend these rows."
)


def read_costs(cells: Cells, task: Task, is_positive: pl.Series) -> RowCosts:
    """Each cost that names a column, for every row whatever its class."""
    amounts = {}
    costs = {}
    for (truth, action), cost in task.varying_costs().items():
        key = label_key(str(cost.column))
        column = cells.column(key)
        if key not in amounts:
            amounts[key] = widen(column.finite_numbers("cost"))
        row_costs = amounts[key] * cost.times + cost.plus
        column.refuse(
            row_costs.abs() > LARGEST_AMOUNT, f"a cost above {LARGEST_AMOUNT:g}", "Scale it down."
        )
        if action != RIGHT_ACTION[truth]:
            # Debits are often exported as negative amounts, which would make every error a gain.
            error = COST_KEYS[CELL_OF[truth, action]].replace("_", " ")
            is_a_gain = (is_positive == (truth is Class.POSITIVE)) & (row_costs < 0)
            column.refuse(is_a_gain, f"a {error} that would cost less than zero", _GAINS_REMEDY)
        costs[truth, action] = row_costs
    return costs


def count_false_alarms_that_pay(costs: RowCosts, task: Task, is_positive: pl.Series) -> int:
    """How many negatives cost less when they are flagged.

    With constant costs, the policy itself rules that out.
    """
    if not any(truth is Class.NEGATIVE for truth, _ in costs):
        return 0
    if_flagged = costs.get(
        (Class.NEGATIVE, Action.FLAG), task.cost(Class.NEGATIVE, Action.FLAG).plus
    )
    if_cleared = costs.get(
        (Class.NEGATIVE, Action.CLEAR), task.cost(Class.NEGATIVE, Action.CLEAR).plus
    )
    return int((~is_positive & (if_flagged < if_cleared)).sum())
