"""Tables whose columns have types, wherever they are stored."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from evalpolicy.io.columns import ColumnSpec
from evalpolicy.io.nested import path_steps
from evalpolicy.io.raw import RawBatch, ReadBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.labels import label_key
from evalpolicy.words import quote


def _step_into(column: pl.Series, step: str | int) -> pl.Series | None:
    if isinstance(step, str):
        fields = [name for name in column.struct.fields if label_key(name) == step] if column.dtype == pl.Struct else []
        return column.struct.unnest()[fields[0]] if len(fields) == 1 else None
    if column.dtype == pl.Array:
        column = column.arr.to_list()
    return column.list.get(step, null_on_oob=True) if column.dtype == pl.List else None


def _cell_column(reading: FileReading, spec: ColumnSpec, column: pl.Series, steps: list[str | int]) -> pl.Series:
    for step in steps:
        if (inner := _step_into(column, step)) is None:
            raise reading.error(f"no {quote(spec.name)} inside a column of type {column.dtype}", "Check the path.")
        column = inner
    if isinstance(column.dtype, pl.BaseExtension):
        message = f"column {quote(spec.name)} has the type {column.dtype.ext_name()}, which only its own library reads"
        raise reading.error(message, "Save it as text or plain numbers, as with .astype(str).")
    if column.dtype.is_nested():
        inside = f"{spec.name}.{column.struct.fields[0]}" if column.dtype == pl.Struct else f"{spec.name}[1]"
        remedy = (
            f"Name one value in the policy, as in {spec.role}: '{inside}'. From predict_proba, pass the positive "
            "class's column, usually [:, 1]."
        )
        raise reading.error(f"column {quote(spec.name)} holds several values a row", remedy)
    if column.dtype in (pl.Binary, pl.Object):
        try:
            return pl.Series(
                [None if v is None else v.decode() if isinstance(v, bytes) else str(v) for v in column], dtype=pl.String
            )
        except UnicodeError:
            raise reading.error(
                f"column {quote(spec.name)} holds bytes that are not text", "Write it as text."
            ) from None
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    return column


def table_batches(
    reading: FileReading, names: Sequence[str], height: int, read: Callable[[list[int], int, int], list[pl.Series]]
) -> Iterator[ReadBatch]:
    """`read` gives the columns at some positions, for a range of rows."""
    keys = [label_key(name) for name in names]
    paths = {
        key: path
        for key, spec in reading.specs.items()
        if (path := next((path for path in path_steps(spec.name) if path[0] in keys), None))
    }
    twice = [key for key, (column, _) in paths.items() if keys.count(column) > 1]
    reading.refuse(twice, reading.required - paths.keys(), names)
    positions = sorted({keys.index(column) for column, _ in paths.values()})

    def load(start: int, length: int) -> RawBatch:
        found = dict(zip((keys[position] for position in positions), read(positions, start, length), strict=True))
        columns = {k: _cell_column(reading, reading.specs[k], found[c], steps) for k, (c, steps) in paths.items()}
        return reading.batch(columns, pl.Series(np.arange(start + 1, start + length + 1)), "row")

    # An even number of equal batches keeps every thread busy to the end.
    batch_rows = reading.limits.batch_rows
    pairs = -(-height // (2 * batch_rows))
    size = -(-height // (2 * pairs)) if height > batch_rows // 16 else batch_rows
    for start in range(0, max(height, 1), size):
        yield partial(load, start, min(size, height - start))
