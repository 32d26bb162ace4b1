"""The ways to cut a column into groups that have an order: periods, edges and quantiles.

Each knows its groups by key, which is the `spelling_key` of a group's name.
"""

import re
from collections.abc import Callable
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

from evalpolicy.frozen import frozen
from evalpolicy.labels import spelling_key
from evalpolicy.policy.values import (
    NUMERIC,
    Invalid,
    as_list,
    one_or_many,
    parse_count,
    parse_number,
    parse_text,
)
from evalpolicy.words import exact, listing, quote, suggestion

UNITS = ("day", "week", "month", "quarter", "year")
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_MOST_PARTS = 1000


@frozen
class Periods:
    """Calendar periods in UTC. Weeks are those of ISO 8601."""

    unit: str

    def as_written(self) -> dict[str, Any]:
        """The key and the value that a policy states it with."""
        return {"by": self.unit}

    def __str__(self) -> str:
        return f"by {self.unit}"

    def name_of(self, day: date) -> str:
        """The name of the period that holds a day."""
        if self.unit == "day":
            return day.isoformat()
        if self.unit == "week":
            calendar = day.isocalendar()
            return f"{calendar.year:04}-W{calendar.week:02}"
        if self.unit == "month":
            return f"{day.year:04}-{day.month:02}"
        if self.unit == "quarter":
            return f"{day.year:04}-Q{(day.month + 2) // 3}"
        return f"{day.year:04}"

    def name_at(self, position: int) -> str:
        """The name of the period that has a `position_of`."""
        if self.unit == "day":
            return self.name_of(date.fromordinal(position))
        if self.unit == "week":
            return self.name_of(date.fromordinal(7 * position + 1))
        year, months = divmod(position * _MONTHS_IN[self.unit], 12)
        return self.name_of(date(year, months + 1, 1))

    def position_of(self, key: str) -> int:
        """A period's number, which is one more than that of the period before."""
        year, *within = map(int, re.findall("[0-9]+", key))
        if self.unit == "day":
            return date.fromisoformat(key).toordinal()
        if self.unit == "year":
            return year
        (number,) = within
        if self.unit == "week":
            return date.fromisocalendar(year, number, 1).toordinal() // 7
        return year * 12 // _MONTHS_IN[self.unit] + number - 1

    def has_group(self, key: str) -> bool:
        """Whether any data could have a group with this key."""
        try:
            return spelling_key(self.name_at(self.position_of(key))) == key
        except (ValueError, OverflowError):
            return False

    @property
    def how_groups_are_named(self) -> str:
        """The remedy for a name that is no group's."""
        return f"Write a {self.unit} as {self.name_of(date(2026, 1, 15))}."


@frozen
class Edges:
    """Ranges of a number. Each holds its lower edge, and not its upper one."""

    edges: tuple[float, ...]

    def as_written(self) -> dict[str, Any]:
        """The key and the value that a policy states it with."""
        return {"edges": list(self.edges)}

    def __str__(self) -> str:
        return f"cut at [{', '.join(map(exact, self.edges))}]"

    @cached_property
    def names(self) -> list[str]:
        """Those of its ranges, from the lowest on."""
        edges = list(map(exact, self.edges))
        between = [f"{low} to under {high}" for low, high in pairwise(edges)]
        return [f"under {edges[0]}", *between, f"{edges[-1]} and over"]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {spelling_key(name): position for position, name in enumerate(self.names)}

    def position_of(self, key: str) -> int:
        """A range's number, from 0."""
        return self._positions[key]

    def has_group(self, key: str) -> bool:
        """Whether any data could have a group with this key."""
        return key in self._positions

    @property
    def how_groups_are_named(self) -> str:
        """The remedy for a name that is no group's."""
        return f"Write {listing(map(quote, self.names), last='or')}."


@frozen
class Quantiles:
    """Equal shares of a rule's rows, by the order of a number."""

    count: int

    def as_written(self) -> dict[str, Any]:
        """The key and the value that a policy states it with."""
        return {"quantiles": self.count}

    def __str__(self) -> str:
        return f"in {self.count} quantiles"

    @staticmethod
    def name_of(rank: int, edge: float) -> str:
        """The name of a share, from its rank and its upper edge."""
        return f"{rank}: up to {exact(edge)}"

    def position_of(self, key: str) -> int:
        """A share's rank, from 1."""
        return int(key.partition(":")[0])

    def has_group(self, key: str) -> bool:
        """Whether any data could have a group with this key, or this rank."""
        is_well_formed = re.fullmatch(r"[1-9][0-9]{0,3}(: up to [0-9.e+-]+)?", key)
        return bool(is_well_formed) and self.position_of(key) <= self.count

    @property
    def how_groups_are_named(self) -> str:
        """The remedy for a name that is no group's."""
        return f"Write a rank from 1 to {self.count}."


Cut: TypeAlias = Periods | Edges | Quantiles


def _parse_periods(value: Any) -> Periods:
    unit = parse_text(value).lower()
    if unit not in UNITS:
        remedy = f"{suggestion(unit, UNITS)}Use {listing(UNITS, last='or')}."
        raise Invalid(f"unknown period {quote(value)}", remedy)
    return Periods(unit)


def _parse_edges(value: Any) -> Edges:
    written = as_list(value)
    if not 1 <= len(written) <= _MOST_PARTS:
        raise Invalid(
            f"edges lists from 1 to {_MOST_PARTS:,} numbers",
            "Write, for example: edges: [18, 40, 65]",
        )
    edges = tuple(map(parse_number, written))
    for low, high in pairwise(edges):
        if high <= low:
            message = f"edges must rise, and {exact(high)} comes after {exact(low)}"
            raise Invalid(message, "List each once, from the lowest to the highest.")
    return Edges(edges)


def _parse_quantiles(value: Any) -> Quantiles:
    remedy = "Write how many equal shares to make, such as quantiles: 10 for deciles."
    if not isinstance(value, str) or not 2 <= parse_number(value) <= _MOST_PARTS:
        raise Invalid(f"quantiles is a number from 2 to {_MOST_PARTS:,}", remedy)
    return Quantiles(parse_count(value))


CUT_PARSERS: dict[str, Callable[[Any], Cut]] = {
    "by": _parse_periods,
    "edges": _parse_edges,
    "quantiles": _parse_quantiles,
}
"""By the key that states each cut."""
CUT_SCHEMAS = {
    "by": {"enum": list(UNITS)},
    "edges": one_or_many(NUMERIC),
    "quantiles": {"type": "integer", "minimum": 2, "maximum": _MOST_PARTS},
}
