"""The chart of a rule whose `per` has periods: its values as lines over time, against the limit."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from evalpolicy.frozen import frozen
from evalpolicy.group_order import worst_first
from evalpolicy.labels import spelling_key
from evalpolicy.policy import Rule
from evalpolicy.policy.keys.cuts import Periods
from evalpolicy.report.charts.groups import plotted_value, value_axis
from evalpolicy.report.charts.labels import distinct_labels
from evalpolicy.report.charts.styles import BLUE, DASHED, GREEN, GREY, PURPLE, STATUS_STYLES
from evalpolicy.report.charts.vega import INK, SHORT_LABELS, Spec, draw, layer
from evalpolicy.result import STATUSES_WORST_FIRST, Group, Status, group_name

# The legend's keys in report.css repeat these. No line has the colour of an unmet status.
_LINE_STYLES: list[Spec] = [
    {"color": BLUE},
    {"color": GREEN, "strokeDash": DASHED},
    {"color": PURPLE, "strokeDash": [2, 2]},
    {"color": GREY, "strokeDash": [8, 3, 2, 3]},
]
_FEW_PERIODS = 40
"""Up to so many, every period has a marker."""
_MOST_POINTS = 6000
_MOST_LABELS = 4
_LONGEST_LINE_NAME = 60
_HEIGHT = 220
_UNREMARKABLE = ("pass", "shown")

_Line = dict[int, Group]
"""The groups that differ only in their period, by its position, from the earliest on."""
_Lines = dict[tuple[str | None, ...], _Line]
"""By their values in the other columns."""


@frozen
class TimeChart:
    """The image, and what its caption needs."""

    svg: str
    line_names: list[str]
    """Those of the lines that are drawn. The only line of a rule that crosses nothing has none."""
    line_count: int
    statuses: list[Status]
    """Those of the markers."""
    has_undefined: bool
    has_undated: bool
    """Whether a group is left out because its date is missing."""


def _other_values(group: Group, column: str) -> tuple[str | None, ...]:
    return tuple(value for name, value in group.group.items() if name != column)


def _lines(groups: Iterable[Group], column: str, periods: Periods) -> _Lines:
    lines: _Lines = defaultdict(dict)
    for group in groups:
        if period := group.group[column]:
            lines[_other_values(group, column)][periods.position_of(spelling_key(period))] = group
    return lines


def _worst_lines(lines: _Lines, column: str, rule: Rule) -> _Lines:
    """As many as can be told apart: those with the worst groups."""
    groups = [group for line in lines.values() for group in line.values()]
    ranked = worst_first(groups, rule.measure, rule.operator, most=len(groups))
    worst = list(dict.fromkeys(_other_values(group, column) for group in ranked))
    return {values: line for values, line in lines.items() if values in worst[: len(_LINE_STYLES)]}


class Drawing:
    """The layers of some lines. `of_ratios` plots each group's ratio in place of its value."""

    def __init__(self, lines: list[_Line], *, of_ratios: bool = False) -> None:
        self._lines = lines
        self._of_ratios = of_ratios
        self.first = min(min(line) for line in lines)
        self.last = max(max(line) for line in lines)
        self._is_crowded = self.last - self.first >= _FEW_PERIODS

    def _value(self, group: Group) -> float | None:
        return group.ratio if self._of_ratios else group.value

    def _joined(self, line: _Line) -> dict[int, float]:
        """The values that a line runs through. Skipped groups are beside it."""
        return {
            position: value
            for position, group in line.items()
            if group.status != "skipped" and (value := self._value(group)) is not None
        }

    def paths(self) -> Iterator[Spec]:
        """Each line, broken wherever a period has no value."""
        for line, style in zip(self._lines, _LINE_STYLES, strict=False):
            # Within a run of periods, each position is as far ahead of its index.
            rows = [
                {"x": position, "y": value, "detail": position - index}
                for index, (position, value) in enumerate(self._joined(line).items())
            ]
            width = 1 if self._is_crowded else 2
            yield layer("line", rows, strokeWidth=width, strokeJoin="round", **style)

    def bounds(self) -> Iterator[Spec]:
        """A pale bar from each value to its bound, or across its interval."""
        if self._of_ratios:
            return
        for line, style in zip(self._lines, _LINE_STYLES, strict=False):
            rows = []
            for position, group in line.items():
                start, end = group.interval or (group.bound, group.value)
                rows.append({"x": position, "y": start, "y2": end})
            width = 1 if self._is_crowded else 5
            yield layer("rule", rows, color=style["color"], strokeWidth=width, opacity=0.3)

    def limits(self, common_limit: float | None) -> Iterator[Spec]:
        """One limit across the chart, or a step for each period's own."""
        if common_limit is not None:
            yield layer("rule", [{"y": common_limit}], color=INK, strokeWidth=1.5)
            return
        for line, style in zip(self._lines, _LINE_STYLES, strict=False):
            rows = [
                {"x": position - 0.5, "x2": position + 0.5, "y": group.limit}
                for position, group in line.items()
            ]
            color = style["color"] if len(self._lines) > 1 else INK
            yield layer("rule", rows, color=color, strokeWidth=1.5)

    def _marked(self, line: _Line) -> Iterator[tuple[int, Group]]:
        """In a crowded chart, a group that passes is marked only if no line would show it."""
        joined = self._joined(line)
        for position, group in line.items():
            is_on_a_line = position - 1 in joined or position + 1 in joined
            needs_a_dot = position in joined and not (self._is_crowded and is_on_a_line)
            if needs_a_dot or group.status not in _UNREMARKABLE:
                yield position, group

    @property
    def marked_groups(self) -> list[Group]:
        """Those that have a marker."""
        return [group for line in self._lines for _, group in self._marked(line)]

    def markers(self) -> Iterator[Spec]:
        """A shape for each status, the worst on top. That of an undefined value is on the axis."""
        size = 22 if self._is_crowded else 70
        for status in reversed(STATUSES_WORST_FIRST):
            for line, line_style in zip(self._lines, _LINE_STYLES, strict=False):
                rows = [
                    {"x": position, "y": self._value(group)}
                    for position, group in self._marked(line)
                    if group.status == status
                ]
                style = STATUS_STYLES[status] | {"size": size, "opacity": 1, "filled": True}
                if status in _UNREMARKABLE:
                    style["color"] = line_style["color"]
                yield layer("point", rows, **style)
                undefined = [{"x": row["x"]} for row in rows if row["y"] is None]
                yield layer("point", undefined, y=_HEIGHT, **style)


