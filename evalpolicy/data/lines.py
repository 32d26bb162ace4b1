"""A text file as chunks of whole lines, in UTF-8 with one kind of line end."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from evalpolicy.data.blocks import Reading

CHUNK_BYTES = 2**24
NEWLINE, QUOTE = b'\n"'
ENCODING_REMEDY = "Save the file as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."


@dataclass(frozen=True)
class Chunk:
    data: bytes
    """Ends with a line end."""
    first_line: int
    last: bool


def _pieces(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        # A piece that ends with its line needs no cutting, which would copy it twice.
        yield from iter(lambda: stream.read(CHUNK_BYTES) + stream.readline(CHUNK_BYTES), b"")
        return
    text = io.TextIOWrapper(stream, encoding, newline="")
    yield from iter(lambda: text.read(CHUNK_BYTES).encode(), b"")


def _end_of_records(data: bytes, quoted: bool) -> int:
    """Just past the last line end, or the last outside quotes if there is one."""
    end = data.rfind(b"\n") + 1
    if quoted and b'"' in data:
        view = np.frombuffer(data, np.uint8, end)
        if np.count_nonzero(view == QUOTE) % 2:
            ends = np.flatnonzero(view == NEWLINE)
            outside = ends[np.searchsorted(np.flatnonzero(view == QUOTE), ends) % 2 == 0]
            return int(outside[-1]) + 1 if len(outside) else end
    return end


def chunks(reading: Reading, stream: IO[bytes], encoding: str, *, quoted: bool) -> Iterator[Chunk]:
    pieces = _pieces(stream, encoding)
    piece, line, rest = next(pieces, b"").removeprefix(codecs.BOM_UTF8), 1, b""
    while piece:
        data, piece = rest + piece, next(pieces, b"")
        if data.endswith(b"\r") and piece.startswith(b"\n"):
            data = data[:-1]
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if piece:
            end = _end_of_records(data, quoted)
            data, rest = data[:end], data[end:]
            if len(rest) > 4 * CHUNK_BYTES:
                raise reading.error(f"line {line} is longer than 64 MB", "Write one prediction a line.")
        elif not data.endswith(b"\n"):
            data += b"\n"
        try:
            _ = data.isascii() or data.decode()
        except UnicodeDecodeError as error:
            line += data.count(b"\n", 0, error.start)
            raise reading.error(f"line {line} is not UTF-8 text", ENCODING_REMEDY) from None
        if data:
            yield Chunk(data, line, not piece)
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == NEWLINE))
