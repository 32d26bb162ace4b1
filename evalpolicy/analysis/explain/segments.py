"""The search for the segments in which one kind of error is commonest.

Every condition, and every pair of conditions, is ranked by its likelihood ratio. The best of each is
tested exactly, at an error rate that is divided among all that were tried. The rows of a segment
that passes are taken out, and the search is repeated.
"""

import heapq
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from evalpolicy.analysis.explain.coded import CodedBatches, CodedRows
from evalpolicy.analysis.explain.features import Feature, NumberFeature, Run
from evalpolicy.analysis.explain.tallies import can_be_tried, odds_ratio, strengths, sum_runs, tally
from evalpolicy.arrays import Bools, Floats, smallest_int_type
from evalpolicy.explained import ErrorKind
from evalpolicy.frozen import frozen
from evalpolicy.policy.task import Class
from evalpolicy.stats.stratified import log_p_value

MOST_SEGMENTS = 3
MOST_PAIRED = 20
LEAST_ODDS_RATIO = 1.5
"""In millions of rows, far smaller differences are significant, and they are no lead."""
_MOST_PAIRED_BINS = 250_000

Tallies: TypeAlias = Mapping[tuple[int, ...], Floats]
"""By the number of a feature, which is its position among them, or by those of two."""


@frozen
class SegmentCandidate:
    """One condition or two, with how strongly the rows favour them."""

    parts: tuple[tuple[int, Run], ...]
    """Each is the number of a feature, and a run of its bins."""
    strength: float

    def takes(self, rows: CodedRows) -> list[Bools]:
        """Whether each row meets each condition."""
        return [(rows.bins[n] >= run.start) & (rows.bins[n] < run.stop) for n, run in self.parts]

    def inside(self, rows: CodedRows) -> Bools:
        """Whether each row meets them all."""
        return reduce(np.logical_and, self.takes(rows))

    @property
    def runs(self) -> dict[int, Run]:
        """Two conditions on one feature are one run."""
        runs: dict[int, Run] = {}
        for number, run in self.parts:
            earlier = runs.get(number, run)
            runs[number] = Run(max(run.start, earlier.start), min(run.stop, earlier.stop))
        return runs


_ALL_ROWS = SegmentCandidate(parts=(), strength=0)


class Counts(NamedTuple):
    """The rows, errors and expected errors in a segment, and in it and the rest together."""

    inside: Floats
    total: Floats


class WeakSegment(NamedTuple):
    """A candidate that passed."""

    candidate: SegmentCandidate
    of_all: Counts
    of_the_rest: Counts
    """Without the rows of stronger segments."""


def _counts(candidate: SegmentCandidate, tallies: Tallies) -> Counts:
    runs = candidate.runs
    found = tallies[tuple(runs)]
    inside = found[:, *(slice(*run) for run in runs.values())]
    return Counts(*(each.reshape(len(each), -1).sum(axis=1) for each in (inside, found)))


def _exposed(kind: ErrorKind, rows: CodedRows) -> Bools:
    """The rows on which a kind of error is possible."""
    if kind == "undecided":
        return np.ones(len(rows.stratum), bool)
    is_decided = ~rows.is_undecided
    if kind == "lost":
        assert rows.baseline_is_right is not None
        return rows.baseline_is_right & is_decided
    if kind == "wrong":
        return is_decided
    truth = Class.POSITIVE if kind == "missed" else Class.NEGATIVE
    return np.asarray((rows.stratum == truth.value) & is_decided)


def _with_errors_of(kind: ErrorKind, rows: CodedRows) -> CodedRows:
    """The rows as they are tallied: in the search for undecided rows, those are the errors."""
    if kind == "undecided":
        return replace(rows, is_wrong=rows.is_undecided)
    return rows


