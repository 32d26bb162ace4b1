"""The tables that `sweep` prints."""

from collections.abc import Collection, Sequence

from evalpolicy.metrics import CELLS
from evalpolicy.policy import Policy, Rule, Search
from evalpolicy.policy.keys.thresholds import GroupThresholds
from evalpolicy.report.syntax.csv import to_csv
from evalpolicy.report.syntax.terminal import table, wrap
from evalpolicy.report.view.matrix import matrix_cells
from evalpolicy.report.view.spelling import Spelling
from evalpolicy.result import Point, counted_name
from evalpolicy.words import exact, figure_beside

_USUAL_METRICS = ("recall", "precision", "micro(f1)", "macro(f1)", "cost")


def _thresholds(point: Point) -> dict[str, float | None]:
    """A point's threshold, or the ends of its band, by their headings."""
    if point.band is None:
        return {"threshold": point.threshold}
    return dict(zip(("low", "high"), point.band, strict=True))


def _threshold_text(threshold: float | None) -> str:
    if threshold is None:
        return "none"
    return exact(threshold)


def _heading(policy: Policy, rule: Rule) -> str:
    """That of the column which has a rule's measure, with undecided rows counted as in the rule."""
    name = str(rule.measure)
    if policy.has_undecided and (rule.undecided or name in CELLS):
        return counted_name(name, rule.measure.counting)
    return name


def _figures(point: Point) -> dict[str, float | None]:
    """What the table can show of a point. As in a check's matrix, the cells count decided rows."""
    if point.counts is None or point.undecided is None:
        return point.metrics
    with_undecided = {counted_name(cell, "wrong"): point.metrics[cell] for cell in CELLS}
    return point.metrics | with_undecided | matrix_cells(point.counts, point.undecided)


def _beside_nearest(value: float | None, limits: list[float]) -> str:
    """A value with enough digits to be told from the nearest of the limits."""
    nearest = min(limits, key=lambda limit: abs(limit - (value or 0)), default=None)
    return figure_beside(value, nearest)


def _limits_by_measure(policy: Policy) -> dict[str, list[float]]:
    """The numbers that the rules set as limits, for the measures that a sweep can list."""
    limits: dict[str, list[float]] = {}
    for rule in policy.rules:
        is_listed = rule.needs_threshold and not rule.measure.spread
        if rule.require and is_listed and not rule.has_relative_limit:
            limits.setdefault(_heading(policy, rule), []).append(rule.require.limit.number)
    return limits


def _on_several_thresholds(policy: Policy) -> str:
    """That a sweep has one threshold for all, if the policy has several."""
    setting = policy.search or policy.fixed_threshold
    if not isinstance(setting, Search | GroupThresholds) or not setting.per:
        return ""
    served = "classes" if policy.multi_label else "groups"
    return (
        f"Each threshold here serves all {served}. "
        f"The policy has one for each {' and '.join(map(str, setting.per))}, which check shows."
    )


def _on_undecided_rows(point: Point) -> str:
    """How the columns count undecided rows, if there can be any."""
    if point.undecided is None:
        return ""
    return (
        "tp, fp, fn and tn count decided rows. "
        "In the metrics, undecided rows count as wrong, or as the brackets say."
    )


def _columns(policy: Policy, point: Point, limited: Collection[str]) -> list[str]:
    """The counts, the measures that have limits, and the usual ones that those do not cover."""
    covered = {name.partition("[")[0] for name in limited}
    usual = [name for name in _USUAL_METRICS if name not in covered]
    counts = list(CELLS)
    if policy.has_undecided:
        counts.append("undecided")
    figures = _figures(point)
    names = [name for name in dict.fromkeys([*counts, *limited, *usual]) if name in figures]
    if set(names) <= {"undecided"}:
        names += [name for name in figures if "flag_rate" in name]
    return names


def sweep_text(policy: Policy, points: Sequence[Point], *, certified: bool) -> str:
    """A sweep as a table for a terminal: the counts, the metrics that have limits, and whether the
    rules hold. With `certified`, to hold is to be certified.
    """
    limits = _limits_by_measure(policy)
    names = _columns(policy, points[0], limits)
    headings = _thresholds(points[0])
    rows = [[*headings, *map(Spelling(policy.rules).of, names), "rules"]]
    holds = "certified" if certified else "hold"
    for point in points:
        figures = _figures(point)
        values = [_beside_nearest(figures[name], limits.get(name, [])) for name in names]
        rules = holds if point.passed else "no"
        rows.append([*map(_threshold_text, _thresholds(point).values()), *values, rules])
    lines = table(rows, left_aligned=len(headings))
    for remark in filter(None, [_on_several_thresholds(policy), _on_undecided_rows(points[0])]):
        lines += ["", *wrap(remark)]
    return "\n".join(lines) + "\n"


def _csv_row(point: Point) -> dict[str, float | str | None]:
    row: dict[str, float | str | None] = {**_thresholds(point), **point.metrics}
    if point.undecided is not None:
        row["undecided_positives"] = point.undecided.positives
        row["undecided_negatives"] = point.undecided.negatives
    row["passed"] = str(point.passed).lower()
    return row


def sweep_csv(points: Sequence[Point]) -> str:
    """A sweep as CSV, with every metric at full precision."""
    rows = list(map(_csv_row, points))
    return to_csv(list(rows[0]), rows)
