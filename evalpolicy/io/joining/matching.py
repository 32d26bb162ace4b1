"""Where each id of one file is in another.

A hash join of millions of texts spends its time waiting for memory. Sorting their hashes is several
times quicker. Hashes only suggest matches: the ids themselves are always compared.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from evalpolicy.arrays import Ints
from evalpolicy.execution.executor import in_order

_NOWHERE = -1
_FEWEST_TO_SORT = 2**14
_MOST_TIMES_AS_MANY = 4


class _SortedHashes(NamedTuple):
    """The hashes of some ids in ascending order, and the position of the id that each is of."""

    hashes: Ints
    positions: Ints


def _sorted_hashes(ids: pl.Series, position_bits: int) -> _SortedHashes:
    # Each hash gives up its last bits to its position, which a plain sort then carries along.
    position_mask = 2**position_bits - 1
    keys = ids.hash().to_numpy().view(np.int64) & ~position_mask
    keys |= np.arange(len(keys))
    keys.sort()
    positions = keys & position_mask
    keys >>= position_bits
    return _SortedHashes(keys, positions)


def _likely_positions(ids: pl.Series, others: pl.Series) -> Ints:
    """For each id, the position of the first of the others with its hash, or else of any other."""
    position_bits = max(len(ids), len(others)).bit_length()
    ours, theirs = in_order(partial(_sorted_hashes, each, position_bits) for each in (ids, others))
    ranks = theirs.hashes.searchsorted(ours.hashes)
    positions = np.empty(len(ids), np.int64)
    positions[ours.positions] = theirs.positions.take(ranks, mode="clip")
    return positions


def _joined_positions(ids: pl.Series, others: pl.Series, other_positions: Ints) -> Ints:
    """For each id, the position that is given for the other that equals it, or `_NOWHERE`."""
    ours = pl.LazyFrame({"id": ids}).with_row_index("ours")
    theirs = pl.LazyFrame({"id": others, "theirs": other_positions})
    pairs = ours.join(theirs, on="id").select("ours", "theirs").collect()
    positions = np.full(len(ids), _NOWHERE)
    positions[pairs["ours"].to_numpy()] = pairs["theirs"].to_numpy()
    return positions


def _positions_by_hashes(ids: pl.Series, others: pl.Series) -> Ints:
    positions = _likely_positions(ids, others)
    is_found = others.rechunk().gather(positions).eq_missing(ids).to_numpy()
    if is_found.all():
        return positions
    # What is left has no match, or shares its hash with a different id.
    is_taken = np.zeros(len(others), bool)
    is_taken[positions[is_found]] = True
    free = np.flatnonzero(~is_taken)
    positions[~is_found] = _joined_positions(ids.filter(~is_found), others.gather(free), free)
    return positions


def _is_worth_sorting(*counts: int) -> bool:
    """A join is quick where either side is small, and sorting gains only on ids that have a match."""
    return min(counts) >= max(_FEWEST_TO_SORT, max(counts) // _MOST_TIMES_AS_MANY)


def matching_positions(ids: pl.Series, others: pl.Series) -> pl.Series:
    """Each id's position among the others, or null. The others are distinct, and none is null."""
    if _is_worth_sorting(len(ids), len(others)):
        positions = _positions_by_hashes(ids, others)
    else:
        positions = _joined_positions(ids, others, np.arange(len(others)))
    is_absent = positions == _NOWHERE
    if is_absent.any():
        return pl.Series(positions).set(pl.Series(is_absent), None)
    return pl.Series(positions)
