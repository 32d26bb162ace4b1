"""Numbers, lists and users' text as they appear in messages."""

import difflib
import re
from collections.abc import Iterable, Sequence

from evalpolicy.compare import TOLERANCE

LOG_COMMAND = re.compile(r"(##(?:vso)?)\[", re.IGNORECASE)


def printable(text: str) -> str:
    """One line that no terminal or CI runner acts on."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    return LOG_COMMAND.sub(r"\1\\[", text)


def shorten(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def quote(text: str) -> str:
    return f"'{shorten(text)}'"


def listing(items: Iterable[str], most: int = 8, last: str = "and") -> str:
    names = list(items)
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: float, noun: str) -> str:
    return f"{figure(count)} {noun}{'' if count == 1 else 's'}"


def exact(number: float) -> str:
    """The shortest text that reads back as this number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def figure(number: float | None, digits: int = 4) -> str:
    """A number for reading: `digits` significant digits, and never fewer than the whole part has."""
    if number is None:
        return "undefined"
    if 1e15 > abs(number) >= 100:
        return f"{number:,.{max(digits - 2, 1)}f}".rstrip("0").rstrip(".")
    return f"{number + 0.0:.{digits}g}"


def suggestion(word: str, known: Sequence[str]) -> str:
    """'Did you mean ...? ', or nothing where no known word is near."""
    by_case = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word.lower()[:100], by_case, n=1)
    return f"Did you mean {quote(by_case[near[0]])}? " if near else ""


def _differ_by_rounding(number: float, limit: float) -> bool:
    """Whether two numbers of any unit are the same. Whole numbers may be counts, which are exact."""
    if number % 1 == 0 and limit % 1 == 0 and abs(limit) <= 2**53:
        return number == limit
    return abs(number - limit) <= TOLERANCE * abs(limit)


def figure_beside(number: float | None, limit: float | None) -> str:
    """A value with as many digits as it takes not to look equal to, or beyond, a limit that it is not."""
    if number is None or limit is None:
        return figure(number)
    if _differ_by_rounding(number, limit):
        return figure(limit, 12)
    for digits in range(4, 18):
        text = figure(number, digits)
        if (float(text.replace(",", "")) - limit) * (number - limit) > 0:
            break
    return text
