"""Rules on a p-value that no test could stand behind."""

from collections.abc import Iterator

from evalpolicy.errors import Problem
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import Rule
from evalpolicy.policy.values import Invalid


def _check_rule(policy: Policy, rule: Rule) -> None:
    name = rule.measure.metric.name
    if policy.columns.weight:
        raise Invalid(
            f"{name} needs unweighted rows, and columns.weight weights them",
            "Judge observed_to_expected. If the column counts identical rows, name it under count.",
        )
    if policy.prevalence:
        raise Invalid(
            f"{name} needs unweighted rows, and prevalence weights them",
            "Judge observed_to_expected, or remove prevalence.",
        )
    is_compared = rule.require is not None and rule.stated_limit is None
    if is_compared or rule.measure.spread:
        raise Invalid(
            f"{name} measures evidence and not size, so two of them cannot be compared",
            f"Compare observed_to_expected, or write a limit such as {name} >= 0.01.",
        )


def p_values_fit(policy: Policy) -> Iterator[Problem]:
    """A problem for each such rule."""
    for index, rule in enumerate(policy.rules):
        if rule.measure.metric.unit != "p_value":
            continue
        try:
            _check_rule(policy, rule)
        except Invalid as fault:
            yield policy.problem(("rules", index), str(fault), fault.remedy)
