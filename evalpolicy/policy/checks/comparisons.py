"""Comparisons between groups that do not fit the rest of the policy."""

from collections.abc import Iterator

from evalpolicy.errors import Problem
from evalpolicy.policy.checks.class_rules import check_class_names
from evalpolicy.policy.keys.grouping import CLASS, is_class
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import Rule
from evalpolicy.policy.values import Invalid


def _check_z(policy: Policy, rule: Rule) -> None:
    """The test is of two samples of independent rows, which all count alike."""
    measure = rule.measure
    gap = f"gap({measure.plain})"
    if rule.has_relative_limit:
        message = f"{measure} grows with the number of rows, so its limit is a number"
        raise Invalid(message, f"Write {measure} <= 2, or compare {gap}.")
    if policy.columns.cluster:
        message = f"{measure} needs independent rows, and there is a cluster column"
        raise Invalid(message, f"Judge {gap} with confidence, which allows for clusters.")
    if policy.columns.weight:
        message = f"{measure} needs rows of equal weight, and there is a weight column"
        remedy = (
            f"Judge {gap} with confidence, which allows for weights. "
            "If the column counts rows, name it under count."
        )
        raise Invalid(message, remedy)
    if policy.weights_bear_on(measure):
        message = f"{measure} needs rows of equal weight, and prevalence reweights {measure.plain}"
        raise Invalid(message, f"Judge {gap}, or z(recall) and z(fpr), which it leaves alone.")
    if policy.has_classes and rule.has_class_groups:
        message = f"{measure} needs separate samples, and classes are measured on the same rows"
        raise Invalid(message, f"Judge {gap} with confidence, or name one class and a column.")


def _check_under_classes(policy: Policy, rule: Rule) -> None:
    if rule.skip_groups and not rule.slice.per:
        raise Invalid(
            "skip_groups names values of a column, not classes",
            "List the classes to judge under class.",
            at="skip_groups",
        )
    if rule.against is None or not rule.has_class_groups:
        return
    for column, name in rule.against.by_column((CLASS,)).items():
        if is_class(column):
            check_class_names(policy, [name], at="against")


def comparisons_fit(policy: Policy) -> Iterator[Problem]:
    """A problem for each rule whose `z`, `against` or `skip_groups` does not."""
    for index, rule in enumerate(policy.rules):
        try:
            if rule.measure.spread == "z":
                _check_z(policy, rule)
            if policy.has_classes:
                _check_under_classes(policy, rule)
        except Invalid as fault:
            key = fault.at or ("require" if rule.require else "show")
            yield policy.problem(("rules", index, key), str(fault), fault.remedy)
