"""The limit `reference`: a rule's metric on the reference, at the threshold that is judged.

That limit moves with the threshold, so no search heeds it. An evaluator leaves it undefined, and
the rule inconclusive, until the threshold is chosen and the evaluation is `compared`.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from evalpolicy.arrays import Bools
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.candidates import THE_DECISION
from evalpolicy.engine.classes.averages import average_of
from evalpolicy.engine.classes.evaluator import ClassesEvaluator
from evalpolicy.engine.decisions import ByBand
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.judged_decision import candidates_for, class_decision_of, decision_of
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.measurer import standard_of_entries
from evalpolicy.engine.plan import AUC, Plan
from evalpolicy.engine.reference.chance import (
    chance_tests_of,
    lacks_a_class,
    no_better_than_chance,
    reference_with_too_few_answers,
    too_small,
    weak_decisions,
)
from evalpolicy.engine.reference.matching import Matching
from evalpolicy.engine.rules.chance import ends_above_chance
from evalpolicy.engine.rules.evaluation import Measurement, RuleEvaluation
from evalpolicy.frozen import frozen
from evalpolicy.policy import WHOLE, Rule, Slice
from evalpolicy.policy.reference import chance_in_groups, has_standard_by_group, needs_reference_auc
from evalpolicy.policy.task import Model
from evalpolicy.policy.undecided import End
from evalpolicy.result import Threshold

_AUC_OF_SCORED_ROWS = replace(AUC, undecided="left_out")


@frozen
class Standard:
    """What the reference gives one rule."""

    measurement: Measurement
    """By the reference's own groups."""
    matching: Matching
    obstacle: str | None
    is_weak: Bools
    """Whether each of those groups is no standard to meet. One value may stand for all."""
    has_too_few_answers: Bools
    """By those groups, or for a macro or a weighted average by class and group."""

    def _in_judged_groups(self, flags: Bools) -> Bools:
        return np.asarray(self.matching.aligned(flags.astype(float)) == 1)

    def applied_to(self, evaluation: RuleEvaluation) -> RuleEvaluation:
        """An evaluation at one candidate, made again with its limit."""
        ours = evaluation.measurement
        theirs = self.measurement
        by_group = self.matching.aligned(theirs.values)
        has_too_few = self._in_judged_groups(self.has_too_few_answers)
        if ours.averaged is not None and theirs.averaged is not None:
            # Both averages are of the classes that the judged rows do not skip.
            weight = np.where(
                ours.averaged.skipped, 0, self.matching.aligned(theirs.averaged.weight)
            )
            by_group = average_of(self.matching.aligned(theirs.averaged.values), weight)
            has_too_few = np.asarray((has_too_few & ~ours.averaged.skipped).any(axis=0))
        is_weak = np.broadcast_to(self.is_weak, theirs.values.shape)
        is_weak = self._in_judged_groups(is_weak) | has_too_few
        by_group = np.where(is_weak, math.nan, by_group)
        obstacle = reference_with_too_few_answers(has_too_few) or self.obstacle
        scope = replace(evaluation.scope, obstacle=evaluation.scope.obstacle or obstacle)
        measurement = replace(
            ours,
            standard=standard_of_entries(evaluation.rule, scope, ours.index, by_group),
            lacks_reference=self.matching.is_lacking,
            weak_reference=is_weak,
        )
        return RuleEvaluation(evaluation.rule, scope, measurement)


Standards = Mapping[str, Standard]
"""By the name of the rule."""


def compared(evaluations: Sequence[RuleEvaluation], standards: Standards) -> list[RuleEvaluation]:
    """Some evaluations, in which those against the reference have their limits."""
    return [
        standards[each.rule.name].applied_to(each) if each.rule.compares_with_reference else each
        for each in evaluations
    ]


def _pairs(judged: Dataset, reference: Dataset) -> list[tuple[Rule, Rule]]:
    """Each rule with the limit, and the one that shows its metric on the reference."""
    shown = {rule.name: rule for rule in reference.policy.rules}
    rules = [rule for rule in judged.policy.rules if rule.compares_with_reference]
    return [(rule, shown[rule.name]) for rule in rules]


def _weak_groups(
    rule: Rule, shown: Rule, dataset: Dataset, evaluate: Callable[[Rule], RuleEvaluation]
) -> Bools:
    """Whether each of the reference's groups is too small or too poor to set a rule's limit."""
    is_weak = too_small(rule, shown, dataset)
    if not has_standard_by_group(rule, dataset.policy):
        return is_weak
    name = chance_in_groups(rule).name
    (chance,) = (each for each in dataset.policy.rules if each.name == name)
    return is_weak | no_better_than_chance(evaluate(chance), dataset)


def _needs_decision(reference: Dataset) -> bool:
    return any(rule.needs_threshold for rule in reference.policy.rules)


