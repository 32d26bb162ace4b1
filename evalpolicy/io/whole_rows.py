"""Every column of some rows, whether or not a policy reads it."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from evalpolicy.frozen import frozen
from evalpolicy.io.class_cells.lists import is_none_or_nan
from evalpolicy.io.nested import members_of, valid_text
from evalpolicy.io.numbers import widen
from evalpolicy.io.stored_types import as_usual_text
from evalpolicy.labels import label_key
from evalpolicy.words import exact

_JSON_TEXT = pl.Array(pl.String, 1)
_RENAMED = re.compile(r"\(column \d+\)$")


@frozen
class WholeRows:
    """Columns by name, in the types that their file gave them."""

    columns: dict[str, pl.Series]
    untyped: frozenset[str] = frozenset()
    """Those that are text only because their format has no types."""

    @staticmethod
    def of(
        names: Sequence[str], columns: Sequence[pl.Series], *, typed: bool = True
    ) -> "WholeRows":
        """A name that is blank, or there twice, gains its position."""
        counts = Counter(map(label_key, names))
        by_name = {}
        for position, (name, column) in enumerate(zip(names, columns, strict=True), 1):
            if not label_key(name) or counts[label_key(name)] > 1:
                name = f"{name} (column {position})".strip()
            by_name[name] = _in_a_plain_type(column.alias(""))
        return WholeRows(by_name, frozenset() if typed else frozenset(by_name))

    def choose(self, rows: Callable[[pl.Series], pl.Series]) -> "WholeRows":
        """Some of its rows."""
        return replace(self, columns={name: rows(column) for name, column in self.columns.items()})

    def beside(self, other: "WholeRows") -> "WholeRows":
        """Its own columns, then those that only the other has."""
        own = set(map(label_key, self.columns))
        added = {name: each for name, each in other.columns.items() if label_key(name) not in own}
        return WholeRows(self.columns | added, self.untyped | (other.untyped & added.keys()))

    def with_text_columns(self, columns: dict[str, pl.Series]) -> "WholeRows":
        """Its own columns, then those of some untyped ones that it lacks."""
        return self.beside(WholeRows(columns, frozenset(columns)))


def cell_text(cell: Any) -> str:
    """One cell as text."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return exact(cell)
    return str(cell)


def is_renamed(name: str) -> bool:
    """Whether a column has no name of its own, so that no policy could read it."""
    return _RENAMED.search(name) is not None


def _in_a_plain_type(column: pl.Series) -> pl.Series:
    column = as_usual_text(column)
    if isinstance(column.dtype, pl.BaseExtension):
        return column.ext.storage()
    if column.dtype == pl.Object:
        return series_of_values(column.to_list())
    return column


def _plain(value: Any) -> Any:
    """A Python or a JSON value, of nothing but dicts, lists and what JSON has."""
    if (members := members_of(value)) is not None:
        return {str(name): _plain(member) for name, member in members}
    if isinstance(value, list | tuple | set | np.ndarray):
        return list(map(_plain, value))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str):
        return valid_text(value)
    return value


def series_of_values(values: Sequence[Any]) -> pl.Series:
    """Values that each have a type of their own: in the type that they share, or else as text."""
    values = [None if is_none_or_nan(value) else _plain(value) for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        # One item each keeps the column nested, whatever its rows hold.
        texts = [None if each is None else [json.dumps(each, default=str)] for each in values]
        return pl.Series(texts, dtype=_JSON_TEXT)
    with suppress(OverflowError, TypeError):
        if kinds == {int, float}:
            return pl.Series(values, dtype=pl.Float64)
        if len(kinds) <= 1 and kinds <= {bool, int, float, date, datetime}:
            return pl.Series(values)
    return pl.Series(
        [None if each is None else cell_text(each) for each in values], dtype=pl.String
    )


def as_text(column: pl.Series) -> pl.Series:
    """A column of any type as text. A nested one becomes JSON."""
    if column.dtype == _JSON_TEXT:
        return column.arr.first()
    if column.dtype.is_nested():
        texts = [
            None if each is None else json.dumps(each, default=str) for each in column.to_list()
        ]
        return pl.Series(texts, dtype=pl.String)
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    return column.cast(pl.String)


def python_values(column: pl.Series) -> list[Any]:
    """A column's cells as plain values, lists and dicts."""
    if column.dtype == _JSON_TEXT:
        return [None if each is None else json.loads(each) for each in as_text(column)]
    if column.dtype.is_decimal():
        column = as_text(column)
    return column.to_list()


def shared_type(dtypes: Collection[pl.DataType]) -> pl.DataType:
    """The type for one column that has several in different batches."""
    known = {dtype for dtype in dtypes if dtype != pl.Null}
    if len(known) == 1 and _JSON_TEXT not in known:
        return known.pop()
    if known and all(dtype.is_integer() for dtype in known):
        return pl.Int64() if pl.UInt64 not in known else pl.String()
    if known and all(dtype.is_numeric() for dtype in known):
        return pl.Float64()
    return pl.String()


def in_type(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """A column in its `shared_type`."""
    if dtype == pl.String:
        return as_text(column)
    if dtype == pl.Float64 and column.dtype.is_float():
        return widen(column)
    return column.cast(dtype)


def stack_whole_rows(pieces: Sequence[WholeRows], heights: Sequence[int]) -> WholeRows:
    """Some end to end, with nulls where one lacks a column."""
    columns = {}
    for name in dict.fromkeys(name for piece in pieces for name in piece.columns):
        parts = [
            piece.columns.get(name, pl.repeat(None, height, eager=True))
            for piece, height in zip(pieces, heights, strict=True)
        ]
        dtypes = {part.dtype for part in parts}
        if len(dtypes) > 1:
            parts = [in_type(part, shared_type(dtypes)) for part in parts]
        columns[name] = pl.concat(parts, rechunk=False)
    return WholeRows(columns, frozenset().union(*(piece.untyped for piece in pieces)))
