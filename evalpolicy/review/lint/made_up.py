"""What the made-up test sets of `lint` have in common, and how a rule is judged on them."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date

import numpy as np

from evalpolicy.arrays import Bools, Floats
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.rules.evaluation import Measurement, RuleEvaluation, Scope
from evalpolicy.policy import Policy, Rule
from evalpolicy.policy.task import Task

# Positives are taken to be the minority. Otherwise flagging all would meet most floors on
# precision.
_PREVALENCES = (0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001, 0.0001)
_FAR_OFF = 1e300
"""It stands for an end of a metric's range that is infinite."""


def prevalences_for(policy: Policy) -> tuple[float, ...]:
    """The shares of positives to try."""
    if policy.prevalence:
        return (policy.prevalence,)
    return _PREVALENCES


def task_for(policy: Policy) -> Task:
    """The policy's task, without its costs if those vary, since no row is made up."""
    if policy.cell_costs and policy.cell_costs.vary:
        return Task()
    return Task(policy.cell_costs)


def when_in_words(passing: Collection[float], policy: Policy) -> str:
    """The end of a sentence on a model that passes at some prevalences. It is empty for all."""
    if len(passing) == len(prevalences_for(policy)):
        return ""
    return f" when {max(passing) * 100:g}% of rows are positive"


def holds_at(values: Floats, rule: Rule, policy: Policy, today: date) -> Bools:
    """Whether a rule passes or is waived at each value of its plain measure, for rows in two groups
    that are each like the whole.
    """
    measurement = Measurement(TableIndex.dense(2, len(values)), np.tile(values, 2))
    waivers = [each for each in policy.waivers_of(rule) if each.until >= today and not each.group]
    scope = Scope.of_all(2, waivers)
    if rule.measure.against:
        scope = replace(scope, named=0)
    if rule.measure.spread == "z":
        # Groups that are alike have the same z at any size.
        measurement = replace(measurement, sizes=np.ones(len(measurement.values)))
    if not rule.has_relative_limit:
        return RuleEvaluation(rule, scope, measurement).holds
    # Only a value that no baseline can beat is sure to pass.
    holds = np.ones(len(values), bool)
    baseline_count = len(values) if rule.measure.overall_spread else len(measurement.values)
    for end in np.clip(rule.measure.range, -_FAR_OFF, _FAR_OFF):
        beside_the_end = replace(measurement, standard=np.full(baseline_count, end))
        holds &= RuleEvaluation(rule, scope, beside_the_end).holds
    return holds
