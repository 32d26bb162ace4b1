"""Whether a column's dates have the day, the month or the year first.

No batch decides: each gives evidence, which is added up over all the inputs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import TypeAlias

import polars as pl

from evalpolicy.frozen import frozen
from evalpolicy.io.dates.parts import YEARS_OF_EITHER_CENTURY, day_of, parts_of
from evalpolicy.io.dates.spellings import AROUND_A_MONTH, THREE_NUMBERS, folded
from evalpolicy.io.dates.style import Order, UnclearOrder
from evalpolicy.words import quote

ORDERS_OF = {
    **dict.fromkeys(THREE_NUMBERS, tuple(Order)),
    AROUND_A_MONTH: (Order.DAY_FIRST, Order.YEAR_FIRST),
}
"""The orders that each spelling may have. Until one is settled, a cell takes the first that fits."""
_MANY_YEARS = 10
_TIMES_AS_MANY_YEARS = 3
_WORDS = {
    Order.DAY_FIRST: "the day first",
    Order.MONTH_FIRST: "the month first",
    Order.YEAR_FIRST: "the year first",
}


@dataclass(frozen=True, order=True)
class _Cell:
    """A cell to quote, with what it takes to suggest a format for it."""

    text: str
    mark: str
    has_long_year: bool

    def format_in(self, order: Order, spelling: str) -> str:
        """The `date_format` that reads it in one order."""
        year = "%Y" if self.has_long_year else "%y"
        month = "%b" if spelling == AROUND_A_MONTH else "%m"
        codes = dict(zip(order.value, (year, month, "%d"), strict=True))
        return self.mark.join(codes[place] for place in ("first", "middle", "last"))


@frozen
class _Reading:
    """What some cells are when they are read in one order."""

    years: frozenset[int]
    has_mid_month: bool
    """Whether any is neither the first nor the last day of its month."""

    def __or__(self, other: "_Reading") -> "_Reading":
        return _Reading(self.years | other.years, self.has_mid_month or other.has_mid_month)

    @property
    def span(self) -> int:
        """The years from its first to its last."""
        return max(self.years) - min(self.years)

    def is_far_fetched_beside(self, other: "_Reading") -> bool:
        """Whether it takes for decades what the other takes for days.

        Monthly figures do have few days and many years. So a reading is far-fetched only if it
        also takes a day 30 or 31 for a year, and not all its days start or end a month.
        """
        is_long = self.span >= _MANY_YEARS and self.span > _TIMES_AS_MANY_YEARS * other.span
        return is_long and self.has_mid_month and max(self.years) >= YEARS_OF_EITHER_CENTURY[0]


def _least(
    ours: Mapping[tuple[Order, ...], _Cell], theirs: Mapping[tuple[Order, ...], _Cell]
) -> dict[tuple[Order, ...], _Cell]:
    """The cells of both. Of two the lesser is kept, so that no message depends on batches."""
    in_both = {key: min(ours[key], theirs[key]) for key in ours.keys() & theirs.keys()}
    return {**ours, **theirs, **in_both}


@frozen
class OrderEvidence:
    """What the cells of one column that have one spelling show. A cell that is no date shows
    nothing.
    """

    spelling: str
    readings: Mapping[Order, _Reading] = field(default_factory=dict)
    fitting: Mapping[tuple[Order, ...], _Cell] = field(default_factory=dict)
    """By some orders, a cell that is a date in those and no other."""
    differing: Mapping[tuple[Order, ...], _Cell] = field(default_factory=dict)
    """By two orders, a cell that is one date in the first and another in the second."""

    def __or__(self, other: "OrderEvidence") -> "OrderEvidence":
        readings = {**self.readings, **other.readings}
        for order in self.readings.keys() & other.readings.keys():
            readings[order] = self.readings[order] | other.readings[order]
        return OrderEvidence(
            self.spelling,
            readings=readings,
            fitting=_least(self.fitting, other.fitting),
            differing=_least(self.differing, other.differing),
        )

    def needs_second_read(self, order: Order) -> bool:
        """Whether some cell that is in this order fits an earlier one, as another date."""
        return any(later is order for _, later in self.differing)

    def _likely_orders(self) -> list[Order]:
        """Those that fit every cell, without any that two-digit years make far-fetched."""
        fit_all = [
            order
            for order in ORDERS_OF[self.spelling]
            if all(order in orders for orders in self.fitting)
        ]
        if self.spelling == AROUND_A_MONTH and len(fit_all) > 1:
            # Excel and Oracle write these with the day first, so it takes a sign to doubt that.
            day_first, year_first = (self.readings[order] for order in fit_all)
            if day_first.span <= year_first.span:
                return [Order.DAY_FIRST]
        readings = [self.readings[order] for order in fit_all]
        return [
            order
            for order in fit_all
            if not any(map(self.readings[order].is_far_fetched_beside, readings))
        ]

    def _conflict(self) -> UnclearOrder:
        narrowest = sorted(self.fitting, key=lambda orders: (len(orders), self.fitting[orders]))
        first = narrowest[0]
        second = next(orders for orders in narrowest if first[0] not in orders)
        cells = " and ".join(
            f"{quote(self.fitting[orders].text)} has {' or '.join(map(_WORDS.__getitem__, orders))}"
            for orders in (first, second)
        )
        date_format = self.fitting[first].format_in(first[0], self.spelling)
        return UnclearOrder(
            f"day and month could be swapped: {cells}",
            "Write every date in one order, best as 2026-01-31. "
            f'With date_format: "{date_format}" in the policy, those that do not fit are listed.',
        )

    def _ambiguity(self, orders: tuple[Order, Order]) -> UnclearOrder:
        cell = self.differing[orders]
        what = "day and month could be swapped"
        if Order.YEAR_FIRST in orders:
            what = "the year could come first or last"
        choices = " or ".join(
            f'date_format: "{cell.format_in(order, self.spelling)}" for {_WORDS[order]}'
            for order in orders
        )
        return UnclearOrder(
            f"{what}, as in {quote(cell.text)}, and no cell shows which is meant",
            f"At the top of the policy, write {choices}.",
        )

    def order(self) -> Order:
        """The one way to read the cells. Raises UnclearOrder if there is not just one."""
        likely = self._likely_orders()
        if not likely:
            raise self._conflict()
        for pair in combinations(likely, 2):
            if pair in self.differing:
                raise self._ambiguity(pair)
        return likely[0]


OrdersShown: TypeAlias = Mapping[str, OrderEvidence]
"""By spelling."""


def _least_cell(days: pl.DataFrame) -> _Cell:
    text, mark, last = days.select("text", "mark", "last").sort("text").row(0)
    return _Cell(text, mark, has_long_year=len(last) == 4)


def _reading_of(days: pl.Series) -> _Reading:
    is_mid_month = (days != days.dt.month_start()) & (days != days.dt.month_end())
    return _Reading(frozenset(days.dt.year().unique()), is_mid_month.any())


def _evidence_of(days: pl.DataFrame, spelling: str) -> OrderEvidence:
    """`days` has a row for each cell, with its date in each order, or null."""
    orders = ORDERS_OF[spelling]
    fitting = {}
    for fits, cells in days.group_by(pl.col(order.name).is_not_null() for order in orders):
        fitted = tuple(order for order, does_fit in zip(orders, fits, strict=True) if does_fit)
        fitting[fitted] = _least_cell(cells)
    differing: dict[tuple[Order, ...], _Cell] = {}
    for one, other in combinations(orders, 2):
        cells = days.filter(pl.col(one.name) != pl.col(other.name))
        if cells.height:
            differing[one, other] = _least_cell(cells)
    readings = {order: _reading_of(days[order.name].drop_nulls()) for order in orders}
    return OrderEvidence(spelling, readings=readings, fitting=fitting, differing=differing)


def order_evidence(cells: pl.Series) -> list[OrderEvidence]:
    """What a column shows, for each spelling in it that leaves the order open."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return []
    text = cells.cast(pl.String)
    text = text.filter(~text.str.contains("^[0-9]{4}")).unique()
    if text.is_empty():
        return []
    plain = folded(text)
    evidence = []
    for spelling, orders in ORDERS_OF.items():
        pattern = f"^{spelling}(?:$|[^0-9])"
        is_spelt = plain.str.contains(pattern)
        days = (
            parts_of(plain.filter(is_spelt), pattern)
            .with_columns(text=text.filter(is_spelt))
            .group_by("first", "mark", "middle", "last")
            .agg(pl.col("text").min())
            .with_columns(day_of(*order.value).alias(order.name) for order in orders)
            .filter(pl.any_horizontal(pl.col(order.name).is_not_null() for order in orders))
        )
        if days.height:
            evidence.append(_evidence_of(days, spelling))
    return evidence
