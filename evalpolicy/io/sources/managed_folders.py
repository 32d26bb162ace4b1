"""Folders whose files are not their rows: only a log says which files count."""

from evalpolicy.errors import DataError, Problem
from evalpolicy.io.sources.databricks import Commits
from evalpolicy.io.sources.locations import Location

DELTA_LOG = "_delta_log"
_LOGS = {
    DELTA_LOG: "a Delta table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
}
_UNFINISHED = "_temporary"
_METADATA_BYTES = 2**20


def is_delta_table(location: Location) -> bool:
    """Whether it is a table's own folder."""
    return (location / DELTA_LOG).is_folder()


def _is_iceberg_metadata(folder: Location) -> bool:
    """Iceberg writes NAME.metadata.json for each version of a table, and snap-NAME.avro for each
    set of rows.
    """
    if not folder.is_folder():
        return False
    names = folder.visible_names()
    versions = [name for name in names if name.endswith((".metadata.json", ".metadata.json.gz"))]
    if not versions:
        return False
    if any(name.startswith("snap-") and name.endswith(".avro") for name in names):
        return True
    first_version = folder / min(versions)
    return first_version.is_file() and b'"format-version"' in first_version.read(_METADATA_BYTES)


def _table_kind(folder: Location) -> str | None:
    """What manages a folder, in words such as "a Delta table". None for a plain folder."""
    for log, kind in _LOGS.items():
        if (folder / log).is_folder():
            return kind
    if _is_iceberg_metadata(folder / "metadata"):
        return "an Iceberg table"
    return None


def _inside_a_table(folder: Location, kind: str) -> DataError:
    message = f"{folder} is {kind}, whose files can hold deleted, replaced or uncommitted rows"
    if kind == _LOGS[DELTA_LOG]:
        start = "Name the table's own folder, or"
    else:
        start = "Read it with its own engine, and"
    return DataError(
        Problem(message, f"{start} export the current rows to Parquet outside that folder.")
    )


def _unfinished(folder: Location) -> DataError:
    message = f"{folder} is still being written, or its job died: it holds {_UNFINISHED}"
    return DataError(Problem(message, "Run the job to its end."))


class ManagedFolders:
    """A guard against input that lies in such a folder.

    It looks at each folder once, however many parts it holds.
    """

    def __init__(self) -> None:
        self._not_tables: set[Location] = set()
        self._finished: set[Location] = set()
        self._commits: dict[Location, Commits] = {}

    def check_folder(self, folder: Location) -> None:
        """Check a folder and those above it, both as it is named and where its links lead."""
        for place in (folder.absolute(), folder.resolved()):
            self._refuse_tables(place)
            self._refuse_unfinished(place)

    def check_file(self, file: Location) -> None:
        """Check a file that was named, or reached by a link, apart from its folder."""
        places = [file.absolute()]
        if file.is_link():
            places.append(file.resolved())
        for place in places:
            folder = place.parent
            if folder not in self._commits:
                names = folder.visible_names()
                self.check_folder(folder)
                self._commits[folder] = Commits(folder, names)
            self._commits[folder].check_file(place.name)

    def _refuse_tables(self, folder: Location) -> None:
        while folder not in self._not_tables:
            if kind := _table_kind(folder):
                raise _inside_a_table(folder, kind)
            # A job's attempts are numbered folders in _temporary.
            if folder.name.isdigit() and folder.parent.name == _UNFINISHED:
                raise _unfinished(folder.parent.parent)
            self._not_tables.add(folder)
            folder = folder.parent

    def _refuse_unfinished(self, folder: Location) -> None:
        """A job writes to its own folder and to the partitions under it, such as site=Lyon, and
        nowhere else.
        """
        while folder not in self._finished:
            if (folder / _UNFINISHED).is_folder():
                raise _unfinished(folder)
            self._finished.add(folder)
            if "=" in folder.name:
                folder = folder.parent
