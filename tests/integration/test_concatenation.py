"""Files end to end are refused, and sound files from any writer are not."""

import gzip
import io
import sys

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.formats import FILES, POLICY, counts, same_as_frame, saved, table

import evalpolicy
from evalpolicy import DataError
from evalpolicy.io.sources.decompressors import zstd
from evalpolicy.limits import Limits


def parquet(**options):
    return lambda frame: saved(lambda file: pq.write_table(frame.to_arrow(), file, **options))


def ipc(new, rows=None, **options):
    def write_table(file, arrow):
        with new(file, arrow.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(arrow, max_chunksize=rows)

    return lambda frame: saved(write_table, arrow=frame.to_arrow())


WRITERS = {
    "Polars Parquet": FILES["t.parquet"],
    "Polars Arrow": FILES["t.arrow"],
    "Polars stream": FILES["t.arrows"],
    "Parquet": parquet(),
    "plain Parquet": parquet(
        compression="none", use_dictionary=False, write_statistics=False, store_schema=False
    ),
    "indexed Parquet": parquet(
        compression="none",
        row_group_size=20,
        write_page_index=True,
        write_page_checksum=True,
        data_page_version="2.0",
        bloom_filter_options={"score": {"ndv": 1000}},
    ),
    "Arrow": ipc(pa.ipc.new_file, rows=7),
    "stream": ipc(pa.ipc.new_stream, rows=7, compression="zstd"),
}


@pytest.mark.parametrize("writer", [*WRITERS.values(), FILES["t.xlsx"]], ids=[*WRITERS, "xlsx"])
@pytest.mark.parametrize("heights", [(60, 60), (60, 3), (3, 60), (60, 0), (0, 60), (9, 9, 9)])
def test_files_end_to_end_are_refused(write, writer, heights):
    data = b"".join(writer(table(seed).head(height)) for seed, height in enumerate(heights))
    with pytest.raises(DataError, match=r"several .* end to end"):
        evalpolicy.check(POLICY, write("t", data))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstd.compress])
def test_also_compressed_and_on_standard_input(monkeypatch, name, compress):
    whole = compress(WRITERS[name](table()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(whole)))
    same_as_frame("-")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(whole + whole)))
    with pytest.raises(DataError, match="end to end"):
        evalpolicy.check(POLICY, "-")


@pytest.mark.parametrize("name", WRITERS)
def test_a_write_that_was_cut_off_and_then_appended_is_refused(write, name):
    whole = WRITERS[name](table())
    with pytest.raises(DataError, match="end to end"):
        evalpolicy.check(POLICY, write("t", whole[:-8] + whole))


@pytest.mark.parametrize("name", ["Polars Parquet", "plain Parquet", "Polars Arrow"])
def test_files_of_megabytes(write, name):
    frame = pl.DataFrame(
        {"label": np.arange(300_000) % 2, "score": np.random.default_rng(0).random(300_000)}
    )
    whole = WRITERS[name](frame)
    assert sum(counts(write("t", whole))) == 300_000
    with pytest.raises(DataError, match="end to end"):
        counts(write("t", whole + whole))


@pytest.mark.parametrize("name", WRITERS)
def test_cells_that_look_like_the_start_of_a_file_are_only_cells(write, name):
    files = WRITERS[name](table()) * 2
    same_as_frame(
        write(
            "t", WRITERS[name](table().select(pl.lit("PAR1").alias("x"), pl.all(), y=pl.lit(files)))
        )
    )


@pytest.mark.parametrize("run_bytes", [1, 2000])
def test_a_stream_whose_dictionaries_are_replaced_is_read_in_runs(write, run_bytes):
    limits = Limits(arrow_stream_bytes=run_bytes, batch_rows=11)
    same_as_frame(write("plain.arrows", WRITERS["stream"](table())), limits=limits)
    parts = [pa.Table.from_pylist(part.to_dicts()) for part in table().iter_slices(4)]
    parts = [part.set_column(1, "label", part["label"].dictionary_encode()) for part in parts]
    with pa.ipc.new_stream("t.arrows", parts[0].schema) as stream:
        for part in parts:
            stream.write(part)
    same_as_frame("t.arrows", limits=limits)
