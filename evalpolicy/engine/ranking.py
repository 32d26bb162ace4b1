"""The metrics of a model's whole curve, such as the AUC, and what their bounds need.

One walk gives them all.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats
from evalpolicy.data.groups import Groups
from evalpolicy.engine.counting.accumulate import Layout
from evalpolicy.engine.counting.counter import count_tables
from evalpolicy.engine.counting.curve import AnyChunk, AnyCurve
from evalpolicy.engine.counting.table import ConfusionTable, Query
from evalpolicy.engine.delong import SQUARED_PLACEMENTS, auc_variance
from evalpolicy.engine.plan import AUC, Measures
from evalpolicy.policy import WHOLE, Measure, Slice
from evalpolicy.policy.task import Class, Model

_PRECISION_BLOCKS = 200


@dataclass(eq=False, repr=False)
class RankingMetrics:
    """What a walk along a curve found. Each array has a value for each group of its slice."""

    values: dict[tuple[Slice, Measure], Floats] = field(default_factory=dict)
    auc_variance: dict[Slice, Floats] = field(default_factory=dict)
    precision_blocks: dict[Slice, pl.DataFrame] = field(default_factory=dict)
    """The `tp` and `fp` at the end of each `block` of each `group`'s precision-recall curve, in
    order.
    """


@lru_cache(maxsize=64)
def _terms(measures: tuple[Measure, ...], *, with_variance: bool) -> Query:
    exprs = [measure.expr for measure in measures]
    if with_variance:
        exprs += SQUARED_PLACEMENTS
    return Query.of(exprs)


def _block_ends(table: ConfusionTable) -> pl.DataFrame:
    """Blocks grow with the square root of recall, so the top of the ranking, where a row counts
    most, stays fine.
    """
    entries = pl.DataFrame(
        {
            "group": table.index.group,
            "tp": table.total(["tp"]),
            "fp": table.total(["fp"]),
            "fn": table.total(["fn"]),
        }
    )
    recall = pl.col("tp") / (pl.col("tp") + pl.col("fn"))
    gains = entries.filter(pl.Series(table.tied[Class.POSITIVE] > 0))
    return gains.group_by("group", block=(recall.sqrt() * _PRECISION_BLOCKS).ceil()).agg(
        pl.col("tp", "fp").max()
    )


class _SliceWalk:
    """One slice's running totals along a curve."""

    def __init__(
        self, measures: Sequence[Measure], groups: Groups, *, with_variance: bool, with_blocks: bool
    ) -> None:
        self.measures = measures
        self.groups = groups
        self.with_variance = with_variance
        self.with_blocks = with_blocks
        self.terms = _terms(tuple(measures), with_variance=with_variance)
        self.sums = np.zeros((len(self.terms.exprs), groups.count))
        self.maxima = np.full(self.sums.shape, math.nan)
        self.block_ends: list[pl.DataFrame] = []

    def add(self, table: ConfusionTable) -> None:
        sums, maxima = table.sums_and_maxima(self.terms)
        self.sums += sums
        self.maxima = np.fmax(self.maxima, maxima)
        if self.with_blocks:
            self.block_ends.append(_block_ends(table))

    def finish(self, row_slice: Slice, found: RankingMetrics) -> None:
        # A term that is null throughout divides by a class that the group lacks.
        sums = np.where(np.isnan(self.maxima), math.nan, self.sums)
        for number, measure in enumerate(self.measures):
            values = self.maxima[number] if measure.metric.kind == "best" else sums[number]
            low, high = measure.range
            found.values[row_slice, measure] = np.minimum(np.maximum(values, low), high)
        if self.with_variance:
            of_positives, of_negatives = self.sums[len(self.measures) :]
            found.auc_variance[row_slice] = auc_variance(
                of_positives, of_negatives, found.values[row_slice, AUC], self.groups
            )
        if self.with_blocks:
            blocks = pl.concat(self.block_ends).group_by("group", "block").max()
            found.precision_blocks[row_slice] = blocks.sort("group", "block")


def tables_of(
    curve: AnyCurve, chunk: AnyChunk, measures: Measures, *, layout: Layout = Layout.AT_CHANGES
) -> Iterator[tuple[Slice, ConfusionTable]]:
    """The table of each of some slices at a chunk's thresholds."""
    if WHOLE in measures:
        yield WHOLE, chunk.table
    others = {row_slice: listed for row_slice, listed in measures.items() if row_slice != WHOLE}
    yield from count_tables(curve.dataset, curve.plan, chunk.thresholds, others, layout=layout)


def measure_ranking(curve: AnyCurve, measures: Measures) -> RankingMetrics:
    """Walk a curve for some measures."""
    found = RankingMetrics()
    if not measures:
        return found
    variance_slices = []
    block_slices = []
    if curve.model is Model.JUDGED:
        variance_slices = curve.plan.bounded_slices("auc")
        block_slices = curve.plan.bounded_slices("average_precision")
    walks = {
        row_slice: _SliceWalk(
            listed,
            curve.dataset.groups[row_slice],
            with_variance=row_slice in variance_slices,
            with_blocks=row_slice in block_slices,
        )
        for row_slice, listed in measures.items()
    }
    for chunk in curve.chunks():
        for row_slice, table in tables_of(curve, chunk, measures, layout=Layout.AT_POSITIVES):
            walks[row_slice].add(table.counting("left_out"))
    for row_slice, walk in walks.items():
        walk.finish(row_slice, found)
    return found
