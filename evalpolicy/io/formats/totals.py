"""The totals row with which a spreadsheet often ends."""

import re
from collections.abc import Callable, Sequence

from evalpolicy.io.reading import FileReading
from evalpolicy.words import quote

_TOTAL = re.compile(r"(grand |sub)?totals?|sum(me)?|gesamt\w*|average|mean", re.IGNORECASE)


def totals_word(row: Sequence[str]) -> str | None:
    """A row's first cell, if it is a word such as Total."""
    first = next((cell.strip() for cell in row if cell.strip()), "")
    if _TOTAL.fullmatch(first.rstrip(": ")):
        return first
    return None


def refuse_totals(reading: FileReading, last_row: Sequence[str], place: str, is_unique: Callable[[str], bool]) -> None:
    """Refuse a last row that starts with such a word, unless the word occurs elsewhere too."""
    word = totals_word(last_row)
    if word and is_unique(word):
        raise reading.error(f"{place} ({quote(word)}) looks like a totals row", "Delete it: each row is a prediction.")
