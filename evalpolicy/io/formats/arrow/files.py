"""Parquet and Arrow IPC files."""

from collections.abc import Iterator

import polars as pl

from evalpolicy.io.formats.arrow.concatenation import (
    end_to_end,
    is_several_arrow_files,
    is_several_parquet_files,
)
from evalpolicy.io.formats.columnar import Header, table_batches
from evalpolicy.io.formats.format import PlainFile
from evalpolicy.io.nested import leaf_names
from evalpolicy.io.raw import ReadBatch
from evalpolicy.io.reading import FileReading

_SAMPLE_ROWS = 1000


def note_leaf_names(reading: FileReading, scan: pl.LazyFrame) -> None:
    """Tell the reading which names a policy could use, those inside nested columns too."""
    first_values = (
        scan.head(_SAMPLE_ROWS).select(pl.exclude(pl.Binary).drop_nulls().first()).collect()
    )
    record = next(first_values.iter_rows(named=True), {})
    reading.names[:] = leaf_names("", record)


def _scan_batches(reading: FileReading, scan: pl.LazyFrame) -> Iterator[ReadBatch]:
    def read(positions: list[int], rows: range) -> list[pl.Series]:
        return scan.select(pl.nth(positions)).slice(rows.start, len(rows)).collect().get_columns()

    if not reading.specs:
        note_leaf_names(reading, scan)
    header = Header(scan.collect_schema().names(), reading.specs)
    height = scan.select(pl.len()).collect().item()
    yield from table_batches(reading, header, height=height, read=read)


def parquet_batches(reading: FileReading, file: PlainFile) -> Iterator[ReadBatch]:
    """The batches of a Parquet file."""
    if is_several_parquet_files(file.path):
        raise end_to_end(reading, "Parquet files")
    return _scan_batches(reading, pl.scan_parquet(file.path, glob=False, hive_partitioning=False))


def arrow_file_batches(reading: FileReading, file: PlainFile) -> Iterator[ReadBatch]:
    """The batches of an Arrow IPC file, which Feather files are too."""
    if is_several_arrow_files(file.path):
        raise end_to_end(reading, "Arrow files")
    return _scan_batches(reading, pl.scan_ipc(file.path, glob=False, hive_partitioning=False))
