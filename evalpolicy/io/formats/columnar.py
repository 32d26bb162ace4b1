"""Tables whose columns have types, wherever they are stored."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from evalpolicy.errors import DataError
from evalpolicy.io.class_cells.lists import holds_lists
from evalpolicy.io.columns import ColumnSpec, ColumnSpecs
from evalpolicy.io.formats.inner_values import NestedColumn
from evalpolicy.io.nested import NestedPath, path_steps
from evalpolicy.io.raw import RawBatch, ReadBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.io.sources.series import to_series
from evalpolicy.io.stored_types import as_usual_text
from evalpolicy.io.vector_columns import several_values
from evalpolicy.io.vectors import only_items
from evalpolicy.io.whole_rows import WholeRows
from evalpolicy.labels import label_key
from evalpolicy.words import listing, quote

# Without this, Polars panics at any table that has an interval, even in a column that is not read.
os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")
pl.Config.reload_env_vars()

ReadColumns: TypeAlias = Callable[[list[int], range], list[pl.Series]]
"""Gives a table's columns at some positions, for a range of its rows."""


class Header:
    """The names of a table's columns, and where the wanted values may lie among them."""

    def __init__(self, names: Sequence[str], specs: ColumnSpecs) -> None:
        self.names = names
        self.keys = [label_key(name) for name in names]
        self.positions = {key: position for position, key in enumerate(self.keys)}
        self._ways = {key: list(path_steps(spec.name)) for key, spec in specs.items()}

    def candidates(self) -> list[int]:
        """The positions of the columns that any way of reading a wanted name leads into."""
        wanted = {path.column for ways in self._ways.values() for path in ways}
        return [position for position, key in enumerate(self.keys) if key in wanted]

    def paths(self) -> dict[str, NestedPath]:
        """For each wanted name that the table has, the most literal way to read it."""
        paths = {}
        for key, ways in self._ways.items():
            for path in ways:
                if path.column in self.positions:
                    paths[key] = path
                    break
        return paths

    def wanted_positions(self, reading: FileReading) -> list[int]:
        """Those of the columns to read. It is an error if one is absent, or there twice."""
        paths = self.paths()
        counts = Counter(self.keys)
        twice = [key for key, path in paths.items() if counts[path.column] > 1]
        reading.refuse(twice, reading.required - paths.keys(), self.names)
        return sorted({self.positions[path.column] for path in paths.values()})


def common_height(reading: FileReading, heights: Mapping[str, int]) -> int:
    """The length of some columns, which are given by name. It is an error if they differ."""
    names: dict[int, str] = {}
    for name, height in heights.items():
        names.setdefault(height, name)
    if len(names) > 1:
        lengths = listing(f"{quote(name)} has {height}" for height, name in names.items())
        raise reading.error(
            f"the columns differ in length: {lengths}", "Give each one value a row."
        )
    return max(names, default=0)


class _Found(NamedTuple):
    """The cells that a path leads to."""

    cells: pl.Series
    item: int | None = None
    """The index of the wanted value, if the cells are vectors in text."""


def _cells_at(
    reading: FileReading, spec: ColumnSpec, column: NestedColumn, *, path: NestedPath
) -> _Found:
    for position, step in enumerate(path.steps, 1):
        is_text = column.cells.dtype in (pl.String, pl.Categorical, pl.Enum)
        if is_text and isinstance(step, int) and position == len(path.steps) and not spec.holds:
            return _Found(column.cells, step)
        inner = column.inner(step)
        if inner is None:
            raise reading.error(
                f"no {quote(spec.name)} inside a column of type {column.cells.dtype}",
                "Check the path.",
            )
        column = inner
    if spec.holds is not None:
        return _Found(column.cells)
    if path.steps and column.cells.dtype == pl.Object:
        return _Found(_plain_cells(reading, spec, to_series(column.cells.to_list())))
    return _Found(_plain_cells(reading, spec, column.cells))


def _several_values(reading: FileReading, spec: ColumnSpec, column: pl.Series) -> DataError:
    wrong = several_values(spec)
    if column.dtype == pl.Struct:
        wrong = several_values(spec, f".{column.struct.fields[0]}")
    return reading.error(wrong.message, wrong.remedy)


def _object_text(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, bytes):
        return value.decode()
    return str(value)


def _plain_cells(reading: FileReading, spec: ColumnSpec, column: pl.Series) -> pl.Series:
    """A column with one value a row, in a type that can be cast to text."""
    column = as_usual_text(column)
    if spec.as_numbers and holds_lists(column) and (items := only_items(column)) is not None:
        return _plain_cells(reading, spec, items)
    dtype = column.dtype
    if dtype.is_numeric():
        return column
    if isinstance(dtype, pl.BaseExtension):
        message = (
            f"column {quote(spec.name)} has the type {dtype.ext_name()}, "
            "which only its own library reads"
        )
        raise reading.error(message, "Save it as text or plain numbers, as with .astype(str).")
    if dtype.is_nested():
        raise _several_values(reading, spec, column)
    if dtype in (pl.Binary, pl.Object):
        try:
            return pl.Series(list(map(_object_text, column)), dtype=pl.String)
        except UnicodeError:
            message = f"column {quote(spec.name)} holds bytes that are not text"
            raise reading.error(message, "Write it as text.") from None
    if dtype == pl.Duration:
        return column.dt.to_string()
    return column


def _divided_up(total: int, divisor: int) -> int:
    """The quotient, rounded up."""
    return (total + divisor - 1) // divisor


def _batch_ranges(height: int, most_rows: int) -> list[range]:
    """The rows of each batch. A small table is one batch, even if it has no rows."""
    if height <= most_rows // 16:
        return [range(height)]
    # An even number of equal batches keeps every thread busy to the end.
    pairs = _divided_up(height, 2 * most_rows)
    size = _divided_up(height, 2 * pairs)
    return [range(start, min(start + size, height)) for start in range(0, height, size)]


def table_batches(
    reading: FileReading, header: Header, *, height: int, read: ReadColumns
) -> Iterator[ReadBatch]:
    """The batches of a table that has `height` rows."""
    paths = header.paths()
    positions = header.wanted_positions(reading)
    most_rows = reading.limits.batch_rows
    if reading.wants_whole_rows:
        positions = list(range(len(header.names)))
        most_rows = min(most_rows, reading.limits.whole_row_cells // max(len(positions), 1) + 1)
    keys = [header.keys[position] for position in positions]

    def read_batch(rows: range) -> RawBatch:
        series = read(positions, rows)
        stored = dict(zip(keys, map(NestedColumn, series), strict=True))
        found = {
            key: _cells_at(reading, reading.specs[key], stored[path.column], path=path)
            for key, path in paths.items()
        }
        columns = {key: each.cells for key, each in found.items()}
        indexes = {key: each.item for key, each in found.items() if each.item is not None}
        row_numbers = pl.int_range(rows.start + 1, rows.stop + 1, eager=True)
        batch = reading.batch(columns, row_numbers, "row", indexes=indexes)
        if reading.wants_whole_rows:
            return reading.with_whole_rows(batch, WholeRows.of(header.names, series))
        return batch

    for rows in _batch_ranges(height, most_rows):
        yield partial(read_batch, rows)
