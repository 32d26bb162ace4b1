"""The parts of a written date, and the moment that they make."""

from functools import cache

import polars as pl

from evalpolicy.io.dates.spellings import MONTH_NAMES

_TIME_PARTS = ["hour", "minute", "second", "fraction", "half", "sign", "zone_hours", "zone_minutes"]
_MONTH_NUMBERS = {name[:3]: str(number) for number, name in enumerate(MONTH_NAMES, 1)}
_FIRST_YEAR_OF_THE_1900S = 69
"""Of years with two digits, as in Python's strptime."""


YEARS_OF_EITHER_CENTURY = (2030, 2068)
"""Written with two digits, they are in the 1900s to Excel and in the 2000s to Python."""


def parts_of(text: pl.Series, pattern: str) -> pl.DataFrame:
    """A column of text for each group of a pattern, and for each part that it lacks."""
    parts = text.str.extract_groups(pattern).struct.unnest()
    if "first" in parts.columns and "month" in parts.columns:
        parts = parts.rename({"month": "middle"})
    if "year" in parts.columns and "day" not in parts.columns:
        parts = parts.with_columns(day=pl.lit("1"))
    absent = [name for name in _TIME_PARTS if name not in parts.columns]
    return parts.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)


@cache
def day_of(year: str = "year", month: str = "month", day: str = "day") -> pl.Expr:
    """The date whose parts are in these columns, and null where there is no such day."""
    digits = pl.col(year).str.len_bytes()
    number = pl.col(year).cast(pl.Int32)
    century = pl.when(number < _FIRST_YEAR_OF_THE_1900S).then(2000).otherwise(1900)
    full_year = pl.when(digits == 4).then(number).when(digits == 2).then(century + number)
    text = pl.format(
        "{}-{}-{}",
        full_year.cast(pl.String).str.zfill(4),
        pl.col(month).str.head(3).replace(_MONTH_NUMBERS).str.zfill(2),
        pl.col(day).str.zfill(2),
    )
    is_short = pl.col(day).str.len_bytes() <= 2
    return pl.when(is_short).then(text.str.to_date("%Y-%m-%d", strict=False))


def _number(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64).fill_null(0)


def moment_of(day: pl.Expr) -> pl.Expr:
    """A date with the time and the zone of its parts, in UTC. Null where there is no such time."""
    half = pl.col("half")
    hour = _number("hour")
    hour_of_24 = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    is_hour = pl.when(half.is_null()).then(hour < 24).otherwise(hour.is_between(1, 12))
    offset = 60 * _number("zone_hours") + _number("zone_minutes")
    minutes_east = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)
    time = pl.duration(
        hours=hour_of_24,
        minutes=_number("minute") - minutes_east,
        seconds=_number("second"),
        microseconds=pl.col("fraction").fill_null("").str.pad_end(6, "0").str.head(6).cast(int),
        time_unit="us",
    )
    is_time = is_hour & (_number("minute") < 60) & (_number("second") < 60)
    return pl.when(is_time).then(day.cast(pl.Datetime("us")) + time)
