"""Everything that a policy needs summed and measured, listed before any row is read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeAlias

from evalpolicy.engine.counting.sums import COST_OF, Sum
from evalpolicy.metrics import BY_NAME, METRICS
from evalpolicy.metrics.chance import INFORMEDNESS, RARER_ANSWERS
from evalpolicy.policy import WHOLE, Measure, Policy, Rule, Slice
from evalpolicy.policy.task import RIGHT_ACTION, Class, Model, Task

AUC = Measure(BY_NAME["roc_auc"])
AVERAGE_PRECISION = Measure(BY_NAME["average_precision"])
_CHANCE_MEASURES = [Measure(INFORMEDNESS), Measure(RARER_ANSWERS)]

Measures: TypeAlias = dict[Slice, list[Measure]]
"""What to measure in each slice of the rows.

Gaps and ratios are listed as the metric that they compare.
"""


def _add(measures: Measures, row_slice: Slice, measure: Measure) -> None:
    listed = measures.setdefault(row_slice, [])
    if measure not in listed:
        listed.append(measure)


def by_slice(rules: Iterable[Rule]) -> dict[Slice, list[Rule]]:
    """Some rules, by the rows that they look at."""
    grouped: dict[Slice, list[Rule]] = {}
    for rule in rules:
        grouped.setdefault(rule.slice, []).append(rule)
    return grouped


def measures_of(rules: Iterable[Rule]) -> Measures:
    """What some rules measure."""
    measures: Measures = {}
    for rule in rules:
        _add(measures, rule.slice, rule.measure.plain)
    return measures


@cache
def _standard_measures(*, with_money: bool) -> tuple[Measure, ...]:
    metrics = [metric for metric in METRICS if metric.at_a_point and not metric.parameter]
    return tuple(Measure(metric) for metric in metrics if with_money or metric.kind != "money")


@dataclass
class ModelPlan:
    """What to measure of one model."""

    at_decision: Measures = field(default_factory=dict)
    """The metrics of one confusion matrix."""
    along_curve: Measures = field(default_factory=dict)
    """The metrics of all thresholds together, such as the AUC."""
    by_row: Measures = field(default_factory=dict)
    """The metrics of probabilities, such as the Brier score."""

    def add(self, row_slice: Slice, measure: Measure) -> None:
        """List a measure.

        Counts that need no decision are left out, since the data's profile has them.
        """
        metric = measure.metric
        if metric.kind == "probability":
            _add(self.by_row, row_slice, measure)
        elif not metric.at_a_point:
            _add(self.along_curve, row_slice, measure)
        elif metric.needs_threshold:
            _add(self.at_decision, row_slice, measure)


class Plan:
    """The sums and measures that some rules of a policy need.

    However many rules there are, they share their passes.
    """

    def __init__(
        self, policy: Policy, rules: Sequence[Rule], *, reports_ranking: bool = False
    ) -> None:
        self.policy = policy
        self.rules = rules
        self.task = Task(policy.costs)

        named = [measure.plain for measure in policy.measures]
        standard = _standard_measures(with_money=policy.costs is not None)
        self.reported_at_decision = list(
            dict.fromkeys([*standard, *(m for m in named if m.metric.at_a_point)])
        )
        """The metrics of all the rows that a result lists."""
        self.reported_of_scores: list[Measure] = []
        """Those that it also lists, and that need no decision."""
        if reports_ranking and not policy.columns.prediction:
            others = [measure for measure in named if not measure.metric.at_a_point]
            self.reported_of_scores = list(dict.fromkeys([AUC, AVERAGE_PRECISION, *others]))

        self.models = {Model.JUDGED: self._judged_model()}
        if any(rule.uses_baseline for rule in rules):
            self.models[Model.BASELINE] = self._baseline_model()
        self.bounded_rules = [rule for rule in rules if rule.confidence]
        self.sums = {truth: self._sums(truth) for truth in self.task.classes}
        """What to sum over the rows of each class."""

    def _judged_model(self) -> ModelPlan:
        plan = ModelPlan(at_decision={WHOLE: self.reported_at_decision + _CHANCE_MEASURES})
        for measure in self.reported_of_scores:
            plan.add(WHOLE, measure)
        for rule in self.rules:
            plan.add(rule.slice, rule.measure.plain)
        return plan

    def _baseline_model(self) -> ModelPlan:
        plan = ModelPlan()
        for rule in self.rules:
            if not rule.uses_baseline:
                continue
            plan.add(rule.slice, rule.measure.plain)
            # A baseline is a standard only if it beats chance itself.
            for measure in _CHANCE_MEASURES if self.tests_baseline_at_decision(rule) else [AUC]:
                plan.add(WHOLE, measure)
        return plan

    def tests_baseline_at_decision(self, rule: Rule) -> bool:
        """Whether the baseline of a rule must beat chance by its decisions, rather than by its AUC."""
        columns = self.policy.columns
        return rule.needs_threshold or bool(columns.prediction and not columns.baseline_score)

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
