"""The chart of a rule's groups: a forest plot, as an SVG image."""

from collections.abc import Iterable, Sequence

from evalpolicy.policy import Measure, Rule
from evalpolicy.report.charts.rows import NamedRows
from evalpolicy.report.charts.styles import GREY, STATUS_STYLES
from evalpolicy.report.charts.vega import GRID, INK, Spec, fitted_axis, layer
from evalpolicy.report.view.group_listing import Break
from evalpolicy.report.view.spelling import Spelling
from evalpolicy.result import Group

_SMALL_P_VALUE = 0.001
"""What the axis of p-values makes room for, where a rule has no limit."""


def plotted_value(group: Group, measure: Measure) -> float | None:
    """What a chart shows of a group: its value, or under `ratio` its ratio to the highest."""
    if measure.overall_spread == "ratio":
        return group.ratio
    return group.value


def _axis_title(rule: Rule) -> str:
    """The words for a `plotted_value`, with the metric as the rule spells it."""
    measure = rule.measure
    spelling = Spelling([rule])
    if measure.against:
        return f"{spelling.of(str(measure))} against the named group"
    if measure.spread == "ratio":
        return f"{spelling.of(str(measure.plain))}, as a ratio to the highest"
    return spelling.of(str(measure.plain))


def value_axis(rule: Rule, groups: Iterable[Group], common_limit: float | None) -> Spec:
    """The axis of each `plotted_value`. That of p-values keeps a small limit apart from 0."""
    focus = None
    if rule.measure.unit == "p_value" and not rule.measure.spread:
        focus = common_limit or _SMALL_P_VALUE
    axis = fitted_axis(_axis_title(rule), (group.value for group in groups), focus)
    axis["scale"] |= {"padding": 15, "nice": False}
    return axis


def forest_plot(
    rows: Sequence[Group | Break],
    rule: Rule,
    common_limit: float | None,
    *,
    other_names: Sequence[str] = (),
) -> str:
    """Each group has a row: its value, the reach of its bound, and its own limit or the common one.

    No name is cut to read like one of the `other_names`.
    """
    measure = rule.measure
    groups = {row: group for row, group in enumerate(rows) if isinstance(group, Group)}
    names = {row: group.name for row, group in groups.items()}
    layout = NamedRows(names, count=len(rows), other_names=other_names)
    bounds = []
    if measure.overall_spread != "ratio":
        bounds = [_bound_bar(group, row) for row, group in groups.items()]
    limits = [
        {"x": _limit(group, common_limit), "y": row - layout.reach, "y2": row + layout.reach}
        for row, group in groups.items()
    ]
    layers = [
        layer("rule", limits, color=INK, strokeWidth=1.5),
        layer("rule", bounds, color=GREY, strokeWidth=2.5),
        *_status_markers(groups, measure),
        *_breaks(rows),
    ]
    return layout.draw(layers, value_axis(rule, groups.values(), common_limit))


def _bound_bar(group: Group, row: int) -> Spec:
    """The bar across a group's interval, or from its bound to its value."""
    start, end = group.interval or (group.bound, group.value)
    return {"x": start, "x2": end, "y": row}


def _limit(group: Group, common_limit: float | None) -> float | None:
    if group.limit is None:
        return common_limit
    return group.limit


def _status_markers(groups: dict[int, Group], measure: Measure) -> list[Spec]:
    """A layer for each status, with a marker at the value of each group that has it."""
    by_status: dict[str, list[Spec]] = {}
    undefined = []
    for row, group in groups.items():
        value = plotted_value(group, measure)
        by_status.setdefault(group.status, []).append({"x": value, "y": row})
        if value is None:
            undefined.append({"y": row, "text": "undefined"})
    layers = [
        layer("point", markers, **STATUS_STYLES[status], filled=True, size=100, opacity=1)
        for status, markers in by_status.items()
    ]
    if undefined:
        layers.append(layer("text", undefined, x=4, align="left", fontSize=12, color=GREY))
    return layers


def _breaks(rows: Sequence[Group | Break]) -> list[Spec]:
    """A grey bar across the chart wherever groups are left out, which says how many."""
    breaks = {row: each.words for row, each in enumerate(rows) if isinstance(each, Break)}
    if not breaks:
        return []
    bars = [{"y": row - 0.35, "y2": row + 0.35} for row in breaks]
    texts = [{"y": row, "text": words} for row, words in breaks.items()]
    right_end = {"x": {"expr": "width - 4"}, "align": "right"}
    return [
        layer("rect", bars, color=GRID),
        layer("text", texts, **right_end, fontSize=12, fontStyle="italic", color=INK),
    ]
