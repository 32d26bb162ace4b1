"""The columns that money metrics read, as expressions over a confusion table."""

from collections.abc import Set
from functools import reduce
from operator import add

import polars as pl

from evalpolicy.compare import TOLERANCE
from evalpolicy.engine.counting.sums import COST_OF, Sum
from evalpolicy.policy.task import (
    CELL_OF,
    DECIDED_CELL_OF,
    RIGHT_ACTION,
    UNDECIDED_CELL_OF,
    Action,
    Class,
    Task,
)


def _has_gains(task: Task) -> bool:
    """Whether some row can cost less than zero. An error never does."""
    varying = task.varying_costs()
    right_action_varies = any((truth, action) in varying for truth, action in RIGHT_ACTION.items())
    return right_action_varies or any(
        task.cost(truth, action).plus < 0 for truth, action in CELL_OF
    )


def _charges(task: Task, always: Action | None) -> list[tuple[Class, str, Action]]:
    """Each cell, after its class and before an action whose cost its rows bear."""
    if always is not None:
        cells = sorted(CELL_OF.items(), key=lambda item: item[0][0] != Class.POSITIVE)
        return [(truth, cell, always) for (truth, _), cell in cells]
    if task.costs is None or task.costs.undecided is None:
        # Undecided rows are in the cells of the errors, and cost as those do.
        return [(truth, cell, taken) for (truth, taken), cell in CELL_OF.items()]
    charges = [(truth, DECIDED_CELL_OF[cell], taken) for (truth, taken), cell in CELL_OF.items()]
    for truth, cell in UNDECIDED_CELL_OF.items():
        charges += [(truth, cell, RIGHT_ACTION[truth]), (truth, cell, Action.ABSTAIN)]
    return charges


def _size_of_terms(task: Task, always: Action | None) -> pl.Expr:
    """What `_total_cost` would be if every gain were a loss."""
    sizes = []
    for truth, cell, action in _charges(task, always):
        cost = task.cost(truth, action)
        sizes.append(pl.col(cell) * abs(cost.plus))
        if cost.varies:
            size = Sum.COST_SIZE if action == RIGHT_ACTION[truth] else COST_OF[action]
            sizes.append(pl.col(f"{size}_{cell}"))
    return reduce(add, sizes)


def _total_cost(task: Task, always: Action | None) -> pl.Expr:
    """The cost of the actions taken, or of `always` taking one.

    Gains and losses that cancel leave exactly 0.
    """
    terms = []
    for truth, cell, action in _charges(task, always):
        cost = task.cost(truth, action)
        if cost.varies:
            terms.append(pl.col(f"{COST_OF[action]}_{cell}"))
        elif cost.plus:
            terms.append(pl.col(cell) * cost.plus)
    total = reduce(add, terms or [pl.col("tp") * 0])
    if not _has_gains(task):
        return total
    has_cancelled = total.abs() <= TOLERANCE * _size_of_terms(task, always)
    return pl.when(has_cancelled).then(0.0).otherwise(total)


def cost_columns(task: Task, wanted: Set[str]) -> dict[str, pl.Expr]:
    """Those wanted of the total cost at a candidate, of flagging every row, and of flagging none."""
    totals = {"cost": None, "cost_all": Action.FLAG, "cost_none": Action.CLEAR}
    return {
        name: _total_cost(task, always).alias(name)
        for name, always in totals.items()
        if name in wanted
    }
