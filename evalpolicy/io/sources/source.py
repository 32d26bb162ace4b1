"""Paths, addresses, folders and standard input as parts to read."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, cast
from urllib.parse import unquote

from evalpolicy.addresses import is_address
from evalpolicy.errors import DataError, Problem
from evalpolicy.io.sources.file import File, Partitions, stamp_of
from evalpolicy.io.sources.locations import LocalPath, Location
from evalpolicy.io.sources.managed_folders import ManagedFolders, is_delta_table
from evalpolicy.io.sources.manifests import without_manifests
from evalpolicy.io.sources.repeats import Mention, Repeats
from evalpolicy.io.sources.spool import Spool, pieces_of
from evalpolicy.limits import DEFAULT_LIMITS, Limits
from evalpolicy.words import listing

if TYPE_CHECKING:
    from evalpolicy.io.sources.delta import TableRead
    from evalpolicy.io.sources.downloads import Downloads
    from evalpolicy.io.sources.in_memory import InMemory
    from evalpolicy.io.sources.objects import ObjectPath, ObjectStorage

STDIN = "-"
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class _Found(NamedTuple):
    """A file that a path led to."""

    name: str
    content: "str | ObjectPath"
    """A local path, or an object that is yet to be copied."""
    partitions: Partitions = ()
    table: "TableRead | None" = None


def _partitions_of(folders: Sequence[str]) -> Partitions:
    """The columns that the folders in a file's path give it."""
    partitions: list[tuple[str, str | None]] = []
    for folder in folders:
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
    parts: "list[File | InMemory]"
    spooled: bool
    """Whether some input came from a pipe."""

    def __init__(
        self,
        given: Any,
        label: str,
        *,
        encoding: str,
        header: tuple[str, ...] = (),
        first: int = 0,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        self.paths = ()
        self.parts = []
        self.spooled = False
        self._first = first
        self._encoding = encoding
        self._header = header
        self._limits = limits
        self._found: list[_Found] = []
        self._spools: list[Spool] = []
        self._downloads: Downloads | None = None
        self._repeats = Repeats()
        self._managed = ManagedFolders()

        items = [given]
        if isinstance(given, list | tuple):
            items = list(given)
        if not items:
            raise DataError(Problem(f"no {label} was given", "Name at least one file."))
        if all(isinstance(item, str | os.PathLike) for item in items):
            self._open_paths(items)
        else:
            from evalpolicy.io.sources.in_memory import InMemory

            self.parts.append(InMemory.of(given, f"<{label}>", number=first, limits=limits))

    @property
    def name(self) -> str:
        """What messages call it: its first few paths, or else the table's name."""
        return listing(self.paths, most=3) or self.parts[0].name

    @property
    def files(self) -> list[File]:
        """The parts that are files: all of them, or none."""
        return [part for part in self.parts if isinstance(part, File)]

    @cached_property
    def _storage(self) -> "ObjectStorage":
        from evalpolicy.io.sources.objects import ObjectStorage

        return ObjectStorage()

    def _open_paths(self, items: Sequence[str | os.PathLike[str]]) -> None:
        self.paths = tuple(map(os.fsdecode, items))
        for argument, item in enumerate(items):
            try:
                self._add_path(item, argument)
            except (OSError, ValueError) as error:
                raise _cannot_read(os.fsdecode(item), error) from None
        objects = [each.content for each in self._found if not isinstance(each.content, str)]
        if objects:
            from evalpolicy.io.sources.downloads import Downloads

            self._downloads = Downloads(objects)
        try:
            files = without_manifests([self._file(found) for found in self._found])
        except OSError as error:
            raise _cannot_read(self.paths[0], error) from None
        if not files:
            message = f"{self.name}: there are no part files, so no rows"
            raise DataError(Problem(message, "Check the path."))
        if self._downloads:
            files[0] = replace(files[0], check_originals=self._downloads.check_unchanged)
        self.parts += [
            replace(file, number=number) for number, file in enumerate(files, self._first)
        ]

    def _add_path(self, item: str | os.PathLike[str], argument: int) -> None:
        path = os.fsdecode(item)
        if path == STDIN:
            self._add_standard_input()
            return
        location = self._locate(path)
        mention = Mention(path, location, argument)
        if location.is_file():
            self._managed.check_file(location)
            self._add_file(mention, location.parts[:-1])
        elif not location.is_folder():
            # Opened a second time, a named pipe would wait for a writer that has gone.
            self._repeats.add(mention)
            with open(path, "rb") as pipe:
                self._add_pipe(path, pipe)
        elif is_delta_table(location):
            self._add_table(mention, item)
        else:
            self._add_folder(mention)

    def _locate(self, path: str) -> Location:
        if is_address(path):
            return self._storage.locate(path)
        # pathlib would take an empty path for the current folder, and a.csv/ for a file.
        os.stat(path)
        return LocalPath(Path(path))

    def _add_standard_input(self) -> None:
        if sys.stdin is None or sys.stdin.closed:
            remedy = "Pipe the rows in, or name a file in place of -."
            raise DataError(Problem("standard input is closed", remedy))
        self._add_pipe(STDIN, sys.stdin.buffer)

    def _add_folder(self, folder: Mention) -> None:
        from evalpolicy.io.sources.folders import parts_under

        parts = parts_under(folder.location, self._managed)
        if not parts:
            message = f"{folder.name}: the folder has no part files, so no rows"
            raise DataError(Problem(message, "Check the path."))
        depth = len(folder.location.parts)
        for part in parts:
            self._add_file(Mention(str(part), part, folder.argument), part.parts[depth:-1])

    def _add_table(self, folder: Mention, item: str | os.PathLike[str]) -> None:
        from evalpolicy.io.sources.delta import PathAtVersion, copy_table

        self._repeats.add(folder)
        version = item.version if isinstance(item, PathAtVersion) else None
        spool, table = copy_table(folder.location, version)
        self._spools.append(spool)
        self._found.append(_Found(folder.name, spool.path, table=table))

    def _add_pipe(self, name: str, pipe: IO[bytes]) -> None:
        """A pipe can be read once, and the engine reads its rows several times."""
        spool = Spool("the piped rows", pieces_of(pipe))
        self._spools.append(spool)
        self.spooled = True
        self._found.append(_Found(name, spool.path))

    def _add_file(self, file: Mention, folders: Sequence[str]) -> None:
        self._repeats.add(file)
        content: str | ObjectPath = file.name
        if not isinstance(file.location, LocalPath):
            content = cast("ObjectPath", file.location)
        self._found.append(_Found(file.name, content, _partitions_of(folders)))

    def _file(self, found: _Found) -> File:
        """Its number is given later, once it is known which files hold rows."""
        if isinstance(found.content, str):
            path = found.content
        else:
            assert self._downloads is not None
            path = self._downloads.paths[found.content]
        return File(
            name=found.name,
            number=self._first,
            path=os.path.abspath(path),
            encoding=self._encoding,
            stamp=stamp_of(path),
            limits=self._limits,
            partitions=found.partitions,
            header=self._header,
            table=found.table,
        )
