"""Paths, folders and standard input as parts to read."""

import os
import sys
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from evalpolicy.errors import DataError, Problem
from evalpolicy.io.sources.file import File, Partitions, stamp_of
from evalpolicy.io.sources.folders import Identity, identity_of, parts_under
from evalpolicy.io.sources.in_memory import InMemory
from evalpolicy.io.sources.managed_folders import ManagedFolders
from evalpolicy.io.sources.spool import Spool, pieces_of
from evalpolicy.limits import DEFAULT_LIMITS, Limits

STDIN = "-"
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def _partitions_of(path: Path) -> Partitions:
    """The columns that the folders in a file's path give it."""
    partitions: list[tuple[str, str | None]] = []
    for folder in path.parent.parts:
        if "=" not in folder:
            continue
        name, _, value = unquote(folder, errors="replace").partition("=")
        if value == _HIVE_NULL:
            partitions.append((name, None))
        else:
            partitions.append((name, value))
    return tuple(partitions)


def _cannot_read(path: str, error: Exception) -> DataError:
    # Under a folder, the error knows which entry is at fault.
    culprit = getattr(error, "filename", None) or path
    reason = getattr(error, "strerror", None) or error
    return DataError(Problem(f"{culprit}: cannot read it: {reason}", "Check the path."))


class Source:
    """What one argument stands for: some files, or a table in memory.

    `label` names the argument in messages, as in "baseline". The parts are numbered from `first`.
    """

    paths: tuple[str, ...]
    """As they were given. A table in memory has none."""
    parts: list[File | InMemory]

    def __init__(
        self,
        given: Any,
        label: str,
        *,
        encoding: str,
        first: int = 0,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        self.paths = ()
        self.parts = []
        self._first = first
        self._encoding = encoding
        self._limits = limits
        self._spools: list[Spool] = []
        self._names: dict[Identity, str] = {}
        self._managed = ManagedFolders()

        items = [given]
        if isinstance(given, list | tuple):
            items = list(given)
        if not items:
            raise DataError(Problem(f"no {label} was given", "Name at least one file."))
        if all(isinstance(item, str | os.PathLike) for item in items):
            self.paths = tuple(map(os.fsdecode, items))
        else:
            self.parts.append(InMemory(f"<{label}>", first, table=given, limits=limits))
        for path in self.paths:
            try:
                self._add_path(path)
            except (OSError, ValueError) as error:
                raise _cannot_read(path, error) from None

    @property
    def files(self) -> list[File]:
        """The parts that are files: all of them, or none."""
        return [part for part in self.parts if isinstance(part, File)]

    @property
    def spooled(self) -> bool:
        """Whether some input came from a pipe."""
        return bool(self._spools)

    def _add_path(self, path: str) -> None:
        if path == STDIN:
            if sys.stdin is None or sys.stdin.closed:
                raise DataError(
                    Problem(
                        "standard input is closed",
                        "Pipe the rows in, or name a file in place of -.",
                    )
                )
            self._add_pipe(STDIN, sys.stdin.buffer)
        elif os.path.isdir(path):
            self._add_folder(path)
        elif os.path.isfile(path):
            self._managed.check_file(path)
            self._add_file(path, path, _partitions_of(Path(path)))
        else:
            # Opened a second time, a named pipe would wait for a writer that has gone.
            self._refuse_repeat(path, identity_of(path))
            with open(path, "rb") as pipe:
                self._add_pipe(path, pipe)

    def _add_folder(self, path: str) -> None:
        parts = parts_under(Path(path), self._managed)
        if not parts:
            raise DataError(
                Problem(f"{path}: the folder has no part files, so no rows", "Check the path.")
            )
        for part in parts:
            self._add_file(str(part), str(part), _partitions_of(part.relative_to(path)))

    def _add_pipe(self, name: str, pipe: IO[bytes]) -> None:
        """A pipe can be read once, and the engine reads its rows several times."""
        spool = Spool("the piped rows", pieces_of(pipe))
        self._spools.append(spool)
        self._add_file(name, spool.path)

    def _add_file(self, name: str, path: str, partitions: Partitions = ()) -> None:
        self._refuse_repeat(name, identity_of(path))
        file = File(
            name=name,
            number=self._first + len(self.parts),
            path=os.path.abspath(path),
            encoding=self._encoding,
            stamp=stamp_of(path),
            limits=self._limits,
            partitions=partitions,
        )
        self.parts.append(file)

    def _refuse_repeat(self, name: str, identity: Identity) -> None:
        earlier = self._names.get(identity)
        if earlier == name:
            raise DataError(
                Problem(f"{name} is given twice", "Its rows would count double. Name it once.")
            )
        if earlier is not None:
            message = f"{name} is given twice: it is the same file as {earlier}"
            raise DataError(
                Problem(message, "Its rows would count double. Name it once, or remove the link.")
            )
        self._names[identity] = name
