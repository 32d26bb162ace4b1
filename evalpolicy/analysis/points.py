"""The parts of a `Point` that are the same at a threshold, at a band and with several classes."""

from collections.abc import Mapping, Sequence

import numpy as np

from evalpolicy.arrays import Floats, Ints
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.fixed_metrics import undefined_where_due
from evalpolicy.engine.judged_decision import candidates_for
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.reference.standards import TwoClassReference
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.rules.status import INCONCLUSIVE, STATUS_NAMES
from evalpolicy.policy import BEATS_CHANCE, Slice
from evalpolicy.policy.task import UNDECIDED_CELL_OF, Class
from evalpolicy.result import Status, UndecidedCounts, counted_name


def statuses_at_a_decision(
    evaluations: Sequence[RuleEvaluation], *, beats_chance: bool
) -> tuple[dict[str, Status], bool]:
    """The status of each rule that has a limit, and whether they let the decision pass."""
    judged = [each for each in evaluations if each.rule.require]
    statuses = {each.rule.name: STATUS_NAMES[each.status_by_candidate[0]] for each in judged}
    if not beats_chance:
        statuses[BEATS_CHANCE] = "fail"
    return statuses, beats_chance and all(each.holds[0] for each in judged if each.rule.gates)


def statuses_with_reference(
    reference: TwoClassReference,
    evaluator: Evaluator,
    stated: Sequence[float | None],
    *,
    tables: Mapping[Slice, MeasuredTable],
) -> dict[str, Ints]:
    """The status of each rule against the reference, by the candidates of some thresholds."""
    thresholds, candidates = candidates_for(evaluator.dataset, stated)
    rules = [rule for rule in evaluator.plan.rules if rule.compares_with_reference]
    statuses = {rule.name: np.full(thresholds.size, INCONCLUSIVE) for rule in rules}
    for candidate, standards in zip(candidates.tolist(), reference.at_each(stated), strict=True):
        for rule in rules:
            measured = tables[rule.slice].at(candidate) if rule.needs_threshold else None
            evaluation = standards[rule.name].applied_to(evaluator.evaluate(rule, measured))
            statuses[rule.name][candidate] = evaluation.status_by_candidate[0]
    return statuses


def undecided_counts(dataset: Dataset, table: ConfusionTable) -> list[UndecidedCounts | None]:
    """The undecided rows at each entry of a table. None without labels, or if there can be none."""
    if not dataset.policy.has_undecided or not dataset.is_labelled:
        return [None for _ in range(len(table.index))]
    positives = table.total([UNDECIDED_CELL_OF[Class.POSITIVE]]).astype(int).tolist()
    negatives = table.total([UNDECIDED_CELL_OF[Class.NEGATIVE]]).astype(int).tolist()
    return list(map(UndecidedCounts, positives, negatives))


def values_as_rules_count(evaluator: Evaluator, table: ConfusionTable) -> dict[str, Floats]:
    """On all the rows, the metric of each rule that says how undecided rows count, counted so."""
    if not evaluator.policy.has_undecided:
        return {}
    names = {
        rule.measure: counted_name(str(rule.measure), rule.undecided)
        for rule in evaluator.plan.rules
        if rule.undecided and rule.needs_threshold and not rule.measure.spread
    }
    return {
        names[measure]: undefined_where_due(values, measure, evaluator.dataset)
        for measure, values in table.values(list(names)).items()
    }
