"""How the inputs write numbers, dates and group values, settled once from all their cells.

The first pass takes every file to be written plainly, and notes where that is in doubt. Only then
do two more follow: one that looks closely at the doubtful columns, and one that reads the rows as
settled. The order of dates needs no close look, since the first pass gathers all that shows it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from operator import or_

from evalpolicy.errors import DataError, Problem
from evalpolicy.io.columns import ColumnSpecs
from evalpolicy.io.dates.style import Order, UnclearOrder
from evalpolicy.io.evidence import ColumnText, Evidence, FileColumn
from evalpolicy.io.numbers import Mark, NumberFormat, Signs
from evalpolicy.labels import TWO_NUMBERS, spelt_several_ways, value_key
from evalpolicy.words import quote

_MARKS = {
    Signs.POINT: Mark.POINT,
    Signs.COMMA: Mark.COMMA,
    Signs.POINT | Signs.COMMA: Mark.DISPUTED,
}


def doubtful_columns(specs: ColumnSpecs, evidence: Evidence) -> set[str]:
    """The keys of the columns to look at closely, if a first pass may have misread any."""
    doubtful = set()
    for key in specs.keys() & {key for key, _ in evidence.fractions}:
        if spelt_several_ways(evidence.fractions_in(key)):
            doubtful.add(key)
    files_differ = len(evidence.marks) > 1 or len(evidence.separators) > 1
    if doubtful or files_differ or Mark.DISPUTED in evidence.marks:
        # A column takes its decimal mark from the others, so either all numbers are examined or
        # none.
        doubtful |= {key for key, spec in specs.items() if spec.as_numbers}
    return doubtful


def _mark_shown_by(signs: Iterable[Signs]) -> Mark | None:
    """None if the signs show neither mark."""
    together = reduce(or_, signs, Signs.NONE)
    return _MARKS.get(together & ~Signs.PERCENT)


def _number_formats(
    columns: Mapping[FileColumn, ColumnText], baseline_files: Collection[int]
) -> dict[FileColumn, NumberFormat]:
    """Each column's format.

    Its own cells settle its mark, or else its file's, or else those of the other files.
    """
    by_file: dict[int, Signs] = defaultdict(lambda: Signs.NONE)
    separators_with_marks = set()
    with_percent = set()
    for (file, key), text in columns.items():
        by_file[file] |= text.signs
        if text.separator and _mark_shown_by([text.signs]):
            separators_with_marks.add(text.separator)
        if Signs.PERCENT in text.signs:
            # The baseline is another model, whose scores may be on another scale.
            with_percent.add((key, file in baseline_files))
    elsewhere = _mark_shown_by(by_file.values()) or Mark.UNKNOWN

    formats = {}
    for column, text in columns.items():
        mark = _mark_shown_by([text.signs]) or _mark_shown_by([by_file[column.file]])
        if mark is None:
            mark = elsewhere
            if text.separator and separators_with_marks - {text.separator}:
                # A file with another separator was written otherwise, so its mark need not be this
                # one's.
                mark = Mark.DISPUTED
        is_baseline = column.file in baseline_files
        formats[column] = NumberFormat(mark, percent=(column.key, is_baseline) in with_percent)
    return formats


def _zeros_matter(spellings: set[str]) -> bool:
    """Whether text has both 4.9 and 4.10, as versions do.

    A number format would give all the same number of places.
    """
    decimals = [spelling for spelling in spellings if spelling.replace(".", "", 1).isdigit()]
    places = {len(decimal.partition(".")[2]) for decimal in decimals}
    return len(places - {0}) > 1


def _told_apart(columns: list[ColumnText]) -> frozenset[str]:
    """The numbers whose spellings are each a group value of their own.

    A stored number has no spelling of its own, so 0.5 is one with the text 0.50, unless the text's
    zeros matter.
    """
    written = {spelling for column in columns if column.has_text for spelling in column.fractions}
    if _zeros_matter(written):
        return spelt_several_ways(spelling for column in columns for spelling in column.fractions)
    return spelt_several_ways(written)


def settle(
    specs: ColumnSpecs, examined: Mapping[FileColumn, ColumnText], baseline_files: Collection[int]
) -> ColumnSpecs:
    """The same columns, each with how it is to be read."""
    numeric = {
        column: text
        for column, text in examined.items()
        if column.key in specs and specs[column.key].as_numbers
    }
    formats = defaultdict[str, dict[int, NumberFormat]](dict)
    for column, number_format in _number_formats(numeric, baseline_files).items():
        formats[column.key][column.file] = number_format
    texts = defaultdict[str, list[ColumnText]](list)
    for column, text in examined.items():
        texts[column.key].append(text)
    settled = {}
    for key, spec in specs.items():
        told_apart = spec.told_apart | _told_apart(texts[key])
        settled[key] = replace(spec, formats=formats[key], told_apart=told_apart)
    return settled


def date_orders_to_tell(
    specs: ColumnSpecs, evidence: Evidence, data_name: str
) -> dict[str, dict[str, Order]]:
    """By column and spelling, the order of the dates that a first pass has misread.

    Raises DataError if the cells of any column leave their order open, or disagree on it.
    """
    orders = defaultdict[str, dict[str, Order]](dict)
    problems = []
    for (key, spelling), shown in sorted(evidence.date_orders.items()):
        try:
            order = shown.order()
        except UnclearOrder as unclear:
            message = f"{data_name}: column {quote(specs[key].name)}: {unclear}"
            problems.append(Problem(message, unclear.remedy))
            continue
        if shown.needs_second_read(order):
            orders[key][spelling] = order
    if problems:
        raise DataError(*problems)
    return dict(orders)


def with_date_orders(specs: ColumnSpecs, orders: Mapping[str, Mapping[str, Order]]) -> ColumnSpecs:
    """The same columns, with the order of the dates in some."""
    return {
        key: replace(spec, date_style=replace(spec.date_style, orders=orders.get(key, {})))
        for key, spec in specs.items()
    }


def rival_readings(values: set[str], *, decimal_commas: bool) -> Iterator[tuple[str, str]]:
    """Each group value such as 1,500 with another, 1.5 or 1500, that may or may not be the same
    number.
    """
    for value in sorted(values):
        number = TWO_NUMBERS.fullmatch(value)
        if number is None:
            continue
        whole, mark, rest = number.groups()
        rivals = []
        if mark == ",":
            rivals.append(value_key(f"{whole}.{rest}"))
        if mark == "," or decimal_commas:
            rivals.append(whole + rest)
        for rival in rivals:
            if rival in values:
                yield value, rival
