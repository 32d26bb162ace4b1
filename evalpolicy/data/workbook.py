"""Excel workbooks."""

from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import polars as pl

from evalpolicy.data.blocks import Load, Reading
from evalpolicy.data.header import HEAD_LINES, find_header, refuse_rows_above
from evalpolicy.errors import import_extra
from evalpolicy.labels import label_key
from evalpolicy.words import exact, listing, quote


def _text(cell: Any) -> str:
    return exact(cell) if isinstance(cell, float) else str(cell)


def _column(cells: list[Any], numbers_only: bool) -> pl.Series:
    if numbers_only and all(type(cell) in (int, float) for cell in cells):
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    # An exponent keeps a true number such as 1.234 from being taken for 1,234 beside text with decimal commas.
    texts = [f"{cell:.17e}" if numbers_only and type(cell) is float else _text(cell) for cell in cells]
    return pl.Series(texts, dtype=pl.String)


def _rows(sheet: Any) -> list[list[Any]]:
    """A cell merged down several rows, as pandas writes a repeated index value, is stored in the first alone."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            # A row that holds nothing else is blank, as under a header two rows high.
            if any(cell != "" for cell in row):
                row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _visible_sheets(reading: Reading, stream: IO[bytes]) -> dict[str, list[list[Any]]]:
    calamine = import_extra("python_calamine", "xlsx", f"{reading.name}: reading a workbook")
    try:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        return {
            sheet.name: _rows(book.get_sheet_by_name(sheet.name, load_merged_cells=True))
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }
    except BaseException as error:
        # A panic in the library is no Exception, and its class cannot be imported.
        if not isinstance(error, calamine.CalamineError) and type(error).__name__ != "PanicException":
            raise
        raise reading.error(f"not a readable workbook: {error}", "Is the file cut off, or encrypted?") from None


def workbook_loads(reading: Reading, stream: IO[bytes]) -> Iterator[Load]:
    sheets = {name: rows for name, rows in _visible_sheets(reading, stream).items() if rows}
    if not sheets:
        raise reading.error("no visible sheet has rows", "Check the step that wrote it.")
    starts = {
        name: find_header(reading, ([*map(_text, row)] for row in rows[:HEAD_LINES])) for name, rows in sheets.items()
    }
    headers = {name: [*map(_text, sheets[name][start])] for name, start in starts.items()}
    fitting = [name for name, header in headers.items() if reading.required <= set(map(label_key, header))]
    if not reading.wants:
        fitting = [max(sheets, key=lambda name: len(sheets[name]))]
    if len(fitting) > 1:
        message = f"the sheets {listing(map(quote, fitting))} all hold the policy's columns"
        raise reading.error(message, "Hide or remove all but the one to judge.")
    name = (fitting or list(sheets))[0]
    positions = reading.match(headers[name])
    head = [[*map(_text, row)] for row in sheets[name][:HEAD_LINES]]
    refuse_rows_above(reading, positions, head[: starts[name]], head[starts[name] + 1 :], "row")
    numbered = list(enumerate(sheets[name], 1))[starts[name] + 1 :]
    rows = {number: row for number, row in numbered if any(str(cell).strip() for cell in row)}
    if rows:
        last = max(rows)
        reading.refuse_totals(
            [*map(_text, rows[last])], f"row {last}", lambda w: sum(w in r for r in rows.values()) < 2
        )
    columns = {k: _column([row[i] for row in rows.values()], not reading.wants[k].text) for k, i in positions.items()}
    yield partial(reading.block, columns, pl.Series(list(rows), dtype=pl.Int64), "row")
