"""Filters on dates, against `datetime` and pandas, on files as libraries and people write them."""

import operator
import random
from datetime import UTC, date, datetime, timedelta, timezone

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from support.policies import FIXED, RECALL

import evalpolicy
from evalpolicy.api.authoring import fingerprint
from evalpolicy.io.dates.moments import read_dates
from evalpolicy.io.dates.order import order_evidence
from evalpolicy.io.dates.style import DateStyle, UnclearOrder
from evalpolicy.limits import Limits

SMALL = Limits(batch_rows=7, chunk_bytes=256)
COMPARE = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}


def settled_dates(cells):
    """None where the run would stop."""
    try:
        orders = {shown.spelling: shown.order() for shown in order_evidence(cells)}
    except UnclearOrder:
        return None
    moments = read_dates(cells, DateStyle(orders=orders))
    return None if moments.has_nulls() else moments


def some_moments(seed, unit=timedelta(minutes=1), count=60):
    generator = random.Random(seed)
    steps = timedelta(days=120) // unit
    return [datetime(2025, 11, 20) + unit * generator.randrange(steps) for _ in range(count)]


def frame_of(seen):
    count = len(seen)
    return {
        "id": range(count),
        "label": [1, 0] * (count // 2),
        "score": [0.9] * count,
        "seen": seen,
    }


def is_within(moment, limits):
    return all(
        COMPARE[name](moment if isinstance(limit, datetime) else moment.date(), limit)
        for name, limit in limits.items()
    )


def assert_counts(data, moments, **settings):
    """Limits at the very moments of some rows, and at their days, so that an error of a
    microsecond shows.
    """
    tests = [
        {name: limit}
        for moment in sorted(moments)[2:-2:9]
        for limit in (moment, moment.date())
        for name in COMPARE
    ]
    tests = [limits for limits in tests if any(is_within(moment, limits) for moment in moments)]
    rules = [
        {"id": f"r{number}", "require": "rows >= 1", "where": {"seen": limits}}
        for number, limits in enumerate(tests)
    ]
    expected = [sum(is_within(moment, limits) for moment in moments) for limits in tests]
    for limits in (Limits(), SMALL):
        result = evalpolicy.check(FIXED | settings | {"rules": rules}, data, limits=limits)
        assert [rule.value for rule in result.rules[: len(rules)]] == expected


def shifted(moment, hours):
    return moment.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=hours)))


def in_12_hours(moment):
    return f"{moment.hour % 12 or 12}:{moment:%M:%S %p}"


TIMES = {
    "iso": lambda m: m.isoformat(),
    "iso minutes": lambda m: f"{m:%Y-%m-%d %H:%M}",
    "spark": lambda m: f"{m:%Y-%m-%dT%H:%M:%S}.000Z",
    "offset": lambda m: shifted(m, 5.5).isoformat(),
    "postgres": lambda m: f"{shifted(m, -8):%Y-%m-%d %H:%M:%S}-08",
    "bigquery": lambda m: f"{m} UTC",
    "java": lambda m: f"{shifted(m, 1).isoformat()}[Europe/Paris]",
    "compact": lambda m: f"{shifted(m, -3):%Y%m%dT%H%M%S%z}",
    "14 digits": lambda m: f"{m:%Y%m%d%H%M%S}",
    "excel us": lambda m: f"{m.month}/{m.day}/{m.year} {m.hour}:{m:%M}",
    "excel us short": lambda m: f"{m.month}/{m.day}/{m:%y} {in_12_hours(m)}",
    "excel uk": lambda m: f"{m:%d/%m/%Y %H:%M}",
    "excel de": lambda m: f"{m:%d.%m.%Y %H:%M:%S}",
    "excel nl": lambda m: f"{m.day}-{m.month}-{m.year} {m:%H:%M}",
    "excel jp": lambda m: f"{m.year}/{m.month}/{m.day} {m.hour}:{m:%M}",
    "javascript": lambda m: f"{m.month}/{m.day}/{m.year}, {in_12_hours(m)}".replace(
        " P", "\u202fP"
    ),
    "http": lambda m: f"{m:%a, %d %b %Y %H:%M:%S} GMT",
    "mail": lambda m: f"{shifted(m, -5):%a, %d %b %Y %H:%M:%S %z}",
    "ctime": lambda m: m.ctime(),
    "sas": lambda m: f"{m:%d%b%Y:%H:%M:%S}".upper(),
    "prose": lambda m: f"{m:%A, %B} {m.day}, {m.year} at {in_12_hours(m).lower()}",
    "padded": lambda m: f" {m} ",
}
DAYS = {
    "iso": lambda m: f"{m:%Y-%m-%d}",
    "compact": lambda m: f"{m:%Y%m%d}",
    "excel de": lambda m: f"{m:%d.%m.%Y}",
    "excel uk short": lambda m: f"{m:%d/%m/%y}",
    "year first short": lambda m: f"{m:%y/%m/%d}",
    "excel named": lambda m: f"{m.day}-{m:%b-%y}",
    "named year first": lambda m: f"{m:%y-%b-%d}",
    "month named": lambda m: f"{m:%b} {m.day}, {m.year}",
    "ordinal": lambda m: f"{m.day}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(m.day % 10, 'th') } {m:%B %Y}",
    "korean": lambda m: f"{m.year}. {m.month}. {m.day}.",
    "chinese": lambda m: f"{m.year}年{m.month}月{m.day}日",
}


