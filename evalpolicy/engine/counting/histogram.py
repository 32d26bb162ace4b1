"""Sums by integer key, kept only for the keys that occur.

Those of batches add up to that of the data.
"""

from collections.abc import Iterable

import numpy as np

from evalpolicy.arrays import Floats, Ints, count_up_to, distinct, run_lengths, run_starts
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.frozen import frozen

_ALWAYS_DENSE = 2**16


@frozen
class KeyedSums:
    """Some keys in ascending order, and each sum for each key."""

    keys: Ints
    sums: dict[Sum, Floats]


def sum_sorted(keys: Ints, values: dict[Sum, Floats]) -> KeyedSums:
    """Sum the values of rows whose keys are in ascending order.

    Without `Sum.ROWS` among them, the rows are counted.
    """
    starts = run_starts(keys)
    sums = {name: np.add.reduceat(column, starts) for name, column in values.items()}
    if Sum.ROWS not in sums:
        sums[Sum.ROWS] = run_lengths(starts, len(keys))
    return KeyedSums(keys[starts], sums)


def _sum_densely(keys: Ints, values: dict[Sum, Floats], key_count: int) -> KeyedSums:
    if keys.dtype == np.int8 and key_count <= 8:
        # `bincount` would first copy the keys into 64 bits.
        rows = np.array([np.count_nonzero(keys == key) for key in range(key_count)])
    else:
        rows = np.bincount(keys, minlength=key_count)
    found = rows.nonzero()[0]
    sums = {Sum.ROWS: rows[found].astype(np.float64)}
    for name, column in values.items():
        sums[name] = np.bincount(keys, column, key_count)[found].astype(np.float64)
    return KeyedSums(found, sums)


def sum_unsorted(keys: Ints, values: dict[Sum, Floats], key_count: int) -> KeyedSums:
    """The same for rows in any order, whose keys are below `key_count`."""
    if key_count <= max(len(keys), _ALWAYS_DENSE):
        return _sum_densely(keys, values, key_count)
    if not values:
        return sum_sorted(np.sort(keys), {})
    order = np.argsort(keys, kind="stable")
    return sum_sorted(keys[order], {name: column[order] for name, column in values.items()})


@frozen
class SparseHistogram:
    """Sums by key, in parts that are not yet added up. A key may occur in several parts."""

    parts: tuple[KeyedSums, ...] = ()

    @property
    def entries(self) -> int:
        """How many keys its parts hold together."""
        return sum(len(part.keys) for part in self.parts)

    def to_dense(self, positions: Iterable[Ints], size: int) -> dict[Sum, Floats]:
        """Each sum as one array. `positions` says for each part where its keys go."""
        totals: dict[Sum, Floats] = {}
        for part, places in zip(self.parts, positions, strict=True):
            for name, sums in part.sums.items():
                if name not in totals:
                    totals[name] = np.zeros(size)
                np.add.at(totals[name], places, sums)
        return totals

    def plus(self, other: "SparseHistogram", pending_entries: int) -> "SparseHistogram":
        """The sum of two.

        Parts wait until they outgrow the first and `pending_entries`, so adding stays linear.
        """
        total = SparseHistogram(self.parts + other.parts)
        if len(total.parts) < 2:
            return total
        first, second, *others = total.parts
        if not others and np.array_equal(first.keys, second.keys):
            sums = {name: column + second.sums[name] for name, column in first.sums.items()}
            return SparseHistogram((KeyedSums(first.keys, sums),))
        if total.entries - len(first.keys) < max(len(first.keys), pending_entries):
            return total
        return SparseHistogram((total.merged(),))

    def merged(self) -> KeyedSums:
        """Its parts added up. It must have some."""
        if len(self.parts) == 1:
            return self.parts[0]
        keys = distinct([part.keys for part in self.parts])
        positions = [
            count_up_to(keys, part.keys.astype(keys.dtype, copy=False)) - 1 for part in self.parts
        ]
        return KeyedSums(keys, self.to_dense(positions, len(keys)))
