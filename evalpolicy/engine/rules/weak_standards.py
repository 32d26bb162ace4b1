"""What the baseline and the reference share of the test that makes either a standard to meet."""

from evalpolicy.arrays import Floats
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.one_vs_rest import classes_of
from evalpolicy.policy import WHOLE, Rule
from evalpolicy.policy.undecided import End, end_of

NO_STANDARD = "so it is no standard to meet"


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


def band_is_a_standard(rule: Rule, ends_beating_chance: set[End]) -> bool:
    """Whether a band beats chance at the ends that set a rule's limit."""
    if end := end_of(rule):
        return end in ends_beating_chance
    metric = rule.measure.metric
    if metric.kind == "money" or metric.is_of_undecided_rows:
        # A band that only clears rows or sends them to review still has a cost to beat.
        return bool(ends_beating_chance)
    return ends_beating_chance == set(End)
