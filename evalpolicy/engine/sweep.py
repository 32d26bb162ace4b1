"""The same judgement at many thresholds, and the points that charts draw."""

import math
import sys
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import polars as pl

from evalpolicy.data import widen
from evalpolicy.engine.bench import FPR, RECALL, Bench, Page
from evalpolicy.engine.chance import ChanceTest, chance_test
from evalpolicy.engine.cuts import as_cuts, cut_for, direction, score_range, thresholds_for
from evalpolicy.engine.judge import counts_in, point_metrics
from evalpolicy.engine.search import scan_rules
from evalpolicy.engine.standing import STATUSES, Standing
from evalpolicy.engine.tally import Scores, distinct
from evalpolicy.metrics import BY_NAME
from evalpolicy.policy import BEATS_CHANCE, WHOLE, Measure
from evalpolicy.result import CalibrationBin, Curves, Outcome, Point, ScoreBin, Status

_CHART_POINTS = 240
_SCORE_BINS = 40
_SAMPLED_ABOVE = 2_000_000


def _evenly(values: Scores, count: int) -> Scores:
    return values if len(values) <= count else values[np.linspace(0, len(values) - 1, count).round().astype(int)]


def _spread_of_cuts(bench: Bench, column: str, count: int) -> Scores:
    """Every distinct score if there are few. Otherwise half follow the positives, where the curves bend."""
    rows, ends = bench.rows, as_cuts(bench.rows, column, list(score_range(bench.rows, column)))

    def scores(positives_only: bool) -> Scores:
        if rows.survey.judged > _SAMPLED_ABOVE:
            return rows.survey.sample(column, positives_only).astype(ends.dtype)
        return bench.all_cuts(column, positives_only=positives_only).cuts

    everything = distinct([scores(False), ends])
    if len(everything) <= count:
        return everything
    positives = _evenly(scores(True), count // 2)
    return distinct([positives, _evenly(everything, max(count - len(positives), 2))])


def _points(bench: Bench, thresholds: Sequence[float | None]) -> list[Point]:
    cuts = as_cuts(bench.rows, "score", [cut_for(bench.rows, "score", value) for value in thresholds])
    page = Page(distinct([cuts]))
    table, rules = bench.table(page), [rule for rule in bench.policy.rules if rule.require]
    statuses = [np.broadcast_to(Standing(bench, rule, page).status, table.grid.steps) for rule in rules]
    metrics = point_metrics(bench, table)
    beats_chance = {test: test.passes(bench, table) for test in ChanceTest}
    points = []
    for value, step in zip(thresholds, len(page.cuts) - np.searchsorted(page.cuts, cuts), strict=True):
        found: dict[str, Status] = {r.name: STATUSES[status[step]] for r, status in zip(rules, statuses, strict=True)}
        passed = all(found[rule.name] in ("pass", "waived") for rule in rules if rule.gates)
        if not beats_chance[chance_test(bench, value)][step]:
            found[BEATS_CHANCE], passed = "fail", False
        points.append(Point(value, counts_in(metrics[step]), metrics[step], passed, found))
    return points


def _default_thresholds(bench: Bench, count: int, *including: float | None) -> list[float | None]:
    cuts = [math.inf, *_spread_of_cuts(bench, "score", count)[::-1].tolist()]
    values = set(thresholds_for(bench.rows, cuts)) | set(including)
    return sorted(values, key=lambda value: -cut_for(bench.rows, "score", value))


def sweep(bench: Bench, at: Sequence[float] | None, count: int) -> list[Point]:
    """Without `at`, the thresholds include the policy's own, so that the row a reader looks for is there."""
    if at is not None:
        return _points(bench, at)
    own = bench.policy.fixed_threshold
    if (search := bench.policy.search) and bench.rows.both_classes:
        own = thresholds_for(bench.rows, [scan_rules(bench, search, tuning=True).best(search.among_passing).cut])[0]
    return _points(bench, _default_thresholds(bench, count, own))


def _baseline_curve(bench: Bench) -> tuple[tuple[float | None, float | None, float | None], ...]:
    if not (bench.has_baseline and bench.rows.labelled):
        return ()
    table = bench.table(Page(_spread_of_cuts(bench, "baseline", _CHART_POINTS), "baseline"))
    precision = bench.expr(Measure(BY_NAME["precision"]))
    return tuple(table.select(fpr=FPR, recall=RECALL, precision=precision).rows()[:-1])


def _score_bins(bench: Bench) -> tuple[ScoreBin, ...]:
    low, high = score_range(bench.rows, "score")
    # Round edges at a round width hold the same number of whole or rounded scores each, so no bin is a false spike.
    least = Decimal(high / _SCORE_BINS - low / _SCORE_BINS or 1)
    width = next(w for m in (1, 2, 5, 10) if (w := Decimal(m).scaleb(least.adjusted())) >= least)
    first, last = (
        math.floor(Decimal(repr(end)) / width) for end in widen(pl.Series(as_cuts(bench.rows, "score", [low, high])))
    )
    cuts = distinct([as_cuts(bench.rows, "score", [max(float(n * width), low) for n in range(first, last + 1)])])
    counts = np.diff(bench.table(Page(cuts)).sums.select("n_tp", "n_fp").to_numpy(), axis=0)[-2::-1].astype(int)
    top = min(float((last + 1) * width), sys.float_info.max)
    edges = [edge * direction(bench.rows) for edge in [*widen(pl.Series(cuts)), top]]
    bins = [ScoreBin(min(a, b), max(a, b), *row) for a, b, row in zip(edges, edges[1:], counts.tolist(), strict=False)]
    return tuple(bins[:: direction(bench.rows)])


def _calibration(bench: Bench) -> tuple[CalibrationBin, ...]:
    span, ece = bench.rows.survey.spans["score"], Measure(BY_NAME["ece"])
    if not bench.rows.labelled or span.low < 0 or span.high > 1 or ece.metric.bins is None:
        return ()
    sums = bench.row_sums(WHOLE, "score", ece.metric.bins(ece.argument), p=pl.col("p"), y=pl.col("y"))
    means = sums.select(pl.col("p", "y") / pl.col("mass"), pl.col("rows").cast(pl.Int64))
    return tuple(CalibrationBin(*row) for row in means.rows())


def curves(bench: Bench, outcome: Outcome) -> Curves | None:
    if bench.policy.columns.prediction:
        return None
    threshold, alternative = outcome.threshold, outcome.alternative.threshold if outcome.alternative else None
    points = _points(bench, _default_thresholds(bench, _CHART_POINTS, threshold.value, alternative))
    chosen = [point.threshold for point in points].index(threshold.value) if threshold.operator else None
    return Curves(tuple(points), chosen, _baseline_curve(bench), _score_bins(bench), _calibration(bench))
