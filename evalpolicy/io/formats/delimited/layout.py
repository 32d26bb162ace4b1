"""How a delimited file is laid out, as its first lines show: its separator, its header and its
decimal mark.
"""

import csv
from collections import Counter
from dataclasses import KW_ONLY
from itertools import islice
from typing import NamedTuple

from evalpolicy.frozen import frozen
from evalpolicy.io.formats.chunks import ENCODING_REMEDY, Chunk
from evalpolicy.io.formats.header import HEAD_LINES, find_header, refuse_rows_above
from evalpolicy.io.numbers import Mark, looks_numeric, uses_decimal_comma
from evalpolicy.io.reading import FileReading
from evalpolicy.labels import label_key
from evalpolicy.words import counted

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**20
_MOST_LINES_A_RECORD = 5
"""For all but the first. Every line is tried as a start, and an open quote would run to the end."""


@frozen
class Layout:
    """What is needed to read any chunk of one file."""

    _: KW_ONLY
    separator: str
    names: list[str]
    """The fields of the header."""
    positions: dict[str, int]
    """Those of the wanted columns, by key."""
    indexes: dict[str, int]
    """By key, the index of each wanted value that is an item of its column's vectors."""
    first_mark: Mark
    """COMMA where the first rows show a decimal comma."""
    header: Chunk
    """The header's own lines."""
    lines_before_rows: int

    @property
    def width(self) -> int:
        """The number of fields in the header."""
        return len(self.names)


class Split(NamedTuple):
    """One record, split at one separator."""

    fields: list[str]
    separator: str
    end: int
    """The index of the line after it."""


def split_record(lines: list[str], start: int, separator: str) -> Split:
    """The record that starts on a line. It has no fields if it cannot be read."""
    is_first = all(line.isspace() for line in islice(lines, start))
    own_lines = islice(lines, start, None if is_first else start + _MOST_LINES_A_RECORD)
    reader = csv.reader(own_lines, delimiter=separator, skipinitialspace=True)
    try:
        fields = next(reader, [])
    except csv.Error:
        return Split([], separator, start + 1)
    return Split(fields, separator, start + reader.line_num)


def _possible_separators(reading: FileReading, lines: list[str]) -> str:
    """All of them, for the wanted names to choose among. With no names, the one that fits best."""
    if reading.specs:
        return _SEPARATORS

    def evenness(separator: str) -> tuple[int, int]:
        """How many lines it splits into one same number of fields, and that number."""
        splits = (split_record(lines, start, separator) for start in range(len(lines)))
        widths = Counter(len(split.fields) for split in splits)
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    return max(_SEPARATORS, key=evenness)


def _best_split(reading: FileReading, lines: list[str], start: int, separators: str) -> Split:
    """A record, split so as to give the most wanted names, and then the most fields."""

    def merit(split: Split) -> tuple[int, int]:
        return len(reading.keys_in(split.fields)), len(split.fields)

    return max((split_record(lines, start, separator) for separator in separators), key=merit)


def _has_row_names(header: Split, lines: list[str], rows: list[list[str]]) -> bool:
    """R's write.table quotes a name at the start of each row and leaves it out of the header."""
    if len(rows) < 2 or not all(line.startswith('"') for line in lines):
        return False
    # A separator at the end of each row adds a field too, but an empty one.
    if not any(row[-1].strip() for row in rows if row):
        return False
    names = [row[0] for row in rows if len(row) == len(header.fields) + 1]
    if header.separator == ",":
        return names == [str(number) for number in range(1, len(rows) + 1)]
    return len(set(names)) == len(rows)


def _head_lines(data: bytes) -> list[str]:
    """The lines in which the header is looked for, each with its line end."""
    head = data[: data.find(b"\n", _HEAD_BYTES)]
    return [line.decode() + "\n" for line in head.split(b"\n", HEAD_LINES)[:HEAD_LINES]]


def _given_header(reading: FileReading, lines: list[str]) -> Split:
    """That of --header. It takes no line of the file, unless the first has the same names."""
    names = list(reading.header)
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    splits = [split_record(lines, first, separator) for separator in _SEPARATORS]
    fitting = [split for split in splits if len(split.fields) == len(names)]
    # A lone name fits any line, by a separator that the line does not have.
    widest = max(len(split.fields) for split in splits)
    if not fitting or (len(names) == 1 and widest > 1):
        raise reading.error(
            f"--header names {counted(len(names), 'column')}, but the first row has {widest}",
            "Name every column in order. The name of one that is not needed may be blank.",
        )
    if list(map(label_key, fitting[-1].fields)) == list(map(label_key, names)):
        return fitting[-1]
    return Split(names, fitting[-1].separator, end=0)


def _refuse_a_row_as_header(reading: FileReading, header: Split) -> None:
    is_all_numbers = all(map(looks_numeric, header.fields))
    has_fractions = any("." in field for field in header.fields)
    has_a_wanted_name = bool(reading.specs.keys() & map(label_key, header.fields))
    if is_all_numbers and has_fractions and not has_a_wanted_name:
        raise reading.error(
            "the first row holds numbers, so the file seems to have no header",
            "Name its columns in order, as in: --header label,score",
        )


def find_layout(reading: FileReading, first_chunk: Chunk) -> Layout:
    """A file's layout. It is an error if the header lacks a required column."""
    lines = _head_lines(first_chunk.data)
    if "\0" in lines[0]:
        raise reading.error("the file is not UTF-8 text", ENCODING_REMEDY)
    if reading.header:
        start = 0
        header = _given_header(reading, lines)
    else:
        separators = _possible_separators(reading, lines)
        splits = (_best_split(reading, lines, index, separators) for index in range(len(lines)))
        start = find_header(reading, (split.fields for split in splits))
        header = _best_split(reading, lines, start, separators)
        _refuse_a_row_as_header(reading, header)
    body = [index for index in range(header.end, len(lines)) if lines[index].strip()]
    rows = [split_record(lines, index, header.separator).fields for index in body]
    names = header.fields
    if _has_row_names(header, [lines[index] for index in body], rows):
        names = ["", *names]
    positions = reading.match(names)
    titles = [split_record(lines, index, header.separator).fields for index in range(start)]
    refuse_rows_above(reading, positions, above=titles, below=rows, unit="line")

    number_positions = [positions[key] for key in reading.number_keys & positions.keys()]
    numbers = [
        row[position] for row in rows if len(row) == len(names) for position in number_positions
    ]
    first_mark = Mark.UNKNOWN
    if uses_decimal_comma(numbers):
        first_mark = Mark.COMMA
    return Layout(
        separator=header.separator,
        names=names,
        positions=positions,
        indexes=reading.indexes_in(names),
        first_mark=first_mark,
        header=Chunk("".join(lines[start : header.end]).encode(), start + 1),
        lines_before_rows=header.end,
    )
