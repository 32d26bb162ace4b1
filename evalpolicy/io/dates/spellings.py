"""The ways to write a date, as regular expressions whose groups name its parts.

They match text that has been through `folded`.
"""

import re

import polars as pl

MONTH_NAMES = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_WEEKDAY_NAMES = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


def _any_of(names: list[str], *others: str) -> str:
    return "|".join([*names, *others, *(name[:3] for name in names)])


_MONTH = f"(?<month>{_any_of(MONTH_NAMES, 'sept')})"
_WEEKDAY = f"(?:{_any_of(_WEEKDAY_NAMES, 'tues', 'thurs', 'thur')})"
_ANY_WEEKDAY = rf"(?:{_WEEKDAY}\.?,? )?"
_YEAR = "(?<year>[0-9]{4})"
_DAY = "(?<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MARK = "[/.-] ?"
_OFFSET = "(?<sign>[+-])(?<zone_hours>0?[0-9]|1[0-4])(?::?(?<zone_minutes>[0-5][0-9]))?"
# After an offset, Java and JavaScript add the zone's name.
_ZONE = rf"(?: ?(?:z|utc|gmt|(?:utc|gmt)?{_OFFSET}(?: ?\[[^\]]+\]| \([^)]+\))?))?"
_FRACTION = "(?:[.,](?<fraction>[0-9]+))?"
_TIME = (
    f"(?<hour>[0-9]{{1,2}})(?:[:.](?<minute>[0-9]{{2}})(?:[:.](?<second>[0-9]{{2}}){_FRACTION})?)?"
    rf"(?: ?(?<half>[ap])\.? ?m\.?)?{_ZONE}"
)
_ANY_TIME = f"(?:(?:t|:|,? |,? at ){_TIME})?"

# pandas turns a column of integers into floats if any is missing.
_COMPACT = (
    "(?<year>(?:19|20)[0-9]{2}|9999)(?<month>[0-9]{2})(?<day>[0-9]{2})"
    rf"(?:\.0|[t ]?(?<hour>[0-9]{{2}})(?<minute>[0-9]{{2}})(?<second>[0-9]{{2}})?{_FRACTION}{_ZONE})?"
)
ISO = [f"{_YEAR}-(?<month>[0-9]{{2}})-(?<day>[0-9]{{2}}){_ANY_TIME}", _COMPACT]

IN_ONE_ORDER = [
    f"{_ANY_WEEKDAY}{spelling}"
    for spelling in (
        rf"{_YEAR}{_MARK}(?<month>[0-9]{{1,2}}){_MARK}{_DAY}\.?{_ANY_TIME}",
        f"{_YEAR}年(?<month>[0-9]{{1,2}})月{_DAY}日{_ANY_TIME}",
        f"{_YEAR}[ /-]{_MONTH}[ /-]{_DAY}{_ANY_TIME}",
        rf"{_MONTH}\.?[ /-]{_DAY}(?:, ?|[ /-]){_YEAR}{_ANY_TIME}",
        rf"{_DAY}(?: of |\. |[ /.-])?{_MONTH}\.?,?[ /-]?{_YEAR}{_ANY_TIME}",
        f"{_MONTH} {_DAY} {_TIME} {_YEAR}",
    )
]
"""Those that show which part is which."""

THREE_NUMBERS = [
    f"{_ANY_WEEKDAY}(?<first>[0-9]{{1,2}})(?<mark>[{mark}] ?)(?<middle>[0-9]{{1,2}}){_MARK}"
    "(?<last>[0-9]{4}|[0-9]{1,2})"
    for mark in "/.-"
]
"""Dates such as 01/02/2026 or 01/02/26, whose parts may be in any order.

Each mark makes a spelling of its own, since 3/13/2026 says nothing about 02.03.2026.
"""
AROUND_A_MONTH = (
    f"{_ANY_WEEKDAY}(?<first>[0-9]{{1,2}})(?<mark>[ /-]){_MONTH}[ /-](?<last>[0-9]{{2}})"
)
"""A date such as 01-Feb-26, whose year may be at either end."""

_DIGITS_OF_CODE = {
    "%m": "month",
    "%d": "day",
    "%H": "hour",
    "%I": "hour",
    "%M": "minute",
    "%S": "second",
}
_PATTERN_OF_CODE = {
    "%Y": _YEAR,
    "%y": "(?<year>[0-9]{2})",
    "%b": _MONTH,
    "%B": _MONTH,
    "%a": _WEEKDAY,
    "%A": _WEEKDAY,
    "%p": "(?<half>[ap])m",
    "%f": "(?<fraction>[0-9]+)",
    "%z": f"(?:z|{_OFFSET})",
    "%Z": "(?:utc|gmt)",
    "%%": "%",
}
_NUMERIC_CODES = {*_DIGITS_OF_CODE, "%Y", "%y", "%f"}


def folded(text: pl.Series) -> pl.Series:
    """Text in lower case, with single plain spaces and none around it."""
    return text.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()


def with_any_time(spelling: str) -> str:
    """A spelling of a day, which a time may follow."""
    return rf"{spelling}\.?{_ANY_TIME}"


def spelling_of(date_format: str) -> str:
    """The spelling that a valid `date_format` describes. A time may follow if it has none."""
    tokens = re.findall(r"%.|[^%]+", date_format)
    spelling = ""
    for position, token in enumerate(tokens):
        if token in _DIGITS_OF_CODE:
            neighbours = tokens[max(position - 1, 0) : position] + tokens[position + 1 :][:1]
            # With nothing between its numbers, 1122026 could be 1 December or 11 February.
            fewest = 1 if _NUMERIC_CODES.isdisjoint(neighbours) else 2
            spelling += f"(?<{_DIGITS_OF_CODE[token]}>[0-9]{{{fewest},2}})"
        elif token in _PATTERN_OF_CODE:
            spelling += _PATTERN_OF_CODE[token]
        else:
            spelling += pl.escape_regex(re.sub(" +", " ", token.lower()))
    if {"%H", "%I", "%S", "%f", "%z"}.isdisjoint(tokens):
        return _ANY_WEEKDAY + spelling + _ANY_TIME
    return spelling