class TwoClassReference:
    """The reference of a two-class policy. Making one measures all that no threshold can change."""

    def __init__(self, judged: Dataset, dataset: Dataset, *, as_of: date) -> None:
        self.dataset = dataset
        self._evaluator = Evaluator(
            dataset, Plan(dataset.policy, dataset.policy.rules), as_of=as_of
        )
        # No search walks the reference's curves.
        self._evaluator.curves[Model.JUDGED].release()
        self._pairs = _pairs(judged, dataset)
        self._one_class = lacks_a_class(judged, dataset)
        self._matchings = {
            rule.slice: Matching.of(rule.slice, judged, dataset) for rule, _ in self._pairs
        }

    def _weakness(
        self,
        rule: Rule,
        tables: Mapping[Slice, MeasuredTable],
        ends_beating_chance: set[End] | None,
    ) -> str | None:
        if needs_reference_auc(rule):
            auc = self._evaluator.fixed.values(WHOLE, _AUC_OF_SCORED_ROWS)
            return chance_tests_of(self.dataset).of_scores(rule, auc)
        if not rule.needs_threshold:
            return None
        if self._one_class:
            return self._one_class
        if ends_beating_chance is not None:
            return chance_tests_of(self.dataset).of_band(rule, ends_beating_chance)
        return weak_decisions(rule, self.dataset, tables, self.dataset.policy.threshold_slices)

    def _standards(
        self, tables: Mapping[Slice, MeasuredTable], ends_beating_chance: set[End] | None = None
    ) -> Standards:
        """`ends_beating_chance` is None unless the decision is a band."""

        def evaluate(rule: Rule) -> RuleEvaluation:
            return self._evaluator.evaluate(rule, tables.get(rule.slice))

        standards = {}
        for rule, shown in self._pairs:
            evaluation = evaluate(shown)
            standards[rule.name] = Standard(
                evaluation.measurement,
                matching=self._matchings[rule.slice],
                obstacle=_obstacle_of(evaluation)
                or self._weakness(rule, tables, ends_beating_chance),
                is_weak=_weak_groups(rule, shown, self.dataset, evaluate),
                has_too_few_answers=self._evaluator.unanswered[Model.JUDGED].too_few_answers(shown),
            )
        return standards

    def at(self, threshold: Threshold) -> Standards:
        """At a threshold as a result states it."""
        if not _needs_decision(self.dataset):
            return self._standards({})
        decision = decision_of(self.dataset, threshold)
        tables = self._evaluator.measure_decision(decision)
        ends_beating_chance = None
        if isinstance(decision, ByBand):
            ends_beating_chance = ends_above_chance(decision, self.dataset, self._evaluator.plan)
        return self._standards(_at(tables, THE_DECISION), ends_beating_chance)

    def at_each(self, stated: Sequence[float | None]) -> Iterator[Standards]:
        """At each of some single thresholds, which share one pass."""
        if not _needs_decision(self.dataset):
            standards = self._standards({})
            return (standards for _ in stated)
        thresholds, candidates = candidates_for(self.dataset, stated)
        measures = self._evaluator.plan.models[Model.JUDGED].at_decision
        tables = dict(self._evaluator.measure(thresholds, measures))
        return (self._standards(_at(tables, candidate)) for candidate in candidates.tolist())


class ClassesReference:
    """The same under a policy with `classes`."""

    def __init__(self, dataset: Dataset, *, as_of: date) -> None:
        self.dataset = dataset
        self._evaluator = ClassesEvaluator(dataset, dataset.policy.rules, as_of=as_of)

    def at(self, threshold: Threshold, judged: ClassesEvaluator) -> Standards:
        """At a threshold as a result states it."""
        pairs = _pairs(judged.dataset, self.dataset)
        if not pairs:
            return {}
        evaluator = self._evaluator
        if not _needs_decision(self.dataset):
            threshold = Threshold()
        counted = evaluator.count(class_decision_of(self.dataset, threshold))
        one_class = lacks_a_class(judged.dataset, self.dataset)

        def evaluate(rule: Rule) -> RuleEvaluation:
            return evaluator.evaluate(rule, counted)

        standards = {}
        for rule, shown in pairs:
            weakness = None
            if needs_reference_auc(rule):
                auc = evaluator.each_class.fixed.values(WHOLE, _AUC_OF_SCORED_ROWS)
                weakness = chance_tests_of(evaluator.view).of_scores(rule, auc)
            elif rule.needs_threshold:
                weakness = one_class or weak_decisions(rule, evaluator.view, counted.each_class)
            evaluation = evaluate(shown)
            theirs = evaluator.dataset_of(shown)
            standards[rule.name] = Standard(
                evaluation.measurement,
                matching=Matching.of(rule.slice, judged.dataset_of(rule), theirs),
                obstacle=_obstacle_of(evaluation) or weakness,
                is_weak=_weak_groups(rule, shown, theirs, evaluate),
                has_too_few_answers=evaluator.too_few_answers(shown, Model.JUDGED),
            )
        return standards


def _at(tables: Mapping[Slice, MeasuredTable], candidate: int) -> dict[Slice, MeasuredTable]:
    return {row_slice: measured.at(candidate) for row_slice, measured in tables.items()}


def _obstacle_of(shown: RuleEvaluation) -> str | None:
    if shown.scope.obstacle is None:
        return None
    return f"in the reference, {shown.scope.obstacle}"
