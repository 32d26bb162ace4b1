"""The points and bins that the HTML report draws."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import TypeAlias

import polars as pl

from evalpolicy.analysis.bands import Bands
from evalpolicy.analysis.group_calibration import calibration_by_group
from evalpolicy.analysis.passing import passing_ranges, with_point
from evalpolicy.analysis.score_bins import score_bins
from evalpolicy.analysis.sweep import (
    default_thresholds,
    passing_is_certified,
    points_at,
    spread_of_thresholds,
)
from evalpolicy.analysis.unmet_groups import unmet_groups
from evalpolicy.chart_data import BandCurves, CalibrationBin, Curves, PassingRanges
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.counting.counter import count_all_rows
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.fixed_metrics import undefined_where_due
from evalpolicy.engine.judged_decision import candidates_for
from evalpolicy.engine.probabilities import bins_of
from evalpolicy.engine.reference.standards import TwoClassReference
from evalpolicy.engine.row_sums import RowSums, sum_rows
from evalpolicy.metrics import BY_NAME
from evalpolicy.policy import Measure, Policy
from evalpolicy.policy.keys.thresholds import ABOVE_MEDIAN, Band
from evalpolicy.policy.task import Model
from evalpolicy.result import Outcome, Point
from evalpolicy.verdict.figures import numbers

_POINTS = 240
_RANGES_WITH_POINTS = 3
"""The ends of so many of the widest passing ranges are among the points."""
_BAND_STOPS = 48
"""The page holds the figures of every pair of them."""
_RATES = [Measure(BY_NAME[name], undecided="left_out") for name in ("fpr", "recall", "precision")]

_Rates: TypeAlias = tuple[tuple[float | None, float | None, float | None], ...]


def _rates_of_scored_rows(dataset: Dataset, table: ConfusionTable) -> _Rates:
    values = table.values(_RATES)
    fpr, recall, precision = (
        numbers(undefined_where_due(values[measure], measure, dataset)) for measure in _RATES
    )
    return tuple(zip(fpr, recall, precision, strict=True))


def _model_curve(evaluator: Evaluator, points: Sequence[Point]) -> _Rates:
    dataset = evaluator.dataset
    if not dataset.is_labelled:
        return ()
    if not dataset.profile.unscored[Model.JUDGED]:
        metrics = [point.metrics for point in points]
        return tuple((each["fpr"], each["recall"], each["precision"]) for each in metrics)
    thresholds, candidates = candidates_for(dataset, [point.threshold for point in points])
    table = count_all_rows(dataset, evaluator.plan, thresholds)
    return _rates_of_scored_rows(dataset, table.of_candidates(candidates))


def _baseline_curve(evaluator: Evaluator) -> _Rates:
    dataset = evaluator.dataset
    if Model.BASELINE not in dataset.scales or not dataset.is_labelled:
        return ()
    table = count_all_rows(
        dataset, evaluator.plan, spread_of_thresholds(evaluator, Model.BASELINE, _POINTS)
    )
    return _rates_of_scored_rows(dataset, table)[:-1]


def _calibration(dataset: Dataset) -> tuple[CalibrationBin, ...]:
    if not dataset.is_labelled or not dataset.scales[Model.JUDGED].is_probability:
        return ()
    request = RowSums({"p": pl.col("p"), "y": pl.col("y")}, bins=bins_of(Measure(BY_NAME["ece"])))
    (sums,) = sum_rows(dataset, Model.JUDGED, [request])
    means = sums.select(pl.col("p", "y") / pl.col("weight"), pl.col("rows").cast(pl.Int64))
    return tuple(CalibrationBin(*row) for row in means.rows())


def _with_band(evaluator: Evaluator, drawn: Curves, band: Band) -> Curves:
    """Some curves, with what they show of the judged band."""
    operator = evaluator.policy.operator
    thresholds = [point.threshold for point in drawn.points]
    flagging, clearing = map(thresholds.index, band.ends(operator))
    stops = default_thresholds(evaluator, _BAND_STOPS, including=[band.low, band.high])
    pairs = list(combinations_with_replacement(range(len(stops)), 2))
    bands = [Band.of_ends(stops[first], stops[second], operator) for first, second in pairs]
    figures = Bands(evaluator, stops).figures(pairs)

    between_points = Bands(evaluator, thresholds)
    costs_by_flagging_end = []
    costs_by_clearing_end = []
    if "cost" in drawn.points[0].metrics:
        costs_by_flagging_end = between_points.costs_with_flagging_end_moved(clearing)
        costs_by_clearing_end = between_points.costs_with_clearing_end_moved(flagging)
    if evaluator.dataset.is_labelled:
        drawn = replace(drawn, coverage=between_points.coverage(flagging, clearing))
    of_the_band = BandCurves(
        clearing=clearing,
        flags_high_scores=operator == ">=",
        costs_by_flagging_end=tuple(costs_by_flagging_end),
        costs_by_clearing_end=tuple(costs_by_clearing_end),
        stops=tuple(stops),
        figures={(each.low, each.high): found for each, found in zip(bands, figures, strict=True)},
    )
    return replace(drawn, band=of_the_band)


def _with_rules(evaluator: Evaluator, drawn: Curves, outcome: Outcome) -> Curves:
    """Some curves, with what they need to offer other thresholds."""
    thresholds = [point.threshold for point in drawn.points]
    advised = None
    if outcome.alternative is not None:
        advised = thresholds.index(outcome.alternative.threshold)
    passing = drawn.passing
    for index in (drawn.chosen, advised):
        if index is not None and _has_passing_ranges(evaluator.policy, outcome):
            passing = with_point(evaluator, passing, drawn.points[index])
    return replace(
        drawn, passing=passing, advised=advised, unmet_groups=unmet_groups(evaluator, thresholds)
    )


def _has_passing_ranges(policy: Policy, outcome: Outcome) -> bool:
    """Whether another threshold could be judged, and the rules against the reference allow any.

    `passing_ranges` leaves those out. A limit that moves with the threshold can change between any
    two of the judged scores.
    """
    if policy.gates_on_reference_decisions or policy.threshold == ABOVE_MEDIAN:
        return False
    compared = {rule.name for rule in policy.rules if rule.compares_with_reference}
    return not any(rule.blocks_release for rule in outcome.rules if rule.id in compared)


def curves(
    evaluator: Evaluator, outcome: Outcome, reference: TwoClassReference | None
) -> Curves | None:
    """All that the charts of an outcome draw.

    They are along one threshold, so predicted labels and thresholds by group have none.
    """
    if evaluator.policy.columns.prediction or outcome.threshold.values:
        return None
    band = outcome.threshold.band
    is_certified_search = evaluator.certification is not None
    has_plain_bounds = evaluator.plan.bounds_a_decision and not is_certified_search
    held_out = outcome.threshold.source == "tuned" or has_plain_bounds

    focus = outcome.threshold.value
    if outcome.alternative is not None:
        focus = outcome.alternative.threshold
    passing = PassingRanges()
    if band is None and not held_out and _has_passing_ranges(evaluator.policy, outcome):
        passing = passing_ranges(evaluator, focus)
    marked = [outcome.threshold.value, focus, *(band or ())]
    for ends in passing.ranges[:_RANGES_WITH_POINTS]:
        marked += ends
    thresholds = default_thresholds(evaluator, _POINTS, including=marked)
    points = points_at(evaluator, thresholds, reference)
    scores, score_spacing = score_bins(evaluator)
    drawn = Curves(
        points=tuple(points),
        chosen=thresholds.index(outcome.threshold.value) if outcome.threshold.operator else None,
        baseline=_baseline_curve(evaluator),
        scores=scores,
        score_spacing=score_spacing,
        passing=passing,
        calibration=_calibration(evaluator.dataset),
        calibration_by_group=calibration_by_group(evaluator.dataset),
        certified=is_certified_search and passing_is_certified(evaluator.policy),
        held_out=held_out,
        model=_model_curve(evaluator, points),
        has_unscored_rows=any(evaluator.dataset.profile.unscored.values()),
    )
    if band is not None:
        return _with_band(evaluator, drawn, Band(*band))
    if held_out:
        return drawn
    return _with_rules(evaluator, drawn, outcome)
