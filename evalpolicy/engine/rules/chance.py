"""The built-in rule `beats-chance`.

It is reported only when it fails.
"""

import numpy as np

from evalpolicy.arrays import Bools, Floats
from evalpolicy.compare import meets
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.candidates import THE_DECISION, SingleDecision
from evalpolicy.engine.counting.counter import count_all_rows
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.decisions import ByBand
from evalpolicy.engine.plan import Plan
from evalpolicy.metrics import Metric
from evalpolicy.metrics.chance import INFORMEDNESS, RARER_ANSWERS
from evalpolicy.policy import BEATS_CHANCE, Limit, Measure, Policy, Requirement, Rule, Slice
from evalpolicy.policy.keys.thresholds import ABOVE_MEDIAN, FixedThreshold
from evalpolicy.policy.undecided import End


def _above_zero(metric: Metric) -> Rule:
    return Rule.model_construct(
        id=BEATS_CHANCE, require=Requirement(Measure(metric), ">", Limit(0.0), BEATS_CHANCE)
    )


RECALL_ABOVE_FPR = _above_zero(INFORMEDNESS)
GIVES_BOTH_ANSWERS = _above_zero(RARER_ANSWERS)


def strictest_chance_rule(dataset: Dataset) -> Rule:
    """The most that the rows can show.

    Without labels, that is only that a model gives both answers.
    """
    if dataset.is_labelled:
        return RECALL_ABOVE_FPR
    return GIVES_BOTH_ANSWERS


def chance_rule_in_a_search(dataset: Dataset) -> Rule | None:
    """The rule at a threshold that was searched for, or given. Rows of one class have none."""
    if dataset.is_labelled and not dataset.has_both_classes:
        return None
    return strictest_chance_rule(dataset)


def chance_rule(dataset: Dataset, *, is_fixed: bool) -> Rule | None:
    """The rule at any decision.

    Less is asked where that `is_fixed`: the policy's own numbers, or answers with no threshold.
    """
    if not is_fixed:
        return chance_rule_in_a_search(dataset)
    # Only ties can leave no row beyond the median, so that shows with no labels too.
    can_show = dataset.has_both_classes or dataset.policy.threshold == ABOVE_MEDIAN
    if can_show and dataset.policy.gates_on_decisions:
        return GIVES_BOTH_ANSWERS
    return None


def is_the_policys_own(policy: Policy, stated_threshold: FixedThreshold | None) -> bool:
    """Whether the policy fixes the decision at a threshold, or has none to fix."""
    if stated_threshold is None:
        return not policy.flags_by_score
    return stated_threshold == policy.fixed_threshold


def is_above_chance(measure: Measure, values: Floats | float) -> Bools:
    """Whether each value of what `beats-chance` measures meets it."""
    return meets(np.asarray(values), ">", 0, measure.unit)


def table_at_end(band: ByBand, end: End, dataset: Dataset, plan: Plan) -> ConfusionTable:
    """The table of all the rows, with one end of a band taken as a single threshold.

    The band's own table will not do, as it cannot tell the rows with no answer from those inside it.
    """
    return count_all_rows(dataset, plan, SingleDecision(band.at(end))).at(THE_DECISION)


def ends_above_chance(band: ByBand, dataset: Dataset, plan: Plan) -> set[End]:
    """The ends at which a band beats chance."""
    measure = strictest_chance_rule(dataset).measure
    ends = set()
    for end in End:
        values = table_at_end(band, end, dataset, plan).values([measure])[measure]
        if is_above_chance(measure, values).all():
            ends.add(end)
    return ends


def beats_chance_by_group(
    measure: Measure, values: Floats, dataset: Dataset, row_slice: Slice
) -> tuple[Bools, Bools]:
    """Whether each group of a slice can show that a decision beats chance, and whether it does."""
    can_show = dataset.groups[row_slice].has_both_classes | (not dataset.is_labelled)
    return can_show, can_show & is_above_chance(measure, values)
