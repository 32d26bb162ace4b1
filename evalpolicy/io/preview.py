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
    name: str
    values: pl.Series
    """The distinct cells, as text, up to a limit."""

    @cached_property
    def keys(self) -> set[str]:
        return {label_key(text or "") for text in self.values}

    @cached_property
    def numbers(self) -> pl.Series | None:
        """The values if all are numbers. `check` settles what one such as 1,234 means."""
        numbers = parse_numbers(self.values, NumberFormat(Mark.POINT))
        return None if numbers.has_nulls() else numbers


def preview(files: Sequence[File]) -> list[Column]:
    header = files[0].column_names()
    keys = Counter(map(label_key, header))
    names = [name for name in header if label_key(name) and keys[label_key(name)] == 1]
    if not names:
        raise DataError(Problem(f"{files[0].name}: no header, or no rows, were found", "Check the file."))
    specs = {label_key(name): ColumnSpec(name, "column", as_text=True) for name in names}
    found = {key: pl.Series(dtype=pl.String) for key in specs}
    for batch in (load() for file in files for load in file.batches(specs)):
        # A column with many values is no label, and a sample of it tells whether it is a number.
        for key in (key for key, values in found.items() if len(values) < _MOST_VALUES):
            cells = batch.columns[key].cells.unique(maintain_order=True).head(_MOST_VALUES).cast(pl.String)
            found[key] = pl.concat([found[key], cells]).unique(maintain_order=True)
    return [Column(specs[key].name, values) for key, values in found.items()]
