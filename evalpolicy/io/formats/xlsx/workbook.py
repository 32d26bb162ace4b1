"""Excel workbooks."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from evalpolicy.errors import import_extra
from evalpolicy.frozen import frozen
from evalpolicy.io.formats.format import PlainFile
from evalpolicy.io.formats.header import HEAD_LINES, find_header, refuse_rows_above
from evalpolicy.io.formats.mixed_cells import mixed_batch
from evalpolicy.io.formats.totals import totals_error, totals_word
from evalpolicy.io.formats.xlsx.archive import DAMAGED, open_archive
from evalpolicy.io.formats.xlsx.sheet_layout import Layout
from evalpolicy.io.raw import RawBatch, ReadBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.io.whole_rows import WholeRows, cell_text, series_of_values
from evalpolicy.words import listing, quote


def _index(ordered: Sequence[int], value: int) -> int | None:
    index = bisect_left(ordered, value)
    if index < len(ordered) and ordered[index] == value:
        return index
    return None


def _fill_merged(rows: list[list[Any]], ranges: list[Any], layout: Layout) -> None:
    """A cell merged down several rows, as pandas writes a repeated index value, is stored in the
    first alone.
    """
    filled_to: dict[int, int] = {}
    for (top, left), (bottom, right) in sorted(ranges):
        column = _index(layout.columns, left)
        first = _index(layout.rows, top)
        if left != right or column is None or first is None:
            continue
        # Ranges may not overlap. If they do, no cell is filled twice.
        start = max(first + 1, filled_to.get(column, 0))
        filled_to[column] = max(start, bisect_right(layout.rows, bottom))
        for row in rows[start : filled_to[column]]:
            # A row that holds nothing else is blank, as under a header two rows high.
            if any(cell != "" for cell in row):
                row[column : column + 1] = rows[first][column : column + 1]


@frozen
class _Sheet:
    """A visible sheet, whose cells become Python values only when they are asked for."""

    name: str
    cells: Any
    layout: Layout
    """Where the rows and columns of `cells` are in the workbook."""

    def rows(self, most: int | None = None) -> list[list[Any]]:
        """Its rows from the top, with merged cells filled in."""
        rows: list[list[Any]] = self.cells.to_python(skip_empty_area=False, nrows=most)
        _fill_merged(rows, self.cells.merged_cell_ranges, self.layout)
        return rows


@frozen
class _Table:
    """A sheet with its first rows as text, and the index of the header among them."""

    sheet: _Sheet
    head: list[list[str]]
    header_index: int

    @property
    def header(self) -> list[str]:
        return self.head[self.header_index]


@contextmanager
def _readable(reading: FileReading, calamine: Any) -> Iterator[None]:
    """Word what a damaged workbook raises as a problem of the file."""
    try:
        yield
    except BaseException as error:
        # A panic in the library is no Exception, and its class cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not is_panic and not isinstance(error, (calamine.CalamineError, *DAMAGED)):
            raise
        raise reading.error(
            f"not a readable workbook: {error}", "Is the file cut off, or encrypted?"
        ) from None


def _tables(reading: FileReading, calamine: Any, file: PlainFile) -> Iterator[_Table]:
    """Each visible sheet that has rows."""
    archive = open_archive(reading, file)
    book = calamine.CalamineWorkbook.from_filelike(archive.stream)
    for about in book.sheets_metadata:
        if (
            about.visible != calamine.SheetVisibleEnum.Visible
            or about.typ != calamine.SheetTypeEnum.WorkSheet
        ):
            continue
        cells = book.get_sheet_by_name(about.name, load_merged_cells=True)
        if cells.end is None:
            continue
        bottom, right = cells.end
        whole = Layout(range(bottom + 1), range(right + 1))
        sheet = _Sheet(about.name, cells, archive.layouts.get(about.name, whole))
        head = [list(map(cell_text, row)) for row in sheet.rows(HEAD_LINES)]
        yield _Table(sheet, head, find_header(reading, head))


def _judged_table(reading: FileReading, tables: Iterator[_Table]) -> _Table | None:
    """The sheet that holds the policy's columns, or else the first. With no policy, the longest."""
    if not reading.specs:
        return max(tables, key=lambda table: table.sheet.cells.end[0], default=None)
    judged = None
    fitting = []
    for table in tables:
        if reading.required <= reading.keys_in(table.header):
            fitting.append(table.sheet.name)
            judged = table
        elif judged is None:
            judged = table
    if len(fitting) > 1:
        message = f"the sheets {listing(map(quote, fitting))} all hold the policy's columns"
        raise reading.error(message, "Hide or remove all but the one to judge.")
    return judged


def _is_value(cell: Any) -> bool:
    return type(cell) is not str or bool(cell.strip())


def _refuse_totals(reading: FileReading, rows: dict[int, list[Any]]) -> None:
    if not rows:
        return
    last = max(rows)
    word = totals_word(list(map(cell_text, rows[last])))
    if word and sum(word in row for row in rows.values()) < 2:
        raise totals_error(reading, f"row {last}", word)


def _refuse_empty_rows(reading: FileReading, filled: list[int], *, first: int) -> None:
    """In a sheet of nothing but tags, an empty row may be a prediction."""
    for expected, number in enumerate(filled, first):
        if number != expected:
            raise reading.error(
                f"row {expected} is empty, so it may be a row with no class, or no row",
                "Add a column that every row fills, such as an id.",
            )


def _whole_rows(header: Sequence[str], rows: Collection[list[Any]]) -> WholeRows:
    """A sheet's columns that hold anything."""
    names = []
    columns = []
    for position, name in enumerate(header):
        cells = [row[position] if _is_value(row[position]) else None for row in rows]
        if name.strip() or any(cell is not None for cell in cells):
            names.append(name)
            columns.append(series_of_values(cells))
    return WholeRows.of(names, columns)


def workbook_batches(reading: FileReading, file: PlainFile) -> Iterator[ReadBatch]:
    """The one batch of a workbook: the rows of the sheet that holds the policy's columns."""
    calamine = import_extra("python_calamine", "xlsx", f"{reading.name}: reading a workbook")
    with _readable(reading, calamine):
        table = _judged_table(reading, _tables(reading, calamine, file))
        if table is None:
            raise reading.error("no visible sheet has rows", "Check the step that wrote it.")
        body_start = table.header_index + 1
        body = table.sheet.rows()[body_start:]
    positions = reading.match(table.header)
    titles = table.head[: table.header_index]
    refuse_rows_above(reading, positions, above=titles, below=table.head[body_start:], unit="row")

    indices = table.sheet.layout.rows[body_start:]
    rows_by_number = {
        index + 1: row
        for index, row in zip(indices, body, strict=False)
        if any(map(_is_value, row))
    }
    _refuse_totals(reading, rows_by_number)
    if reading.holds_only_tags(positions, sum(map(_is_value, table.header))):
        _refuse_empty_rows(reading, list(rows_by_number), first=body_start + 1)
    columns = {
        key: [row[position] for row in rows_by_number.values()]
        for key, position in positions.items()
    }

    def read() -> RawBatch:
        batch = mixed_batch(
            reading,
            columns,
            lines=list(rows_by_number),
            unit="row",
            indexes=reading.indexes_in(table.header),
        )
        if reading.wants_whole_rows:
            return reading.with_whole_rows(
                batch, _whole_rows(table.header, rows_by_number.values())
            )
        return batch

    yield read
