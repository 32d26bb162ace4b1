"""Everything that a policy needs summed and measured, listed before any row is read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import TypeAlias, TypeVar

from evalpolicy.engine.counting.sums import COST_OF, Sum
from evalpolicy.metrics import BY_NAME, METRICS
from evalpolicy.metrics.chance import INFORMEDNESS, RARER_ANSWERS
from evalpolicy.policy import WHOLE, Measure, Policy, Rule, Slice
from evalpolicy.policy.task import RIGHT_ACTION, Class, Model, Task

K = TypeVar("K")
AUC = Measure(BY_NAME["roc_auc"])
AVERAGE_PRECISION = Measure(BY_NAME["average_precision"])
_CHANCE_MEASURES = [Measure(INFORMEDNESS), Measure(RARER_ANSWERS)]

Measures: TypeAlias = dict[Slice, list[Measure]]
"""What to measure in each slice of the rows.

Gaps, ratios and averages are listed as the metric that they are of.
"""


def _add(measures: Measures, row_slice: Slice, measure: Measure) -> None:
    listed = measures.setdefault(row_slice, [])
    if measure not in listed:
        listed.append(measure)


def grouped(rules: Iterable[Rule], key_of: Callable[[Rule], K]) -> dict[K, list[Rule]]:
    """Some rules, by a key."""
    by_key: dict[K, list[Rule]] = {}
    for rule in rules:
        by_key.setdefault(key_of(rule), []).append(rule)
    return by_key


def by_slice(rules: Iterable[Rule]) -> dict[Slice, list[Rule]]:
    """Some rules, by the rows that they look at."""
    return grouped(rules, lambda rule: rule.slice)


def measures_of(rules: Iterable[Rule]) -> Measures:
    """What some rules measure."""
    measures: Measures = {}
    for rule in rules:
        _add(measures, rule.slice, rule.measure.of_one_class)
    return measures


@cache
def _standard_measures(*, with_money: bool, with_undecided: bool) -> tuple[Measure, ...]:
    metrics = [metric for metric in METRICS if metric.at_a_point and not metric.parameter]
    metrics = [metric for metric in metrics if with_undecided or not metric.is_of_undecided_rows]
    return tuple(Measure(metric) for metric in metrics if with_money or metric.kind != "money")


@dataclass(eq=False, repr=False)
class ModelPlan:
    """What to measure of one model."""

    at_decision: Measures = field(default_factory=dict)
    """The metrics of one confusion matrix."""
    along_curve: Measures = field(default_factory=dict)
    """The metrics of all thresholds together, such as the AUC."""
    by_row: Measures = field(default_factory=dict)
    """The metrics of probabilities, such as the Brier score."""
    against_reference: Measures = field(default_factory=dict)
    """The metrics of how far the scores are from the reference's."""

    def add(self, row_slice: Slice, measure: Measure) -> None:
        """List a measure.

        Counts that need no decision are left out, since the data's profile has them.
        """
        metric = measure.metric
        if metric.kind == "probability":
            _add(self.by_row, row_slice, measure)
        elif metric.kind == "stability":
            _add(self.against_reference, row_slice, measure)
        elif not metric.at_a_point:
            _add(self.along_curve, row_slice, measure)
            if metric.from_auc is not None:
                _add(self.along_curve, row_slice, AUC)
        elif metric.needs_threshold:
            _add(self.at_decision, row_slice, measure)


