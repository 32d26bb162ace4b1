"""The text of a rule: MEASURE OP LIMIT."""

import re
import unicodedata
from dataclasses import field, replace
from functools import lru_cache
from typing import Any, Literal, get_args

from evalpolicy.arrays import Floats
from evalpolicy.compare import Operator
from evalpolicy.frozen import frozen
from evalpolicy.metrics import BY_NAME, Metric
from evalpolicy.metrics.classes import OF_ALL_CLASSES
from evalpolicy.policy.measure import Average, Measure, Spread
from evalpolicy.policy.values import NUMBER, Invalid, parse_number
from evalpolicy.words import exact, quote, suggestion

Standard = Literal["baseline", "reference"]
_OPERATORS: dict[str, Operator] = {">=": ">=", "≥": ">=", ">": ">", "<=": "<=", "≤": "<=", "<": "<"}
_OPERATOR = re.compile(r"([<>=!≥≤]+)")
_MEASURE = re.compile(r"(\w+) ?(?:\((.*)\))?")
_MARGIN = rf"(?: ?([-+*]) ?({NUMBER}))?"
_SHAPE = "A rule reads METRIC OP LIMIT, as in: recall >= 0.99"
_LONGEST = 200
_AVERAGES: dict[str, Average] = {name: name for name in get_args(Average)}
_SPREADS: dict[str, Spread] = {name: name for name in get_args(Spread)}
METRIC_NAMES = OF_ALL_CLASSES | BY_NAME
"""Every name that a rule may use. Which entry a shared name means is settled in `policy/classes.py`."""


@frozen
class Limit:
    """A number, or the number that is added to a standard's value or multiplies it."""

    number: float
    standard: Standard | None = None
    """Whose value it starts from: the baseline model's, or the model's own on the reference."""
    is_factor: bool = False

    def given(self, standard: Floats) -> Floats:
        """The limit for each of some values of the standard."""
        if self.is_factor:
            return standard * self.number
        return standard + self.number

    def __str__(self) -> str:
        if self.standard is None:
            return exact(self.number)
        if self.is_factor:
            return f"{self.standard} * {exact(self.number)}"
        if self.number < 0:
            return f"{self.standard} - {exact(-self.number)}"
        if self.number > 0:
            return f"{self.standard} + {exact(self.number)}"
        return self.standard


@frozen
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
    """A measure from text such as fbeta(2), macro(f1) or gap(recall)."""
    text = _tidy(text)
    if not (match := _MEASURE.fullmatch(text)):
        raise Invalid(f"{quote(text)} is not a metric", _SHAPE)
    name = match[1].lower()
    inner = match[2]
    if name in _SPREADS and inner is not None:
        return _spread(_SPREADS[name], parse_measure(inner))
    if name in _AVERAGES and inner is not None:
        return _average(_AVERAGES[name], parse_measure(inner))
    for word, average in _AVERAGES.items():
        rest = name.removeprefix(f"{word}_").removesuffix(f"_{word}")
        if rest != name and rest in BY_NAME:
            return _average(average, Measure(BY_NAME[rest], _parameter(BY_NAME[rest], inner)))
    if name in ("pr_auc", "auprc", "prauc", "aucpr"):
        raise Invalid(
            f"tools disagree on what {name} means", "Write average_precision, the step sum."
        )
    if name not in METRIC_NAMES:
        remedy = suggestion(name, list(METRIC_NAMES)) + "`evalpolicy metrics` lists them all."
        raise Invalid(f"unknown metric {quote(match[1])}", remedy)
    return Measure(METRIC_NAMES[name], _parameter(METRIC_NAMES[name], inner))


def _spread(spread: Spread, inner: Measure) -> Measure:
    if inner.spread:
        raise Invalid("gap, ratio and z do not nest", f"Write {spread}({inner.plain}).")
    if spread == "z" and (inner.metric.proportion is None or inner.average):
        raise Invalid(
            f"z compares proportions of one confusion matrix, and {inner} is not one",
            f"Write gap({inner}), or name a proportion such as flag_rate or recall.",
        )
    return replace(inner, spread=spread)


