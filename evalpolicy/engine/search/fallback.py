"""The search for a fallback threshold, along the curve of the `UnsureRows`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from evalpolicy.arrays import Floats, Ints
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.unsure_rows import UnsureRows
from evalpolicy.engine.candidates import CHOOSABLE
from evalpolicy.engine.classes.evaluator import ClassesAtDecision, ClassesEvaluator
from evalpolicy.engine.classes.matrix import count_matrices, value_of
from evalpolicy.engine.classes.routes import COST
from evalpolicy.engine.counting.clusters import count_clusters
from evalpolicy.engine.counting.curve import Curve, ThresholdChunk
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.counting.undecided import with_flagged_rows_undecided
from evalpolicy.engine.decisions import AsPredicted
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.plan import Plan, by_slice, measures_of
from evalpolicy.engine.ranking import tables_of
from evalpolicy.engine.rules.abstaining import undecided_share
from evalpolicy.engine.rules.bounds import with_bounds
from evalpolicy.engine.rules.evaluation import Measurement, RuleEvaluation
from evalpolicy.engine.rules.status import PASS, UNMET, WAIVED
from evalpolicy.engine.search.choices import Choice, best_of, best_where_rules_hold, shortlist
from evalpolicy.engine.search.decimals import threshold_between
from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.metrics.classes import OF_ALL_CLASSES
from evalpolicy.policy import WHOLE, Measure, Rule, Search, Slice
from evalpolicy.policy.task import Action, Model
from evalpolicy.policy.undecided import needs_a_cap

_EVERY_ANSWER = AsPredicted(Model.JUDGED)


def falling_back(table: ConfusionTable) -> ConfusionTable:
    """A table of the `UnsureRows`, in which the flagged rows are undecided."""
    return replace(table, sums=with_flagged_rows_undecided(table.sums))


@frozen
class FallbackChoice:
    """What a search found. Its thresholds are those of the `UnsureRows`."""

    choice: Choice
    passing: Choice | None
    """The best at which the rules that steer it hold."""


class FallbackSearch:
    """Tries every top score. A tie goes to where the rules hold, and then to fewer undecided."""

    def __init__(self, evaluator: ClassesEvaluator, search: Search, rules: Sequence[Rule]) -> None:
        """`rules` are those of the evaluator that steer it."""
        self._evaluator = evaluator
        self._dataset = evaluator.dataset
        self._search = search
        self._rules = rules
        self._measures = [search.objective, *(rule.measure for rule in rules)]
        with_costs = any(measure.metric.kind == "money" for measure in self._measures)
        view = UnsureRows(self._dataset, with_costs=with_costs)
        self._curve = Curve(view, Plan(view.policy, rules), Model.JUDGED, every_score=True)

    @cached_property
    def _with_no_threshold(self) -> ClassesAtDecision:
        return self._evaluator.count(_EVERY_ANSWER)

    @cached_property
    def _baselines(self) -> dict[str, Floats | None]:
        """By the name of the rule, the baseline's value in each group."""
        return {
            rule.name: self._evaluator.evaluate(rule, self._with_no_threshold).measurement.standard
            for rule in self._rules
            if rule.uses_baseline
        }

    @cached_property
    def _constant_costs(self) -> dict[Slice, Floats]:
        """In each group, the cost of the cheapest answer that is the same for every row."""
        costs = self._dataset.schema.cost_matrix
        assert costs is not None
        slices = {
            WHOLE,
            *(rule.slice for rule in self._rules if rule.measure.metric.kind == "money"),
        }
        matrices = count_matrices(self._dataset, _EVERY_ANSWER, slices)
        return {each: matrix.constant_costs(costs).min(axis=0) for each, matrix in matrices.items()}

    def _values(self, measure: Measure, row_slice: Slice, table: ConfusionTable) -> Floats:
        if measure.metric.name != "savings":
            return table.values([measure])[measure]
        columns = {
            "cost": table.values([COST])[COST],
            "constant_cost": self._constant_costs[row_slice][table.index.group],
        }
        return value_of(Measure(OF_ALL_CLASSES["savings"]), columns)

    def _evaluate(self, rule: Rule, measured: MeasuredTable) -> RuleEvaluation:
        scope = self._evaluator.scopes[rule.name]
        table = measured.table.counting(rule.measure.counting)
        measurement = Measurement(
            table.index,
            self._values(rule.measure, rule.slice, table),
            measured=replace(measured, table=table),
        )
        baseline = self._baselines.get(rule.name)
        if baseline is not None:
            measurement = replace(measurement, standard=baseline[table.index.group])
        if needs_a_cap(self._dataset.policy, rule):
            measurement = replace(measurement, undecided_share=undecided_share(table))
        if rule.confidence:
            fixed = self._evaluator.each_class.fixed
            measurement = with_bounds(measurement, rule, scope, dataset=self._dataset, fixed=fixed)
        return RuleEvaluation(rule, scope, measurement)

    def _evaluations(self, chunk: ThresholdChunk) -> Iterator[RuleEvaluation]:
        clustered = []
        if self._dataset.policy.columns.cluster:
            clustered = self._curve.plan.bounded_slices("proportion")
        clusters = {
            row_slice: replace(sums, if_flagged=Action.ABSTAIN)
            for row_slice, sums in count_clusters(
                self._curve.dataset, chunk.thresholds, clustered
            ).items()
        }
        rules = by_slice(self._rules)
        for row_slice, table in tables_of(self._curve, chunk, measures_of(self._rules)):
            measured = MeasuredTable(falling_back(table), {}, clusters.get(row_slice))
            for rule in rules[row_slice]:
                yield self._evaluate(rule, measured)

    def _statuses(self, chunk: ThresholdChunk) -> Ints:
        """PASS, WAIVED or UNMET, at each candidate."""
        statuses = np.full(chunk.thresholds.size, PASS, np.int8)
        for evaluation in self._evaluations(chunk):
            np.maximum(statuses, evaluation.status_by_candidate, out=statuses)
        return np.minimum(statuses, UNMET)

    def run(self) -> FallbackChoice:
        """Raises DataError if the objective is undefined everywhere."""
        search = self._search
        unit = search.objective.unit
        choices = []
        for chunk in self._curve.chunks():
            losses = self._values(search.objective, WHOLE, falling_back(chunk.table))[CHOOSABLE]
            if search.maximize:
                losses = -losses
            statuses = self._statuses(chunk)[CHOOSABLE]
            for status in (PASS, WAIVED, UNMET):
                among = np.flatnonzero(statuses == status)
                choices += shortlist(chunk, losses, unit, among=among, status=status)
        best = best_of(choices, unit)
        if best.loss == math.inf:
            message = f"{self._dataset.name}: {search.objective} is undefined at every threshold"
            raise DataError(Problem(message, "Search on another metric."))
        passing = best_where_rules_hold(choices, unit)
        if search.among_passing and passing is not None:
            return FallbackChoice(passing, passing)
        return FallbackChoice(best, passing)


def _lowest_top_score_above(score: float, batch: Batch) -> float:
    assert batch.classes is not None
    top_scores = batch.classes.top_scores[Model.JUDGED]
    return float(top_scores[top_scores > score].min(initial=math.inf))


def stated_fallback(searched: Dataset, choice: Choice, *, judged: Dataset) -> float:
    """The short number between the top scores of the undecided rows and those of the others."""
    scale = searched.top_scales[Model.JUDGED]
    highest_undecided = -choice.threshold
    lowest_decided = searched.map_reduce(partial(_lowest_top_score_above, highest_undecided), min)
    low, high = scale.decimals(scale.array([highest_undecided, lowest_decided]))
    if low == -math.inf:
        # No probability is under 0, so that decides every new row too.
        high = min(high, 0)
    if high == math.inf:
        high = max(math.floor(low) + 1.0, math.nextafter(low, math.inf))
    narrow_types = [*scale.narrow_types, *judged.top_scales[Model.JUDGED].narrow_types]
    # Adding 0 turns -0 into 0.
    return threshold_between(low, high, narrow_types, lambda _: judged is not searched) + 0.0
