"""After a check that did not pass: a threshold that would, or why there is none."""

import math
from typing import NamedTuple

from evalpolicy.compare import meets
from evalpolicy.engine.candidates import THE_DECISION
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.rules.chance import chance_rule_in_a_search
from evalpolicy.engine.search.choices import Choice
from evalpolicy.engine.search.conflict import find_conflict
from evalpolicy.engine.search.nearest import search_nearest
from evalpolicy.engine.search.objective import MOST_SPREAD_GROUPS, search_under_rules
from evalpolicy.engine.search.scan import ScanResult
from evalpolicy.engine.search.stated import stated_thresholds
from evalpolicy.policy import Rule
from evalpolicy.policy.keys.thresholds import ABOVE_MEDIAN, CHEAPEST
from evalpolicy.policy.task import Model
from evalpolicy.policy.undecided import needs_a_cap
from evalpolicy.result import Alternative, Options
from evalpolicy.verdict.chosen import ChosenThreshold
from evalpolicy.verdict.edits import what_to_change
from evalpolicy.verdict.figures import number
from evalpolicy.verdict.obstacles import beyond_thresholds
from evalpolicy.verdict.reasons import counted_in
from evalpolicy.words import figure_beside, listing


class Advice(NamedTuple):
    """What to do next, in words, and the threshold that they name."""

    words: str | None = None
    alternative: Alternative | None = None


def _is_surely_the_best(rule: Rule, best: float) -> bool:
    """Whether no threshold that the search skipped has a better value.

    It skips those that only add false alarms. They can turn an undefined mcc into one of up to
    `without_catch`, which is 0, so a best value below that is in doubt.
    """
    floor = rule.measure.metric.without_catch
    if floor is None or rule.measure.spread or rule.measure.better == "lower":
        return True
    return bool(meets(best, ">=", floor))


def _meets_the_limit(rule: Rule, value: float) -> bool:
    assert rule.require is not None
    return bool(meets(value, rule.require.operator, rule.require.limit.number))


def _too_few_to_certify(evaluator: Evaluator, rule: Rule) -> str:
    proportion = rule.measure.metric.proportion
    assert evaluator.certification is not None and proportion is not None
    fewest = evaluator.certification.fewest_trials(rule)
    if fewest == math.inf:
        return "no sample can certify that"
    needed = f"{fewest:,.0f} {counted_in(proportion, evaluator.dataset.class_nouns())}"
    if rule.per:
        needed += " in each group"
    return f"these rows are too few to certify it, which takes {needed} even with no error"


def _why_nowhere(evaluator: Evaluator, scan: ScanResult) -> str:
    """The rules that conflict, and how near the last of them can come."""
    conflict = find_conflict(evaluator, scan)
    if conflict is None:
        return "No threshold does better than chance."
    tried = "No threshold"
    if chance_rule_in_a_search(evaluator.dataset):
        tried += " that beats chance"
    unmet = f"{tried} meets {listing(rule.text for rule in conflict.rules)}"
    *others, last = conflict.rules
    if conflict.best_of_last is None or not _is_surely_the_best(last, conflict.best_of_last):
        return f"{unmet}."
    if needs_a_cap(evaluator.policy, last) and _meets_the_limit(last, conflict.best_of_last):
        # The value is good enough, so the guard against abstaining may be what stops the rule.
        return f"{unmet}."
    best = f"the best {last.measure}"
    if last.per and not last.measure.overall_spread:
        best += " of the worst group"
    if others:
        best = f"at {listing(rule.text for rule in others)} {best}"
    best += f" is {figure_beside(conflict.best_of_last, last.stated_limit)}"
    if last.confidence and _meets_the_limit(last, conflict.best_of_last):
        best += f", but {_too_few_to_certify(evaluator, last)}"
    return f"{unmet}: {best}."


def _compares_too_many_groups(evaluator: Evaluator) -> bool:
    """Under `against`, a scan takes a step for every group at every threshold."""
    return any(
        evaluator.dataset.groups[rule.slice].count > MOST_SPREAD_GROUPS
        for rule in evaluator.plan.rules
        if rule.gates and rule.needs_threshold and rule.measure.against
    )


def _scan(evaluator: Evaluator, chosen: ChosenThreshold) -> ScanResult:
    policy = evaluator.policy
    if chosen.scan is not None:
        return chosen.scan
    if policy.search or policy.costs:
        return search_under_rules(evaluator, policy.search or CHEAPEST).scan
    if chosen.threshold.value is None:
        # A record's threshold flags nothing, so the nearest is the one that flags the least.
        scale = evaluator.dataset.scales[Model.JUDGED]
        return search_nearest(evaluator, scale.sign * scale.highest)
    return search_nearest(evaluator, chosen.threshold.value)


def _alternative(evaluator: Evaluator, choice: Choice) -> Alternative:
    (threshold,) = stated_thresholds(evaluator.dataset, [choice.threshold])
    if evaluator.policy.costs is None:
        return Alternative(threshold, None)
    costs = choice.table.values([CHEAPEST.objective])[CHEAPEST.objective]
    return Alternative(threshold, number(costs.item(THE_DECISION)))


def advise(evaluator: Evaluator, chosen: ChosenThreshold, options: Options) -> Advice:
    """The advice after a failure.

    There is none where picking a threshold on these rows would void a held-out claim.
    """
    policy = evaluator.policy
    if chosen.threshold.source in (None, "tuned"):
        return Advice()
    if policy.gates_on_reference_decisions:
        # No search heeds such a rule, so none can say where the rules hold.
        return Advice(beyond_thresholds(evaluator, chosen.at_decision))
    if policy.has_band:
        return Advice(beyond_thresholds(evaluator, chosen.at_decision) or chosen.advice)
    if chosen.group_thresholds is not None:
        obstacle = beyond_thresholds(evaluator, chosen.at_decision)
        return Advice(obstacle or chosen.group_thresholds.advice())
    if chosen.threshold.values or policy.searches_by_group or policy.threshold == ABOVE_MEDIAN:
        return Advice(beyond_thresholds(evaluator, chosen.at_decision))
    if evaluator.plan.bounds_a_decision and evaluator.certification is None:
        return Advice()
    if obstacle := beyond_thresholds(evaluator, chosen.at_decision):
        return Advice(obstacle)
    if chosen.scan is None and _compares_too_many_groups(evaluator):
        return Advice()
    scan = _scan(evaluator, chosen)
    if scan.passing is None:
        return Advice(_why_nowhere(evaluator, scan))
    alternative = _alternative(evaluator, scan.passing)
    return Advice(what_to_change(policy, options, alternative), alternative)
