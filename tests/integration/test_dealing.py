"""A table gives one result however it is dealt over batches, files, formats and column types."""

import json
import random
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from support.policies import BY_AMOUNT, FIXED, SMALL_BATCHES, check_in_small_batches

import evalpolicy
from evalpolicy import DataError

POLICY = BY_AMOUNT | {
    "columns": {"id": "id"},
    "rules": [
        {"require": "recall >= 0.5", "per": column} for column in ("seen", "rate", "new", "app")
    ]
    + [{"require": "rows >= 1", "where": {"seen": "2026-01-01T00:00:00Z", "rate": [0.5, 0.00001]}}],
}
MOMENTS = [datetime(2026, 1, 1), datetime(2026, 1, 1, 9, 30, 0, 250000), datetime(2026, 1, 2)]


def random_rows(rng):
    return [
        {
            "id": f"r{number}",
            "label": number % 2,
            "score": rng.randrange(1, 100) / 100,
            "amount": rng.choice([12.0, 5000.0, 1250000.0, 1.125, 0.5]),
            "seen": MOMENTS[number % 3],
            "rate": rng.choice([0.5, 0.00001, 2.0])
            if number > 3
            else [0.5, 0.0, 0.0, 0.00001][number],
            "new": rng.random() < 0.5,
            "app": rng.choice(["4.1", "4.10", "5"]),
        }
        for number in range(40)
    ]


def as_csv(rng, rows, decimal_comma):
    def number(value, form):
        text = format(value, form)
        return text.translate(str.maketrans(".,", ",.")) if decimal_comma else text

    day = rng.choice(
        [
            str,
            datetime.isoformat,
            lambda seen: f"{seen + timedelta(hours=2):%Y-%m-%dT%H:%M:%S.%f}+02:00",
        ]
    )
    rate = rng.choice(["", "" if decimal_comma else ".18e"])
    text = ";".join(rows[0]) + "\n"
    for row in rows:
        cells = row | {
            "score": number(row["score"], ""),
            "amount": number(row["amount"], ",").removesuffix(",0"),
        }
        cells |= {"seen": day(row["seen"]), "rate": number(row["rate"], rate)}
        text += ";".join(map(str, cells.values())) + "\n"
    return text


def write_part(rng, name, rows, decimal_comma):
    kind = rng.choice(["csv", "csv", "jsonl", "json", "parquet", "arrow"])
    path = Path(f"{name}.{kind}")
    frame = pl.DataFrame(rows)
    if kind == "csv":
        path.write_text(as_csv(rng, rows, decimal_comma))
    elif kind == "jsonl":
        path.write_text(
            "".join(
                json.dumps(row, default=str) + rng.choice(["\n"] * 9 + ["\n\n"]) for row in rows
            )
        )
    elif kind == "json":
        path.write_text(json.dumps(rows, default=datetime.isoformat, indent=1))
    else:
        types = {
            "seen": pl.Datetime(rng.choice(["ms", "us", "ns"]), rng.choice([None, "Asia/Tokyo"])),
            "rate": rng.choice([pl.Float32, pl.Float64, pl.Decimal(12, 6)]),
            "amount": rng.choice([pl.Float32, pl.Float64, pl.Decimal(12, 3)]),
            "score": rng.choice([pl.Float16, pl.Float32, pl.Float64]),
            "new": rng.choice([pl.Boolean, pl.Int8, pl.String]),
            "app": rng.choice([pl.String, pl.Categorical]),
        }
        (frame.cast(types).write_parquet if kind == "parquet" else frame.cast(types).write_ipc)(
            path
        )
    return path


def figures(result):
    groups = [
        sorted((group.rows, group.numerator, group.status) for group in rule.groups)
        for rule in result.rules
    ]
    return (
        result.verdict,
        result.counts,
        result.metrics["cost"],
        [rule.value for rule in result.rules],
        groups,
    )


@pytest.mark.parametrize("seed", range(40))
def test_one_result_and_one_fingerprint_however_a_table_is_dealt(pin, seed):
    rng = random.Random(seed)
    rows = random_rows(rng)
    edges = [0, *sorted(rng.sample(range(1, len(rows)), rng.randrange(4))), len(rows)]
    decimal_comma = rng.random() < 0.5
    parts = [
        write_part(rng, n, rows[edges[n] : edges[n + 1]], decimal_comma)
        for n in range(len(edges) - 1)
    ]
    result = evalpolicy.check(POLICY, parts, limits=SMALL_BATCHES)
    assert figures(result) == figures(evalpolicy.check(POLICY, pl.DataFrame(rows)))
    errors = [row for row in rows if row["label"] != (row["score"] >= 0.5)]
    assert result.metrics["cost"] == sum(row["amount"] if row["label"] else 1 for row in errors)
    assert [group.name for group in result.rules[0].groups] == [
        "2026-01-01",
        "2026-01-01 09:30:00.25",
        "2026-01-02",
    ]
    # A check refuses rows whose fingerprint is not the pinned one.
    pinned = POLICY | pin(POLICY, *parts)
    for data in (parts, pl.DataFrame(rows)):
        assert figures(evalpolicy.check(pinned, data, limits=SMALL_BATCHES)) == figures(result)


def test_a_join_keeps_the_rows_of_every_batch():
    frame = pl.DataFrame(random_rows(random.Random(0)))
    joined = evalpolicy.check(
        POLICY,
        frame.select("id", "score"),
        labels=frame.drop("score").reverse(),
        limits=SMALL_BATCHES,
    )
    assert joined.metrics["rows"] == 40
    assert figures(joined) == figures(evalpolicy.check(POLICY, frame))


def test_a_totals_row_is_seen_wherever_a_batch_ends(write):
    text = "site,label,score\n" + "Lyon,1,0.9\nLyon,0,0.1\n" * 40 + "Total,1,40\n" + "\n" * 900
    policy = FIXED | {"rules": ["recall > 0"]}
    with pytest.raises(DataError, match=r"line 82 .* totals row"):
        check_in_small_batches(policy, write("d.csv", text))
    assert (
        check_in_small_batches(policy, write("d.csv", text.replace("Lyon", "Total", 1))).metrics[
            "rows"
        ]
        == 81
    )
