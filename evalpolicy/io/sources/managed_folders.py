"""Folders whose files are not their rows: only a log says which files count."""

import os
from contextlib import suppress
from pathlib import Path

from evalpolicy.errors import DataError, Problem
from evalpolicy.io.sources.databricks import Commits

_LOGS = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
}
_UNFINISHED = "_temporary"
_METADATA_BYTES = 2**20


def _entries(folder: Path) -> list[str]:
    """A folder that was not asked for may be absent, or closed to this user."""
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _is_iceberg_metadata(folder: Path) -> bool:
    """Iceberg writes NAME.metadata.json for each version of a table, and snap-NAME.avro for each
    set of rows.
    """
    names = _entries(folder)
    versions = [
        folder / name for name in names if name.endswith((".metadata.json", ".metadata.json.gz"))
    ]
    if not versions:
        return False
    if any(name.startswith("snap-") and name.endswith(".avro") for name in names):
        return True
    first_version = min(versions)
    if not first_version.is_file():
        return False
    with open(first_version, "rb") as file:
        return b'"format-version"' in file.read(_METADATA_BYTES)


def _table_kind(folder: Path) -> str | None:
    """What manages a folder, in words such as "a Delta table". None for a plain folder."""
    for log, kind in _LOGS.items():
        if os.path.isdir(os.path.join(folder, log)):
            return kind
    if _is_iceberg_metadata(folder / "metadata"):
        return "an Iceberg table"
    return None


def _unfinished(folder: Path) -> DataError:
    message = f"{folder} is still being written, or its job died: it holds {_UNFINISHED}"
    return DataError(Problem(message, "Run the job to its end."))


class ManagedFolders:
    """A guard against input that lies in such a folder.

    It looks at each folder once, however many parts it holds.
    """

    def __init__(self) -> None:
        self._not_tables: set[Path] = set()
        self._finished: set[Path] = set()
        self._commits: dict[str, Commits] = {}

    def check_folder(self, folder: Path) -> None:
        """Check a folder and those above it, both as it is named and where its links lead."""
        for place in (Path(os.path.abspath(folder)), Path(os.path.realpath(folder))):
            self._refuse_tables(place)
            self._refuse_unfinished(place)

    def check_file(self, path: str) -> None:
        """Check a file that was named, or reached by a link, apart from its folder."""
        places = [os.path.abspath(path)]
        if os.path.islink(path):
            places.append(os.path.realpath(path))
        for folder, name in map(os.path.split, places):
            if folder not in self._commits:
                self.check_folder(Path(folder))
                self._commits[folder] = Commits(folder, _entries(Path(folder)))
            self._commits[folder].check_file(name)

    def _refuse_tables(self, folder: Path) -> None:
        while folder not in self._not_tables:
            if kind := _table_kind(folder):
                message = (
                    f"{folder} is {kind}, whose files can hold deleted, "
                    "replaced or uncommitted rows"
                )
                remedy = (
                    "Read it with its own engine, "
                    "and export the current rows to Parquet outside that folder."
                )
                raise DataError(Problem(message, remedy))
            # A job's attempts are numbered folders in _temporary.
            if folder.name.isdigit() and folder.parent.name == _UNFINISHED:
                raise _unfinished(folder.parent.parent)
            self._not_tables.add(folder)
            folder = folder.parent

    def _refuse_unfinished(self, folder: Path) -> None:
        """A job writes to its own folder and to the partitions under it, such as site=Lyon, and
        nowhere else.
        """
        while folder not in self._finished:
            if os.path.isdir(os.path.join(folder, _UNFINISHED)):
                raise _unfinished(folder)
            self._finished.add(folder)
            if "=" in folder.name:
                folder = folder.parent
