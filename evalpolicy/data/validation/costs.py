"""The costs that vary by row."""

import polars as pl

from evalpolicy.data.batch import Batch
from evalpolicy.data.cells import Cells
from evalpolicy.data.validation.sizes import LARGEST_AMOUNT
from evalpolicy.io.numbers import widen
from evalpolicy.labels import label_key
from evalpolicy.policy.keys.costs import COST_KEYS
from evalpolicy.policy.task import CELL_OF, RIGHT_ACTION, Action, Class, Task

RowCosts = dict[tuple[Class, Action], pl.Series]
_GAINS_REMEDY = (
    "If losses are written as negative amounts, add times: -1 to the cost. "
    "Otherwise mend these rows."
)


def _could_be(truth: Class, batch: Batch) -> pl.Series:
    """Whether each row is of a class. Under `multi_label`, any may be either for one of its classes."""
    if batch.classes is None:
        return batch.is_of_class(truth)
    return pl.repeat(True, len(batch), eager=True)


def read_costs(cells: Cells, task: Task, batch: Batch) -> RowCosts:
    """Each cost that names a column, for every row whatever its class."""
    amounts = {}
    costs = {}
    for (truth, action), cost in task.varying_costs().items():
        if cost.column is None:
            continue
        key = label_key(cost.column)
        column = cells.column(key)
        if key not in amounts:
            amounts[key] = widen(column.finite_numbers("cost"))
        row_costs = amounts[key] * cost.times + cost.plus
        column.refuse(
            row_costs.abs() > LARGEST_AMOUNT, f"a cost above {LARGEST_AMOUNT:g}", "Scale it down."
        )
        if action != RIGHT_ACTION[truth]:
            # Debits are often exported as negative amounts, which would make every error a gain.
            error = "review"
            if action is not Action.ABSTAIN:
                error = COST_KEYS[CELL_OF[truth, action]].replace("_", " ")
            is_a_gain = _could_be(truth, batch) & (row_costs < 0)
            column.refuse(is_a_gain, f"a {error} that would cost less than zero", _GAINS_REMEDY)
        costs[truth, action] = row_costs
    return costs


def count_false_alarms_that_pay(batch: Batch, task: Task) -> int:
    """How many negatives may cost less when they are flagged.

    Unless a cost is read from a column, the policy itself rules that out.
    """
    costs = batch.costs
    if not any(truth is Class.NEGATIVE for truth, _ in costs):
        return 0
    flagging = (Class.NEGATIVE, Action.FLAG)
    clearing = (Class.NEGATIVE, Action.CLEAR)
    if_flagged = costs.get(flagging, min(task.cost(*flagging).constants))
    if_cleared = costs.get(clearing, max(task.cost(*clearing).constants))
    return int((_could_be(Class.NEGATIVE, batch) & (if_flagged < if_cleared)).sum())