class Plan:
    """The sums and measures that some rules of a policy need.

    However many rules there are, they share their passes.
    """

    def __init__(
        self,
        policy: Policy,
        rules: Sequence[Rule],
        *,
        reports_ranking: bool = False,
        tests_baseline_for: Sequence[Rule] | None = None,
    ) -> None:
        """`tests_baseline_for` has the rules whose baseline it shows to beat chance, if not its own."""
        self.policy = policy
        self.rules = rules
        self.task = Task(policy.cell_costs)
        self.reported_at_decision: list[Measure] = []
        """Of two classes, the metrics of all the rows that a result lists."""
        self.reported_of_scores: list[Measure] = []
        """Those that it also lists, and that need no decision."""
        if not policy.has_classes:
            self._list_reported(reports_ranking=reports_ranking)
        self.models = {Model.JUDGED: self._judged_model()}
        if tests_baseline_for is None:
            tests_baseline_for = rules
        if any(rule.uses_baseline for rule in (*rules, *tests_baseline_for)):
            self.models[Model.BASELINE] = self._baseline_model(tests_baseline_for)
        self.bounded_rules = [rule for rule in rules if rule.confidence]
        self.sums = {truth: self._sums(truth) for truth in self.task.classes}
        """What to sum over the rows of each class."""

    def _list_reported(self, *, reports_ranking: bool) -> None:
        named = [replace(measure.plain, undecided=None) for measure in self.policy.measures]
        standard = _standard_measures(
            with_money=self.policy.costs is not None, with_undecided=self.policy.has_undecided
        )
        at_a_point = [measure for measure in named if measure.metric.at_a_point]
        self.reported_at_decision = list(dict.fromkeys([*standard, *at_a_point]))
        if reports_ranking:
            others = [measure for measure in named if not measure.metric.at_a_point]
            self.reported_of_scores = list(dict.fromkeys([AUC, AVERAGE_PRECISION, *others]))
        elif any(rule.reads_reference for rule in self.rules):
            of_stability = [measure for measure in named if measure.metric.kind == "stability"]
            self.reported_of_scores = list(dict.fromkeys(of_stability))

    def _judged_model(self) -> ModelPlan:
        plan = ModelPlan(at_decision={WHOLE: self.reported_at_decision + _CHANCE_MEASURES})
        for measure in self.reported_of_scores:
            plan.add(WHOLE, measure)
        for rule in self.rules:
            plan.add(rule.slice, rule.measure.of_one_class)
        for row_slice, measure in product(self.policy.threshold_slices, _CHANCE_MEASURES):
            plan.add(row_slice, measure)
        return plan

    def _baseline_model(self, tested_for: Sequence[Rule]) -> ModelPlan:
        plan = ModelPlan()
        for rule in self.rules:
            if rule.uses_baseline:
                plan.add(rule.slice, rule.measure.of_one_class)
        # A baseline is a standard only if it beats chance itself.
        for rule in tested_for:
            if rule.uses_baseline:
                for measure in _CHANCE_MEASURES if self.tests_baseline_at_decision(rule) else [AUC]:
                    plan.add(WHOLE, measure)
        for row_slice, measure in product(self.policy.threshold_slices, _CHANCE_MEASURES):
            plan.add(row_slice, measure)
        return plan

    def tests_baseline_at_decision(self, rule: Rule) -> bool:
        """Whether the baseline of a rule must beat chance by its decisions, rather than by its AUC."""
        columns = self.policy.columns
        has_predictions = bool(columns.prediction) and not columns.has_baseline
        return rule.needs_threshold or has_predictions or self.policy.is_multi_class

    def _sums(self, truth: Class) -> list[Sum]:
        sums = [Sum.ROWS]
        if self.policy.columns.weight:
            sums.append(Sum.WEIGHT)
            if self.bounds_a_decision:
                sums.append(Sum.SQUARED_WEIGHT)
        for of_class, action in self.task.varying_costs():
            if of_class == truth:
                sums.append(COST_OF[action])
                if action == RIGHT_ACTION[truth]:
                    sums.append(Sum.COST_SIZE)
        return sums

    @property
    def bounds_a_decision(self) -> bool:
        """Whether a rule with `confidence` depends on which rows are flagged."""
        return any(rule.needs_threshold for rule in self.bounded_rules)

    @property
    def pairs_decisions(self) -> bool:
        """Whether a bound compares the two models' decisions row by row, and so needs
        `Sum.FLAGGED_BY_BASELINE`.
        """
        return any(rule.needs_threshold and rule.uses_baseline for rule in self.bounded_rules)

    def bounded_slices(self, method: str, *, paired: bool = False) -> list[Slice]:
        """The slices in which a metric with this kind of bound is bounded, against a number or
        against the baseline.
        """
        rules = [rule for rule in self.bounded_rules if rule.measure.metric.bound == method]
        return list(dict.fromkeys(rule.slice for rule in rules if rule.uses_baseline == paired))
