"""The tables that `sweep` and `metrics` print."""

import csv
import io
from collections.abc import Sequence

from evalpolicy.metrics import METRICS, Metric
from evalpolicy.policy import Policy
from evalpolicy.report.layout import table, wrap
from evalpolicy.report.markdown_syntax import table_header, table_row
from evalpolicy.result import Point
from evalpolicy.words import exact, figure_beside

_KINDS = {
    "count": "Counts",
    "threshold": "At the threshold",
    "money": "Money",
    "ranking": "Ranking",
    "best": "Best over thresholds",
    "probability": "Probability",
}


def _threshold(point: Point) -> str:
    if point.threshold is None:
        return "none"
    return exact(point.threshold)


def _beside_nearest(value: float | None, limits: list[float]) -> str:
    """A value with enough digits to be told from the nearest of the limits."""
    nearest = min(limits, key=lambda limit: abs(limit - (value or 0)), default=None)
    return figure_beside(value, nearest)


def _limits_by_measure(policy: Policy) -> dict[str, list[float]]:
    """The numbers that the rules set as limits, for the measures that a sweep can list."""
    limits: dict[str, list[float]] = {}
    for rule in policy.rules:
        is_listed = rule.needs_threshold and not rule.measure.spread
        if rule.require and is_listed and not rule.uses_baseline:
            limits.setdefault(str(rule.measure), []).append(rule.require.limit.number)
    return limits


def sweep_text(policy: Policy, points: Sequence[Point], *, certified: bool) -> str:
    """A sweep as a table for a terminal: the counts, the metrics that have limits, and whether the
    rules hold. With `certified`, to hold is to be certified.
    """
    limits = _limits_by_measure(policy)
    wanted = dict.fromkeys(["tp", "fp", "fn", "tn", *limits, "recall", "precision", "cost"])
    names = [name for name in wanted if name in points[0].metrics] or ["flag_rate"]
    rows = [["threshold", *names, "rules"]]
    holds = "certified" if certified else "hold"
    for point in points:
        values = [_beside_nearest(point.metrics[name], limits.get(name, [])) for name in names]
        rules = holds if point.passed else "no"
        rows.append([_threshold(point), *values, rules])
    return "\n".join(table(rows)) + "\n"


def sweep_csv(points: Sequence[Point]) -> str:
    """A sweep as CSV, with every metric at full precision."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["threshold", *points[0].metrics, "passed"])
    for point in points:
        writer.writerow([point.threshold, *point.metrics.values(), str(point.passed).lower()])
    return text.getvalue()


def _aliases(metric: Metric) -> str:
    if not metric.aliases:
        return ""
    return f" (also {', '.join(metric.aliases)})"


def metrics_text() -> str:
    """Every metric with its formula and its use, by kind, for a terminal."""
    sections = []
    for kind, title in _KINDS.items():
        lines = [title]
        for metric in METRICS:
            if metric.kind == kind:
                lines += wrap(
                    f"{metric.signature}{_aliases(metric)} = {metric.formula}", "  ", indent=6
                )
                lines += wrap(metric.use, " " * 6)
        sections.append("\n".join(lines))
    return "\n\n".join(sections) + "\n"


def metrics_markdown() -> str:
    """Every metric with its formula and its use, as a Markdown table."""
    lines = [table_header(["metric", "kind", "formula", "use it for"])]
    for metric in METRICS:
        name = f"`{metric.signature}`{_aliases(metric)}"
        kind = _KINDS[metric.kind].lower()
        lines.append(table_row([name, kind, metric.formula, metric.use]))
    return "\n".join(lines) + "\n"
