"""The tests of chance that the baseline and the reference must pass to be a standard to meet."""

from evalpolicy.arrays import Floats
from evalpolicy.compare import meets
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.one_vs_rest import classes_of
from evalpolicy.engine.rules.chance import (
    beats_chance_by_group,
    is_above_chance,
    strictest_chance_rule,
)
from evalpolicy.frozen import frozen
from evalpolicy.policy import WHOLE, Measure, Rule, Slice
from evalpolicy.policy.keys.grouping import in_words
from evalpolicy.policy.undecided import End, end_of

NO_STANDARD = "so it is no standard to meet"


def _mean_over_classes(rule: Rule, dataset: Dataset, values: Floats) -> float:
    """Of the rule's classes that have positives and negatives. Two classes have one value."""
    has_both = dataset.groups[WHOLE].has_both_classes
    if rule.classes:
        classes = classes_of(dataset.policy, rule.slice)
        values = values[classes]
        has_both = has_both[classes]
    if has_both.any():
        values = values[has_both]
    return float(values.mean())


def _band_is_a_standard(rule: Rule, ends_beating_chance: set[End]) -> bool:
    """Whether a band beats chance at the ends that set a rule's limit."""
    if end := end_of(rule):
        return end in ends_beating_chance
    metric = rule.measure.metric
    if metric.kind == "money" or metric.is_of_undecided_rows:
        # A band that only clears rows or sends them to review still has a cost to beat.
        return bool(ends_beating_chance)
    return ends_beating_chance == set(End)


@frozen
class ChanceTests:
    """The tests that a baseline or a reference beats chance.

    Each gives the obstacle of a standard that fails it, or else None.
    """

    dataset: Dataset
    """The rows that the standard is measured on."""
    name: str
    """What messages call it."""
    whose_threshold: str
    """The word before "threshold" or "band": "its" own, or "this" one that is judged."""

    @property
    def measure(self) -> Measure:
        """What the tests of decisions are given the values of."""
        return strictest_chance_rule(self.dataset).measure

    def _obstacle(self, how: str) -> str:
        return f"the {self.name} does not beat chance {how}, {NO_STANDARD}"

    def of_scores(self, rule: Rule, auc: Floats) -> str | None:
        """The scores must rank the rows better than chance, on average over the rule's classes."""
        if meets(_mean_over_classes(rule, self.dataset, auc), ">", 0.5):
            return None
        return self._obstacle("by an AUC above 0.5")

    def of_band(self, rule: Rule, ends_beating_chance: set[End]) -> str | None:
        """A band must beat chance at the ends that set the rule's limit."""
        if _band_is_a_standard(rule, ends_beating_chance):
            return None
        return self._obstacle(f"at an end of {self.whose_threshold} band")

    def of_decisions(self, rule: Rule, values: Floats, *, by_threshold: bool) -> str | None:
        """The decisions on all the rows must beat chance, on average over the rule's classes."""
        if is_above_chance(self.measure, _mean_over_classes(rule, self.dataset, values)):
            return None
        if by_threshold:
            return self._obstacle(f"at {self.whose_threshold} threshold")
        return self._obstacle("by its answers")

    def within_groups(self, row_slice: Slice, values: Floats) -> str | None:
        """Where each group has its own threshold, the decisions must beat chance in some group."""
        _, holds = beats_chance_by_group(self.measure, values, self.dataset, row_slice)
        if holds.any():
            return None
        return self._obstacle(f"within any {in_words(row_slice.per)}")
