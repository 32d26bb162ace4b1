"""CSV and TSV, as people save them."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import IO

import numpy as np
import polars as pl

from evalpolicy.errors import DataError
from evalpolicy.io.faults import FaultKind, Faults
from evalpolicy.io.formats.delimited.records import Records, StrayQuote, find_records
from evalpolicy.io.formats.header import HEAD_LINES, find_header, refuse_rows_above
from evalpolicy.io.formats.lines import ENCODING_REMEDY, Chunk, chunks
from evalpolicy.io.formats.totals import refuse_totals, totals_word
from evalpolicy.io.numbers import Mark, looks_numeric, uses_decimal_comma
from evalpolicy.io.raw import RawBatch, ReadBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.labels import label_key

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**20
_BLANK = b' \t\n"'
_QUOTING = "Put the field in quotes, and double any quote inside it."
_TOO_MANY = FaultKind("more fields than the header", f"Is a decimal comma or a separator unquoted? {_QUOTING}")
_TOO_FEW = FaultKind("too few fields to hold the needed columns", "Is the file cut off? Complete or delete these rows.")


@dataclass(frozen=True)
class _Layout:
    separator: str
    width: int
    positions: dict[str, int]
    decimal_comma: bool


def _split(lines: list[str], start: int, separator: str) -> tuple[list[str], int]:
    """The record that starts on a line, and the line after it."""
    reader = csv.reader(islice(lines, start, start + 5), delimiter=separator, skipinitialspace=True)
    try:
        return next(reader, []), start + reader.line_num
    except csv.Error:
        return [], start + 1


def _has_row_names(lines: list[str], rows: list[list[str]], width: int, separator: str) -> bool:
    """R's write.table quotes a name at the start of each row and leaves it out of the header."""
    names = [row[0] for row in rows if len(row) == width + 1]
    distinct = names == [str(n + 1) for n in range(len(rows))] if separator == "," else len(set(names)) == len(rows)
    # A separator at the end of each row adds a field too, but an empty one.
    filled = any(row[-1].strip() for row in rows if row)
    return len(rows) > 1 and distinct and filled and all(line.startswith('"') for line in lines)


def _layout(reading: FileReading, head: bytes) -> tuple[_Layout, int]:
    """The file's layout, and how many lines come before its rows."""
    lines = [
        line.decode() + "\n" for line in head[: head.find(b"\n", _HEAD_BYTES)].split(b"\n", HEAD_LINES)[:HEAD_LINES]
    ]
    if "\0" in lines[0]:
        raise reading.error("the file is not UTF-8 text", ENCODING_REMEDY)

    def reading_of(start: int) -> tuple[list[str], int, str]:
        splits = [(*_split(lines, start, separator), separator) for separator in _SEPARATORS]
        return max(splits, key=lambda split: (len(reading.specs.keys() & map(label_key, split[0])), len(split[0])))

    start = find_header(reading, (reading_of(index)[0] for index in range(len(lines))))
    header, after, separator = reading_of(start)
    body = [index for index in range(after, len(lines)) if lines[index].strip()]
    rows = [_split(lines, index, separator)[0] for index in body]
    if _has_row_names([lines[index] for index in body], rows, len(header), separator):
        header = ["", *header]
    positions = reading.match(header)
    refuse_rows_above(reading, positions, [_split(lines, index, separator)[0] for index in range(start)], rows, "line")
    numeric = [positions[key] for key in reading.number_keys & positions.keys()]
    cells = [row[position] for row in rows if len(row) == len(header) for position in numeric]
    layout = _Layout(separator, len(header), positions, uses_decimal_comma(cells))
    if after > start + 1:
        # A name may hold a line break, but a quote left open in the header would take rows with it.
        _records(reading, layout, Chunk("".join(lines[start:after]).encode(), start + 1))
        if any(_is_row(reading, layout, line, {}) for line in lines[start + 1 : after] if numeric):
            raise _stray_quote(reading, start + 1)
    return layout, after


def _stray_quote(reading: FileReading, line: int) -> DataError:
    return reading.error(f"line {line} has a stray quote, which could swallow the rows after it", _QUOTING)


def _records(reading: FileReading, layout: _Layout, chunk: Chunk) -> Records:
    try:
        return find_records(chunk.data, layout.separator.encode())
    except StrayQuote as stray:
        raise _stray_quote(reading, chunk.first_line + stray.line) from None


def _is_row(reading: FileReading, layout: _Layout, line: str, classes: dict[str, set[str]]) -> bool:
    """Whether a line would be a row if its quotes meant nothing."""
    cells = line.split(layout.separator)
    return len(cells) == layout.width > 1 and all(
        label_key(cells[at].strip('" ')) in classes[key] if key in classes else looks_numeric(cells[at])
        for key, at in layout.positions.items()
        if key in classes or reading.specs[key].as_numbers
    )


