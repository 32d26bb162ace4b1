"""The rules of a two-class policy, evaluated on one dataset at any thresholds."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from evalpolicy.arrays import Bools
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.profile import commonest_spellings
from evalpolicy.engine.candidates import Candidates
from evalpolicy.engine.counting.curve import Curve
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.fixed_decisions import decision_at
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.measurer import Measurer
from evalpolicy.engine.plan import Plan, by_slice, measures_of
from evalpolicy.engine.rules.evaluation import RuleEvaluation, Scope
from evalpolicy.engine.rules.scope import scope_of
from evalpolicy.engine.rules.unscored import problems_of_unscored_rows
from evalpolicy.errors import DataError, Problem
from evalpolicy.policy import BEATS_CHANCE, Rule
from evalpolicy.policy.certifiable import can_certify, rules_to_certify
from evalpolicy.policy.keys.thresholds import FixedThreshold
from evalpolicy.policy.task import Model
from evalpolicy.words import exact, listing, quote


def _unmeasurable(dataset: Dataset, plan: Plan) -> Iterator[Problem]:
    if plan.policy.prevalence and not dataset.has_both_classes:
        yield Problem(
            f"{dataset.name}: prevalence needs rows of both classes", "Add the missing class."
        )
    of_scores = {str(rule.measure.plain) for rule in plan.policy.rules if rule.measure.reads_scores}
    if of_scores and not dataset.has_scores:
        found = commonest_spellings(dataset.profile.labels + dataset.profile.predictions)
        message = (
            f"{dataset.name}: {listing(sorted(of_scores))} needs scores, which prediction_score "
            "gives only for two classes, "
            f"but the labels and predictions hold {listing(map(quote, sorted(found.values())))}"
        )
        yield Problem(message, "Name the positive class's own score under score, or drop the rule.")
    yield from problems_of_unscored_rows(dataset, plan.rules)
    for model, scale in dataset.scales.items():
        rules = [rule for rule in plan.policy.rules if model is Model.JUDGED or rule.uses_baseline]
        names = sorted(
            {str(rule.measure.plain) for rule in rules if rule.measure.metric.kind == "probability"}
        )
        if names and not scale.is_probability:
            whose = "the scores" if model is Model.JUDGED else "the baseline scores"
            ends = f"from {exact(scale.least_stated)} to {exact(scale.greatest_stated)}"
            verb = "needs" if len(names) == 1 else "need"
            message = (
                f"{dataset.name}: {listing(names)} {verb} probabilities, but {whose} run {ends}"
            )
            yield Problem(message, "Export probabilities from 0 to 1, or drop the rule.")


class Evaluator(Measurer):
    """The search, the sweep and the verdict all evaluate rules through this, so they cannot
    disagree.

    With `certifies`, the threshold is searched on these rows, and `confidence` allows for that.
    `reference` has the rows that psi reads.
    """

    def __init__(
        self,
        dataset: Dataset,
        plan: Plan,
        *,
        as_of: date,
        baseline_threshold: FixedThreshold | None = None,
        certifies: bool = False,
        reference: Dataset | None = None,
    ) -> None:
        if problems := list(_unmeasurable(dataset, plan)):
            raise DataError(*problems)
        self.as_of = as_of
        self.curves = {model: Curve(dataset, plan, model) for model in plan.models}
        """Each model's curve at the positives' scores."""
        self.full_curve = Curve(dataset, plan, Model.JUDGED, every_score=True)
        baseline = None
        if Model.BASELINE in plan.models:
            baseline = decision_at(dataset, Model.BASELINE, baseline_threshold)
        super().__init__(dataset, plan, self.curves, baseline, reference=reference)
        self.scopes = {rule.name: self.scope_of(rule) for rule in plan.rules}
        self.scopes[BEATS_CHANCE] = Scope.of_all(group_count=1)
        self.certification = None
        if certifies and (rules := rules_to_certify(self.policy)):
            from evalpolicy.engine.certified.certification import Certification

            assert can_certify(self.policy)
            self.certification = Certification(rules, self.full_curve, self.scopes)

    def scope_of(self, rule: Rule) -> Scope:
        """That of a rule that measures what one of the plan's does."""
        obstacle = self.unanswered[Model.JUDGED].one_class_obstacle(rule)
        if obstacle is None and rule.uses_baseline:
            from evalpolicy.engine.rules.weak_baseline import weak_baseline

            too_few = self.unanswered[Model.BASELINE].too_few_answers(rule)
            obstacle = weak_baseline(rule, self, dataset=self.dataset, has_too_few_answers=too_few)
        return scope_of(rule, self.dataset, as_of=self.as_of, further_obstacle=obstacle)

    def release(self) -> None:
        """Free what grows with the data. It is made again if it is needed."""
        self.dataset.release()
        for curve in (*self.curves.values(), self.full_curve):
            curve.release()

    def evaluate(self, rule: Rule, measured: MeasuredTable | None = None) -> RuleEvaluation:
        """A rule at each candidate of its slice's table.

        One that needs no threshold needs no table.
        """
        scope = self.scopes[rule.name]
        if rule.confidence and rule.needs_threshold and self.certification is not None:
            return self.certification.evaluate(rule, self.measurement(rule, scope, measured))
        return RuleEvaluation(rule, scope, self.bounded(rule, scope, measured))

    def evaluate_resampled(self, rule: Rule, measured: MeasuredTable) -> RuleEvaluation:
        """The same on a table of resamples, which the sequences of a certified search are not of."""
        if rule.confidence and self.certification is not None:
            measurement = self.measurement(rule, self.scopes[rule.name], measured)
            return self.certification.evaluate_test(rule, measurement)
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

    def all_hold(
        self,
        candidates: Candidates,
        rules: Sequence[Rule],
        *,
        all_rows: ConfusionTable | None = None,
    ) -> Bools:
        """Whether all of those rules pass or are waived, at each candidate."""
        holds = np.ones(candidates.size, bool)
        for evaluation in self.evaluate_at(candidates, rules, all_rows=all_rows):
            holds &= evaluation.holds
        return holds
