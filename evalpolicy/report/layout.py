"""Plain text that fits a terminal."""

import textwrap
import unicodedata
from collections.abc import Sequence

from evalpolicy.words import printable

WIDTH = 80
_COLOURS = {"pass": 32, "fail": 31, "inconclusive": 33, "waived": 36, "warning": 33}


def paint(text: str, status: str, colour: bool) -> str:
    return f"\x1b[1;{_COLOURS[status]}m{text}\x1b[0m" if colour and status in _COLOURS else text


def wrap(text: str, first: str = "", indent: int | None = None, width: int = WIDTH) -> list[str]:
    rest = " " * (len(first) if indent is None else indent)
    wrapper = textwrap.TextWrapper(width, first, rest, break_on_hyphens=False)
    lines = wrapper.wrap(printable(text))
    # textwrap counts characters, and some take two cells: East Asian ones, and ≥ and ≤ once they are spelt in ASCII.
    while wrapper.width > width // 2 and any(
        _cells(line) + line.count("≥") + line.count("≤") > width for line in lines
    ):
        wrapper.width -= 1
        lines = wrapper.wrap(printable(text))
    return lines


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def table(rows: Sequence[Sequence[str]], left: int = 1, indent: int = 0) -> list[str]:
    """The first `left` columns are aligned left, and the others right."""
    safe = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_cells, column)) for column in zip(*safe, strict=True)]

    def pad(index: int, cell: str) -> str:
        space = " " * (widths[index] - _cells(cell))
        return cell + space if index < left else space + cell

    return [(" " * indent + "  ".join(pad(*cell) for cell in enumerate(row))).rstrip() for row in safe]
