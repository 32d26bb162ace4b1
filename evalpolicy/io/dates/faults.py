"""Why a cell is no date, and what to do about it."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from evalpolicy.io.dates.parts import YEARS_OF_EITHER_CENTURY
from evalpolicy.io.dates.spellings import AROUND_A_MONTH, MONTH_NAMES, THREE_NUMBERS, folded
from evalpolicy.words import quote


class DateFault(NamedTuple):
    """One kind of unreadable cell."""

    what: str
    """It ends the sentence "3 rows with ..."."""
    remedy: str


_MONTH = f"(?:{'|'.join(name[:3] for name in MONTH_NAMES)})[a-z]*"
_SERIAL_NUMBER = DateFault(
    "a number that may be one of Excel's dates",
    "Format the column as dates in Excel, and save it again. "
    "The number alone does not say whether it counts from 1900 or 1904.",
)
_EPOCH = DateFault(
    "a number that may be a time since 1970",
    "Convert it first, as with pandas.to_datetime(column, unit='s'). "
    "Only milliseconds of 13 digits are read as they are.",
)
_BARE_MONTH = DateFault(
    "a month and no day",
    "List the months under where, or group by the column as it is. "
    'To take each for its first day, give a date_format such as "%Y-%m".',
)
_ZONE_NAME = DateFault(
    "a time zone's name",
    "A name such as CST or IST stands for several zones. Write an offset such as +01:00, or UTC.",
)
_CENTURY = DateFault(
    "a two-digit year that could be in either century",
    "Write years with four digits. Or give a date_format with %y, which takes 68 for 2068.",
)
_FAULT_OF_PATTERN = {
    r"^[0-9]{5}(?:[.,][0-9]+)?$": _SERIAL_NUMBER,
    r"^-?(?:[0-9]{9,13}|[0-9]{15,19})(?:\.[0-9]+)?$": _EPOCH,
    f"^(?:[0-9]{{4}}[/-][0-9]{{1,2}}|[0-9]{{1,2}}[/.-][0-9]{{4}}|{_MONTH}[ -][0-9]+)$": _BARE_MONTH,
    r":[0-9.]+(?: ?[ap]m)? (?:[a-z]{2,4}t|msk|wib|[a-z]+/[a-z_/]+)(?: [0-9]{4})?$": _ZONE_NAME,
}


def _has_open_century(text: pl.Series) -> pl.Series:
    earliest, latest = (year % 100 for year in YEARS_OF_EITHER_CENTURY)
    has_it = pl.repeat(False, len(text), eager=True)
    for spelling in (*THREE_NUMBERS, AROUND_A_MONTH):
        parts = text.str.extract_groups(f"^{spelling}(?:$|[^0-9])").struct.unnest()
        is_short = parts["last"].str.len_bytes() <= 2
        for end in ("first", "last"):
            is_open = parts[end].cast(pl.Int32).is_between(earliest, latest)
            has_it |= (is_short & is_open).fill_null(False)
    return has_it


def _any_other_fault(date_format: str | None) -> DateFault:
    if date_format is None:
        return DateFault(
            "an unreadable date",
            "Write dates as 2026-01-31, or say how they are written at the top of the policy, "
            'as in date_format: "%d/%m/%Y".',
        )
    return DateFault(
        f"a date that fits neither ISO 8601 nor the date_format {quote(date_format)}",
        "Mend these rows, or change date_format.",
    )


def date_faults(
    cells: pl.Series, is_bad: pl.Series, date_format: str | None
) -> Iterator[tuple[DateFault, pl.Series]]:
    """Each kind of fault, and whether each row has it. Every bad row has one."""
    text = folded(cells.cast(pl.String).fill_null(""))
    is_gmt = text.str.contains(" gmt", literal=True)
    suspects = {
        fault: text.str.contains(pattern) & ~is_gmt for pattern, fault in _FAULT_OF_PATTERN.items()
    }
    if date_format is None:
        suspects[_CENTURY] = _has_open_century(text)
    else:
        del suspects[_EPOCH]
    for fault, is_suspect in suspects.items():
        yield fault, is_bad & is_suspect
        is_bad = is_bad & ~is_suspect
    yield _any_other_fault(date_format), is_bad
