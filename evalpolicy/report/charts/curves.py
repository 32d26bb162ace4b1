"""The HTML report's charts of the model at every threshold, each as an SVG image."""

from collections.abc import Sequence
from typing import TypeAlias

from evalpolicy.chart_data import Curves, ScoreBin
from evalpolicy.report.charts.score_axis import ScoreAxis
from evalpolicy.report.charts.styles import (
    BLUE,
    DASHED,
    DOTTED,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
)
from evalpolicy.report.charts.vega import (
    INK,
    SHORT_LABELS,
    Pair,
    Spec,
    draw,
    fitted_axis,
    layer,
    line,
    unit_axis,
)
from evalpolicy.report.view.spelling import Spelling
from evalpolicy.result import Point

_SERIES_STYLES: list[Spec] = [{"color": BLUE}, {"color": VERMILION, "strokeDash": DASHED}]
_HIGHEST_AXIS_START = 0.99
_RANGES_NAMED = 3

Series: TypeAlias = Sequence[float | None]
"""A value for each of the points."""


def is_defined_somewhere(points: Sequence[Point], metric: str) -> bool:
    """Whether the metric has a value at any of the thresholds."""
    return any(point.metrics.get(metric) is not None for point in points)


def named_ranges(curves: Curves) -> list[tuple[float, float]]:
    """The widest ranges in which the rules hold, from the lowest up."""
    return sorted(curves.passing.ranges[:_RANGES_NAMED])


def curve_charts(curves: Curves, spelling: Spelling) -> dict[str, str]:
    """Every chart that these curves allow, by the name that the template knows it by."""
    points = curves.points
    has_both_classes = any(None not in (fpr, recall) for fpr, recall, _ in curves.model)
    charts = {}
    if is_defined_somewhere(points, "cost"):
        charts["cost"] = _cost_curve(curves)
    if any(point.accuracy is not None for point in curves.coverage):
        charts["coverage"] = _coverage_curve(curves)
    if has_both_classes:
        _, recall, precision = zip(*curves.model, strict=True)
        charts["rates"] = _against_threshold(curves, [recall, precision], unit_axis("Rate"))
        charts["roc"] = _roc_curve(curves, spelling)
        charts["precision_recall"] = _precision_recall_curve(curves, spelling)
    elif is_defined_somewhere(points, "flag_rate"):
        charts["flag_rate"] = _against_threshold(
            curves, [_series(curves, "flag_rate")], unit_axis("Rate")
        )
    if curves.scores:
        charts["scores"] = _score_histogram(curves)
    if curves.calibration:
        charts["calibration"] = _calibration_curve(curves)
    return charts


def _series(curves: Curves, metric: str) -> Series:
    return [point.metrics.get(metric) for point in curves.points]


def _judged_thresholds(curves: Curves) -> list[float]:
    """The judged threshold, or the ends of the judged band, as far as they are numbers."""
    indexes = [curves.chosen]
    if curves.band:
        indexes.append(curves.band.clearing)
    thresholds = [curves.points[index].threshold for index in indexes if index is not None]
    return [threshold for threshold in thresholds if threshold is not None]


def _dot(position: Pair | None) -> Spec:
    rows = [] if position is None else [dict(zip("xy", position, strict=True))]
    return layer(
        "point", rows, filled=True, size=110, color=INK, stroke="white", strokeWidth=1.5, opacity=1
    )


def _ring(position: Pair) -> Spec:
    rows = [dict(zip("xy", position, strict=True))]
    return layer("point", rows, size=90, fill="white", stroke=INK, strokeWidth=2, opacity=1)


def _judged_markers(curves: Curves, pairs: Sequence[Pair]) -> list[Spec]:
    """A dot at the judged threshold and a ring at a band's clearing end, on a curve that has a
    position for each of the points.
    """
    if curves.chosen is None:
        return [_dot(None)]
    if curves.band is None:
        return [_dot(pairs[curves.chosen])]
    return [_ring(pairs[curves.band.clearing]), _dot(pairs[curves.chosen])]


