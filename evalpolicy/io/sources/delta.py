"""Delta tables. deltalake works out the rows of one version, and they are copied to a file."""

import os
from typing import Any
from urllib.parse import quote

import polars as pl

from evalpolicy.addresses import is_address
from evalpolicy.errors import DataError, Problem, import_extra
from evalpolicy.frozen import frozen
from evalpolicy.io.sources.locations import Location
from evalpolicy.io.sources.spool import Spool

_ONE_FILE_AT_A_TIME = {"datafusion.execution.target_partitions": 1}


@frozen
class TableVersion:
    """One state of a table."""

    table_id: str
    """A table that is deleted and made again counts its versions anew, under another id."""
    number: int


@frozen
class PathAtVersion:
    """The path of a table, which is to be read as it was at some version."""

    path: str
    version: TableVersion

    def __fspath__(self) -> str:
        return self.path


@frozen
class TableRead:
    """Which version of a table was read."""

    version: TableVersion
    latest: int
    """The number of the version that was current."""


def _uri(folder: Location) -> str:
    if is_address(str(folder)):
        return quote(str(folder), safe=":/=")
    return f"file://{quote(os.fsencode(str(folder.resolved())), safe=':/=')}"


def _reason(error: Exception, folder: Location) -> str:
    """An error of object storage can quote a signed URL, so only its kind is given."""
    text = str(error).strip().partition("\n")[0]
    is_about_features = type(error).__name__ == "DeltaProtocolError" or "nsupported" in text
    if "://" in text.replace("file://", "") or (is_address(str(folder)) and not is_about_features):
        return type(error).__name__
    return text


def _copy_rows(table: Any, name: str) -> Spool:
    rows = pl.scan_arrow_c_stream(table.scan(session_config=_ONE_FILE_AT_A_TIME))
    spool = Spool(name, [])
    rows.sink_parquet(spool.path, compression="lz4", statistics=False)
    return spool


def copy_table(folder: Location, wanted: TableVersion | None) -> tuple[Spool, TableRead]:
    """A Parquet file of a table's rows, in no set order.

    They are those of the `wanted` version if this table has had it, or else the current ones.
    """
    deltalake = import_extra("deltalake", "delta", f"{folder} is a Delta table, and reading it")
    fault = f"{folder} is a Delta table that cannot be read"
    remedy = (
        "Check its files, the credentials and the room in TMPDIR, "
        "or export the current rows to Parquet outside that folder."
    )
    try:
        table = deltalake.DeltaTable(_uri(folder))
        latest = table.version()
        table_id = table.metadata().id
        if wanted and wanted.table_id == table_id and wanted.number < latest:
            fault = (
                f"{folder} has moved on to version {latest}, "
                f"and version {wanted.number} can no longer be read"
            )
            remedy = "A VACUUM may have deleted its files. Give a copy of the table that has them."
            table = deltalake.DeltaTable(_uri(folder), version=wanted.number)
        read = TableRead(TableVersion(table_id, table.version()), latest)
        return _copy_rows(table, str(folder)), read
    except (DataError, MemoryError):
        raise
    except Exception as error:
        raise DataError(Problem(f"{fault}: {_reason(error, folder)}", remedy)) from None
