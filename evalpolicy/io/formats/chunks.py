"""A text file as chunks of whole lines, in UTF-8 with one kind of line end.

A piece is what one read gives, cut anywhere. A chunk is cut between records, and is parsed into one
batch. A record is a line, or in a table several lines, if a quoted field holds line ends.
"""

import codecs
import io
from collections.abc import Generator, Iterator
from functools import cached_property
from typing import IO

from evalpolicy.arrays import Ints
from evalpolicy.frozen import frozen
from evalpolicy.io.formats.byte_mask import ByteMask
from evalpolicy.io.formats.header import HEAD_LINES
from evalpolicy.io.reading import FileReading
from evalpolicy.limits import Limits

NEWLINE = ord("\n")
QUOTE = ord('"')
_RETURN = ord("\r")
ENCODING_REMEDY = (
    "Save the file as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
)

_SAMPLE_BYTES = 2**16
_MARKS = b'",;|\t'
"""Beside line ends."""
_MOST_MARKS = 8 * 10**6
"""In a table with quotes, reading may take memory for each mark: a quote, a separator or a line end.
"""


@frozen
class Chunk:
    """Some text of a file. Those that readers are given hold whole records, and end with a line end."""

    data: bytes
    first_line: int
    """Its number in the file, from 1."""

    @cached_property
    def line_ends(self) -> ByteMask:
        """Where they are, whether or not in quotes."""
        return ByteMask.of(self.data, NEWLINE)

    @cached_property
    def line_count(self) -> int:
        """The number of its lines."""
        return self.line_ends.count()

    @cached_property
    def has_quotes(self) -> bool:
        """Whether it has any."""
        return QUOTE in self.data


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def utf8_pieces(stream: IO[bytes], encoding: str, size: int) -> Generator[bytes, None, None]:
    """The text in UTF-8 with no byte-order mark, cut anywhere into pieces of about this size."""
    if _is_utf8(encoding):
        if first := stream.read(size + len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8):
            yield first
        yield from iter(lambda: stream.read(size), b"")
        return
    text = io.TextIOWrapper(stream, encoding, newline="")
    try:
        if first := text.read(size + 1).encode().removeprefix(codecs.BOM_UTF8):
            yield first
        yield from iter(lambda: text.read(size).encode(), b"")
    finally:
        # Left attached, the wrapper would close the stream, which the reader may go through again.
        if not stream.closed:
            text.detach()


def _read_to_line_end(stream: IO[bytes], size: int) -> bytes:
    """So many bytes, and up to as many again to finish their last line."""
    is_plain_file = isinstance(getattr(stream, "raw", None), io.FileIO) and stream.seekable()
    if not is_plain_file:
        return stream.read(size) + stream.readline(size)
    # Looking ahead for the line's end saves joining two reads, which would copy the piece.
    start = stream.tell()
    stream.seek(start + size)
    rest_of_line = stream.readline(size)
    stream.seek(start)
    return stream.read(size + len(rest_of_line))


def _next_piece_bytes(piece: bytes, limits: Limits) -> int:
    """How much to read next, so that the chunk needs no halving, which would copy it.

    The next lines are taken to be nearly as long as the last of this piece.
    """
    sample = piece[-_SAMPLE_BYTES:]
    bytes_a_line = len(sample) / (sample.count(NEWLINE) + 1)
    fitting = int(0.95 * limits.chunk_lines * bytes_a_line)
    # A run of empty lines must not make the reads tiny.
    least = limits.chunk_bytes // 8 + 1
    return min(max(fitting, least), limits.chunk_bytes)


def _pieces(stream: IO[bytes], encoding: str, limits: Limits) -> Iterator[bytes]:
    size = limits.chunk_bytes
    if not _is_utf8(encoding):
        yield from utf8_pieces(stream, encoding, size)
        return
    # A piece that ends with its line needs no cutting, which would copy it twice.
    while piece := _read_to_line_end(stream, size):
        size = _next_piece_bytes(piece, limits)
        yield piece


def _record_ends(data: bytes) -> Ints:
    """The positions of the line ends outside quotes."""
    return (ByteMask.of(data, NEWLINE) - ByteMask.of(data, QUOTE).enclosed()).positions()


def _end_of_last_record(text: Chunk, quoted: bool) -> int:
    """Just past the last record's line end, or 0 if there is none. The text may stop anywhere."""
    data = text.data
    end = data.rfind(b"\n") + 1
    if quoted and text.has_quotes and ByteMask.of(data[:end], QUOTE).count() % 2:
        return int(_record_ends(data).max(initial=-1)) + 1
    return end


