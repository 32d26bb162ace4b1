"""The outlook of a search, worked out when it is first asked for."""

from collections.abc import Callable
from functools import cache, partial

from evalpolicy.analysis.outlook.bootstrap import expected_table
from evalpolicy.analysis.outlook.cells import Sample, sample_of
from evalpolicy.analysis.outlook.holding import holding
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.rules.chance import chance_rule_in_a_search
from evalpolicy.engine.search.choices import Choice
from evalpolicy.policy import WHOLE, Measure, Policy, Rule, Search
from evalpolicy.policy.settings import CHEAPEST
from evalpolicy.result import Outlook
from evalpolicy.verdict.figures import Metrics, number
from evalpolicy.verdict.threshold import ChosenThreshold


def _steering_rules(evaluator: Evaluator, search: Search, choice: Choice) -> list[Rule]:
    """The rules that had a say in the threshold."""
    if not search.among_passing or not choice.rules_hold:
        return []
    rules = [rule for rule in evaluator.plan.rules if rule.gates and rule.needs_threshold]
    if chance := chance_rule_in_a_search(evaluator.dataset):
        rules.append(chance)
    return rules


def _measures(policy: Policy, search: Search) -> list[Measure]:
    """What the rules measure of the model on all the rows, the search's objective, and the cost."""
    measures = [rule.measure for rule in policy.rules if rule.slice == WHOLE]
    measures.append(search.objective)
    if policy.costs is not None:
        measures.append(CHEAPEST.objective)
    of_the_model = [m for m in measures if m.metric.needs_threshold or not m.metric.at_a_point]
    return list(dict.fromkeys(of_the_model))


def _metrics(evaluator: Evaluator, search: Search, expected: ConfusionTable) -> Metrics:
    """A metric that needs no threshold was not flattered by the search, and stays as it was seen."""
    measures = _measures(evaluator.policy, search)
    values = expected.values([measure for measure in measures if measure.metric.needs_threshold])
    for measure in measures:
        if measure not in values:
            values[measure] = evaluator.fixed.values(WHOLE, measure)
    return {str(measure): number(values[measure].item(0)) for measure in measures}


def _outlook(
    evaluator: Evaluator, chosen: ChosenThreshold, search: Search, sample: Callable[[], Sample]
) -> Outlook:
    expected = expected_table(evaluator, sample(), search)
    rules = holding(evaluator, chosen.at_decision, expected)
    likely = None
    if not rules.uncovered:
        likely = not rules.doubtful
    return Outlook(_metrics(evaluator, search, expected), likely, rules.doubtful, rules.uncovered)


def prepare_outlook(evaluator: Evaluator, chosen: ChosenThreshold) -> Callable[[], Outlook | None]:
    """A function that gives the outlook, and reads no file. Only a search on these rows has one."""
    search = evaluator.policy.search
    if search is None or chosen.choice is None:
        return lambda: None
    rules = _steering_rules(evaluator, search, chosen.choice)
    sample = cache(partial(sample_of, evaluator, chosen.choice.neighbourhood, rules))
    if evaluator.dataset.is_all_from_files:
        # They may be gone by the time that the outlook is asked for.
        sample()
    return cache(partial(_outlook, evaluator, chosen, search, sample))
