"""The axis of the histogram of scores, on which every bin is drawn equally wide."""

import json
from collections.abc import Sequence

import numpy as np

from evalpolicy.chart_data import ScoreBin, ScoreSpacing
from evalpolicy.report.charts.vega import Spec
from evalpolicy.words import parse_figure

_TITLES = {"log-odds": "Score (log-odds scale)", "short tails": "Score (tails compressed)"}
_TICKS = 5
_MOST_DIGITS = 17


def _short_number_near(number: float, low: float, high: float) -> str:
    """A number, rounded as far as keeps it between `low` and `high`."""
    for digits in range(1, _MOST_DIGITS + 1):
        rounded = float(f"{number:.{digits}g}")
        if low < rounded < high:
            return f"{rounded:,.{max(digits, 6)}g}"
    return repr(number)


class ScoreAxis:
    """Under uneven spacing, a score's position is the number of the bins below it."""

    def __init__(self, bins: Sequence[ScoreBin], spacing: ScoreSpacing) -> None:
        self._edges = [bins[0].low, *(each.high for each in bins)]
        self._spacing = spacing

    def _position(self, score: float) -> float:
        return float(np.interp(score, self._edges, range(len(self._edges))))

    def placed(self, layer: Spec) -> Spec:
        """A layer whose `x` and `x2` are scores, with those as positions on this axis."""
        if self._spacing == "even":
            return layer
        rows = [
            row | {name: self._position(row[name]) for name in ("x", "x2") if name in row}
            for row in layer["data"]["values"]
        ]
        return layer | {"data": {"values": rows}}

    def _labels(self) -> list[str]:
        """Round scores at about even distances."""
        labels = []
        for stretch in np.array_split(self._edges, min(_TICKS, len(self._edges))):
            low, middle, high = np.quantile(stretch, [0.25, 0.5, 0.75]).tolist()
            labels.append(_short_number_near(middle, low, high))
        return labels

    def spec(self) -> Spec:
        """The axis, as `draw` takes it."""
        if self._spacing == "even":
            return {"title": "Score", "scale": {"zero": False}}
        labels = self._labels()
        ticks = [self._position(parse_figure(label)) for label in labels]
        return {
            "title": _TITLES[self._spacing],
            "scale": {"domain": [0, len(self._edges) - 1], "nice": False},
            "axis": {
                "values": ticks,
                "labelExpr": f"{json.dumps(labels)}[indexof({json.dumps(ticks)}, datum.value)]",
            },
        }
