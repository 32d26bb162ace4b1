"""The same judgement at many thresholds."""

import math
from collections.abc import Sequence

import numpy as np

from evalpolicy.analysis.points import (
    statuses_at_a_decision,
    statuses_with_reference,
    undecided_counts,
    values_as_rules_count,
)
from evalpolicy.arrays import Ints, Scores, distinct
from evalpolicy.engine.candidates import Thresholds
from evalpolicy.engine.classes.evaluator import ClassesEvaluator
from evalpolicy.engine.counting.curve import Curve
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.judged_decision import candidates_for
from evalpolicy.engine.median import median_split
from evalpolicy.engine.plan import Plan
from evalpolicy.engine.reference.standards import ClassesReference, TwoClassReference
from evalpolicy.engine.rules.chance import (
    GIVES_BOTH_ANSWERS,
    RECALL_ABOVE_FPR,
    chance_rule,
    is_the_policys_own,
)
from evalpolicy.engine.rules.status import STATUS_NAMES, WAIVED
from evalpolicy.engine.search.objective import search_under_rules
from evalpolicy.engine.search.stated import stated_thresholds
from evalpolicy.policy import BEATS_CHANCE, WHOLE, Policy
from evalpolicy.policy.certifiable import can_certify, rules_to_certify
from evalpolicy.policy.keys.thresholds import ABOVE_MEDIAN
from evalpolicy.policy.task import Model
from evalpolicy.result import Point, Threshold
from evalpolicy.verdict.class_decision import judge_classes_at
from evalpolicy.verdict.figures import counts_in, metrics_at, number, reported_measures
from evalpolicy.verdict.judge_classes import class_metrics
from evalpolicy.verdict.reference import answers_with_reference


def _evenly(values: Scores, count: int) -> Scores:
    if len(values) <= count:
        return values
    positions = np.linspace(0, len(values) - 1, count).round().astype(np.int64)
    return values.take(positions)


def _distinct_scores(evaluator: Evaluator, model: Model, *, positives_only: bool) -> Scores:
    dataset = evaluator.dataset
    if dataset.stored_rows > dataset.limits.rows_swept_whole:
        sample = dataset.profile.scores[model].sample(positives_only=positives_only)
        return sample.astype(dataset.scales[model].dtype)
    return (
        Curve(dataset, evaluator.plan, model, every_score=not positives_only).thresholds().ascending
    )


