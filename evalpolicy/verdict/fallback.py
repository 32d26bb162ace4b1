"""A fallback threshold: the search for it, and what a result says of it."""

from dataclasses import replace

from evalpolicy.engine.classes.evaluator import ClassesEvaluator
from evalpolicy.engine.search.fallback import FallbackChoice, FallbackSearch, stated_fallback
from evalpolicy.engine.search.objective import check_has_both_classes
from evalpolicy.frozen import frozen
from evalpolicy.policy import Policy, Rule, Search
from evalpolicy.result import RuleResult, Threshold
from evalpolicy.verdict.edits import search_among_passing
from evalpolicy.verdict.origins import no_threshold, searched_threshold
from evalpolicy.verdict.steering import noting_no_say, steering_rules
from evalpolicy.words import exact, figure, listing


@frozen
class SearchedFallback:
    """The threshold that a search found."""

    threshold: Threshold
    advice: str | None
    """What to do, if the rules that steer the search do not hold at it."""


def described(policy: Policy, threshold: Threshold) -> Threshold:
    """A fallback threshold whose `how` also says how rows get their answers."""
    assert threshold.value is not None
    rule = (
        f"{no_threshold(policy).how}, or none where the top score is under {exact(threshold.value)}"
    )
    return replace(threshold, how=f"{rule}: {threshold.how}")


def with_its_say(policy: Policy, rule: Rule, result: RuleResult) -> RuleResult:
    """An unmet error rule says so if it had no say in the search."""
    return noting_no_say(
        policy, rule, result, those_that_do="accuracy, cost and caps on undecided rows"
    )


def _advice(
    evaluator: ClassesEvaluator, search: Search, steering: list[Rule], found: FallbackChoice
) -> str:
    if found.passing is None:
        return f"No threshold meets {listing((rule.name for rule in steering), most=4)}."
    value = stated_fallback(evaluator.dataset, found.passing, judged=evaluator.dataset)
    objective = -found.passing.loss if search.maximize else found.passing.loss
    return (
        f"The rules that steer the search hold at threshold {exact(value)} "
        f"({search.objective} {figure(objective)}). "
        f"To use it, write {search_among_passing(evaluator.policy, search)}"
    )


def search_fallback(
    evaluator: ClassesEvaluator, search: Search, tuning: ClassesEvaluator | None
) -> SearchedFallback:
    """The best threshold, on the tuning rows if there are any."""
    searcher = tuning or evaluator
    policy = evaluator.policy
    check_has_both_classes(searcher.dataset)
    steering = steering_rules(policy, searcher.rules, is_tuned=tuning is not None)
    found = FallbackSearch(searcher, search, steering).run()
    threshold = searched_threshold(
        policy,
        stated_fallback(searcher.dataset, found.choice, judged=evaluator.dataset),
        rules_hold=found.choice.rules_hold,
        is_tuned=tuning is not None,
    )
    advice = None
    if not found.choice.rules_hold and tuning is None:
        advice = _advice(evaluator, search, steering, found)
    return SearchedFallback(threshold, advice)
