"""The index of a confusion table, and sums and extremes across its groups that never lay out groups
× candidates.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalpolicy.arrays import Bools, Floats, Ints, concatenated_ranges, count_up_to
from evalpolicy.frozen import frozen

_CANDIDATES_A_GROUP = 16
"""A block of candidates has so many for each group, so that groups × blocks stays small."""


@frozen
class TableIndex:
    """The group and the candidate of each entry of a table, sorted by both.

    A group has an entry for candidate 0, and after that needs one only where its counts change. An
    entry holds until the group's next.
    """

    group: Ints
    candidate: Ints
    group_count: int
    candidate_count: int

    @staticmethod
    def dense(group_count: int, candidate_count: int = 1) -> "TableIndex":
        """An entry for every group and candidate."""
        candidates = np.arange(candidate_count, dtype=np.int32)
        if group_count == 1:
            return TableIndex(np.zeros(candidate_count, np.int8), candidates, 1, candidate_count)
        groups = np.arange(group_count, dtype=np.int32).repeat(candidate_count)
        return TableIndex(groups, np.tile(candidates, group_count), group_count, candidate_count)

    @staticmethod
    def stacked(indexes: Sequence["TableIndex"]) -> "TableIndex":
        """The groups of some indexes, one after another. Each has as many groups as the others."""
        group_count = indexes[0].group_count
        groups = np.concatenate([index.group for index in indexes], dtype=np.int32)
        first_groups = np.arange(len(indexes), dtype=np.int32) * group_count
        groups += first_groups.repeat(list(map(len, indexes)))
        candidates = np.concatenate([index.candidate for index in indexes])
        candidate_count = max(index.candidate_count for index in indexes)
        return TableIndex(groups, candidates, len(indexes) * group_count, candidate_count)

    def __len__(self) -> int:
        return len(self.group)

    @property
    def is_dense(self) -> bool:
        """Whether every group has an entry for every candidate."""
        return len(self) == self.group_count * self.candidate_count

    @cached_property
    def starts(self) -> Ints:
        """Each group's first entry."""
        return np.flatnonzero(self.candidate == 0)

    def _keys(self, group: Ints, candidate: Ints | int) -> Ints:
        return group.astype(np.int64) * self.candidate_count + candidate

    def entries(self, group: Ints, candidate: Ints | int) -> Ints:
        """The entry that holds for each of some groups and candidates."""
        keys = self._keys(group, candidate)
        if self.is_dense:
            return keys
        return count_up_to(self._keys(self.group, self.candidate), keys) - 1

    def entries_at(self, candidate: int) -> Ints | slice:
        """Each group's entry for one candidate. Like a list's index, it may count from the end."""
        candidate %= self.candidate_count
        if self.is_dense:
            return slice(candidate, None, self.candidate_count)
        return self.entries(np.arange(self.group_count), candidate)

    def running_sums(
        self, values: Floats, *, whole_numbers: bool = False, overwrite: bool = False
    ) -> tuple[Floats, Floats]:
        """Within each group: the sum up to and with each entry, and the sum after it.

        With `overwrite`, the first takes the place of `values`.
        """
        up_to = values.astype(np.float64, copy=not overwrite)
        if whole_numbers:
            return self._running_counts(up_to)
        # Each is summed from its own end, since a total minus a running sum leaves 1e-10 where 0 is
        # meant.
        after = np.zeros(len(values))
        starts = self.starts.tolist()
        for start, end in zip(starts, [*starts[1:], len(values)], strict=True):
            values[start + 1 : end][::-1].cumsum(out=after[start : end - 1][::-1])
            values[start:end].cumsum(out=up_to[start:end])
        return up_to, after

    def _running_counts(self, counts: Floats) -> tuple[Floats, Floats]:
        """The same for whole numbers, which it overwrites."""
        if self.is_dense:
            running = counts.reshape(self.group_count, -1)
            running.cumsum(axis=1, out=running)
            return running.ravel(), (running[:, -1:] - running).ravel()
        firsts = counts[self.starts]
        running = counts.cumsum(out=counts)
        lengths = np.diff(self.starts, append=len(counts))
        before_group = running[self.starts] - firsts
        after = np.append(before_group[1:], running[-1]).repeat(lengths)
        after -= running
        running -= before_group.repeat(lengths)
        return running, after

    def by_candidate(self, values: NDArray[Any]) -> NDArray[Any]:
        """The value at each candidate, in an index of one group."""
        if self.is_dense:
            return values
        return values.repeat(np.diff(self.candidate, append=self.candidate_count))

    def any_group(self, flags: Bools) -> Bools:
        """Whether any group is flagged at each candidate."""
        if self.is_dense:
            return np.asarray(flags.reshape(self.group_count, -1).any(axis=0))
        if not flags.any():
            return np.zeros(self.candidate_count, bool)
        # Note where each group's flag goes on and off, and take a running sum.
        change = np.diff(flags.view(np.int8), prepend=np.int8(0))
        change[self.starts] = flags[self.starts]
        changed = change.nonzero()[0]
        return (
            np.bincount(self.candidate[changed], change[changed], self.candidate_count).cumsum() > 0
        )

    def least_of_groups(self, values: Floats) -> Floats:
        """The least value of any group at each candidate, passing over NaN. It is NaN where no
        group has one.
        """
        if self.is_dense:
            return np.asarray(np.fmin.reduce(values.reshape(self.group_count, -1), axis=0))
        # In each block of candidates, the least is never above any group's highest value. Only the
        # groups that dip under that ceiling need a closer look, and they are usually few.
        edges, first, last = self._blocks
        highest = np.maximum(np.maximum.reduceat(values, first), values[last])
        lowest = np.fmin(np.fmin.reduceat(values, first), values[last])
        ceilings = np.fmin.reduce(highest.reshape(self.group_count, -1), axis=0, initial=math.inf)
        dips = (lowest.reshape(self.group_count, -1) < ceilings).ravel()
        entries = concatenated_ranges(first[dips], last[dips] + 1)
        entries = entries[~np.isnan(values[entries])]
        least = _least_over_ranges(
            np.concatenate([edges[:-1], self.candidate[entries]]),
            np.concatenate([edges[1:], self._stops(entries)]),
            np.concatenate([ceilings, values[entries]]),
            self.candidate_count,
        )
        least[least == math.inf] = math.nan
        return least

    def greatest_of_groups(self, values: Floats) -> Floats:
        """The greatest, likewise."""
        return -self.least_of_groups(-values)

    @cached_property
    def _blocks(self) -> tuple[Ints, Ints, Ints]:
        """The edges of some blocks of candidates, and each group's first and last entry in each."""
        length = _CANDIDATES_A_GROUP * self.group_count
        edges = np.append(np.arange(0, self.candidate_count, length), self.candidate_count)
        ends = np.column_stack([edges[:-1], edges[1:] - 1]).ravel()
        groups = np.arange(self.group_count).repeat(len(ends))
        entries = self.entries(groups, np.tile(ends, self.group_count))
        return edges, entries[::2], entries[1::2]

    def _stops(self, entries: Ints) -> Ints:
        """The first candidate at which each of some entries no longer holds."""
        following = self.candidate.take(entries + 1, mode="wrap")
        return np.where(following == 0, self.candidate_count, following)


