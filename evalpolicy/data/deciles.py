"""The exact deciles of the scores in each group, or all the scores where they are few.

It is a radix selection, in bounded memory. A pass counts the rows in buckets, by some bits of their
scores. The next looks only into the buckets that hold a wanted row, by further bits. Once few
scores are left in those, they are gathered.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from operator import add

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints, Scores, run_starts
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.groups import Groups
from evalpolicy.data.scored_rows import ScoredRows
from evalpolicy.frozen import frozen
from evalpolicy.io.numbers import widen_array
from evalpolicy.policy.task import Model

FEW_SCORES = 20
_TENTHS = np.arange(1, 10)
_MOST_BITS_A_PASS = 15
_FEWEST_BITS_A_PASS = 3
_MOST_GATHERED = 2**16
"""With more distinct scores than this, another pass is quicker than putting them in order."""
_ALL_BUT_THE_SIGN = np.iinfo(np.int64).max


def _keys_of(scores: Scores, *, are_positive: bool = False) -> Ints:
    """Integers that are in the order of some floats."""
    bits = scores.astype(np.float64, copy=False).view(np.int64)
    if are_positive:
        return bits
    return np.asarray(bits ^ ((bits >> 63) & _ALL_BUT_THE_SIGN))


@frozen
class _Split:
    """How one pass splits each open range of scores into buckets: by some bits of their keys.

    A group's whole range is the first that is open.
    """

    least_key: int
    shift: int
    bits: int
    range_count: int
    is_first: bool
    """Whether no key has any higher bits."""

    @property
    def bucket_count(self) -> int:
        return self.range_count << self.bits

    def buckets_of(self, scores: Scores, ranges: Ints | None) -> Ints:
        """Each row's bucket, given its range. Buckets are in the order of groups, then of scores."""
        buckets = _keys_of(scores, are_positive=self.least_key >= 0) - self.least_key
        # The difference may need all 64 bits.
        unsigned = buckets.view(np.uint64)
        unsigned >>= self.shift
        if not self.is_first:
            unsigned &= 2**self.bits - 1
        if ranges is not None:
            buckets += ranges << self.bits
        return buckets


@frozen
class _Narrowing:
    """A split, and which of its buckets are the ranges of the next."""

    split: _Split
    is_open: Bools
    range_of_bucket: Ints


def _open_rows(
    groups: Groups, narrowings: Sequence[_Narrowing], batch: Batch, *, at_once: int = 0
) -> Iterator[ScoredRows]:
    """A batch's rows that lie in the open ranges, with the number of its range as each one's group."""
    for rows in ScoredRows.of(batch, groups, sizes=batch.count).pieces(at_once):
        for narrowing in narrowings:
            buckets = narrowing.split.buckets_of(rows.scores, rows.groups)
            inside = np.flatnonzero(narrowing.is_open.take(buckets))
            rows = rows.take(inside).in_groups(narrowing.range_of_bucket[buckets[inside]])
        yield rows


def _count_buckets(
    groups: Groups, narrowings: Sequence[_Narrowing], split: _Split, batch: Batch
) -> Floats:
    counts = np.zeros(split.bucket_count)
    for rows in _open_rows(groups, narrowings, batch, at_once=split.bucket_count):
        counts += np.bincount(split.buckets_of(rows.scores, rows.groups), rows.sizes, len(counts))
    return counts


def _gather(groups: Groups, narrowings: Sequence[_Narrowing], batch: Batch) -> list[ScoredRows]:
    return [ScoredRows.joined(list(_open_rows(groups, narrowings, batch))).tallied()]


def _add_tallies(
    first: list[ScoredRows], second: list[ScoredRows], *, most: int
) -> list[ScoredRows]:
    """They wait to be added up until they take too much room."""
    tallies = first + second
    if sum(len(tally.scores) for tally in tallies) > 2 * most:
        return [ScoredRows.joined(tallies).tallied()]
    return tallies


