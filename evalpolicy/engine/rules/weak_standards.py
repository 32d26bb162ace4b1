"""What the baseline and the reference share of the test that makes either a standard to meet."""

from evalpolicy.arrays import Floats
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


def mostly_gives_no_answer(rule: Rule, dataset: Dataset, table: ConfusionTable) -> bool:
    """Whether it is so for the rows that a rule reads, where they count as the standard's errors."""
    measure = rule.measure
    if not dataset.policy.undecided or measure.counting != "wrong":
        return False
    if measure.metric.is_of_undecided_rows:
        return False
    shares = undecided_share(table, measure.rows_read)
    if rule.classes:
        shares = shares[classes_of(dataset.policy, rule.slice)]
    return bool(meets(shares, ">", MOST_UNDECIDED).any())
