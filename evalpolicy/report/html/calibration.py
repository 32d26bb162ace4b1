"""Observed against predicted by group, as the HTML report shows it: a chart and its table."""

import math

from evalpolicy.chart_data import CalibrationBin, Curves, GroupCalibration
from evalpolicy.frozen import frozen
from evalpolicy.report.charts.labels import distinct_labels
from evalpolicy.report.charts.rows import NamedRows
from evalpolicy.report.charts.styles import BLUE, GREY
from evalpolicy.report.charts.vega import INK, fitted_axis, layer
from evalpolicy.report.view.tables import Table
from evalpolicy.words import figure

_MOST_LISTED = 30
_LONGEST_NAME = 100


@frozen
class CalibrationFigure:
    """That of one way of grouping the rows."""

    calibration: GroupCalibration
    svg: str
    table: Table


def _standard_errors_apart(group: CalibrationBin) -> float:
    """Roughly how far the observed share is from the predicted one."""
    variance = max(group.probability * (1 - group.probability), 1e-12) / group.rows
    return abs(group.observed - group.probability) / math.sqrt(variance)


def _listed(calibration: GroupCalibration) -> list[tuple[str, CalibrationBin]]:
    """All of a few groups, or those furthest from their prediction. They keep their order."""
    groups = list(zip(calibration.names, calibration.bins, strict=True))
    by_distance = sorted(range(len(groups)), key=lambda at: -_standard_errors_apart(groups[at][1]))
    return [groups[at] for at in sorted(by_distance[:_MOST_LISTED])]


def _chart(groups: list[tuple[str, CalibrationBin]]) -> str:
    """A row for each group, with a ring at its prediction and a dot at what was observed."""
    names, bins = zip(*groups, strict=True)
    predicted = [{"x": each.probability, "y": row} for row, each in enumerate(bins)]
    observed = [{"x": each.observed, "y": row} for row, each in enumerate(bins)]
    gaps = [ring | {"x2": dot["x"]} for ring, dot in zip(predicted, observed, strict=True)]
    layers = [
        layer("rule", gaps, color=GREY, strokeWidth=2),
        layer("point", predicted, size=130, fill="white", stroke=INK, strokeWidth=1.5, opacity=1),
        layer("point", observed, size=60, filled=True, color=BLUE, opacity=1),
    ]
    shares = [mark["x"] for mark in (*predicted, *observed)]
    least = min((share for share in shares if share > 0), default=None)
    x_axis = fitted_axis("Share of positives", shares, focus=least)
    x_axis["scale"] |= {"padding": 12, "nice": False}
    return NamedRows(dict(enumerate(names)), count=len(names)).draw(layers, x_axis)


def _figure(calibration: GroupCalibration) -> CalibrationFigure:
    groups = _listed(calibration)
    label_of = distinct_labels([name for name, _ in groups], _LONGEST_NAME)
    rows = [
        [label_of[name], figure(group.rows), figure(group.probability), figure(group.observed)]
        for name, group in groups
    ]
    header = [", ".join(calibration.per), "rows", "predicted", "observed"]
    table = Table(header, rows, hidden=len(calibration.names) - len(groups))
    return CalibrationFigure(calibration, _chart(groups), table)


def calibration_figures(curves: Curves | None) -> list[CalibrationFigure]:
    """One for each way in which the rules on probabilities group the rows."""
    if curves is None:
        return []
    return [_figure(calibration) for calibration in curves.calibration_by_group]
