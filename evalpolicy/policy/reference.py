"""What rules ask of the rows of --reference, and how their groups answer to the judged ones."""

from collections.abc import Iterator
from dataclasses import replace

from evalpolicy.errors import Problem
from evalpolicy.metrics import BY_NAME
from evalpolicy.policy.keys.cuts import Periods
from evalpolicy.policy.keys.filters import WHOLE, Slice
from evalpolicy.policy.keys.grouping import Grouping, Groupings
from evalpolicy.policy.measure import Measure
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import BEATS_CHANCE, Rule

_NAMES_OF_PERIODS = ("year", "quarter", "month", "week", "period")


def is_a_period(grouping: Grouping) -> bool:
    """Whether it groups by time: it cuts dates into periods, or its column is named for one."""
    if grouping.cut is None:
        return grouping.key in _NAMES_OF_PERIODS
    return isinstance(grouping.cut, Periods)


def _is_by_period(rule: Rule) -> bool:
    return any(map(is_a_period, rule.per))


def _without_periods(per: Groupings) -> Groupings:
    return tuple(each for each in per if not is_a_period(each))


def slice_in_reference(row_slice: Slice) -> Slice:
    """The reference is of another time, so every period is held against the whole of it."""
    return replace(row_slice, per=_without_periods(row_slice.per))


def rule_in_reference(rule: Rule) -> Rule:
    """A rule of the same name that shows what another measures in each group, and skips none."""
    return Rule.model_construct(
        id=rule.name,
        show=rule.measure.plain,
        per=_without_periods(rule.per),
        classes=rule.classes,
        where=rule.where,
        undecided=rule.undecided,
    )


def needs_reference_auc(rule: Rule) -> bool:
    """Whether a rule is on how well scores fit labels, so that a reference's must beat chance."""
    metric = rule.measure.metric
    return rule.compares_with_reference and metric.needs_labels and not metric.at_a_point


def has_standard_by_group(rule: Rule, policy: Policy) -> bool:
    """Whether a rule is held against groups of the reference that can each beat chance, or not."""
    metric = rule.measure.metric
    if not rule.compares_with_reference or not metric.needs_labels:
        return False
    # A grade can be well calibrated though all its rows have one score.
    if not rule.needs_threshold and metric.kind not in ("ranking", "best"):
        return False
    if policy.has_classes:
        return rule.by_class
    return slice_in_reference(rule.slice) != WHOLE


def chance_in_groups(rule: Rule) -> Rule:
    """A rule that shows how far the model is from chance in the reference's groups of another."""
    metric = BY_NAME["roc_auc"] if needs_reference_auc(rule) else BY_NAME["balanced_accuracy"]
    return rule_in_reference(rule).with_options(
        id=f"{BEATS_CHANCE} in {rule.name}", show=Measure(metric), undecided="left_out"
    )


def rules_fit_the_reference(policy: Policy) -> Iterator[Problem]:
    """A problem for each rule that asks of the reference what it cannot give."""
    for index, rule in enumerate(policy.rules):
        path = ("rules", index, "require")
        if rule.measure.metric.kind == "stability" and rule.has_relative_limit:
            message = f"{rule.measure.plain} is a comparison with the reference already"
            yield policy.problem(path, message, "Write a number as its limit, as in: psi <= 0.1")
        elif rule.compares_with_reference and rule.measure.spread and _is_by_period(rule):
            message = (
                "each period is held against the whole reference, "
                f"so the reference has no {rule.measure} between periods"
            )
            remedy = f"Write a number as the limit, or judge {rule.measure.plain} in each."
            yield policy.problem(path, message, remedy)
