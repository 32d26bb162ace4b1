"""The HTML report's threshold slider.

Every text is made here, so that `slider.js` only looks things up.
"""

from itertools import groupby
from typing import Any

from evalpolicy.chart_data import Curves, UnmetGroups
from evalpolicy.frozen import frozen
from evalpolicy.report.charts.curves import is_defined_somewhere
from evalpolicy.report.charts.labels import distinct_labels
from evalpolicy.report.view.matrix import matrix_cells
from evalpolicy.report.view.outcome import OutcomeView
from evalpolicy.report.view.tables import abridge
from evalpolicy.result import STATUSES_WORST_FIRST, Point
from evalpolicy.words import exact, figure, printable

_METRICS = ("cost", "recall", "precision", "fpr", "flag_rate", "undecided_rate")
_LONGEST_NAME = 60


@frozen
class Slider:
    """What the template needs for the slider."""

    data: dict[str, Any]
    """The JSON that the script reads: the stops from the lowest threshold up, the indexes of the
    judged and the advised one, and the texts on groups, which stops refer to by index.
    """
    metrics: list[str]
    rules: list[str]
    """The ids of the rules."""
    warnings: set[str]
    """The ids of the rules of severity warning."""
    labelled: bool
    passing_stops: list[tuple[int, int]]
    """The first and the last stop of each stretch along which the rules hold."""


def make_slider(view: OutcomeView, curves: Curves) -> Slider | None:
    """The slider over the curves' thresholds, or None if there is only one or none may be picked."""
    points = curves.points
    if len(points) <= 1 or curves.held_out:
        return None
    metrics = [name for name in _METRICS if is_defined_somewhere(points, name)]
    rule_ids = list(dict.fromkeys(rule_id for point in points for rule_id in point.rules))

    # The points run from flagging nothing to flagging all, and the slider from the lowest threshold
    # up.
    order = list(range(len(points)))
    if view.outcome.policy.higher_score_means == "negative":
        operator = "≤"
    else:
        operator = "≥"
        order.reverse()
    stop_of: dict[int | None, int] = {index: stop for stop, index in enumerate(order)}

    words = _words_on_groups(curves)
    number_of = {unmet: number for number, unmet in enumerate(words)}
    score = view.right_to_left.isolate_in_text(abridge(view.threshold.score))
    stops = []
    for index in order:
        point = points[index]
        texts = _figures(view, point, metrics)
        texts["threshold"] = _flagged_rows(point, score, operator)
        texts["holds"] = _holding(point, curves)
        groups = {
            rule_ids.index(rule_id): number_of[unmet]
            for rule_id, by_point in curves.unmet_groups.items()
            if (unmet := by_point[index])
        }
        codes = _status_codes(point, rule_ids)
        stops.append({"texts": texts, "passed": point.passed, "rules": codes, "groups": groups})
    return Slider(
        data={
            "stops": stops,
            "statuses": STATUSES_WORST_FIRST,
            "judged": stop_of.get(curves.chosen),
            "advised": stop_of.get(curves.advised),
            "groupTexts": list(words.values()),
        },
        metrics=metrics,
        rules=rule_ids,
        warnings={rule.id for rule in view.rules if rule.severity == "warning"},
        labelled=points[0].counts is not None,
        passing_stops=_passing_stops([points[index] for index in order], curves),
    )


def _passing_stops(stops: list[Point], curves: Curves) -> list[tuple[int, int]]:
    """Two stops are in one stretch only if the rules also hold at every threshold between them."""

    def stretch_of(stop: int) -> tuple[float, float] | int:
        threshold = stops[stop].threshold
        for low, high in curves.passing.ranges:
            if threshold is not None and low <= threshold <= high:
                return low, high
        return stop

    passing = [stop for stop, point in enumerate(stops) if point.passed]
    stretches = [list(stretch) for _, stretch in groupby(passing, stretch_of)]
    return [(stretch[0], stretch[-1]) for stretch in stretches]


def _words_on_groups(curves: Curves) -> dict[UnmetGroups, list[str]]:
    """For each set of groups that a stop names, the parts of its text. Every second is a name."""
    named = [unmet for by_point in curves.unmet_groups.values() for unmet in by_point if unmet]
    names = [name for unmet in named for name in (unmet.name, unmet.highest) if name is not None]
    label_of = {
        name: printable(label) for name, label in distinct_labels(names, _LONGEST_NAME).items()
    }
    words = {}
    for unmet in named:
        name = label_of[unmet.name]
        if unmet.highest is not None:
            words[unmet] = ["lowest ", name, ", highest ", label_of[unmet.highest]]
        elif unmet.others:
            words[unmet] = ["for ", name, f" and {figure(unmet.others)} more"]
        else:
            words[unmet] = ["for ", name]
    return words


def _figures(view: OutcomeView, point: Point, metrics: list[str]) -> dict[str, str]:
    """The metrics and the confusion matrix at one threshold, as text."""
    texts = {name: view.metric_text(name, point.metrics.get(name)) for name in metrics}
    if point.counts:
        for cell, rows in matrix_cells(point.counts, point.undecided).items():
            texts[cell] = f"{rows:,}"
    return texts


def _holding(point: Point, curves: Curves) -> str:
    if curves.certified:
        return "certified" if point.passed else "not certified, or a rule fails"
    return "the rules hold" if point.passed else "the rules do not hold"


def _flagged_rows(point: Point, score: str, operator: str) -> str:
    if point.threshold is None:
        return "nothing"
    return f"{score} {operator} {exact(point.threshold)}"


def _status_codes(point: Point, rule_ids: list[str]) -> str:
    """One character a rule: the index of its status, or '-' for the built-in rule where it does not
    fail.
    """
    codes = []
    for rule_id in rule_ids:
        if rule_id in point.rules:
            codes.append(str(STATUSES_WORST_FIRST.index(point.rules[rule_id])))
        else:
            codes.append("-")
    return "".join(codes)
