"""A column as a few bins. Each condition on it is a run of bins, and can be written as a filter."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import field
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats, Ints, smallest_int_type
from evalpolicy.data.profile import commonest_spellings
from evalpolicy.engine.search.decimals import shortest_between
from evalpolicy.frozen import frozen
from evalpolicy.io.categories import categories_of
from evalpolicy.io.dates.style import DateStyle
from evalpolicy.labels import spelling_key

FEWEST_ROWS = 10
"""Of a condition that is tried."""
_QUANTILES = (0.02, 0.05, *(tenths / 10 for tenths in range(1, 10)), 0.95, 0.98)
_LEEWAY = 0.002
"""The share of the rows by which an edge may miss its quantile, to be a shorter number."""
_MOST_MONTHS = 60


class Run(NamedTuple):
    """The bins from `start` up to, but not with, `stop`."""

    start: int
    stop: int


@frozen
class CategoryFeature:
    """A bin for each common value, and a last one for all others."""

    name: str
    values: list[str]
    """As they are commonly spelt. The missing value is empty."""

    @staticmethod
    def of(name: str, counts: Counter[str], fewest_rows: int) -> "CategoryFeature":
        """From the rows that have each spelling."""
        rows = Counter[str]()
        for text, count in counts.items():
            rows[spelling_key(text)] += count
        spellings = commonest_spellings(counts, spelling_key)
        return CategoryFeature(
            name, [spellings[key] for key in sorted(rows) if rows[key] >= fewest_rows]
        )

    @property
    def bin_count(self) -> int:
        """How many bins it has."""
        return len(self.values) + 1

    @property
    def conditions(self) -> list[Run]:
        """Each common value."""
        return [Run(number, number + 1) for number in range(len(self.values))]

    @cached_property
    def _bin_of(self) -> dict[str, int]:
        return {spelling_key(value): number for number, value in enumerate(self.values)}

    def bins_of(self, cells: pl.Series) -> Ints:
        """Each cell's bin."""
        found = categories_of(cells)
        bins = [self._bin_of.get(spelling_key(text), len(self.values)) for text in found.texts]
        return np.array(bins, smallest_int_type(self.bin_count)).take(found.codes)

    def filter_for(self, run: Run) -> Any:
        """The condition that takes a run's rows."""
        return [value or None for value in self.values[run.start : run.stop]]


@frozen
class NumberFeature:
    """A bin for each range between some numbers, and a last one for missing cells."""

    name: str
    edges: list[float]
    missing: Sequence[str]
    """How its missing cells are spelt, if it has any."""

    @staticmethod
    def of(name: str, sample: Floats, missing: Collection[str]) -> "NumberFeature":
        """With short numbers near some quantiles of a sample."""
        ordered = np.sort(sample)
        leeway = int(_LEEWAY * len(ordered))
        edges = set()
        for share in _QUANTILES:
            position = int(share * (len(ordered) - 1))
            low = ordered[max(position - leeway, 0)]
            # Where the quantile lies among ties, the edge goes above them, or else below.
            above = max(ordered.searchsorted(low, side="right"), position + leeway + 1)
            below = ordered.searchsorted(low) - 1
            if above < len(ordered):
                edges.add(shortest_between(float(low), float(ordered[above])))
            elif below >= 0:
                edges.add(shortest_between(float(ordered[below]), float(low)))
        return NumberFeature(name, sorted(edges), sorted(missing))

    @property
    def bin_count(self) -> int:
        """How many bins it has."""
        return len(self.edges) + 2

    @property
    def conditions(self) -> list[Run]:
        """Below each edge, from each edge on, and missing."""
        end = len(self.edges) + 1
        runs = [run for edge in range(1, end) for run in (Run(0, edge), Run(edge, end))]
        if self.missing:
            runs.append(Run(end, end + 1))
        return runs

    def bins_of(self, numbers: pl.Series) -> Ints:
        """The bin of each number, or of each null."""
        values = numbers.to_numpy()
        bins = np.zeros(len(values), np.int8)
        for edge in self.edges:
            bins += values >= edge
        bins[np.isnan(values)] = self.bin_count - 1
        return bins

    def _limits(self, low: float | None, high: float | None) -> dict[str, Any]:
        limits = {"at_least": low, "below": high}
        return {key: _whole_if_it_is(edge) for key, edge in limits.items() if edge is not None}

    def filter_for(self, run: Run) -> Any:
        """The condition that takes a run's rows."""
        if run.start > len(self.edges):
            return [spelling or None for spelling in self.missing]
        ends = [None, *self.edges, None]
        condition = self._limits(ends[run.start], ends[run.stop])
        if self.missing:
            condition["missing"] = False
        return condition


def _whole_if_it_is(number: float) -> float:
    if number.is_integer() and abs(number) < 2**53:
        return int(number)
    return number


def days_of(moments: pl.Series) -> pl.Series:
    """The number of each moment's day, as a float."""
    return moments.dt.date().to_physical().cast(pl.Float64)


@frozen
class DateFeature(NumberFeature):
    """The same for dates, whose edges are the numbers of days. Each month is a condition too."""

    month_starts: Sequence[float] = ()
    style: DateStyle = field(default_factory=DateStyle)

    @staticmethod
    def of_moments(
        name: str, moments: pl.Series, style: DateStyle, missing: Collection[str]
    ) -> "DateFeature":
        """From a sample."""
        days = days_of(moments.drop_nulls())
        months = days_of(moments.drop_nulls().dt.month_start()).unique().sort().to_list()[1:]
        if len(months) > _MOST_MONTHS:
            months = []
        quantiles = map(math.ceil, NumberFeature.of(name, days.to_numpy(), missing).edges)
        edges = sorted({*map(float, quantiles), *months})
        return DateFeature(name, edges, sorted(missing), month_starts=months, style=style)

    @property
    def conditions(self) -> list[Run]:
        """Each month, before each edge, from each edge on, and missing."""
        starts = [self.edges.index(day) + 1 for day in self.month_starts]
        return [Run(*pair) for pair in pairwise(starts)] + super().conditions

    def _limits(self, low: float | None, high: float | None) -> dict[str, Any]:
        limits = {"at_least": low, "at_most": None if high is None else high - 1}
        epoch = date(1970, 1, 1)
        return {
            key: (epoch + timedelta(days=day)).isoformat()
            for key, day in limits.items()
            if day is not None
        }


Feature: TypeAlias = CategoryFeature | NumberFeature