def _time_axis(title: str, periods: Periods, *, first: int, last: int) -> Spec:
    """A few evenly spaced periods by name, with room at both ends for their labels."""
    step = math.ceil((last - first + 1) / _MOST_LABELS)
    ticks = list(range(first + (last - first) % step // 2, last + 1, step))
    names = {str(tick): periods.name_at(tick) for tick in ticks}
    return {
        "title": title,
        "scale": {
            "domain": [first - 0.5, last + 0.5],
            "nice": False,
            "zero": False,
            "padding": 6,
        },
        "axis": {"values": ticks, "labelExpr": f"{json.dumps(names)}[datum.value]"},
    }


def time_chart(groups: Sequence[Group], rule: Rule, common_limit: float | None) -> TimeChart | None:
    """The chart along a rule's first periods. None if it has none, or nothing that can be drawn."""
    in_time = [(each.column, each.cut) for each in rule.per if isinstance(each.cut, Periods)]
    if not in_time:
        return None
    column, periods = in_time[0]
    all_lines = _lines(groups, column, periods)
    lines = _worst_lines(all_lines, column, rule)
    drawn = [group for line in lines.values() for group in line.values()]
    if len(drawn) > _MOST_POINTS or all(group.value is None for group in drawn):
        return None

    drawing = Drawing(list(lines.values()), of_ratios=rule.measure.overall_spread == "ratio")
    layers = [
        *drawing.bounds(),
        *drawing.paths(),
        *drawing.markers(),
        *drawing.limits(common_limit),
    ]
    x_axis = _time_axis(periods.unit.capitalize(), periods, first=drawing.first, last=drawing.last)
    y_axis = {"axis": {"labelExpr": SHORT_LABELS}, **value_axis(rule, drawn, common_limit)}
    label_of = distinct_labels(map(group_name, all_lines), _LONGEST_LINE_NAME)
    marked = drawing.marked_groups
    statuses = {group.status for group in marked}
    return TimeChart(
        svg=draw(
            [each for each in layers if each["data"]["values"]], x_axis, y_axis, height=_HEIGHT
        ),
        line_names=[label_of[group_name(values)] for values in lines],
        line_count=len(all_lines),
        statuses=[status for status in STATUSES_WORST_FIRST if status in statuses],
        has_undefined=any(plotted_value(group, rule.measure) is None for group in marked),
        has_undated=any(group.group[column] is None for group in groups),
    )
