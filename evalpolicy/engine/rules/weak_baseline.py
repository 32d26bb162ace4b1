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
    strictest_chance_rule,
    table_at_the_better_end,
)
from evalpolicy.engine.rules.skipping import skipped_groups
from evalpolicy.engine.rules.weak_standards import (
    has_mostly_no_answer,
    mean_over_classes,
    mostly_gives_no_answer,
)
from evalpolicy.policy import WHOLE, Rule
from evalpolicy.policy.keys.grouping import in_words
from evalpolicy.policy.task import Model
from evalpolicy.result import group_name
from evalpolicy.words import shorten

_NO_STANDARD = "so it is no standard to meet"


def _leaves_undecided(rows: str) -> str:
    return f"the baseline leaves most of {rows} undecided, {_NO_STANDARD}"


def unanswered_group(rule: Rule, dataset: Dataset, is_unanswered: Bools) -> str | None:
    """The obstacle of a baseline that mostly has no answer in a group that a rule does not skip."""
    groups = np.flatnonzero(is_unanswered & ~skipped_groups(rule, dataset))
    if not len(groups):
        return None
    if not rule.slice.per:
        return _leaves_undecided("these rows")
    name = group_name(dataset.groups[rule.slice].names[groups[0]])
    return _leaves_undecided(f"the rows of {shorten(name)}")


def _too_few_answers(rule: Rule, measurer: Measurer) -> str | None:
    dataset = measurer.dataset
    tables = measurer.fixed.baseline_tables
    if mostly_gives_no_answer(rule, dataset, tables[WHOLE]):
        return _leaves_undecided("these rows")
    if measurer.policy.has_classes and not rule.by_class:
        # These tables do not have its groups, so `ClassesEvaluator` tests those.
        return None
    return unanswered_group(rule, dataset, has_mostly_no_answer(rule, dataset, tables[rule.slice]))


def weak_baseline(rule: Rule, measurer: Measurer) -> str | None:
    """The obstacle of a baseline that does not beat chance. Of a rule's classes, their mean must."""
    if not rule.uses_baseline:
        return None
    dataset = measurer.dataset
    if rule.needs_threshold and (obstacle := _too_few_answers(rule, measurer)):
        return obstacle
    if measurer.plan.tests_baseline_at_decision(rule):
        measure = strictest_chance_rule(dataset).measure
        by_chance = 0.0
        how = "by its answers" if measurer.policy.is_multi_class else "at its threshold"
    else:
        measure = AUC
        by_chance = 0.5
        how = "by an AUC above 0.5"
    values = measurer.fixed.values(WHOLE, measure, Model.BASELINE)
    if measure != AUC and isinstance(measurer.baseline, ByBand):
        table = table_at_the_better_end(measure, measurer.baseline, dataset, measurer.plan)
        values = table.values([measure])[measure]
    mean = mean_over_classes(rule, dataset, values)
    beats_chance = bool(meets(mean, ">", by_chance, measure.unit))
    if beats_chance and measure != AUC and isinstance(measurer.baseline, ByGroupThreshold):
        row_slice = measurer.baseline.slice
        values = measurer.fixed.values(row_slice, measure, Model.BASELINE)
        _, holds = beats_chance_by_group(measure, values, dataset, row_slice)
        beats_chance = bool(holds.any())
        how = f"within any {in_words(row_slice.per)}"
    if beats_chance:
        return None
    return f"the baseline does not beat chance {how}, {_NO_STANDARD}"
