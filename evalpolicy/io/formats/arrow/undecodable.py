"""Types that Polars cannot decode: intervals, and decimals of over 38 digits, such as BigQuery's
BIGNUMERIC. pyarrow reads the decimals.
"""

from importlib import import_module
from importlib.util import find_spec

import polars as pl
from polars.datatypes import unpack_dtypes

from evalpolicy.errors import DataError
from evalpolicy.io.reading import FileReading
from evalpolicy.words import quote

_INTERVAL = pl.Struct({"months": pl.Int32, "days": pl.Int32, "nanoseconds": pl.Duration("ns")})
_MOST_DIGITS = 38
_AS_FLOATS = "as 64-bit floats, as with CAST(... AS FLOAT64) in BigQuery."


def _has_intervals(dtype: pl.DataType) -> bool:
    return dtype.is_nested() and _INTERVAL in unpack_dtypes(dtype, include_compound=True)


def is_undecodable(dtype: pl.DataType) -> bool:
    """Whether a type is one of these, or has one inside it."""
    return _has_intervals(dtype) or any(
        isinstance(inner, pl.Decimal) and (inner.precision or 0) > _MOST_DIGITS
        for inner in unpack_dtypes(dtype)
    )


def pyarrow_can_read(dtype: pl.DataType) -> bool:
    """Whether `read_wide_decimals` can read a Parquet column of such a type."""
    return dtype.is_decimal() and find_spec("pyarrow") is not None


def undecodable_error(
    reading: FileReading, name: str, dtype: pl.DataType, *, is_parquet: bool
) -> DataError:
    """The error for such a column that is wanted, and cannot be read."""
    if _has_intervals(dtype):
        return reading.error(
            f"column {quote(name)} holds intervals", "Write them as text, or as a number of days."
        )
    message = f"column {quote(name)} holds decimals of over {_MOST_DIGITS} digits"
    if is_parquet and dtype.is_decimal():
        return reading.error(
            f"{message}, which only pyarrow reads",
            f"Run pip install pyarrow, or write them {_AS_FLOATS}",
        )
    return reading.error(message, f"Write them {_AS_FLOATS}")


def read_wide_decimals(path: str, name: str, rows: range) -> pl.Series:
    """Some rows of a Parquet column, as floats. Whole numbers may be ids, and stay exact."""
    arrow = import_module("pyarrow")
    try:
        with import_module("pyarrow.parquet").ParquetFile(arrow.OSFile(path)) as file:
            groups = []
            rows_before = 0
            end = 0
            for group in range(file.num_row_groups):
                end += file.metadata.row_group(group).num_rows
                if end <= rows.start:
                    rows_before = end
                    continue
                groups.append(group)
                if end >= rows.stop:
                    break
            column = file.read_row_groups(groups, columns=[name]).column(name)
    except arrow.ArrowException as error:
        raise OSError(str(error)) from None
    column = column.slice(rows.start - rows_before, len(rows))
    try:
        return pl.Series(column.cast(arrow.decimal128(_MOST_DIGITS, 0)))
    except arrow.ArrowInvalid:
        # Text gives the nearest float, which a cast does not always.
        return pl.Series(column.cast(arrow.string())).cast(pl.Float64)
