"""A range of scores outside which some rule is sure to be unmet, so that a search need not look.

Two kinds of rule show that cheaply:

- One that no false alarm helps holds at a negative's score only if it does at the next positive's
  score above. So the short curve, which is counted already, tells where it cannot.
- One that more flags move only one way, such as a ceiling on fpr, holds on one side of some score.
  A few thresholds are enough to show about where.
"""

import math
from collections.abc import Iterator, Sequence

from evalpolicy.arrays import Bools
from evalpolicy.engine.candidates import Thresholds
from evalpolicy.engine.counting.curve import Curve
from evalpolicy.engine.counting.ranges import ALL_SCORES, ScoreRange
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.search.curves import needs_every_score
from evalpolicy.policy import WHOLE, Rule
from evalpolicy.policy.certifiable import Family, family_of
from evalpolicy.policy.task import Model

_NO_SCORES = ScoreRange(math.inf, -math.inf)


def _around(thresholds: Thresholds, holds: Bools, *, candidates_above: int) -> ScoreRange:
    """The scores at which something may hold, given the candidates at which it does.

    They reach down to the next threshold, and up by so many `candidates_above`.
    """
    candidates = holds.nonzero()[0]
    if not len(candidates):
        return _NO_SCORES
    highest = thresholds.threshold_of(max(int(candidates[0]) - candidates_above, 0))
    below_lowest = thresholds.threshold_of(min(int(candidates[-1]) + 1, thresholds.size - 1))
    return ScoreRange(below_lowest, math.nextafter(highest, math.inf))


def _the_short_curve_shows(evaluator: Evaluator, rule: Rule) -> bool:
    if rule.slice != WHOLE or evaluator.curves[Model.JUDGED].is_long:
        return False
    return not needs_every_score(evaluator.dataset, None, [rule], certifies=False)


def _by_the_short_curve(evaluator: Evaluator, rules: Sequence[Rule]) -> ScoreRange:
    if not rules:
        return ALL_SCORES
    chunk = evaluator.curves[Model.JUDGED].chunk()
    holds = evaluator.all_hold(chunk.thresholds, rules, all_rows=chunk.table)
    # A score above the highest that holds could do so only if the next positive's did.
    return _around(chunk.thresholds, holds, candidates_above=0)


def _moves_one_way(rule: Rule) -> bool:
    if rule.measure.spread or rule.measure.against:
        return False
    return family_of(rule) in (Family.HELPED_BY_MORE_FLAGS, Family.HELPED_BY_FEWER_FLAGS)


def _by_a_few_thresholds(
    evaluator: Evaluator, curve: Curve, rules: Sequence[Rule]
) -> Iterator[ScoreRange]:
    """A range for each rule, since two may hold together only between neighbouring thresholds."""
    if not rules:
        return
    thresholds = curve.landmarks()
    for evaluation in evaluator.evaluate_at(thresholds, rules):
        yield _around(thresholds, evaluation.holds, candidates_above=1)


def _is_slow_to_scan(curve: Curve, rules: Sequence[Rule]) -> bool:
    """Whether the curve is long, or many negatives must each be placed in a group."""
    if curve.is_long:
        return True
    if curve.dataset.stored_rows <= curve.dataset.limits.rows_scanned_whole:
        return False
    return any(rule.slice != WHOLE and rule.measure.rows_read != "positives" for rule in rules)


def where_rules_may_hold(evaluator: Evaluator, curve: Curve, rules: Sequence[Rule]) -> ScoreRange:
    """A range outside which one of some rules, which have no `confidence`, is sure to be unmet.

    It is `ALL_SCORES` where that is not worth finding. It is also `ALL_SCORES` if they hold nowhere,
    since the advice then needs each rule at every threshold.
    """
    if not _is_slow_to_scan(curve, rules):
        return ALL_SCORES
    shown = [rule for rule in rules if _the_short_curve_shows(evaluator, rule)]
    one_way = [rule for rule in rules if rule not in shown and _moves_one_way(rule)]
    ranges = [
        _by_the_short_curve(evaluator, shown),
        *_by_a_few_thresholds(evaluator, curve, one_way),
    ]
    low = max(each.low for each in ranges)
    high = min(each.high for each in ranges)
    if low >= high:
        return ALL_SCORES
    return ScoreRange(low, high)
