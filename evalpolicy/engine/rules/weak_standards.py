"""What the baseline and the reference share of the test that makes either a standard to meet."""

import numpy as np

from evalpolicy.arrays import Bools, Floats
from evalpolicy.compare import meets
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.one_vs_rest import classes_of
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.rules.abstaining import undecided_share
from evalpolicy.policy import WHOLE, Rule
from evalpolicy.policy.undecided import MOST_UNDECIDED


def mean_over_classes(rule: Rule, dataset: Dataset, values: Floats) -> float:
    """Of the rule's classes that have positives and negatives. Two classes have one value."""
    has_both = dataset.groups[WHOLE].has_both_classes
    if rule.classes:
        classes = classes_of(dataset.policy, rule.slice)
        values = values[classes]
        has_both = has_both[classes]
    if has_both.any():
        values = values[has_both]
    return float(values.mean())


def counts_no_answer_as_an_error(rule: Rule, dataset: Dataset) -> bool:
    """Whether rows with no answer would lower the limit that a standard sets for a rule."""
    measure = rule.measure
    is_an_error = measure.counting == "wrong" and not measure.metric.is_of_undecided_rows
    return bool(dataset.policy.undecided) and is_an_error


def has_mostly_no_answer(rule: Rule, dataset: Dataset, table: ConfusionTable) -> Bools:
    """At each entry, whether most of the rows that a rule reads are errors of that kind."""
    if not counts_no_answer_as_an_error(rule, dataset):
        return np.zeros(len(table.index), bool)
    return meets(undecided_share(table, rule.measure.rows_read), ">", MOST_UNDECIDED)


def mostly_gives_no_answer(rule: Rule, dataset: Dataset, table: ConfusionTable) -> bool:
    """Whether that is so in a `table` of all the rows, or for any of the rule's classes there."""
    is_unanswered = has_mostly_no_answer(rule, dataset, table)
    if rule.classes:
        is_unanswered = is_unanswered[classes_of(dataset.policy, rule.slice)]
    return bool(is_unanswered.any())
