"""What a rule's words mean once the policy's classes are known, which may be only in a child."""

from dataclasses import replace

from evalpolicy.metrics import BY_NAME
from evalpolicy.metrics.classes import OF_ALL_CLASSES
from evalpolicy.policy.keys.grouping import as_columns
from evalpolicy.policy.measure import Measure
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import Rule

_MACRO_RECALL = Measure(BY_NAME["recall"], average="macro", alias="balanced_accuracy")


def _measure_under_classes(rule: Rule) -> Measure:
    measure = rule.measure
    name = measure.metric.name
    if measure.average:
        return measure
    if rule.by_class:
        if name == "rows":
            # Every row bears on a class against the rest, but its own rows are what is meant.
            return replace(measure, metric=BY_NAME["positives"], alias=name)
        return measure
    if name == "balanced_accuracy":
        return replace(_MACRO_RECALL, spread=measure.spread)
    return replace(measure, metric=OF_ALL_CLASSES.get(name, measure.metric))


def with_rules_read_for_classes(policy: Policy) -> Policy:
    """A policy whose rules have the metrics, and the `per: class`, that its classes call for."""
    if policy.has_classes:
        rules = [rule.with_measure(_measure_under_classes(rule)) for rule in policy.rules]
    elif policy.complete and any(rule.per_class for rule in policy.rules):
        rules = [rule.with_options(per=as_columns(rule.per)) for rule in policy.rules]
    else:
        return policy
    return policy.model_copy(update={"rules": tuple(rules)})
