"""Numbers as people write them, and 32-bit scores as the decimals that they stand for."""

import re

import numpy as np
import polars as pl

_THOUSANDS = r"[1-9]\d{0,2}"
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_POINT = rf"^[+-]?(?:\d*\.\d+|{_THOUSANDS}(?:,\d{{3}})+(?:\.\d+)?){_EXPONENT}$"
_COMMA = rf"^[+-]?(?:\d*,\d+|{_THOUSANDS}(?:\.\d{{3}})+(?:,\d+)?){_EXPONENT}$"
_SPACED = rf"^[+-]?{_THOUSANDS}(?:[ \u00a0\u202f'’]\d{{3}})+(?:[.,]\d+)?$"
_ROUGHLY = re.compile(rf"[+-]?[.,]?\d[\d.,]*{_EXPONENT}")


def widen(scores: pl.Series) -> pl.Series:
    """64-bit floats, with each 32-bit one read as its shortest decimal."""
    if scores.dtype == pl.Float32:
        scores = scores.cast(pl.String)
    return scores.cast(pl.Float64)


def as_score(threshold: float, narrow: bool) -> float:
    """The lowest score that a threshold flags, among 32-bit scores if `narrow`."""
    if not narrow:
        return threshold
    with np.errstate(over="ignore"):
        nearest = np.float32(threshold)
        return float(nearest if float(str(nearest)) >= threshold else np.nextafter(nearest, np.float32(np.inf)))


class _Cells:
    """A column of text, and which decimal mark each cell could have."""

    def __init__(self, text: pl.Series) -> None:
        text = text.str.strip_chars().str.replace("−", "-", literal=True)
        self.percent = text.str.ends_with("%")
        text = text.str.strip_suffix("%").str.strip_chars_end()
        spaced = text.str.contains(_SPACED).fill_null(False)
        self.text = text.str.replace_all(r"[^\d.,+-]", "").zip_with(spaced, text) if spaced.any() else text
        self.point, self.comma = self.text.str.contains(_POINT), self.text.str.contains(_COMMA)
        self.proves_point = bool((self.point & ~self.comma).any())
        self.proves_comma = bool((self.comma & ~self.point).any())

    def numbers(self, mark: str | None, commas_seen: bool) -> pl.Series:
        """`mark` settles cells like 1,234 and 1.234. Without it they are null, unless 1.234 has no rival reading."""
        text, either = pl.col("text"), pl.col("point") & pl.col("comma")
        with_point = text.str.replace_all(",", "", literal=True)
        with_comma = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        unsettled = pl.when(~text.str.contains(",", literal=True) & pl.lit(not commas_seen)).then(text)
        plain = (
            pl.when(either)
            .then({".": with_point, ",": with_comma, None: unsettled}[mark])
            .when("point")
            .then(with_point)
            .when("comma")
            .then(with_comma)
            .otherwise(text)
        )
        # Moving the decimal point in the text keeps 7% at 0.07, which dividing by 100 does not always.
        scaled = pl.when("percent").then(plain + "e-2").otherwise(plain)
        cells = pl.DataFrame({"text": self.text, "point": self.point, "comma": self.comma, "percent": self.percent})
        number = scaled.cast(pl.Float64, strict=False)
        # Among percentages, a bare 10 may be one that lost its sign.
        bare = pl.col("percent").any() & ~pl.col("percent") & (number.abs() > 1)
        return cells.select(pl.when(~bare).then(number)).to_series()


def looks_numeric(cell: str) -> bool:
    """A rough test of one cell, to tell a row from prose."""
    return _ROUGHLY.fullmatch(cell.strip('"% \n')) is not None


def uses_decimal_comma(cells: list[str]) -> bool:
    if not any("," in cell for cell in cells):
        return False
    column = _Cells(pl.Series(cells, dtype=pl.String))
    return column.proves_comma and not column.proves_point


def parse_numbers(columns: dict[str, pl.Series], decimal_comma: bool = False) -> dict[str, pl.Series]:
    """Each column as floats, null where a cell is no number or could be two."""
    numbers, texts = {}, {}
    for key, column in columns.items():
        if (column.dtype.is_numeric() and not column.dtype.is_decimal()) or column.dtype in (pl.Boolean, pl.Null):
            numbers[key] = column if column.dtype == pl.Float32 else column.cast(pl.Float64)
        else:
            texts[key] = column.cast(pl.String)
            plain = texts[key].str.strip_chars()
            if decimal_comma:
                plain = plain.str.replace(",", ".", literal=True)
            numbers[key] = plain.cast(pl.Float64, strict=False)
    # Most files keep to one decimal mark and nothing else, and need no look at each cell's shape.
    mixed = decimal_comma and any(text.str.contains(".", literal=True).any() for text in texts.values())
    if not mixed and all(numbers[key].null_count() == text.null_count() for key, text in texts.items()):
        return numbers
    cells = {key: _Cells(text) for key, text in texts.items()}
    commas = decimal_comma or any(column.proves_comma for column in cells.values())
    points = any(column.proves_point for column in cells.values())
    for key, own in cells.items():
        point, comma = (
            (own.proves_point, own.proves_comma) if own.proves_point or own.proves_comma else (points, commas)
        )
        numbers[key] = own.numbers(None if point == comma else "." if point else ",", commas)
    return numbers