class _Selection:
    """The rows that are wanted, and the ranges of scores that are still open."""

    def __init__(self, group_count: int) -> None:
        self._group_count = group_count
        self.group_of_range: Ints = np.arange(group_count)
        self._may_be_few = np.ones(group_count, bool)
        self._group_rows: Ints = np.zeros(0, np.int64)
        self._positions: Ints = np.zeros(0, np.int64)
        """Those of the rows on both sides of each decile, among the open ranges' rows in order."""

    def _place_deciles(self, group_of_bucket: Ints, rows: Floats) -> None:
        """Work out each group's rows and the wanted ones, if this is the first count."""
        if len(self._group_rows):
            return
        self._group_rows = np.bincount(group_of_bucket, rows, self._group_count).astype(int)
        sizes = self._group_rows[self._group_rows > 0, None]
        firsts = sizes.cumsum()[:, None] - sizes
        below = (sizes - 1) * _TENTHS // 10
        above = np.minimum(below + 1, sizes - 1)
        self._positions = np.stack([firsts + below, firsts + above], axis=-1)

    def narrow(self, split: _Split, rows: Floats) -> _Narrowing:
        """Keep open the buckets with a wanted row, and all those of a group that may have few."""
        group_of_bucket = self.group_of_range.repeat(2**split.bits)
        self._place_deciles(group_of_bucket, rows)
        occupied = np.bincount(group_of_bucket[rows > 0], minlength=self._group_count)
        # 0 and -0 are one score with two keys.
        self._may_be_few &= occupied <= FEW_SCORES + 1
        wanted = rows.cumsum().searchsorted(self._positions, side="right")
        is_open = (rows > 0) & self._may_be_few[group_of_bucket]
        is_open[wanted] = True
        self._positions -= np.where(is_open, 0, rows).cumsum().astype(np.int64)[wanted]
        self.group_of_range = group_of_bucket[is_open]
        return _Narrowing(split, is_open, is_open.cumsum() - 1)

    def edges(self, tally: ScoredRows, sign: int) -> list[Floats]:
        """Each group's edges, from the distinct scores in the open ranges."""
        assert tally.groups is not None and tally.sizes is not None
        tally = tally.in_groups(self.group_of_range[tally.groups]).tallied()
        assert tally.groups is not None and tally.sizes is not None
        self._place_deciles(tally.groups, tally.sizes)
        group_rows = self._group_rows
        wanted = tally.sizes.cumsum().searchsorted(self._positions, side="right")
        neighbours = sign * widen_array(tally.scores[wanted])
        starts = run_starts(tally.groups)
        stops = [*starts[1:], len(tally.groups)]

        edges = [np.zeros(0) for _ in range(self._group_count)]
        for number, group in enumerate(np.flatnonzero(group_rows).tolist()):
            scores = tally.scores[starts[number] : stops[number]]
            if self._may_be_few[group] and len(scores) <= FEW_SCORES:
                edges[group] = np.sort(sign * widen_array(scores))[:-1]
            else:
                edges[group] = _interpolated(neighbours[number], int(group_rows[group]))
        return edges


def _interpolated(neighbours: Floats, rows: int) -> Floats:
    """The distinct deciles, from the two scores around each, as `numpy.quantile` defines them.

    The arithmetic is on decimals, so that the score 0.15 is at the edge halfway from 0.1 to 0.2.
    """
    deciles = []
    for tenth, pair in enumerate(neighbours.tolist(), 1):
        below, above = (Fraction(repr(score)) for score in pair)
        deciles.append(float(below + (above - below) * Fraction((rows - 1) * tenth % 10, 10)))
    return np.unique(deciles)


def _likely_distinct_scores(dataset: Dataset) -> int:
    """An estimate from the sample. A score that it has once stands for all the rows up to the next."""
    sample = np.concatenate(dataset.profile.scores[Model.JUDGED].samples)
    _, counts = np.unique(sample, return_counts=True)
    return len(counts) + int(np.count_nonzero(counts == 1)) * dataset.limits.sample_stride


def bin_edges(dataset: Dataset, groups: Groups) -> list[Floats]:
    """For each group, the upper edge of every bin but the last, as the data states its scores.

    They are its deciles, or its distinct scores if it has at most `FEW_SCORES`. Rows go by their
    counts, and not by their weights.
    """
    scale = dataset.scales[Model.JUDGED]
    room = dataset.limits.quantile_buckets
    lowest, highest = _keys_of(np.array([scale.lowest, scale.highest])).tolist()
    # The margins take in both 0 and -0.
    least_key = lowest - 1
    shift = (highest + 1 - least_key).bit_length()

    selection = _Selection(groups.count)
    narrowings: list[_Narrowing] = []
    open_scores = float(min(dataset.stored_rows, groups.count * _likely_distinct_scores(dataset)))
    while shift and open_scores > min(room, _MOST_GATHERED):
        range_count = len(selection.group_of_range)
        bits = max((room // range_count).bit_length() - 1, _FEWEST_BITS_A_PASS)
        bits = min(bits, _MOST_BITS_A_PASS, shift)
        shift -= bits
        split = _Split(
            least_key, shift=shift, bits=bits, range_count=range_count, is_first=not narrowings
        )
        rows = dataset.map_reduce(partial(_count_buckets, groups, narrowings, split), add)
        narrowings.append(selection.narrow(split, rows))
        open_scores = min(open_scores, rows[narrowings[-1].is_open].sum())
    tallies = dataset.map_reduce(
        partial(_gather, groups, narrowings), partial(_add_tallies, most=room)
    )
    return selection.edges(ScoredRows.joined(tallies), scale.sign)
