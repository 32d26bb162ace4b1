"""A file that is cut off or damaged gives its rows or a DataError."""

import io
import random
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pytest
from support.formats import FILES, POLICY, counts, table

import evalpolicy
from evalpolicy import DataError


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_workbook_gives_its_rows_or_a_data_error(write, seed):
    rng = random.Random(seed)
    whole = FILES["t.xlsx"](table())
    for _ in range(25):
        data = bytearray(whole)
        data[rng.randrange(len(data))] = rng.randrange(256)
        with suppress(DataError):
            assert evalpolicy.check(POLICY, write("t.xlsx", bytes(data))).metrics["rows"] == 60


@pytest.mark.parametrize(
    "name", ["t.csv.gz", "t.jsonl.zst", "t.parquet", "t.arrow", "t.arrows", "t.xlsx", "t.json"]
)
def test_a_cut_off_file_is_refused(write, name):
    whole = FILES[name](table())
    for length in (0, 3, 20, len(whole) // 2, len(whole) - 1):
        with pytest.raises(DataError, match=name):
            evalpolicy.check(POLICY, write(name, whole[:length]))


def test_an_arrow_stream_cut_between_batches_is_refused(write):
    batch, sink = pa.record_batch({"label": [1, 0], "score": [0.9, 0.1]}), io.BytesIO()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write(batch)
        write("cut.arrows", sink.getvalue())
        stream.write(batch)
    assert counts(write("whole.arrows", sink.getvalue())) == (2, 0, 0, 2)
    with pytest.raises(DataError, match="cut off"):
        counts("cut.arrows")


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.jsonl", "t.json", "t.jsonl.zst"])
def test_damaged_bytes_give_a_result_or_a_data_error(write, name):
    rng, whole = random.Random(0), FILES[name](table())
    for _ in range(25):
        data = bytearray(whole)
        data[rng.randrange(len(data))] = rng.choice(b'",\n\0\xff{ 9')
        with suppress(DataError):
            assert evalpolicy.check(POLICY, Path(write(name, bytes(data)))).metrics["rows"] == 60
