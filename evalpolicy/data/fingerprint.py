"""The fingerprint of the judged rows. Users store it, so docs/review.md fixes its format."""

import hashlib
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from evalpolicy.data.batch import Batch
from evalpolicy.data.levels import levels_of
from evalpolicy.data.numbers import widen
from evalpolicy.data.rows import Rows
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.words import listing, quote

_LINES_AT_ONCE = 2**18
_FRACTION = re.compile(r"[+-]?[0-9]+\.[0-9]+")
_Spelling = Callable[[Batch, str], pl.Series]
"""A batch's cells of one column, as the text that is hashed."""


def _bits(numbers: pl.Series) -> pl.Series:
    """A float's bits, since how a library prints it may change. Adding 0 makes -0 and 0 one."""
    return pl.Series((widen(numbers).to_numpy() + 0.0).view("int64")).cast(pl.String)


def _cells(batch: Batch, key: str) -> pl.Series:
    plan = batch.plan
    if key in plan.amounts:
        return _bits(batch.block.numbers(key))
    for role in ("id", "cluster"):
        if key == plan.keys.get(role):
            return batch.identity(role)
    want = plan.wants[key]
    levels = levels_of(batch.block.numbers(key)) if want.number and not want.grouping else batch.levels(key)
    if key == plan.keys.get("label"):
        texts = ["" if label in plan.missing else label for label in levels.keys]
    else:
        texts = [want.key_of(text) for text in levels.texts]
    if want.grouping and key != plan.keys.get("label"):
        # The mark keeps format 1, which takes 4.10 for 4.1, from ever matching a newer pin of such values.
        texts = [f"={text}" if _FRACTION.fullmatch(text) else text for text in texts]
    return pl.Series(texts, dtype=pl.String).gather(levels.codes)


def _cells_in_format_1(batch: Batch, key: str) -> pl.Series:
    """Format 1 spelt times and floats as each file did, took 4.10 for 4.1, and None for a class."""
    plan = batch.plan
    if key in plan.amounts:
        return _bits(batch.block.numbers(key))
    cells = batch.block.cells(key)
    if cells.dtype == pl.Float16:
        cells = cells.cast(pl.Float64)
    if cells.dtype.is_float():
        text = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    else:
        text = cells.cast(pl.String).str.strip_chars()
    if key == plan.keys.get("id"):
        return text
    if key == plan.keys.get("cluster"):
        return text.str.to_lowercase()
    missing = plan.missing - {"none"} if key == plan.keys.get("label") else set()
    text = text.fill_null("")
    keys = {value: label_key(value) for value in text.unique()}
    return text.replace({value: "" if found in missing else found for value, found in keys.items()})


def _digest(rows: Rows, columns: Sequence[str], spelling: _Spelling) -> str:
    def tally(batch: Batch) -> list[pl.DataFrame]:
        cells = pl.DataFrame({str(number): spelling(batch, label_key(name)) for number, name in enumerate(columns)})
        line = pl.concat_str(pl.format("{}:{}", pl.col(name).str.len_bytes(), name) for name in cells.columns)
        return [cells.group_by(line=line).agg(rows=pl.len().cast(pl.Int64))]

    lines = pl.concat(rows.fold_batches(tally, operator.add)).group_by("line").sum().sort("line")
    digest = hashlib.sha256()
    for some in lines.iter_slices(_LINES_AT_ONCE):
        digest.update(some.select(pl.format("{} {}\n", "line", "rows").str.join("")).item().encode())
    return digest.hexdigest()


def fingerprint(rows: Rows, columns: Sequence[str]) -> str:
    """The SHA-256 of some columns of the judged rows, whatever their order and format."""
    return _digest(rows, columns, _cells)


def _fingerprint_in_format_1(rows: Rows, columns: Sequence[str]) -> str:
    wants = {key: replace(want, told_apart=frozenset()) for key, want in rows.plan.wants.items()}
    return _digest(replace(rows, plan=replace(rows.plan, settled=wants)), columns, _cells_in_format_1)


def check_fingerprint(rows: Rows) -> None:
    """Refuse rows other than those that the policy pins."""
    dataset = rows.plan.policy.dataset
    if dataset is None:
        return
    found = fingerprint(rows, dataset.columns)
    if dataset.sha256 == found or dataset.sha256 == _fingerprint_in_format_1(rows, dataset.columns):
        return
    message = (
        f"{rows.name} is not the dataset that the policy pins: its {int(rows.survey.rows):,} rows of "
        f"{listing(map(quote, dataset.columns))} have the fingerprint {found[:12]}, not {dataset.sha256[:12]}"
    )
    remedy = "Judge the pinned rows. If the change is meant, paste the output of `evalpolicy fingerprint`."
    raise DataError(Problem(message, remedy))
