"""Where the records of delimited text begin and end, and how many fields each has.

Polars checks neither when it reads only some columns: it takes `0,0,95,b` as score 0, and lets a stray quote swallow
rows. Finding the marks with NumPy costs far less than parsing every column, and gives each record its line number.
"""

import re
from dataclasses import dataclass

import numpy as np

from evalpolicy.arrays import Bools, Ints
from evalpolicy.io.formats.lines import NEWLINE, QUOTE


class StrayQuote(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


@dataclass(frozen=True)
class Records:
    data: bytes
    ends: Ints
    """The position of each record's line end."""
    fields: Ints
    lines: Ints
    """The line on which each record starts, from 0."""
    inner_lines: Ints
    """The positions of line ends inside quotes."""

    def text(self, index: int) -> bytes:
        return self.data[self.ends[index - 1] + 1 if index else 0 : self.ends[index]]

    def blank(self, separator: bytes) -> Bools:
        view, filler = np.frombuffer(self.data, np.uint8), separator + b' \t"\n'
        is_filler = np.zeros(256, bool)
        is_filler[list(filler)] = True
        blank = is_filler[view[self.ends - 1]]
        # Step back through all suspects together; most hold a value within a few bytes.
        suspects, back = np.flatnonzero(blank), 2
        while len(suspects) and back < 8:
            blank[suspects] = is_filler[view[np.maximum(self.ends[suspects] - back, self._starts(suspects) - 1)]]
            suspects, back = suspects[blank[suspects]], back + 1
        blank[suspects] = [not self.text(index).strip(filler) for index in suspects.tolist()]
        return blank

    def _starts(self, indices: Ints) -> Ints:
        return np.where(indices > 0, self.ends[indices - 1] + 1, 0)

    def only(self, keep: Bools) -> bytes:
        return np.frombuffer(self.data, np.uint8)[np.repeat(keep, np.diff(self.ends, prepend=-1))].tobytes()


def _unquoted(view: "np.typing.NDArray[np.uint8]", marks: Ints, separator: int) -> tuple[Bools, int | None, bool]:
    """Which marks lie outside quotes, where the first stray quote is, and whether all quotes enclose whole fields."""
    is_quote = view[marks] == QUOTE
    quotes = np.flatnonzero(is_quote)
    opens, closes = quotes[::2], quotes[1::2]
    is_edge = np.zeros(256, bool)
    is_edge[[separator, NEWLINE, QUOTE]] = True
    before = view[marks[opens[: len(closes)]] - 1]
    starts_field = is_edge[before]
    if not (whole_fields := bool(starts_field.all())):
        # A doubled quote goes on with the field that it is in, quoted or bare.
        starts_field = starts_field[np.maximum.accumulate(np.arange(len(before)) * (before != QUOTE))]
    # Quotes in the middle of a bare field, as in: said "no" twice, are harmless if no mark lies between them.
    sound = np.where(starts_field, is_edge[view[marks[closes] + 1]], closes == opens[: len(closes)] + 1)
    stray = opens[np.append(~sound, [True] * (len(opens) - len(closes))).astype(bool)]
    outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
    return outside, int(marks[stray[0]]) if len(stray) else None, whole_fields


def _count_before(marks: Bools, positions: Ints) -> Ints:
    """Counting bits 64 at a time is far quicker than listing every separator of a wide table."""
    packed = np.packbits(marks, bitorder="little")
    words = np.append(packed, np.zeros(8 - len(packed) % 8, np.uint8)).view("<u8")
    word, rest = positions >> 6, (positions & 63).astype(np.uint64)
    return np.asarray(np.bitwise_count(words).cumsum(dtype=np.int64)[word] - np.bitwise_count(words[word] >> rest))


def find_records(data: bytes, separator: bytes, *, tidied: bool = False) -> Records:
    view = np.frombuffer(data, np.uint8)
    if b'"' not in data:
        ends = np.flatnonzero(view == NEWLINE)
        fields = np.diff(_count_before(view == separator[0], ends), prepend=0) + 1
        return Records(data, ends, fields, np.arange(len(ends)), np.empty(0, np.intp))
    marks = np.flatnonzero((view == separator[0]) | (view == NEWLINE) | (view == QUOTE))
    outside, stray, whole_fields = _unquoted(view, marks, separator[0])
    if not tidied and (stray is not None or (not whole_fields and b' "' in data)):
        edge = b"[" + re.escape(separator) + b"\n]"
        spaced = re.compile(b"(?:^|(?<=" + edge + b')) *("(?:[^"]|"")*+") *(?=' + edge + b")")
        return find_records(spaced.sub(rb"\1", data), separator, tidied=True)
    if stray is not None:
        raise StrayQuote(data.count(b"\n", 0, stray))
    inner = marks[~outside]
    inner, marks = inner[view[inner] == NEWLINE], marks[outside]
    closing = np.flatnonzero(view[marks] == NEWLINE)
    ends, lines = marks[closing], np.arange(len(closing))
    if len(inner):
        lines[1:] += np.searchsorted(inner, ends[:-1])
    return Records(data, ends, np.diff(closing, prepend=-1), lines, inner)
