"""The exact edges of quantiles, in bounded memory.

A pass counts the rows in buckets, by the top bits of their numbers. The next looks only at the
buckets that hold an edge, and by more bits, until each of those holds one number. Counts are whole,
so nothing depends on how the rows are dealt into files and batches.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from decimal import ROUND_CEILING, Context, Decimal
from functools import partial
from itertools import count

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints, Scores, concatenated_ranges, run_starts
from evalpolicy.data.cells import Cells
from evalpolicy.data.cuts import Ranges, least_reaching, numbers_of
from evalpolicy.data.filters import matching_rows
from evalpolicy.data.profile import DataProfile
from evalpolicy.data.schema import Schema
from evalpolicy.data.strata import QuantilesOfRows
from evalpolicy.data.validation.selection import select_rows
from evalpolicy.frozen import frozen
from evalpolicy.io.numbers import widen_array
from evalpolicy.io.raw import RawBatch, RawRows
from evalpolicy.limits import Limits
from evalpolicy.policy.keys.cuts import Quantiles

_BITS = 64
_FEWEST_DIGITS = 4
_LARGEST = float(np.finfo(np.float64).max)


@frozen
class _Buckets:
    """Ranges that do not overlap, in ascending order: the least and greatest number, and the rows,
    of each.
    """

    least: Floats
    greatest: Floats
    rows: Floats

    def __getitem__(self, chosen: Ints | Bools) -> "_Buckets":
        return _Buckets(self.least[chosen], self.greatest[chosen], self.rows[chosen])

    def beside(self, other: "_Buckets") -> "_Buckets":
        """The ranges of both, in the order of their least numbers."""
        both = _Buckets(
            np.concatenate([self.least, other.least]),
            np.concatenate([self.greatest, other.greatest]),
            np.concatenate([self.rows, other.rows]),
        )
        return both[both.least.argsort(kind="stable")]

    def by_top_bits(self, bits: int) -> "_Buckets":
        """One bucket for all those whose numbers agree in their first bits."""
        if not len(self.rows):
            return self
        starts = run_starts(self.least.view(np.int64) >> (_BITS - bits))
        return _Buckets(
            self.least[starts],
            np.maximum.reduceat(self.greatest, starts),
            np.add.reduceat(self.rows, starts),
        )


@frozen
class _Look:
    """What one pass counts of a column: the numbers within some ranges, by their first bits."""

    least: Floats
    greatest: Floats
    bits: int

    def buckets_of(self, values: Scores, counts: Floats | None) -> _Buckets:
        """The buckets of one batch."""
        if counts is None:
            values = np.sort(values)
            counts = np.ones(len(values))
        else:
            order = values.argsort()
            values = values[order]
            counts = counts[order]
        with np.errstate(over="ignore"):
            beyond = np.nextafter(self.greatest, np.inf)
        # NaN sorts last, so no range takes it in.
        inside = concatenated_ranges(
            values.searchsorted(least_reaching(self.least, values)),
            values.searchsorted(least_reaching(beyond, values)),
        )
        # Adding 0 makes -0 and 0 one.
        numbers = widen_array(values[inside]) + 0.0
        return _Buckets(numbers, numbers, counts[inside]).by_top_bits(self.bits)


_Looks = Mapping[QuantilesOfRows, _Look]
_Found = dict[QuantilesOfRows, _Buckets]


def _row_counts(cells: Cells, schema: Schema) -> Floats | None:
    """The count column. A bad cell stands as some whole number, until the first pass refuses it."""
    if "count" not in schema.role_keys:
        return None
    counts = numbers_of(cells.column(schema.role_keys["count"]))
    return np.nan_to_num(widen_array(counts), nan=1).clip(1, 2**53).round()


def _count_batch(schema: Schema, looks: _Looks, raw: RawBatch) -> _Found:
    cells = Cells(raw, schema.columns)
    select_rows(cells, schema, DataProfile(raw.log))
    all_counts = _row_counts(cells, schema)
    found = {}
    for wanted, look in looks.items():
        values = numbers_of(cells.column(wanted.key))
        counts = all_counts
        if wanted.where:
            matches = matching_rows(wanted.where, cells, schema)
            values = values[matches]
            if counts is not None:
                counts = counts[matches]
        found[wanted] = look.buckets_of(values, counts)
    return found


def _add(looks: _Looks, first: _Found, second: _Found) -> _Found:
    return {
        wanted: first[wanted].beside(second[wanted]).by_top_bits(look.bits)
        for wanted, look in looks.items()
    }


def _holding_an_edge(buckets: _Buckets, shares: int) -> Ints:
    """For each share but the last, the bucket of its last row, as `pandas.qcut` counts that."""
    total = int(buckets.rows.sum())
    if not total:
        return np.zeros(0, np.int64)
    last_rows = [float(share * (total - 1) // shares + 1) for share in range(1, shares)]
    return buckets.rows.cumsum().searchsorted(last_rows).clip(max=len(buckets.rows) - 1)


def _undecided(buckets: _Buckets, shares: int) -> Bools:
    """Whether each bucket holds an edge, and more than one number."""
    holds_an_edge = np.zeros(len(buckets.rows), bool)
    holds_an_edge[_holding_an_edge(buckets, shares)] = True
    return holds_an_edge & (buckets.least < buckets.greatest)


def _closer_look(undecided: _Buckets, bits: int, most_buckets: int) -> _Look:
    """By all bits if the rows are few. Otherwise by as many more as there is room for."""
    if undecided.rows.sum() <= most_buckets:
        return _Look(undecided.least, undecided.greatest, _BITS)
    more_bits = max((most_buckets // len(undecided.rows)).bit_length() - 1, 1)
    return _Look(undecided.least, undecided.greatest, min(bits + more_bits, _BITS))


def _first_buckets(buckets: _Buckets, shares: int) -> list[int]:
    """The first bucket of each group but the lowest. Ties can leave fewer groups than shares."""
    rows_up_to = buckets.rows.cumsum()
    total = int(rows_up_to[-1])
    firsts = set()
    for share, bucket in enumerate(_holding_an_edge(buckets, shares).tolist(), 1):
        tied = int(buckets.rows[bucket])
        with_them = int(rows_up_to[bucket])
        # Both are times `shares`, which keeps them whole.
        excess = with_them * shares - share * total
        shortfall = share * total - (with_them - tied) * shares
        if tied > 1 and shortfall < excess:
            firsts.add(bucket)
        else:
            firsts.add(bucket + 1)
    return sorted(firsts - {0, len(buckets.rows)})


def _short_edge(greatest: float, next_start: float) -> float:
    """A group's greatest number, rounded up to few digits, but never as far as the next group."""
    decimal = Decimal(repr(greatest))
    digits = count(max(_FEWEST_DIGITS, decimal.adjusted() + 1))
    rounded = (float(Context(each, rounding=ROUND_CEILING).plus(decimal)) for each in digits)
    return next(edge for edge in rounded if edge < next_start)


