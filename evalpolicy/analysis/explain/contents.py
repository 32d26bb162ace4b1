"""What one column holds, as far as some batches show."""

from collections import Counter
from dataclasses import field
from enum import Enum, auto
from typing import NamedTuple

import polars as pl

from evalpolicy.analysis.explain.rows import Rows
from evalpolicy.arrays import Ints
from evalpolicy.frozen import frozen
from evalpolicy.io.categories import categories_of
from evalpolicy.io.dates.moments import read_dates
from evalpolicy.io.dates.order import OrdersShown, order_evidence
from evalpolicy.io.dates.style import DateStyle
from evalpolicy.io.missing import is_missing
from evalpolicy.io.numbers import Mark, NumberFormat, parse_numbers
from evalpolicy.io.whole_rows import as_text

MOST_CATEGORIES = 10_000
_CELLS_TRIED = 100
"""So many tell most columns from numbers or dates, at a fraction of the cost."""
_LONGEST_MISSING = 8
"""In bytes, of a spelling such as `#N/A` with spaces around it."""
_LETTER_OF_NO_NUMBER = "[a-df-zA-DF-Z]"


class Form(Enum):
    """What one batch of a column holds, apart from its missing cells."""

    NUMBERS = auto()
    WRITTEN_NUMBERS = auto()
    """Text such as 1.234,5 or 7%, which has to be read as the policy's own numbers are."""
    TEXT = auto()
    """Or booleans, dates, or anything else that has a text."""
    OTHER = auto()
    """Nested values or bytes."""


@frozen
class Contents:
    """What some batches show of one column. They add up."""

    forms: frozenset[Form]
    values: Counter[str] | None
    """The rows that have each text, or None if there are too many."""
    missing: frozenset[str] = frozenset()
    """How it spells its missing cells."""
    no_number: str | None = None
    """The first cell that is neither a finite number nor missing."""
    date_orders: OrdersShown = field(default_factory=dict)

    def __add__(self, other: "Contents") -> "Contents":
        values = None
        if self.values is not None and other.values is not None:
            values = self.values + other.values
        if values is not None and len(values) > MOST_CATEGORIES:
            values = None
        date_orders = {**self.date_orders, **other.date_orders}
        for spelling in self.date_orders.keys() & other.date_orders.keys():
            date_orders[spelling] = self.date_orders[spelling] | other.date_orders[spelling]
        return Contents(
            forms=self.forms | other.forms,
            values=values,
            missing=self.missing | other.missing,
            no_number=self.no_number or other.no_number,
            date_orders=date_orders,
        )


class _Distinct(NamedTuple):
    """The distinct cells of a column, in the order in which they first occur."""

    first_rows: Ints
    counts: Ints


def _distinct(cells: pl.Series) -> _Distinct | None:
    """None if there are too many."""
    # A few rows show that, long before all of them could be counted.
    if cells.head(2 * MOST_CATEGORIES).n_unique() > MOST_CATEGORIES:
        return None
    by_cell = cells.to_frame("cell").with_row_index("row").group_by("cell")
    found = by_cell.agg(pl.col("row").first(), pl.len()).sort("row")
    if found.height > MOST_CATEGORIES:
        return None
    return _Distinct(found["row"].to_numpy(), found["len"].to_numpy())


def _values_of(distinct_cells: pl.Series, counts: Ints) -> Counter[str]:
    categories = categories_of(distinct_cells)
    values = Counter[str]()
    for text, count in zip(categories.texts, categories.counts(counts.astype(float)), strict=True):
        values[text] = values.get(text, 0) + int(count)
    return values


def _missing_spellings(cells: pl.Series) -> frozenset[str]:
    if cells.dtype.is_float():
        cells = cells.filter(cells.is_nan().fill_null(True))
    elif cells.dtype == pl.String:
        cells = cells.filter(cells.str.len_bytes().fill_null(0) <= _LONGEST_MISSING)
    elif cells.dtype not in (pl.Categorical, pl.Enum):
        cells = cells.filter(cells.is_null())
    if cells.is_empty():
        return frozenset()
    distinct = cells.unique()
    missing = distinct.filter(is_missing(distinct))
    if missing.is_empty():
        return frozenset()
    return frozenset(categories_of(missing).texts)


def _no_numbers(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """The first few cells that are neither a finite number nor missing, as text."""
    if not numbers.has_nulls():
        return pl.Series(dtype=pl.String)
    unread = cells.filter(numbers.is_null())
    first = unread.head(_CELLS_TRIED)
    if is_missing(first).all():
        first = unread.unique(maintain_order=True)
    return as_text(first.filter(~is_missing(first)).head(_CELLS_TRIED))


def _looks_written(text: pl.Series) -> bool:
    """Whether text that no program would parse is numbers as people write them."""
    if text.str.contains(_LETTER_OF_NO_NUMBER).any():
        return False
    readings = (parse_numbers(text, NumberFormat(mark)) for mark in (Mark.POINT, Mark.COMMA))
    return any(numbers.is_finite().fill_null(False).all() for numbers in readings)


def _form_of(rows: Rows, name: str, no_numbers: pl.Series, *, is_plain: bool) -> Form:
    """That of a column of text or of stored numbers."""
    is_settled = rows.columns.columns[name].dtype != pl.String or rows.numbers(name) is not None
    if no_numbers.is_empty() and (is_plain or is_settled):
        return Form.NUMBERS
    if not is_settled and _looks_written(no_numbers):
        return Form.WRITTEN_NUMBERS
    return Form.TEXT


def _date_orders(cells: pl.Series) -> OrdersShown:
    if not read_dates(cells.drop_nulls().head(_CELLS_TRIED), DateStyle()).is_not_null().any():
        return {}
    return {shown.spelling: shown for shown in order_evidence(cells)}


def contents_of(rows: Rows, name: str, *, is_plain: bool) -> Contents:
    """What one batch shows. `is_plain` says that no input has decimal commas."""
    cells = rows.columns.columns[name]
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        return Contents(frozenset([Form.OTHER]), None)
    if cells.null_count() == len(cells):
        return Contents(frozenset(), Counter({"": len(cells)}), missing=frozenset([""]))
    # A cell that is repeated shows nothing new, so only its first row is looked at.
    values = None
    first_rows = None
    if distinct := _distinct(cells):
        first_rows = distinct.first_rows
        cells = cells.gather(first_rows)
        values = _values_of(cells, distinct.counts)
    form = Form.TEXT
    no_numbers = pl.Series(dtype=pl.String)
    if cells.dtype.is_numeric() or cells.dtype == pl.String:
        no_numbers = _no_numbers(cells, rows.numbers_in(name, at=first_rows))
        form = _form_of(rows, name, no_numbers, is_plain=is_plain)
    return Contents(
        forms=frozenset([form]),
        values=values,
        missing=_missing_spellings(cells),
        no_number=next(iter(no_numbers), None),
        date_orders=_date_orders(cells) if form is Form.TEXT else {},
    )