@pytest.mark.parametrize(
    ("spell", "unit"),
    [pytest.param(spell, timedelta(minutes=1), id=name) for name, spell in TIMES.items()]
    + [pytest.param(spell, timedelta(days=1), id=f"day {name}") for name, spell in DAYS.items()],
)
def test_each_spelling_gives_the_moments_that_were_written(spell, unit, tmp_path):
    moments = some_moments(0, unit)
    cells = list(map(spell, moments))
    assert settled_dates(pl.Series(cells)).to_list() == moments
    pd.DataFrame(frame_of(cells)).to_csv(tmp_path / "data.csv", index=False)
    assert_counts(tmp_path / "data.csv", moments)


@pytest.mark.parametrize("seed", range(3))
def test_spellings_may_be_mixed_in_a_column(seed):
    moments = some_moments(seed, count=400)
    spellings = [
        spell for name, spell in TIMES.items() if name not in ("excel uk", "excel de", "excel nl")
    ]
    generator = random.Random(seed)
    cells = [generator.choice(spellings)(moment) for moment in moments]
    assert settled_dates(pl.Series(cells)).to_list() == moments


def write_workbook(frame, path):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, frame.columns)
        for number, row in enumerate(frame.itertuples(index=False), 1):
            sheet.write_row(number, 0, row)


def zoned(frame):
    return frame.assign(seen=frame.seen.dt.tz_localize("UTC").dt.tz_convert("America/St_Johns"))


def in_unit(frame, unit):
    return frame.assign(seen=frame.seen.dt.as_unit(unit))


WRITERS = {
    "pandas.csv": lambda f, path: f.to_csv(path, index=False),
    "pandas-zoned.csv": lambda f, path: zoned(f).to_csv(path, index=False),
    "pandas.json": lambda f, path: f.to_json(path, orient="records"),
    "pandas.jsonl": lambda f, path: f.to_json(path, orient="records", lines=True),
    "pandas-iso.json": lambda f, path: zoned(f).to_json(path, orient="records", date_format="iso"),
    "pandas-ns.parquet": lambda f, path: in_unit(zoned(f), "ns").to_parquet(path),
    "pandas-s.arrow": lambda f, path: in_unit(zoned(f), "s").to_feather(path),
    "pandas.xlsx": lambda f, path: f.to_excel(path, index=False, engine="xlsxwriter"),
    "xlsxwriter.xlsx": write_workbook,
    "spark.parquet": lambda f, path: pq.write_table(
        pa.Table.from_pandas(f), path, use_deprecated_int96_timestamps=True
    ),
    "polars.csv": lambda f, path: pl.from_pandas(f).write_csv(path),
    "polars-zoned.csv": lambda f, path: pl.from_pandas(zoned(f)).write_csv(path),
    "polars.jsonl": lambda f, path: pl.from_pandas(zoned(f)).write_ndjson(path),
    "polars-ms.arrow": lambda f, path: pl.from_pandas(in_unit(f, "ms")).write_ipc(path),
}


@pytest.mark.filterwarnings("ignore:The default 'epoch' date format")
@pytest.mark.parametrize("name", WRITERS)
def test_files_as_libraries_write_them_give_one_result_and_one_pin(name, tmp_path):
    moments = [
        *some_moments(1, timedelta(seconds=1), 58),
        datetime(2026, 1, 1),
        datetime(2026, 2, 1),
    ]
    frame = pd.DataFrame(frame_of(moments))
    WRITERS[name](frame, tmp_path / name)
    assert_counts(tmp_path / name, moments)
    policy = RECALL | {"columns": {"id": "id"}, "where": {"seen": {"above": "2025-12-01"}}}
    pin = fingerprint(policy, tmp_path / name)
    assert pin.sha256 == fingerprint(policy, frame).sha256


