"""Paths, folders and standard input as parts to read."""

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from evalpolicy.data.formats import File, stamp_of
from evalpolicy.data.in_memory import InMemory
from evalpolicy.errors import DataError, Problem

STDIN = "-"


def _partitions(folders: tuple[str, ...]) -> tuple[tuple[str, str | None], ...]:
    pairs = [unquote(folder, errors="replace").partition("=") for folder in folders if "=" in folder]
    return tuple((name, None if value == "__HIVE_DEFAULT_PARTITION__" else value) for name, _, value in pairs)


def _parts_under(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.name == "_delta_log":
            remedy = "Its files include deleted rows. Export the table's current rows to Parquet."
            raise DataError(Problem(f"{folder} is a Delta table", remedy))
        if entry.name == "_temporary":
            raise DataError(Problem(f"{folder} is still being written, or its job died", "Run the job to its end."))
        is_marker = entry.name.startswith("_") and "=" not in entry.name and not entry.suffix
        if entry.name.startswith(".") or entry.suffix == ".crc" or is_marker:
            continue
        if entry.is_dir():
            yield from _parts_under(entry)
        else:
            yield entry


def _is_idle_task(part: Path, folder: Path) -> bool:
    """Spark leaves a text file of no bytes for a task with no rows. Without its _SUCCESS, so does a crash."""
    return not part.stat().st_size and part.suffix != ".parquet" and (folder / "_SUCCESS").exists()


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
                raise DataError(
                    Problem(f"{getattr(error, 'filename', None) or path}: cannot read it: {reason}", "Check the path.")
                ) from None
        seen: dict[str, File] = {}
        for file in self.files:
            if seen.setdefault(os.path.realpath(file.path), file) is not file:
                raise DataError(Problem(f"{file.name} is given twice", "Its rows would count double. Name it once."))

    @property
    def files(self) -> list[File]:
        return [part for part in self.parts if isinstance(part, File)]

    def _file(self, name: str, path: str, partitions: tuple[tuple[str, str | None], ...] = ()) -> None:
        number = self._first + len(self.parts)
        self.parts.append(File(name, number, os.path.abspath(path), self._encoding, stamp_of(path), partitions))

    def _add(self, path: str) -> None:
        if path == STDIN:
            self._spool(STDIN, sys.stdin.buffer)
        elif os.path.isdir(path):
            found = [part for part in _parts_under(Path(path)) if not _is_idle_task(part, Path(path))]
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
