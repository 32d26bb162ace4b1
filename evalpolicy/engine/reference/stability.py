"""The scores of the judged rows against those of the reference, in the reference's bins."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY
from operator import add

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Floats, Scores
from evalpolicy.data.batch import Batch
from evalpolicy.data.cuts import least_reaching
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.deciles import bin_edges
from evalpolicy.data.groups import Groups
from evalpolicy.data.scored_rows import ScoredRows
from evalpolicy.engine.reference.matching import Matching
from evalpolicy.engine.row_sums import row_weights
from evalpolicy.frozen import frozen
from evalpolicy.policy import Measure, Slice
from evalpolicy.policy.reference import slice_in_reference
from evalpolicy.policy.task import Class, Model
from evalpolicy.result import ScoreShare

_ROWS_IN_AN_EMPTY_BIN = 0.5


@frozen
class _Binning:
    """What sums a batch by group and bin."""

    groups: Groups
    starts: Scores
    """By group, the least score of each bin but the first, in the scores' own type."""
    sign: int
    class_weights: Mapping[Class, float]

    def _sums(self, rows: ScoredRows) -> Floats:
        group_count, edge_count = self.starts.shape
        sums = np.zeros(group_count * (edge_count + 1))
        for piece in rows.pieces(len(sums)):
            scores = piece.scores if self.sign > 0 else -piece.scores
            if piece.groups is None and piece.sizes is None:
                reaching = [np.count_nonzero(scores >= start) for start in self.starts[0]]
                sums -= np.diff([len(scores), *reaching, 0])
                continue
            groups = 0 if piece.groups is None else piece.groups
            bins = np.zeros(len(scores), np.int8)
            for of_groups in self.starts.T:
                bins += scores >= of_groups[groups]
            sums += np.bincount(groups * (edge_count + 1) + bins, piece.sizes, len(sums))
        return sums.reshape(group_count, -1)

    def of_batch(self, batch: Batch) -> Floats:
        """The rows, and then the weight, by group and bin."""
        rows = self._sums(ScoredRows.of(batch, self.groups, sizes=batch.count))
        if batch.weight is None and not self.class_weights:
            return np.stack([rows, rows])
        weights = row_weights(batch, self.class_weights)
        return np.stack([rows, self._sums(ScoredRows.of(batch, self.groups, sizes=weights))])


def _shares(dataset: Dataset, groups: Groups, edges: Floats) -> tuple[Floats, Floats]:
    """Each bin's share of its group's weight, and the rows with a score in each group."""
    scale = dataset.scales[Model.JUDGED]
    with np.errstate(over="ignore"):
        starts = least_reaching(np.nextafter(edges, math.inf), scale.array([]))
    binning = _Binning(groups, starts, sign=scale.sign, class_weights=dataset.class_weights)
    rows, weight = dataset.map_reduce(binning.of_batch, add)
    total = weight.sum(axis=1, keepdims=True)
    return weight / np.where(total > 0, total, math.nan), rows.sum(axis=1)


def _never_empty(shares: Floats, rows: Floats) -> Floats:
    return np.where(shares == 0, _ROWS_IN_AN_EMPTY_BIN / np.maximum(rows, 1)[:, None], shares)


@frozen
class ScoreShift:
    """Both datasets' scores in one slice. Every array is by judged group, and then by bin.

    The shares are NaN in a group that has no score.
    """

    _: KW_ONLY
    edges: Floats
    """The upper edge of each bin but the last. A group with fewer bins is filled with infinity."""
    shares: Floats
    rows: Floats
    reference_shares: Floats
    reference_rows: Floats
    """It is NaN where the reference lacks the group."""

    @staticmethod
    def of(row_slice: Slice, judged: Dataset, reference: Dataset) -> "ScoreShift":
        """It takes a pass over the judged rows, and a few over the reference."""
        theirs = reference.groups[slice_in_reference(row_slice)]
        by_group = bin_edges(reference, theirs)
        their_edges = np.full((theirs.count, max(1, *map(len, by_group))), math.inf)
        for padded, found in zip(their_edges, by_group, strict=True):
            padded[: len(found)] = found
        their_shares, their_rows = _shares(reference, theirs, their_edges)

        matching = Matching.of(row_slice, judged, reference)
        edges = their_edges[matching.numbers]
        shares, rows = _shares(judged, judged.groups[row_slice], edges)
        return ScoreShift(
            edges=edges,
            shares=shares,
            rows=rows,
            reference_shares=matching.aligned(their_shares.T).T,
            reference_rows=matching.aligned(their_rows),
        )

    @property
    def lacks_reference(self) -> Bools:
        """Whether the reference lacks each group."""
        return np.isnan(self.reference_rows)

    @property
    def is_blind(self) -> Bools:
        """Whether one bin holds all of each group's reference rows, and could hide any shift."""
        return np.asarray(np.count_nonzero(self.reference_shares > 0, axis=1) == 1)

    def terms(self, measure: Measure) -> Floats:
        """What each bin adds to a measure."""
        columns = {
            "share": _never_empty(self.shares, self.rows).ravel(),
            "reference_share": _never_empty(self.reference_shares, self.reference_rows).ravel(),
        }
        terms = pl.DataFrame(columns).select(measure.expr).to_series().to_numpy()
        bin_counts = np.isfinite(self.edges).sum(axis=1, keepdims=True) + 1
        is_a_bin = np.arange(self.shares.shape[1]) < bin_counts
        return np.where(is_a_bin, terms.reshape(self.shares.shape), 0)

    def values(self, measure: Measure) -> Floats:
        """A measure in each group."""
        return np.where(self.is_blind, math.nan, self.terms(measure).sum(axis=1))

    def bins(self, group: int) -> tuple[ScoreShare, ...]:
        """Those of a group that both datasets have, from the lowest scores up."""
        edges = self.edges[group]
        ends = [None, *edges[np.isfinite(edges)].tolist(), None]
        return tuple(
            ScoreShare(
                above=ends[number],
                up_to=ends[number + 1],
                share=self.shares.item(group, number),
                reference_share=self.reference_shares.item(group, number),
            )
            for number in range(len(ends) - 1)
        )
