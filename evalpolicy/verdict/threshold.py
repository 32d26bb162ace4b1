"""The threshold to judge: the policy's, one that was given, or one that is searched for."""

from evalpolicy.engine.decisions import ByThreshold
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.fixed_decisions import decision_at
from evalpolicy.engine.rules.chance import chance_rule, chance_rule_in_a_search, is_the_policys_own
from evalpolicy.engine.search.choices import Choice
from evalpolicy.engine.search.objective import (
    check_objective_defined,
    check_searchable,
    optimum,
    search_in_full,
    search_under_rules,
)
from evalpolicy.engine.search.stated import stated_thresholds
from evalpolicy.policy import Search
from evalpolicy.policy.keys.thresholds import AboveMedian, Band, GroupThresholds
from evalpolicy.policy.task import Model
from evalpolicy.result import Threshold
from evalpolicy.verdict.at_decision import RulesAtDecision, judge_decision
from evalpolicy.verdict.chosen import ChosenThreshold
from evalpolicy.verdict.origins import (
    no_threshold,
    searched_threshold,
    stated_threshold,
)
from evalpolicy.words import figure


def _judge_stated(evaluator: Evaluator, threshold: Threshold) -> ChosenThreshold:
    decision = decision_at(evaluator.dataset, Model.JUDGED, threshold.value)
    is_fixed = is_the_policys_own(evaluator.policy, threshold.value)
    chance = chance_rule(evaluator.dataset, is_fixed=is_fixed)
    return ChosenThreshold(threshold, judge_decision(evaluator, decision, chance))


def _judge_above_median(evaluator: Evaluator) -> ChosenThreshold:
    from evalpolicy.engine.median import median_split

    dataset = evaluator.dataset
    split = median_split(dataset, Model.JUDGED)
    (value,) = stated_thresholds(dataset, [split.threshold])
    side = "above" if evaluator.policy.operator == ">=" else "below"
    how = f"strictly {side} the judged rows' median of {figure(split.median, 12)}"
    threshold = Threshold(value, evaluator.policy.operator, "policy", how)
    decision = ByThreshold(Model.JUDGED, split.threshold)
    chance = chance_rule(dataset, is_fixed=True)
    return ChosenThreshold(threshold, judge_decision(evaluator, decision, chance))


def _judge_choice(evaluator: Evaluator, choice: Choice) -> RulesAtDecision:
    decision = ByThreshold(Model.JUDGED, choice.threshold)
    return judge_decision(
        evaluator, decision, chance_rule_in_a_search(evaluator.dataset), all_rows=choice.table
    )


def _search_judged_rows(evaluator: Evaluator, search: Search) -> ChosenThreshold:
    check_searchable(evaluator)
    choice = optimum(evaluator, search)
    check_objective_defined(evaluator, search, choice)
    at_decision = _judge_choice(evaluator, choice)
    scan = None
    next_lower = None
    if not at_decision.passes_outright:
        result = search_under_rules(evaluator, search)
        if result.choice.threshold != choice.threshold:
            at_decision = _judge_choice(evaluator, result.choice)
        choice = result.choice
        scan = result.scan
        if result.next_lower_score is not None:
            next_lower = [result.next_lower_score]
    (value,) = stated_thresholds(evaluator.dataset, [choice.threshold], next_lower=next_lower)
    threshold = searched_threshold(
        evaluator.policy, value, rules_hold=choice.rules_hold, is_tuned=False
    )
    return ChosenThreshold(threshold, at_decision, scan=scan, choice=choice)


def _search_tuning_rows(evaluator: Evaluator, search: Search, tuning: Evaluator) -> ChosenThreshold:
    choice, value = search_in_full(tuning, search, judged=evaluator.dataset)
    threshold = searched_threshold(
        evaluator.policy, value, rules_hold=choice.rules_hold, is_tuned=True
    )
    return _judge_stated(evaluator, threshold)


def choose_threshold(
    evaluator: Evaluator, given: float | None, tuning: Evaluator | None
) -> ChosenThreshold:
    """`given` is that of --threshold, and `tuning` has the rows of --tune-on."""
    policy = evaluator.policy
    if policy.columns.prediction:
        return _judge_stated(evaluator, no_threshold(policy))
    if isinstance(policy.fixed_threshold, GroupThresholds):
        from evalpolicy.verdict.by_group import fixed_by_group

        return fixed_by_group(evaluator, policy.fixed_threshold)
    if isinstance(policy.fixed_threshold, AboveMedian):
        return _judge_above_median(evaluator)
    if isinstance(policy.fixed_threshold, Band):
        from evalpolicy.verdict.band import judge_band

        return judge_band(evaluator, policy.fixed_threshold, stated_threshold(policy, None))
    if given is not None or policy.fixed_threshold is not None:
        return _judge_stated(evaluator, stated_threshold(policy, given))
    if policy.search is None:
        flag_nothing = decision_at(evaluator.dataset, Model.JUDGED, None)
        at_decision = judge_decision(evaluator, flag_nothing, None)
        return ChosenThreshold(no_threshold(policy), at_decision, decides=False)
    if policy.search.band:
        from evalpolicy.verdict.band import search_band

        return search_band(evaluator, policy.search, tuning)
    if policy.search.per:
        from evalpolicy.verdict.by_group import search_by_group

        return search_by_group(evaluator, policy.search, tuning)
    if tuning is None:
        return _search_judged_rows(evaluator, policy.search)
    return _search_tuning_rows(evaluator, policy.search, tuning)
