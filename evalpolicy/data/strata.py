"""Strata: sets of rows that no rule tells apart.

Rows are counted once by stratum, and a rule adds up its strata.

Eighty rules that each filter on one site make eighty strata of one stratification, and so cost what
`per: site` does.
"""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Floats, Ints, positions_among, smallest_int_type
from evalpolicy.data.cells import Cells, Column
from evalpolicy.data.cuts import Calendar, Cutter, Ranges
from evalpolicy.frozen import frozen
from evalpolicy.io.categories import Categories, categories_of
from evalpolicy.labels import label_key
from evalpolicy.policy import Condition, Filter, Grouping, Slice
from evalpolicy.policy.keys.cuts import Edges, Periods, Quantiles

_MANY_STRATA = 2**16
Listed = Mapping[Condition, Collection[str]]
"""The keys of the values that each condition lists."""


@dataclass(eq=False, repr=False)
class ListedValues:
    """A column that filters list values of.

    Each of those has a code, and all other values share code 0.
    """

    key: str
    code_of: dict[str, int] = field(default_factory=dict)
    _codes_listed: dict[Condition, list[int]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """The number of codes."""
        return len(self.code_of) + 1

    def add(self, condition: Condition, listed: Listed) -> None:
        """Tell apart what one more condition does."""
        values = sorted(listed[condition])
        self._codes_listed[condition] = [
            self.code_of.setdefault(value, self.size) for value in values
        ]

    def codes(self, column: Column) -> Ints:
        """Each row's code."""
        of_category = [self.code_of.get(value, 0) for value in column.value_keys]
        return np.array(of_category, smallest_int_type(self.size))[column.categories.codes]

    def meeting(self, condition: Condition) -> Bools:
        """Whether each code meets a condition that was added."""
        meets = np.zeros(self.size, bool)
        meets[self._codes_listed[condition]] = True
        return meets


@dataclass(eq=False, repr=False)
class NumberRanges:
    """A column that filters compare with numbers, or with dates as numbers of microseconds.

    Each of those has a code, as has each range beside them. The last code is for missing cells.
    """

    key: str
    as_dates: bool
    edges: list[float] = field(default_factory=list)
    may_be_missing: bool = True
    """Whether every condition says what to do with a missing cell."""

    @property
    def size(self) -> int:
        """The number of codes."""
        return 2 * len(self.edges) + 2

    def add(self, condition: Condition, listed: Listed) -> None:
        """Tell apart what one more condition does."""
        self.edges = sorted({*self.edges, *(bound for _, bound in condition.bounds)})
        if condition.missing is None:
            self.may_be_missing = False

    def codes(self, column: Column) -> Ints:
        """Each row's code."""
        values = column.values_to_compare(
            as_dates=self.as_dates, may_be_missing=self.may_be_missing
        )
        codes = positions_among(np.array(self.edges), values.fill_null(0).to_numpy())
        if values.has_nulls():
            codes[values.is_null().to_numpy()] = self.size - 1
        return codes

    def meeting(self, condition: Condition) -> Bools:
        """Whether each code meets a condition that was added.

        Codes are in the order of the numbers.
        """
        codes = np.arange(self.size)
        meets = np.ones(self.size, bool)
        for operator, bound in condition.bounds:
            meets &= COMPARISONS[operator](codes, 2 * bisect_left(self.edges, bound) + 1)
        meets[-1] = bool(condition.missing)
        return meets


COMPARISONS = {">=": np.greater_equal, ">": np.greater, "<=": np.less_equal, "<": np.less}
FilterColumn = ListedValues | NumberRanges


class QuantilesOfRows(NamedTuple):
    """A column's quantiles among the rows that a rule's filter matches."""

    key: str
    shares: int
    where: Filter


FoundQuantiles = Mapping[QuantilesOfRows, Ranges]


def _cutter_of(grouping: Grouping, where: Filter, quantiles: FoundQuantiles) -> Cutter | None:
    cut = grouping.cut
    if isinstance(cut, Periods):
        return Calendar(cut)
    if isinstance(cut, Edges):
        return Ranges(np.array(cut.edges), cut.names)
    if isinstance(cut, Quantiles):
        return quantiles[QuantilesOfRows(grouping.key, cut.count, where)]
    return None


class Stratum(NamedTuple):
    """The rows that have one code in each filter column, and one text in each `per` column."""

    filter_codes: tuple[int, ...]
    texts: tuple[str, ...]


@frozen
class BatchStrata:
    """One batch's own numbering of the strata that some slice takes in."""

    strata: list[Stratum]
    codes: Ints
    """The code of each of those."""
    code_count: int
    """The other codes below it are of rows that no slice takes in."""


@frozen
class StratumSizes:
    """The strata that have rows, with their sizes by class and stratum. Those of batches add up."""

    strata: list[Stratum]
    rows: Floats
    weight: Floats

    def __add__(self, other: "StratumSizes") -> "StratumSizes":
        positions = {stratum: position for position, stratum in enumerate(self.strata)}
        theirs = [positions.setdefault(stratum, len(positions)) for stratum in other.strata]

        def added(our_sizes: Floats, their_sizes: Floats) -> Floats:
            total = np.pad(our_sizes, [(0, 0), (0, len(positions) - len(self.strata))])
            total[:, theirs] += their_sizes
            return total

        return StratumSizes(
            list(positions), added(self.rows, other.rows), added(self.weight, other.weight)
        )


def _filter_column_of(condition: Condition) -> tuple[str, bool, bool]:
    """The key of a condition's column, whether it compares, and whether with dates."""
    return label_key(condition.column), bool(condition.limits), condition.compares_dates


def _by_stratum(columns: list[list[Any]], count: int) -> Iterable[tuple[Any, ...]]:
    """Columns of values as a tuple for each of `count` strata."""
    if not columns:
        return [()] * count
    return zip(*columns, strict=True)


@dataclass(eq=False, repr=False)
class _Crossing:
    """Several columns' codes as one code for each row."""

    codes: Ints
    parts: list[Ints]
    """For each column, what each combined code has there."""

    def with_column(self, codes: Ints, size: int) -> "_Crossing":
        if not self.parts:
            return _Crossing(codes, [np.arange(size)])
        combination_count = len(self.parts[0]) * size
        crossed = self.codes.astype(smallest_int_type(combination_count))
        crossed *= size
        crossed += codes
        if combination_count <= _MANY_STRATA:
            combinations = np.arange(combination_count)
        else:
            occurring = categories_of(pl.Series(crossed))
            crossed = occurring.codes
            combinations = np.array(list(map(int, occurring.texts)), np.int64)
        earlier, added = np.divmod(combinations, size)
        return _Crossing(crossed, [*(part[earlier] for part in self.parts), added])


class Stratification:
    """A division of the rows into strata, shared by slices that filter on the same columns and have
    the same `per`. With quantiles, they have the same filter too.
    """

    def __init__(self, first: Slice, quantiles: FoundQuantiles) -> None:
        self.slices: list[Slice] = []
        self.per = first.per
        self._cutters = [_cutter_of(grouping, first.where, quantiles) for grouping in first.per]
        self.filter_columns: dict[tuple[str, bool, bool], FilterColumn] = {}
        for key, compares, as_dates in map(_filter_column_of, first.where):
            column = NumberRanges(key, as_dates) if compares else ListedValues(key)
            self.filter_columns[key, compares, as_dates] = column

    @property
    def is_full(self) -> bool:
        """Whether its filter columns make so many combinations that another slice had better start
        afresh.
        """
        sizes = [column.size for column in self.filter_columns.values()]
        return len(sizes) > 1 and math.prod(sizes) > _MANY_STRATA

    def add(self, row_slice: Slice, listed: Listed) -> None:
        """Serve one more slice."""
        self.slices.append(row_slice)
        for condition in row_slice.where:
            self.filter_columns[_filter_column_of(condition)].add(condition, listed)

    def position_of(self, condition: Condition) -> int:
        """The position of a condition's column among a stratum's `filter_codes`."""
        return list(self.filter_columns).index(_filter_column_of(condition))

    def takes_in(self, row_slice: Slice, filter_codes: Sequence[Ints], count: int) -> Bools:
        """Whether a slice takes in each of `count` strata, given their codes in each filter column."""
        inside = np.ones(count, bool)
        for condition in row_slice.where:
            meets = self.filter_columns[_filter_column_of(condition)].meeting(condition)
            inside &= meets[filter_codes[self.position_of(condition)]]
        return inside

    def _categories(self, cells: Cells) -> Iterator[Categories]:
        """The groups that each item of `per` makes of a batch."""
        for grouping, cutter in zip(self.per, self._cutters, strict=True):
            column = cells.column(grouping.key)
            if cutter is None:
                yield column.categories
            else:
                yield cutter.categories(column)

    def divide(self, cells: Cells) -> tuple[Ints, BatchStrata]:
        """A code for each row of a batch, and the strata that they stand for.

        Some of those may have no rows.
        """
        crossing = _Crossing(np.zeros(0, np.int8), [])
        for column in self.filter_columns.values():
            crossing = crossing.with_column(column.codes(cells.column(column.key)), column.size)
        per = list(self._categories(cells))
        for categories in per:
            crossing = crossing.with_column(categories.codes, len(categories.texts))

        code_count = len(crossing.parts[0])
        filter_codes = crossing.parts[: len(self.filter_columns)]
        is_wanted = np.zeros(code_count, bool)
        for row_slice in self.slices:
            is_wanted |= self.takes_in(row_slice, filter_codes, code_count)
        wanted = is_wanted.nonzero()[0]

        parts = [part[wanted].tolist() for part in crossing.parts]
        texts = [
            [categories.texts[code] for code in codes]
            for categories, codes in zip(per, parts[len(filter_codes) :], strict=True)
        ]
        codes_of_strata = _by_stratum(parts[: len(filter_codes)], len(wanted))
        strata = list(map(Stratum, codes_of_strata, _by_stratum(texts, len(wanted))))
        return crossing.codes, BatchStrata(strata, wanted, code_count)


def stratify(
    slices: Sequence[Slice], listed: Listed, quantiles: FoundQuantiles
) -> list[Stratification]:
    """Stratifications that between them serve each slice once."""
    stratifications = []
    latest: dict[object, Stratification] = {}
    for row_slice in slices:
        shape: object = (frozenset(map(_filter_column_of, row_slice.where)), row_slice.per)
        if any(grouping.has_quantiles for grouping in row_slice.per):
            shape = row_slice
        if shape not in latest or latest[shape].is_full:
            latest[shape] = Stratification(row_slice, quantiles)
            stratifications.append(latest[shape])
        latest[shape].add(row_slice, listed)
    return stratifications
