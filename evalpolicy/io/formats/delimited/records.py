"""Where the records of delimited text begin and end, and how many fields each has.

Polars checks neither when it reads only some columns: it takes `0,0,95,b` as score 0, and lets a
stray quote swallow rows. Finding the marks (the separators, quotes and line ends) with NumPy costs
far less than parsing every column, and gives each record its line number.
"""

import re
from collections.abc import Iterable
from dataclasses import KW_ONLY
from typing import NamedTuple

import numpy as np

from evalpolicy.arrays import Bools, Ints
from evalpolicy.frozen import frozen
from evalpolicy.io.formats.byte_search import counts_before, positions_of
from evalpolicy.io.formats.chunks import NEWLINE, QUOTE

BLANK_BYTES = b' \t\n"'
"""A record that has only these, and separators, holds no value."""


class StrayQuote(Exception):
    """A quote that neither encloses a field nor is harmless inside one."""

    def __init__(self, line: int) -> None:
        self.line = line
        """Counted from 0."""


def _is_among(chosen: Iterable[int]) -> Bools:
    """A table that says of each byte whether it is one of these."""
    table = np.zeros(256, bool)
    table[list(chosen)] = True
    return table


@frozen
class Records:
    """Some delimited text, and where its records are."""

    _: KW_ONLY
    data: bytes
    ends: Ints
    """The position of each record's line end."""
    field_counts: Ints
    lines: Ints
    """The line on which each record starts, from 0."""
    quoted_line_ends: Ints
    """The positions of line ends inside quotes."""

    def text(self, index: int) -> bytes:
        """One record, without its line end."""
        if index == 0:
            return self.data[: self.ends[0]]
        return self.data[self.ends[index - 1] + 1 : self.ends[index]]

    def blank(self, separator: bytes) -> Bools:
        """Whether each record holds no value."""
        view = np.frombuffer(self.data, np.uint8)
        filler = BLANK_BYTES + separator
        is_filler = _is_among(filler)
        blank = is_filler.take(view.take(self.ends - 1))
        # Step back through all suspects together; most hold a value within a few bytes.
        suspects = np.flatnonzero(blank)
        for back in range(2, 8):
            if not len(suspects):
                break
            positions = np.maximum(self.ends[suspects] - back, self._starts(suspects) - 1)
            blank[suspects] = is_filler[view[positions]]
            suspects = suspects[blank[suspects]]
        blank[suspects] = [not self.text(index).strip(filler) for index in suspects.tolist()]
        return blank

    def _starts(self, indices: Ints) -> Ints:
        return np.where(indices > 0, self.ends[indices - 1] + 1, 0)

    def only(self, keep: Bools) -> bytes:
        """The text of the records where `keep` is true."""
        lengths = np.diff(self.ends, prepend=-1)
        return np.frombuffer(self.data, np.uint8)[np.repeat(keep, lengths)].tobytes()


class _Quoting(NamedTuple):
    """What the quotes of some text enclose."""

    is_outside: Bools
    """For each mark, whether it lies outside quotes."""
    first_stray: int | None
    """The position of the first stray quote."""
    whole_fields: bool
    """Whether all quotes enclose whole fields."""


def _quoting(view: "np.typing.NDArray[np.uint8]", marks: Ints, separator: int) -> _Quoting:
    is_quote = view[marks] == QUOTE
    is_edge = _is_among([separator, NEWLINE, QUOTE])
    # These three are indexes into the marks.
    quotes = np.flatnonzero(is_quote)
    closes = quotes[1::2]
    opens = quotes[::2][: len(closes)]

    before_open = view[marks[opens] - 1]
    starts_field = is_edge[before_open]
    whole_fields = bool(starts_field.all())
    if not whole_fields:
        # A doubled quote goes on with the field that it is in, quoted or bare.
        undoubled = np.arange(len(opens)) * (before_open != QUOTE)
        starts_field = starts_field[np.maximum.accumulate(undoubled)]
    ends_field = is_edge[view[marks[closes] + 1]]
    # Quotes in the middle of a bare field, as in: said "no" twice, are harmless if no mark lies
    # between them.
    is_sound = np.where(starts_field, ends_field, closes == opens + 1)

    first_stray = None
    if not is_sound.all():
        first_stray = int(marks[opens[~is_sound][0]])
    elif len(quotes) % 2:
        first_stray = int(marks[quotes[-1]])
    is_outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
    return _Quoting(is_outside, first_stray, whole_fields)


def _unquoted_records(data: bytes, separator: bytes) -> Records:
    ends = positions_of(data, NEWLINE)
    separators_before = counts_before(data, separator[0], ends)
    return Records(
        data=data,
        ends=ends,
        field_counts=np.diff(separators_before, prepend=0) + 1,
        lines=np.arange(len(ends)),
        quoted_line_ends=np.empty(0, np.intp),
    )


def _without_spaces_around_quotes(data: bytes, separator: bytes) -> bytes:
    edge = b"[" + re.escape(separator) + b"\n]"
    spaced_field = re.compile(b"(?:^|(?<=" + edge + b')) *("(?:[^"]|"")*+") *(?=' + edge + b")")
    return spaced_field.sub(rb"\1", data)


def find_records(data: bytes, separator: bytes, *, tidied: bool = False) -> Records:
    """The records of a chunk.

    `tidied` says that spaces around its quoted fields have been removed already.
    """
    if b'"' not in data:
        return _unquoted_records(data, separator)
    view = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero((view == separator[0]) | (view == NEWLINE) | (view == QUOTE))
    quoting = _quoting(view, marks, separator[0])
    if not tidied and (
        quoting.first_stray is not None or (not quoting.whole_fields and b' "' in data)
    ):
        return find_records(_without_spaces_around_quotes(data, separator), separator, tidied=True)
    if quoting.first_stray is not None:
        raise StrayQuote(data.count(b"\n", 0, quoting.first_stray))

    quoted_marks = marks[~quoting.is_outside]
    quoted_line_ends = quoted_marks[view[quoted_marks] == NEWLINE]
    field_ends = marks[quoting.is_outside]
    last_fields = np.flatnonzero(view[field_ends] == NEWLINE)
    ends = field_ends[last_fields]
    lines = np.arange(len(ends))
    if len(quoted_line_ends):
        lines[1:] += np.searchsorted(quoted_line_ends, ends[:-1])
    return Records(
        data=data,
        ends=ends,
        field_counts=np.diff(last_fields, prepend=-1),
        lines=lines,
        quoted_line_ends=quoted_line_ends,
    )
