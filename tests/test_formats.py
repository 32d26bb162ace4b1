"""One table gives one result in every format, and damaged files give DataError."""

import gzip
import io
import json
import random
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import evalpolicy
from evalpolicy import DataError
from evalpolicy.io.sources.file import zstd
from evalpolicy.limits import DEFAULT_LIMITS, Limits

FIXED = {"positive_class": "1", "threshold": 0.7, "rules": ["recall >= 0.5"]}
POLICY = {
    "positive_class": "fraud",
    "columns": {"id": "id"},
    "costs": {"false_negative": {"column": "amount"}, "false_positive": 300},
    "rules": ["roc_auc >= 0.6", {"require": "recall >= 0.5", "per": "site"}],
}


def table(seed=0):
    rng = random.Random(seed)
    return pl.DataFrame(
        {
            "id": f"{row:03}",
            "label": "légit" if row % 3 else "fraud",
            "score": round(rng.random() * 0.7 + (0 if row % 3 else 0.3), 2),
            "site": rng.choice(["Zürich", "New York, NY", "NA", None]),
            "amount": rng.randrange(8000) / 4,
        }
        for row in range(60)
    )


def saved(writer, **options):
    buffer = io.BytesIO()
    writer(buffer, **options)
    return buffer.getvalue()


def workbook(sheets, hidden=()):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            sheet.hide() if name in hidden else sheet.activate()
    return buffer.getvalue()


def counts(data, *, limits=DEFAULT_LIMITS, **keys):
    """The tp, fp, fn and tn of some data, under FIXED with more keys."""
    found = evalpolicy.check(FIXED | keys, data, limits=limits).to_dict()["counts"]
    return tuple(found[cell] for cell in ("tp", "fp", "fn", "tn"))


FILES = {
    "t.csv": lambda t: saved(t.write_csv),
    "t.tsv": lambda t: saved(t.write_csv, separator="\t"),
    "semicolon.csv": lambda t: saved(t.write_csv, separator=";", decimal_comma=True, include_bom=True),
    "quoted.csv": lambda t: saved(t.write_csv, quote_style="always", line_terminator="\r\n"),
    "t.parquet": lambda t: saved(t.write_parquet),
    "narrow.parquet": lambda t: saved(t.cast({"score": pl.Float32, "label": pl.Categorical}).write_parquet),
    "bytes.parquet": lambda t: saved(t.cast({"label": pl.Binary, "amount": pl.Decimal(10, 2)}).write_parquet),
    "t.jsonl": lambda t: saved(t.write_ndjson),
    "no-nulls.jsonl": lambda t: saved(t.fill_null("").write_ndjson),
    "t.json": lambda t: json.dumps(t.to_dicts(), indent=2).encode(),
    "t.arrow": lambda t: saved(t.write_ipc),
    "t.arrows": lambda t: saved(t.write_ipc_stream),
    "t.xlsx": lambda t: saved(t.write_excel),
    "t.csv.gz": lambda t: gzip.compress(saved(t.write_csv), mtime=0),
    "t.jsonl.zst": lambda t: zstd.compress(saved(t.write_ndjson)),
    "t.parquet.gz": lambda t: gzip.compress(saved(t.write_parquet), mtime=0),
}
FRAMES = {
    "lazy": lambda t: t.lazy(),
    "pandas": lambda t: t.to_pandas(),
    "object": lambda t: t.to_pandas().astype(object),
    "category": lambda t: t.to_pandas().astype("category"),
    "nullable": lambda t: t.to_pandas().convert_dtypes(),
    "arrow dtypes": lambda t: t.to_pandas(use_pyarrow_extension_array=True),
    "arrow": lambda t: t.to_arrow(),
    "lists": lambda t: t.to_dict(as_series=False),
    "arrays": lambda t: {column.name: column.to_numpy() for column in t},
}


def same_as_frame(data, seed=0, *, limits=DEFAULT_LIMITS):
    """Assert that some data gives the result that `table(seed)` gives in memory."""
    got = evalpolicy.check(POLICY, data, limits=limits).to_dict()
    wanted = evalpolicy.check(POLICY, table(seed)).to_dict()
    assert got.pop("metrics") == pytest.approx(wanted["metrics"], rel=1e-12)
    assert all(got[key] == wanted[key] for key in ("verdict", "counts", "rules"))
    # Beside a 32-bit score, the printed threshold may need one more digit.
    assert got["threshold"] == wanted["threshold"] | {"value": pytest.approx(wanted["threshold"]["value"], abs=0.009)}


