"""Frames, Arrow tables and dicts of arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from evalpolicy.io.columns import ColumnSpecs
from evalpolicy.io.formats.columnar import table_batches
from evalpolicy.io.nested import path_steps
from evalpolicy.io.raw import ReadBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.labels import label_key
from evalpolicy.limits import Limits
from evalpolicy.words import quote

BY_POSITION = "Rows are paired by position. Put them in one order, or pass .to_numpy() if that pairing is meant."


def _series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "iloc"):
        if hasattr(values, "cat") and values.cat.categories.dtype.kind == "f":
            values = values.astype(values.cat.categories.dtype)
        # Without pyarrow, Polars converts only pandas columns that NumPy backs.
        plain = values.ndim > 1 or (isinstance(values.dtype, np.dtype) and values.dtype.kind != "O")
        if plain or values.dtype.kind == "f":
            values = values.to_numpy()
        elif hasattr(values.array, "__arrow_array__") and getattr(values.dtype, "storage", "") == "pyarrow":
            return pl.Series(values)
        else:
            values = values.astype(object).where(values.notna(), None).tolist()
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return pl.Series(values)
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if hasattr(values, "__array__"):
        array = np.atleast_1d(np.asarray(values))
        if array.dtype.kind != "O":
            return pl.Series(array[:, 0] if array.shape[1:] == (1,) else array)
        values = array.tolist()
    if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__len__"):
        raise TypeError(f"a column is a list or an array, not {type(values).__name__}")
    if len(set(map(type, values)) - {type(None)}) > 1:
        # Left to Polars, a list that starts with an integer would have its fractions cut off.
        values = [None if value is None or value != value else str(value) for value in values]
    return pl.Series(values, strict=False) if isinstance(next(iter(values), 0), list | dict) else pl.Series(values)


def in_different_orders(ours: Any, theirs: Any) -> bool:
    """Whether two pandas objects have the same rows by their indexes, but not in the same places."""
    if not (hasattr(ours, "iloc") and hasattr(theirs, "iloc")) or len(ours) != len(theirs):
        return False
    if ours.index.equals(theirs.index) or ours.index.nlevels != theirs.index.nlevels:
        return False
    return bool(ours.index.isin(theirs.index).all() and theirs.index.isin(ours.index).all())


@dataclass(frozen=True)
class InMemory:
    """A Polars or pandas frame, an Arrow table, or a dict of arrays. Only the wanted columns are converted."""

    name: str
    number: int
    table: Any
    limits: Limits

    def batches(self, specs: ColumnSpecs) -> Iterator[ReadBatch]:
        reading, table = FileReading(self.name, self.number, specs, self.limits), self.table
        if isinstance(table, pl.LazyFrame):
            try:
                table = table.collect()
            except (OSError, pl.exceptions.PolarsError) as error:
                raise reading.error(f"the query fails: {error}", "Call collect() on it to see why.") from None
        if isinstance(table, pl.DataFrame):
            named = list(zip(table.columns, table.get_columns(), strict=True))
        elif hasattr(table, "column_names"):
            named = list(zip(table.column_names, table.columns, strict=True))
        elif isinstance(table, Mapping) or (hasattr(table, "iloc") and table.ndim == 2):
            named = [(str(name), values) for name, values in table.items()]
        else:
            remedy = "Pass {'label': y, 'score': scores}. From predict_proba, pass the positive class's column, [:, 1]."
            raise reading.error(f"a {type(table).__name__} is not a path, a frame or a dict of arrays", remedy)
        wanted = {column for spec in specs.values() for column, _ in path_steps(spec.name)}
        for (first, ours), (second, theirs) in combinations([n for n in named if label_key(n[0]) in wanted], 2):
            if in_different_orders(ours, theirs):
                message = f"the indexes of {quote(first)} and {quote(second)} hold the same values in different orders"
                raise reading.error(message, BY_POSITION)
        try:
            columns = {i: _series(values) for i, (name, values) in enumerate(named) if label_key(name) in wanted}
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
            raise reading.error(f"a column cannot be read: {error}", "Give each column values of one type.") from None
        if len(heights := {len(column) for column in columns.values()}) > 1:
            lengths = ", ".join(f"{quote(named[i][0])} has {len(column)}" for i, column in columns.items())
            raise reading.error(f"the columns differ in length: {lengths}", "Give each one value a row.")
        yield from table_batches(
            reading,
            [name for name, _ in named],
            max(heights, default=0),
            lambda positions, start, length: [columns[i].slice(start, length) for i in positions],
        )


def pandas_columns(part: object, specs: ColumnSpecs) -> list[Any]:
    """The wanted columns of a part that are pandas objects, and so have an index."""
    if not isinstance(part, InMemory) or not hasattr(part.table, "items"):
        return []
    return [values for name, values in part.table.items() if label_key(str(name)) in specs and hasattr(values, "iloc")]
