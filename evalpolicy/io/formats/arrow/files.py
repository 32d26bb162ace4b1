"""Parquet and Arrow IPC files."""

from collections.abc import Iterator

import polars as pl

from evalpolicy.io.formats.arrow.concatenation import (
    is_several_arrow_files,
    is_several_parquet_files,
)
from evalpolicy.io.formats.arrow.undecodable import (
    is_undecodable,
    pyarrow_can_read,
    read_wide_decimals,
    undecodable_error,
)
from evalpolicy.io.formats.columnar import Header, table_batches
from evalpolicy.io.formats.format import PlainFile
from evalpolicy.io.formats.unread import end_to_end
from evalpolicy.io.raw import ReadBatch
from evalpolicy.io.reading import FileReading


def _scan_batches(
    reading: FileReading, scan: pl.LazyFrame, *, parquet_path: str | None = None
) -> Iterator[ReadBatch]:
    schema = scan.collect_schema()
    header = Header(schema.names(), reading.specs)
    dtypes = schema.dtypes()
    undecodable = {position for position, dtype in enumerate(dtypes) if is_undecodable(dtype)}
    by_pyarrow = {at for at in undecodable if parquet_path and pyarrow_can_read(dtypes[at])}
    for position in header.wanted_positions(reading):
        if position in undecodable and position not in by_pyarrow:
            raise undecodable_error(
                reading, header.names[position], dtypes[position], is_parquet=bool(parquet_path)
            )

    def read_undecodable(position: int, rows: range) -> pl.Series:
        if parquet_path and position in by_pyarrow:
            return read_wide_decimals(parquet_path, header.names[position], rows)
        return pl.repeat(None, len(rows), eager=True)

    def read(positions: list[int], rows: range) -> list[pl.Series]:
        plain = [position for position in positions if position not in undecodable]
        frame = scan.select(pl.nth(plain)).slice(rows.start, len(rows)).collect()
        columns = dict(zip(plain, frame.get_columns(), strict=True))
        for position in undecodable.intersection(positions):
            columns[position] = read_undecodable(position, rows)
        return [columns[position] for position in positions]

    height = scan.select(pl.len()).collect().item()
    yield from table_batches(reading, header, height=height, read=read)


def parquet_batches(reading: FileReading, file: PlainFile) -> Iterator[ReadBatch]:
    """The batches of a Parquet file."""
    if is_several_parquet_files(file.path):
        raise end_to_end(reading, "Parquet files")
    scan = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
    return _scan_batches(reading, scan, parquet_path=file.path)


def arrow_file_batches(reading: FileReading, file: PlainFile) -> Iterator[ReadBatch]:
    """The batches of an Arrow IPC file, which Feather files are too."""
    if is_several_arrow_files(file.path):
        raise end_to_end(reading, "Arrow files")
    return _scan_batches(reading, pl.scan_ipc(file.path, glob=False, hive_partitioning=False))