def _undecided_shade(curves: Curves, drawn: Sequence[float]) -> list[Spec]:
    """The shade over a band. If that flags nothing, it runs on to the last of the `drawn` scores."""
    if curves.band is None or curves.chosen is None:
        return []
    clearing = curves.points[curves.band.clearing].threshold
    flagging = curves.points[curves.chosen].threshold
    if clearing == flagging:
        return []
    if flagging is None:
        flagging = max(drawn) if curves.band.flags_high_scores else min(drawn)
    return [layer("rect", [{"x": clearing, "x2": flagging}], color=PURPLE, opacity=0.25)]


def _passing_shade(curves: Curves) -> list[Spec]:
    """The shade where the rules hold. It has no outline, which would reach thresholds that fail."""
    ranges = curves.passing.ranges
    shade = layer("rect", [{"x": low, "x2": high} for low, high in ranges], color=SKY, opacity=0.35)
    # A hairline stands for a range that the caption names, if that is too narrow to be seen.
    named = [{"x": low, "high": high} for low, high in named_ranges(curves)]
    is_narrow = "scale('x', datum.high) - scale('x', datum.x) < 1"
    hairlines = layer("rule", named, color=SKY, opacity={"expr": f"{is_narrow} ? 1 : 0"})
    return [shade, hairlines]


def _reference_line(start: Pair, end: Pair) -> Spec:
    """The dotted line of chance, or of perfect calibration."""
    return line([start, end], GREY, strokeDash=DOTTED, strokeWidth=1.5)


def _positions(curves: Curves, values: Series) -> list[Pair]:
    return [(point.threshold, value) for point, value in zip(curves.points, values, strict=True)]


def _against_threshold(
    curves: Curves, series: Sequence[Series], y_axis: Spec, *, markers: list[Spec] | None = None
) -> str:
    """One or two series against the threshold, over a shade where the rules hold or, under a band,
    where rows are undecided. Unless `markers` are given, each is marked where it was judged.
    """
    thresholds = [point.threshold for point in curves.points if point.threshold is not None]
    undecided = _undecided_shade(curves, thresholds)
    positions = [_positions(curves, values) for values in series]
    lines = [line(pairs, **style) for pairs, style in zip(positions, _SERIES_STYLES, strict=False)]
    if markers is None:
        markers = [marker for pairs in positions for marker in _judged_markers(curves, pairs)]
    x_axis = fitted_axis(
        "Threshold", thresholds, focus=max(_judged_thresholds(curves), default=None)
    )
    return draw([*_passing_shade(curves), *undecided, *lines, *markers], x_axis, y_axis)


def _cost_axis(costs: Series, judged_cost: float | None) -> Spec:
    axis = fitted_axis("Total cost", costs, focus=judged_cost)
    axis.setdefault("axis", {"labelExpr": SHORT_LABELS})
    return axis


def _cost_curve(curves: Curves) -> str:
    """The cost at each threshold, or under a band as each end moves while the other is held."""
    costs = _series(curves, "cost")
    if curves.chosen is None:
        return _against_threshold(curves, [costs], _cost_axis(costs, None))
    if curves.band is None:
        return _against_threshold(curves, [costs], _cost_axis(costs, costs[curves.chosen]))
    by_flagging = curves.band.costs_by_flagging_end
    by_clearing = curves.band.costs_by_clearing_end
    markers = [
        _ring(_positions(curves, by_clearing)[curves.band.clearing]),
        _dot(_positions(curves, by_flagging)[curves.chosen]),
    ]
    y_axis = _cost_axis([*by_flagging, *by_clearing], by_flagging[curves.chosen])
    return _against_threshold(curves, [by_flagging, by_clearing], y_axis, markers=markers)