FRAMES = {
    "pandas": lambda f: f,
    "pandas in seconds": lambda f: in_unit(f, "s"),
    "pandas zoned": zoned,
    "pandas dates": lambda f: f.assign(seen=f.seen.dt.date),
    "pandas categories": lambda f: f.assign(seen=f.seen.dt.strftime("%m/%d/%Y").astype("category")),
    "integers": lambda f: f.assign(seen=f.seen.dt.strftime("%Y%m%d").astype(int)),
    "floats": lambda f: f.assign(seen=f.seen.dt.strftime("%Y%m%d").astype(float)),
    "polars zoned": lambda f: pl.from_pandas(zoned(f)),
    "polars enum": lambda f: pl.from_pandas(f).with_columns(
        pl.col("seen").dt.to_string("%m/%d/%Y").cast(pl.Categorical)
    ),
    "arrow": lambda f: pa.Table.from_pandas(zoned(f)),
    "numpy days": lambda f: frame_of(f.seen.to_numpy().astype("datetime64[D]")),
    "python": lambda f: frame_of([shifted(m.to_pydatetime(), 9) for m in f.seen]),
}


@pytest.mark.parametrize("name", FRAMES)
def test_frames(name):
    moments = some_moments(2, timedelta(days=1))
    assert_counts(FRAMES[name](pd.DataFrame(frame_of(moments))), moments)


def test_microseconds_count():
    moments = [datetime(2400, 1, 1) + timedelta(microseconds=step) for step in range(-20, 20)]
    assert_counts(frame_of(moments), moments)
    assert_counts(frame_of([moment.isoformat() for moment in moments]), moments)


@pytest.mark.parametrize(
    "date_format",
    [
        "%d/%m/%Y",
        "%m/%d/%y %I:%M %p",
        "%d%m%Y",
        "%y%m%d",
        "%H:%M:%S.%f (%d|%m|%Y)",
        "%A %d %B %Y, %Hh%M",
        "%a %b %d %H:%M:%S %z %Y",
        "%d.%m.%Y %H:%M %Z 100%%",
        "%Y-%m",
    ],
)
def test_date_format_reads_what_strptime_does(date_format):
    hours = -7 if "%z" in date_format else 0
    written = some_moments(3, timedelta(milliseconds=1))
    cells = [shifted(moment, hours).strftime(date_format) for moment in written]
    moments = [datetime.strptime(cell, date_format) for cell in cells]
    moments = [m.replace(tzinfo=None) - (m.utcoffset() or timedelta()) for m in moments]
    assert_counts(frame_of(cells), moments, date_format=date_format)


@pytest.mark.parametrize("seed", range(12))
def test_a_column_is_read_as_written_or_refused_whatever_its_order(seed):
    generator = random.Random(seed)
    for _ in range(12):
        date_format = generator.choice(["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d"])
        start = datetime(2020, 1, 1) + timedelta(generator.randrange(4000))
        span = generator.choice([3, 12, 40, 400, 2000])
        moments = [start + timedelta(generator.randrange(span)) for _ in range(8)]
        read = settled_dates(pl.Series([m.strftime(date_format) for m in moments]))
        assert read is None or read.to_list() == moments
        if "%Y" in date_format and any(moment.day > 12 for moment in moments):
            assert read is not None


@pytest.mark.parametrize("kind", ["dates", "numbers"])
@pytest.mark.parametrize("seed", range(4))
def test_ranges_with_missing_cells_at_the_top_and_in_rules(kind, seed):
    generator = random.Random(seed)
    choices = list(range(-10, 10))
    if kind == "dates":
        choices = [date(1970, 1, 1) + timedelta(days) for days in choices]
    values = [generator.choice([*choices, None, None, None]) for _ in range(120)]
    cells = [
        generator.choice([None, "", " ", "NA", "null", "NaN", "NaT"])
        if value is None
        else str(value)
        for value in values
    ]
    wheres = []
    expected = []
    for number in range(6):
        limits = {
            generator.choice(["at_least", "above"]): choices[number],
            generator.choice(["at_most", "below"]): generator.choice(choices[12:]),
        }
        missing = generator.random() < 0.5
        wheres.append({"seen": limits | {"missing": missing}})
        expected.append(
            sum(
                missing
                if value is None
                else all(COMPARE[name](value, limit) for name, limit in limits.items())
                for value in values
            )
        )
    rules = [{"require": "rows >= 1", "where": where} for where in wheres]
    result = evalpolicy.check(FIXED | {"rules": rules}, frame_of(cells), limits=SMALL)
    assert [rule.value for rule in result.rules[:6]] == expected
    for where, rows in zip(wheres, expected, strict=True):
        result = evalpolicy.check(RECALL | {"where": where}, frame_of(cells), limits=SMALL)
        assert result.metrics["rows"] == rows
