"""The report as one HTML file that needs nothing else. Every figure in it comes from the engine."""

import base64
import hashlib
import html
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

import polars as pl

from evalpolicy import words
from evalpolicy.errors import import_extra
from evalpolicy.metrics import BY_NAME, CELLS
from evalpolicy.policy import Rule
from evalpolicy.report import charts
from evalpolicy.report.groups import compared_values, in_reading_order, worst_groups
from evalpolicy.report.wording import WORST_FIRST
from evalpolicy.result import Curves, Group, Outcome, Point, RuleResult
from evalpolicy.version import __version__

# These keep the file small, and quick to draw, however many groups and rules there are.
_GROUPS_IN_ALL, _GROUPS_LISTED, _GROUPS_DRAWN, _GROUP_CHARTS = 3000, 200, 25, 6
_SLIDER_METRICS = ("cost", "recall", "precision", "fpr", "flag_rate")


def render(outcome: Outcome, curves: Curves | None) -> str:
    environment = _environment()
    limits = _limits(outcome)
    script = _asset("slider.js")
    page = environment.get_template("report.html").render(
        outcome=outcome,
        policy=outcome.policy,
        curves=curves,
        from_baseline={rule.name for rule in outcome.policy.rules if rule.uses_baseline},
        tally=_tally([rule.status for rule in outcome.rules]),
        metrics={name: _beside(value, *limits.get(name, ())) for name, value in outcome.metrics.items()},
        charts=_charts(curves) if curves else {},
        ranges=charts.passing_ranges(curves.points) if curves else [],
        tables=_group_tables(outcome),
        slider=_slider(outcome, curves, limits) if curves and len(curves.points) > 1 else None,
        inputs=outcome.inputs(),
        versions={"evalpolicy": __version__, "Polars": pl.__version__},
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return str(page)


def render_error(message: str) -> str:
    """Made without Jinja, whose absence may be the error."""
    lines = "\n".join(map(words.printable, message.split("\n")))
    return _asset("error.html").format(style=_asset("report.css"), message=html.escape(lines))


def embed(page: str) -> str:
    """For a notebook: in a sandboxed frame, the page's styles and script reach nothing outside it."""
    style = "width: 100%; height: 720px; border: 1px solid #d5dae0; resize: vertical"
    # Without a base of its own, a link within the page would load the notebook into the frame.
    source = html.escape(page.replace("<head>", '<head><base href="about:srcdoc">', 1))
    return f'<iframe title="evalpolicy report" sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'


def _asset(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")


@cache
def _environment() -> Any:
    jinja = import_extra("jinja2", "html", "an HTML report")
    environment = jinja.Environment(
        loader=jinja.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Escaping leaves control characters, such as those that reverse the text after them. Markup is a subclass.
        finalize=lambda value: words.printable(value) if type(value) is str else value,
    )
    environment.filters |= {f.__name__: f for f in (words.figure, words.exact, words.counted, words.shorten)}
    environment.filters |= {"beside": _beside, "derived": _derived, "prose": lambda text: " ".join(text.split())}
    environment.globals["metric_named"] = lambda name: BY_NAME.get(name.partition("(")[0])
    return environment


def _beside(number: float | None, *limits: float | None) -> str:
    return max((words.figure_beside(number, limit) for limit in limits or [None]), key=len)


def _derived(limit: float, *values: float | None) -> str:
    """A limit that was worked out from a baseline, rounded so that it stays apart from the printed values."""
    printed = (_beside(value, limit) for value in values if value is not None)
    return _beside(limit, *(float(text.replace(",", "")) for text in printed))


def _limits(outcome: Outcome) -> dict[str, list[float | None]]:
    limits: dict[str, list[float | None]] = {}
    for rule in outcome.rules:
        limits.setdefault(rule.measure, []).append(rule.limit)
    return limits


def _tally(statuses: Sequence[str]) -> dict[str, int]:
    counts = Counter(statuses)
    return {status: counts[status] for status in WORST_FIRST if counts[status]}


def _defined(points: Sequence[Point], metric: str) -> bool:
    return any(point.metrics.get(metric) is not None for point in points)


def _charts(curves: Curves) -> dict[str, str]:
    points = curves.points
    both_classes = _defined(points, "recall") and _defined(points, "fpr")
    wanted: dict[str, tuple[object, Callable[[Curves], str]]] = {
        "cost": (_defined(points, "cost"), charts.cost),
        "rates": (both_classes, lambda c: charts.rates(c, ["recall", "precision"])),
        "flag_rate": (not both_classes and _defined(points, "flag_rate"), lambda c: charts.rates(c, ["flag_rate"])),
        "roc": (both_classes, charts.roc),
        "precision_recall": (both_classes, charts.precision_recall),
        "scores": (curves.scores, lambda c: charts.scores(c, labelled=any(point.counts for point in points))),
        "calibration": (curves.calibration, charts.calibration),
    }
    return {name: draw(curves) for name, (possible, draw) in wanted.items() if possible}


def _slider(outcome: Outcome, curves: Curves, limits: dict[str, list[float | None]]) -> dict[str, Any]:
    """Each stop as the text to show there, from the lowest threshold up, so that the script only looks things up."""
    points = curves.points
    metrics = [name for name in _SLIDER_METRICS if _defined(points, name)]
    rules = list(dict.fromkeys(rule for point in points for rule in point.rules))
    operator = "≤" if outcome.policy.higher_score_means == "negative" else "≥"

    def stop(point: Point) -> dict[str, Any]:
        texts = {name: _beside(point.metrics.get(name), *limits.get(name, ())) for name in metrics}
        texts |= {cell: f"{getattr(point.counts, cell):,}" for cell in CELLS if point.counts}
        flags = "nothing" if point.threshold is None else f"score {operator} {words.exact(point.threshold)}"
        # One character a rule. The built-in rule is listed only where it fails.
        statuses = "".join(str(WORST_FIRST.index(point.rules[r])) if r in point.rules else "-" for r in rules)
        return {"texts": texts | {"threshold": flags}, "passed": point.passed, "rules": statuses}

    order = range(len(points))[:: -1 if operator == "≥" else 1]
    judged = None if curves.chosen is None else order.index(curves.chosen)
    data = {"stops": [stop(points[index]) for index in order], "statuses": WORST_FIRST, "judged": judged}
    warnings = {rule.id for rule in outcome.rules if rule.severity == "warning"}
    labelled = points[0].counts is not None
    return {"data": data, "metrics": metrics, "rules": rules, "warnings": warnings, "labelled": labelled}


@dataclass(frozen=True)
class _GroupTable:
    number: int
    result: RuleResult
    rule: Rule
    groups: list[Group]
    tally: dict[str, int]
    chart: str | None
    drawn: int
    line: float | None
    """Where the chart draws a limit that the groups share."""


def _group_tables(outcome: Outcome) -> list[_GroupTable]:
    rules = {rule.name: rule for rule in outcome.policy.rules}
    grouped = [(number, result) for number, result in enumerate(outcome.rules, 1) if result.groups]
    charted = dict(sorted(grouped, key=lambda pair: WORST_FIRST.index(pair[1].status))[:_GROUP_CHARTS])
    most = max(2, min(_GROUPS_LISTED, _GROUPS_IN_ALL // max(len(grouped), 1)))
    tables = []
    for number, result in grouped:
        rule = rules[result.id]
        listed = worst_groups(result, most)
        drawn = in_reading_order(result, listed[:_GROUPS_DRAWN])
        line, chart = _common_limit(result, rule), None
        if number in charted and any(group.value is not None for group in drawn):
            by_ratio = rule.measure.spread == "ratio"
            title = f"{rule.measure.plain}{', as a ratio to the highest' if by_ratio else ''}"
            chart = charts.groups(drawn, title, line, by_ratio)
        tally = _tally([group.status for group in result.groups])
        groups = in_reading_order(result, listed)
        tables.append(_GroupTable(number, result, rule, groups, tally, chart, len(drawn), line))
    return tables


def _common_limit(result: RuleResult, rule: Rule) -> float | None:
    if rule.measure.spread == "gap":
        values = compared_values(result)
        return min(values) + result.limit if values and result.limit is not None else None
    return None if rule.uses_baseline and not rule.measure.spread else result.limit