def spread_of_thresholds(evaluator: Evaluator, model: Model, count: int) -> Thresholds:
    """Every distinct score if there are few.

    Otherwise half follow the positives, where the curves bend.
    """
    scale = evaluator.dataset.scales[model]
    ends = scale.array([scale.lowest, scale.highest])
    scores = distinct([_distinct_scores(evaluator, model, positives_only=False), ends])
    if len(scores) <= count:
        return Thresholds(model, scores)
    positives = _evenly(_distinct_scores(evaluator, model, positives_only=True), count // 2)
    return Thresholds(model, distinct([positives, _evenly(scores, max(count - len(positives), 2))]))


def default_thresholds(
    evaluator: Evaluator, count: int, including: Sequence[float | None]
) -> list[float | None]:
    """About so many thresholds as a user would state them, from flagging nothing to flagging all."""
    scores = spread_of_thresholds(evaluator, Model.JUDGED, count).ascending.tolist()
    stated = {*stated_thresholds(evaluator.dataset, [math.inf, *scores[::-1]]), *including}
    sign = evaluator.dataset.scales[Model.JUDGED].sign
    numbers = [value for value in stated if value is not None]
    return [None, *sorted(numbers, key=lambda value: sign * value, reverse=True)]


def passing_is_certified(policy: Policy) -> bool:
    """Whether the rules hold only at certified thresholds, when this policy searches for one."""
    if policy.searches_by_group:
        return False
    return can_certify(policy) and any(rule.gates for rule in rules_to_certify(policy))


def points_at(
    evaluator: Evaluator, stated: Sequence[float | None], reference: TwoClassReference | None
) -> list[Point]:
    """The metrics, and each rule's status, at some thresholds as a user would state them."""
    thresholds, candidates = candidates_for(evaluator.dataset, stated)
    tables = dict(evaluator.measure(thresholds, evaluator.plan.models[Model.JUDGED].at_decision))

    rules = [rule for rule in evaluator.plan.rules if rule.require]
    statuses: dict[str, Ints] = {}
    for rule in rules:
        statuses[rule.name] = np.broadcast_to(
            evaluator.evaluate(rule, tables.get(rule.slice)).status_by_candidate, thresholds.size
        )
    if reference is not None:
        statuses |= statuses_with_reference(reference, evaluator, stated, tables=tables)
    beats_chance = {
        rule.measure: evaluator.evaluate(rule, tables[WHOLE]).holds
        for rule in (RECALL_ABOVE_FPR, GIVES_BOTH_ANSWERS)
    }

    reported = reported_measures(evaluator)
    as_rules_count = values_as_rules_count(evaluator, tables[WHOLE].table)
    undecided = undecided_counts(evaluator.dataset, tables[WHOLE].table)
    points = []
    for value, candidate in zip(stated, candidates.tolist(), strict=True):
        names = {name: STATUS_NAMES[status[candidate]] for name, status in statuses.items()}
        passed = all(statuses[rule.name][candidate] <= WAIVED for rule in rules if rule.gates)
        chance = chance_rule(
            evaluator.dataset, is_fixed=is_the_policys_own(evaluator.policy, value)
        )
        if chance is not None and not beats_chance[chance.measure][candidate]:
            names[BEATS_CHANCE] = "fail"
            passed = False
        metrics = metrics_at(tables[WHOLE].values, reported, candidate)
        for name, values in as_rules_count.items():
            metrics[name] = number(values.item(candidate))
        points.append(
            Point(
                threshold=value,
                counts=counts_in(metrics),
                metrics=metrics,
                passed=passed,
                rules=names,
                undecided=undecided[candidate],
            )
        )
    return points


def points_across(
    evaluator: Evaluator, count: int, reference: TwoClassReference | None
) -> list[Point]:
    """About so many points.

    They include the policy's own threshold, so that the row a reader looks for is there.
    """
    policy = evaluator.policy
    own = policy.fixed_threshold if isinstance(policy.fixed_threshold, float) else None
    if policy.threshold == ABOVE_MEDIAN:
        split = median_split(evaluator.dataset, Model.JUDGED)
        (own,) = stated_thresholds(evaluator.dataset, [split.threshold])
    if policy.search and evaluator.dataset.has_both_classes:
        choice = search_under_rules(evaluator, policy.search, tuning=True).choice
        (own,) = stated_thresholds(evaluator.dataset, [choice.threshold])
    return points_at(evaluator, default_thresholds(evaluator, count, including=[own]), reference)


def class_points_at(
    evaluator: ClassesEvaluator, stated: Sequence[float | None], reference: ClassesReference | None
) -> list[Point]:
    """Under `multi_label`, the metrics and statuses with each of some thresholds for all classes."""
    points = []
    for value in stated:
        chosen = answers_with_reference(
            reference, evaluator, judge_classes_at(evaluator, value, Threshold(value))
        )
        statuses, passed = statuses_at_a_decision(chosen.rules, beats_chance=chosen.chance is None)
        points.append(Point(value, None, class_metrics(evaluator, chosen), passed, statuses))
    return points


def class_points_across(
    evaluator: ClassesEvaluator, count: int, reference: ClassesReference | None
) -> list[Point]:
    """About so many, with the policy's own threshold if that is one number."""
    pooled = Evaluator(evaluator.pooled_view(), Plan(evaluator.policy, []), as_of=evaluator.as_of)
    fixed = evaluator.policy.fixed_threshold
    own = fixed if isinstance(fixed, float) else None
    return class_points_at(evaluator, default_thresholds(pooled, count, including=[own]), reference)
