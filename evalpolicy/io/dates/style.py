"""How a column writes its dates. Every column has a style, so nothing here reads a date."""

from collections.abc import Mapping
from dataclasses import field
from enum import Enum
from typing import NamedTuple

from evalpolicy.frozen import frozen


class Places(NamedTuple):
    """Where a written date has each of its parts."""

    year: str
    month: str
    day: str


class Order(Enum):
    """The order of a date's parts."""

    DAY_FIRST = Places(day="first", month="middle", year="last")
    MONTH_FIRST = Places(month="first", day="middle", year="last")
    YEAR_FIRST = Places(year="first", month="middle", day="last")


class UnclearOrder(Exception):
    """Dates that can be read in several orders, or in no one order."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(message)
        self.remedy = remedy


@frozen
class DateStyle:
    """How a column writes the dates that are not in ISO 8601."""

    date_format: str | None = None
    """The policy's. With one, no other spelling is tried."""
    orders: Mapping[str, Order] = field(default_factory=dict)
    """By a spelling that leaves the order open, once that is settled."""