def _average(average: Average, inner: Measure) -> Measure:
    if inner.spread:
        raise Invalid(
            f"{inner.spread} stands outside an average",
            f"Write {inner.spread}({average}({inner.of_one_class})).",
        )
    if inner.average:
        raise Invalid("averages do not nest", f"Write {average}({inner.of_one_class}).")
    if inner.metric.of_all_classes:
        raise Invalid(f"{inner} is of all the classes already", f"Write {inner} alone.")
    return replace(inner, average=average)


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
        remedy = "Write a limit inside that range."
        if high == 1 and 1 < number <= 100:
            remedy = f"For a percentage, write {exact(number)}%."
        if measure.overall_spread == "ratio" and number > 1:
            remedy += " To divide by one group rather than by the highest, add against: NAME."
        raise Invalid(
            f"{exact(number)} is outside the range of {measure}, {low:g} to {high:g}", remedy
        )


def check_limit(measure: Measure, limit: Limit) -> None:
    """Refuse a limit, or a margin on a standard, that does not fit the measure's range."""
    low, high = measure.range
    if limit.standard is None:
        check_range(measure, limit.number)
    elif not limit.is_factor and abs(limit.number) >= high - low:
        margin = exact(abs(limit.number))
        raise Invalid(
            f"a margin of {margin} is as wide as the whole range of {measure}",
            f"For points of a percentage, write {margin}%.",
        )


def _limit(text: str) -> Limit:
    for standard in get_args(Standard):
        if standard in text.lower():
            return _relative_limit(text, standard)
    return Limit(parse_number(text))


def _relative_limit(text: str, standard: Standard) -> Limit:
    if not (match := re.fullmatch(standard + _MARGIN, text.lower())):
        raise Invalid(
            f"{quote(text)} is not a limit",
            f"Write {standard}, {standard} + x, {standard} - x or {standard} * x.",
        )
    number = parse_number(match[2] or "0")
    if match[1] == "*":
        if number <= 0:
            raise Invalid(
                f"the {standard}'s factor must be above 0",
                f"Write, for example, {standard} * 0.98.",
            )
        return Limit(number, standard, is_factor=True)
    return Limit(-number + 0.0 if match[1] == "-" else number, standard)


def parse_requirement(text: Any) -> Requirement:
    """A requirement from text such as recall >= 0.99."""
    return _requirement(_tidy(text))


@lru_cache(maxsize=1024)
def _requirement(text: str) -> Requirement:
    parts = [part.strip() for part in _OPERATOR.split(text)]
    if len(parts) > 3:
        remedy = "Give each rule its own line, starting with '- ' at the same indent as the others."
        raise Invalid("one rule holds several comparisons", remedy)
    if len(parts) < 3 or not all(parts):
        remedy = _SHAPE
        if re.fullmatch(NUMBER, text):
            remedy = f"Use a decimal point: a comma starts a new item. {_SHAPE}"
        raise Invalid(f"{quote(text)} is not a rule", remedy)
    name, operator, limit_text = parts
    measure = parse_measure(name)
    if operator not in _OPERATORS:
        remedy = f"Write: {name} {_operator_meant_by(operator, measure)} {limit_text}"
        raise Invalid(f"unknown operator {quote(operator)}", remedy)
    limit = _limit(limit_text)
    # The range of brier depends on the classes, so its limit is checked once they are known.
    # That of a ratio depends on `against`, so the rule checks it.
    if measure.metric.name != "brier" and measure.spread != "ratio":
        check_limit(measure, limit)
    return Requirement(measure, _OPERATORS[operator], limit, text)


def usual_operator(measure: Measure) -> Operator:
    """The operator that asks for a better value."""
    return "<=" if measure.better == "lower" else ">="


def _operator_meant_by(written: str, measure: Measure) -> Operator:
    if "<" in written:
        return "<="
    if ">" in written:
        return ">="
    return usual_operator(measure)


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
    if len(parts) == 3:
        return f"{key} {parts[1]} {parts[2].strip()}"
    return f"{key} {usual_operator(measure)} {limit}"
