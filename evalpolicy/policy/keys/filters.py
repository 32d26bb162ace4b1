"""Filters, and the rows and groups that a rule applies to."""

from collections.abc import Hashable
from datetime import date
from typing import Annotated, Any

from evalpolicy.compare import Operator
from evalpolicy.frozen import frozen
from evalpolicy.labels import label_key, spelling_key
from evalpolicy.policy.keys.dates import (
    DATE_LIMIT_SCHEMA,
    date_bound,
    looks_like_a_date,
    parse_date_limit,
)
from evalpolicy.policy.keys.grouping import Groupings
from evalpolicy.policy.values import (
    NUMERIC,
    SCALAR_OR_NULL,
    Invalid,
    ParsedBy,
    at_least_one,
    blaming,
    object_of,
    one_or_many,
    parse_number,
    parse_text,
    parse_text_or_missing,
)
from evalpolicy.words import exact, quote, suggestion

_COMPARISONS: dict[str, Operator] = {"at_least": ">=", "above": ">", "at_most": "<=", "below": "<"}


def _limit_text(limit: float | date) -> str:
    if isinstance(limit, date):
        return str(limit)
    return exact(limit)


@frozen
class Condition:
    """A test of one column: it holds one of `values`, or a number or a date within `limits`."""

    column: str
    values: tuple[str, ...] = ()
    """Empty text stands for a missing value."""
    limits: tuple[tuple[Operator, float | date], ...] = ()
    """Numbers or dates, never both. A `date` is its whole day, and a `datetime` is in UTC."""
    missing: bool | None = None
    """Whether a missing cell is within the limits. With None it stops the run."""

    @property
    def compares_dates(self) -> bool:
        """Whether its limits are dates."""
        return any(isinstance(limit, date) for _, limit in self.limits)

    @property
    def bounds(self) -> list[tuple[Operator, float]]:
        """Its limits as numbers. Dates are whole microseconds since 1970."""
        return [
            date_bound(operator, limit) if isinstance(limit, date) else (operator, limit)
            for operator, limit in self.limits
        ]

    @property
    def meaning(self) -> Hashable:
        """A key that is equal for conditions which differ only in spelling or order."""
        return (
            label_key(self.column),
            frozenset(map(spelling_key, self.values)),
            frozenset(self.bounds),
            self.compares_dates,
            self.missing,
        )

    def _comparison_text(self) -> str:
        text = " and ".join(
            f"{self.column} {operator} {_limit_text(limit)}" for operator, limit in self.limits
        )
        if self.missing is None:
            return text
        if self.missing:
            return f"({text} or {self.column} is missing)"
        return f"{text} and {self.column} is not missing"

    def __str__(self) -> str:
        if self.limits:
            return self._comparison_text()
        values = [value or "(missing)" for value in self.values]
        if len(values) == 1:
            return f"{self.column} = {values[0]}"
        return f"{self.column} in [{', '.join(values)}]"


Filter = tuple[Condition, ...]
"""Conditions that a row must all meet."""


@frozen
class Slice:
    """The rows that a rule looks at, and how they are grouped."""

    where: Filter = ()
    per: Groupings = ()
    """Columns only."""
    classes: tuple[str, ...] = ()
    """Where each class is measured against the rest: the keys of those to take, or none for all."""

    @property
    def of_rows(self) -> "Slice":
        """The same rows and groups, with no choice of classes."""
        return Slice(self.where, self.per)


WHOLE = Slice()


def describe(where: Filter) -> str:
    """A filter in words, such as `country = DE and age >= 65`."""
    return " and ".join(map(str, where))


def _condition_on_values(column: str, written: Any) -> Condition:
    values = at_least_one(written)
    return Condition(parse_text(column), values=tuple(map(parse_text_or_missing, values)))


def _parse_limit(text: Any) -> float | date:
    if looks_like_a_date(text):
        return parse_date_limit(text)
    return parse_number(text)


def _parse_missing(text: Any) -> bool:
    if not isinstance(text, str) or text.strip().lower() not in ("true", "false"):
        raise Invalid(
            "missing is true or false",
            "Write true to take in the rows with a missing cell, or false to leave them out.",
        )
    return text.strip().lower() == "true"


def _condition_on_limits(column: str, written: dict[str, Any]) -> Condition:
    comparisons = dict(written)
    missing = None
    if "missing" in comparisons:
        missing = _parse_missing(comparisons.pop("missing"))
        if not comparisons:
            remedy = "Add at_least, above, at_most or below. For the empty cells alone, write null."
            raise Invalid("missing goes with a comparison", remedy)
    # An empty mapping is reported as a comparison with no name.
    for name in list(comparisons) or [""]:
        if name not in _COMPARISONS:
            remedy = suggestion(name, [*_COMPARISONS, "missing"])
            remedy += "Use at_least, above, at_most or below."
            raise Invalid(f"unknown comparison {quote(name)}", remedy)
    column = parse_text(column)
    limits = tuple((_COMPARISONS[name], _parse_limit(text)) for name, text in comparisons.items())
    if len({isinstance(limit, date) for _, limit in limits}) > 1:
        raise Invalid(
            "a condition compares with dates or with numbers, not both",
            "Write every date as 2026-01-31.",
        )
    return Condition(column, limits=limits, missing=missing)


def _parse_condition(column: str, test: Any) -> Condition:
    with blaming(column):
        if isinstance(test, dict):
            return _condition_on_limits(column, test)
        return _condition_on_values(column, test)


def _parse_filter(value: Any) -> Filter:
    if not isinstance(value, dict):
        raise Invalid(
            "a filter maps columns to values",
            "Write, for example: {country: [DE, FR], age: {at_least: 65}}",
        )
    return tuple(_parse_condition(column, test) for column, test in value.items())


def _limits_as_written(condition: Condition) -> dict[str, Any]:
    names = {operator: name for name, operator in _COMPARISONS.items()}
    written: dict[str, Any] = {
        names[operator]: str(limit) if isinstance(limit, date) else limit
        for operator, limit in condition.limits
    }
    if condition.missing is not None:
        written["missing"] = condition.missing
    return written


def _filter_as_written(where: Filter) -> dict[str, Any]:
    written: dict[str, Any] = {}
    for condition in where:
        if condition.limits:
            written[condition.column] = _limits_as_written(condition)
        else:
            written[condition.column] = [value or None for value in condition.values]
    return written


def _limits_schema(limit: dict[str, Any]) -> dict[str, Any]:
    schema = object_of(_COMPARISONS, limit)
    schema["properties"]["missing"] = {"type": "boolean"}
    return schema


_CONDITION_SCHEMA = {
    "anyOf": [
        one_or_many(SCALAR_OR_NULL),
        _limits_schema(NUMERIC),
        _limits_schema(DATE_LIMIT_SCHEMA),
    ]
}
_FILTER_SCHEMA = {"type": "object", "additionalProperties": _CONDITION_SCHEMA}

Where = Annotated[Filter, ParsedBy(_parse_filter, _FILTER_SCHEMA, write=_filter_as_written)]
