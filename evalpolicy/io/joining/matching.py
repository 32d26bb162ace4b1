"""Whether the ids of one file are distinct, and where each id of another is among them.

A hash join of millions of texts spends its time waiting for memory. Sorting their hashes is several
times quicker. Hashes only suggest matches: the ids themselves are always compared.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Ints
from evalpolicy.execution.executor import in_order

T = TypeVar("T")

_NOWHERE = -1
_BLOCK_IDS = 2**18
_FEWEST_TO_SORT = 2**14
_MOST_TIMES_AS_MANY = 4
_KEY = np.dtype([("position", "<u4"), ("hash", "<u4")])
"""Read as one integer, it sorts by the hash and carries the position along."""


def _by_blocks(work: Callable[[slice], T], count: int) -> list[T]:
    """Work through so many ids a block at a time, which shares out the work and saves memory."""
    blocks = (slice(at, min(at + _BLOCK_IDS, count)) for at in range(0, count, _BLOCK_IDS))
    return list(in_order(partial(work, block) for block in blocks))


class _SortedHashes:
    """The hashes of some ids in ascending order, and the position of the id that each is of."""

    def __init__(self, ids: pl.Series) -> None:
        keys = np.empty(len(ids), _KEY)
        self.hashes = keys["hash"]
        self.positions = keys["position"]
        self._integers = keys.view("<u8")
        _by_blocks(partial(self._fill, ids), len(ids))
        self._integers.sort()

    def _fill(self, ids: pl.Series, block: slice) -> None:
        self._integers[block] = ids[block].hash().to_numpy()
        self.positions[block] = np.arange(block.start, block.stop, dtype=np.uint32)

    def positions_with_a_shared_hash(self) -> Ints:
        """Those of the ids that have the hash of another."""
        ranks = np.flatnonzero(self.hashes[1:] == self.hashes[:-1])
        return self.positions[np.union1d(ranks, ranks + 1)].astype(np.int64)

    def positions_of(self, hashes: Ints, *, likely_ranks: slice) -> Ints:
        """For each hash, the position of an id that has it, or else of any id."""
        # Where two files have the same ids, each hash has one rank in both, and needs no search.
        if np.array_equal(self.hashes[likely_ranks], hashes):
            return self.positions[likely_ranks]
        ranks = self._integers.searchsorted(hashes.astype(np.uint64) << 32)
        return self.positions[np.minimum(ranks, len(self.positions) - 1)]


def _joined_positions(ids: pl.Series, others: pl.Series, other_positions: Ints) -> Ints:
    """For each id, the position that is given for the other that equals it, or `_NOWHERE`."""
    ours = pl.LazyFrame({"id": ids}).with_row_index("ours")
    theirs = pl.LazyFrame({"id": others, "theirs": other_positions})
    pairs = ours.join(theirs, on="id").select("ours", "theirs").collect()
    positions = np.full(len(ids), _NOWHERE)
    positions[pairs["ours"].to_numpy()] = pairs["theirs"].to_numpy()
    return positions


def _is_worth_sorting(*counts: int) -> bool:
    """A join is quick where either side is small, and sorting gains only on ids that have a match."""
    return min(counts) >= max(_FEWEST_TO_SORT, max(counts) // _MOST_TIMES_AS_MANY)


class IdIndex:
    """The ids of one input, ready to be looked up."""

    def __init__(self, ids: pl.Series) -> None:
        self._ids = ids.rechunk()
        self._sorted = _SortedHashes(self._ids)
        self._suspects = self._sorted.positions_with_a_shared_hash()

    @property
    def is_unique(self) -> bool:
        """Whether no id is null, or there twice."""
        return not self._ids.has_nulls() and self._ids.gather(self._suspects).is_unique().all()

    def _likely_positions(self, ids: pl.Series) -> Ints:
        """For each id, the position of one with its hash, or else of any."""
        wanted = _SortedHashes(ids)
        positions = np.empty(len(ids), np.int64)

        def look_up(block: slice) -> None:
            found = self._sorted.positions_of(wanted.hashes[block], likely_ranks=block)
            positions[wanted.positions[block]] = found

        _by_blocks(look_up, len(ids))
        return positions

    def _positions_by_hashes(self, ids: pl.Series) -> Ints:
        positions = self._likely_positions(ids)

        def is_wrong(block: slice) -> Bools:
            return self._ids.gather(positions[block]).ne_missing(ids[block]).to_numpy()

        is_left = np.concatenate(_by_blocks(is_wrong, len(ids)))
        # What is left has no match, or one that shares its hash with another id here.
        suspects = self._ids.gather(self._suspects)
        positions[is_left] = _joined_positions(ids.filter(is_left), suspects, self._suspects)
        return positions

    def positions_of(self, ids: pl.Series) -> pl.Series:
        """Each id's position in the index, or null. The index must be unique."""
        if _is_worth_sorting(len(ids), len(self._ids)):
            positions = self._positions_by_hashes(ids)
        else:
            positions = _joined_positions(ids, self._ids, np.arange(len(self._ids)))
        is_absent = positions == _NOWHERE
        if is_absent.any():
            return pl.Series(positions).set(pl.Series(is_absent), None)
        return pl.Series(positions)
