"""The outlook of a search under a policy with `classes`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from evalpolicy.analysis.outlook.by_group import of_several_thresholds
from evalpolicy.analysis.outlook.outlook import without_an_estimate
from evalpolicy.engine.classes.averages import Averager, average_of
from evalpolicy.engine.classes.evaluator import ClassesEvaluator
from evalpolicy.engine.classes.routes import COST
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.policy import WHOLE, Rule
from evalpolicy.result import Outlook
from evalpolicy.verdict.class_decision import ChosenAnswers
from evalpolicy.verdict.figures import Metrics, number


def _class_metrics(evaluator: ClassesEvaluator, expected: ConfusionTable) -> Metrics:
    """The averages that the rules name for all the rows and classes, the objective's, and the cost."""
    policy = evaluator.policy
    assert policy.search is not None
    rules = [rule for rule in policy.rules if rule.slice == WHOLE and rule.needs_threshold]
    if policy.search.objective.metric.kind == "threshold":
        rules.append(Rule.model_construct(show=replace(policy.search.objective, average="macro")))
    metrics: Metrics = {}
    for rule in rules:
        measure = rule.measure.of_one_class
        if rule.measure.average == "micro":
            values = expected.of_all_groups().values([measure])[measure]
        elif rule.measure.average:
            weight = Averager(rule, evaluator.view).weight
            values = average_of(expected.values([measure])[measure], weight)
        else:
            continue
        metrics.setdefault(str(rule.measure), number(values.item(0)))
    if policy.costs is not None:
        metrics["cost"] = number(float(expected.values([COST])[COST].sum()))
    return metrics


def prepare_class_outlook(
    evaluator: ClassesEvaluator, chosen: ChosenAnswers
) -> Callable[[], Outlook | None]:
    """A function that gives the outlook, as `prepare_outlook` does for two classes."""
    if evaluator.policy.is_multi_class and chosen.threshold.source == "search":
        return partial(without_an_estimate, evaluator.policy)
    if chosen.group_thresholds is None:
        return lambda: None
    seen = chosen.counted.each_class[WHOLE].table
    return of_several_thresholds(chosen.group_thresholds, seen, partial(_class_metrics, evaluator))
