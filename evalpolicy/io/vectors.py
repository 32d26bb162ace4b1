"""Vectors in one cell: [0.2, 0.8] as JSON, Python, Spark or NumPy prints it, and lists of one.

Text counts only if all of it is numbers in one pair of brackets. So neither a print that NumPy cut
short with dots, nor a sparse vector of Spark's, can be taken for another vector.
"""

import re
from typing import Any, NamedTuple

import polars as pl

from evalpolicy.io.class_cells.name_text import list_in_text
from evalpolicy.io.missing import is_missing
from evalpolicy.io.nested import valid_text

_NO_NUMBER = ("null", "None")
_ITEM = (
    r"(?:[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|inf|Infinity)"
    r"|nan|NaN|null|None)"
)
_SPACES = " \t\r\n"
_SPACE = r"[ \t\r\n]"
_LATER_ITEMS = rf"(?:(?:{_SPACE}*,{_SPACE}*{_ITEM})*|(?:{_SPACE}+{_ITEM})*)"
_VECTOR = rf"^{_SPACE}*\[{_SPACE}*{_ITEM}{_LATER_ITEMS}{_SPACE}*\]{_SPACE}*$"
_DECIMAL_COMMAS = r"^[^.]*(?:[0-9],[0-9][^.]*, |, [^.]*[0-9],[0-9])[^.]*$"
"""As in [0,2, 0,8], which is not four numbers."""
_NUMPY_SCALAR = r"np\.(?:float|int)[0-9]+\(([^()]*)\)"
"""How NumPy prints a number inside a Python list."""


def vector_in(text: str) -> list[float | None] | None:
    """The numbers of one vector. None for any other text."""
    text = re.sub(_NUMPY_SCALAR, r"\1", text)
    if not re.match(_VECTOR, text):
        return None
    if "." not in text and re.search(r"[0-9],[0-9]", text) and ", " in text:
        return None
    items = text.strip(f"[]{_SPACES}").replace(",", " ").split()
    return [None if item in _NO_NUMBER else float(item) for item in items]


def items_in(text: str) -> list[Any] | None:
    """The items of one vector, or of one list of quoted names. None for any other text."""
    if text.lstrip().startswith("[") and ("'" in text or '"' in text):
        return list_in_text(text.strip())
    return vector_in(text)


def split_vectors(text: pl.Series) -> pl.Series:
    """Each vector's items as a list of text, and null where a cell is no vector."""
    if text.str.contains("np.", literal=True).any():
        text = text.str.replace_all(_NUMPY_SCALAR, "${1}")
    cell = pl.col("cell")
    is_vector = cell.str.contains(_VECTOR) & ~cell.str.contains(_DECIMAL_COMMAS)
    spaced = cell.str.replace_many(list(",[]\t\r\n"), [" "])
    items = spaced.str.split(" ").list.filter(pl.element() != "")
    return text.to_frame("cell").select(pl.when(is_vector).then(items)).to_series().alias("")


class Items(NamedTuple):
    """The item at one index of each cell of a column of text."""

    text: pl.Series
    """Null where a cell is blank or its list is too short. A cell that is no list stays whole."""
    numbers: pl.Series
    is_no_list: pl.Series


def _named_item(text: str, index: int) -> str | None:
    """An item of a list that is no vector. It is empty if the list lacks it."""
    items = items_in(text)
    if text.strip() == "[]":
        items = []
    if items is None or any(isinstance(item, list | dict) for item in items):
        return None
    if index >= len(items) or items[index] is None:
        return ""
    return valid_text(str(items[index]))


def items_at(text: pl.Series, vectors: pl.Series, index: int) -> Items:
    """`vectors` is what `split_vectors` made of the text."""
    items = vectors.list.get(index, null_on_oob=True).replace(list(_NO_NUMBER), None)
    is_other = vectors.is_null()
    if is_other.any():
        is_other &= ~is_missing(text)
        others = text.filter(is_other).unique()
        named = pl.Series([_named_item(other, index) for other in others], dtype=pl.String)
        items = items.fill_null(text.replace_strict(others, named, default=None))
    is_no_list = is_other & items.is_null()
    numbers = items.cast(pl.Float64, strict=False)
    return Items(text.zip_with(is_no_list, items), numbers, is_no_list)


def only_items(lists: pl.Series) -> pl.Series | None:
    """The one item of each stored list. None if some list has more."""
    if lists.dtype == pl.Array:
        lists = lists.arr.to_list()
    if (lists.list.len() > 1).any():
        return None
    return lists.list.first()


def without_brackets(text: pl.Series) -> pl.Series | None:
    """Text in which each vector of one number is that number. None if all are longer vectors.

    If all the cells are vectors it gives floats, since no file's decimal mark applies to them.
    """
    vectors = split_vectors(text)
    lengths = vectors.list.len()
    is_single = (lengths == 1).fill_null(False)
    items = vectors.list.first().zip_with(is_single, text)
    if not is_missing(text.filter(vectors.is_null())).all():
        return items
    if not is_single.any():
        return None
    return items.cast(pl.Float64, strict=False)
