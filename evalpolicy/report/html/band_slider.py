"""The HTML report's sliders for the two ends of a band.

Every text is made here, for every pair of ends, so that `band_slider.js` only looks things up. They
say nothing of the rules, which take a pass over the rows for each pair.
"""

from typing import Any

from evalpolicy.chart_data import BandFigures, Curves
from evalpolicy.frozen import frozen
from evalpolicy.report.view.matrix import matrix_cells
from evalpolicy.report.view.outcome import OutcomeView
from evalpolicy.report.view.tables import abridge
from evalpolicy.words import exact

_METRICS = ("cost", "undecided", "undecided_rate", "coverage", "flag_rate")
_SIGNS = {">=": {"flagging": "≥", "clearing": "<"}, "<=": {"flagging": "≤", "clearing": ">"}}
_IF_NO_SCORE_REACHES = {"flagging": "nothing", "clearing": "every score"}


@frozen
class BandSlider:
    """What the template needs for the two sliders."""

    data: dict[str, Any]
    """The JSON that the script reads. Stops are numbered from the lowest threshold up.

    `bands[low][high - low]` has the texts of one band, in the order of `names`.
    """
    verbs: dict[str, str]
    """What is done with the scores beyond the low end, and beyond the high one."""
    metrics: list[str]
    cells: list[str]
    """Those of the confusion matrix. There are none without labels."""


def _rows_beyond(end: str, threshold: float | None, score: str, operator: str) -> str:
    if threshold is None:
        return _IF_NO_SCORE_REACHES[end]
    return f"{score} {_SIGNS[operator][end]} {exact(threshold)}"


def _cells(figures: BandFigures) -> dict[str, int]:
    if figures.counts is None:
        return {}
    return matrix_cells(figures.counts, figures.undecided)


def _texts(view: OutcomeView, figures: BandFigures, metrics: list[str]) -> list[str]:
    texts = [view.metric_text(name, figures.metrics[name]) for name in metrics]
    return texts + [f"{rows:,}" for rows in _cells(figures).values()]


def make_band_slider(view: OutcomeView, curves: Curves) -> BandSlider | None:
    """The sliders of a band, or None if there is no band or no other may be picked."""
    band = curves.band
    judged = view.outcome.threshold.band
    if band is None or judged is None or curves.held_out:
        return None
    operator = view.outcome.policy.operator
    stops = list(band.stops)
    ends = {"low": "flagging", "high": "clearing"}
    verbs = {"low": "Flag", "high": "Clear"}
    if operator == ">=":
        stops.reverse()
        ends = {"low": "clearing", "high": "flagging"}
        verbs = {"low": "Clear", "high": "Flag"}

    metrics = [name for name in _METRICS if name in band.figures[judged].metrics]
    cells = list(_cells(band.figures[judged]))
    score = view.right_to_left.isolate_in_text(abridge(view.threshold.score))
    data = {
        "stops": {
            side: [_rows_beyond(end, stop, score, operator) for stop in stops]
            for side, end in ends.items()
        },
        "names": metrics + cells,
        "bands": [
            [_texts(view, band.figures[low, high], metrics) for high in stops[first:]]
            for first, low in enumerate(stops)
        ],
        "judged": dict(zip(ends, map(stops.index, judged), strict=True)),
    }
    return BandSlider(data=data, verbs=verbs, metrics=metrics, cells=cells)
