"""Parquet and Arrow IPC files."""

from collections.abc import Iterator

import polars as pl

from evalpolicy.data.blocks import Load, Reading, leaf_names
from evalpolicy.data.columnar import table_loads

_SAMPLE = 1000


def scan_loads(reading: Reading, scan: pl.LazyFrame) -> Iterator[Load]:
    def read(positions: list[int], start: int, length: int) -> list[pl.Series]:
        return scan.select(pl.nth(positions)).slice(start, length).collect().get_columns()

    if not reading.wants:
        plain = scan.head(_SAMPLE).select(pl.exclude(pl.Binary).drop_nulls().first()).collect()
        reading.names[:] = next((leaf_names("", row) for row in plain.iter_rows(named=True)), [])
    yield from table_loads(reading, scan.collect_schema().names(), scan.select(pl.len()).collect().item(), read)
