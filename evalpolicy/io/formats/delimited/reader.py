"""CSV and TSV, as people save them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Ints
from evalpolicy.io.faults import FaultKind, Faults
from evalpolicy.io.formats.chunks import Chunk, chunks
from evalpolicy.io.formats.delimited.cutting import cut_out_columns
from evalpolicy.io.formats.delimited.layout import Layout, find_layout, split_record
from evalpolicy.io.formats.delimited.quotes import (
    QUOTING_REMEDY,
    checked_records,
    refuse_rows_in_header,
    refuse_swallowed_rows,
)
from evalpolicy.io.formats.delimited.records import BLANK_BYTES, Records
from evalpolicy.io.formats.totals import totals_error, totals_word
from evalpolicy.io.numbers import Mark, NumberFormat
from evalpolicy.io.raw import RawBatch, ReadBatch
from evalpolicy.io.reading import FileReading

_TOO_MANY = FaultKind(
    "more fields than the header", f"Is a decimal comma or a separator unquoted? {QUOTING_REMEDY}"
)
_TOO_FEW = FaultKind(
    "too few fields to hold the needed columns",
    "Is the file cut off? Complete or delete these rows.",
)
_MOST_QUOTED = 10
_PLAIN_START = re.compile(rb"[0-9A-Za-wyz]")
"""A letter or a digit, but not the x with which zlib's data starts."""


def _has_decimal_commas(reading: FileReading, layout: Layout, data: bytes) -> bool:
    """Whether Polars may read commas so. It would still read a point as a decimal one."""
    formats = {reading.format_of(key) for key in reading.number_keys & layout.positions.keys()}
    return formats == {NumberFormat(Mark.COMMA)} and b"." not in data


def _number_types(
    reading: FileReading, layout: Layout, *, decimal_comma: bool
) -> dict[str, type[pl.DataType]]:
    """The types of the columns that Polars may parse as numbers itself, by their positions as text."""
    types: dict[str, type[pl.DataType]] = {}
    of_vectors = {layout.positions[key] for key in layout.indexes}
    for key, position in layout.positions.items():
        spec = reading.specs[key]
        if position in of_vectors or spec.as_text or spec.holds or spec.examine:
            continue
        if not (decimal_comma or reading.format_of(key).is_plain):
            continue
        if spec.role == "count":
            # As an integer, a count of 1.000 does not parse, and its text is then looked at.
            types[str(position)] = pl.Int64
        else:
            types[str(position)] = pl.Float64
    return types


class _Table(NamedTuple):
    """The text that Polars is given: records with no fault, in all their columns or the wanted ones."""

    layout: Layout
    data: bytes
    starts_whole: bool
    """Whether the first of them has every field."""


def _table_to_parse(reading: FileReading, layout: Layout, records: Records, keep: Bools) -> _Table:
    if not reading.wants_whole_rows and (narrow := cut_out_columns(layout, records, keep)):
        return _Table(*narrow, starts_whole=True)
    data = records.data if keep.all() else records.only(keep)
    return _Table(layout, data, bool(keep[0] and records.field_counts[0] == layout.width))


def _reader(table: _Table, *, has_quotes: bool) -> Callable[..., pl.DataFrame]:
    """What parses a table, given a schema."""
    layout = table.layout
    read = partial(pl.read_csv, separator=layout.separator)
    if not has_quotes:
        # Polars is quicker when it need not look for any.
        read = partial(read, quote_char=None)
    if table.starts_whole and _PLAIN_START.match(table.data):
        return partial(read, table.data, has_header=False)
    # Polars takes the width from the first line, and looks there for a byte-order mark and for
    # signs of compression. A header settles all three, at the price of copying the records.
    header = layout.separator.join(_all_text(layout)).encode()
    return partial(read, header + b"\n" + table.data)


def _all_text(layout: Layout) -> dict[str, type[pl.DataType]]:
    """The schema that reads every column as text, and names it by its position."""
    return dict.fromkeys(map(str, range(layout.width)), pl.String)


def _parse(
    reading: FileReading,
    layout: Layout,
    read_all: Callable[..., pl.DataFrame],
    *,
    decimal_comma: bool,
) -> dict[str, pl.Series]:
    """The wanted columns of some sound records, by key.

    If any number does not parse, all come as text.
    """
    read = partial(read_all, columns=sorted(set(layout.positions.values())))
    all_text = _all_text(layout)
    number_types = _number_types(reading, layout, decimal_comma=decimal_comma)
    try:
        frame = read(schema=all_text | number_types, decimal_comma=decimal_comma)
    except pl.exceptions.ComputeError:
        frame = read(schema=all_text)
    by_name = frame.to_dict()
    return {key: by_name[str(position)] for key, position in layout.positions.items()}


