"""Where a sheet's cells lie.

The library that reads a sheet takes memory for every cell from A1 to the farthest, empty or not. So
a sheet is measured first, and if it is mostly empty rows and columns, the library gets a copy
without them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from zipfile import ZipFile

from evalpolicy.frozen import frozen
from evalpolicy.io.formats.header import HEAD_LINES

_PIECE_BYTES = 2**22
_PLAIN_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>]*+(?<!/)>')
_ROW_OR_CELL = re.compile(rb"<(/?)((?:[\w.-]{1,99}:)?)(row|c)(?=[\s/>])([^<>]*+)>")
_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,7})(\d{1,10})["']""")
"""The attribute that says where a cell or a row is: the column's letters, if any, and the row's
number.
"""


@frozen
class Layout:
    """Some rows and columns of a sheet, in order and counted from 0."""

    rows: Sequence[int]
    columns: Sequence[int]

    @property
    def area(self) -> int:
        """The number of places for a cell."""
        return len(self.rows) * len(self.columns)


@dataclass
class UsedCells:
    """The rows and columns in which a cell has content, and the number of such cells."""

    rows: set[int] = field(default_factory=set)
    columns: set[int] = field(default_factory=set)
    count: int = 0

    def whole(self) -> Layout:
        """Every row and column from A1 to the farthest cell."""
        return Layout(range(max(self.rows, default=0) + 1), range(max(self.columns, default=0) + 1))

    def closed_up(self) -> Layout:
        """Only the used rows and columns.

        The rows in which the header is looked for keep their numbers.
        """
        return Layout(sorted(self.rows.union(range(HEAD_LINES))), sorted(self.columns))


@lru_cache(maxsize=2**14)
def _column_index(letters: bytes) -> int:
    """A is 0, and AA is 26."""
    number = 0
    for letter in letters.upper():
        number = number * 26 + letter - ord("A") + 1
    return number - 1


@lru_cache(maxsize=2**14)
def _column_letters(index: int) -> bytes:
    if index < 0:
        return b""
    before, last = divmod(index, 26)
    return _column_letters(before - 1) + bytes([ord("A") + last])


def xml_pieces(archive: ZipFile, member: str) -> Iterator[bytes]:
    """A member's bytes, cut between tags."""
    rest = b""
    with archive.open(member) as stream:
        while piece := stream.read(_PIECE_BYTES):
            end = piece.rfind(b">") + 1
            if end:
                yield rest + piece[:end]
                rest = b""
            rest += piece[end:]
    yield rest


class _Cursor:
    """Follows a sheet's tags.

    A row or a cell that does not say where it is comes next after the one before.
    """

    def __init__(self) -> None:
        self._row = 0
        self._column = 0

    def place(self, tag: re.Match[bytes]) -> tuple[int, int] | None:
        """The row and column of a tag that opens a cell with content."""
        closes, _namespace, name, attributes = tag.groups()
        reference = _REFERENCE.search(attributes)
        is_empty = attributes.endswith(b"/")
        if name == b"row":
            if reference:
                self._row = int(reference[2]) - 1
            if closes or is_empty:
                self._row += 1
                self._column = 0
            return None
        if closes:
            return None
        row = self._row
        if reference:
            row = int(reference[2]) - 1
            self._column = _column_index(reference[1])
        self._column += 1
        if is_empty:
            return None
        return row, self._column - 1


def _plain_used_cells(archive: ZipFile, member: str) -> UsedCells | None:
    """A quick count, for a sheet whose cells all begin as Excel writes them."""
    used = UsedCells()
    closed = 0
    for piece in xml_pieces(archive, member):
        cells = _PLAIN_CELL.findall(piece)
        used.rows.update(int(digits) - 1 for digits in {digits for _, digits in cells})
        used.columns.update(map(_column_index, {letters for letters, _ in cells}))
        used.count += len(cells)
        closed += piece.count(b"</c>")
        if closed > used.count or b":c>" in piece:
            return None
    return used


def used_cells(archive: ZipFile, member: str) -> UsedCells:
    """The cells with content in the sheet that a member of the archive holds."""
    if used := _plain_used_cells(archive, member):
        return used
    used = UsedCells()
    cursor = _Cursor()
    for piece in xml_pieces(archive, member):
        for row, column in filter(None, map(cursor.place, _ROW_OR_CELL.finditer(piece))):
            used.rows.add(row)
            used.columns.add(column)
            used.count += 1
    return used


def moved_cells(archive: ZipFile, member: str, layout: Layout) -> Iterator[bytes]:
    """A sheet's XML, with each cell at the position that its row and column have in a layout."""
    numbers = {row: number for number, row in enumerate(layout.rows, 1)}
    letters = {column: _column_letters(index) for index, column in enumerate(layout.columns)}
    cursor = _Cursor()

    def move(tag: re.Match[bytes]) -> bytes:
        place = cursor.place(tag)
        if place is None:
            return tag[0]
        row, column = place
        _, namespace, _, attributes = tag.groups()
        other_attributes = _REFERENCE.sub(b"", attributes)
        return b'<%sc r="%s%d"%s>' % (namespace, letters[column], numbers[row], other_attributes)

    for piece in xml_pieces(archive, member):
        yield _ROW_OR_CELL.sub(move, piece)
