"""Numbers as people write them, and 16- and 32-bit scores as the decimals that they stand for."""

import re
from decimal import Decimal
from enum import Enum, Flag, auto
from functools import cache

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats, Scores
from evalpolicy.frozen import frozen

NARROW_BITS: dict[object, int] = {pl.Float16: 16, pl.Float32: 32}
_THOUSANDS = r"[1-9]\d{0,2}"
_EXPONENT = r"(?:[eE][+-]?\d+)?"
# A number that can be read with a decimal point, and one that can with a comma. 1,234 is both.
_POINT = rf"^[+-]?(?:\d*\.\d+|{_THOUSANDS}(?:,\d{{3}})+(?:\.\d+)?){_EXPONENT}$"
_COMMA = rf"^[+-]?(?:\d*,\d+|{_THOUSANDS}(?:\.\d{{3}})+(?:,\d+)?){_EXPONENT}$"
# Thousands set off by spaces or apostrophes, as in 1 234,5.
_SPACED = rf"^[+-]?{_THOUSANDS}(?:[ \u00a0\u202f'’]\d{{3}})+(?:[.,]\d+)?$"
_ROUGH_NUMBER = re.compile(rf"[+-]?[.,]?\d[\d.,]*{_EXPONENT}")


class Mark(Enum):
    """The decimal mark by which 1.234 and 1,234 are read. Every other number shows its own."""

    POINT = auto()
    COMMA = auto()
    UNKNOWN = auto()
    """Nothing shows it: 1.234 has a decimal point, and 1,234 is refused."""
    DISPUTED = auto()
    """Other cells disagree on it, so both are refused."""


@frozen
class NumberFormat:
    """How one column of one file writes its numbers."""

    mark: Mark = Mark.UNKNOWN
    percent: bool = False
    """Whether some part of the column has a percent sign.

    A bare 10 may then be one that lost it.
    """

    @property
    def is_plain(self) -> bool:
        """Whether a cell that a program would parse as a float means that float."""
        return self.mark in (Mark.POINT, Mark.UNKNOWN) and not self.percent


class Signs(Flag):
    """What some cells show about their column's format."""

    NONE = 0
    POINT = auto()
    COMMA = auto()
    PERCENT = auto()


@cache
def _half_precision_decimals() -> Floats:
    """The shortest decimal of every 16-bit float, by its bits."""
    return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(str).astype(np.float64)


def widen(scores: pl.Series) -> pl.Series:
    """64-bit floats, with each 16- or 32-bit one read as its shortest decimal."""
    if scores.dtype == pl.Float16:
        bits = scores.to_numpy().view(np.uint16)
        return pl.Series(scores.name, _half_precision_decimals()[bits], nan_to_null=True)
    if scores.dtype == pl.Float32:
        scores = scores.cast(pl.String)
    return scores.cast(pl.Float64)


def widen_array(scores: Scores) -> Floats:
    """The same for an array of any shape."""
    if scores.dtype == np.float64:
        return scores.astype(np.float64, copy=False)
    return widen(pl.Series(scores.ravel())).to_numpy().reshape(scores.shape)


