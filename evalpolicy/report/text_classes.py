"""The terminal report's tables of classes."""

from dataclasses import replace

from evalpolicy.report.syntax.terminal import WIDTH, cells_in, table, truncate
from evalpolicy.report.view.classes import ClassesView
from evalpolicy.report.view.tables import LONGEST_NAME, Table, abridge

_INDENT = 2
_MOST_OF_MANY = 5
_NARROWEST_NAME = 12


def class_sections(classes: ClassesView, *, worst_are_listed: bool) -> list[list[str]]:
    """The whole matrix if it fits, and otherwise the worst classes and the most confused pairs.

    With `worst_are_listed`, a rule has shown the worst classes already.
    """
    if not classes.has_matrix:
        return [_class_table(classes)]
    if classes.are_few and (matrix := _matrix(classes)):
        return [matrix]
    if worst_are_listed and not classes.are_few:
        return [_pair_table(classes)]
    return [_class_table(classes), _pair_table(classes)]


def _short(name: str, width: int) -> str:
    return truncate(abridge(name, width), width)


def _lines(content: Table, name_width: int) -> list[str]:
    names = content.name_columns
    rows = [
        [*(_short(name, name_width) for name in row[:names]), *row[names:]] for row in content.rows
    ]
    return table([content.header, *rows], left_aligned=names, indent=_INDENT)


def _fits(lines: list[str]) -> bool:
    return max(map(cells_in, lines)) <= WIDTH


def _fitted(content: Table) -> list[str]:
    """A table with names as long as the screen allows. At their shortest, it may still not fit."""
    for name_width in range(LONGEST_NAME, _NARROWEST_NAME - 1, -1):
        lines = _lines(content, name_width)
        if _fits(lines):
            break
    return lines


def _matrix(classes: ClassesView) -> list[str]:
    """The matrix, or nothing if it is too wide. Numbers stand in for names that do not fit."""
    named = classes.matrix_table()
    lines = _lines(named, LONGEST_NAME)
    if _fits(lines):
        return lines
    numbers = [f"#{number}" for number in range(1, len(named.rows) + 1)]
    rows = [[number, *row] for number, row in zip(numbers, named.rows, strict=True)]
    beyond_classes = named.header[len(numbers) + 1 :]
    lines = _fitted(Table(["", named.header[0], *numbers, *beyond_classes], rows, name_columns=2))
    if _fits(lines):
        return lines
    return []


def _class_table(classes: ClassesView) -> list[str]:
    content = classes.class_table(_MOST_OF_MANY)
    lines = _fitted(content)
    if not _fits(lines):
        # The last column follows from the others.
        rows = [row[:-1] for row in content.rows]
        lines = _fitted(replace(content, header=content.header[:-1], rows=rows))
    if classes.are_few:
        return lines
    return [f"{classes.class_caption(content)}:", *lines]


def _pair_table(classes: ClassesView) -> list[str]:
    content = classes.pair_table(_MOST_OF_MANY)
    caption = classes.pair_caption(content)
    if not content.rows:
        return [f"{caption}."]
    if content.hidden:
        caption += " (--format json lists all)"
    return [f"{caption}:", *_fitted(content)]
