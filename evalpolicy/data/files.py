"""Paths, folders and standard input as parts to read."""

import codecs
import gzip
import hashlib
import io
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, cast
from urllib.parse import unquote

import polars as pl

from evalpolicy.data.blocks import Block, Load, Reading, Wants
from evalpolicy.data.columnar import InMemory, scan_loads
from evalpolicy.data.delimited import delimited_loads
from evalpolicy.data.json_rows import json_array_loads, json_lines_loads
from evalpolicy.data.lines import ENCODING_REMEDY
from evalpolicy.data.workbook import workbook_loads
from evalpolicy.errors import DataError, Problem

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STDIN = "-"
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_MAGIC = {b"PAR1": "parquet", b"ARROW1": "arrow", b"\xff\xff\xff\xff": "arrow stream", b"PK\x03\x04": "xlsx"}
_UNREADABLE = (OSError, EOFError, zlib.error, zstd.ZstdError, pl.exceptions.PolarsError, pl.exceptions.PanicException)


def _stamp(path: str) -> tuple[int, ...]:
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
            return _stamp(self.path) != self.stamp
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
        if suffixes & {".csv", ".tsv"} or not text.startswith(("{", "[")):
            return "delimited"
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
                yield from scan_loads(reading, pl.read_ipc_stream(stream.read()).lazy())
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


def _partitions(folders: tuple[str, ...]) -> tuple[tuple[str, str | None], ...]:
    pairs = [unquote(folder, errors="replace").partition("=") for folder in folders if "=" in folder]
    return tuple((name, None if value == "__HIVE_DEFAULT_PARTITION__" else value) for name, _, value in pairs)


def _parts_under(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.name == "_delta_log":
            remedy = "Its files include deleted rows. Export the table's current rows to Parquet."
            raise DataError(Problem(f"{folder} is a Delta table", remedy))
        if (
            entry.name.startswith(".")
            or entry.suffix == ".crc"
            or (entry.name.startswith("_") and "=" not in entry.name)
        ):
            continue
        if entry.is_dir():
            yield from _parts_under(entry)
        else:
            yield entry


class Source:
    """What one argument stands for: some files, or a table in memory. Its parts are numbered from `first`."""

    def __init__(self, given: Any, label: str, first: int, encoding: str) -> None:
        items = list(given) if isinstance(given, list | tuple) else [given]
        self.paths = tuple(os.fsdecode(item) for item in items if isinstance(item, str | os.PathLike))
        self.spooled = False
        self._first, self._encoding = first, encoding
        self.parts: list[File | InMemory] = []
        if not items:
            raise DataError(Problem(f"no {label} was given", "Name at least one file."))
        if len(self.paths) < len(items):
            self.paths, self.parts = (), [InMemory(f"<{label}>", first, given)]
        for path in self.paths:
            try:
                self._add(path)
            except (OSError, ValueError) as error:
                reason = getattr(error, "strerror", None) or error
                raise DataError(Problem(f"{path}: cannot read it: {reason}", "Check the path.")) from None
        seen: dict[str, File] = {}
        for file in self.files:
            if seen.setdefault(os.path.realpath(file.path), file) is not file:
                raise DataError(Problem(f"{file.name} is given twice", "Its rows would count double. Name it once."))

    @property
    def files(self) -> list[File]:
        return [part for part in self.parts if isinstance(part, File)]

    def _file(self, name: str, path: str, partitions: tuple[tuple[str, str | None], ...] = ()) -> None:
        number = self._first + len(self.parts)
        self.parts.append(File(name, number, os.path.abspath(path), self._encoding, _stamp(path), partitions))

    def _add(self, path: str) -> None:
        if path == STDIN:
            self._spool(STDIN, sys.stdin.buffer)
        elif os.path.isdir(path):
            # Spark writes a file of no bytes for a task that had no rows, but never a Parquet file of no bytes.
            found = [part for part in _parts_under(Path(path)) if part.stat().st_size or part.suffix == ".parquet"]
            if not found:
                raise DataError(Problem(f"{path}: the folder has no part files, so no rows", "Check the path."))
            for part in found:
                self._file(str(part), str(part), _partitions(part.relative_to(path).parent.parts))
        elif os.path.isfile(path):
            self._file(path, path, _partitions(Path(path).parent.parts))
        else:
            with open(path, "rb") as pipe:
                self._spool(path, pipe)

    def _spool(self, name: str, pipe: IO[bytes]) -> None:
        """A pipe can be read once, and the engine reads its rows several times."""
        with tempfile.NamedTemporaryFile(prefix="evalpolicy-", delete=False) as spool:
            weakref.finalize(self, os.unlink, spool.name)
            shutil.copyfileobj(pipe, spool)
        self.spooled = True
        self._file(name, spool.name)
