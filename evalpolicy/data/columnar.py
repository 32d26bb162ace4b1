"""Typed tables: Parquet, Arrow IPC and frames in memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from evalpolicy.data.blocks import BLOCK_ROWS, Block, Load, Reading, Want, Wants, leaf_names, path_steps
from evalpolicy.labels import label_key
from evalpolicy.words import quote

_SAMPLE = 1000


def _step_into(column: pl.Series, step: str | int) -> pl.Series | None:
    if isinstance(step, str):
        fields = [name for name in column.struct.fields if label_key(name) == step] if column.dtype == pl.Struct else []
        return column.struct.unnest()[fields[0]] if len(fields) == 1 else None
    if column.dtype == pl.Array:
        column = column.arr.to_list()
    return column.list.get(step, null_on_oob=True) if column.dtype == pl.List else None


def _cell_column(reading: Reading, want: Want, column: pl.Series, steps: list[str | int]) -> pl.Series:
    for step in steps:
        if (inner := _step_into(column, step)) is None:
            raise reading.error(f"no {quote(want.name)} inside a column of type {column.dtype}", "Check the path.")
        column = inner
    if column.dtype.is_nested():
        inside = f"{want.name}.{column.struct.fields[0]}" if column.dtype == pl.Struct else f"{want.name}[1]"
        remedy = (
            f"Name one value in the policy, as in {want.role}: '{inside}'. From predict_proba, pass the positive "
            "class's column, usually [:, 1]."
        )
        raise reading.error(f"column {quote(want.name)} holds several values a row", remedy)
    if column.dtype in (pl.Binary, pl.Object):
        try:
            return pl.Series(
                [None if v is None else v.decode() if isinstance(v, bytes) else str(v) for v in column], dtype=pl.String
            )
        except UnicodeError:
            raise reading.error(
                f"column {quote(want.name)} holds bytes that are not text", "Write it as text."
            ) from None
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    return column.cast(pl.Float64) if column.dtype == pl.Float16 else column


def _table_loads(
    reading: Reading, names: Sequence[str], height: int, read: Callable[[list[int], int, int], list[pl.Series]]
) -> Iterator[Load]:
    """`read` gives the columns at some positions, for a range of rows."""
    keys = [label_key(name) for name in names]
    paths = {
        key: path
        for key, want in reading.wants.items()
        if (path := next((path for path in path_steps(want.name) if path[0] in keys), None))
    }
    twice = [key for key, (column, _) in paths.items() if keys.count(column) > 1]
    reading.refuse(twice, reading.required - paths.keys(), names)
    positions = sorted({keys.index(column) for column, _ in paths.values()})

    def load(start: int, length: int) -> Block:
        found = dict(zip((keys[position] for position in positions), read(positions, start, length), strict=True))
        columns = {k: _cell_column(reading, reading.wants[k], found[c], steps) for k, (c, steps) in paths.items()}
        return reading.block(columns, pl.int_range(start + 1, start + length + 1, eager=True), "row")

    # An even number of equal blocks keeps every thread busy to the end.
    pairs = -(-height // (2 * BLOCK_ROWS))
    size = -(-height // (2 * pairs)) if height > BLOCK_ROWS // 16 else BLOCK_ROWS
    for start in range(0, max(height, 1), size):
        yield partial(load, start, min(size, height - start))


def scan_loads(reading: Reading, scan: pl.LazyFrame) -> Iterator[Load]:
    def read(positions: list[int], start: int, length: int) -> list[pl.Series]:
        return scan.select(pl.nth(positions)).slice(start, length).collect().get_columns()

    if not reading.wants:
        plain = scan.head(_SAMPLE).select(pl.exclude(pl.Binary).drop_nulls().first()).collect()
        reading.names[:] = next((leaf_names("", row) for row in plain.iter_rows(named=True)), [])
    yield from _table_loads(reading, scan.collect_schema().names(), scan.select(pl.len()).collect().item(), read)


def _series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "iloc"):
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


@dataclass(frozen=True)
class InMemory:
    """A Polars or pandas frame, an Arrow table, or a dict of arrays. Only the wanted columns are converted."""

    name: str
    number: int
    table: Any

    def loads(self, wants: Wants) -> Iterator[Load]:
        reading, table = Reading(self.name, self.number, wants), self.table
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
        wanted = {column for want in wants.values() for column, _ in path_steps(want.name)}
        try:
            columns = {i: _series(values) for i, (name, values) in enumerate(named) if label_key(name) in wanted}
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
            raise reading.error(f"a column cannot be read: {error}", "Give each column values of one type.") from None
        if len(heights := {len(column) for column in columns.values()}) > 1:
            lengths = ", ".join(f"{quote(named[i][0])} has {len(column)}" for i, column in columns.items())
            raise reading.error(f"the columns differ in length: {lengths}", "Give each one value a row.")
        yield from _table_loads(
            reading,
            [name for name, _ in named],
            max(heights, default=0),
            lambda positions, start, length: [columns[i].slice(start, length) for i in positions],
        )
