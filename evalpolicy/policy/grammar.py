"""The text of a rule: MEASURE OP LIMIT."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

import polars as pl

from evalpolicy.arrays import Floats
from evalpolicy.compare import Operator, Unit, is_floor
from evalpolicy.metrics import BY_NAME, MARGINS, Metric
from evalpolicy.policy.values import NUMBER, Invalid, parse_number
from evalpolicy.words import exact, quote, suggestion

_OPERATORS: dict[str, Operator] = {">=": ">=", "≥": ">=", ">": ">", "<=": "<=", "≤": "<=", "<": "<"}
_OPERATOR = re.compile(r"([<>=!≥≤]+)")
_MEASURE = re.compile(r"(\w+) ?(?:\((.*)\))?")
_BASELINE = re.compile(rf"baseline(?: ?([-+*]) ?({NUMBER}))?")
_SHAPE = "A rule reads METRIC OP LIMIT, as in: recall >= 0.99"
_LONGEST = 200


@lru_cache(maxsize=256)
def _expr(metric: Metric, argument: float) -> pl.Expr:
    return metric.expr(argument)


@lru_cache(maxsize=256)
def _cells_read(metric: Metric, argument: float) -> frozenset[str]:
    cells: set[str] = set()
    for name in _expr(metric, argument).meta.root_names():
        cells.update(MARGINS.get(name, [name.removeprefix("n_")]))
    return frozenset(cells)


@dataclass(frozen=True)
class Measure:
    """What a rule measures: a metric, its parameter, and how groups are compared if they are."""

    metric: Metric
    parameter: float | None = None
    spread: Literal["gap", "ratio"] | None = None

    @property
    def plain(self) -> "Measure":
        """What is measured in each group."""
        if self.spread is None:
            return self
        return Measure(self.metric, self.parameter)

    @property
    def argument(self) -> float:
        """The number that the formula is given: the parameter, or else its default."""
        if self.parameter is not None:
            return self.parameter
        if self.metric.parameter is not None:
            return self.metric.parameter.default or 0.0
        return 0.0

    @property
    def expr(self) -> pl.Expr:
        """The formula of what is measured in each group."""
        return _expr(self.metric, self.argument)

    @property
    def rows_read(self) -> Literal["positives", "negatives", "rows"]:
        """Which rows its formula reads: only the positives for recall, only the negatives for fpr,
        and all for most.
        """
        cells = _cells_read(self.metric, self.argument)
        if cells <= {"tp", "fn"}:
            return "positives"
        if cells <= {"fp", "tn"}:
            return "negatives"
        return "rows"

    @property
    def range(self) -> tuple[float, float]:
        """Its least and its greatest possible value."""
        low, high = self.metric.range
        if self.spread == "ratio":
            return 0, 1
        if self.spread == "gap":
            return 0, high - low
        return low, high

    @property
    def unit(self) -> Unit:
        """What its value is a number of."""
        if self.spread == "ratio":
            return "rate"
        return self.metric.unit

    @property
    def better(self) -> Literal["higher", "lower"] | None:
        """Which way is better, if either is."""
        if self.spread == "ratio":
            return "higher"
        if self.spread == "gap":
            return "lower"
        return self.metric.better

    def wants_high(self, operator: Operator | None) -> bool:
        """Whether high values are the good ones: by a rule's operator, or with none by `better`."""
        if operator is None:
            return self.better != "lower"
        return is_floor(operator)

    def __str__(self) -> str:
        name = self.metric.name
        if self.parameter is not None:
            name += f"({exact(self.parameter)})"
        if self.spread:
            return f"{self.spread}({name})"
        return name


@dataclass(frozen=True)
class Limit:
    """A number, or with `baseline` the number that is added to the baseline's value or multiplies
    it.
    """

    number: float
    baseline: Literal["+", "*"] | None = None

    def given(self, baseline: Floats) -> Floats:
        """The limit for each of some values of the baseline."""
        if self.baseline == "*":
            return baseline * self.number
        return baseline + self.number

    def __str__(self) -> str:
        if self.baseline is None:
            return exact(self.number)
        if self.baseline == "*":
            return f"baseline * {exact(self.number)}"
        if self.number < 0:
            return f"baseline - {exact(-self.number)}"
        if self.number > 0:
            return f"baseline + {exact(self.number)}"
        return "baseline"


@dataclass(frozen=True)
class Requirement:
    """A measure held against a limit. `text` is how the policy wrote it."""

    measure: Measure
    operator: Operator
    limit: Limit
    text: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"{self.measure} {self.operator} {self.limit}"


def _tidy(text: Any) -> str:
    if not isinstance(text, str):
        raise Invalid("expected the text of a rule", _SHAPE)
    if len(text) > _LONGEST:
        raise Invalid(f"a rule is at most {_LONGEST} characters long", _SHAPE)
    return " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").split())


