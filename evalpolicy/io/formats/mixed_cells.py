"""Columns of JSON and of workbooks, in which each cell has a type of its own."""

import math
from typing import Any

import polars as pl

from evalpolicy.io.numbers import without_a_mark
from evalpolicy.io.raw import RawBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.labels import plain_spelling
from evalpolicy.words import exact


def cell_text(cell: Any) -> str:
    """One cell as text."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return exact(cell) if isinstance(cell, float) else str(cell)


def _series(texts: list[str | None]) -> pl.Series:
    # JSON can hold half of a surrogate pair, which is no text.
    return pl.Series([text and text.encode(errors="replace").decode() for text in texts], dtype=pl.String)


def _as_text(cells: list[Any]) -> pl.Series:
    """Cells as text. NaN is null, since that is how Python's json module writes a missing value from pandas."""
    return _series([None if cell is None or cell != cell else cell_text(cell) for cell in cells])


def _as_stored(cells: list[Any]) -> pl.Series:
    """Floats if no cell is text. Otherwise text, in which a stored 1.234 cannot be taken for 1234."""
    if all(cell in (None, "") or type(cell) in (int, float) for cell in cells):
        return pl.Series([str(cell) for cell in cells], dtype=pl.String).cast(pl.Float64, strict=False)
    return _as_text([without_a_mark(cell) if type(cell) is float and math.isfinite(cell) else cell for cell in cells])


def mixed_batch(reading: FileReading, cells: dict[str, list[Any]], lines: list[int], unit: str) -> RawBatch:
    """Such columns as a batch."""
    columns = {}
    stored = {}
    for key, column in cells.items():
        spec = reading.specs[key]
        if spec.as_numbers or spec.examine:
            stored[key] = _as_stored(column)
        if spec.role in ("id", "cluster"):
            # Polars' JSON reader gives a float no exponent, and both readers must spell an id alike.
            column = [plain_spelling(exact(cell)) if type(cell) is float and cell == cell else cell for cell in column]
        columns[key] = _as_text(column) if spec.as_text else stored[key]
    return reading.batch(columns, pl.Series(lines, dtype=pl.Int64), unit, stored)