def _texts_to_quote(records: Records, indices: Ints) -> pl.Series:
    """The text of the first few of some records, and null for the others, which no message shows."""
    texts = pl.Series(
        [records.text(index).decode() for index in indices[:_MOST_QUOTED]], dtype=pl.String
    )
    return texts.extend_constant(None, len(indices) - len(texts))


def _read_batch(reading: FileReading, layout: Layout, chunk: Chunk) -> RawBatch:
    records = checked_records(reading, layout, chunk)
    lines = records.lines + chunk.first_line
    keep = ~records.blank(layout.separator.encode())
    if reading.holds_only_tags(layout.positions, layout.width):
        # A row with no class is written as nothing but its separators.
        keep |= records.field_counts == layout.width

    faults = Faults()
    needed = max(layout.positions.values(), default=0) + 1
    misfits = {
        _TOO_MANY: records.field_counts > layout.width,
        _TOO_FEW: records.field_counts < needed,
    }
    for kind, is_misfit in misfits.items():
        indices = np.flatnonzero(is_misfit & keep)
        if len(indices):
            places = reading.places(pl.Series(lines[indices]))
            faults += Faults.at(kind, places, _texts_to_quote(records, indices))
            keep[indices] = False

    if not keep.all():
        lines = lines[keep]
    table = _table_to_parse(reading, layout, records, keep)
    read = _reader(table, has_quotes=chunk.has_quotes)
    decimal_comma = _has_decimal_commas(reading, layout, table.data)
    columns = _parse(reading, table.layout, read, decimal_comma=decimal_comma)
    if any(len(column) != len(lines) for column in columns.values()):
        raise reading.error(
            f"the rows from line {chunk.first_line} on can be read in two ways", QUOTING_REMEDY
        )
    refuse_swallowed_rows(reading, layout, records, columns=columns, first_line=chunk.first_line)
    batch = reading.batch(columns, pl.Series(lines), "line", indexes=layout.indexes)
    batch = batch.with_faults(faults)
    if reading.wants_whole_rows:
        from evalpolicy.io.whole_rows import WholeRows

        texts = read(schema=_all_text(layout)).get_columns()
        return reading.with_whole_rows(batch, WholeRows.of(layout.names, texts, typed=False))
    return batch


def _below_header(layout: Layout, chunk: Chunk) -> Chunk:
    """A chunk without the header and the titles, which only the first has."""
    if chunk.first_line > 1:
        return chunk
    rows = chunk.data.split(b"\n", layout.lines_before_rows)[-1]
    # A chunk cannot be empty, and no row has so many fields.
    blank_line = layout.separator.encode() * layout.width + b"\n"
    return Chunk(rows or blank_line, layout.lines_before_rows + 1)


def _refuse_totals(
    reading: FileReading, layout: Layout, *, last_filled: Chunk, all_chunks: Iterable[Chunk]
) -> None:
    """`last_filled` is the last chunk that holds a value.

    `all_chunks` is read only if its last row is suspect.
    """
    data = last_filled.data
    end = len(data.rstrip(BLANK_BYTES + layout.separator.encode()))
    start = data.rfind(b"\n", 0, end) + 1
    word = totals_word(split_record([data[start:end].decode()], 0, layout.separator).fields)
    if word is None:
        return
    occurrences = sum(
        _below_header(layout, chunk).data.count(word.encode()) for chunk in all_chunks
    )
    if occurrences == 1:
        line = last_filled.first_line + data.count(b"\n", 0, start)
        raise totals_error(reading, f"line {line}", word)


def _chunks_again(reading: FileReading, stream: IO[bytes], encoding: str) -> Iterator[Chunk]:
    stream.seek(0)
    yield from chunks(reading, stream, encoding, quoted=True)


def delimited_batches(
    reading: FileReading, stream: IO[bytes], encoding: str
) -> Iterator[ReadBatch]:
    """The batches of a CSV or TSV file, one for each chunk."""
    remaining = chunks(reading, stream, encoding, quoted=True)
    first = next(remaining, None)
    if first is None:
        raise reading.error(
            "the file is empty: it has no header and no rows", "Check the step that wrote it."
        )
    layout = find_layout(reading, first)
    refuse_rows_in_header(reading, layout)
    reading = replace(reading, separator=layout.separator, first_mark=layout.first_mark)

    first = _below_header(layout, first)
    last_filled = first
    for chunk in chain([first], remaining):
        if chunk.data.lstrip(BLANK_BYTES + layout.separator.encode()):
            last_filled = chunk
        yield partial(_read_batch, reading, layout, chunk)
    _refuse_totals(
        reading,
        layout,
        last_filled=last_filled,
        all_chunks=_chunks_again(reading, stream, encoding),
    )
