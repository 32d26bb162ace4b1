"""One spelling for each date and time, whatever format, time unit or zone it was saved in."""

import polars as pl

_MOMENT = (
    r"^\s*(?<day>\d{4}-\d\d-\d\d)[Tt ](?<minute>\d\d:\d\d)(?<second>:\d\d)?(?:[.,](?<fraction>\d+))?"
    r" ?(?:[Zz]|UTC|(?<sign>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?)?\s*$"
)
_PADDED_TIME = r"^((?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)(?:\.0*|(\.\d*[1-9])0*)$"
_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"
_FORMAT = "%Y-%m-%d %H:%M:%S"


def _in_utc() -> pl.Expr:
    """The parts of a moment as text in UTC, and null where they are not a real one."""
    clock = pl.format("{} {}{}", "day", "minute", pl.col("second").fill_null(":00"))
    local = clock.str.to_datetime(_FORMAT, time_unit="ms", strict=False)
    hours = pl.col("hours").cast(pl.Int64).fill_null(0)
    zone_minutes = 60 * hours + pl.col("minutes").cast(pl.Int64).fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-zone_minutes).otherwise(zone_minutes)
    utc = local - pl.duration(minutes=offset, time_unit="ms")
    return pl.format("{}.{}", utc.dt.to_string(_FORMAT), pl.col("fraction").fill_null(""))


def _may_need_respelling(text: pl.Series) -> bool:
    """A quick test for a time that has a date or a fraction of a second."""
    longest = text.str.len_bytes().max()
    if not isinstance(longest, int) or longest <= len("00:00:00"):
        return False
    return text.str.contains(":", literal=True).any()


def standard_text(column: pl.Series) -> pl.Series:
    """A column as text. Times are in UTC with no trailing zeros, and midnight is the date alone."""
    if column.dtype == pl.Time:
        column = column.dt.to_string("%H:%M:%S%.f")
    text = column.cast(pl.String)
    if not _may_need_respelling(text):
        return text
    moments = text.str.extract_groups(_MOMENT).struct.unnest().select(_in_utc()).to_series()
    unpadded = moments.fill_null(text).str.replace(_PADDED_TIME, "${1}${2}")
    return unpadded.str.replace(_MIDNIGHT, "${1}").alias(column.name)