def _swallowed_row(
    reading: FileReading, layout: _Layout, records: Records, columns: dict[str, pl.Series]
) -> int | None:
    """Two stray quotes can pair up into a valid field. Give the record of which two lines are each a whole row."""
    if not len(records.inner_lines):
        return None
    # With no number to go by, prose that has enough commas differs from a row in that it holds no class.
    keys = set() if reading.number_keys & columns.keys() else reading.class_keys & columns.keys()
    known = {label_key(text) for key in keys for text in columns[key].drop_nulls().unique()}
    classes = dict.fromkeys(keys, known)
    for record in np.unique(np.searchsorted(records.ends, records.inner_lines)).tolist():
        if sum(_is_row(reading, layout, line, classes) for line in records.text(record).decode().split("\n")) > 1:
            return int(record)
    return None


def _parse(reading: FileReading, layout: _Layout, data: bytes) -> dict[str, pl.Series]:
    names = [str(position) for position in range(layout.width)]
    read = partial(
        pl.read_csv,
        layout.separator.join(names).encode() + b"\n" + data,
        separator=layout.separator,
        columns=sorted(layout.positions.values()),
    )
    text = dict.fromkeys(names, pl.String)
    floats: dict[str, type[pl.DataType]] = {}
    for key, position in layout.positions.items():
        spec = reading.specs[key]
        if not (spec.as_text or spec.examine) and reading.format_of(key).is_plain:
            # As an integer, a count of 1.000 does not parse, and its text is then looked at.
            floats[str(position)] = pl.Int64 if spec.role == "count" else pl.Float64
    try:
        frame = read(schema=text | floats)
    except pl.exceptions.ComputeError:
        frame = read(schema=text)
    return {key: frame[str(position)] for key, position in layout.positions.items()}


def _load(reading: FileReading, layout: _Layout, chunk: Chunk) -> RawBatch:
    records = _records(reading, layout, chunk)
    lines = records.lines + chunk.first_line
    keep, faults = ~records.blank(layout.separator.encode()), Faults()
    needed = max(layout.positions.values(), default=0) + 1
    for kind, bad in (_TOO_MANY, records.fields > layout.width), (_TOO_FEW, records.fields < needed):
        if len(indices := np.flatnonzero(bad & keep)):
            texts = pl.Series([records.text(index).decode() for index in indices[:10]], dtype=pl.String)
            shown = texts.extend_constant(None, len(indices) - len(texts))
            faults += Faults.at(kind, reading.places(pl.Series(lines[indices])), shown)
            keep[indices] = False
    data, lines = (records.data, lines) if keep.all() else (records.only(keep), lines[keep])
    columns = _parse(reading, layout, data)
    if any(len(column) != len(lines) for column in columns.values()):
        raise reading.error(f"the rows from line {chunk.first_line} on can be read in two ways", _QUOTING)
    if (record := _swallowed_row(reading, layout, records, columns)) is not None:
        raise _stray_quote(reading, chunk.first_line + records.lines[record])
    return reading.batch(columns, pl.Series(lines), "line").with_faults(faults)


def _refuse_totals(reading: FileReading, layout: _Layout, chunk: Chunk, occurrences: Callable[[str], int]) -> None:
    """`chunk` is the last that holds a value."""
    end = len(chunk.data.rstrip(_BLANK + layout.separator.encode()))
    start = chunk.data.rfind(b"\n", 0, end) + 1
    row, _ = _split([chunk.data[start:end].decode()], 0, layout.separator)
    if word := totals_word(row):
        line = chunk.first_line + chunk.data.count(b"\n", 0, start)
        refuse_totals(reading, row, f"line {line}", lambda _: occurrences(word) == 1)


def delimited_batches(reading: FileReading, stream: IO[bytes], encoding: str) -> Iterator[ReadBatch]:
    following = chunks(reading, stream, encoding, quoted=True)
    if (first := next(following, None)) is None:
        raise reading.error("the file is empty: it has no header and no rows", "Check the step that wrote it.")
    layout, skipped = _layout(reading, first.data)
    first = Chunk(first.data.split(b"\n", skipped)[-1] or b"\n", skipped + 1)
    first_mark = Mark.COMMA if layout.decimal_comma else Mark.UNKNOWN
    reading = replace(reading, separator=layout.separator, first_mark=first_mark)
    final = first
    for chunk in chain([first], following):
        if chunk.data.lstrip(_BLANK + layout.separator.encode()):
            final = chunk
        yield partial(_load, reading, layout, chunk)

    def occurrences(word: str) -> int:
        """How often a word occurs below the header."""
        stream.seek(0)
        count = 0
        for chunk in chunks(reading, stream, encoding, quoted=True):
            rows = chunk.data.split(b"\n", skipped)[-1] if chunk.first_line == 1 else chunk.data
            count += rows.count(word.encode())
        return count

    _refuse_totals(reading, layout, final, occurrences)
