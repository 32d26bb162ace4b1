"""The threshold to judge: the policy's, one that was given, or one that is searched for."""

from dataclasses import dataclass
from typing import Literal

from evalpolicy.engine.decisions import ByThreshold
from evalpolicy.engine.evaluator import Evaluator, decision_at
from evalpolicy.engine.rules.chance import chance_rule, chance_rule_in_a_search
from evalpolicy.engine.search.choices import Choice
from evalpolicy.engine.search.objective import (
    check_objective_defined,
    check_searchable,
    optimum,
    search_under_rules,
)
from evalpolicy.engine.search.scan import ScanResult
from evalpolicy.engine.search.stated import stated_thresholds
from evalpolicy.policy import Policy, Search
from evalpolicy.policy.task import Model
from evalpolicy.result import Threshold
from evalpolicy.verdict.at_decision import RulesAtDecision, judge_decision


@dataclass(frozen=True)
class ChosenThreshold:
    """A threshold, with the rules judged at it."""

    threshold: Threshold
    at_decision: RulesAtDecision
    decides: bool = True
    """False where no rule needs a decision, and no row is flagged or cleared."""
    scan: ScanResult | None = None
    """The rules at every other threshold, if a search had to look."""
    choice: Choice | None = None
    """Only if it was searched on the judged rows."""


def _operator(policy: Policy) -> Literal[">=", "<="]:
    if policy.higher_score_means == "negative":
        return "<="
    return ">="


def _how(search: Search, choice: Choice, rows: str) -> str:
    best = f"the {'highest' if search.maximize else 'lowest'} {search.objective}"
    if not search.among_passing:
        return f"{best}, chosen on {rows}"
    if choice.rules_hold:
        return f"{best} where the rules hold, chosen on {rows}"
    return f"{best}, as the rules hold nowhere, chosen on {rows}"


def _judge_stated(evaluator: Evaluator, threshold: Threshold) -> ChosenThreshold:
    decision = decision_at(evaluator.dataset, Model.JUDGED, threshold.value)
    chance = chance_rule(evaluator.policy, evaluator.dataset, threshold.value)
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
    if not at_decision.passes_outright:
        result = search_under_rules(evaluator, search)
        if result.choice.threshold != choice.threshold:
            at_decision = _judge_choice(evaluator, result.choice)
        choice = result.choice
        scan = result.scan
    (value,) = stated_thresholds(evaluator.dataset, [choice.threshold])
    threshold = Threshold(
        value, _operator(evaluator.policy), "search", _how(search, choice, "the judged rows")
    )
    return ChosenThreshold(threshold, at_decision, scan=scan, choice=choice)


def _search_tuning_rows(evaluator: Evaluator, search: Search, tuning: Evaluator) -> ChosenThreshold:
    check_searchable(tuning)
    check_objective_defined(tuning, search, optimum(tuning, search))
    choice = search_under_rules(tuning, search, tuning=True).choice
    (value,) = stated_thresholds(tuning.dataset, [choice.threshold], judged=evaluator.dataset)
    how = _how(search, choice, "separate tuning rows")
    return _judge_stated(evaluator, Threshold(value, _operator(evaluator.policy), "tuned", how))


def choose_threshold(
    evaluator: Evaluator, given: float | None, tuning: Evaluator | None
) -> ChosenThreshold:
    """`given` is that of --threshold, and `tuning` has the rows of --tune-on."""
    policy = evaluator.policy
    if policy.columns.prediction:
        return _judge_stated(evaluator, Threshold(how="the data holds predicted labels"))
    if given is not None:
        return _judge_stated(
            evaluator, Threshold(given, _operator(policy), "option", "given with --threshold")
        )
    if policy.fixed_threshold is not None:
        fixed = Threshold(
            policy.fixed_threshold, _operator(policy), "policy", "fixed by the policy"
        )
        return _judge_stated(evaluator, fixed)
    if policy.search is None:
        flag_nothing = decision_at(evaluator.dataset, Model.JUDGED, None)
        at_decision = judge_decision(evaluator, flag_nothing, None)
        return ChosenThreshold(Threshold(how="no rule needs one"), at_decision, decides=False)
    if tuning is None:
        return _search_judged_rows(evaluator, policy.search)
    return _search_tuning_rows(evaluator, policy.search, tuning)
