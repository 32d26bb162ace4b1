"""Lists taken apart into their lengths and all their items, end to end."""

from collections.abc import Iterable, Sequence, Sized
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from evalpolicy.arrays import Ints
from evalpolicy.frozen import frozen
from evalpolicy.io.categories import Categories, categories_of
from evalpolicy.io.class_cells.flaws import WrongKind


def holds_lists(cells: pl.Series) -> bool:
    """Whether a column's type is a list, of a fixed size or not."""
    return isinstance(cells.dtype, pl.List | pl.Array)


def is_none_or_nan(value: Any) -> bool:
    """Whether a Python value is None, NaN or pandas' NA."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ == "NAType"


def flattened(lists: pl.Series) -> tuple[Ints, pl.Series]:
    """The lengths and the items of a column of lists. A null list has none."""
    if isinstance(lists.dtype, pl.Array):
        lengths = np.where(lists.is_null().to_numpy(), 0, lists.dtype.size)
    else:
        lengths = lists.list.len().fill_null(0).to_numpy()
    return lengths.astype(np.int64), lists.explode(empty_as_null=False, keep_nulls=False)


def lengths_of(lists: Sequence[Sized]) -> Ints:
    """The length of each Python list."""
    return np.fromiter(map(len, lists), np.int64, len(lists))


def rows_of_items(lengths: Ints) -> Ints:
    """The row that each item is in."""
    return np.arange(len(lengths)).repeat(lengths)


def indexes_of_items(lengths: Ints) -> Ints:
    """Each item's index in its own list."""
    starts = lengths.cumsum() - lengths
    return np.asarray(np.arange(lengths.sum()) - starts.repeat(lengths))


def name_of(value: Any) -> str:
    """A Python value as text, which is empty for a missing one."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if is_none_or_nan(value):
        return ""
    return str(value)


def names_of_values(values: Iterable[Any]) -> Categories:
    """Python values as names."""
    texts = list(map(name_of, values))
    numbering = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    codes = np.fromiter(map(numbering.__getitem__, texts), np.int32, len(texts))
    return Categories([text.strip() for text in numbering], codes)


def names_of_column(column: pl.Series) -> Categories:
    """The values of a typed column as names."""
    if column.dtype.is_nested() or isinstance(column.dtype, pl.BaseExtension):
        raise WrongKind(
            f"has values of the type {column.dtype.base_type()} in place of names of classes",
            "Write names as text or numbers. For a yes or no by class, "
            "name a pattern of columns such as 'is_{class}'.",
        )
    if column.is_empty():
        return Categories([], np.zeros(0, np.int32))
    if column.dtype in (pl.Binary, pl.Duration, pl.Object):
        return names_of_values(column)
    return categories_of(column)


@frozen
class NameLists:
    """A list of names for each row."""

    lengths: Ints
    names: Categories

    @staticmethod
    def of_column(lists: pl.Series) -> "NameLists":
        """From a typed column of lists."""
        lengths, items = flattened(lists)
        return NameLists(lengths, names_of_column(items))

    @staticmethod
    def of_values(lists: Sequence[Sequence[Any]]) -> "NameLists":
        """From Python lists."""
        return NameLists(lengths_of(lists), names_of_values(chain.from_iterable(lists)))
