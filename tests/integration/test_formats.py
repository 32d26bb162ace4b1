"""One table gives one result in every format."""

import io
import sys

import numpy as np
import polars as pl
import pytest
from support.formats import FILES, counts, same_as_frame, saved, table

from evalpolicy import DataError
from evalpolicy.limits import Limits


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("seed", range(3))
def test_every_file_format(write, name, seed):
    same_as_frame(write(name, FILES[name](table(seed))), seed)


@pytest.mark.parametrize("name", FILES)
def test_standard_input(monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[name](table()))))
    same_as_frame("-")


def test_several_files_of_different_formats(write):
    names = ["t.csv", "narrow.parquet", "t.jsonl", "t.xlsx"]
    same_as_frame(
        [write(name, FILES[name](table().slice(15 * n, 15))) for n, name in enumerate(names)]
    )


def test_small_batches(write):
    same_as_frame(write("t.parquet", FILES["t.parquet"](table())), limits=Limits(batch_rows=7))


def test_a_32_bit_score_is_its_shortest_decimal(write):
    narrow = pl.DataFrame({"label": [1, 0], "score": pl.Series([0.7, 0.1], dtype=pl.Float32)})
    assert float(np.float32(0.7)) < 0.7
    assert counts(narrow) == counts(write("a.parquet", saved(narrow.write_parquet))) == (1, 0, 0, 1)
    assert counts(narrow.to_pandas().astype({"score": "Float32"})) == (1, 0, 0, 1)
    assert counts(["a.parquet", write("b.csv", "label,score\n1,0.7\n0,0.69999999\n")]) == (
        2,
        0,
        0,
        2,
    )
    assert counts(narrow, threshold=0.70000001) == (0, 0, 1, 1)


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl", "t.json"])
def test_nested_scores(write, name):
    nested = pl.DataFrame(
        {"label": [1, 0], "out": [{"Fraud": 0.9}, {"Fraud": 0.1}], "p": [[0.2, 0.8], [0.1, 0.9]]}
    )
    write(name, FILES[name](nested))
    assert counts(name, columns={"score": "out.fraud"}) == (1, 0, 0, 1)
    assert counts(name, columns={"score": "p[1]"}) == (1, 1, 0, 0)
    with pytest.raises(DataError, match=r"several values a row(?s:.*)p\[1\]"):
        counts(name, columns={"score": "p"})
    with pytest.raises(DataError, match=r"p\[2\]"):
        counts(name, columns={"score": "p[2]"})
    write(name, FILES[name](nested.with_columns(pl.lit(0.0).alias("p[1]"))))
    assert counts(name, columns={"score": "p[1]"}) == (0, 0, 1, 1)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.jsonl", "t.arrow"])
def test_names_are_never_patterns(write, name):
    def rows(score):
        return FILES[name](pl.DataFrame({"*": [1, 0], "^x$": [score, 0.1], "x": [0.0, 1.0]}))

    write(f"p1{name}", rows(0.2))
    assert counts(write(f"p[1]{name}", rows(0.9)), columns={"label": "*", "score": "^x$"}) == (
        1,
        0,
        0,
        1,
    )
