"""Sums within clusters, from which the variance of any proportion follows at every candidate."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.candidates import Candidates, bins_of_rows
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.frozen import frozen
from evalpolicy.metrics import Counting, Proportion
from evalpolicy.policy import Slice
from evalpolicy.policy.task import (
    CELL_OF,
    COUNTS_AS,
    DECIDED_CELL_OF,
    UNDECIDED_CELL_OF,
    Action,
    Class,
)
from evalpolicy.stats.proportions import UnitMoments

_KEYS = ["group", "cluster", "candidate"]


def _is_in(cells: tuple[str, ...], action: Action, counting: Counting) -> pl.Expr:
    """1 for the rows that an action puts in one of some cells, and 0 for the others."""

    def of_class(truth: Class) -> pl.Expr:
        if_undecided = UNDECIDED_CELL_OF[truth] in cells or COUNTS_AS[counting].get(truth) in cells
        if action is Action.ABSTAIN:
            return pl.lit(float(if_undecided))
        cell = CELL_OF[truth, action]
        if_decided = cell in cells or DECIDED_CELL_OF[cell] in cells
        return pl.when("undecided").then(float(if_undecided)).otherwise(float(if_decided))

    return pl.when("positive").then(of_class(Class.POSITIVE)).otherwise(of_class(Class.NEGATIVE))


@frozen
class ClusterSums:
    """The `weight` and `rows` of a slice by `group`, `cluster`, `positive`, `undecided`, and the first
    `candidate` to flag them.
    """

    frame: pl.DataFrame
    if_flagged: Action = Action.FLAG
    """What is done with the rows that a candidate flags."""

    def at(self, candidate: int) -> "ClusterSums":
        """The sums for a table of that one candidate: its flagged rows come first, and no candidate
        flags the rest.
        """
        is_cleared = pl.col("candidate") > candidate
        return replace(self, frame=self.frame.with_columns(candidate=is_cleared.cast(pl.Int64)))

    def _changes(
        self, proportion: Proportion, counting: Counting, candidate_count: int
    ) -> pl.DataFrame:
        """Each cluster's `k`, `n` and `rows` when nothing is flagged, and how each candidate
        changes them.
        """
        sums = {
            "k": (proportion.numerator, pl.col("weight")),
            "n": (proportion.denominator, pl.col("weight")),
            "rows": (proportion.denominator, pl.col("rows")),
        }
        start = {}
        change = {}
        for name, (cells, amount) in sums.items():
            if_cleared = _is_in(cells, Action.CLEAR, counting)
            start[name] = if_cleared * amount
            change[name] = (_is_in(cells, self.if_flagged, counting) - if_cleared) * amount
        starts = self.frame.select("group", "cluster", candidate=pl.lit(0, pl.Int64), **start)
        changes = self.frame.filter(pl.col("candidate") < candidate_count).select(*_KEYS, **change)
        return pl.concat([starts, changes]).group_by(_KEYS).sum().sort(_KEYS)

    def moments(self, proportion: Proportion, table: ConfusionTable) -> UnitMoments:
        """A proportion's moments over clusters, for each entry of the slice's table."""
        index = table.index
        changes = self._changes(proportion, table.counted_as, index.candidate_count)
        cluster = changes.select(pl.struct("group", "cluster").rle_id()).to_series().to_numpy()
        candidate = changes["candidate"].to_numpy()
        k, n, rows = (changes[name].to_numpy() for name in ("k", "n", "rows"))
        if index.candidate_count > 1 and len(cluster):
            by_cluster = TableIndex(cluster, candidate, int(cluster[-1]) + 1, index.candidate_count)
            k, n, rows = (
                by_cluster.running_sums(column, whole_numbers=True)[0] for column in (k, n, rows)
            )
        entries = index.entries(changes["group"].to_numpy(), candidate)

        def over_clusters(term: Floats) -> Floats:
            change = np.where(candidate == 0, term, np.diff(term, prepend=0))
            return index.running_sums(np.bincount(entries, change, len(index)).astype(np.float64))[
                0
            ]

        has_rows = (rows > 0.5).astype(np.float64)
        return UnitMoments(
            over_clusters(k * k),
            over_clusters(k * n),
            over_clusters(n * n),
            over_clusters(has_rows),
        )


def _sum_batch(
    candidates: Candidates, stratifications: Collection[int | None], batch: Batch
) -> list[dict[int | None, pl.DataFrame]]:
    first_to_flag = bins_of_rows(candidates, batch) // 2
    own = candidates.for_class(batch.class_number)
    rows = pl.DataFrame(
        {
            "cluster": batch.hashes["cluster"],
            "positive": batch.is_of_class(Class.POSITIVE),
            "undecided": own.undecided(own.read(batch)),
            "candidate": pl.Series(first_to_flag).cast(pl.Int64),
            "weight": batch.weighted(),
        }
    )
    sums = {}
    for stratification in stratifications:
        in_strata = rows.with_columns(stratum=batch.stratum_column(stratification)).filter(
            pl.col("stratum") >= 0
        )
        by_cluster = in_strata.group_by("stratum", "cluster", "positive", "undecided", "candidate")
        sums[stratification] = by_cluster.agg(
            pl.col("weight").sum(), rows=pl.len().cast(pl.Float64)
        )
    return [sums]


def count_clusters(
    dataset: Dataset, candidates: Candidates, slices: Collection[Slice]
) -> dict[Slice, ClusterSums]:
    """The sums of some slices, in one pass."""
    if not slices:
        return {}
    stratifications = {dataset.groups[row_slice].stratification for row_slice in slices}
    batches = dataset.map_reduce(partial(_sum_batch, candidates, stratifications), add)
    sums = {}
    for row_slice in slices:
        groups = dataset.groups[row_slice]
        sums[row_slice] = ClusterSums(
            groups.select(pl.concat([batch[groups.stratification] for batch in batches]))
        )
    return sums
