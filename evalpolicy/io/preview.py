"""A file's columns, when no policy names them yet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalpolicy.errors import DataError, Problem
from evalpolicy.io.columns import ColumnSpec
from evalpolicy.io.numbers import Mark, NumberFormat, parse_numbers
from evalpolicy.io.sources.file import File
from evalpolicy.labels import label_key

_MOST_VALUES = 1000


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a file, and a sample of what it holds."""

    name: str
    values: pl.Series
    """The distinct cells, as text, up to a limit."""

    @cached_property
    def keys(self) -> set[str]:
        """The `label_key` of each value."""
        return {label_key(text or "") for text in self.values}

    @cached_property
    def numbers(self) -> pl.Series | None:
        """The values if all are numbers. `check` settles what one such as 1,234 means."""
        numbers = parse_numbers(self.values, NumberFormat(Mark.POINT))
        if numbers.has_nulls():
            return None
        return numbers


def _usable_names(file: File) -> list[str]:
    """The names that are neither blank nor there twice."""
    header = file.column_names()
    counts = Counter(map(label_key, header))
    names = [name for name in header if label_key(name) and counts[label_key(name)] == 1]
    if not names:
        raise DataError(
            Problem(f"{file.name}: no header, or no rows, were found", "Check the file.")
        )
    return names


def _with_values_of(values: pl.Series, cells: pl.Series) -> pl.Series:
    if len(values) >= _MOST_VALUES:
        # A column with many values is no label, and a sample of it tells whether it is a number.
        return values
    distinct = cells.unique(maintain_order=True).head(_MOST_VALUES).cast(pl.String)
    return pl.concat([values, distinct]).unique(maintain_order=True)


def preview(files: Sequence[File]) -> list[Column]:
    """The columns of the first file, with their values in all the files."""
    specs = {
        label_key(name): ColumnSpec(name, "column", as_text=True)
        for name in _usable_names(files[0])
    }
    values = {key: pl.Series(dtype=pl.String) for key in specs}
    for file in files:
        for read in file.batches(specs):
            batch = read()
            for key in specs:
                values[key] = _with_values_of(values[key], batch.columns[key].cells)
    return [Column(spec.name, values[key]) for key, spec in specs.items()]
