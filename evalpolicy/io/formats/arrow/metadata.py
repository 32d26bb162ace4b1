"""The encodings of Arrow's and Parquet's metadata, as far as is needed to tell where a file's data
lies.

Polars reads the same metadata, but does not show it.
"""

import struct
from enum import IntEnum
from typing import Any

from evalpolicy.frozen import frozen

MALFORMED = (struct.error, LookupError, ValueError, TypeError, AttributeError, RecursionError)
"""What reading damaged metadata raises."""


@frozen
class FlatTable:
    """A table in a FlatBuffer, Arrow's encoding.

    Fields are numbered from 0, in the order of the format's schema.
    """

    buffer: bytes
    position: int

    @staticmethod
    def root(buffer: bytes) -> "FlatTable":
        """A buffer's outermost table."""
        return FlatTable(buffer, struct.unpack_from("<I", buffer)[0])

    def _read(self, code: str, position: int) -> int:
        value: int = struct.unpack_from("<" + code, self.buffer, position)[0]
        return value

    def _offset(self, field: int) -> int:
        """How far into the table a field is stored, or 0 if it is left out."""
        offsets = self.position - self._read("i", self.position)
        slot = 4 + 2 * field
        if slot >= self._read("H", offsets):
            return 0
        return self._read("H", offsets + slot)

    def _target(self, field: int) -> int:
        """The position that a field points to."""
        pointer = self.position + self._offset(field)
        return pointer + self._read("I", pointer)

    def number(self, field: int, code: str) -> int:
        """A field whose type has this code in `struct`, and whose default is 0."""
        if offset := self._offset(field):
            return self._read(code, self.position + offset)
        return 0

    def table(self, field: int) -> "FlatTable":
        """A field that is a table."""
        return FlatTable(self.buffer, self._target(field))

    def structs(self, field: int, layout: str) -> list[tuple[int, ...]]:
        """A field that is a vector of structs, each with this layout in `struct`."""
        if not self._offset(field):
            return []
        start = self._target(field) + 4
        size = self._read("I", start - 4) * struct.calcsize(layout)
        return list(struct.iter_unpack(layout, self.buffer[start : start + size]))


class _Type(IntEnum):
    """The codes of types in Thrift's compact protocol."""

    TRUE = 1
    FALSE = 2
    BYTE = 3
    I16 = 4
    I32 = 5
    I64 = 6
    DOUBLE = 7
    BINARY = 8
    LIST = 9
    SET = 10
    STRUCT = 12


_INTEGERS = {_Type.I16, _Type.I32, _Type.I64}
_BOOLEANS = {_Type.TRUE, _Type.FALSE}
_LISTS = {_Type.LIST, _Type.SET}
_WIDTHS: dict[int, int] = {_Type.TRUE: 1, _Type.FALSE: 1, _Type.BYTE: 1, _Type.DOUBLE: 8}
_LONG_LIST = 15
"""As a list's length, this says that the real one follows."""


class ThriftReader:
    """Reads Thrift's compact protocol, Parquet's encoding.

    Only integers, lists and structs are kept.
    """

    def __init__(self, buffer: bytes) -> None:
        self._buffer = buffer
        self._position = 0

    def _byte(self) -> int:
        self._position += 1
        return self._buffer[self._position - 1]

    def _unsigned(self) -> int:
        """Each byte holds seven bits, and a top bit that says whether more follow."""
        value = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError("an integer has over 64 bits")

    def _signed(self) -> int:
        zigzag = self._unsigned()
        return (zigzag >> 1) ^ -(zigzag & 1)

    def _list(self) -> list[Any]:
        length, item_type = divmod(self._byte(), 16)
        if length == _LONG_LIST:
            length = self._unsigned()
        if length > len(self._buffer) - self._position:
            raise ValueError("a list is longer than its buffer")
        return [self._value(item_type) for _ in range(length)]

    def _value(self, value_type: int) -> Any:
        if value_type in _INTEGERS:
            return self._signed()
        if value_type in _LISTS:
            return self._list()
        if value_type == _Type.STRUCT:
            return self.struct()
        if value_type == _Type.BINARY:
            width = self._unsigned()
        else:
            width = _WIDTHS[value_type]
        self._position += width
        return None

    def struct(self) -> dict[int, Any]:
        """The next struct's fields, by their numbers in the format's schema."""
        fields = {}
        field = 0
        while header := self._byte():
            step, value_type = divmod(header, 16)
            if step:
                field += step
            else:
                field = self._signed()
            # A field's header holds the value of a boolean.
            if value_type not in _BOOLEANS:
                fields[field] = self._value(value_type)
        return fields
