"""The test that each rule must pass, and the error rate that it may use."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalpolicy.arrays import Bools, Floats
from evalpolicy.compare import meets
from evalpolicy.engine.candidates import FLAG_ALL
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.rules.evaluation import Measurement
from evalpolicy.policy import Rule
from evalpolicy.policy.certifiable import Family, family_of
from evalpolicy.policy.undecided import end_of
from evalpolicy.stats.binomial import fewest_to_show_above, shows_above
from evalpolicy.stats.proportions import EffectiveTrials

METHOD = "certified search"
SEQUENCE_COUNT = 5
"""The sequences along which precision is tested. They divide its share of the error rate."""


def error_rates(rules: Sequence[Rule], *, in_a_band: bool = False) -> dict[str, float]:
    """The error rate of each rule's test, by its name.

    A warning has its whole error rate to itself, so that it cannot change the verdict. Each end of
    a band has families of its own.
    """
    gating_families = {
        (family_of(rule), in_a_band and end_of(rule)) for rule in rules if rule.gates
    }
    rates = {}
    for rule in rules:
        assert rule.confidence is not None
        alpha = rule.confidence.alpha
        if rule.gates:
            alpha /= len(gating_families)
        if family_of(rule) is Family.MOVED_EITHER_WAY:
            alpha /= SEQUENCE_COUNT
        rates[rule.name] = alpha
    return rates


def floor_of(rule: Rule) -> float:
    """A rule's limit as a floor. That of a ceiling is on the share of the other rows."""
    assert rule.stated_limit is not None
    if rule.wants_high:
        return rule.stated_limit
    return 1 - rule.stated_limit


def flags_before_testing(rule: Rule, alpha: float) -> float:
    """The flagged rows at which the first sequence starts: twice the fewest that could pass."""
    return 2 * fewest_to_show_above(floor_of(rule), alpha)


def _trials(rule: Rule, table: ConfusionTable) -> EffectiveTrials:
    proportion = rule.measure.metric.proportion
    assert proportion is not None
    return EffectiveTrials(table.total(proportion.numerator), table.total(proportion.denominator))


def _in_favour(rule: Rule, counted: EffectiveTrials) -> Floats:
    """The trials of which the rule wants more."""
    if rule.wants_high:
        return counted.successes
    return counted.trials - counted.successes


def tested(measurement: Measurement, rule: Rule, alpha: float) -> Measurement:
    """A measurement that says which of its entries pass the exact test."""
    assert measurement.measured is not None and rule.require is not None
    counted = _trials(rule, measurement.measured.table)
    worst_possible = 0.0 if rule.wants_high else 1.0
    if meets(worst_possible, rule.require.operator, rule.require.limit.number):
        passes = np.ones(len(counted.trials), bool)
    else:
        passes = shows_above(_in_favour(rule, counted), counted.trials, floor_of(rule), alpha)
    return replace(measurement, certified=passes, trials=counted, alpha=alpha, method=METHOD)


def fails_from_here_down(rule: Rule, table: ConfusionTable) -> Bools:
    """Whether each group is sure to fail a rule on precision at a table's lowest threshold, and below.

    It is if it would miss the limit even though every further row that was flagged were in favour.
    """
    table = table.counting(rule.measure.counting)
    at_the_lowest = _trials(rule, table.at(FLAG_ALL - 1))
    against = at_the_lowest.trials - _in_favour(rule, at_the_lowest)
    most_in_favour = _in_favour(rule, _trials(rule, table.at(FLAG_ALL)))
    return np.asarray(most_in_favour < floor_of(rule) * (most_in_favour + against))
