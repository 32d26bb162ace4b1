"""The HTML report's chart of the scores against the reference's."""

from collections.abc import Sequence

from evalpolicy.report.charts.styles import BLUE, ORANGE
from evalpolicy.report.charts.vega import draw, layer
from evalpolicy.result import ScoreShare

_BAR_WIDTH = 0.4
_MOST_BINS_ALL_NUMBERED = 12


def reference_chart(bins: Sequence[ScoreShare]) -> str:
    """An SVG image with two bars for each bin. The bins are numbered, as in the table beside it."""
    reference = []
    judged = []
    for number, shares in enumerate(bins, 1):
        bar = {"x": number, "y2": 0}
        reference.append(bar | {"x2": number - _BAR_WIDTH, "y": shares.reference_share})
        judged.append(bar | {"x2": number + _BAR_WIDTH, "y": shares.share})
    step = 1 if len(bins) <= _MOST_BINS_ALL_NUMBERED else 2
    return draw(
        # One is hollow, so that grey printers tell them apart.
        [
            layer("rect", reference, fill="#fff", stroke=ORANGE, strokeWidth=2),
            layer("rect", judged, color=BLUE),
        ],
        {
            "title": "Bin, from the lowest scores up",
            "scale": {"domain": [0.4, len(bins) + 0.6], "nice": False, "zero": False},
            "axis": {"values": list(range(1, len(bins) + 1, step)), "format": "d", "grid": False},
        },
        {"title": "Share of rows", "axis": {"format": "~%"}},
    )
