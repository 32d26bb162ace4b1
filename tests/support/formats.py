"""One table, its bytes in every format, and the result that each must give."""

import gzip
import io
import json
import random

import polars as pl
import pytest
import xlsxwriter

import evalpolicy
from evalpolicy.io.sources.decompressors import zstd
from evalpolicy.limits import DEFAULT_LIMITS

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
    "semicolon.csv": lambda t: saved(
        t.write_csv, separator=";", decimal_comma=True, include_bom=True
    ),
    "quoted.csv": lambda t: saved(t.write_csv, quote_style="always", line_terminator="\r\n"),
    "t.parquet": lambda t: saved(t.write_parquet),
    "narrow.parquet": lambda t: saved(
        t.cast({"score": pl.Float32, "label": pl.Categorical}).write_parquet
    ),
    "bytes.parquet": lambda t: saved(
        t.cast({"label": pl.Binary, "amount": pl.Decimal(10, 2)}).write_parquet
    ),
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


def same_as_frame(data, seed=0, *, limits=DEFAULT_LIMITS):
    """Assert that some data gives the result that `table(seed)` gives in memory."""
    got = evalpolicy.check(POLICY, data, limits=limits).to_dict()
    wanted = evalpolicy.check(POLICY, table(seed)).to_dict()
    assert got["metrics"] == {
        name: value and pytest.approx(value, rel=1e-12) for name, value in wanted["metrics"].items()
    }
    assert all(got[key] == wanted[key] for key in ("verdict", "counts", "rules"))
    # Beside a 32-bit score, the printed threshold may need one more digit.
    assert got["threshold"] == wanted["threshold"] | {
        "value": pytest.approx(wanted["threshold"]["value"], abs=0.009)
    }
