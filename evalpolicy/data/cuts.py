"""The group of each row, where a column is cut into periods or into ranges of a number."""

from datetime import date

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats, Ints, Scores, count_up_to, smallest_int_type
from evalpolicy.data.cells import Column
from evalpolicy.frozen import frozen
from evalpolicy.io.categories import Categories
from evalpolicy.io.numbers import widen, widen_array
from evalpolicy.policy.keys.cuts import Periods

_MICROSECONDS_A_DAY = 86_400_000_000
_ORDINAL_OF_1970 = date(1970, 1, 1).toordinal()
_FEW_EDGES = 32
"""Up to so many, comparing with each is quicker than a search."""


def numbers_of(column: Column) -> Scores:
    """A column's numbers in 32 or 64 bits, with NaN where a cell is no number."""
    numbers = column.numbers
    if numbers.dtype == pl.Float16:
        numbers = widen(numbers)
    return numbers.to_numpy()


def least_reaching(edges: Floats, like: Scores) -> Scores:
    """For each edge, the least float of some values' type that counts as at least that edge.

    A 32-bit value counts as its shortest decimal. Narrowing a few edges is far quicker than
    widening every value.
    """
    if like.dtype == np.float64:
        return edges
    with np.errstate(over="ignore"):
        nearest = edges.astype(np.float32)
        below = np.nextafter(nearest, np.float32(-np.inf))
        above = np.nextafter(nearest, np.float32(np.inf))
    reaches = [widen_array(below) >= edges, widen_array(nearest) >= edges]
    return np.select(reaches, [below, nearest], above)


def _ordinals(column: Column) -> pl.Series:
    """Each row's day, counted as `date.toordinal` does."""
    return column.moments().to_physical() // _MICROSECONDS_A_DAY + _ORDINAL_OF_1970


@frozen
class Ranges:
    """Ranges of a number that between them hold every number."""

    starts: Floats
    """The least number of each range but the first."""
    names: list[str]

    def categories(self, column: Column) -> Categories:
        """Each row's range. The last category is that of the missing cells."""
        values = numbers_of(column)
        starts = least_reaching(self.starts, values)
        codes: Ints = np.zeros(len(values), smallest_int_type(len(self.names)))
        if len(starts) <= _FEW_EDGES:
            for start in starts:
                codes += (values >= start).view(np.int8)
        else:
            codes[:] = count_up_to(starts, values)
        codes[np.isnan(values)] = len(self.names)
        return Categories([*self.names, ""], codes)


@frozen
class Calendar:
    """The periods of a column of dates."""

    periods: Periods

    def categories(self, column: Column) -> Categories:
        """Each row's period. The first category is that of the missing cells."""
        ordinals = _ordinals(column)
        earliest = ordinals.min()
        if not isinstance(earliest, int):
            return Categories([""], np.zeros(len(ordinals), np.int8))
        day_before = earliest - 1
        offsets = (ordinals - day_before).fill_null(0).to_numpy()
        rows_by_offset = np.bincount(offsets)
        occurring = np.flatnonzero(rows_by_offset[1:]) + 1

        # Only the days that occur are named, and each once.
        code_of_name = {"": 0}
        code_of_offset = np.zeros(len(rows_by_offset), smallest_int_type(len(occurring)))
        for offset in occurring.tolist():
            name = self.periods.name_of(date.fromordinal(day_before + offset))
            code_of_offset[offset] = code_of_name.setdefault(name, len(code_of_name))
        return Categories(list(code_of_name), code_of_offset[offsets])


Cutter = Ranges | Calendar
