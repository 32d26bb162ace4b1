"""The metrics, as `metrics` lists them."""

from typing import NamedTuple

from evalpolicy.metrics import BY_NAME, METRICS, Metric
from evalpolicy.metrics.classes import CLASS_METRICS
from evalpolicy.policy import Policy
from evalpolicy.report.syntax.markdown import table_header, table_row
from evalpolicy.report.syntax.terminal import wrap

_KINDS = {
    "count": "Counts",
    "labels": "Labels",
    "threshold": "At the threshold",
    "money": "Money",
    "ranking": "Ranking",
    "best": "Best over thresholds",
    "probability": "Probability",
    "stability": "Stability",
}
_OF_UNDECIDED_ROWS = "Undecided rows"
_OF_ALL_CLASSES = "With classes: of all together"
_AVERAGED = "With classes: averages of a two-class metric m"


class _Entry(NamedTuple):
    """One line of the list."""

    signature: str
    formula: str
    use: str
    aliases: str = ""


def _entry(metric: Metric) -> _Entry:
    aliases = ""
    if metric.aliases:
        aliases = f" (also {', '.join(metric.aliases)})"
    return _Entry(metric.signature, metric.formula, metric.use, aliases)


_CLASS_ENTRIES = (
    _entry(BY_NAME["accuracy"])._replace(formula="the share of rows with the right answer"),
    _Entry(
        "balanced_accuracy", "macro(recall)", "All classes matter equally, whatever their sizes."
    ),
    *map(_entry, CLASS_METRICS),
)
_AVERAGES = (
    _Entry(
        "macro(m)",
        "the mean of m over the classes, each against the rest",
        "A rare class matters as much as a common one.",
    ),
    _Entry(
        "weighted(m)",
        "the mean of m over the classes, weighted by their true rows",
        "Each class matters as much as it occurs.",
    ),
    _Entry(
        "micro(m)",
        "m of all the classes pooled, each against the rest",
        "Every tag counts alike, with several labels a row.",
    ),
)
_CLASS_SECTIONS = {_OF_ALL_CLASSES: _CLASS_ENTRIES, _AVERAGED: _AVERAGES}


def formula_of(measure: str, policy: Policy) -> str:
    """The formula behind a name that may have a parameter, such as 'fbeta(2)'. It may be empty."""
    name, _, argument = measure.removesuffix(")").partition("(")
    for entry in _AVERAGES:
        if entry.signature == f"{name}(m)":
            words = [argument if word == "m" else word for word in entry.formula.split()]
            return " ".join(words)
    entries = list(map(_entry, METRICS))
    if policy.has_classes:
        entries += _CLASS_ENTRIES
    formulas = {entry.signature.partition("(")[0]: entry.formula for entry in entries}
    return formulas.get(name, "")


def metrics_text() -> str:
    """Every metric with its formula and its use, by kind, for a terminal."""
    others = [metric for metric in METRICS if not metric.is_of_undecided_rows]
    by_kind = {
        title: tuple(_entry(metric) for metric in others if metric.kind == kind)
        for kind, title in _KINDS.items()
    }
    by_kind[_OF_UNDECIDED_ROWS] = tuple(
        _entry(metric) for metric in METRICS if metric.is_of_undecided_rows
    )
    sections = []
    for title, entries in (by_kind | _CLASS_SECTIONS).items():
        lines = [title]
        for entry in entries:
            lines += wrap(f"{entry.signature}{entry.aliases} = {entry.formula}", "  ", indent=6)
            lines += wrap(entry.use, " " * 6)
        sections.append("\n".join(lines))
    return "\n\n".join(sections) + "\n"


def _name(entry: _Entry) -> str:
    return f"`{entry.signature}`{entry.aliases}"


def metrics_markdown() -> str:
    """Every metric with its formula and its use, as Markdown tables."""
    lines = [table_header(["metric", "kind", "formula", "use it for"])]
    for metric in METRICS:
        kind = _KINDS[metric.kind].lower()
        lines.append(table_row([_name(_entry(metric)), kind, metric.formula, metric.use]))
    for title, entries in _CLASS_SECTIONS.items():
        lines += ["", f"### {title}", "", table_header(["metric", "formula", "use it for"])]
        lines += [table_row([_name(entry), entry.formula, entry.use]) for entry in entries]
    return "\n".join(lines) + "\n"
