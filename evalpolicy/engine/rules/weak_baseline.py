"""Whether a baseline is a standard to meet: it must answer most rows, and beat chance."""

from functools import partial

import numpy as np

from evalpolicy.arrays import Bools
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.decisions import ByBand, ByGroupThreshold
from evalpolicy.engine.measurer import Measurer
from evalpolicy.engine.plan import AUC
from evalpolicy.engine.rules.skipping import skipped_groups
from evalpolicy.engine.rules.weak_standards import NO_STANDARD, ChanceTests
from evalpolicy.policy import WHOLE, Rule
from evalpolicy.policy.task import Model
from evalpolicy.result import group_name
from evalpolicy.words import shorten


def _too_few_answers(rule: Rule, dataset: Dataset, has_too_few: Bools) -> str | None:
    """The obstacle of a baseline that mostly has no answer in a group that a rule does not skip."""
    groups = np.flatnonzero(has_too_few & ~skipped_groups(rule, dataset))
    if not len(groups):
        return None
    rows = "these rows"
    if rule.group_keys:
        rows = f"the rows of {shorten(group_name(dataset.groups[rule.slice].names[groups[0]]))}"
    return f"the baseline has too few answers in {rows}, {NO_STANDARD}"


def _at_chance(rule: Rule, measurer: Measurer) -> str | None:
    """The obstacle of a baseline that does not beat chance."""
    tests = ChanceTests(measurer.dataset, name="baseline", whose_threshold="its")
    values_of = partial(measurer.fixed.values, model=Model.BASELINE)
    if not measurer.plan.tests_baseline_at_decision(rule):
        return tests.of_scores(rule, values_of(WHOLE, AUC))
    if isinstance(measurer.baseline, ByBand):
        return tests.of_band(rule, measurer.baseline_ends_above_chance)
    by_threshold = not measurer.policy.is_multi_class
    obstacle = tests.of_decisions(rule, values_of(WHOLE, tests.measure), by_threshold=by_threshold)
    if obstacle is None and isinstance(measurer.baseline, ByGroupThreshold):
        row_slice = measurer.baseline.slice
        return tests.within_groups(row_slice, values_of(row_slice, tests.measure))
    return obstacle


def weak_baseline(
    rule: Rule, measurer: Measurer, *, dataset: Dataset, has_too_few_answers: Bools
) -> str | None:
    """The obstacle of a baseline that is no standard for a rule. `dataset` has the rule's groups."""
    return _too_few_answers(rule, dataset, has_too_few_answers) or _at_chance(rule, measurer)
