"""What a format is: a way to recognise its files, and a reader.

A reader finds the wanted columns (`FileReading.match`), and gives a `ReadBatch` for each batch of
rows, which ends in `FileReading.batch`. If the columns have types, `columnar.table_batches` does
nearly all of that; if each cell has its own, `mixed_cells.mixed_batch` helps. A reader must also:

- give at least one batch, even with no rows, so that a missing column is noticed;
- hand over every column as `WholeRows` too, where the `FileReading` asks for that;
- allow each `ReadBatch` to run on another thread;
- turn its library's errors into `FileReading.error`, unless they are OSError or Polars' own;
- read the bytes of that one file and no other, since only they are hashed and watched for changes.
"""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import IO

from evalpolicy.frozen import frozen
from evalpolicy.io.raw import ReadBatch
from evalpolicy.io.reading import FileReading

HEAD_BYTES = 4096


@frozen
class Clues:
    """What a file's format is recognised by."""

    name: str
    """In lower case."""
    head: bytes
    """Its first `HEAD_BYTES`, after any decompression."""
    encoding: str

    @cached_property
    def text(self) -> str:
        """The head as text, from its first character that is not blank."""
        decoder = codecs.getincrementaldecoder(self.encoding)("ignore")
        return decoder.decode(self.head).lstrip("\ufeff \t\r\n")

    def has_suffix(self, *suffixes: str) -> bool:
        """Whether the name has one of some suffixes.

        It need not be the last: rows.csv.gz has .csv.
        """
        return any(suffix in suffixes for suffix in Path(self.name).suffixes)


@frozen
class PlainFile:
    """A file on disk that is not compressed: the one that was given, or a decompressed copy of it."""

    path: str
    given_bytes: int
    """The size of the file that was given, which is less if this one was compressed."""


@frozen
class Format:
    """A kind of input file. Each is a `StreamFormat` or a `PathFormat`."""

    _: KW_ONLY
    recognises: Callable[[Clues], bool]
    reader: str
    """As `module:function`, under `io/formats/`. It is imported only when a file needs it."""
    cheap_suffixes: tuple[str, ...] = ()
    """A file whose name ends so is quick enough to read again that its rows are never spilled to
    disk.
    """

    def _read(self, *arguments: object) -> Iterator[ReadBatch]:
        module, _, function = self.reader.partition(":")
        read = getattr(import_module(f"{__package__}.{module}"), function)
        batches: Iterator[ReadBatch] = read(*arguments)
        return batches


class StreamFormat(Format):
    """A format that is read from start to end, and so can be decompressed on the way."""

    def read(self, reading: FileReading, stream: IO[bytes], encoding: str) -> Iterator[ReadBatch]:
        """Call the reader with the file's bytes, and the encoding of their text."""
        return self._read(reading, stream, encoding)


class PathFormat(Format):
    """A format whose reader jumps about in the file.

    A compressed one is first decompressed to disk.
    """

    def read(self, reading: FileReading, file: PlainFile) -> Iterator[ReadBatch]:
        """Call the reader with the file."""
        return self._read(reading, file)
