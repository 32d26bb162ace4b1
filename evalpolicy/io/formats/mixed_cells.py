"""Columns of JSON and of workbooks, in which each cell has a type of its own."""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

from evalpolicy.io.nested import valid_text
from evalpolicy.io.numbers import without_a_mark
from evalpolicy.io.raw import RawBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.io.whole_rows import cell_text
from evalpolicy.labels import plain_spelling
from evalpolicy.words import exact


def _as_text(cells: list[Any]) -> pl.Series:
    """Cells as text.

    NaN is null, since that is how Python's json module writes a missing value from pandas.
    """
    texts: list[str | None] = []
    for cell in cells:
        # Only NaN is not itself.
        if cell is None or cell != cell:
            texts.append(None)
        else:
            texts.append(valid_text(cell_text(cell)))
    return pl.Series(texts, dtype=pl.String)


def _as_stored(cells: list[Any]) -> pl.Series:
    """Floats if no cell is text.

    Otherwise text, in which a stored 1.234 cannot be taken for 1234.
    """
    if all(cell in (None, "") or type(cell) in (int, float) for cell in cells):
        return pl.Series([str(cell) for cell in cells], dtype=pl.String).cast(
            pl.Float64, strict=False
        )
    return _as_text(
        [
            without_a_mark(cell) if type(cell) is float and math.isfinite(cell) else cell
            for cell in cells
        ]
    )


def _without_exponents(ids: list[Any]) -> list[Any]:
    """Polars' JSON reader gives a float no exponent, and both readers must spell an id alike."""
    return [
        plain_spelling(exact(cell)) if type(cell) is float and not math.isnan(cell) else cell
        for cell in ids
    ]


def mixed_batch(
    reading: FileReading,
    cells: dict[str, list[Any]],
    *,
    lines: list[int],
    unit: str,
    indexes: Mapping[str, int] | None = None,
) -> RawBatch:
    """A batch of such columns, given by key.

    The other arguments are those of `FileReading.batch`.
    """
    columns = {}
    stored = {}
    for key, column in cells.items():
        spec = reading.specs[key]
        if spec.holds is not None:
            columns[key] = pl.Series(column, dtype=pl.Object)
            continue
        if indexes and key in indexes:
            columns[key] = _as_text(column)
            continue
        if spec.as_numbers or spec.examine:
            stored[key] = _as_stored(column)
        if not spec.as_text:
            columns[key] = stored[key]
        elif spec.role in ("id", "cluster"):
            columns[key] = _as_text(_without_exponents(column))
        else:
            columns[key] = _as_text(column)
    return reading.batch(
        columns, pl.Series(lines, dtype=pl.Int64), unit, stored=stored, indexes=indexes
    )
