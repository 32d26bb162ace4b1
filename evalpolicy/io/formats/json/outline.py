"""The members of a JSON object, found without holding their contents."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from evalpolicy.arrays import Ints
from evalpolicy.frozen import frozen
from evalpolicy.io.formats.json.nesting import Nesting
from evalpolicy.io.formats.json.records import decode_line
from evalpolicy.io.nested import JsonObject

_MOST_OUTLINE_BYTES = 2**26


@frozen
class Member:
    """One member of the object."""

    name: str
    records: range | None
    """If it is a list that holds objects, the positions of its bytes in the text."""


@frozen
class Outline:
    """A text that is one JSON object."""

    members: list[Member]
    is_one_line: bool


class BrokenObject(Exception):
    """An object that has a list of records is not valid JSON. The text says why."""


@dataclass
class _Inner:
    """A list or an object that is the value of a member."""

    start: int
    stop: int = 0
    holds_objects: bool = False


class _Scan:
    """One pass over the first object of a text."""

    def __init__(self) -> None:
        self.text = bytearray()
        """The object, with the contents of each of `inners` left out."""
        self.inners: list[_Inner] = []
        self.is_one_line = True
        self._nesting = Nesting()
        self._offset = 0
        self._is_inside = False

    @property
    def has_records(self) -> bool:
        return any(inner.holds_objects for inner in self.inners)

    def _take(self, piece: bytes, span: slice, objects: Ints) -> None:
        """Take in a stretch that lies all inside one of `inners`, or all outside them."""
        if not self._is_inside:
            self.text += piece[span]
        elif objects.searchsorted(span.start) < objects.searchsorted(span.stop):
            self.inners[-1].holds_objects = True

    def read(self, piece: bytes) -> bytes | None:
        """Take in the next piece. If the object ends in it, give what follows."""
        marks = self._nesting.marks(piece)
        ends = marks.find(b"]}", depth=0)
        end = len(piece)
        if len(ends):
            end = int(ends[0]) + 1
        objects = marks.find(b"{", depth=3)
        edges = np.union1d(marks.find(b"[{", depth=2), marks.find(b"]}", depth=1))
        start = 0
        for edge in edges[edges < end].tolist():
            self._take(piece, slice(start, edge), objects)
            self.text.append(piece[edge])
            if self._is_inside:
                self.inners[-1].stop = self._offset + edge + 1
            else:
                self.inners.append(_Inner(self._offset + edge))
            self._is_inside = not self._is_inside
            start = edge + 1
        self._take(piece, slice(start, end), objects)
        self._offset += len(piece)
        own_text = piece[:end]
        if self._offset == len(piece):
            own_text = own_text.lstrip()
        if b"\n" in own_text or b"\r" in own_text:
            self.is_one_line = False
        if len(ends):
            return piece[end:]
        return None


def _members(outer: JsonObject, inners: Iterable[_Inner]) -> Iterator[Member]:
    remaining = iter(inners)
    for name, value in outer:
        records = None
        # A JsonObject is a list too.
        if isinstance(value, list):
            inner = next(remaining)
            if type(value) is list and inner.holds_objects:
                records = range(inner.start, inner.stop)
        yield Member(name, records)


def outline_of(pieces: Iterator[bytes]) -> Outline | None:
    """None unless the text is one object and nothing more. JSON Lines is left at its second line."""
    scan = _Scan()
    for piece in pieces:
        rest = scan.read(piece)
        if rest is not None:
            break
        if len(scan.text) > _MOST_OUTLINE_BYTES:
            return None
    else:
        if scan.has_records:
            raise BrokenObject("its first object never ends")
        return None
    if rest.strip() or any(piece.strip() for piece in pieces):
        return None
    outer = decode_line(bytes(scan.text))
    if type(outer) is not JsonObject:
        if scan.has_records:
            raise BrokenObject("the object around its records is malformed")
        return None
    return Outline(list(_members(outer, scan.inners)), scan.is_one_line)
