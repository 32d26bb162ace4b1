"""Dates and times, stored as such or written as text, as moments in UTC."""

import re
from collections.abc import Iterator
from datetime import datetime

import polars as pl

from evalpolicy.io.dates.order import ORDERS_OF
from evalpolicy.io.dates.parts import YEARS_OF_EITHER_CENTURY, day_of, moment_of, parts_of
from evalpolicy.io.dates.spellings import IN_ONE_ORDER, ISO, folded, spelling_of, with_any_time
from evalpolicy.io.dates.style import DateStyle, Order

MOMENT = pl.Datetime("us")
"""The type of every date that has been read. It is in UTC, and has no zone."""
_SAMPLE_SIZE = 32
# Polars would also take 31-01-26, for the year 31, so it is given only the cells that match this.
_PLAIN_ISO = (
    "^[0-9]{4}-[0-9]{2}-[0-9]{2}"
    r"(?:([T ])[0-9]{2}:[0-9]{2}(:[0-5][0-9](\.[0-9]{1,9})?)?"
    "(Z| UTC|[+-](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?)?)?$"
)
_FEWEST_DIGITS = "(?:[0-9][^0-9]*){3}"
"""As in 1-Feb-26."""
_EPOCH_MILLISECONDS = r"^([1-3][0-9]{12})(?:\.0)?$"


def _polars_format(cell: str) -> str:
    """That of a cell in plain ISO 8601."""
    match = re.match(_PLAIN_ISO, cell)
    assert match is not None
    separator, seconds, fraction, zone = match.groups()
    polars_format = "%Y-%m-%d"
    if separator:
        polars_format += f"{separator}%H:%M"
    if seconds:
        polars_format += ":%S"
    if fraction:
        polars_format += "%.f"
    if zone == " UTC":
        polars_format += zone
    elif zone:
        polars_format += "%#z"
    return polars_format


def _no_moments(length: int) -> pl.Series:
    return pl.repeat(None, length, dtype=MOMENT, eager=True)


def _read_plain_iso(text: pl.Series) -> pl.Series:
    """The quick way, for the cells in the forms of ISO 8601 that a sample of them has."""
    moments = _no_moments(len(text))
    is_plain = text.str.contains(_PLAIN_ISO).fill_null(False)
    if not is_plain.all():
        text = text.set(~is_plain, None)
    plain = text.drop_nulls()
    sample = plain.gather_every(len(plain) // _SAMPLE_SIZE + 1)
    for polars_format in dict.fromkeys(map(_polars_format, sample)):
        parsed = text.str.to_datetime(polars_format, time_unit="us", strict=False, cache=False)
        moments = moments.fill_null(parsed.cast(MOMENT))
        if moments.null_count() == text.null_count():
            break
    return moments


def _day_in_any_of(orders: tuple[Order, ...]) -> pl.Expr:
    """The date in the first order that fits, unless its century is open."""
    day = pl.coalesce(day_of(*order.value) for order in orders)
    year_as_written = pl.coalesce(
        pl.when(day_of(*order.value).is_not_null()).then(order.value.year) for order in orders
    )
    has_two_digits = year_as_written.str.len_bytes() == 2
    is_open = has_two_digits & day.dt.year().is_between(*YEARS_OF_EITHER_CENTURY)
    return pl.when(~is_open).then(day)


def _spellings(style: DateStyle) -> Iterator[tuple[str, pl.Expr]]:
    """Each spelling to try, with how its parts make a date."""
    for spelling in ISO:
        yield spelling, day_of()
    if style.date_format is not None:
        yield spelling_of(style.date_format), day_of()
        return
    for spelling in IN_ONE_ORDER:
        yield spelling, day_of()
    for spelling, orders in ORDERS_OF.items():
        if spelling in style.orders:
            orders = (style.orders[spelling],)
        yield with_any_time(spelling), _day_in_any_of(orders)


def _read_spellings(text: pl.Series, style: DateStyle) -> pl.Series:
    """The slow way, for any spelling. The first that makes a date of a cell counts."""
    moments = _no_moments(len(text))
    if style.date_format is None and not text.str.contains(_FEWEST_DIGITS).any():
        return moments
    text = folded(text)
    for spelling, day in _spellings(style):
        pattern = f"^(?:{spelling})$"
        rows = (moments.is_null() & text.str.contains(pattern)).arg_true()
        if len(rows):
            parts = parts_of(text.gather(rows), pattern)
            moments.scatter(rows, parts.select(moment_of(day)).to_series())
    if style.date_format is not None:
        return moments
    milliseconds = text.str.extract(_EPOCH_MILLISECONDS).cast(pl.Int64)
    return moments.fill_null((milliseconds * 1000).cast(MOMENT))


def _read_text(text: pl.Series, style: DateStyle) -> pl.Series:
    moments = _read_plain_iso(text)
    if moments.null_count() == text.null_count():
        return moments
    rows = (moments.is_null() & text.is_not_null()).arg_true()
    others = text.gather(rows)
    distinct = others.unique()
    parsed = _read_spellings(distinct, style)
    return moments.scatter(rows, others.replace_strict(distinct, parsed, return_dtype=MOMENT))


def read_dates(cells: pl.Series, style: DateStyle) -> pl.Series:
    """A column as moments, with null where a cell is missing or no date.

    Until its order is settled, a cell such as 01/02/2026 may be misread.
    """
    if cells.dtype in (pl.Date, pl.Datetime):
        moments = cells.cast(MOMENT, strict=False)
    else:
        moments = _read_text(cells.cast(pl.String), style)
    is_in_range = moments.is_between(datetime.min, datetime.max)
    if is_in_range.all():
        return moments
    return moments.zip_with(is_in_range, _no_moments(len(moments)))
