"""Where the records of delimited text begin and end, and how many fields each has.

Polars checks neither when it reads only some columns: it takes `0,0,95,b` as score 0, and lets a
stray quote swallow rows. Finding the marks (the separators, quotes and line ends) costs
far less than parsing every column, and gives each record its line number.
"""

import re
from collections.abc import Iterable
from dataclasses import KW_ONLY

import numpy as np

from evalpolicy.arrays import Bools, Ints
from evalpolicy.frozen import frozen
from evalpolicy.io.formats.byte_mask import ByteMask
from evalpolicy.io.formats.chunks import NEWLINE, QUOTE, Chunk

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
    separators: ByteMask
    """Those between fields, and none inside quotes."""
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

    def field_ends(self, indices: Ints, column: int) -> Ints:
        """The position of the mark that ends one field of each of some records, which all have it.

        That of column -1 is the position before the record.
        """
        starts = self._starts(indices)
        if column < 0:
            return starts - 1
        ends = self.ends[indices]
        is_inner = self.field_counts[indices] > column + 1
        numbers = self.separators.counts_before(starts[is_inner]) + column
        ends[is_inner] = self.separators.positions_of(numbers)
        return ends


def _enclose_whole_fields(quotes: ByteMask, quoted: ByteMask, field_ends: ByteMask) -> bool:
    """Whether every quote is at the start or the end of a field, or doubled inside a quoted one."""
    edges = field_ends | quotes
    opens_late = (quotes & quoted).preceding() - edges
    closes_early = (quotes - quoted).following() - edges
    return not (opens_late or closes_early or quotes.count() % 2)


def _first_stray_quote(data: bytes, separator: int) -> int | None:
    """Its position. A quote inside a bare field need not be stray."""
    view = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero((view == separator) | (view == NEWLINE) | (view == QUOTE))
    is_edge = _is_among([separator, NEWLINE, QUOTE])
    # These three are indexes into the marks.
    quotes = np.flatnonzero(view[marks] == QUOTE)
    closes = quotes[1::2]
    opens = quotes[::2][: len(closes)]

    before_open = view[marks[opens] - 1]
    # A doubled quote goes on with the field that it is in, quoted or bare.
    undoubled = np.arange(len(opens)) * (before_open != QUOTE)
    starts_field = is_edge[before_open][np.maximum.accumulate(undoubled)]
    ends_field = is_edge[view[marks[closes] + 1]]
    # Quotes in the middle of a bare field, as in: said "no" twice, are harmless if no mark lies
    # between them.
    is_sound = np.where(starts_field, ends_field, closes == opens + 1)

    if not is_sound.all():
        return int(marks[opens[~is_sound][0]])
    if len(quotes) % 2:
        return int(marks[quotes[-1]])
    return None


def _without_spaces_around_quotes(data: bytes, separator: bytes) -> bytes:
    edge = b"[" + re.escape(separator) + b"\n]"
    spaced_field = re.compile(b"(?:^|(?<=" + edge + b')) *("(?:[^"]|"")*+") *(?=' + edge + b")")
    return spaced_field.sub(rb"\1", data)


def find_records(chunk: Chunk, separator: bytes, *, tidied: bool = False) -> Records:
    """The records of a chunk.

    `tidied` says that spaces around its quoted fields have been removed already.
    """
    data = chunk.data
    separators = ByteMask.of(data, separator[0])
    record_ends = chunk.line_ends
    quoted_line_ends: Ints = np.empty(0, np.intp)
    if chunk.has_quotes:
        quotes = ByteMask.of(data, QUOTE)
        quoted = quotes.enclosed()
        if not _enclose_whole_fields(quotes, quoted, separators | record_ends):
            stray = _first_stray_quote(data, separator[0])
            if not tidied and (stray is not None or b' "' in data):
                tidy = Chunk(_without_spaces_around_quotes(data, separator), chunk.first_line)
                return find_records(tidy, separator, tidied=True)
            if stray is not None:
                raise StrayQuote(data.count(b"\n", 0, stray))
        quoted_line_ends = (record_ends & quoted).positions()
        record_ends -= quoted
        separators -= quoted

    ends = record_ends.positions()
    lines = np.arange(len(ends))
    if len(quoted_line_ends):
        lines[1:] += np.searchsorted(quoted_line_ends, ends[:-1])
    return Records(
        data=data,
        ends=ends,
        separators=separators,
        field_counts=np.diff(separators.counts_before(ends), prepend=0) + 1,
        lines=lines,
        quoted_line_ends=quoted_line_ends,
    )
