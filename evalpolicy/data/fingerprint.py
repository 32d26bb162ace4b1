"""The fingerprint of the judged rows. Users store it, so docs/review.md fixes its format."""

import hashlib
import operator
from collections.abc import Sequence

import polars as pl

from evalpolicy.data.batch import Batch
from evalpolicy.data.numbers import widen
from evalpolicy.data.rows import Rows
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.words import listing, quote

_LINES_AT_ONCE = 2**18


def _cells(batch: Batch, key: str) -> pl.Series:
    if key in batch.plan.amounts:
        # A float's bits, since how a library prints it may change. Adding 0 makes -0 and 0 one.
        return pl.Series((widen(batch.block.numbers(key)).to_numpy() + 0.0).view("int64")).cast(pl.String)
    for role in ("id", "cluster"):
        if key == batch.plan.keys.get(role):
            return batch.identity(role)
    levels = batch.levels(key)
    missing = batch.plan.missing if key == batch.plan.keys.get("label") else set()
    return pl.Series(["" if text in missing else text for text in levels.keys], dtype=pl.String).gather(levels.codes)


def fingerprint(rows: Rows, columns: Sequence[str]) -> str:
    def tally(batch: Batch) -> list[pl.DataFrame]:
        cells = pl.DataFrame({str(number): _cells(batch, label_key(name)) for number, name in enumerate(columns)})
        line = pl.concat_str(pl.format("{}:{}", pl.col(name).str.len_bytes(), name) for name in cells.columns)
        return [cells.group_by(line=line).agg(rows=pl.len().cast(pl.Int64))]

    lines = pl.concat(rows.fold_batches(tally, operator.add)).group_by("line").sum().sort("line")
    digest = hashlib.sha256()
    for some in lines.iter_slices(_LINES_AT_ONCE):
        digest.update(some.select(pl.format("{} {}\n", "line", "rows").str.join("")).item().encode())
    return digest.hexdigest()


def check_fingerprint(rows: Rows) -> None:
    if (dataset := rows.plan.policy.dataset) and (found := fingerprint(rows, dataset.columns)) != dataset.sha256:
        message = (
            f"{rows.name} is not the dataset that the policy pins: its {int(rows.survey.rows):,} rows of "
            f"{listing(map(quote, dataset.columns))} have the fingerprint {found[:12]}, not {dataset.sha256[:12]}"
        )
        remedy = "Judge the pinned rows. If the change is meant, paste the output of `evalpolicy fingerprint`."
        raise DataError(Problem(message, remedy))
