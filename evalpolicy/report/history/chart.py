"""The chart of one rule over a timeline: its value and its limit in each record."""

import json
import math
from collections.abc import Sequence

from evalpolicy.frozen import frozen
from evalpolicy.report.charts.periods import Drawing
from evalpolicy.report.charts.vega import SHORT_LABELS, Spec, draw
from evalpolicy.report.history.timeline import RuleValue
from evalpolicy.report.history.view import EntryView, SeriesView
from evalpolicy.result import STATUSES_WORST_FIRST, Group, Status

_MOST_LABELS = 4


@frozen
class RuleChart:
    """The image, and what its caption needs."""

    svg: str
    statuses: list[Status]
    """Those of the markers."""
    has_limits: bool
    has_bounds: bool
    has_undefined: bool


def _as_period(rule: RuleValue) -> Group:
    """A record is drawn as one period of a rule over time is."""
    return Group(
        group={}, rows=0, value=rule.value, bound=rule.bound, status=rule.status, limit=rule.limit
    )


def _record_axis(entries: Sequence[EntryView]) -> Spec:
    """The records at even steps, so that none hides another. A few have their number and date."""
    step = math.ceil(len(entries) / _MOST_LABELS)
    labelled = entries[(len(entries) - 1) % step // 2 :: step]
    names = {
        str(entry.position): [f"#{entry.position}", str(entry.record.time.date())]
        for entry in labelled
    }
    return {
        "title": None,
        "scale": {"domain": [0.5, len(entries) + 0.5], "nice": False, "zero": False, "padding": 6},
        "axis": {
            "values": [entry.position for entry in labelled],
            "labelExpr": f"{json.dumps(names)}[datum.value]",
        },
    }


def rule_chart(series: SeriesView, entries: Sequence[EntryView]) -> RuleChart | None:
    """The chart of a series over these records. None if its value is never defined."""
    if all(rule.value is None for rule in series.rules):
        return None
    line = {
        entry.position: _as_period(rule)
        for entry, rule in zip(entries, series.cells, strict=True)
        if rule
    }
    drawing = Drawing([line])
    layers = [*drawing.bounds(), *drawing.limits(None), *drawing.paths(), *drawing.markers()]
    y_axis = {
        "title": series.rules[-1].measure,
        "scale": {"zero": False, "padding": 14, "nice": False},
        "axis": {"labelExpr": SHORT_LABELS},
    }
    marked = {group.status for group in drawing.marked_groups}
    drawn = [layer for layer in layers if layer["data"]["values"]]
    return RuleChart(
        svg=draw(drawn, _record_axis(entries), y_axis),
        statuses=[status for status in STATUSES_WORST_FIRST if status in marked],
        has_limits=any(rule.limit is not None for rule in series.rules),
        has_bounds=any(rule.bound is not None for rule in series.rules),
        has_undefined=any(rule.value is None for rule in series.rules),
    )
