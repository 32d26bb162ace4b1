"""Excel workbooks."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from evalpolicy.errors import import_extra
from evalpolicy.io.formats.header import HEAD_LINES, find_header, refuse_rows_above
from evalpolicy.io.formats.mixed_cells import cell_text, mixed_batch
from evalpolicy.io.formats.totals import refuse_totals
from evalpolicy.io.formats.xlsx.archive import DAMAGED, open_archive
from evalpolicy.io.formats.xlsx.sheet_layout import Layout
from evalpolicy.io.raw import ReadBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.labels import label_key
from evalpolicy.words import listing, quote


def _index(ordered: Sequence[int], value: int) -> int | None:
    index = bisect_left(ordered, value)
    if index < len(ordered) and ordered[index] == value:
        return index
    return None


def _fill_merged(rows: list[list[Any]], ranges: list[Any], layout: Layout) -> None:
    """A cell merged down several rows, as pandas writes a repeated index value, is stored in the first alone."""
    filled: dict[int, int] = {}
    for (top, left), (bottom, right) in sorted(ranges):
        column = _index(layout.columns, left)
        first = _index(layout.rows, top)
        if left != right or column is None or first is None:
            continue
        # Ranges may not overlap. If they do, no cell is filled twice.
        start = max(first + 1, filled.get(column, 0))
        filled[column] = max(start, bisect_right(layout.rows, bottom))
        for row in rows[start : filled[column]]:
            # A row that holds nothing else is blank, as under a header two rows high.
            if any(cell != "" for cell in row):
                row[column : column + 1] = rows[first][column : column + 1]


@dataclass(frozen=True)
class _Sheet:
    """A visible sheet, whose cells become Python values only when they are asked for."""

    name: str
    cells: Any
    layout: Layout
    """Where the rows and columns of `cells` are in the workbook."""

    def rows(self, most: int | None = None) -> list[list[Any]]:
        rows: list[list[Any]] = self.cells.to_python(skip_empty_area=False, nrows=most)
        _fill_merged(rows, self.cells.merged_cell_ranges, self.layout)
        return rows


@dataclass(frozen=True)
class _Table:
    """A sheet with its first rows as text, and the index of the header among them."""

    sheet: _Sheet
    head: list[list[str]]
    start: int

    @property
    def header(self) -> list[str]:
        return self.head[self.start]


@contextmanager
def _readable(reading: FileReading, calamine: Any) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in the library is no Exception, and its class cannot be imported.
        if not isinstance(error, (calamine.CalamineError, *DAMAGED)) and type(error).__name__ != "PanicException":
            raise
        raise reading.error(f"not a readable workbook: {error}", "Is the file cut off, or encrypted?") from None


def _tables(reading: FileReading, calamine: Any, path: str, stored_bytes: int) -> Iterator[_Table]:
    """Each visible sheet that has rows."""
    stream, layouts = open_archive(reading, path, stored_bytes)
    book = calamine.CalamineWorkbook.from_filelike(stream)
    for about in book.sheets_metadata:
        if about.visible != calamine.SheetVisibleEnum.Visible or about.typ != calamine.SheetTypeEnum.WorkSheet:
            continue
        cells = book.get_sheet_by_name(about.name, load_merged_cells=True)
        if cells.end is None:
            continue
        bottom, right = cells.end
        sheet = _Sheet(about.name, cells, layouts.get(about.name, Layout(range(bottom + 1), range(right + 1))))
        head = [[*map(cell_text, row)] for row in sheet.rows(HEAD_LINES)]
        yield _Table(sheet, head, find_header(reading, iter(head)))


def _judged_table(reading: FileReading, tables: Iterator[_Table]) -> _Table | None:
    """The sheet that holds the policy's columns, or else the first. With no policy, the longest."""
    if not reading.specs:
        return max(tables, key=lambda table: table.sheet.cells.end[0], default=None)
    judged = None
    fitting = []
    for table in tables:
        if reading.required <= set(map(label_key, table.header)):
            fitting.append(table.sheet.name)
            judged = table
        judged = judged or table
    if len(fitting) > 1:
        message = f"the sheets {listing(map(quote, fitting))} all hold the policy's columns"
        raise reading.error(message, "Hide or remove all but the one to judge.")
    return judged


def _is_value(cell: Any) -> bool:
    return type(cell) is not str or bool(cell.strip())


def workbook_batches(reading: FileReading, path: str, stored_bytes: int) -> Iterator[ReadBatch]:
    """`stored_bytes` is the size of the file that was given, which is less if the workbook came out of gzip or zstd."""
    calamine = import_extra("python_calamine", "xlsx", f"{reading.name}: reading a workbook")
    with _readable(reading, calamine):
        table = _judged_table(reading, _tables(reading, calamine, path, stored_bytes))
        if table is None:
            raise reading.error("no visible sheet has rows", "Check the step that wrote it.")
        body = table.sheet.rows()[table.start + 1 :]
    positions = reading.match(table.header)
    refuse_rows_above(reading, positions, table.head[: table.start], table.head[table.start + 1 :], "row")
    indices = table.sheet.layout.rows[table.start + 1 :]
    rows = {index + 1: row for index, row in zip(indices, body, strict=False) if any(map(_is_value, row))}
    if rows:
        last = max(rows)
        refuse_totals(
            reading, [*map(cell_text, rows[last])], f"row {last}", lambda w: sum(w in r for r in rows.values()) < 2
        )
    columns = {key: [row[position] for row in rows.values()] for key, position in positions.items()}
    yield partial(mixed_batch, reading, columns, list(rows), "row")
