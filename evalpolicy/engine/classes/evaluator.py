"""The rules of a policy with `classes`, evaluated on one dataset at any decision."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from evalpolicy.arrays import Bools, Floats
from evalpolicy.compare import without_rounding_error
from evalpolicy.data.class_sizes import class_sizes
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.one_vs_rest import EachClass, PooledClasses, classes_of
from evalpolicy.engine.candidates import FLAG_ALL, FLAG_NONE, THE_DECISION
from evalpolicy.engine.classes.averages import Averager
from evalpolicy.engine.classes.bounds import with_jackknife_bounds
from evalpolicy.engine.classes.matrix import ClassMatrix, count_matrices, value_of
from evalpolicy.engine.classes.obstacles import class_that_shows_nothing
from evalpolicy.engine.classes.routes import COST, Route, of_each_class, route_of, top_k_of
from evalpolicy.engine.counting.curve import ClassCurve, Curve
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.decisions import ClassDecision, Decision, FlagsOutsideTopK, FlagsWrongRows
from evalpolicy.engine.fixed_decisions import class_decision_at
from evalpolicy.engine.fixed_metrics import undefined_where_due
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.measurer import Measurer, standard_of_entries
from evalpolicy.engine.plan import Plan, grouped
from evalpolicy.engine.reference.views import ReferenceViews
from evalpolicy.engine.rules.evaluation import Measurement, RuleEvaluation, Scope
from evalpolicy.engine.rules.scope import scope_of
from evalpolicy.engine.rules.skipping import classes_skipped_too_much
from evalpolicy.engine.rules.unanswered import UnansweredRows
from evalpolicy.engine.rules.unscored import problems_of_unscored_rows
from evalpolicy.engine.rules.weak_baseline import weak_baseline
from evalpolicy.errors import DataError
from evalpolicy.frozen import frozen
from evalpolicy.metrics import UNDECIDED_CELLS
from evalpolicy.policy import WHOLE, Measure, Rule, Slice
from evalpolicy.policy.keys.thresholds import FixedThreshold
from evalpolicy.policy.task import Model
from evalpolicy.policy.undecided import needs_a_cap


@frozen
class ClassesAtDecision:
    """All that is counted at one decision. Each table has an entry for each of its groups."""

    each_class: Mapping[Slice, MeasuredTable]
    constant_costs: Mapping[Slice, tuple[Floats, Floats]]
    """Under `multi_label`, each of those entries' cost if nothing is flagged, and if all is."""
    pooled: Mapping[tuple[str, ...], Mapping[Slice, MeasuredTable]]
    """By the classes that are pooled."""
    rows: Mapping[int | None, Mapping[Slice, MeasuredTable]]
    """By the k of `top_k_accuracy`, or None."""
    matrices: Mapping[Slice, ClassMatrix]


def _at_the_decision(tables: Mapping[Slice, MeasuredTable]) -> dict[Slice, MeasuredTable]:
    return {row_slice: measured.at(THE_DECISION) for row_slice, measured in tables.items()}


def _wrong_rows(decision: ClassDecision, top_k: int | None) -> Decision:
    if top_k is None:
        return FlagsWrongRows(decision)
    return FlagsOutsideTopK(decision, top_k)


