"""Paths, folders and standard input as parts to read."""

import os
import sys
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from evalpolicy.errors import DataError, Problem
from evalpolicy.io.sources.file import File, stamp_of
from evalpolicy.io.sources.folders import Identity, identity_of, parts_under
from evalpolicy.io.sources.in_memory import InMemory
from evalpolicy.io.sources.managed_folders import ManagedFolders
from evalpolicy.io.sources.spool import Spool, pieces_of
from evalpolicy.limits import DEFAULT_LIMITS, Limits

STDIN = "-"


def _partitions(folders: tuple[str, ...]) -> tuple[tuple[str, str | None], ...]:
    pairs = [unquote(folder, errors="replace").partition("=") for folder in folders if "=" in folder]
    return tuple((name, None if value == "__HIVE_DEFAULT_PARTITION__" else value) for name, _, value in pairs)


class Source:
    """What one argument stands for: some files, or a table in memory. Its parts are numbered from `first`."""

    def __init__(
        self, given: Any, label: str, *, encoding: str, first: int = 0, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        items = list(given) if isinstance(given, list | tuple) else [given]
        self.paths = tuple(os.fsdecode(item) for item in items if isinstance(item, str | os.PathLike))
        self._spools: list[Spool] = []
        self._names: dict[Identity, str] = {}
        self._managed = ManagedFolders()
        self._first, self._encoding = first, encoding
        self._limits = limits
        self.parts: list[File | InMemory] = []
        if not items:
            raise DataError(Problem(f"no {label} was given", "Name at least one file."))
        if len(self.paths) < len(items):
            self.paths, self.parts = (), [InMemory(f"<{label}>", first, given, limits)]
        for path in self.paths:
            try:
                self._add(path)
            except (OSError, ValueError) as error:
                reason = getattr(error, "strerror", None) or error
                raise DataError(
                    Problem(f"{getattr(error, 'filename', None) or path}: cannot read it: {reason}", "Check the path.")
                ) from None

    @property
    def files(self) -> list[File]:
        return [part for part in self.parts if isinstance(part, File)]

    @property
    def spooled(self) -> bool:
        """Whether some input came from a pipe."""
        return bool(self._spools)

    def _file(self, name: str, path: str, partitions: tuple[tuple[str, str | None], ...] = ()) -> None:
        self._refuse_repeat(name, identity_of(path))
        number = self._first + len(self.parts)
        self.parts.append(
            File(name, number, os.path.abspath(path), self._encoding, stamp_of(path), self._limits, partitions)
        )

    def _refuse_repeat(self, name: str, identity: Identity) -> None:
        earlier = self._names.get(identity)
        if earlier == name:
            raise DataError(Problem(f"{name} is given twice", "Its rows would count double. Name it once."))
        if earlier is not None:
            message = f"{name} is given twice: it is the same file as {earlier}"
            raise DataError(Problem(message, "Its rows would count double. Name it once, or remove the link."))
        self._names[identity] = name

    def _add(self, path: str) -> None:
        if path == STDIN:
            if sys.stdin is None or sys.stdin.closed:
                raise DataError(Problem("standard input is closed", "Pipe the rows in, or name a file in place of -."))
            self._spool(STDIN, sys.stdin.buffer)
        elif os.path.isdir(path):
            found = parts_under(Path(path), self._managed)
            if not found:
                raise DataError(Problem(f"{path}: the folder has no part files, so no rows", "Check the path."))
            for part in found:
                self._file(str(part), str(part), _partitions(part.relative_to(path).parent.parts))
        elif os.path.isfile(path):
            self._managed.check_file(path)
            self._file(path, path, _partitions(Path(path).parent.parts))
        else:
            # Opened a second time, a named pipe would wait for a writer that has gone.
            self._refuse_repeat(path, identity_of(path))
            with open(path, "rb") as pipe:
                self._spool(path, pipe)

    def _spool(self, name: str, pipe: IO[bytes]) -> None:
        """A pipe can be read once, and the engine reads its rows several times."""
        spool = Spool("the piped rows", pieces_of(pipe))
        self._spools.append(spool)
        self._file(name, spool.path)
