"""The tables that `sweep` and `metrics` print."""

import csv
import io
from collections.abc import Sequence

from evalpolicy.metrics import METRICS, Metric
from evalpolicy.policy import Policy
from evalpolicy.report.layout import table, wrap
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
    return "none" if point.threshold is None else exact(point.threshold)


def _beside_nearest(value: float | None, limits: list[float]) -> str:
    return figure_beside(value, min(limits, key=lambda limit: abs(limit - (value or 0)), default=None))


def sweep_text(policy: Policy, points: Sequence[Point]) -> str:
    rules = [rule for rule in policy.rules if rule.require and rule.needs_threshold and not rule.measure.spread]
    limits: dict[str, list[float]] = {}
    for rule in rules:
        if rule.require and not rule.uses_baseline:
            limits.setdefault(str(rule.measure), []).append(rule.require.limit.number)
    wanted = dict.fromkeys(["tp", "fp", "fn", "tn", *limits, "recall", "precision", "cost"])
    names = [name for name in wanted if name in points[0].metrics] or ["flag_rate"]
    rows = [
        [
            _threshold(p),
            *(_beside_nearest(p.metrics[n], limits.get(n, [])) for n in names),
            "hold" if p.passed else "no",
        ]
        for p in points
    ]
    return "\n".join(table([["threshold", *names, "rules"], *rows])) + "\n"


def sweep_csv(points: Sequence[Point]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["threshold", *points[0].metrics, "passed"])
    writer.writerows([point.threshold, *point.metrics.values(), str(point.passed).lower()] for point in points)
    return text.getvalue()


def _aliases(metric: Metric) -> str:
    return f" (also {', '.join(metric.aliases)})" if metric.aliases else ""


def metrics_text() -> str:
    lines = []
    for kind, title in _KINDS.items():
        lines += ["", title]
        for metric in (metric for metric in METRICS if metric.kind == kind):
            lines += wrap(f"{metric.signature}{_aliases(metric)} = {metric.formula}", "  ", indent=6)
            lines += wrap(metric.use, " " * 6)
    return "\n".join(lines[1:]) + "\n"


def metrics_markdown() -> str:
    rows = [f"| `{m.signature}`{_aliases(m)} | {_KINDS[m.kind].lower()} | {m.formula} | {m.use} |" for m in METRICS]
    return "\n".join(["| metric | kind | formula | use it for |", "| --- | --- | --- | --- |", *rows]) + "\n"
