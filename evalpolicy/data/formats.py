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

from evalpolicy.data.arrow_files import arrow_file_loads, parquet_loads
from evalpolicy.data.arrow_stream import arrow_stream_loads
from evalpolicy.data.blocks import Block, Load, Reading, Wants
from evalpolicy.data.delimited import delimited_loads
from evalpolicy.data.json_array import json_array_loads
from evalpolicy.data.json_rows import json_lines_loads
from evalpolicy.data.lines import ENCODING_REMEDY
from evalpolicy.data.spool import Spool, pieces_of
from evalpolicy.errors import DataError, Problem

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_MAGIC = {b"PAR1": "parquet", b"ARROW1": "arrow", b"\xff\xff\xff\xff": "arrow stream", b"PK\x03\x04": "xlsx"}
_TEXT_READERS = {"delimited": delimited_loads, "json lines": json_lines_loads, "json array": json_array_loads}
_ARROW_READERS = {"parquet": parquet_loads, "arrow": arrow_file_loads, "arrow stream": arrow_stream_loads}
INFLATED_BYTES = 2**32
"""A compressed file that is not text may inflate on disk to this size, or to `_INFLATED_RATIO` times its own."""
_INFLATED_RATIO = 1000
_USUAL_RATIO = 50
_UNREADABLE = (OSError, EOFError, zlib.error, zstd.ZstdError, pl.exceptions.PolarsError, pl.exceptions.PanicException)


def stamp_of(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _load_from(spool: Spool, load: Load) -> Block:
    """Holds a temporary file for as long as a load may read it."""
    return load()


@dataclass(frozen=True)
class File:
    name: str
    number: int
    path: str
    encoding: str
    stamp: tuple[int, ...]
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

    def _guarded(self, load: Load) -> Block:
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

    def _inflated(self, reading: Reading, stream: IO[bytes]) -> Iterator[bytes]:
        for piece in pieces_of(stream):
            yield piece
            if stream.tell() > _USUAL_RATIO * self.size:
                break
        else:
            return
        # Measuring the rest is far quicker than writing it, and fills no disk.
        if self._inflates_past(max(INFLATED_BYTES, _INFLATED_RATIO * self.size)):
            message = f"it inflates to over 4 GB, and over {_INFLATED_RATIO:,} times its size"
            raise reading.error(message, "If it really holds that much, decompress it first.")
        yield from pieces_of(stream)

    def _binary_loads(self, reading: Reading, kind: str, path: str) -> Iterator[Load]:
        if kind == "xlsx":
            from evalpolicy.data.workbook import workbook_loads

            return workbook_loads(reading, path, self.size)
        return _ARROW_READERS[kind](reading, path)

    def _loads(self, reading: Reading) -> Iterator[Load]:
        with self._open() as (stream, compressed):
            kind = self._format(stream.read(4096))
            stream.seek(0)
            if kind in _TEXT_READERS:
                yield from _TEXT_READERS[kind](reading, stream, self.encoding)
            elif compressed:
                # These formats are not read from start to end, which is all that a compressed stream allows.
                spool = Spool(self.name, self._inflated(reading, stream))
                for load in self._binary_loads(reading, kind, spool.path):
                    yield partial(_load_from, spool, load)
            else:
                yield from self._binary_loads(reading, kind, self.path)

    def loads(self, wants: Wants) -> Iterator[Load]:
        with self._guard():
            for load in self._loads(Reading(self.name, self.number, wants, self.partitions)):
                yield partial(self._guarded, load)

    def column_names(self) -> list[str]:
        reading = Reading(self.name, self.number, {})
        with self._guard():
            next(self._loads(reading), None)
        return [*reading.names, *(name for name, _ in self.partitions)]

    @property
    def cheap_to_read_again(self) -> bool:
        return self.name.lower().endswith((".parquet", ".arrow", ".ipc", ".feather"))
