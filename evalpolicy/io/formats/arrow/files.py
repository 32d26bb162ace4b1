"""Parquet and Arrow IPC files."""

from collections.abc import Iterator

import polars as pl

from evalpolicy.io.formats.arrow.concatenation import end_to_end, is_several_arrow_files, is_several_parquet_files
from evalpolicy.io.formats.columnar import table_batches
from evalpolicy.io.nested import leaf_names
from evalpolicy.io.raw import ReadBatch
from evalpolicy.io.reading import FileReading

_SAMPLE = 1000


def note_leaf_names(reading: FileReading, scan: pl.LazyFrame) -> None:
    """Tell the reading which names a policy could use, those inside nested columns too."""
    plain = scan.head(_SAMPLE).select(pl.exclude(pl.Binary).drop_nulls().first()).collect()
    reading.names[:] = next((leaf_names("", row) for row in plain.iter_rows(named=True)), [])


def _scan_batches(reading: FileReading, scan: pl.LazyFrame) -> Iterator[ReadBatch]:
    def read(positions: list[int], start: int, length: int) -> list[pl.Series]:
        return scan.select(pl.nth(positions)).slice(start, length).collect().get_columns()

    if not reading.specs:
        note_leaf_names(reading, scan)
    yield from table_batches(reading, scan.collect_schema().names(), scan.select(pl.len()).collect().item(), read)


def parquet_batches(reading: FileReading, path: str) -> Iterator[ReadBatch]:
    if is_several_parquet_files(path):
        raise end_to_end(reading, "Parquet files")
    return _scan_batches(reading, pl.scan_parquet(path, glob=False, hive_partitioning=False))


def arrow_file_batches(reading: FileReading, path: str) -> Iterator[ReadBatch]:
    if is_several_arrow_files(path):
        raise end_to_end(reading, "Arrow files")
    return _scan_batches(reading, pl.scan_ipc(path, glob=False, hive_partitioning=False))
