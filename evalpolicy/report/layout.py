"""Plain text that fits a terminal."""

import textwrap
import unicodedata
from collections.abc import Sequence

from evalpolicy.words import printable

WIDTH = 80
_COLOURS = {"pass": 32, "fail": 31, "inconclusive": 33, "waived": 36, "warning": 33}


def paint(text: str, status: str, colour: bool) -> str:
    return f"\x1b[1;{_COLOURS[status]}m{text}\x1b[0m" if colour and status in _COLOURS else text


def cells_in(text: str) -> int:
    """The width on a terminal."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def cut(text: str, most: int) -> str:
    if cells_in(text) <= most:
        return text
    text = text[:most]
    while cells_in(text) > most - 3:
        text = text[:-1]
    return text + "..."


def wrap(text: str, first: str = "", indent: int | None = None, width: int = WIDTH) -> list[str]:
    rest = " " * (len(first) if indent is None else indent)
    # textwrap counts characters, and East Asian ones take two cells.
    for characters in range(width, width // 2 - 1, -1):
        lines = textwrap.TextWrapper(characters, first, rest, break_on_hyphens=False).wrap(printable(text))
        if all(cells_in(line) <= width for line in lines):
            break
    return lines


def table(rows: Sequence[Sequence[str]], left: int = 1, indent: int = 0) -> list[str]:
    """The first `left` columns are aligned left, and the others right."""
    safe = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cells_in, column)) for column in zip(*safe, strict=True)]

    def pad(index: int, cell: str) -> str:
        space = " " * (widths[index] - cells_in(cell))
        return cell + space if index < left else space + cell

    return [(" " * indent + "  ".join(pad(*cell) for cell in enumerate(row))).rstrip() for row in safe]