def test_the_frame_that_formats_are_compared_with_gets_the_cheapest_cost():
    rows = table().to_dicts()
    costs = [
        sum(r["amount"] * (r["score"] < at) if r["label"] == "fraud" else 300 * (r["score"] >= at) for r in rows)
        for at in table()["score"]
    ]
    assert evalpolicy.check(POLICY, table()).metrics["cost"] == min(costs)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("seed", range(3))
def test_every_file_format(write, name, seed):
    same_as_frame(write(name, FILES[name](table(seed))), seed)


@pytest.mark.parametrize("name", FILES)
def test_standard_input(monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[name](table()))))
    same_as_frame("-")


@pytest.mark.parametrize("name", FRAMES)
def test_every_frame(name):
    same_as_frame(FRAMES[name](table()))


def test_several_files_of_different_formats(write):
    names = ["t.csv", "narrow.parquet", "t.jsonl", "t.xlsx"]
    same_as_frame([write(name, FILES[name](table().slice(15 * n, 15))) for n, name in enumerate(names)])


def test_small_batches(write):
    same_as_frame(write("t.parquet", FILES["t.parquet"](table())), limits=Limits(batch_rows=7))


@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "t.jsonl"])
def test_a_hive_folder(write, name):
    for (site,), part in table().partition_by("site", as_dict=True, include_key=False).items():
        write(f"out/site={(site or '__HIVE_DEFAULT_PARTITION__').replace(',', '%2C')}/{name}", FILES[name](part))
    for other in ("_SUCCESS", ".part.crc", "part.crc"):
        write(f"out/{other}", "junk")
    write("out/part-empty", "")
    same_as_frame("out")


def test_no_part_of_a_folder_goes_missing_silently(write):
    write("out/a.csv", "label,score\n1,0.9\n0,0.1\n")
    write("out/_b.csv", "label,score\n1,0.2\n")
    assert counts("out") == counts(["out/a.csv", "out/_b.csv"])
    write("out/c.csv", "")
    with pytest.raises(DataError, match=r"c\.csv: the file is empty"):
        counts("out")
    write("out/_temporary/0/d.csv", "")
    with pytest.raises(DataError, match="still being written"):
        counts("out")


def test_folders_and_lists_that_would_count_wrong_rows(write):
    write("delta/_delta_log/0.json", "{}")
    write("empty/_SUCCESS", "")
    write("t.csv", "label,score\n1,0.9\n")
    for data, words in [("delta", "Delta table"), ("empty", "no rows"), (["t.csv", "./t.csv"], "given twice")]:
        with pytest.raises(DataError, match=words):
            counts(data)


def test_a_32_bit_score_is_its_shortest_decimal(write):
    narrow = pl.DataFrame({"label": [1, 0], "score": pl.Series([0.7, 0.1], dtype=pl.Float32)})
    assert float(np.float32(0.7)) < 0.7
    assert counts(narrow) == counts(write("a.parquet", saved(narrow.write_parquet))) == (1, 0, 0, 1)
    assert counts(narrow.to_pandas().astype({"score": "Float32"})) == (1, 0, 0, 1)
    assert counts(["a.parquet", write("b.csv", "label,score\n1,0.7\n0,0.69999999\n")]) == (2, 0, 0, 2)
    assert counts(narrow, threshold=0.70000001) == (0, 0, 1, 1)


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl", "t.json"])
def test_nested_scores(write, name):
    nested = pl.DataFrame({"label": [1, 0], "out": [{"Fraud": 0.9}, {"Fraud": 0.1}], "p": [[0.2, 0.8], [0.1, 0.9]]})
    write(name, FILES[name](nested))
    assert counts(name, columns={"score": "out.fraud"}) == (1, 0, 0, 1)
    assert counts(name, columns={"score": "p[1]"}) == (1, 1, 0, 0)
    with pytest.raises(DataError, match=r"several values a row(?s:.*)p\[1\]"):
        counts(name, columns={"score": "p"})
    with pytest.raises(DataError, match=r"p\[2\]"):
        counts(name, columns={"score": "p[2]"})
    write(name, FILES[name](nested.with_columns(pl.lit(0.0).alias("p[1]"))))
    assert counts(name, columns={"score": "p[1]"}) == (0, 0, 1, 1)


PROBA = np.array([[0.1, 0.9], [0.8, 0.2]])


