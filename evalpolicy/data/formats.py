"""One file: its format, its reader, and whether it changed while it was read."""

import codecs
import gzip
import hashlib
import io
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

from evalpolicy.data.arrow_files import scan_loads
from evalpolicy.data.blocks import Block, Load, Reading, Wants
from evalpolicy.data.delimited import delimited_loads
from evalpolicy.data.json_array import json_array_loads
from evalpolicy.data.json_rows import json_lines_loads
from evalpolicy.data.lines import ENCODING_REMEDY
from evalpolicy.data.workbook import workbook_loads
from evalpolicy.errors import DataError, Problem

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_MAGIC = {b"PAR1": "parquet", b"ARROW1": "arrow", b"\xff\xff\xff\xff": "arrow stream", b"PK\x03\x04": "xlsx"}
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_UNREADABLE = (OSError, EOFError, zlib.error, zstd.ZstdError, pl.exceptions.PolarsError, pl.exceptions.PanicException)


def stamp_of(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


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

    def _loads(self, reading: Reading) -> Iterator[Load]:
        with self._open() as (stream, compressed):
            kind = self._format(stream.read(4096))
            stream.seek(0)
            if kind in ("parquet", "arrow"):
                scan = pl.scan_parquet if kind == "parquet" else pl.scan_ipc
                source = stream.read() if compressed else self.path
                yield from scan_loads(reading, scan(source, glob=False, hive_partitioning=False))
            elif kind == "arrow stream":
                if not (data := stream.read()).endswith(_END_OF_STREAM):
                    # Cut between two batches, a stream reads as a shorter table.
                    raise EOFError("the Arrow stream has no end marker")
                yield from scan_loads(reading, pl.read_ipc_stream(data).lazy())
            elif kind == "xlsx":
                yield from workbook_loads(reading, io.BytesIO(stream.read()))
            else:
                text_loads = {
                    "delimited": delimited_loads,
                    "json lines": json_lines_loads,
                    "json array": json_array_loads,
                }
                yield from text_loads[kind](reading, stream, self.encoding)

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
