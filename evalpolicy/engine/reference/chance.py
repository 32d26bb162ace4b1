"""Whether the model beats chance on the reference, which is otherwise no standard to meet."""

import numpy as np

from evalpolicy.arrays import Bools, Floats
from evalpolicy.compare import meets
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.rules.chance import (
    RECALL_ABOVE_FPR,
    beats_chance_by_group,
    is_above_chance,
    strictest_chance_rule,
)
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.rules.skipping import skipped_groups
from evalpolicy.engine.rules.weak_standards import (
    NO_STANDARD,
    band_is_a_standard,
    mean_over_classes,
)
from evalpolicy.policy import Rule, Slice
from evalpolicy.policy.keys.grouping import in_words
from evalpolicy.policy.undecided import End

_BY_LABEL = ("positives", "negatives")


def lacks_a_class(judged: Dataset, dataset: Dataset) -> str | None:
    """The obstacle of a reference with rows of one class, where the judged rows have both."""
    if judged.has_both_classes and dataset.is_labelled and not dataset.has_both_classes:
        return f"the reference has rows of one class and cannot beat chance, {NO_STANDARD}"
    return None


def weak_scores(rule: Rule, dataset: Dataset, auc: Floats) -> str | None:
    """The obstacle of a reference whose scores rank its rows no better than chance."""
    if meets(mean_over_classes(rule, dataset, auc), ">", 0.5):
        return None
    return f"the reference does not beat chance by an AUC above 0.5, {NO_STANDARD}"


def reference_with_too_few_answers(has_too_few: Bools) -> str | None:
    """The obstacle of a reference that has too few answers in every one of a rule's groups."""
    if has_too_few.size and has_too_few.all():
        return f"the reference has too few answers in these rows, {NO_STANDARD}"
    return None


def weak_band(rule: Rule, ends_beating_chance: set[End]) -> str | None:
    """The obstacle of a reference on which a band does not beat chance."""
    if band_is_a_standard(rule, ends_beating_chance):
        return None
    return f"the reference does not beat chance at an end of this band, {NO_STANDARD}"


def weak_decisions(rule: Rule, dataset: Dataset, table: ConfusionTable) -> str | None:
    """The obstacle of a reference whose `table` of all the rows is no better than chance."""
    chance = strictest_chance_rule(dataset).measure
    mean = mean_over_classes(rule, dataset, table.values([chance])[chance])
    if is_above_chance(chance, mean):
        return None
    how = "at this threshold" if dataset.policy.flags_by_score else "by its answers"
    return f"the reference does not beat chance {how}, {NO_STANDARD}"


def weak_within_groups(dataset: Dataset, row_slice: Slice, table: ConfusionTable) -> str | None:
    """The obstacle of a reference that beats chance in no group, where each has its own threshold."""
    chance = strictest_chance_rule(dataset).measure
    _, holds = beats_chance_by_group(chance, table.values([chance])[chance], dataset, row_slice)
    if holds.any():
        return None
    return f"the reference does not beat chance within any {in_words(row_slice.per)}, {NO_STANDARD}"


def too_small(rule: Rule, shown: Rule, dataset: Dataset) -> Bools:
    """Whether a rule would skip each of the reference's groups for its size.

    `shown` is the rule as the reference is read under it.
    """
    skip = rule.skip_groups_under
    if skip is None or not shown.per or (skip.unit in _BY_LABEL and not dataset.is_labelled):
        return np.zeros(1, bool)
    return skipped_groups(shown.with_options(skip_groups_under=skip), dataset)


def no_better_than_chance(chance: RuleEvaluation, dataset: Dataset) -> Bools:
    """For each group, whether it has both classes and the reference does not beat chance there.

    `chance` shows the AUC or the balanced accuracy, of the decided rows. Decisions must also beat
    chance with the undecided rows as neither flagged nor cleared.
    """
    beats_chance = meets(chance.value, ">", 0.5)
    if (measured := chance.measurement.measured) is not None:
        measure = RECALL_ABOVE_FPR.measure
        beats_chance &= is_above_chance(measure, measured.table.values([measure])[measure])
    return dataset.groups[chance.rule.slice].has_both_classes & ~beats_chance
