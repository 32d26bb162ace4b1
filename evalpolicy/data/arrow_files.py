"""Parquet and Arrow IPC files."""

from collections.abc import Iterator

import polars as pl

from evalpolicy.data.blocks import Load, Reading, leaf_names
from evalpolicy.data.columnar import table_loads
from evalpolicy.data.concatenation import end_to_end, is_several_arrow_files, is_several_parquet_files

_SAMPLE = 1000


def note_leaf_names(reading: Reading, scan: pl.LazyFrame) -> None:
    """Tell the reading which names a policy could use, those inside nested columns too."""
    plain = scan.head(_SAMPLE).select(pl.exclude(pl.Binary).drop_nulls().first()).collect()
    reading.names[:] = next((leaf_names("", row) for row in plain.iter_rows(named=True)), [])


def _scan_loads(reading: Reading, scan: pl.LazyFrame) -> Iterator[Load]:
    def read(positions: list[int], start: int, length: int) -> list[pl.Series]:
        return scan.select(pl.nth(positions)).slice(start, length).collect().get_columns()

    if not reading.wants:
        note_leaf_names(reading, scan)
    yield from table_loads(reading, scan.collect_schema().names(), scan.select(pl.len()).collect().item(), read)


def parquet_loads(reading: Reading, path: str) -> Iterator[Load]:
    if is_several_parquet_files(path):
        raise end_to_end(reading, "Parquet files")
    return _scan_loads(reading, pl.scan_parquet(path, glob=False, hive_partitioning=False))


def arrow_file_loads(reading: Reading, path: str) -> Iterator[Load]:
    if is_several_arrow_files(path):
        raise end_to_end(reading, "Arrow files")
    return _scan_loads(reading, pl.scan_ipc(path, glob=False, hive_partitioning=False))
