"""A column as its distinct values and a code a row, so that text is handled once a value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evalpolicy.compare import Bools, Ints
from evalpolicy.data.numbers import widen
from evalpolicy.data.times import standard_text
from evalpolicy.labels import label_key, spelling_key

_FEW = 4
_SAMPLE = 4096


@dataclass(frozen=True)
class Levels:
    texts: list[str]
    """Trimmed, and empty for a missing value."""
    codes: Ints

    @cached_property
    def keys(self) -> list[str]:
        return [label_key(text) for text in self.texts]

    @property
    def fractions(self) -> frozenset[str]:
        """The spellings of the values that may be decimal fractions."""
        return frozenset(spelling_key(text) for text in self.texts if "." in text or "," in text)

    def among(self, keys: set[str] | frozenset[str]) -> Bools:
        """Which rows hold one of these labels."""
        return self.rows_of([key in keys for key in self.keys])

    def rows_of(self, chosen: list[bool]) -> Bools:
        """Which rows hold one of the chosen values."""
        if chosen.count(True) == 1:
            return np.asarray(self.codes == chosen.index(True))
        return np.array(chosen, dtype=bool)[self.codes]

    def tally(self, counts: pl.Series | None = None) -> list[float]:
        if counts is None and len(self.texts) <= _FEW:
            return [int(np.count_nonzero(self.codes == code)) for code in range(len(self.texts))]
        return list(np.bincount(self.codes, None if counts is None else counts.to_numpy(), len(self.texts)).tolist())


def _texts(values: pl.Series) -> list[str]:
    return [(text or "").strip() for text in standard_text(values)]


def _few_levels(column: pl.Series, values: pl.Series) -> Levels | None:
    """Comparing with each of a few values is several times quicker than hashing every row."""
    masks = [column.eq_missing(values[index : index + 1]) for index in range(len(values))]
    if sum(mask.sum() for mask in masks) < len(column):
        return None
    codes = np.zeros(len(column), np.uint8)
    for code, mask in enumerate(masks[1:], 1):
        codes += mask.to_numpy().view(np.uint8) * np.uint8(code)
    return Levels(_texts(values), codes)


def levels_of(column: pl.Series) -> Levels:
    if column.dtype == pl.Float16:
        column = widen(column)
    if column.dtype.is_float():
        column = column.fill_nan(None)
    elif not (column.dtype.is_integer() or column.dtype in (pl.Boolean, pl.Time)):
        column = column.cast(pl.String)
    values = column.gather_every(len(column) // _SAMPLE + 1).unique()
    if len(values) <= _FEW and (few := _few_levels(column, values)):
        return few
    if column.dtype == pl.String:
        values = values.drop_nulls()
        codes = column.cast(pl.Enum(values), strict=False)
        if codes.null_count() > column.null_count():
            values = column.unique().drop_nulls()
            codes = column.cast(pl.Enum(values))
        codes = codes.to_physical()
    else:
        values = column.unique().drop_nulls()
        numbers = pl.int_range(len(values), dtype=pl.Int32, eager=True)
        codes = column.to_physical().replace_strict(values.to_physical(), numbers, default=None)
    return Levels([*_texts(values), ""], codes.cast(pl.Int32).fill_null(len(values)).to_numpy())


def id_text(column: pl.Series) -> pl.Series:
    """Ids as trimmed text, null where blank. A whole float is its integer, as in a column that pandas has widened."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_integer():
        return column.cast(pl.String)
    text = standard_text(column).str.strip_chars()
    return text.replace("", None) if text.str.len_bytes().min() == 0 else text


def cluster_text(column: pl.Series) -> pl.Series:
    """Clusters as text. Those that differ only in case, or as 7 and 7.0, are one, which can only widen a bound."""
    text = id_text(column).str.to_lowercase()
    if text.str.contains(".", literal=True).any():
        return text.str.replace(r"^(-?\d+)\.0+$", "${1}")
    return text
