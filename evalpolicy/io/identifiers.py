"""Ids and clusters, as the text by which they are compared."""

import string

import polars as pl

from evalpolicy.io.dates.standard_text import standard_text
from evalpolicy.io.faults import FaultKind

_CELLS_AT_ONCE = 2**16


def missing_id(column: str) -> FaultKind:
    """The fault of a row with a blank id."""
    return FaultKind("no id", "Give every row its id.", column)


def repeated_id(column: str) -> FaultKind:
    """The fault of a row whose id another has too."""
    return FaultKind("a repeated id", "Keep one row for each id.", column)


def _is_plain(text: pl.Series) -> bool:
    """Whether no cell can have a space to trim, or a time to respell.

    Searching many cells as one string is several times quicker than searching each.
    """
    for start in range(0, len(text), _CELLS_AT_ONCE):
        joined = text.slice(start, _CELLS_AT_ONCE).str.join().item()
        if not joined.isascii() or any(mark in joined for mark in f":{string.whitespace}"):
            return False
    return True


def id_text(column: pl.Series) -> pl.Series:
    """Ids as trimmed text, null where blank.

    A whole float is its integer, as in a column that pandas has widened.
    """
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_integer():
        return column.cast(pl.String)
    text = column
    if not (column.dtype == pl.String and _is_plain(column)):
        text = standard_text(column).str.strip_chars()
    if text.str.len_bytes().min() == 0:
        return text.replace("", None)
    return text


def cluster_text(column: pl.Series) -> pl.Series:
    """Clusters as text.

    Those that differ only in case, or as 7 and 7.0, are one, which can only widen a bound.
    """
    text = id_text(column).str.to_lowercase()
    if text.str.contains(".", literal=True).any():
        return text.str.replace(r"^(-?\d+)\.0+$", "${1}")
    return text
