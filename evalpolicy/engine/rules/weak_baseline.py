"""Whether a baseline is a standard to meet: it must answer most rows, and beat chance."""

import numpy as np

from evalpolicy.arrays import Bools
from evalpolicy.compare import meets
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.decisions import ByBand, ByGroupThreshold
from evalpolicy.engine.measurer import Measurer
from evalpolicy.engine.plan import AUC
from evalpolicy.engine.rules.chance import (
    beats_chance_by_group,
    is_above_chance,
    strictest_chance_rule,
)
from evalpolicy.engine.rules.skipping import skipped_groups
from evalpolicy.engine.rules.weak_standards import (
    NO_STANDARD,
    band_is_a_standard,
    mean_over_classes,
)
from evalpolicy.policy import WHOLE, Rule
from evalpolicy.policy.keys.grouping import in_words
from evalpolicy.policy.task import Model
from evalpolicy.result import group_name
from evalpolicy.words import shorten


def baseline_with_too_few_answers(rule: Rule, dataset: Dataset, has_too_few: Bools) -> str | None:
    """The obstacle of a baseline that mostly has no answer in a group that a rule does not skip."""
    groups = np.flatnonzero(has_too_few & ~skipped_groups(rule, dataset))
    if not len(groups):
        return None
    rows = "these rows"
    if rule.group_keys:
        rows = f"the rows of {shorten(group_name(dataset.groups[rule.slice].names[groups[0]]))}"
    return f"the baseline has too few answers in {rows}, {NO_STANDARD}"


def _does_not_beat_chance(how: str) -> str:
    return f"the baseline does not beat chance {how}, {NO_STANDARD}"


def _weak_scores(rule: Rule, measurer: Measurer) -> str | None:
    auc = measurer.fixed.values(WHOLE, AUC, Model.BASELINE)
    if meets(mean_over_classes(rule, measurer.dataset, auc), ">", 0.5):
        return None
    return _does_not_beat_chance("by an AUC above 0.5")


def _weak_band(rule: Rule, measurer: Measurer) -> str | None:
    if band_is_a_standard(rule, measurer.baseline_ends_above_chance):
        return None
    return _does_not_beat_chance("at an end of its band")


def _weak_decisions(rule: Rule, measurer: Measurer) -> str | None:
    dataset = measurer.dataset
    chance = strictest_chance_rule(dataset).measure
    values = measurer.fixed.values(WHOLE, chance, Model.BASELINE)
    if not is_above_chance(chance, mean_over_classes(rule, dataset, values)):
        how = "by its answers" if measurer.policy.is_multi_class else "at its threshold"
        return _does_not_beat_chance(how)
    if isinstance(measurer.baseline, ByGroupThreshold):
        row_slice = measurer.baseline.slice
        values = measurer.fixed.values(row_slice, chance, Model.BASELINE)
        _, holds = beats_chance_by_group(chance, values, dataset, row_slice)
        if not holds.any():
            return _does_not_beat_chance(f"within any {in_words(row_slice.per)}")
    return None


def baseline_at_chance(rule: Rule, measurer: Measurer) -> str | None:
    """The obstacle of a baseline that does not beat chance. Of a rule's classes, their mean must."""
    if not measurer.plan.tests_baseline_at_decision(rule):
        return _weak_scores(rule, measurer)
    if isinstance(measurer.baseline, ByBand):
        return _weak_band(rule, measurer)
    return _weak_decisions(rule, measurer)
