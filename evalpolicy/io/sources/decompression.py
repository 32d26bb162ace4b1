"""Files compressed with gzip or zstd, which are recognised by their first bytes."""

import gzip
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple, cast

from evalpolicy.io.reading import FileReading
from evalpolicy.io.sources.spool import pieces_of

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_USUAL_RATIO = 50
"""A file that inflates to more than so many times its size is measured before the rest is written.
"""
_MOST_RATIO = 1000
"""Past `Limits.inflated_bytes`, a compressed binary file may inflate on disk to so many times its
size.
"""


class Contents(NamedTuple):
    """An open file's bytes, and whether they come through a decompressor."""

    stream: IO[bytes]
    is_compressed: bool


@contextmanager
def open_contents(path: str) -> Iterator[Contents]:
    """Open a file, through a decompressor if it needs one."""
    with open(path, "rb") as file:
        magic = file.peek(4)
        if magic.startswith(_GZIP_MAGIC):
            with gzip.open(file) as stream:
                yield Contents(cast(IO[bytes], stream), is_compressed=True)
        elif magic.startswith(_ZSTD_MAGIC):
            with zstd.open(file) as stream:
                yield Contents(cast(IO[bytes], stream), is_compressed=True)
        else:
            yield Contents(file, is_compressed=False)


def _refuse_inflation(reading: FileReading, path: str, size: int) -> None:
    most_bytes = max(reading.limits.inflated_bytes, _MOST_RATIO * size)
    with open_contents(path) as (stream, _):
        is_too_large = any(stream.tell() > most_bytes for _ in pieces_of(stream))
    if is_too_large:
        message = f"it inflates to over 4 GB, and over {_MOST_RATIO:,} times its size"
        raise reading.error(message, "If it really holds that much, decompress it first.")


def inflated_pieces(
    reading: FileReading, stream: IO[bytes], *, path: str, size: int
) -> Iterator[bytes]:
    """The contents of a compressed file, to be written to disk.

    `path` and `size` are those of the file itself.
    """
    for piece in pieces_of(stream):
        yield piece
        if stream.tell() > _USUAL_RATIO * size:
            # Measuring the rest is far quicker than writing it, and fills no disk.
            _refuse_inflation(reading, path, size)
            yield from pieces_of(stream)
            return