class _Cells:
    """A column of text, and which decimal mark each cell could have."""

    def __init__(self, text: pl.Series) -> None:
        text = text.str.strip_chars().str.replace("−", "-", literal=True)
        self.has_percent = text.str.ends_with("%")
        text = text.str.strip_suffix("%").str.strip_chars_end()
        spaced = text.str.contains(_SPACED).fill_null(False)
        if spaced.any():
            text = text.str.replace_all(r"[^\d.,+-]", "").zip_with(spaced, text)
        self.text = text
        self.fits_point = text.str.contains(_POINT)
        self.fits_comma = text.str.contains(_COMMA)

    def numbers(self, number_format: NumberFormat) -> pl.Series:
        """The cells as floats, null where one is no number or could be two."""
        text = pl.col("text")
        by_point = text.str.replace_all(",", "", literal=True)
        by_comma = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        if_both_fit = {
            Mark.POINT: by_point,
            Mark.COMMA: by_comma,
            Mark.UNKNOWN: text,
            Mark.DISPUTED: pl.lit(None, pl.String),
        }
        if_neither_fits = text
        if number_format.mark is Mark.COMMA:
            if_neither_fits = text.str.strip_suffix(",")
        plain = (
            pl.when(pl.col("point") & pl.col("comma"))
            .then(if_both_fit[number_format.mark])
            .when("point")
            .then(by_point)
            .when("comma")
            .then(by_comma)
            .otherwise(if_neither_fits)
        )
        # Moving the decimal point in the text keeps 7% at 0.07, which dividing by 100 does not
        # always.
        number = (
            pl.when("percent").then(plain + "e-2").otherwise(plain).cast(pl.Float64, strict=False)
        )
        if number_format.percent:
            number = pl.when(pl.col("percent") | (number.abs() <= 1)).then(number)
        cells = {
            "text": self.text,
            "point": self.fits_point,
            "comma": self.fits_comma,
            "percent": self.has_percent,
        }
        return pl.DataFrame(cells).select(number).to_series()


def signs_in(text: pl.Series) -> Signs:
    """What a column of text shows about its format."""
    cells = _Cells(text)
    signs = Signs.NONE
    if (cells.fits_point & ~cells.fits_comma).any():
        signs |= Signs.POINT
    if (cells.fits_comma & ~cells.fits_point).any():
        signs |= Signs.COMMA
    if cells.has_percent.any():
        signs |= Signs.PERCENT
    return signs


def looks_numeric(cell: str) -> bool:
    """A rough test of one cell, to tell a row from prose."""
    return _ROUGH_NUMBER.fullmatch(cell.strip('"% \n')) is not None


def uses_decimal_comma(cells: list[str]) -> bool:
    """Whether some cells show a decimal comma, and none a point."""
    if not any("," in cell for cell in cells):
        return False
    signs = signs_in(pl.Series(cells, dtype=pl.String))
    return Signs.COMMA in signs and Signs.POINT not in signs


def stores_numbers(column: pl.Series) -> bool:
    """Whether a column holds numbers as such, rather than as text."""
    return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)


def without_a_mark(number: float) -> str:
    """A finite number as text that reads the same in every format, such as 1234e-3."""
    sign, digits, exponent = Decimal(repr(number)).as_tuple()
    magnitude = f"{''.join(map(str, digits))}e{exponent}"
    if sign:
        return f"-{magnitude}"
    return magnitude


def parse_plain(text: pl.Series, mark: Mark) -> pl.Series | None:
    """Text that has one decimal mark and nothing else, as floats.

    None if some number is written another way.
    """
    plain = text.str.strip_chars()
    if mark is Mark.COMMA:
        if plain.str.contains(".", literal=True).any():
            return None
        plain = plain.str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        unparsed = text.filter(numbers.is_null())
        if unparsed.str.contains(r"\d").any():
            return None
    return numbers


def _stored_as_floats(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_float():
        return column
    if dtype.is_decimal():
        column = column.cast(pl.String)
    return column.cast(pl.Float64)


def parse_numbers(column: pl.Series, number_format: NumberFormat) -> pl.Series:
    """A column as floats, null where a cell is no number or could be two.

    Narrow floats stay narrow.
    """
    if stores_numbers(column):
        numbers = _stored_as_floats(column)
        if number_format.percent:
            # Beside percentages, a bare 10 may be one that lost its sign.
            return numbers.set(numbers.abs() > 1, None)
        return numbers
    text = column.cast(pl.String)
    if number_format.mark is not Mark.DISPUTED and not number_format.percent:
        plain = parse_plain(text, number_format.mark)
        if plain is not None:
            return plain
    return _Cells(text).numbers(number_format)
