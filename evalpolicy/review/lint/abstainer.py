"""Whether a model that leaves nearly every row undecided can pass, tried on made-up test sets."""

from datetime import date

import numpy as np

from evalpolicy.arrays import Bools, Floats
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.counting.undecided import with_undecided
from evalpolicy.engine.expected import Expectation
from evalpolicy.metrics import CELLS
from evalpolicy.policy import Policy, Rule
from evalpolicy.policy.task import Class, Task
from evalpolicy.policy.undecided import needs_a_cap
from evalpolicy.review.lint.made_up import holds_at, prevalences_for, task_for, when_in_words
from evalpolicy.words import percentage

_UNDECIDED = 0.95
_ROWS = 1_000_000
"""So many that a cap on a count of rows is not met by chance."""


def _table(prevalence: Floats, task: Task) -> ConfusionTable:
    """A candidate for each prevalence. Every row that is decided is right."""
    positives = _ROWS * prevalence
    negatives = _ROWS - positives
    decided = {
        (Sum.ROWS, "tp"): positives * (1 - _UNDECIDED),
        (Sum.ROWS, "fp"): np.zeros(len(prevalence)),
        (Sum.ROWS, "fn"): np.zeros(len(prevalence)),
        (Sum.ROWS, "tn"): negatives * (1 - _UNDECIDED),
    }
    undecided = {
        (Sum.ROWS, Class.POSITIVE): positives * _UNDECIDED,
        (Sum.ROWS, Class.NEGATIVE): negatives * _UNDECIDED,
    }
    index = TableIndex.dense(1, len(prevalence))
    return ConfusionTable(index, with_undecided(decided, undecided), task)


def _holds(rule: Rule, policy: Policy, table: ConfusionTable, today: date) -> Bools:
    measure = rule.measure.plain
    nowhere = np.zeros(len(table.index), bool)
    if needs_a_cap(policy, rule) or (measure.metric.kind == "money" and table.task.costs is None):
        return nowhere
    if measure.metric.at_a_point:
        return holds_at(table.values([measure])[measure], rule, policy, today)
    if rule.undecided is None:
        # It judges the scores of all the rows, so the model is of some use.
        return nowhere
    if measure.metric.of_totals:
        # Scores that are right expect the positives that there are, and separate the classes.
        decided = table.counting("left_out")
        rows = decided.total(CELLS)
        expectation = Expectation.of_a_true_constant(decided.total(["tp"]) / rows, rows)
        return holds_at(expectation.values(measure), rule, policy, today)
    low, high = measure.range
    best = low if measure.better == "lower" else high
    return holds_at(np.full(len(table.index), best, float), rule, policy, today)


@np.errstate(all="ignore")
def abstainer_that_passes(policy: Policy, today: date) -> str | None:
    """Such a model in words, with the data that it passes on. The policy has a positive class."""
    gates = [rule for rule in policy.rules if rule.gates]
    if not gates or not (policy.undecided or policy.has_band):
        return None
    prevalence = np.array(prevalences_for(policy))
    table = _table(prevalence, task_for(policy))
    passes = np.all([_holds(rule, policy, table, today) for rule in gates], axis=0)
    if not passes.any():
        return None
    when = when_in_words(set(prevalence[passes]), policy)
    return (
        f"a model that leaves {percentage(_UNDECIDED)} of rows undecided, and is right on the rest, "
        f"meets the stated rules{when}"
    )
