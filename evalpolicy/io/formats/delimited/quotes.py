"""Quotes that would swallow rows without a word."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from evalpolicy.errors import DataError
from evalpolicy.io.formats.chunks import Chunk
from evalpolicy.io.formats.delimited.layout import Layout
from evalpolicy.io.formats.delimited.records import Records, StrayQuote, find_records
from evalpolicy.io.formats.header import looks_like_numbers
from evalpolicy.io.reading import FileReading
from evalpolicy.labels import label_key

QUOTING_REMEDY = "Put the field in quotes, and double any quote inside it."
_IF_MEANT = " If a quoted field really holds a line that reads as a row, save the file as Parquet."


def _stray_quote(reading: FileReading, line: int, remedy: str = QUOTING_REMEDY) -> DataError:
    return reading.error(
        f"line {line} has a stray quote, which could swallow the rows after it", remedy
    )


def checked_records(reading: FileReading, layout: Layout, chunk: Chunk) -> Records:
    """A chunk's records. A stray quote is an error."""
    try:
        return find_records(chunk, layout.separator.encode())
    except StrayQuote as stray:
        raise _stray_quote(reading, chunk.first_line + stray.line) from None


def _is_row(
    reading: FileReading, layout: Layout, line: str, *, classes: Mapping[str, set[str]]
) -> bool:
    """Whether a line would be a row if its quotes meant nothing.

    A column in `classes` must hold one of its own.
    """
    cells = line.split(layout.separator)
    if layout.width < 2 or len(cells) != layout.width:
        return False
    for key, position in layout.positions.items():
        if key in classes:
            if label_key(cells[position].strip('" ')) not in classes[key]:
                return False
        elif reading.specs[key].as_numbers and not looks_like_numbers(cells[position]):
            return False
    return True


def refuse_rows_in_header(reading: FileReading, layout: Layout) -> None:
    """Refuse a quote left open in the header, which would take rows with it.

    A name may still hold a line break.
    """
    later_lines = layout.header.data.decode().split("\n")[1:-1]
    if not later_lines:
        return
    checked_records(reading, layout, layout.header)
    has_numbers = bool(reading.number_keys & layout.positions.keys())
    if has_numbers and any(
        _is_row(reading, layout, line + "\n", classes={}) for line in later_lines
    ):
        raise _stray_quote(reading, layout.header.first_line)


def _telling_classes(reading: FileReading, columns: dict[str, pl.Series]) -> dict[str, set[str]]:
    """With no number to go by, prose that has enough commas differs from a row in that it holds no
    class.
    """
    if reading.number_keys & columns.keys():
        return {}
    keys = reading.class_keys & columns.keys()
    known = {label_key(text) for key in keys for text in columns[key].drop_nulls().unique()}
    return dict.fromkeys(keys, known)


def refuse_swallowed_rows(
    reading: FileReading,
    layout: Layout,
    records: Records,
    *,
    columns: dict[str, pl.Series],
    first_line: int,
) -> None:
    """Refuse a record of which two lines are each a whole row: two stray quotes can pair up into a
    valid field.
    """
    if not len(records.quoted_line_ends):
        return
    classes = _telling_classes(reading, columns)
    multiline_records = np.unique(np.searchsorted(records.ends, records.quoted_line_ends))
    for index in multiline_records.tolist():
        lines = records.text(index).decode().split("\n")
        if sum(_is_row(reading, layout, line, classes=classes) for line in lines) > 1:
            raise _stray_quote(
                reading, first_line + records.lines[index], QUOTING_REMEDY + _IF_MEANT
            )
