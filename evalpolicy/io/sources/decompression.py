"""Files compressed with gzip, zstd, bz2, xz or zip, which are recognised by their first bytes."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, NamedTuple

from evalpolicy.io.formats.inflation import refuse_inflation
from evalpolicy.io.reading import FileReading
from evalpolicy.io.sources.spool import pieces_of

_MAGIC_BYTES = 10
_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
"""The second is that of an empty archive."""
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"\x28\xb5\x2f\xfd": "zstd",
    # A skippable frame, which pzstd puts first.
    rb"[\x50-\x5f]\x2a\x4d\x18": "zstd",
    # Text can start with BZh, so this includes the mark of a block or of the end.
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": "bz2",
    rb"\xfd7zXZ\x00": "xz",
}
"""By the pattern of a file's first bytes."""
_USUAL_RATIO = 50
"""A file that inflates to more than so many times its size is measured before the rest is written.
"""


class Contents(NamedTuple):
    """An open file's bytes, and whether they come through a decompressor."""

    stream: IO[bytes]
    name: str
    """That of the file, or of the table in a zip archive."""
    is_compressed: bool


def _magic(stream: IO[bytes]) -> bytes:
    magic = stream.read(_MAGIC_BYTES)
    stream.seek(0)
    return magic


@contextmanager
def _unzipped(reading: FileReading, path: str) -> Iterator[Contents]:
    """A file's own bytes, or those of the table in it if it is a zip archive that wraps one."""
    with open(path, "rb") as file, ExitStack() as stack:
        contents = Contents(file, reading.name, is_compressed=False)
        if _magic(file).startswith(_ZIP_MAGICS):
            from evalpolicy.io.formats import zips

            archive = stack.enter_context(zips.open_zip(reading, path))
            is_zipped_array = reading.name.lower().endswith(".npy.zip")
            if is_zipped_array or not (zips.is_workbook(archive) or zips.is_npz(archive)):
                table = zips.only_table(reading, archive)
                stream = stack.enter_context(zips.open_member(reading, archive, table))
                contents = Contents(stream, table.filename, is_compressed=True)
        yield contents


@contextmanager
def open_contents(reading: FileReading, path: str) -> Iterator[Contents]:
    """Open a file, through a decompressor if it needs one."""
    with _unzipped(reading, path) as contents:
        magic = _magic(contents.stream)
        for pattern, compression in _COMPRESSIONS.items():
            if re.match(pattern, magic):
                from evalpolicy.io.sources.decompressors import DECOMPRESSORS

                with DECOMPRESSORS[compression](contents.stream) as stream:
                    yield Contents(stream, contents.name, is_compressed=True)
                return
        yield contents


def _measure(reading: FileReading, path: str, size: int) -> None:
    """Raise if a file inflates to too much."""
    with open_contents(reading, path) as contents:
        for _ in pieces_of(contents.stream):
            refuse_inflation(reading, inflated_bytes=contents.stream.tell(), given_bytes=size)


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
            _measure(reading, path, size)
            yield from pieces_of(stream)
            return
