"""The HTML report's charts: Vega-Lite specifications, drawn to SVG without a browser or a network.

Text from data enters a chart only as a data value, which Vega escapes. Legends are left to the page.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, TypeAlias

from evalpolicy.errors import import_extra
from evalpolicy.result import Curves, Group, Point
from evalpolicy.words import printable, shorten

Spec: TypeAlias = dict[str, Any]
Pair: TypeAlias = tuple[float | None, float | None]

# Okabe and Ito's colours. Shape or dash repeats whatever colour says, for grey printers too.
BLUE, ORANGE, VERMILION, SKY, GREY, INK = "#0072b2", "#e69f00", "#d55e00", "#56b4e9", "#6b7280", "#16202a"
_DASHED, _DOTTED = [6, 3], [2, 3]
_UNIT = {"domain": [0, 1]}
_SHORT = "format(datum.value, abs(datum.value) >= 1000 ? '~s' : '~g')"
_MARKERS = {
    "pass": ("circle", BLUE),
    "shown": ("circle", BLUE),
    "fail": ("square", VERMILION),
    "inconclusive": ("diamond", ORANGE),
    "waived": ("triangle-up", ORANGE),
    "skipped": ("cross", GREY),
}
_CONFIG = {
    # The page describes each chart; a label on every mark would only swell the file.
    "aria": False,
    "font": "Arial, Liberation Sans, Helvetica, sans-serif",
    "view": {"stroke": None},
    "axis": {"labelFontSize": 12, "titleFontSize": 12, "titleColor": INK, "gridColor": "#e8ebee", "tickCount": 5},
}


def _draw(layers: list[Spec], x: Spec, y: Spec, width: int = 330, height: int = 220, left: int = 62) -> str:
    axes = {name: {"field": name, "type": "quantitative", **axis} for name, axis in (("x", x), ("y", y))}
    for layer in layers:
        # A layer that lacks one coordinate spans the chart in that direction.
        fields = layer["data"]["values"][0] if layer["data"]["values"] else axes
        ends = {name: {"field": name} for name in ("x2", "y2", "text") if name in fields}
        layer["encoding"] = {name: axis for name, axis in axes.items() if name in fields} | ends
        if layer["mark"]["type"] == "line":
            layer["encoding"]["order"] = {"value": None}
    # Fixed margins keep charts that stand side by side at one scale.
    size = {"width": width, "height": height, "padding": {"left": left, "right": 20, "top": 10, "bottom": 42}}
    spec = {"layer": layers, "autosize": "none", "config": _CONFIG, **size}
    converter = import_extra("vl_convert", "html", "an HTML report")
    return str(converter.vegalite_to_svg(spec, allowed_base_urls=[]))


def _layer(kind: str, rows: Iterable[Spec], **style: Any) -> Spec:
    return {"data": {"values": [row for row in rows if None not in row.values()]}, "mark": {"type": kind, **style}}


def _line(pairs: Iterable[Pair], color: str, **style: Any) -> Spec:
    return _layer("line", ({"x": x, "y": y} for x, y in pairs), color=color, strokeJoin="round", **style)


def _chance(*pairs: Pair) -> Spec:
    return _line(pairs, GREY, strokeDash=_DOTTED, strokeWidth=1.5)


def _chosen(curves: Curves, pairs: Sequence[Pair]) -> Spec:
    rows = [] if curves.chosen is None else [dict(zip("xy", pairs[curves.chosen], strict=True))]
    return _layer("point", rows, filled=True, size=110, color=INK, stroke="white", strokeWidth=1.5, opacity=1)


def _judged_at(curves: Curves) -> float | None:
    return None if curves.chosen is None else curves.points[curves.chosen].threshold


def _axis(title: str, values: Iterable[float | None], focus: float | None) -> Spec:
    """A linear axis, or a logarithmic one where the point of interest would be lost in the corner."""
    known = [value for value in values if value is not None]
    low, high = min(known, default=0), max(known, default=1)
    if focus is None or low < 0 or not 0 < focus < high / 25:
        return {"title": title, "scale": {"zero": False}}
    first, last = math.floor(math.log10(focus)), math.floor(math.log10(high))
    ticks = [0.0] + [10.0**power for power in range(first, last + 1, 1 + (last - first) // 5)]
    # Unlike a true logarithm, this scale has room for zero.
    scale = {"type": "symlog", "constant": 10.0**first / 2, "domain": [0, high], "nice": False}
    return {"title": f"{title} (log scale)", "scale": scale, "axis": {"values": ticks, "labelExpr": _SHORT}}


def passing_ranges(points: Sequence[Point]) -> list[tuple[float, float]]:
    """The lowest and highest threshold of each run of points at which the rules hold."""
    runs = (run for passed, run in groupby(points, lambda point: point.passed) if passed)
    thresholds = ([point.threshold for point in run if point.threshold is not None] for run in runs)
    return sorted((min(run), max(run)) for run in thresholds if run)


def _against_threshold(curves: Curves, metrics: Sequence[str], y: Spec) -> str:
    # The outline keeps a range of one threshold visible.
    ranges = ({"x": low, "x2": high} for low, high in passing_ranges(curves.points))
    layers = [_layer("rect", ranges, color=SKY, stroke=SKY, strokeWidth=2, opacity=0.35)]
    series = [[(point.threshold, point.metrics.get(name)) for point in curves.points] for name in metrics]
    styles: list[Spec] = [{"color": BLUE}, {"color": VERMILION, "strokeDash": _DASHED}]
    layers += [_line(pairs, **style) for pairs, style in zip(series, styles, strict=False)]
    layers += [_chosen(curves, pairs) for pairs in series]
    return _draw(layers, _axis("Threshold", (point.threshold for point in curves.points), _judged_at(curves)), y)


def cost(curves: Curves) -> str:
    costs = [point.metrics.get("cost") for point in curves.points]
    axis = _axis("Total cost", costs, None if curves.chosen is None else costs[curves.chosen])
    return _against_threshold(curves, ["cost"], {"axis": {"labelExpr": _SHORT}, **axis})


def rates(curves: Curves, metrics: Sequence[str]) -> str:
    return _against_threshold(curves, metrics, {"title": "Rate", "scale": _UNIT})


def _pairs(curves: Curves, x: str, y: str) -> list[Pair]:
    return [(point.metrics.get(x), point.metrics.get(y)) for point in curves.points]


def roc(curves: Curves) -> str:
    pairs = _pairs(curves, "fpr", "recall")
    baseline = _line(((fpr, recall) for fpr, recall, _ in curves.baseline), VERMILION, strokeDash=_DASHED)
    layers = [_chance((0, 0), (1, 1)), baseline, _line(pairs, BLUE), _chosen(curves, pairs)]
    return _draw(layers, {"title": "False positive rate", "scale": _UNIT}, {"title": "Recall", "scale": _UNIT})


def precision_recall(curves: Curves) -> str:
    pairs = _pairs(curves, "recall", "precision")
    # Flagging every row has the precision of a random pick.
    chance = pairs[-1][1]
    # Steps, since a straight line between two points promises precision that no threshold gives.
    steps = {"interpolate": "step-before"}
    baseline = _line((point[1:] for point in curves.baseline), VERMILION, strokeDash=_DASHED, **steps)
    layers = [_chance((0, chance), (1, chance)), baseline, _line(pairs, BLUE, **steps), _chosen(curves, pairs)]
    return _draw(layers, {"title": "Recall", "scale": _UNIT}, {"title": "Precision", "scale": _UNIT})


def scores(curves: Curves, labelled: bool) -> str:
    """Positives above the line and negatives below, each to its own scale, so that a rare class still shows."""
    sides = [([bin.negatives for bin in curves.scores], -1 if labelled else 1, BLUE)]
    sides += [([bin.positives for bin in curves.scores], 1, ORANGE)] if labelled else []
    layers = []
    for counts, sign, color in sides:
        bins = ((bin, sign * count / sum(counts)) for bin, count in zip(curves.scores, counts, strict=True) if count)
        bars = ({"x": bin.low, "x2": bin.high, "y": share, "y2": 0} for bin, share in bins)
        layers.append(_layer("rect", bars, color=color, stroke=color, strokeWidth=0.5))
    layers.append(_layer("rule", [{"x": _judged_at(curves)}], color=INK, strokeDash=_DASHED, strokeWidth=1.5))
    y = {"title": f"Share of {'the class' if labelled else 'rows'}"}
    labels = {"axis": {"labelExpr": "format(abs(datum.value), '~%')"}}
    return _draw(layers, {"title": "Score", "scale": {"zero": False}}, y | labels)


def calibration(curves: Curves) -> str:
    most = max(bin.rows for bin in curves.calibration)
    bins = ({"x": b.probability, "y": b.observed, "area": 20 + 260 * b.rows / most} for b in curves.calibration)
    dots = _layer("point", bins, filled=True, color=BLUE, opacity=0.85, size={"expr": "datum.area"})
    line = _line(((bin.probability, bin.observed) for bin in curves.calibration), BLUE, strokeWidth=1)
    x, y = {"title": "Predicted probability", "scale": _UNIT}, {"title": "Observed share", "scale": _UNIT}
    return _draw([_chance((0, 0), (1, 1)), line, dots], x, y)


def groups(listed: Sequence[Group], title: str, limit: float | None, by_ratio: bool) -> str:
    """A row for each group: its value, the reach of its bound, and its own limit or else the common one."""
    names, limits, bounds = [], [], []
    dots: dict[str, list[Spec]] = {}
    for row, group in enumerate(listed):
        value = group.ratio if by_ratio else group.value
        names.append({"y": row, "text": shorten(printable(group.name), 34)})
        limits.append({"x": limit if group.limit is None else group.limit, "y": row - 0.5, "y2": row + 0.5})
        dots.setdefault(group.status, []).append({"x": value, "y": row})
        if not by_ratio:
            low, high = group.interval or (group.bound, value)
            bounds.append({"x": low, "x2": high, "y": row})
    left = 20 + min(180, 7 * max(len(str(name["text"])) for name in names))
    layers = [
        _layer("rule", ({"y": row} for row in range(len(listed))), color="#e8ebee"),
        _layer("text", names, x=-10, align="right", fontSize=12, color=INK, limit=left - 10),
        _layer("rule", limits, color=INK, strokeWidth=1.5),
        _layer("rule", bounds, color=GREY, strokeWidth=2.5),
    ]
    for status, rows in dots.items():
        shape, color = _MARKERS[status]
        layers.append(_layer("point", rows, shape=shape, color=color, filled=True, size=100, opacity=1))
    x = {"title": title, "scale": {"zero": False, "padding": 16, "nice": False}}
    y = {"axis": None, "scale": {"domain": [len(listed) - 0.5, -0.5], "nice": False, "zero": False}}
    return _draw(layers, x, y, width=450 - left, height=24 * len(listed), left=left)
