"""One input file: which it is, whether it changed while it was read, and what to say if it cannot
be read.
"""

import hashlib
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import polars as pl

from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.io.columns import ColumnSpecs, ScoresOfClasses
from evalpolicy.io.formats.chunks import ENCODING_REMEDY
from evalpolicy.io.formats.header import HEAD_LINES
from evalpolicy.io.formats.registry import is_cheap_to_read_again
from evalpolicy.io.raw import RawBatch, ReadBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.io.sources.dispatch import file_batches
from evalpolicy.limits import Limits

if TYPE_CHECKING:
    from evalpolicy.io.sources.delta import TableRead

Partitions: TypeAlias = tuple[tuple[str, str | None], ...]
"""The name and the value of each column that a file's folders give it, as in site=Lyon/."""

_SHORT_ITEM_BYTES = 16
_UNREADABLE = (
    OSError,
    EOFError,
    zlib.error,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


class Stamp(NamedTuple):
    """What the file system says of a file. Writing to the file changes it."""

    size: int
    modified_ns: int
    changed_ns: int


def stamp_of(path: str) -> Stamp:
    """A file's stamp now."""
    status = os.stat(path)
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _limits_for(specs: ColumnSpecs, limits: Limits) -> Limits:
    """However short its text, a row of scores takes memory for every class."""
    if not any(isinstance(spec.holds, ScoresOfClasses) for spec in specs.values()):
        return limits
    # Chunks are halved to fit, and the first must still hold the header.
    rows = max(limits.batch_rows, 4 * HEAD_LINES)
    return replace(
        limits,
        chunk_lines=min(limits.chunk_lines, rows),
        json_array_bytes=min(limits.json_array_bytes, rows * _SHORT_ITEM_BYTES),
    )


@frozen
class File:
    """A file of rows. It holds nothing open, so it can be sent to a worker and read there."""

    name: str
    """As messages show it."""
    number: int
    """Its position among all the inputs of a check."""
    path: str
    """Absolute. For a pipe, an object or a Delta table, that of its temporary copy."""
    encoding: str
    stamp: Stamp
    """From when it was first seen."""
    limits: Limits
    partitions: Partitions = ()
    header: tuple[str, ...] = ()
    """That of --header."""
    gives_whole_rows: bool = False
    table: "TableRead | None" = None
    """Set if it holds the rows of a Delta table."""
    check_originals: Callable[[], None] | None = field(default=None, compare=False)
    """Raises if an object has changed since it was copied. One file asks for all of its source."""

    def __getstate__(self) -> dict[str, Any]:
        """A worker reads the copy, and has no need of object storage."""
        return vars(self) | {"check_originals": None}

    @property
    def size(self) -> int:
        """Its bytes on disk."""
        return self.stamp.size

    @property
    def cheap_to_read_again(self) -> bool:
        """Whether reading it again beats spilling its rows to disk."""
        return self.table is not None or is_cheap_to_read_again(self.name)

    def changed(self) -> bool:
        """Whether it was written to, or removed, since it was first seen."""
        try:
            return stamp_of(self.path) != self.stamp
        except OSError:
            return True

    def check_unchanged(self) -> None:
        """Raise if it has changed, here or on object storage."""
        self._check_stamp()
        if self.check_originals:
            self.check_originals()

    def _check_stamp(self) -> None:
        if self.changed():
            remedy = (
                "Run the check once the file is complete. "
                "Every worker must see it at the same path, "
                "which for object storage and Delta tables is in TMPDIR."
            )
            raise DataError(
                Problem(
                    f"{self.name}: the file changed, or went away, while it was being read", remedy
                )
            )

    def sha256(self) -> str | None:
        """The hash of its bytes. None if they are no longer those that were read."""
        with suppress(OSError), open(self.path, "rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
            if not self.changed():
                return digest
        return None

    def with_whole_rows(self) -> Self:
        """The same, with every column in its batches."""
        return replace(self, gives_whole_rows=True)

    def batches(self, specs: ColumnSpecs) -> Iterator[ReadBatch]:
        """Its rows, with the wanted columns."""
        limits = _limits_for(specs, self.limits)
        reading = FileReading(
            self.name,
            self.number,
            specs,
            limits=limits,
            partitions=self.partitions,
            header=self.header,
            wants_whole_rows=self.gives_whole_rows,
        )
        with self._guard():
            for read in file_batches(reading, self.path, size=self.size, encoding=self.encoding):
                yield partial(self._read_guarded, read)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """Word what a library raises as a problem of this file.

        If the file has changed, say that instead.
        """
        try:
            yield
        except _UNREADABLE as error:
            reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            message = f"{self.name}: cannot read the file: {reason}"
            raise DataError(Problem(message, "Is it cut off or corrupt? Write it again.")) from None
        except UnicodeError:
            raise DataError(
                Problem(f"{self.name}: the file is not {self.encoding} text", ENCODING_REMEDY)
            ) from None
        finally:
            self._check_stamp()

    def _read_guarded(self, read: ReadBatch) -> RawBatch:
        with self._guard():
            return read()
