"""One file: its format, its reader, and whether it changed while it was read."""

import codecs
import gzip
import hashlib
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, cast

import polars as pl

from evalpolicy.errors import DataError, Problem
from evalpolicy.io.columns import ColumnSpecs
from evalpolicy.io.formats.arrow.files import arrow_file_batches, parquet_batches
from evalpolicy.io.formats.arrow.stream import arrow_stream_batches
from evalpolicy.io.formats.delimited.reader import delimited_batches
from evalpolicy.io.formats.json.array import json_array_batches
from evalpolicy.io.formats.json.rows import json_lines_batches
from evalpolicy.io.formats.lines import ENCODING_REMEDY
from evalpolicy.io.raw import RawBatch, ReadBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.io.sources.spool import Spool, pieces_of
from evalpolicy.limits import Limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_MAGIC = {b"PAR1": "parquet", b"ARROW1": "arrow", b"\xff\xff\xff\xff": "arrow stream", b"PK\x03\x04": "xlsx"}
_TEXT_READERS = {"delimited": delimited_batches, "json lines": json_lines_batches, "json array": json_array_batches}
_ARROW_READERS = {"parquet": parquet_batches, "arrow": arrow_file_batches, "arrow stream": arrow_stream_batches}
_INFLATED_RATIO = 1000
"""Past `Limits.inflated_bytes`, a compressed binary file may inflate on disk to so many times its size."""
_USUAL_RATIO = 50
_UNREADABLE = (OSError, EOFError, zlib.error, zstd.ZstdError, pl.exceptions.PolarsError, pl.exceptions.PanicException)


def stamp_of(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _load_from(spool: Spool, load: ReadBatch) -> RawBatch:
    """Holds a temporary file for as long as a load may read it."""
    return load()


@dataclass(frozen=True)
class File:
    name: str
    number: int
    path: str
    encoding: str
    stamp: tuple[int, ...]
    limits: Limits
    partitions: tuple[tuple[str, str | None], ...] = ()

    @property
    def size(self) -> int:
        return self.stamp[0]

    def changed(self) -> bool:
        with suppress(OSError):
            return stamp_of(self.path) != self.stamp
        return True

    def check_unchanged(self) -> None:
        if self.changed():
            remedy = "Run the check once the file is complete. Every worker must see it at the same path."
            raise DataError(Problem(f"{self.name}: the file changed, or went away, while it was being read", remedy))

    def sha256(self) -> str | None:
        with suppress(OSError), open(self.path, "rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
            return None if self.changed() else digest
        return None

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except _UNREADABLE as error:
            reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            problem = Problem(
                f"{self.name}: cannot read the file: {reason}", "Is it cut off or corrupt? Write it again."
            )
            raise DataError(problem) from None
        except UnicodeError:
            raise DataError(Problem(f"{self.name}: the file is not {self.encoding} text", ENCODING_REMEDY)) from None
        finally:
            self.check_unchanged()

    def _guarded(self, load: ReadBatch) -> RawBatch:
        with self._guard():
            return load()

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], bool]]:
        """The file's bytes, and whether they had to be decompressed."""
        with open(self.path, "rb") as raw:
            magic = raw.peek(4)
            if magic.startswith((_GZIP, _ZSTD)):
                with (gzip.open if magic.startswith(_GZIP) else zstd.open)(raw) as stream:
                    yield cast(IO[bytes], stream), True
            else:
                yield raw, False

    def _format(self, head: bytes) -> str:
        suffixes = set(Path(self.name.lower()).suffixes)
        by_magic = next((name for magic, name in _MAGIC.items() if head.startswith(magic)), None)
        if by_magic or self.name.lower().endswith(".parquet"):
            return by_magic or "parquet"
        text = codecs.getincrementaldecoder(self.encoding)("ignore").decode(head).lstrip("\ufeff \t\r\n")
        if not text.startswith(("{", "[")) or suffixes & {".csv", ".tsv"}:
            return "json lines" if text and suffixes & {".jsonl", ".ndjson"} else "delimited"
        return "json lines" if text.startswith("{") else "json array"

    def _inflates_past(self, size: int) -> bool:
        with self._open() as (stream, _):
            return any(stream.tell() > size for _ in pieces_of(stream))

    def _inflated(self, reading: FileReading, stream: IO[bytes]) -> Iterator[bytes]:
        for piece in pieces_of(stream):
            yield piece
            if stream.tell() > _USUAL_RATIO * self.size:
                break
        else:
            return
        # Measuring the rest is far quicker than writing it, and fills no disk.
        if self._inflates_past(max(self.limits.inflated_bytes, _INFLATED_RATIO * self.size)):
            message = f"it inflates to over 4 GB, and over {_INFLATED_RATIO:,} times its size"
            raise reading.error(message, "If it really holds that much, decompress it first.")
        yield from pieces_of(stream)

    def _binary_batches(self, reading: FileReading, kind: str, path: str) -> Iterator[ReadBatch]:
        if kind == "xlsx":
            from evalpolicy.io.formats.xlsx.workbook import workbook_batches

            return workbook_batches(reading, path, self.size)
        return _ARROW_READERS[kind](reading, path)

    def _batches(self, reading: FileReading) -> Iterator[ReadBatch]:
        with self._open() as (stream, compressed):
            kind = self._format(stream.read(4096))
            stream.seek(0)
            if kind in _TEXT_READERS:
                yield from _TEXT_READERS[kind](reading, stream, self.encoding)
            elif compressed:
                # These formats are not read from start to end, which is all that a compressed stream allows.
                spool = Spool(self.name, self._inflated(reading, stream))
                for load in self._binary_batches(reading, kind, spool.path):
                    yield partial(_load_from, spool, load)
            else:
                yield from self._binary_batches(reading, kind, self.path)

    def batches(self, specs: ColumnSpecs) -> Iterator[ReadBatch]:
        with self._guard():
            for load in self._batches(FileReading(self.name, self.number, specs, self.limits, self.partitions)):
                yield partial(self._guarded, load)

    def column_names(self) -> list[str]:
        reading = FileReading(self.name, self.number, {}, self.limits)
        with self._guard():
            next(self._batches(reading), None)
        return [*reading.names, *(name for name, _ in self.partitions)]

    @property
    def cheap_to_read_again(self) -> bool:
        return self.name.lower().endswith((".parquet", ".arrow", ".ipc", ".feather"))
