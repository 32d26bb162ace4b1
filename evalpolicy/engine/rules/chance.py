"""The built-in rule `beats-chance`.

It is evaluated as any other, and reported only when it fails.
"""

from evalpolicy.data.dataset import Dataset
from evalpolicy.metrics import Metric
from evalpolicy.metrics.chance import INFORMEDNESS, RARER_ANSWERS
from evalpolicy.policy import BEATS_CHANCE, Limit, Measure, Policy, Requirement, Rule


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


def chance_rule(policy: Policy, dataset: Dataset, stated_threshold: float | None) -> Rule | None:
    """The rule at any threshold.

    Less is asked of the policy's own number, and of predicted labels.
    """
    is_fixed = policy.fixed_threshold is not None and stated_threshold == policy.fixed_threshold
    if not (is_fixed or policy.columns.prediction):
        return chance_rule_in_a_search(dataset)
    if dataset.has_both_classes and policy.gates_on_decisions:
        return GIVES_BOTH_ANSWERS
    return None
