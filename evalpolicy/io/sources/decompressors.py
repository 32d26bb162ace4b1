"""gzip, zstd, bz2 and xz, each read to the last byte of its file.

A file may be several streams end to end. Python's readers of bz2 and xz stop without a word at one
whose start they cannot decode, or at the padding that xz allows between two.
"""

import bz2
import gzip
import io
import lzma
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeAlias

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_Decompressor: TypeAlias = bz2.BZ2Decompressor | lzma.LZMADecompressor
_PIECE_BYTES = 2**16


class _Streams(io.RawIOBase):
    """The contents of every stream in a file. It can seek to its start only."""

    def __init__(self, file: IO[bytes], new_decompressor: Callable[[], _Decompressor]) -> None:
        self._file = file
        self._new_decompressor = new_decompressor
        self._decompressor = new_decompressor()
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if offset != 0 or whence != io.SEEK_SET:
            raise io.UnsupportedOperation("a compressed stream can only be rewound")
        self._file.seek(0)
        self._decompressor = self._new_decompressor()
        self._position = 0
        return 0

    def _start_of_next_stream(self) -> bytes:
        """Its first bytes, past any padding. Empty at the end of the file."""
        start = self._decompressor.unused_data.lstrip(b"\0")
        while not start and (piece := self._file.read(_PIECE_BYTES)):
            start = piece.lstrip(b"\0")
        return start

    def readinto(self, buffer: Any) -> int:
        contents = b""
        while not contents:
            compressed = b""
            if self._decompressor.eof:
                compressed = self._start_of_next_stream()
                if not compressed:
                    return 0
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input:
                compressed = self._file.read(_PIECE_BYTES)
                if not compressed:
                    raise EOFError("the compressed stream has no end marker")
            try:
                contents = self._decompressor.decompress(compressed, len(buffer))
            except lzma.LZMAError as error:
                raise OSError(str(error)) from None
        buffer[: len(contents)] = contents
        self._position += len(contents)
        return len(contents)


def _open_bz2(file: IO[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Streams(file, bz2.BZ2Decompressor))


def _open_xz(file: IO[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Streams(file, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ)))


@contextmanager
def _open_zstd(file: IO[bytes]) -> Iterator[Any]:
    """Damage is an OSError, as in the others."""
    try:
        with zstd.open(file) as stream:
            yield stream
    except zstd.ZstdError as error:
        raise OSError(str(error)) from None


DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "zstd": _open_zstd,
    "bz2": _open_bz2,
    "xz": _open_xz,
}
"""Each opens a file's contents, for use in a `with` statement."""