def parse_measure(text: Any) -> Measure:
    """A measure from text such as fbeta(2) or gap(recall)."""
    text = _tidy(text)
    if not (match := _MEASURE.fullmatch(text)):
        raise Invalid(f"{quote(text)} is not a metric", _SHAPE)
    name = match[1].lower()
    inner = match[2]
    if name in ("gap", "ratio") and inner is not None:
        return _spread("gap" if name == "gap" else "ratio", parse_measure(inner))
    if name in ("pr_auc", "auprc", "prauc", "aucpr"):
        raise Invalid(
            f"tools disagree on what {name} means", "Write average_precision, the step sum."
        )
    if name not in BY_NAME:
        remedy = suggestion(name, list(BY_NAME)) + "`evalpolicy metrics` lists them all."
        raise Invalid(f"unknown metric {quote(match[1])}", remedy)
    return Measure(BY_NAME[name], _parameter(BY_NAME[name], inner))


def _spread(spread: Literal["gap", "ratio"], inner: Measure) -> Measure:
    if inner.spread:
        raise Invalid("gap and ratio do not nest", f"Write {spread}({inner.plain}).")
    return Measure(inner.metric, inner.parameter, spread)


def _parameter(metric: Metric, text: str | None) -> float | None:
    wanted = metric.parameter
    if wanted is None:
        if text is not None:
            raise Invalid(f"{metric.name} takes no parameter", f"Write {metric.name} alone.")
        return None
    kind = "a whole number" if wanted.whole else "a number"
    remedy = (
        f"Write {metric.signature}, "
        f"where {wanted.name} is {kind} from {wanted.low:g} to {wanted.high:g}."
    )
    if text is None:
        if wanted.default is None:
            raise Invalid(f"{metric.name} needs a parameter", remedy)
        return None
    number = parse_number(text)
    if not wanted.low <= number <= wanted.high or (wanted.whole and not number.is_integer()):
        raise Invalid(f"{exact(number)} is not a parameter of {metric.name}", remedy)
    return None if number == wanted.default else number


def check_range(measure: Measure, number: float) -> None:
    """Refuse a number that the measure can never be."""
    low, high = measure.range
    if not low <= number <= high:
        percent = (
            f"For a percentage, write {exact(number)}%." if high == 1 and 1 < number <= 100 else ""
        )
        raise Invalid(
            f"{exact(number)} is outside the range of {measure}, {low:g} to {high:g}",
            percent or "Write a limit inside that range.",
        )


def _limit(measure: Measure, text: str) -> Limit:
    if not (match := _BASELINE.fullmatch(text.lower())):
        if "baseline" in text.lower():
            raise Invalid(
                f"{quote(text)} is not a limit",
                "Write baseline, baseline + x, baseline - x or baseline * x.",
            )
        check_range(measure, number := parse_number(text))
        return Limit(number)
    number = parse_number(match[2] or "0")
    if match[1] == "*":
        if number <= 0:
            raise Invalid(
                "the baseline's factor must be above 0", "Write, for example, baseline * 0.98."
            )
        return Limit(number, "*")
    low, high = measure.range
    if abs(number) >= high - low:
        remedy = f"For points of a percentage, write {exact(number)}%."
        raise Invalid(
            f"a margin of {exact(number)} is as wide as the whole range of {measure}", remedy
        )
    return Limit(-number + 0.0 if match[1] == "-" else number, "+")


def parse_requirement(text: Any) -> Requirement:
    """A requirement from text such as recall >= 0.99."""
    text = _tidy(text)
    parts = [part.strip() for part in _OPERATOR.split(text)]
    if len(parts) > 3:
        remedy = "Give each rule its own line, starting with '- ' at the same indent as the others."
        raise Invalid("one rule holds several comparisons", remedy)
    if len(parts) < 3 or not all(parts):
        comma = (
            "Use a decimal point: a comma starts a new item. " if re.fullmatch(NUMBER, text) else ""
        )
        raise Invalid(f"{quote(text)} is not a rule", comma + _SHAPE)
    measure = parse_measure(parts[0])
    if parts[1] not in _OPERATORS:
        operator = usual_operator(measure)
        if "<" in parts[1]:
            operator = "<="
        elif ">" in parts[1]:
            operator = ">="
        raise Invalid(
            f"unknown operator {quote(parts[1])}", f"Write: {parts[0]} {operator} {parts[2]}"
        )
    return Requirement(measure, _OPERATORS[parts[1]], _limit(measure, parts[2]), text)


def usual_operator(measure: Measure) -> Operator:
    """The operator that asks for a better value."""
    return "<=" if measure.better == "lower" else ">="


def rule_meant_by(key: str, value: Any) -> str | None:
    """The rule that a newcomer meant by `recall: 0.99`, `recall: >= 0.99` or `recall: {min: 0.99}`."""
    try:
        measure = parse_measure(key)
    except Invalid:
        return None
    if isinstance(value, dict) and value:
        side, number = next(iter(value.items()))
        value = f"{'<=' if side in ('max', 'at_most') else '>='} {number}"
    limit = value.strip() if isinstance(value, str) else "LIMIT"
    parts = _OPERATOR.split(limit, maxsplit=1)
    return (
        f"{key} {parts[1]} {parts[2].strip()}"
        if len(parts) == 3
        else f"{key} {usual_operator(measure)} {limit}"
    )
