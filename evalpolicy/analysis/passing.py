"""The ranges of thresholds at which the rules hold.

They are exact to the score, since a rule can fail between two thresholds at which it holds.
"""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from evalpolicy.arrays import Bools, Scores, count_up_to, distinct, filtered
from evalpolicy.chart_data import PassingRanges
from evalpolicy.data.batch import Batch
from evalpolicy.engine.candidates import Thresholds
from evalpolicy.engine.counting.counter import count_all_rows
from evalpolicy.engine.counting.ranges import ALL_SCORES, ScoreRange
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.judged_decision import candidates_for
from evalpolicy.engine.rules.chance import chance_rule_in_a_search
from evalpolicy.engine.search.curves import needs_every_score
from evalpolicy.engine.search.stated import stated_thresholds
from evalpolicy.policy import Rule
from evalpolicy.policy.task import Class, Model
from evalpolicy.result import Point

_MOST_RANGES = 100


class _Run(NamedTuple):
    """The lowest and the highest of some neighbouring scores, as they are held."""

    low: float
    high: float


def _scores_to_try(evaluator: Evaluator, focus: float) -> ScoreRange:
    """All of them, or as many around a held threshold as can be counted at once."""
    dataset = evaluator.dataset
    limits = dataset.limits
    if dataset.stored_rows <= limits.thresholds_at_once:
        return ALL_SCORES
    sample = dataset.profile.scores[Model.JUDGED].sample(positives_only=False)
    reach = limits.thresholds_at_once // limits.sample_stride // 2 + 1
    middle = int(sample.searchsorted(focus))
    within = ALL_SCORES
    if middle - reach > 0:
        within = replace(within, low=float(sample[middle - reach]))
    if middle + reach < len(sample):
        within = replace(within, high=float(sample[middle + reach]))
    return within


def _gates(evaluator: Evaluator) -> list[Rule]:
    """The error rules and `beats-chance`, without those that have the limit `reference`."""
    gates = [rule for rule in evaluator.plan.rules if rule.gates]
    gates = [rule for rule in gates if not rule.compares_with_reference]
    if chance := chance_rule_in_a_search(evaluator.dataset):
        gates.append(chance)
    return gates


def _rules_hold(
    evaluator: Evaluator, thresholds: Thresholds, all_rows: ConfusionTable | None = None
) -> Bools:
    """Whether they do at each of some thresholds, from the lowest up."""
    gates = _gates(evaluator)
    at_threshold = [rule for rule in gates if rule.needs_threshold]
    holds = evaluator.all_hold(thresholds, at_threshold, all_rows=all_rows)
    for rule in gates:
        if not rule.needs_threshold:
            holds &= evaluator.evaluate(rule).holds
    # The first candidate flags nothing and the last flags all. Neither is a score.
    return holds[1:-1][::-1]


def _can_skip_scores(evaluator: Evaluator) -> bool:
    """Whether no false alarm helps a rule, and twice the positives' scores can be counted at once."""
    dataset = evaluator.dataset
    at_threshold = [rule for rule in _gates(evaluator) if rule.needs_threshold]
    certifies = evaluator.certification is not None
    if needs_every_score(dataset, None, at_threshold, certifies=certifies):
        return False
    return 2 * dataset.profile.class_rows[Class.POSITIVE] <= dataset.limits.thresholds_at_once


def _scores_between(lows: Scores, highs: Scores, batch: Batch) -> list[Scores]:
    """Those of a batch that lie in some ascending ranges, ends included."""
    scores = batch.scores[Model.JUDGED].to_numpy()
    ranges_begun = count_up_to(lows, scores)
    is_inside = (ranges_begun > 0) & (scores <= highs.take(ranges_begun - 1))
    return [distinct([filtered(scores, is_inside)])]