def _coverage_curve(curves: Curves) -> str:
    pairs = [(point.coverage, point.accuracy) for point in curves.coverage]
    judged = [_dot((each.coverage, each.accuracy)) for each in curves.coverage if each.is_judged]
    # The differences that matter are small, so the axis fits them and does not start at 0.
    lowest = min(accuracy for _, accuracy in pairs if accuracy is not None)
    y_axis = {
        "title": "Accuracy of decided rows",
        "scale": {"domain": [min(lowest, _HIGHEST_AXIS_START), 1], "nice": True, "zero": False},
    }
    return draw([line(pairs, BLUE), *judged], unit_axis("Coverage"), y_axis)


def _roc_curve(curves: Curves, spelling: Spelling) -> str:
    model = [(fpr, recall) for fpr, recall, _ in curves.model]
    baseline = [(fpr, recall) for fpr, recall, _ in curves.baseline]
    layers = [
        _reference_line((0, 0), (1, 1)),
        line(baseline, VERMILION, strokeDash=DASHED),
        line(model, BLUE),
        *_judged_markers(curves, model),
    ]
    return draw(layers, unit_axis("False positive rate"), unit_axis(spelling.title("recall")))


def _precision_recall_curve(curves: Curves, spelling: Spelling) -> str:
    model = [(recall, precision) for _, recall, precision in curves.model]
    baseline = [(recall, precision) for _, recall, precision in curves.baseline]
    # Flagging every row has the precision of a random pick.
    _, chance = model[-1]
    # Steps, since a straight line between two points promises precision that no threshold gives.
    layers = [
        _reference_line((0, chance), (1, chance)),
        line(baseline, VERMILION, strokeDash=DASHED, interpolate="step-before"),
        line(model, BLUE, interpolate="step-before"),
        *_judged_markers(curves, model),
    ]
    return draw(layers, unit_axis(spelling.title("recall")), unit_axis(spelling.title("precision")))


def _score_histogram(curves: Curves) -> str:
    """The scores: positives above the line and negatives below, each to its own scale, so that a
    rare class shows.
    """
    bins = curves.scores
    axis = ScoreAxis(bins, curves.score_spacing)
    negatives = [bin.negatives for bin in bins]
    positives = [bin.positives for bin in bins]
    if any(point.counts for point in curves.points):
        title = "Share of the class"
        layers = [
            _bars(bins, negatives, sign=-1, color=BLUE),
            _bars(bins, positives, sign=1, color=ORANGE),
        ]
    else:
        title = "Share of rows"
        layers = [_bars(bins, negatives, sign=1, color=BLUE)]
    cuts = [{"x": threshold} for threshold in _judged_thresholds(curves)]
    layers.append(layer("rule", cuts, color=INK, strokeDash=DASHED, strokeWidth=1.5))
    layers = [*_undecided_shade(curves, [bins[0].low, bins[-1].high]), *layers]
    y_axis = {"title": title, "axis": {"labelExpr": "format(abs(datum.value), '~%')"}}
    return draw([axis.placed(each) for each in layers], axis.spec(), y_axis)


def _bars(bins: Sequence[ScoreBin], counts: list[int], *, sign: int, color: str) -> Spec:
    """One class's histogram as shares of its rows, upwards or, with a `sign` of -1, downwards."""
    total = sum(counts)
    bars = []
    for bin, count in zip(bins, counts, strict=True):
        if count:
            bars.append({"x": bin.low, "x2": bin.high, "y": sign * count / total, "y2": 0})
    return layer("rect", bars, color=color, stroke=color, strokeWidth=0.5)


def _calibration_curve(curves: Curves) -> str:
    bins = curves.calibration
    most_rows = max(bin.rows for bin in bins)
    pairs = [(bin.probability, bin.observed) for bin in bins]
    dots = [
        {"x": bin.probability, "y": bin.observed, "area": 20 + 260 * bin.rows / most_rows}
        for bin in bins
    ]
    layers = [
        _reference_line((0, 0), (1, 1)),
        line(pairs, BLUE, strokeWidth=1),
        layer("point", dots, filled=True, color=BLUE, opacity=0.85, size={"expr": "datum.area"}),
    ]
    return draw(layers, unit_axis("Predicted probability"), unit_axis("Observed share"))
