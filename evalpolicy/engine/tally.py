"""Rows to sums by group and cut. Tallies of batches add up to the tally of the data.

With K cuts, a row's step is the first of them, counted from the highest as 1, that flags it, and K + 1 if none does.
Its key is `(group * (K + 2) + step) * 2`, plus 1 if its score is exactly that cut.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalpolicy.compare import Floats, Ints

Scores: TypeAlias = NDArray[np.floating[Any]]
"""32-bit scores stay 32-bit."""

_FEW_CUTS = 2
_UNSORTED_CUTS = 1024
_PILE_ENTRIES = 2**22


@dataclass(frozen=True)
class Piece:
    keys: Ints
    """Distinct and ascending."""
    sums: dict[str, Floats]

    @property
    def is_dense(self) -> bool:
        return bool(self.keys[-1] == len(self.keys) - 1)


Pile: TypeAlias = tuple[Piece, ...]


def run_starts(ordered: NDArray[Any]) -> Ints:
    is_new = np.empty(len(ordered), bool)
    is_new[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return np.flatnonzero(is_new)


def distinct(pieces: list[NDArray[Any]]) -> NDArray[Any]:
    values = np.concatenate(pieces)
    values.sort()
    starts = run_starts(values)
    return values if len(starts) == len(values) else values[starts]


def count_up_to(ordered: NDArray[Any], values: NDArray[Any]) -> Ints:
    """How many of `ordered` are at most each value. Polars merges where the values are sorted, which NumPy does not."""
    if len(values) < _UNSORTED_CUTS or not len(ordered):
        return np.searchsorted(ordered, values, side="right")
    return np.asarray(pl.Series(ordered).search_sorted(pl.Series(values), side="right").to_numpy().view(np.int32))


def slots(cuts: Scores, scores: Scores) -> Ints:
    """Each score's key in group 0."""
    if len(cuts) <= _FEW_CUTS:
        keys: Ints = np.full(len(scores), 2 * len(cuts) + 2, np.int8)
        for cut in cuts:
            keys -= (scores >= cut).view(np.int8)
            keys -= (scores > cut).view(np.int8)
        # So far each cut took 2 from a score above it and 1 from a tied one, which lands on the tied key.
        return keys
    below = count_up_to(cuts, scores)
    keys = (len(cuts) + 1 - below) * 2
    keys += cuts.take(below - 1) == scores
    return keys


def _order(keys: Ints) -> Ints:
    """The order of the keys' high bits. Sorting keys with their index packed in is twice as fast as argsort."""
    bits = max(len(keys) - 1, 1).bit_length()
    packed = keys & ~np.int64(2**bits - 1)
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= 2**bits - 1
    return packed


def _score_order(scores: Scores) -> Ints:
    bits = scores.astype(np.float64, copy=False).view(np.int64)
    return _order(bits ^ ((bits >> 63) & np.int64(2**63 - 1)))


def _sum_runs(keys: Ints, masses: dict[str, Floats]) -> Piece:
    starts = run_starts(keys)
    sums = {name: np.add.reduceat(mass, starts) for name, mass in masses.items()}
    if "n" not in sums:
        sums["n"] = np.diff(starts, append=len(keys)).astype(np.float64)
    return Piece(keys[starts], sums)


def _sum_directly(keys: Ints, masses: dict[str, Floats], size: int) -> Piece:
    if keys.dtype == np.int8:
        rows = np.array([np.count_nonzero(keys == key) for key in range(size)])
    else:
        rows = np.bincount(keys, minlength=size)
    found = np.flatnonzero(rows)
    sums = {"n": rows} | {name: np.bincount(keys, mass, size) for name, mass in masses.items()}
    return Piece(found, {name: total[found].astype(np.float64) for name, total in sums.items()})


def _count_between(cuts: Scores, ordered: Scores) -> Piece:
    """With fewer cuts than rows, looking the cuts up in the rows is the shorter way round."""
    upto = count_up_to(ordered, cuts)
    edges = np.repeat(upto, 2)
    tied = np.flatnonzero(ordered.take(upto - 1) == cuts)
    edges[2 * tied] = np.searchsorted(ordered, cuts[tied])
    # From the lowest key's end: the two keys of step 0 are empty, and so is the tied key below every cut.
    counts = np.diff(np.concatenate([[0, 0], edges, [len(ordered)] * 3]))[::-1]
    return Piece(np.arange(len(counts), dtype=np.int32), {"n": counts.astype(np.float64)})


def tally(cuts: Scores, scores: Scores, groups: Ints | None, group_count: int, masses: dict[str, Floats]) -> Pile:
    """Sum each mass by key. Without a mass named `n`, it counts the rows."""
    if not len(scores):
        return ()
    width = 2 * (len(cuts) + 2)
    if len(cuts) <= _FEW_CUTS or (len(cuts) <= _UNSORTED_CUTS and (masses or groups is not None)):
        keys = slots(cuts, scores)
        keys = keys if groups is None else groups.astype(np.int64) * width + keys
        if group_count * width <= max(len(keys), 2**16):
            return (_sum_directly(keys, masses, group_count * width),)
    elif not masses and groups is None:
        ordered = np.sort(scores)
        return (
            _count_between(cuts, ordered) if 2 * len(cuts) < len(scores) else _sum_runs(slots(cuts, ordered)[::-1], {}),
        )
    else:
        # Looking scores up in nearly sorted order stays in the cache.
        order = _score_order(scores)
        keys, masses = slots(cuts, scores[order]), {name: mass[order] for name, mass in masses.items()}
        keys = keys if groups is None else groups[order].astype(np.int64) * width + keys
        if groups is None and (keys[1:] <= keys[:-1]).all():
            return (_sum_runs(keys[::-1], {name: mass[::-1] for name, mass in masses.items()}),)
    if not masses:
        return (_sum_runs(np.sort(keys.astype(np.int32) if group_count * width < 2**31 else keys), {}),)
    order = np.argsort(keys, kind="stable")
    return (_sum_runs(keys[order], {name: mass[order] for name, mass in masses.items()}),)


def spread_out(pile: Pile, positions: list[Ints], size: int) -> dict[str, Floats]:
    """Add up a pile's sums, each piece at its own positions."""
    totals = {name: np.zeros(size) for name in pile[0].sums} if pile else {}
    for piece, at in zip(pile, positions, strict=True):
        for name, sums in piece.sums.items():
            np.add.at(totals[name], at, sums)
    return totals


def add_piles(a: Pile, b: Pile) -> Pile:
    """Pieces are only stacked until they take twice the room of their sum, so adding stays linear."""
    if len(a) == len(b) == 1 and a[0].is_dense and b[0].is_dense and len(a[0].keys) == len(b[0].keys):
        return (Piece(a[0].keys, {name: sums + b[0].sums[name] for name, sums in a[0].sums.items()}),)
    pile = a + b
    if not pile or sum(len(piece.keys) for piece in pile[1:]) < max(len(pile[0].keys), _PILE_ENTRIES):
        return pile
    keys = distinct([piece.keys for piece in pile])
    positions = [count_up_to(keys, piece.keys.astype(keys.dtype, copy=False)) - 1 for piece in pile]
    return (Piece(keys, spread_out(pile, positions, len(keys))),)
