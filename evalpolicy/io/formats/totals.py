"""The totals row with which a spreadsheet often ends.

A reader refuses a last row that starts with a word such as Total, unless the word occurs in other
rows too.
"""

import re
from collections.abc import Sequence

from evalpolicy.errors import DataError
from evalpolicy.io.reading import FileReading
from evalpolicy.words import quote

_TOTAL = re.compile(r"(grand |sub)?totals?|sum(me)?|gesamt\w*|average|mean", re.IGNORECASE)


def totals_word(row: Sequence[str]) -> str | None:
    """A row's first cell, if it is a word such as Total."""
    first = next((cell.strip() for cell in row if cell.strip()), "")
    if _TOTAL.fullmatch(first.rstrip(": ")):
        return first
    return None


def totals_error(reading: FileReading, place: str, word: str) -> DataError:
    """The error for such a row. `place` is where it is, as in "line 12"."""
    return reading.error(
        f"{place} ({quote(word)}) looks like a totals row", "Delete it: each row is a prediction."
    )
