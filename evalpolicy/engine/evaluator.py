"""One dataset under one plan: it counts the rows at any candidates, and evaluates rules on the
counts.
"""

from collections.abc import Iterator, Sequence
from datetime import date

from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.certified.certification import Certification
from evalpolicy.engine.counting.clusters import count_clusters
from evalpolicy.engine.counting.counter import count_tables
from evalpolicy.engine.counting.curve import Curve
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.decisions import AsPredicted, ByThreshold, Candidates, Decision
from evalpolicy.engine.fixed_metrics import FixedMetrics, is_defined, undefined_where_due
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.plan import Measures, Plan, by_slice, measures_of
from evalpolicy.engine.rules.bounds import with_bounds
from evalpolicy.engine.rules.evaluation import Measurement, RuleEvaluation, Scope
from evalpolicy.engine.rules.scope import scope_of
from evalpolicy.engine.rules.spread import spread_of
from evalpolicy.errors import DataError, Problem
from evalpolicy.policy import BEATS_CHANCE, WHOLE, Rule, Slice
from evalpolicy.policy.certifiable import can_certify, rules_to_certify
from evalpolicy.policy.task import Model
from evalpolicy.words import exact, listing


def _unmeasurable(dataset: Dataset, plan: Plan) -> Iterator[Problem]:
    if plan.policy.prevalence and not dataset.has_both_classes:
        yield Problem(
            f"{dataset.name}: prevalence needs rows of both classes", "Add the missing class."
        )
    for model, scale in dataset.scales.items():
        rules = [rule for rule in plan.policy.rules if model is Model.JUDGED or rule.uses_baseline]
        names = sorted(
            {str(rule.measure.plain) for rule in rules if rule.measure.metric.kind == "probability"}
        )
        if names and not scale.is_probability:
            whose = "the scores" if model is Model.JUDGED else "the baseline scores"
            ends = f"from {exact(scale.least_stated)} to {exact(scale.greatest_stated)}"
            message = (
                f"{dataset.name}: {listing(names)} needs probabilities, but {whose} run {ends}"
            )
            yield Problem(message, "Export probabilities from 0 to 1, or drop the rule.")


def decision_at(dataset: Dataset, model: Model, stated_threshold: float | None) -> Decision:
    """A model's own predictions if it wrote those, and otherwise a threshold as a user states it."""
    if model not in dataset.scales:
        return AsPredicted(model)
    return ByThreshold(model, dataset.scales[model].threshold_for(stated_threshold))


