"""How the inputs write numbers and group values, settled once from all their cells.

The first pass takes every file to be written plainly, and notes where that is in doubt. Only then do two more follow:
one that looks closely at the doubtful columns, and one that reads the rows as settled.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import reduce
from operator import or_

from evalpolicy.data.blocks import Wants
from evalpolicy.data.evidence import ColumnText, Evidence, FileColumn
from evalpolicy.data.numbers import Mark, NumberFormat, Signs
from evalpolicy.labels import spelt_several_ways

_MARKS = {Signs.POINT: Mark.POINT, Signs.COMMA: Mark.COMMA, Signs.POINT | Signs.COMMA: Mark.DISPUTED}


def doubtful_columns(wants: Wants, evidence: Evidence) -> set[str]:
    """The keys of the columns to look at closely, if a first pass may have misread any."""
    doubtful = set()
    for key in wants:
        if spelt_several_ways(spelling for column, spelling in evidence.fractions if column == key):
            doubtful.add(key)
    if doubtful or Mark.DISPUTED in evidence.marks or len(evidence.marks) > 1 or len(evidence.separators) > 1:
        doubtful |= {key for key, want in wants.items() if want.number}
    return doubtful


def _mark_shown_by(signs: Iterable[Signs]) -> Mark | None:
    return _MARKS.get(reduce(or_, signs, Signs.NONE) & ~Signs.PERCENT)


def _number_formats(
    columns: Mapping[FileColumn, ColumnText], baseline_files: Collection[int]
) -> dict[FileColumn, NumberFormat]:
    """A column's own cells settle its mark, or else its file's, or else those of the other files."""
    by_file: dict[int, Signs] = defaultdict(lambda: Signs.NONE)
    separators = set()
    with_percent = set()
    for (file, key), text in columns.items():
        by_file[file] |= text.signs
        if text.separator and _mark_shown_by([text.signs]):
            separators.add(text.separator)
        if Signs.PERCENT in text.signs:
            # The baseline is another model, whose scores may be on another scale.
            with_percent.add((key, file in baseline_files))
    elsewhere = _mark_shown_by(by_file.values()) or Mark.UNKNOWN

    formats = {}
    for column, text in columns.items():
        mark = _mark_shown_by([text.signs]) or _mark_shown_by([by_file[column.file]])
        if mark is None:
            written_otherwise = text.separator and separators - {text.separator}
            mark = Mark.DISPUTED if written_otherwise else elsewhere
        formats[column] = NumberFormat(mark, percent=(column.key, column.file in baseline_files) in with_percent)
    return formats


def settle(wants: Wants, examined: Mapping[FileColumn, ColumnText], baseline_files: Collection[int]) -> Wants:
    """The same columns, each with how it is to be read."""
    numeric = {column: text for column, text in examined.items() if column.key in wants and wants[column.key].number}
    formats = _number_formats(numeric, baseline_files)
    settled = {}
    for key, want in wants.items():
        written = [text.fractions for column, text in examined.items() if column.key == key and text.has_text]
        settled[key] = replace(
            want,
            formats={column.file: found for column, found in formats.items() if column.key == key},
            told_apart=want.told_apart
            | spelt_several_ways(spelling for fractions in written for spelling in fractions),
        )
    return settled
