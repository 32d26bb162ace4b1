"""What a dataset settles about a rule before any threshold: its skipped groups, its waivers, and
any obstacle.
"""

from datetime import date

import numpy as np

from evalpolicy.arrays import Bools
from evalpolicy.compare import meets
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.fixed_metrics import FixedMetrics, is_defined
from evalpolicy.engine.plan import AUC, Plan
from evalpolicy.engine.rules.chance import strictest_chance_rule
from evalpolicy.engine.rules.evaluation import Scope
from evalpolicy.engine.rules.skipping import skipped_groups, skipped_too_much
from evalpolicy.labels import label_key
from evalpolicy.policy import WHOLE, Rule, Waiver
from evalpolicy.policy.task import Class, Model


def _one_class(rule: Rule, dataset: Dataset) -> str:
    undefined = f"so {rule.measure.plain} is undefined"
    if dataset.groups[WHOLE].rows[Class.POSITIVE].any():
        return f"every row is a positive, {undefined}; add negatives, or judge recall"
    return f"every row is a negative, {undefined}; add positives, or judge fpr"


def _obstacle_in_the_rows(rule: Rule, dataset: Dataset, skipped: Bools) -> str | None:
    groups = dataset.groups[rule.slice]
    if groups.unmatched:
        return f"no row matches {groups.unmatched[0]}"
    if groups.is_empty:
        return "no row matches the filter"
    if not is_defined(rule.measure, dataset):
        return _one_class(rule, dataset)
    if not rule.per:
        return None
    if skipped.all():
        return "every group is skipped"
    if rule.measure.spread and np.count_nonzero(~skipped) < 2:
        return "there are fewer than two groups to compare"
    return skipped_too_much(rule, dataset, skipped)


def _weak_baseline(rule: Rule, dataset: Dataset, plan: Plan, fixed: FixedMetrics) -> str | None:
    if plan.tests_baseline_at_decision(rule):
        measure = strictest_chance_rule(dataset).measure
        beats_chance = meets(fixed.values(WHOLE, measure, Model.BASELINE), ">", 0, measure.unit)
        how = "at its threshold"
    else:
        beats_chance = meets(fixed.values(WHOLE, AUC, Model.BASELINE), ">", 0.5)
        how = "by an AUC above 0.5"
    if beats_chance[0]:
        return None
    return f"the baseline does not beat chance {how}, so it is no standard to meet"


def _named_groups(waiver: Waiver, rule: Rule, dataset: Dataset) -> Bools:
    groups = dataset.groups[rule.slice]
    named = np.ones(groups.count, bool)
    columns = [label_key(name) for name in rule.per]
    for name, value in waiver.group.items():
        position = columns.index(label_key(name))
        key = dataset.schema.value_key(name, value or "")
        named &= np.array([keys[position] == key for keys in groups.keys] or [False])
    return named


def scope_of(
    rule: Rule, dataset: Dataset, plan: Plan, *, fixed: FixedMetrics, as_of: date
) -> Scope:
    """A rule's scope on a day."""
    skipped = skipped_groups(rule, dataset.groups[rule.slice])
    obstacle = _obstacle_in_the_rows(rule, dataset, skipped)
    if obstacle is None and rule.uses_baseline:
        obstacle = _weak_baseline(rule, dataset, plan, fixed)
    in_force = [waiver for waiver in plan.policy.waivers_of(rule) if waiver.until >= as_of]
    return Scope(
        skipped, obstacle, [(waiver, _named_groups(waiver, rule, dataset)) for waiver in in_force]
    )