def _ranges(buckets: _Buckets, shares: int) -> Ranges:
    """The groups, once each edge lies in a bucket of one number."""
    if not len(buckets.rows):
        return Ranges(np.zeros(0), [Quantiles.name_of(1, math.inf)])
    firsts = _first_buckets(buckets, shares)
    least = [*buckets.least.tolist(), math.inf]
    names = []
    for rank, stop in enumerate([*firsts, len(buckets.rows)], 1):
        edge = _short_edge(buckets.greatest.item(stop - 1), least[stop])
        names.append(Quantiles.name_of(rank, edge))
    return Ranges(buckets.least[firsts], names)


def with_quantiles(schema: Schema, raw: RawRows, limits: Limits) -> Schema:
    """The schema with the ranges of all its quantiles. They share their passes.

    Faults in the rows are left for the first pass to report.
    """
    # Before any pass, one bucket holds every finite number.
    unseen = _Buckets(np.array([-_LARGEST]), np.array([_LARGEST]), np.array([math.inf]))
    first_look = _closer_look(unseen, 0, limits.quantile_buckets)
    looks = dict.fromkeys(schema.quantiles_wanted, first_look)
    decided = dict.fromkeys(looks, unseen[np.zeros(1, bool)])
    ranges = {}
    while looks:
        found = raw.map_reduce(partial(_count_batch, schema, looks), partial(_add, looks))
        next_looks = {}
        for wanted, look in looks.items():
            buckets = decided[wanted].beside(found[wanted])
            is_undecided = _undecided(buckets, wanted.shares)
            decided[wanted] = buckets[~is_undecided]
            if is_undecided.any():
                next_looks[wanted] = _closer_look(
                    buckets[is_undecided], look.bits, limits.quantile_buckets
                )
            else:
                ranges[wanted] = _ranges(buckets, wanted.shares)
        looks = next_looks
    return replace(schema, quantiles=ranges)
