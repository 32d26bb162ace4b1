"""Plain text that fits a terminal."""

import re
import textwrap
from collections.abc import Sequence

from evalpolicy.words import printable

WIDTH = 80
_ANSI_COLOURS = {"pass": 32, "fail": 31, "inconclusive": 33, "waived": 36, "warning": 33}
_JOINER_OF_LETTERS = re.compile("\u200d(?![\u2190-\u2bff\U0001f000-\U0001faff])")
"""A joiner that no emoji follows. rich takes any joiner to merge two characters into one cell."""


def paint(text: str, status: str, colour: bool) -> str:
    """The text in the colour of a status, if `colour` is on and the status has one."""
    if not colour or status not in _ANSI_COLOURS:
        return text
    return f"\x1b[1;{_ANSI_COLOURS[status]}m{text}\x1b[0m"


def cells_in(text: str) -> int:
    """The width of the text on a terminal, in character cells."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(_JOINER_OF_LETTERS.sub("", text))


def padding(text: str, width: int) -> str:
    """The spaces that bring the text to this width."""
    return " " * (width - cells_in(text))


def truncate(text: str, width: int) -> str:
    """The text within this width, ending in '...' if it was cut."""
    if cells_in(text) <= width:
        return text
    # Accents and joiners take no room, so more characters than cells may fit.
    kept = text[: 4 * width]
    while cells_in(kept) > width - 3:
        kept = kept[:-1]
    return kept + "..."


def wrap(
    text: str, prefix: str = "", *, indent: int | None = None, width: int = WIDTH
) -> list[str]:
    """The text as printable lines.

    The first starts with `prefix`; the others are indented as far, or by `indent`.
    """
    if indent is None:
        indent = len(prefix)
    # textwrap counts characters, and East Asian ones take two cells, so allow fewer until every
    # line fits.
    for characters in range(width, width // 2 - 1, -1):
        lines = textwrap.wrap(
            printable(text),
            characters,
            initial_indent=prefix,
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )
        if all(cells_in(line) <= width for line in lines):
            break
    return lines


def wrap_after_status(status: str, text: str, *, margin: int = 0, colour: bool) -> list[str]:
    """A status in its colour, with the text wrapped to the right of it."""
    status_ends = margin + len(status)
    lines = wrap(text, " " * (status_ends + 2)) or [""]
    # A colour's codes take no room, so the status goes in after the wrapping.
    lines[0] = " " * margin + paint(status, status.lower(), colour) + lines[0][status_ends:]
    return lines


def grid(entries: Sequence[str], indent: int) -> list[str]:
    """Printable entries from left to right, in as many equal columns as fit."""
    gutter = 3
    width = max(map(cells_in, entries)) + gutter
    in_a_line = max(1, (WIDTH - indent + gutter) // width)
    padded = [entry + padding(entry, width) for entry in entries]
    return [
        " " * indent + "".join(padded[start : start + in_a_line]).rstrip()
        for start in range(0, len(padded), in_a_line)
    ]


def table(rows: Sequence[Sequence[str]], *, left_aligned: int = 1, indent: int = 0) -> list[str]:
    """The rows as printable lines in columns.

    The first `left_aligned` columns are aligned left, the others right.
    """
    printable_rows = [[printable(entry) for entry in row] for row in rows]
    widths = [max(map(cells_in, column)) for column in zip(*printable_rows, strict=True)]

    def aligned(column: int, entry: str) -> str:
        spaces = padding(entry, widths[column])
        if column < left_aligned:
            return entry + spaces
        return spaces + entry

    lines = []
    for row in printable_rows:
        entries = [aligned(column, entry) for column, entry in enumerate(row)]
        line = " " * indent + "  ".join(entries)
        lines.append(line.rstrip())
    return lines