def _scores_around_changes(evaluator: Evaluator) -> Thresholds:
    """The lowest and the highest score, and enough others to show where the rules start or stop to hold.

    The scores are cut into stretches at every positive, and at a sample that keeps each short.
    Within a stretch a lower threshold only adds false alarms. So if the rules stand alike at its
    top and just above its bottom, they stand so all along it.
    """
    dataset = evaluator.dataset
    scale = dataset.scales[Model.JUDGED]
    extremes = scale.array([scale.lowest, scale.highest])
    positives = evaluator.curves[Model.JUDGED].thresholds().ascending
    sample = dataset.profile.scores[Model.JUDGED].sample(positives_only=False)
    cuts = distinct([extremes, positives, sample.astype(scale.dtype)])
    tried = distinct([cuts, np.nextafter(cuts[:-1], cuts[1:])])
    holds = _rules_hold(evaluator, Thresholds(Model.JUDGED, tried))
    before_a_change = tried[np.flatnonzero(np.diff(holds))]
    if not len(before_a_change):
        return Thresholds(Model.JUDGED, distinct([extremes]))
    tops = np.unique(cuts.searchsorted(before_a_change, side="right"))
    in_those_stretches = partial(_scores_between, cuts[tops - 1], cuts[tops])
    found = dataset.map_reduce(in_those_stretches, add)
    return Thresholds(Model.JUDGED, distinct([extremes, *found]))


def _passing_runs(
    evaluator: Evaluator, thresholds: Thresholds, all_rows: ConfusionTable | None = None
) -> list[_Run]:
    holds = _rules_hold(evaluator, thresholds, all_rows)
    changes = np.flatnonzero(np.diff(holds, prepend=False, append=False))
    scores = thresholds.ascending
    return list(map(_Run, scores[changes[::2]].tolist(), scores[changes[1::2] - 1].tolist()))


def _as_stated(evaluator: Evaluator, runs: Sequence[_Run]) -> list[tuple[float, float]]:
    """Each run's lowest and highest threshold, as a user would state them."""
    stated = stated_thresholds(evaluator.dataset, [end for run in runs for end in run])
    ends = [end for end in stated if end is not None]
    return [(min(pair), max(pair)) for pair in zip(ends[::2], ends[1::2], strict=True)]


def passing_ranges(evaluator: Evaluator, focus: float | None) -> PassingRanges:
    """Where the rules hold, apart from those with the limit `reference`.

    If very many scores would each have to be tried, only those near the threshold in `focus` are.
    """
    scale = evaluator.dataset.scales[Model.JUDGED]
    within = ALL_SCORES
    if _can_skip_scores(evaluator):
        runs = _passing_runs(evaluator, _scores_around_changes(evaluator))
    else:
        within = _scores_to_try(evaluator, scale.threshold_for(focus))
        chunk = evaluator.full_curve.chunk(within)
        runs = _passing_runs(evaluator, chunk.thresholds, chunk.table)
    widest = heapq.nlargest(_MOST_RANGES, runs, key=lambda run: run.high - run.low)
    tried = None
    if within != ALL_SCORES:
        held_ends = scale.array([max(within.low, scale.lowest), min(within.high, scale.highest)])
        low, high = sorted(scale.sign * end for end in scale.decimals(held_ends))
        tried = (low, high)
    return PassingRanges(
        ranges=tuple(_as_stated(evaluator, widest)),
        left_out=len(runs) - len(widest),
        tried=tried,
    )


def with_point(evaluator: Evaluator, passing: PassingRanges, point: Point) -> PassingRanges:
    """The ranges, made to take in the judged or the advised point if the rules hold there.

    A range ends at a short number between two scores. Another number between the same two flags the
    same rows, and may lie just outside it.
    """
    threshold = point.threshold
    if not point.passed or threshold is None:
        return passing
    if any(low <= threshold <= high for low, high in passing.ranges):
        return passing
    ranges = list(passing.ranges)
    ends = [end for pair in ranges for end in pair]
    own, *of_ends = _rows_flagged(evaluator, [threshold, *ends])
    if own in of_ends:
        position = of_ends.index(own) // 2
        low, high = ranges[position]
        ranges[position] = (min(low, threshold), max(high, threshold))
    else:
        ranges.append((threshold, threshold))
    return replace(passing, ranges=tuple(ranges))


def _rows_flagged(evaluator: Evaluator, stated: Sequence[float]) -> list[float]:
    thresholds, candidates = candidates_for(evaluator.dataset, stated)
    table = count_all_rows(evaluator.dataset, evaluator.plan, thresholds)
    return list(table.total(["tp", "fp"])[candidates])
