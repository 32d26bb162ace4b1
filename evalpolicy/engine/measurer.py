"""One two-class dataset under one plan: it counts the rows at any candidates, and gives the figures
that a rule is evaluated on.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from evalpolicy.arrays import Floats
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.candidates import Candidates, SingleDecision
from evalpolicy.engine.counting.counter import count_tables
from evalpolicy.engine.counting.curve import AnyCurve
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.decisions import ByBand, Decision
from evalpolicy.engine.fixed_metrics import FixedMetrics, is_defined, undefined_where_due
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.plan import Measures, Plan
from evalpolicy.engine.rules.abstaining import guarded_share
from evalpolicy.engine.rules.against import values_against
from evalpolicy.engine.rules.chance import ends_above_chance
from evalpolicy.engine.rules.evaluation import Measurement, Scope
from evalpolicy.engine.rules.spread import spread_of
from evalpolicy.engine.rules.unanswered import UnansweredRows
from evalpolicy.policy import WHOLE, Rule, Slice
from evalpolicy.policy.task import Model
from evalpolicy.policy.undecided import End, needs_a_cap


def standard_of_entries(rule: Rule, scope: Scope, index: TableIndex, by_group: Floats) -> Floats:
    """The baseline's values, or the reference's, as a `Measurement` holds them."""
    groups = TableIndex.dense(len(by_group))
    if rule.measure.overall_spread:
        return spread_of(rule.measure, groups, scope.skipped, by_group)
    if rule.measure.against:
        by_group = values_against(rule.measure, groups, scope.named, by_group)
    return by_group[index.group]


class Measurer:
    """Making one measures all that no threshold can change.

    After that, a call of `measure` counts all its slices in one pass over the rows, and takes
    another if a bound needs clusters.
    """

    def __init__(
        self,
        dataset: Dataset,
        plan: Plan,
        curves: Mapping[Model, AnyCurve],
        baseline: Decision | None,
        *,
        reference: Dataset | None = None,
    ) -> None:
        self.dataset = dataset
        self.plan = plan
        self.policy = plan.policy
        self.baseline = None
        if Model.BASELINE in plan.models:
            self.baseline = baseline
        self.fixed = FixedMetrics(dataset, plan, curves, self.baseline, reference=reference)
        self.unanswered = {model: UnansweredRows(dataset, model, plan.rules) for model in Model}

    @cached_property
    def baseline_ends_above_chance(self) -> set[End]:
        """The ends at which a baseline that is a band beats chance."""
        assert isinstance(self.baseline, ByBand)
        return ends_above_chance(self.baseline, self.dataset, self.plan)

    def measure(
        self, candidates: Candidates, measures: Measures, *, all_rows: ConfusionTable | None = None
    ) -> Iterator[tuple[Slice, MeasuredTable]]:
        """Some measures of the judged model at each candidate.

        `all_rows` is that table, if it is counted already.
        """
        clusters = {}
        if self.policy.columns.cluster:
            from evalpolicy.engine.counting.clusters import count_clusters

            bounded = self.plan.bounded_slices("proportion")
            clustered = [row_slice for row_slice in bounded if row_slice in measures]
            clusters = count_clusters(self.dataset, candidates, clustered)
        for row_slice, table in self._tables(candidates, measures, all_rows):
            values = table.values(measures[row_slice])
            defined = {
                measure: undefined_where_due(found, measure, self.dataset)
                for measure, found in values.items()
            }
            yield row_slice, MeasuredTable(table, defined, clusters.get(row_slice), candidates)

    def _tables(
        self, candidates: Candidates, measures: Measures, all_rows: ConfusionTable | None
    ) -> Iterator[tuple[Slice, ConfusionTable]]:
        baseline = self.baseline if self.plan.pairs_decisions else None
        uncounted = dict(measures)
        if all_rows is not None and baseline is None and WHOLE in uncounted:
            del uncounted[WHOLE]
            yield WHOLE, all_rows
        yield from count_tables(self.dataset, self.plan, candidates, uncounted, baseline=baseline)

    def measure_decision(
        self, decision: Decision, *, all_rows: ConfusionTable | None = None
    ) -> dict[Slice, MeasuredTable]:
        """All that the plan lists, at the three candidates of a `SingleDecision`."""
        measures = self.plan.models[Model.JUDGED].at_decision
        return dict(self.measure(SingleDecision(decision), measures, all_rows=all_rows))

    def measurement(self, rule: Rule, scope: Scope, measured: MeasuredTable | None) -> Measurement:
        """A rule's values and the baseline's, with no bounds.

        One that needs no threshold needs no table.
        """
        measure = rule.measure.of_one_class
        if rule.needs_threshold:
            assert measured is not None
            measured = replace(measured, table=measured.table.counting(measure.counting))
            index = measured.table.index
            values = measured.values[measure]
        else:
            measured = None
            values = self.fixed.values(rule.slice, measure)
            index = TableIndex.dense(len(values))
            if measure.metric.proportion is not None:
                measured = MeasuredTable(self.fixed.labels(rule.slice), {measure: values})
        baseline = None
        if rule.uses_baseline:
            by_group = self.fixed.values(rule.slice, measure, Model.BASELINE)
            baseline = standard_of_entries(rule, scope, index, by_group)
        measurement = Measurement(index, values, baseline, measured)
        if rule.measure.spread == "z":
            measurement = replace(measurement, sizes=self._denominators(rule, measured))
        if measure.metric.of_totals:
            expectations = self.fixed.probabilities[Model.JUDGED].expectations
            measurement = replace(measurement, expectation=expectations[rule.slice])
        if measure.metric.kind == "stability":
            shift = self.fixed.shifts[rule.slice]
            measurement = replace(measurement, shift=shift, lacks_reference=shift.lacks_reference)
        if not needs_a_cap(self.policy, rule):
            return measurement
        table = measured.table if measured else self.unscored_rows(rule.slice, Model.JUDGED)
        return replace(measurement, undecided_share=guarded_share(measure, table))

    def _denominators(self, rule: Rule, measured: MeasuredTable | None) -> Floats:
        """The rows that a rule's proportion is a share of."""
        proportion = rule.measure.metric.proportion
        assert proportion is not None and measured is not None
        return measured.table.total(proportion.denominator)

    def unscored_rows(self, row_slice: Slice, model: Model) -> ConfusionTable:
        """A table of one candidate, whose undecided rows are those with no score."""
        return self.unanswered[model].with_no_score[row_slice]

    def bounded(self, rule: Rule, scope: Scope, measured: MeasuredTable | None) -> Measurement:
        """The same with the bounds that its `confidence` asks for."""
        measurement = self.measurement(rule, scope, measured)
        if not rule.confidence or not is_defined(rule.measure, self.dataset):
            return measurement
        from evalpolicy.engine.rules.bounds import with_bounds

        return with_bounds(measurement, rule, scope, dataset=self.dataset, fixed=self.fixed)