def _least_over_ranges(starts: Ints, stops: Ints, values: Floats, size: int) -> Floats:
    """At each position, the least value of the ranges that cover it. One at least must.

    It is a sparse table, run backwards, over the stretches between the ends of the ranges.

    Two spans of one power-of-two length cover any range. From the longest down, each span passes
    its least value on to its two halves.
    """
    is_end = np.zeros(size + 1, bool)
    is_end[starts] = True
    is_end[stops] = True
    ends = is_end.nonzero()[0]
    stretch_at = np.empty(size + 1, np.int32)
    stretch_at[ends] = np.arange(len(ends))
    starts = stretch_at[starts]
    stops = stretch_at[stops]

    powers = (np.frexp(stops - starts)[1] - 1).astype(np.uint8)
    order = np.argsort(powers, kind="stable")
    edges = np.searchsorted(powers[order], np.arange(powers.max() + 2, dtype=np.uint8))
    least = np.full(len(ends) - 1, math.inf)
    for power in range(int(powers.max()), -1, -1):
        length = 2**power
        least[length:] = np.minimum(least[length:], least[:-length])
        ranges = order[edges[power] : edges[power + 1]]
        np.minimum.at(least, starts[ranges], values[ranges])
        np.minimum.at(least, stops[ranges] - length, values[ranges])
    return least.repeat(np.diff(ends))
