"""The dates that filters compare with, and the `date_format` in which the data writes its own."""

import re
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any

from evalpolicy.compare import Operator
from evalpolicy.policy.values import Invalid, ParsedBy, parse_text
from evalpolicy.words import listing, quote

_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?"
_ZONE = r" ?(?:Z|UTC|[+-][0-9]{2}(?::?[0-5][0-9])?)"
_LIMIT = rf"{_DAY}(?:[T ]{_TIME}(?:{_ZONE})?)?"
DATE_LIMIT_SCHEMA = {"type": "string", "pattern": f"^{_LIMIT}$"}
_MEANT_AS_A_DATE = re.compile(r"\w+([/.-])\w+\1\w+.*|[0-9]{4}-[0-9]+|.*[A-Za-z]{3}.*[0-9]{4}.*")
_MICROSECOND = timedelta(microseconds=1)
_EPOCH = datetime(1970, 1, 1)

_PART_OF_CODE = {
    "%Y": "year",
    "%y": "year",
    "%m": "month",
    "%b": "month",
    "%B": "month",
    "%d": "day",
    "%a": "weekday",
    "%A": "weekday",
    "%H": "hour",
    "%I": "hour",
    "%p": "half of the day",
    "%M": "minute",
    "%S": "second",
    "%f": "fraction of a second",
    "%z": "offset",
    "%Z": "zone",
}
_EXAMPLE_FORMAT = 'Write, for example: date_format: "%d/%m/%Y"'


def looks_like_a_date(text: Any) -> bool:
    """Whether a limit was meant as a date rather than a number, even if it is misspelt."""
    return isinstance(text, str) and _MEANT_AS_A_DATE.fullmatch(text.strip()) is not None


def parse_date_limit(text: str) -> date:
    """A whole day, or a `datetime` in UTC with no zone."""
    text = text.strip()
    fault = Invalid(
        f"{quote(text)} is not a date",
        "Write it as 2026-01-31, 2026-01-31 18:30 or 2026-01-31T18:30:00+01:00.",
    )
    if not re.fullmatch(_LIMIT, text):
        raise fault
    try:
        if re.fullmatch(_DAY, text):
            return date.fromisoformat(text)
        moment = datetime.fromisoformat(re.sub(" (?=[Z+-])", "", text.replace("UTC", "Z")))
        if moment.tzinfo is None:
            return moment
        return moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        raise fault from None


def date_bound(operator: Operator, limit: date) -> tuple[Operator, int]:
    """A comparison with a day or a moment, as >= or < some microseconds since 1970."""
    if isinstance(limit, datetime):
        start = limit
        length = _MICROSECOND
    else:
        start = datetime(limit.year, limit.month, limit.day)
        length = timedelta(days=1)
    since_epoch = start - _EPOCH
    if operator in (">", "<="):
        since_epoch += length
    if operator.startswith(">"):
        return ">=", since_epoch // _MICROSECOND
    return "<", since_epoch // _MICROSECOND


def _is_mistaken_for_iso(date_format: str) -> bool:
    """Whether it writes a date as text that is another date in ISO 8601, as %Y-%d-%m does."""
    sample = datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)
    start = re.match(rf"{_DAY}|[0-9]{{8}}", sample.strftime(date_format))
    if start is None:
        return False
    try:
        return date.fromisoformat(start.group()) != sample.date()
    except ValueError:
        return False


def _check_codes(codes: list[str]) -> None:
    for code in codes:
        if code not in _PART_OF_CODE:
            remedy = f"The codes are {listing(_PART_OF_CODE, most=len(_PART_OF_CODE))}."
            raise Invalid(f"date_format has no code {quote(code)}", remedy)
    parts = Counter(_PART_OF_CODE[code] for code in codes)
    for part, count in parts.items():
        if count > 1:
            raise Invalid(f"date_format has the {part} twice", "%m is the month and %M the minute.")
    for part in ("year", "month"):
        if part not in parts:
            raise Invalid(f"date_format has no {part}", _EXAMPLE_FORMAT)
    if "minute" in parts and "hour" not in parts:
        raise Invalid("date_format has a minute and no hour", "Add %H.")
    if ("%I" in codes) != ("%p" in codes):
        raise Invalid("%I and %p go together", "Write %I with %p for 6 PM, or %H alone for 18.")


def _parse_date_format(value: Any) -> str:
    date_format = parse_text(value)
    _check_codes([code for code in re.findall("%.?", date_format) if code != "%%"])
    if not date_format.isprintable():
        raise Invalid("date_format has a character that cannot be printed", _EXAMPLE_FORMAT)
    if _is_mistaken_for_iso(date_format):
        raise Invalid(
            f"dates written as {quote(date_format)} cannot be told from ISO 8601",
            "Write the data's dates as 2026-01-31.",
        )
    return date_format


DateFormat = Annotated[str, ParsedBy(_parse_date_format, {"type": "string"})]
