"""A text file as chunks of whole lines, in UTF-8 with one kind of line end."""

import codecs
import io
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from evalpolicy.arrays import Bools
from evalpolicy.io.formats.header import HEAD_LINES
from evalpolicy.io.reading import FileReading

CHUNK_MARKS = 8 * 10**6
"""In a table with quotes, reading takes memory for each quote, separator and line end."""
_MARKS = b'\n",;|\t'
NEWLINE, QUOTE = b'\n"'
ENCODING_REMEDY = "Save the file as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."


@dataclass(frozen=True)
class Chunk:
    data: bytes
    """Ends with a line end."""
    first_line: int


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def utf8_pieces(stream: IO[bytes], encoding: str, size: int) -> Iterator[bytes]:
    """The text in UTF-8 with no byte-order mark, cut anywhere into pieces of about this size."""
    if _is_utf8(encoding):
        if start := stream.read(size + len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8):
            yield start
        yield from iter(lambda: stream.read(size), b"")
        return
    text = io.TextIOWrapper(stream, encoding, newline="")
    if start := text.read(size + 1).encode().removeprefix(codecs.BOM_UTF8):
        yield start
    yield from iter(lambda: text.read(size).encode(), b"")


def _pieces(stream: IO[bytes], encoding: str, size: int) -> Iterator[bytes]:
    if _is_utf8(encoding):
        # A piece that ends with its line needs no cutting, which would copy it twice.
        return iter(lambda: stream.read(size) + stream.readline(size), b"")
    return utf8_pieces(stream, encoding, size)


def _count(data: bytes, byte: int, end: int = -1) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8, end) == byte))


def _record_ends(data: bytes) -> bytes:
    """A byte for each of the data's, which is 1 at a line end outside quotes."""
    view = np.frombuffer(data, np.uint8)
    is_end: Bools = (view == NEWLINE) & ~np.logical_xor.accumulate(view == QUOTE)
    return is_end.tobytes()


def _end_of_records(data: bytes, quoted: bool) -> int:
    """Just past the last record's line end, or 0 if there is none."""
    end = data.rfind(b"\n") + 1
    if quoted and b'"' in data and _count(data, QUOTE, end) % 2:
        return _record_ends(data).rfind(1) + 1
    return end


def _end_of_first_record(data: bytes, quoted: bool) -> int:
    if quoted:
        return _record_ends(data).find(1) + 1
    return data.find(b"\n") + 1


def _halved(reading: FileReading, data: bytes, line: int, quoted: bool) -> Generator[Chunk, None, int]:
    """Halve some records until each part is cheap to read. Returns the number of the line after them."""
    lines = _count(data, NEWLINE)
    # Marks are listed one by one where there are quotes, and in the lines that may be the header.
    lists_marks = quoted and (b'"' in data or (line == 1 and lines <= HEAD_LINES))
    too_many_marks = lists_marks and sum(_count(data, mark) for mark in _MARKS if mark in data) > CHUNK_MARKS
    if lines > reading.limits.chunk_lines or too_many_marks:
        middle = _end_of_records(data[: len(data) // 2], quoted) or _end_of_first_record(data, quoted)
        if 0 < middle < len(data):
            line = yield from _halved(reading, data[:middle], line, quoted)
            return (yield from _halved(reading, data[middle:], line, quoted))
        if too_many_marks:
            message = f"the row on line {line} has over 8 million separators, quotes and line breaks"
            raise reading.error(message, "Is a quote left open? Write one prediction a line.")
    yield Chunk(data, line)
    return line + lines


def chunks(reading: FileReading, stream: IO[bytes], encoding: str, *, quoted: bool) -> Iterator[Chunk]:
    """A file's chunks. With `quoted` it is a table, in which a line end inside quotes ends no record."""
    pieces = _pieces(stream, encoding, reading.limits.chunk_bytes)
    piece = next(pieces, b"").removeprefix(codecs.BOM_UTF8)
    line = 1
    rest = b""
    while piece:
        data = rest + piece
        piece = next(pieces, b"")
        if data.endswith(b"\r") and piece.startswith(b"\n"):
            data = data[:-1]
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if piece:
            end = _end_of_records(data, quoted) or data.rfind(b"\n") + 1
            rest = data[end:]
            data = data[:end]
            if len(rest) > 4 * reading.limits.chunk_bytes:
                raise reading.error(f"line {line} is longer than 64 MB", "Write one prediction a line.")
        elif not data.endswith(b"\n"):
            data += b"\n"
        try:
            _ = data.isascii() or data.decode()
        except UnicodeDecodeError as error:
            line += data.count(b"\n", 0, error.start)
            raise reading.error(f"line {line} is not UTF-8 text", ENCODING_REMEDY) from None
        if line > 1 and not data.lstrip(b"\n"):
            line += len(data)
        elif data:
            line = yield from _halved(reading, data, line, quoted)