class ClassesEvaluator:
    """What an `Evaluator` is to two classes: it counts rows at a decision, and evaluates rules.

    Making one measures all that no decision can change. `rules` are the policy's, or on tuning rows
    those that steer a search.
    """

    def __init__(
        self,
        dataset: Dataset,
        rules: Sequence[Rule],
        *,
        as_of: date,
        baseline_threshold: FixedThreshold | None = None,
        reported: Sequence[Measure] = (),
        reference: Dataset | None = None,
    ) -> None:
        if problems := list(problems_of_unscored_rows(dataset, rules)):
            raise DataError(*problems)
        self.dataset = dataset
        self.policy = dataset.policy
        self.rules = rules
        self.as_of = as_of
        self.reported = [Rule.model_construct(show=measure) for measure in reported]
        """A rule that shows each of the metrics that a result lists."""
        self._all_rules = [*rules, *self.reported]
        self._baseline = None
        if any(rule.uses_baseline for rule in rules):
            self._baseline = class_decision_at(dataset, Model.BASELINE, baseline_threshold)

        by_class = self._on(Route.EACH_CLASS, Route.AVERAGE, Route.TOTAL_COST, Route.POOLED)
        self._sizes = class_sizes(dataset, {WHOLE, *(rule.slice for rule in by_class)})
        self.view = EachClass(dataset, self._sizes)
        self._reference = ReferenceViews(reference, by_class)
        self.each_class = self._measurer_of_each_class()
        self._pooled = {
            classes: self._pooled_measurer(listed)
            for classes, listed in grouped(
                self._on(Route.POOLED), lambda rule: rule.slice.classes
            ).items()
        }
        self._rows = {
            top_k: self._measurer_of_rows(listed, top_k)
            for top_k, listed in grouped(self._on(Route.ROWS), top_k_of).items()
        }
        self._baseline_matrices = {}
        if self._baseline is not None:
            slices = {rule.slice for rule in self._on(Route.MATRIX) if rule.uses_baseline}
            self._baseline_matrices = count_matrices(dataset, self._baseline, slices)
        self._unanswered = {model: UnansweredRows(dataset, model, rules) for model in Model}
        """Those of the rows as they are, where `each_class` has those of each class."""
        self.scopes = {rule.name: self._scope_of(rule) for rule in rules}

    def _on(self, *routes: Route) -> list[Rule]:
        return [rule for rule in self._all_rules if route_of(self.policy, rule) in routes]

    def _measurer_of_each_class(self) -> Measurer:
        rules = [each for rule in self._all_rules if (each := of_each_class(self.policy, rule))]
        plan = Plan(self.policy, rules, tests_baseline_for=self.rules)
        self.curves = {model: ClassCurve(self.view, plan, model) for model in plan.models}
        return Measurer(
            self.view, plan, self.curves, self._baseline, reference=self._reference.each_class()
        )

    def pooled_view(self, row_slice: Slice = WHOLE) -> PooledClasses:
        """The rows with the classes of a slice pooled."""
        return PooledClasses(self.dataset, self._sizes, classes_of(self.policy, row_slice))

    def _pooled_measurer(self, rules: Sequence[Rule]) -> Measurer:
        view = self.pooled_view(rules[0].slice)
        plan = Plan(self.policy, rules, tests_baseline_for=())
        curves = {model: Curve(view, plan, model) for model in plan.models}
        reference = self._reference.pooled(rules[0].slice)
        return Measurer(view, plan, curves, self._baseline, reference=reference)

    def _measurer_of_rows(self, rules: Sequence[Rule], top_k: int | None) -> Measurer:
        # Costs are those of a class against the rest, or of the matrix.
        plan = Plan(self.policy.model_copy(update={"costs": None}), rules, tests_baseline_for=())
        curves = {model: Curve(self.dataset, plan, model) for model in plan.models}
        baseline = None if self._baseline is None else _wrong_rows(self._baseline, top_k)
        return Measurer(self.dataset, plan, curves, baseline)

    def release(self) -> None:
        """Free what grows with the data."""
        self.dataset.release()
        for curve in self.curves.values():
            curve.release()

    def dataset_of(self, rule: Rule) -> Dataset:
        """The one whose groups are the rule's."""
        return self.view if rule.by_class else self.dataset

    def too_few_answers(self, rule: Rule, model: Model) -> Bools:
        """For each of a rule's groups, whether a model has too few answers to set its limit.

        For a macro or a weighted average, that is by class and group.
        """
        of_one_class = rule.with_measure(rule.measure.of_one_class)
        match route_of(self.policy, rule):
            case Route.EACH_CLASS:
                return self.each_class.unanswered[model].too_few_answers(rule)
            case Route.AVERAGE:
                has_too_few = self.each_class.unanswered[model].too_few_answers(of_one_class)
                return has_too_few.reshape(len(classes_of(self.policy, rule.slice)), -1)
            case Route.POOLED:
                pooled = self._pooled[rule.slice.classes]
                return pooled.unanswered[model].too_few_answers(of_one_class)
            case Route.TOTAL_COST | Route.MATRIX | Route.ROWS:
                return self._unanswered[model].too_few_answers(rule)

    def _weak_baseline(self, rule: Rule) -> str | None:
        if not rule.uses_baseline:
            return None
        has_too_few = self.too_few_answers(rule, Model.BASELINE)
        if route_of(self.policy, rule) is Route.AVERAGE:
            is_skipped = Averager(rule, self.view).skipped
            has_too_few = np.asarray((has_too_few & ~is_skipped).any(axis=0))
        return weak_baseline(
            rule, self.each_class, dataset=self.dataset_of(rule), has_too_few_answers=has_too_few
        )

    def _scope_of(self, rule: Rule) -> Scope:
        obstacle = (
            class_that_shows_nothing(rule, self.view)
            or classes_skipped_too_much(rule, self.view)
            or self.each_class.unanswered[Model.JUDGED].one_class_obstacle(rule)
            or self._weak_baseline(rule)
        )
        return scope_of(rule, self.dataset_of(rule), as_of=self.as_of, further_obstacle=obstacle)

    def count(self, decision: ClassDecision) -> ClassesAtDecision:
        """All that the rules need at a decision."""
        each_class = self.each_class.measure_decision(decision)
        constant_costs = {}
        for rule in self._on(Route.TOTAL_COST):
            measured = each_class[rule.slice]
            ends = measured.at(FLAG_NONE), measured.at(FLAG_ALL)
            constant_costs[rule.slice] = ends[0].values[COST], ends[1].values[COST]
        rows = {
            top_k: _at_the_decision(measurer.measure_decision(_wrong_rows(decision, top_k)))
            for top_k, measurer in self._rows.items()
            if any(rule.needs_threshold for rule in measurer.plan.rules)
        }
        pooled = {
            classes: _at_the_decision(measurer.measure_decision(decision))
            for classes, measurer in self._pooled.items()
        }
        slices = {rule.slice for rule in self._on(Route.MATRIX)}
        slices |= {rule.slice for rule in self._on(Route.AVERAGE) if rule.confidence}
        if self.policy.is_multi_class and self.dataset.is_labelled:
            slices.add(WHOLE)
        return ClassesAtDecision(
            each_class=_at_the_decision(each_class),
            constant_costs=constant_costs,
            pooled=pooled,
            rows=rows,
            matrices=count_matrices(self.dataset, decision, slices),
        )

    def _of_each_class(self, rule: Rule, counted: ClassesAtDecision) -> Measurement:
        """The figures that an average or a total is made from."""
        each = of_each_class(self.policy, rule)
        assert each is not None
        scope = Scope.of_all(self.view.groups[rule.slice].count)
        return self.each_class.measurement(each, scope, counted.each_class.get(rule.slice))

    def _from_values(
        self, rule: Rule, scope: Scope, values: Floats, baseline: Floats | None
    ) -> Measurement:
        index = TableIndex.dense(len(values))
        if baseline is not None:
            baseline = standard_of_entries(rule, scope, index, baseline)
        return Measurement(index, undefined_where_due(values, rule.measure, self.dataset), baseline)

    def _total_cost(self, rule: Rule, scope: Scope, counted: ClassesAtDecision) -> Measurement:
        groups = self.dataset.groups[rule.slice]

        def over_classes(costs: Floats) -> Floats:
            by_class = costs.reshape(-1, groups.count)
            return without_rounding_error(by_class.sum(axis=0), np.abs(by_class).sum(axis=0))

        columns = {
            "total": groups.weight.sum(axis=0),
            "constant_cost": over_classes(np.minimum(*counted.constant_costs[rule.slice])),
        }
        of_classes = self._of_each_class(rule, counted)
        values = value_of(rule.measure, columns | {"cost": over_classes(of_classes.values)})
        baseline = None
        if of_classes.standard is not None:
            baseline = value_of(rule.measure, columns | {"cost": over_classes(of_classes.standard)})
        return self._from_values(rule, scope, values, baseline)

    def _of_matrix(self, rule: Rule, scope: Scope, counted: ClassesAtDecision) -> Measurement:
        costs = self.dataset.schema.cost_matrix
        of_all_rows = counted.matrices[rule.slice]
        matrix = of_all_rows.counting(rule.measure.counting)
        baseline = None
        if rule.uses_baseline:
            of_baseline = self._baseline_matrices[rule.slice].counting(rule.measure.counting)
            baseline = of_baseline.values(rule.measure, costs)
        measurement = self._from_values(rule, scope, matrix.values(rule.measure, costs), baseline)
        measurement = replace(
            measurement,
            right_rows=matrix.by_group(matrix.rows * matrix.is_right),
            undecided_rows=of_all_rows.by_group(of_all_rows.rows * of_all_rows.is_undecided),
        )
        if needs_a_cap(self.policy, rule):
            measurement = replace(measurement, undecided_share=of_all_rows.undecided_share())
        if rule.confidence:
            return with_jackknife_bounds(measurement, rule, matrix, costs=costs, averager=None)
        return measurement

    def _left_out(self, rule: Rule, counted: ClassesAtDecision) -> dict[Model, ConfusionTable]:
        """For a weighted average that leaves rows out, each model's table of them by class."""
        if rule.measure.average != "weighted" or not rule.measure.undecided:
            return {}
        if not rule.needs_threshold:
            models = list(Model) if rule.uses_baseline else [Model.JUDGED]
            return {model: self.each_class.unscored_rows(rule.slice, model) for model in models}
        tables = {Model.JUDGED: counted.each_class[rule.slice].table}
        if rule.uses_baseline:
            tables[Model.BASELINE] = self.each_class.fixed.baseline_tables[rule.slice]
        return tables

    def _one_by_one(self, rule: Rule, scope: Scope, counted: ClassesAtDecision) -> Measurement:
        measured = counted.each_class.get(rule.slice)
        return self.each_class.bounded(rule, scope, measured)

    def _micro_average(self, rule: Rule, scope: Scope, counted: ClassesAtDecision) -> Measurement:
        measured = counted.pooled[rule.slice.classes].get(rule.slice)
        measurement = self._pooled[rule.slice.classes].measurement(rule, scope, measured)
        if measurement.measured is None:
            return measurement
        in_every_class = measurement.measured.table.total(UNDECIDED_CELLS)
        class_count = len(classes_of(self.policy, rule.slice))
        return replace(measurement, undecided_rows=in_every_class / class_count)

    def _average(self, rule: Rule, scope: Scope, counted: ClassesAtDecision) -> Measurement:
        averager = Averager(rule, self.view)
        of_classes = self._of_each_class(rule, counted)
        measurement = averager.averaged(of_classes, scope, self._left_out(rule, counted))
        if of_classes.measured is not None:
            by_class = of_classes.measured.table.total(UNDECIDED_CELLS)
            measurement = replace(measurement, undecided_rows=by_class[: len(measurement.index)])
        if rule.confidence:
            matrix = counted.matrices[rule.slice].counting(rule.measure.counting)
            return with_jackknife_bounds(measurement, rule, matrix, costs=None, averager=averager)
        return measurement

    def _measurement(self, rule: Rule, scope: Scope, counted: ClassesAtDecision) -> Measurement:
        match route_of(self.policy, rule):
            case Route.EACH_CLASS:
                return self._one_by_one(rule, scope, counted)
            case Route.AVERAGE:
                return self._average(rule, scope, counted)
            case Route.TOTAL_COST:
                return self._total_cost(rule, scope, counted)
            case Route.POOLED:
                return self._micro_average(rule, scope, counted)
            case Route.MATRIX:
                return self._of_matrix(rule, scope, counted)
            case Route.ROWS:
                measured = counted.rows.get(top_k_of(rule), {}).get(rule.slice)
                return self._rows[top_k_of(rule)].bounded(rule, scope, measured)

    def evaluate(self, rule: Rule, counted: ClassesAtDecision) -> RuleEvaluation:
        """One of its rules at a decision."""
        scope = self.scopes[rule.name]
        return RuleEvaluation(rule, scope, self._measurement(rule, scope, counted))

    def reported_values(self, counted: ClassesAtDecision) -> dict[Measure, Floats]:
        """The one value of each metric that a result lists."""
        scope = Scope.of_all(group_count=1)
        values = {}
        for rule in self.reported:
            if self.dataset.profile.unscored[Model.JUDGED] and not rule.measure.metric.at_a_point:
                # Here no row is left out, and those with no score have no place in such a metric.
                values[rule.measure] = np.full(1, np.nan)
            else:
                values[rule.measure] = self._measurement(rule, scope, counted).values
        return values
