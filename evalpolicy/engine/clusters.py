"""Sums over clusters, from which a proportion's variance follows at every cut."""

from functools import partial
from operator import add

import numpy as np
import polars as pl

from evalpolicy.compare import Floats
from evalpolicy.data import Rows
from evalpolicy.engine.table import CLASSES, Grid, Table, row_mass
from evalpolicy.engine.tally import Scores, slots
from evalpolicy.metrics import Share
from evalpolicy.policy import Slice

_KEYS = ["group", "cluster", "step"]


def _changes(share: Share, cuts: Scores, codes: str | None, frame: pl.DataFrame) -> list[pl.DataFrame]:
    """What each cluster's numerator, denominator and row count start at, and how each step changes them."""
    rows = frame.with_columns(
        step=pl.Series(slots(cuts, frame["score"].to_numpy()) // 2).cast(pl.Int64),
        group=pl.col(codes) if codes else pl.lit(0),
    ).filter(pl.col("group") >= 0)
    sums = {"k": (share.part, row_mass(frame)), "n": (share.whole, row_mass(frame)), "rows": (share.whole, pl.lit(1.0))}

    def inside(cells: tuple[str, ...], flagged: bool) -> pl.Expr:
        positive, negative = (float(CLASSES[side][not flagged] in cells) for side in CLASSES)
        return pl.when("positive").then(positive).otherwise(negative)

    start = {name: (inside(cells, False) * mass).sum() for name, (cells, mass) in sums.items()}
    change = {name: ((inside(cells, True) - inside(cells, False)) * mass).sum() for name, (cells, mass) in sums.items()}
    first = rows.with_columns(step=pl.lit(0, pl.Int64))
    return [first.group_by(_KEYS).agg(**start), rows.group_by(_KEYS).agg(**change)]


def cluster_sums(rows: Rows, where: Slice, table: Table, share: Share) -> dict[str, Floats]:
    """For each row of the table, the sums over clusters of k k, k n and n n, and the number of clusters."""
    changes = pl.concat(rows.fold(partial(_changes, share, table.cuts, rows.slice_column(where)), add))
    if table.pinned is not None:
        changes = changes.filter(pl.col("step") <= table.pinned).with_columns(step=pl.lit(0, pl.Int64))
    changes = changes.group_by(_KEYS).sum().sort(_KEYS)
    cluster = changes.select(pl.struct("group", "cluster").rle_id()).to_series().to_numpy()
    step, group = changes["step"].to_numpy(), changes["group"].to_numpy()
    k, n, size = (changes[name].to_numpy() for name in ("k", "n", "rows"))
    if table.pinned is None and len(cluster):
        by_cluster = Grid(cluster, step, int(cluster[-1]) + 1, table.grid.steps)
        k, n, size = (by_cluster.running(sums, whole_numbers=True)[0] for sums in (k, n, size))
    at, found = table.grid.rows_at(group, step), {}
    for name, term in {"kk": k * k, "kn": k * n, "nn": n * n, "units": (size > 0.5).astype(float)}.items():
        change = np.where(step == 0, term, np.diff(term, prepend=0))
        found[name] = table.grid.running(np.bincount(at, change, len(table.grid.step)).astype(float))[0]
    return found
