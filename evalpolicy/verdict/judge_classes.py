"""The verdict under a policy with `classes`, with all that explains it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from evalpolicy.compare import meets
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.classes.evaluator import ClassesAtDecision, ClassesEvaluator
from evalpolicy.engine.classes.matrix import ClassMatrix
from evalpolicy.metrics import CELLS
from evalpolicy.policy import WHOLE, Policy
from evalpolicy.policy.task import Class
from evalpolicy.result import (
    ClassCounts,
    ConfusionCell,
    ConstantAnswer,
    ConstantCosts,
    Counts,
    Options,
    Outcome,
)
from evalpolicy.verdict import notes
from evalpolicy.verdict.class_decision import ChosenAnswers
from evalpolicy.verdict.fallback import with_its_say
from evalpolicy.verdict.figures import Metrics, metrics_at
from evalpolicy.verdict.many_objects import collector_paused
from evalpolicy.verdict.summary import data_summary, rule_results, verdict_of, waiver_uses


def class_metrics(evaluator: ClassesEvaluator, chosen: ChosenAnswers) -> Metrics:
    """Those of all the rows and classes, by name."""
    values = evaluator.reported_values(chosen.counted)
    measures = [each for each in values if chosen.decides or not each.metric.needs_threshold]
    return metrics_at(values, measures, 0)


def _confusion(policy: Policy, matrix: ClassMatrix | None) -> tuple[ConfusionCell, ...] | None:
    if matrix is None:
        return None
    names = np.array([*policy.classes, None], object)
    places = np.ravel_multi_index((matrix.truth, matrix.said), (len(names), len(names)))
    order = places.argsort(kind="stable")
    rows = matrix.rows[order].astype(np.int64).tolist()
    return tuple(map(ConfusionCell, names[matrix.truth[order]], names[matrix.said[order]], rows))


def _class_counts(evaluator: ClassesEvaluator, chosen: ChosenAnswers) -> tuple[ClassCounts, ...]:
    if not chosen.decides or not evaluator.dataset.is_labelled:
        return ()
    table = chosen.counted.each_class[WHOLE].table
    cells = [table.total([cell]).astype(np.int64).tolist() for cell in CELLS]
    return tuple(map(ClassCounts, evaluator.policy.classes, map(Counts, *cells)))


def _constant_answer(dataset: Dataset, matrix: ClassMatrix | None) -> ConstantAnswer | None:
    if matrix is None or dataset.schema.cost_matrix is None:
        return None
    costs = matrix.constant_costs(dataset.schema.cost_matrix)[:, 0]
    return ConstantAnswer(dataset.policy.classes[costs.argmin()], float(costs.min()))


def _constant_costs(counted: ClassesAtDecision) -> ConstantCosts | None:
    if WHOLE not in counted.constant_costs:
        return None
    flag_none, flag_all = counted.constant_costs[WHOLE]
    return ConstantCosts(flag_all=float(flag_all.sum()), flag_none=float(flag_none.sum()))


def _on_the_commonest_class(evaluator: ClassesEvaluator) -> Iterator[str]:
    """Whether a floor on accuracy is all that the rules ask, and that class alone meets it."""
    policy = evaluator.policy
    gates = [rule for rule in policy.rules if rule.gates and rule.measure.metric.kind != "count"]
    weights = evaluator.view.groups[WHOLE].weight[Class.POSITIVE]
    if not gates or not policy.is_multi_class or not evaluator.dataset.has_both_classes:
        return
    for rule in gates:
        is_plain = rule.slice == WHOLE and not rule.by_class and str(rule.measure) == "accuracy"
        if not is_plain or rule.operator is None or rule.stated_limit is None or rule.confidence:
            return
        if not meets(weights.max() / weights.sum(), rule.operator, rule.stated_limit):
            return
    yield (
        f"A model that always answers {policy.classes[weights.argmax()]} would meet the stated "
        "rules. Only the built-in beats-chance would stop it. Add a rule that it fails, "
        "such as one on macro(f1)."
    )


def _notes(evaluator: ClassesEvaluator, chosen: ChosenAnswers) -> Iterator[str]:
    yield from notes.on_the_inputs(evaluator.dataset, tuned=chosen.threshold.source == "tuned")
    if chosen.group_thresholds is not None:
        yield from chosen.group_thresholds.notes()
    yield from _on_the_commonest_class(evaluator)
    yield from notes.on_the_counting(evaluator.dataset)


@collector_paused()
def judge_classes(evaluator: ClassesEvaluator, chosen: ChosenAnswers, options: Options) -> Outcome:
    """The outcome of some answers."""
    dataset = evaluator.dataset
    rules = tuple(rule_results(chosen.rules, evaluator.dataset_of, chosen.group_thresholds))
    if evaluator.policy.is_multi_class and chosen.threshold.is_searched:
        rules = tuple(map(partial(with_its_say, evaluator.policy), evaluator.rules, rules))
    if chosen.chance is not None:
        rules += (chosen.chance,)
    verdict = verdict_of(rules)
    advice = chosen.advice
    if verdict != "pass" and chosen.group_thresholds is not None:
        advice = chosen.group_thresholds.advice()
    if evaluator.policy.gates_on_reference_decisions:
        # No search heeds such a rule, so none can say where the rules hold.
        advice = None
    matrix = chosen.counted.matrices.get(WHOLE)
    return Outcome(
        verdict=verdict,
        policy=evaluator.policy,
        threshold=chosen.threshold,
        alternative=None,
        counts=None,
        confusion=_confusion(evaluator.policy, matrix),
        classes=_class_counts(evaluator, chosen),
        metrics=class_metrics(evaluator, chosen),
        rules=rules,
        data=data_summary(dataset),
        constant_costs=_constant_costs(chosen.counted),
        constant_answer=_constant_answer(dataset, matrix),
        advice=advice,
        notes=tuple(_notes(evaluator, chosen)),
        waivers=tuple(waiver_uses(evaluator.policy, chosen.rules, evaluator.as_of)),
        options=options,
    )