@pytest.mark.parametrize("score", [PROBA, PROBA.tolist(), list(PROBA), pd.DataFrame(PROBA)])
def test_predict_proba_is_told_which_column_to_pass(score):
    with pytest.raises(DataError, match=r"\[:, 1\]"):
        counts({"label": [1, 0], "score": score})


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (PROBA, r"\[:, 1\]"),
        ({"label": [1, 0], "score": [0.9]}, "differ in length"),
        ({"label": [1, 0], "score": 0.9}, "a list or an array"),
        ({"label": [1, 0], "score": np.ma.array([0.9, 0.1], mask=[0, 1])}, "score: row 2"),
        ({"label": [1, 0], "score": [0.9, float("nan")]}, "score: row 2"),
        ({"label": [1.0, float("nan")], "score": [0.9, 0.1]}, "missing label: row 2"),
        ({"label": [b"\xff", b"1"], "score": [0.9, 0.1]}, "not text"),
        ({"label": [], "score": []}, "no rows"),
        ({"label": [1, 0.9, 0], "score": [1, 1, 1]}, "'0.9'"),
        (pd.DataFrame([[1, 0.9, 0.1]], columns=["label", "score", "score"]), "two columns"),
        (pl.LazyFrame({"label": [1]}).select("absent"), "the query fails"),
    ],
)
def test_frames_that_are_refused(data, words):
    with pytest.raises(DataError, match=words):
        counts(data)


def test_lists_keep_their_fractions_and_a_single_column_is_a_column():
    assert counts({"label": [False, True], "score": [0, 0.9]}) == (1, 0, 0, 1)
    assert counts({"label": np.array([1, 0]), "score": PROBA[:, 1:]}) == (1, 0, 0, 1)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.jsonl", "t.arrow"])
def test_names_are_never_patterns(write, name):
    def rows(score):
        return FILES[name](pl.DataFrame({"*": [1, 0], "^x$": [score, 0.1], "x": [0.0, 1.0]}))

    write(f"p1{name}", rows(0.2))
    assert counts(write(f"p[1]{name}", rows(0.9)), columns={"label": "*", "score": "^x$"}) == (1, 0, 0, 1)


def test_a_json_key_first_seen_late_is_read(write):
    write("t.jsonl", '{"score": 0.1}\n' * 150 + '{"score": 0.9, "Label": 1}\n')
    assert counts("t.jsonl", unlabelled="negative") == (1, 0, 0, 150)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"label": 0, "score": 0.9, "score": 0.1}', "two columns are named 'score'"),
        ('{"label": 0, "score": 0.', "no valid JSON object: line 2"),
        ('{"label": 0, "score": NaN}', "score: line 2"),
        ('{"label": 0}', "score: line 2"),
        ('{"label": [1], "score": 0.1}', "several values"),
        ('{"label": {"a": 1}, "score": 0.1}', "several values"),
        ("null", "no valid JSON object: line 2"),
    ],
)
def test_json_lines_that_are_refused(write, line, words):
    with pytest.raises(DataError, match=words):
        counts(write("t.jsonl", '{"label": 1, "score": 0.9}\n' + line), other_labels="negative")


def test_a_workbook_keeps_every_digit_and_late_text_and_skips_hidden_sheets(write):
    rows = [["Report"], [], ["label", "score"], *[[0, 0.69999999999]] * 1100, [True, "95%"]]
    sheets = {"old": [["label", "score"], [1, 0.1]], "notes": [["About"]], "new": rows}
    assert counts(write("t.xlsx", workbook(sheets, hidden=["old"]))) == (1, 0, 0, 1100)
    with pytest.raises(DataError, match="'old' and 'new' all hold"):
        counts(write("t.xlsx", workbook(sheets)))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([["label", "score"], [1, 0.9], [], [0, "high"]], r"row 4 \('high'\)"),
        ([["label", "score"], [1, 0.9], ["Total", 0.9]], "row 3 .* totals row"),
        ([[1, 0.1], ["label", "score"], [1, 0.9], [0, 0.1]], "row 1 looks like a prediction"),
    ],
)
def test_workbooks_that_are_refused(write, rows, words):
    with pytest.raises(DataError, match=words):
        counts(write("t.xlsx", workbook({"a": rows})))


def test_a_cell_merged_down_a_column_counts_in_each_row(write):
    frame = pd.DataFrame({"label": [1, 1, 0], "id": [1, 2, 3], "score": [0.9, 0.1, 0.1]}).set_index(["label", "id"])
    assert counts(write("t.xlsx", saved(frame.to_excel, engine="xlsxwriter"))) == (1, 0, 1, 1)


def test_json_lines_that_start_with_a_comment_are_not_taken_for_csv(write):
    with pytest.raises(DataError, match="no valid JSON object: line 1"):
        counts(write("t.jsonl", '// scores\n{"label": 1, "score": 0.9}\n'))


def test_the_missing_xlsx_extra_is_named(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(DataError, match=r"pip install .*\[xlsx\]"):
        counts(write("t.xlsx", FILES["t.xlsx"](table())))


@pytest.mark.parametrize("name", ["t.csv.gz", "t.jsonl.zst", "t.parquet", "t.arrow", "t.arrows", "t.xlsx", "t.json"])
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