class Evaluator:
    """The search, the sweep and the verdict all evaluate rules through this, so they cannot
    disagree.

    Making one measures all that no threshold can change. After that, a call of `measure` counts all
    its slices in one pass over the rows, and takes another if a bound needs clusters.

    With `certifies`, the threshold is searched on these rows, and `confidence` allows for that.
    """

    def __init__(
        self,
        dataset: Dataset,
        plan: Plan,
        *,
        as_of: date,
        baseline_threshold: float | None = None,
        certifies: bool = False,
    ) -> None:
        if problems := list(_unmeasurable(dataset, plan)):
            raise DataError(*problems)
        self.dataset = dataset
        self.plan = plan
        self.policy = plan.policy
        self.as_of = as_of
        self.baseline = None
        if Model.BASELINE in plan.models:
            self.baseline = decision_at(dataset, Model.BASELINE, baseline_threshold)
        self.curves = {model: Curve(dataset, plan, model) for model in plan.models}
        """Each model's curve at the positives' scores."""
        self.full_curve = Curve(dataset, plan, Model.JUDGED, every_score=True)
        self.fixed = FixedMetrics(dataset, plan, self.curves, self.baseline)
        self.scopes = {
            rule.name: scope_of(rule, dataset, plan, fixed=self.fixed, as_of=as_of)
            for rule in plan.rules
        }
        self.scopes[BEATS_CHANCE] = Scope.of_all(group_count=1)
        self.certification = None
        if certifies and (rules := rules_to_certify(self.policy)):
            assert can_certify(self.policy)
            self.certification = Certification(rules, self.full_curve, self.scopes)

    def release(self) -> None:
        """Free what grows with the data. It is made again if it is needed."""
        self.dataset.release()
        for curve in (*self.curves.values(), self.full_curve):
            curve.release()

    def measure(
        self, candidates: Candidates, measures: Measures, *, all_rows: ConfusionTable | None = None
    ) -> Iterator[tuple[Slice, MeasuredTable]]:
        """Some measures of the judged model at each candidate.

        `all_rows` is that table, if it is counted already.
        """
        clustered = []
        if self.policy.columns.cluster:
            clustered = [
                row_slice
                for row_slice in self.plan.bounded_slices("proportion")
                if row_slice in measures
            ]
        clusters = count_clusters(self.dataset, candidates, clustered)
        thresholds = None
        if self.certification is not None:
            thresholds = candidates.descending()
        for row_slice, table in self._tables(candidates, measures, all_rows):
            values = table.values(measures[row_slice])
            defined = {
                measure: undefined_where_due(found, measure, self.dataset)
                for measure, found in values.items()
            }
            yield row_slice, MeasuredTable(table, defined, clusters.get(row_slice), thresholds)

    def _tables(
        self, candidates: Candidates, measures: Measures, all_rows: ConfusionTable | None
    ) -> Iterator[tuple[Slice, ConfusionTable]]:
        baseline = self.baseline if self.plan.pairs_decisions else None
        uncounted = dict(measures)
        if all_rows is not None and baseline is None and WHOLE in uncounted:
            del uncounted[WHOLE]
            yield WHOLE, all_rows
        yield from count_tables(self.dataset, self.plan, candidates, uncounted, baseline=baseline)

    def _measurement(self, rule: Rule, measured: MeasuredTable | None) -> Measurement:
        """A rule's values and the baseline's, with no bounds."""
        scope = self.scopes[rule.name]
        plain = rule.measure.plain
        if rule.needs_threshold:
            assert measured is not None
            index = measured.table.index
            values = measured.values[plain]
        else:
            measured = None
            values = self.fixed.values(rule.slice, plain)
            index = TableIndex.dense(len(values))

        baseline = None
        if rule.uses_baseline:
            baseline = self.fixed.values(rule.slice, plain, Model.BASELINE)
            if rule.measure.spread:
                baseline = spread_of(
                    rule.measure, TableIndex.dense(len(baseline)), scope.skipped, baseline
                )
            else:
                baseline = baseline[index.group]
        return Measurement(index, values, baseline, measured)

    def evaluate(self, rule: Rule, measured: MeasuredTable | None = None) -> RuleEvaluation:
        """A rule at each candidate of its slice's table.

        One that needs no threshold needs no table.
        """
        scope = self.scopes[rule.name]
        measurement = self._measurement(rule, measured)
        if rule.confidence and rule.needs_threshold and self.certification is not None:
            return self.certification.evaluate(rule, measurement)
        if rule.confidence and is_defined(rule.measure, self.dataset):
            measurement = with_bounds(
                measurement, rule, scope, dataset=self.dataset, fixed=self.fixed
            )
        return RuleEvaluation(rule, scope, measurement)

    def evaluate_resampled(self, rule: Rule, measured: MeasuredTable) -> RuleEvaluation:
        """The same on a table of resamples, which the sequences of a certified search are not of."""
        if rule.confidence and self.certification is not None:
            return self.certification.evaluate_test(rule, self._measurement(rule, measured))
        return self.evaluate(rule, measured)

    def evaluate_at(
        self,
        candidates: Candidates,
        rules: Sequence[Rule],
        *,
        all_rows: ConfusionTable | None = None,
    ) -> Iterator[RuleEvaluation]:
        """Rules that need a threshold, at each candidate.

        They come slice by slice, so one table is held at a time.
        """
        rules_by_slice = by_slice(rules)
        for row_slice, measured in self.measure(candidates, measures_of(rules), all_rows=all_rows):
            for rule in rules_by_slice[row_slice]:
                yield self.evaluate(rule, measured)
