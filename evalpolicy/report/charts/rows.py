"""The layout of a chart that has a row for each of some names."""

from collections.abc import Mapping, Sequence

from evalpolicy.report.charts.labels import labels_within, text_width
from evalpolicy.report.charts.vega import GRID, INK, Spec, draw, layer

_WIDTH = 450
_WIDEST_NAME_BESIDE_A_ROW = 170
_MARGIN = 20


class NamedRows:
    """Rows from the top down, whose `y` is their number. `names` has those that are named.

    Long names go above their rows, and none is cut to read like one of the `other_names`.
    """

    def __init__(
        self, names: Mapping[int, str], *, count: int, other_names: Sequence[str] = ()
    ) -> None:
        label_of = labels_within([*names.values(), *other_names], _WIDTH - _MARGIN)
        self._labels = {row: label_of[name] for row, name in names.items()}
        self._count = count
        self._widest = max(map(text_width, self._labels.values()))
        self._names_are_above = self._widest > _WIDEST_NAME_BESIDE_A_ROW

    @property
    def reach(self) -> float:
        """How far above and below its row a mark may go, without touching a name."""
        return 0.22 if self._names_are_above else 0.5

    def draw(self, layers: Sequence[Spec], x_axis: Spec) -> str:
        """An SVG image of the names, and of some layers along their rows."""
        if self._names_are_above:
            left_margin = _MARGIN
            row_height = 36
            top = -0.7
            label_place = {"x": 0, "align": "left", "dy": -16}
        else:
            left_margin = _MARGIN + round(self._widest)
            row_height = 24
            top = -0.5
            label_place = {"x": -10, "align": "right"}
        labels = [{"y": row, "text": label} for row, label in self._labels.items()]
        rows = [
            layer("rule", [{"y": row} for row in self._labels], color=GRID),
            layer("text", labels, fontSize=12, color=INK, **label_place),
        ]
        y_axis = {
            "axis": None,
            "scale": {"domain": [self._count - 0.5, top], "nice": False, "zero": False},
        }
        return draw(
            [*rows, *layers],
            x_axis,
            y_axis,
            width=_WIDTH - left_margin,
            height=row_height * self._count,
            left_margin=left_margin,
        )
