"""Weighted sums of terms of each row's probability and label, in one pass.

A score that rounding has carried past 0 or 1 is clipped.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from operator import add
from typing import Any

import numpy as np
import polars as pl

from evalpolicy.data.answers import highest_scoring
from evalpolicy.data.batch import Batch, ClassColumns
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.groups import Groups
from evalpolicy.frozen import frozen
from evalpolicy.io.numbers import widen
from evalpolicy.policy.task import Class, Model


@frozen
class RowSums:
    """A request for weighted sums of terms in `p` and `y`, with `weight` and `rows`, by `stratum`
    and `bin`.
    """

    terms: Mapping[str, pl.Expr]
    stratification: int | None = None
    bins: pl.Expr | None = None

    def of_batch(self, rows: pl.DataFrame, batch: Batch) -> pl.DataFrame:
        """The sums of one batch, whose `p`, `y`, `weight` and `rows` are given."""
        sums = {name: (term * pl.col("weight")).sum() for name, term in self.terms.items()}
        sums |= {name: pl.col(name).sum() for name in ("weight", "rows")}
        keys: dict[str, Any] = {}
        if self.stratification is not None:
            keys["stratum"] = pl.lit(batch.stratum_column(self.stratification))
        if self.bins is not None:
            keys["bin"] = self.bins
        query = rows.lazy().group_by(**keys).agg(**sums) if keys else rows.lazy().select(**sums)
        only = {"stratum": batch.first_strata.get(None, 0), "bin": 0}
        absent = {name: pl.lit(only[name], pl.Int32) for name in only if name not in keys}
        # The in-memory engine adds each group's rows in their order, whatever the number of
        # threads.
        return query.with_columns(**absent).collect(engine="in-memory")


def _of_two_classes(batch: Batch, model: Model, sign: int) -> dict[str, pl.Series]:
    scores = widen(batch.scores[model])
    if sign < 0:
        # The score is the negative class's probability, and is held negated.
        scores = 1 + scores
    return {"p": scores.clip(0, 1), "y": batch.is_positive.cast(pl.Float64)}


def _of_all_classes(columns: ClassColumns, model: Model, wanted: set[str]) -> dict[str, pl.Series]:
    """Those of the columns of `metrics/classes.py` that some terms read."""
    scores = columns.scores[model].clip(0, 1)
    truth = columns.truth.pairs.classes
    rows = np.arange(len(truth))
    found = {}
    if "p_true" in wanted:
        found["p_true"] = widen(pl.Series(scores[truth, rows]))
    if "others_squared" in wanted:
        squares = np.square(scores, dtype=np.float64)
        squares[truth, rows] = 0
        found["others_squared"] = pl.Series(squares.sum(axis=0))
    if "p" in wanted:
        top = highest_scoring(scores).classes
        found["p"] = widen(pl.Series(scores[top, rows]))
        found["y"] = pl.Series(top == truth).cast(pl.Float64)
    return found


def row_weights(batch: Batch, class_weights: Mapping[Class, float]) -> pl.Series:
    """Each row's count times its weight, and times any that `prevalence` gives its class."""
    weight = batch.weighted()
    if not class_weights:
        return weight
    if_positive = weight * class_weights[Class.POSITIVE]
    if_negative = weight * class_weights[Class.NEGATIVE]
    return if_positive.zip_with(batch.is_positive, if_negative)


@frozen
class RowReader:
    """What gives the rows of a batch their `p`, `y`, `weight` and `rows`. It holds no data."""

    model: Model
    sign: int
    class_weights: Mapping[Class, float]

    @staticmethod
    def of(dataset: Dataset, model: Model) -> "RowReader":
        """That of one model's scores."""
        return RowReader(model, dataset.scales[model].sign, dataset.class_weights)

    def read(self, batch: Batch, terms: Sequence[pl.Expr] = ()) -> pl.DataFrame:
        """The rows of a batch in which all have scores. Of several classes, it has what `terms` read."""
        if batch.classes is None:
            columns = _of_two_classes(batch, self.model, self.sign)
        else:
            wanted = {name for term in terms for name in term.meta.root_names()}
            columns = _of_all_classes(batch.classes, self.model, wanted)
        weight = row_weights(batch, self.class_weights)
        return pl.DataFrame(columns | {"weight": weight, "rows": batch.counts()})


def _sum_batch(
    requests: Sequence[RowSums], reader: RowReader, batch: Batch
) -> list[list[pl.DataFrame]]:
    batch = batch.with_scores(reader.model)
    rows = reader.read(batch, [term for request in requests for term in request.terms.values()])
    return [[request.of_batch(rows, batch) for request in requests]]


def sum_rows(dataset: Dataset, model: Model, requests: Sequence[RowSums]) -> list[pl.DataFrame]:
    """The sums for each request, sorted by stratum and bin."""
    sum_batch = partial(_sum_batch, requests, RowReader.of(dataset, model))
    frames = zip(*dataset.map_reduce(sum_batch, add), strict=True)
    return [
        _add_up(pl.concat(of_request).filter(pl.col("stratum") >= 0), "stratum")
        for of_request in frames
    ]


def _add_up(sums: pl.DataFrame, key: str) -> pl.DataFrame:
    return sums.lazy().group_by(key, "bin").sum().sort(key, "bin").collect(engine="in-memory")


def by_group(by_stratum: pl.DataFrame, groups: Groups) -> pl.DataFrame:
    """The sums of a request in one slice, sorted by `group` and bin."""
    return _add_up(groups.select(by_stratum), "group")