def _end_of_first_record(data: bytes, quoted: bool) -> int:
    """Just past the first record's line end, or 0 if there is none."""
    if not quoted:
        return data.find(b"\n") + 1
    ends = _record_ends(data)
    if not len(ends):
        return 0
    return int(ends[0]) + 1


def _has_too_many_marks(table: Chunk) -> bool:
    # Marks may be listed one by one where there are quotes, and in what may be the header.
    may_be_all_header = table.first_line == 1 and table.line_count <= HEAD_LINES
    if len(table.data) <= _MOST_MARKS or not (table.has_quotes or may_be_all_header):
        return False
    counts = (ByteMask.of(table.data, mark).count() for mark in _MARKS if mark in table.data)
    return table.line_count + sum(counts) > _MOST_MARKS


def _halved(reading: FileReading, chunk: Chunk, quoted: bool) -> Generator[Chunk, None, int]:
    """Halve a chunk until each part is cheap to read. Returns the number of the line after it."""
    data = chunk.data
    has_too_many_lines = chunk.line_count > reading.limits.chunk_lines
    if has_too_many_lines or (quoted and _has_too_many_marks(chunk)):
        middle = _end_of_last_record(Chunk(data[: len(data) // 2], chunk.first_line), quoted)
        middle = middle or _end_of_first_record(data, quoted)
        if 0 < middle < len(data):
            line = yield from _halved(reading, Chunk(data[:middle], chunk.first_line), quoted)
            return (yield from _halved(reading, Chunk(data[middle:], line), quoted))
        if quoted and _has_too_many_marks(chunk):
            message = (
                f"the row on line {chunk.first_line} has over 8 million separators, "
                "quotes and line breaks"
            )
            raise reading.error(message, "Is a quote left open? Write one prediction a line.")
    yield chunk
    return chunk.first_line + chunk.line_count


def _with_plain_line_ends(data: bytes, following: bytes) -> bytes:
    if data.endswith(b"\r") and following.startswith(b"\n"):
        # The two halves of one line end are in different pieces.
        data = data[:-1]
    if _RETURN not in data:
        return data
    if ByteMask.of(data, _RETURN) - ByteMask.of(data, NEWLINE).preceding():
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # No return stands alone, and a single byte is five times as quick to remove as a pair.
    return data.replace(b"\r", b"")


def _refuse_other_encodings(reading: FileReading, data: bytes, first_line: int) -> None:
    if data.isascii():
        return
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise reading.error(f"line {line} is not UTF-8 text", ENCODING_REMEDY) from None


def _whole_records(reading: FileReading, text: Chunk, quoted: bool) -> tuple[Chunk, bytes]:
    """Some text up to its last record's end, and the unfinished record after that."""
    data = text.data
    end = _end_of_last_record(text, quoted)
    if end == len(data):
        # The same chunk, which need not be searched for quotes again.
        return text, b""
    if not end and len(data) >= reading.limits.chunk_bytes:
        # A quote was left open. The reader names it, given whole lines.
        end = data.rfind(b"\n") + 1
    if len(data) - end > 4 * reading.limits.chunk_bytes:
        raise reading.error(
            f"line {text.first_line} is longer than 64 MB", "Write one prediction a line."
        )
    return Chunk(data[:end], text.first_line), data[end:]


def chunks(
    reading: FileReading, stream: IO[bytes], encoding: str, *, quoted: bool
) -> Iterator[Chunk]:
    """A file's chunks.

    With `quoted` it is a table, in which a line end inside quotes ends no record.
    """
    pieces = _pieces(stream, encoding, reading.limits)
    next_piece = next(pieces, b"").removeprefix(codecs.BOM_UTF8)
    line = 1
    unfinished = b""
    while next_piece:
        data = unfinished + next_piece
        next_piece = next(pieces, b"")
        data = _with_plain_line_ends(data, next_piece)
        if next_piece:
            chunk, unfinished = _whole_records(reading, Chunk(data, line), quoted)
        elif data.endswith(b"\n"):
            chunk = Chunk(data, line)
        else:
            chunk = Chunk(data + b"\n", line)
        data = chunk.data
        _refuse_other_encodings(reading, data, line)
        if line > 1 and not data.lstrip(b"\n"):
            # Empty lines need only be counted.
            line += len(data)
        elif data:
            line = yield from _halved(reading, chunk, quoted)
