"""Layers and axes of Vega-Lite specifications, and their drawing to SVG without a browser or a
network.

Text from data enters a chart only as a data value, which Vega escapes. Legends are left to the
page.
"""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

from evalpolicy.errors import import_extra

Spec: TypeAlias = dict[str, Any]
"""A part of a Vega-Lite specification."""
Pair: TypeAlias = tuple[float | None, float | None]
"""A position in a chart, as (x, y)."""

INK = "#16202a"
GRID = "#e8ebee"
SHORT_LABELS = "format(datum.value, abs(datum.value) >= 1000 ? '~s' : '~g')"
"""The expression for an axis whose labels read 20k in place of 20,000."""

_CONFIG = {
    # The page describes each chart; a label on every mark would only swell the file.
    "aria": False,
    "font": "Arial, Liberation Sans, Helvetica, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleColor": INK,
        "gridColor": GRID,
        "tickCount": 5,
    },
}


def draw(
    layers: list[Spec],
    x: Spec,
    y: Spec,
    *,
    width: int = 330,
    height: int = 220,
    left_margin: int = 62,
) -> str:
    """An SVG image of the layers, on the axes `x` and `y`."""
    axes = {
        "x": {"field": "x", "type": "quantitative", **x},
        "y": {"field": "y", "type": "quantitative", **y},
    }
    spec = {
        "layer": [{**one, "encoding": _encoding(one, axes)} for one in layers],
        "config": _CONFIG,
        # Fixed margins keep charts that stand side by side at one scale.
        "autosize": "none",
        "width": width,
        "height": height,
        "padding": {"left": left_margin, "right": 20, "top": 10, "bottom": 42},
    }
    converter = import_extra("vl_convert", "html", "an HTML report")
    return str(converter.vegalite_to_svg(spec, allowed_base_urls=[]))


def _encoding(layer: Spec, axes: dict[str, Spec]) -> Spec:
    """The channels that a layer's fields fill.

    A layer that lacks one coordinate spans the chart in that direction.
    """
    rows = layer["data"]["values"]
    fields = rows[0] if rows else axes
    encoding = {name: axis for name, axis in axes.items() if name in fields}
    for name in ("x2", "y2", "text", "detail"):
        if name in fields:
            encoding[name] = {"field": name}
    if layer["mark"]["type"] == "line":
        # Join the points in the order given, not by x.
        encoding["order"] = {"value": None}
    return encoding


def layer(mark: str, rows: Iterable[Spec], **style: Any) -> Spec:
    """A layer with a mark for each row. Rows that have an undefined field are left out."""
    defined = [row for row in rows if None not in row.values()]
    return {"data": {"values": defined}, "mark": {"type": mark, **style}}


def line(pairs: Iterable[Pair], color: str, **style: Any) -> Spec:
    """A layer with one line through the positions."""
    rows = [{"x": x, "y": y} for x, y in pairs]
    return layer("line", rows, color=color, strokeJoin="round", **style)


def unit_axis(title: str) -> Spec:
    """An axis from 0 to 1."""
    return {"title": title, "scale": {"domain": [0, 1]}}


def fitted_axis(title: str, values: Iterable[float | None], focus: float | None) -> Spec:
    """A linear axis over the values, or a logarithmic one where the value in `focus` would be lost
    in the corner.
    """
    defined = [value for value in values if value is not None]
    lowest = min(defined, default=0)
    highest = max(defined, default=1)
    if focus is None or lowest < 0 or not 0 < focus < highest / 25:
        return {"title": title, "scale": {"zero": False}}
    first_power = math.floor(math.log10(focus))
    last_power = math.floor(math.log10(highest))
    powers_a_tick = 1 + (last_power - first_power) // 5
    ticks = [10.0**power for power in range(first_power, last_power + 1, powers_a_tick)]
    return {
        "title": f"{title} (log scale)",
        # Unlike a true logarithm, this scale has room for zero.
        "scale": {
            "type": "symlog",
            "constant": 10.0**first_power / 2,
            "domain": [0, highest],
            "nice": False,
        },
        "axis": {"values": [0.0, *ticks], "labelExpr": SHORT_LABELS},
    }
