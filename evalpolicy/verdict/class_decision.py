"""The decision to judge under a policy with `classes`, and the rules at it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.classes.evaluator import ClassesAtDecision, ClassesEvaluator
from evalpolicy.engine.counting.curve import ClassCurve
from evalpolicy.engine.decisions import ClassDecision, WithFallback
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.fixed_decisions import (
    class_decision_at,
    decision_by_class,
    thresholds_of_classes,
)
from evalpolicy.engine.judged_decision import stated_for_classes
from evalpolicy.engine.plan import Plan
from evalpolicy.engine.rules.chance import chance_rule, chance_rule_in_a_search, is_the_policys_own
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.search.by_group import GroupSearch
from evalpolicy.engine.search.objective import optimum
from evalpolicy.engine.search.stated import stated_thresholds
from evalpolicy.frozen import frozen
from evalpolicy.policy import WHOLE, Policy, Rule, Search
from evalpolicy.policy.keys.grouping import CLASS
from evalpolicy.policy.keys.thresholds import FixedThreshold, GroupThresholds
from evalpolicy.policy.task import Model
from evalpolicy.result import GroupThreshold, RuleResult, Threshold, ThresholdRecord
from evalpolicy.verdict.chance import chance_of_classes, nothing_decided
from evalpolicy.verdict.fallback import described, search_fallback
from evalpolicy.verdict.group_search import ChosenGroupThresholds
from evalpolicy.verdict.origins import (
    listed_thresholds,
    no_threshold,
    recorded_threshold,
    stated_threshold,
)


@frozen
class ChosenAnswers:
    """A decision with `classes`, with all that is counted and evaluated at it."""

    threshold: Threshold
    decision: ClassDecision
    counted: ClassesAtDecision
    rules: list[RuleEvaluation]
    chance: RuleResult | None
    """`beats-chance`, where it fails."""
    decides: bool = True
    """False where no rule needs a threshold, and no row is given a class."""
    group_thresholds: ChosenGroupThresholds | None = None
    advice: str | None = None
    """What a search for a fallback threshold has to say, if the rules do not hold at it."""


def _judge(
    evaluator: ClassesEvaluator, threshold: Threshold, decision: ClassDecision, chance: Rule | None
) -> ChosenAnswers:
    counted = evaluator.count(decision)
    rules = [evaluator.evaluate(rule, counted) for rule in evaluator.rules]
    failure = None
    if chance is not None or evaluator.policy.gates_on_decisions:
        failure = nothing_decided(counted.each_class[WHOLE])
    if chance is not None and failure is None:
        failure = chance_of_classes(chance, counted.each_class[WHOLE], evaluator.view)
    if isinstance(decision, WithFallback):
        threshold = described(evaluator.policy, threshold)
    return ChosenAnswers(threshold, decision, counted, rules, failure)


def judge_classes_at(
    evaluator: ClassesEvaluator, stated: FixedThreshold | None, threshold: Threshold
) -> ChosenAnswers:
    """At a stated threshold, which is None where the answers take none."""
    dataset = evaluator.dataset
    chance = chance_rule(dataset, is_fixed=is_the_policys_own(evaluator.policy, stated))
    return _judge(evaluator, threshold, class_decision_at(dataset, Model.JUDGED, stated), chance)


def _of_each_class(policy: Policy, stated: Sequence[float | None]) -> tuple[GroupThreshold, ...]:
    return listed_thresholds([CLASS], [[name] for name in policy.classes], stated)


def _best_single(
    searcher: ClassesEvaluator, search: Search, judged: Dataset | None
) -> float | None:
    """The best threshold for all the classes pooled."""
    view = searcher.pooled_view()
    pooled = Evaluator(view, Plan(searcher.policy, []), as_of=searcher.as_of)
    choice = optimum(pooled, replace(search, per=()))
    return stated_thresholds(view, [choice.threshold], judged=judged)[0]


def _search(
    evaluator: ClassesEvaluator, search: Search, tuning: ClassesEvaluator | None
) -> ChosenAnswers:
    searcher = tuning or evaluator
    judged = evaluator.dataset if tuning else None
    full_curve = ClassCurve(searcher.view, searcher.each_class.plan, Model.JUDGED, every_score=True)
    group_search = GroupSearch(
        searcher.each_class,
        search,
        curves=(searcher.curves[Model.JUDGED], full_curve),
        scopes=searcher.scopes,
        certifies=tuning is None,
    )
    best_single = partial(_best_single, searcher, search, judged)
    searched = ChosenGroupThresholds.of(group_search, judged=judged, default=best_single)
    values = _of_each_class(evaluator.policy, searched.stated)
    chosen = _judge(
        evaluator,
        searched.threshold(values),
        decision_by_class(evaluator.dataset, Model.JUDGED, searched.stated),
        chance_rule_in_a_search(evaluator.dataset),
    )
    return replace(
        chosen, rules=list(map(searched.certified, chosen.rules)), group_thresholds=searched
    )


def choose_answers(
    evaluator: ClassesEvaluator, given: float | None, tuning: ClassesEvaluator | None
) -> ChosenAnswers:
    """`given` is that of --threshold, and `tuning` has the rows of --tune-on."""
    policy = evaluator.policy
    fixed = policy.fixed_threshold
    has_no_fallback = policy.is_multi_class and given is None and policy.threshold is None
    if policy.columns.prediction or has_no_fallback:
        return judge_classes_at(evaluator, None, no_threshold(policy))
    if isinstance(fixed, GroupThresholds):
        values = _of_each_class(policy, thresholds_of_classes(policy, fixed))
        return judge_classes_at(evaluator, fixed, stated_threshold(policy, None, values))
    if given is not None or fixed is not None:
        threshold = stated_threshold(policy, given)
        return judge_classes_at(evaluator, threshold.value, threshold)
    if policy.search is not None and policy.is_multi_class:
        searched = search_fallback(evaluator, policy.search, tuning)
        chosen = judge_classes_at(evaluator, searched.threshold.value, searched.threshold)
        return replace(chosen, advice=searched.advice)
    if policy.search is not None:
        return _search(evaluator, policy.search, tuning)
    flag_nothing = class_decision_at(evaluator.dataset, Model.JUDGED, None)
    chosen = _judge(evaluator, no_threshold(policy), flag_nothing, None)
    return replace(chosen, decides=False)


def judge_recorded_answers(evaluator: ClassesEvaluator, record: ThresholdRecord) -> ChosenAnswers:
    """The rules at the thresholds of an earlier record."""
    stated = stated_for_classes(record.threshold)
    return judge_classes_at(evaluator, stated, recorded_threshold(record))