class SegmentSearch:
    """The search for one kind of error. On noise it finds anything at most `alpha` of the time."""

    def __init__(
        self,
        kind: ErrorKind,
        features: Sequence[Feature],
        batches: CodedBatches,
        *,
        stratum_count: int,
        alpha: float,
    ) -> None:
        self._kind = kind
        self._features = features
        self._batches = batches
        self._stratum_count = stratum_count
        self._alpha = alpha
        self._sizes = [feature.bin_count for feature in features]
        self._runs = [np.array(feature.conditions, int).reshape(-1, 2).T for feature in features]
        self._taken_out: list[SegmentCandidate] = []

    def _is_left(self, rows: CodedRows) -> Bools:
        is_left = _exposed(self._kind, rows)
        for candidate in self._taken_out:
            is_left = is_left & ~candidate.inside(rows)
        return is_left

    def _tables(self, candidate: SegmentCandidate) -> Floats:
        """The rows that are left: by stratum, by whether they meet each condition, and by outcome."""
        shape = (self._stratum_count, *[2] * len(candidate.parts), 2)

        def count(rows: CodedRows) -> list[Floats]:
            keys = rows.stratum.astype(smallest_int_type(math.prod(shape)))
            for flags in (*candidate.takes(rows), _with_errors_of(self._kind, rows).is_wrong):
                keys = 2 * keys + flags
            is_left = self._is_left(rows)
            counts = None if rows.counts is None else rows.counts.compress(is_left)
            return [
                np.bincount(keys.compress(is_left), counts, math.prod(shape)).astype(np.float64)
            ]

        return self._batches.sum(count)[0].reshape(shape)

    def _tally(
        self,
        features: Sequence[tuple[int, ...]],
        rates: Floats,
        only: SegmentCandidate | None = None,
    ) -> dict[tuple[int, ...], Floats]:
        def of_batch(rows: CodedRows) -> list[Floats]:
            is_left = self._is_left(rows)
            if only is not None:
                is_left = is_left & only.inside(rows)
            left = _with_errors_of(self._kind, rows.where(is_left))
            return tally(left, features, self._sizes, rates)

        return dict(zip(features, self._batches.sum(of_batch), strict=True))

    def _of_conditions(self, numbers: tuple[int, ...], found: Floats) -> Floats:
        """A tally by the conditions on its features, rather than by their bins."""
        for axis, number in enumerate(numbers, 1):
            found = sum_runs(found, self._runs[number], axis)
        return found

    def _of_two_on_one(self, number: int, found: Floats) -> Floats:
        """The same for each two conditions on one feature that narrow each other.

        From 18 on and below 65 make the run from the first's start to the second's stop. Any other
        two make an empty run.
        """
        starts, stops = self._runs[number]
        narrows = (starts[:, None] > starts) & (stops[:, None] > stops) & (starts[:, None] < stops)
        overlaps = np.stack(np.broadcast_arrays(starts[:, None], stops)) * narrows
        return sum_runs(found, overlaps.reshape(2, -1), 1).reshape(-1, *narrows.shape)

    def _best(
        self, tallies: Iterable[tuple[tuple[int, ...], Floats]], total: Floats
    ) -> tuple[SegmentCandidate | None, int]:
        """The strongest of some conditions or pairs, and how many could be tried."""
        best = None
        tried = 0
        for numbers, inside in tallies:
            tried += int(np.count_nonzero(can_be_tried(inside, total)))
            found = strengths(inside, total)
            if found.max(initial=0) > (best.strength * (1 + 1e-9) if best else 0):
                positions = np.unravel_index(found.argmax(), found.shape)
                runs = [
                    self._features[n].conditions[at]
                    for n, at in zip(numbers, positions, strict=True)
                ]
                best = SegmentCandidate(tuple(zip(numbers, runs, strict=True)), float(found.max()))
        return best, tried

    def _pairs_to_tally(self, singles: Tallies, total: Floats) -> list[tuple[int, ...]]:
        """Those among the columns that are strongest by themselves."""
        by_column: dict[str, float] = {}
        for (number,), found in singles.items():
            strength = strengths(self._of_conditions((number,), found), total).max(initial=0)
            name = self._features[number].name
            by_column[name] = max(by_column.get(name, 0), strength)
        paired = set(heapq.nlargest(MOST_PAIRED, by_column, key=by_column.__getitem__))
        numbers = [number for (number,) in singles if self._features[number].name in paired]
        return [
            (first, second)
            for first, second in combinations(numbers, 2)
            if self._features[first].name != self._features[second].name
            and self._sizes[first] * self._sizes[second] <= _MOST_PAIRED_BINS
        ]

    def _is_significant(self, tables: Floats, tried: int) -> bool:
        return log_p_value(tables) <= math.log(self._alpha / 2 / max(tried, 1))

    def _pairs(self, tallies: Tallies) -> Iterator[tuple[tuple[int, ...], Floats]]:
        """The tallies by each two conditions, be they on two features or on one."""
        for numbers, found in tallies.items():
            if len(numbers) == 2:
                yield numbers, self._of_conditions(numbers, found)
        for (number, *others), found in tallies.items():
            if not others and isinstance(self._features[number], NumberFeature):
                yield (number, number), self._of_two_on_one(number, found)

    def _next(self, tallies: Tallies, total: Floats, untallied: int) -> SegmentCandidate | None:
        """The best candidate that passes its test.

        Where a single condition passes, a pair must also beat each of its own conditions alone.
        """
        singles = [
            (numbers, self._of_conditions(numbers, found))
            for numbers, found in tallies.items()
            if len(numbers) == 1
        ]
        single, singles_tried = self._best(singles, total)
        if single is not None and not self._is_significant(self._tables(single), singles_tried):
            single = None

        pair, pairs_tried = self._best(self._pairs(tallies), total)
        if pair is None or (single is not None and pair.strength <= single.strength):
            return single
        tables = self._tables(pair)
        inside = tables[:, 1, 1]
        outside = tables.sum(axis=(1, 2)) - inside
        if not self._is_significant(np.stack([outside, inside], 1), pairs_tried + untallied):
            return single
        within_each = (tables[:, 1], tables[:, :, 1])
        if single is None or all(self._is_significant(each, singles_tried) for each in within_each):
            return pair
        return single

    def _rates(self) -> Floats:
        """Each stratum's error rate, or the one rate if all the rows are of one stratum."""
        by_stratum = self._tables(_ALL_ROWS)
        rows = by_stratum.sum(axis=1)
        rates = by_stratum[:, 1] / np.maximum(rows, 1)
        if np.count_nonzero(rows) <= 1:
            return np.array([rates.max()])
        return np.asarray(rates)

    def _untallied_pairs(
        self, singles: Iterable[tuple[int, ...]], pairs: Collection[tuple[int, ...]]
    ) -> int:
        """The pairs of conditions on columns that were too weak to pair.

        They count as tried, since the errors had a say in that.
        """
        paired = {number for pair in pairs for number in pair}
        conditions = {number: self._runs[number].shape[1] for (number,) in singles}
        if len({self._features[number].name for number in conditions}) <= MOST_PAIRED:
            return 0
        among_paired = sum(conditions[number] for number in paired)
        return (sum(conditions.values()) ** 2 - among_paired**2) // 2

    def run(self) -> Iterator[WeakSegment]:
        """Up to `MOST_SEGMENTS`, from the strongest on."""
        numbers = [(n,) for n in range(len(self._features)) if n not in self._batches.unreadable]
        rates = self._rates()
        if not numbers or not rates.any():
            return
        of_all = self._tally(numbers, rates)
        total = of_all[numbers[0]].sum(axis=1)
        pairs = self._pairs_to_tally(of_all, total)
        if pairs:
            of_all |= self._tally(pairs, rates)
        untallied = self._untallied_pairs(numbers, pairs)

        left = of_all
        while candidate := self._next(left, left[numbers[0]].sum(axis=1), untallied):
            of_the_rest = _counts(candidate, left)
            if odds_ratio(*of_the_rest) >= LEAST_ODDS_RATIO:
                yield WeakSegment(candidate, _counts(candidate, of_all), of_the_rest)
            if len(self._taken_out) + 1 == MOST_SEGMENTS:
                return
            taken = self._tally(list(left), rates, only=candidate)
            left = {key: found - taken[key] for key, found in left.items()}
            self._taken_out.append(candidate)
