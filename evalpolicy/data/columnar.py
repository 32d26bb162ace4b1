"""Tables whose columns have types, wherever they are stored."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import polars as pl

from evalpolicy.data.blocks import BLOCK_ROWS, Block, Load, Reading, Want, path_steps
from evalpolicy.labels import label_key
from evalpolicy.words import quote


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
    if isinstance(column.dtype, pl.BaseExtension):
        message = f"column {quote(want.name)} has the type {column.dtype.ext_name()}, which only its own library reads"
        raise reading.error(message, "Save it as text or plain numbers, as with .astype(str).")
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
    return column


def table_loads(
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
