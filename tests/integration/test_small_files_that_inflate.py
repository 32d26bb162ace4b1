"""A small file that stands for a great deal is read in little memory, or refused by a stated limit."""

import gzip
import io
import json
import re
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter
from support.formats import FILES, FIXED, POLICY, counts, same_as_frame, table, workbook

import evalpolicy
from evalpolicy import DataError
from evalpolicy.io.sources.decompressors import zstd
from evalpolicy.limits import Limits

CSV = b"label,score\n1,0.9\n0,0.1\n"
ROWS = [["label", "score"], [1, 0.9], [0, 0.1]]
LAST_ROW = 1_048_575
LAST_COLUMN = 16_383
SHEET = "xl/worksheets/sheet1.xml"


def with_cells(cells, sheet="data", merged=()):
    """A workbook of ROWS, with more cells by their row and column."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheets = {name: book.add_worksheet(name) for name in ("data", "notes")}
        for number, row in enumerate(ROWS):
            sheets["data"].write_row(number, 0, row)
        for *corners, value in merged:
            sheets[sheet].merge_range(*corners, value)
        for (row, column), value in cells.items():
            sheets[sheet].write(row, column, value)
    return buffer.getvalue()


def edited(book, edit, member=SHEET):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(book)) as old,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if name == member else old.read(name))
    return buffer.getvalue()


INFLATING = {
    "notes.xlsx": lambda: with_cells({(0, 0): "a", (LAST_ROW, 90): "b"}, sheet="notes"),
    "blank.csv.gz": lambda: gzip.compress(CSV + b"\n" * 2**25),
    "separators.csv.gz": lambda: gzip.compress(CSV + b",\n" * 2**23),
    "spaces.json.zst": lambda: zstd.compress(
        b'[{"label": 1, "score": 0.9},%s{"label": 0, "score": 0}]' % (b" " * 10**8)
    ),
}
PEAK = """
import json, sys, evalpolicy
print(evalpolicy.check(json.loads(sys.argv[1]), sys.argv[2]).metrics["rows"], open("/proc/self/status").read())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
@pytest.mark.parametrize("name", INFLATING)
def test_peak_memory(write, name):
    command = [sys.executable, "-c", PEAK, json.dumps(FIXED), write(name, INFLATING[name]())]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(output.split()[0]) == 2
    assert int(re.search(r"VmHWM:\s*(\d+) kB", output)[1]) < 800_000


SPELLINGS = {
    "as Excel does": lambda xml: xml,
    "with other quotes": lambda xml: re.sub(rb'<c r="(\w+)"([^>/]*)>', rb"<c\2 r='\1'>", xml),
    "with a prefix": lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(
        b"xmlns=", b"xmlns:x="
    ),
    "with few references": lambda xml: re.sub(rb' r="[AB]?[23]"| r="[AB]\d+"', b"", xml),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_far_cells_keep_their_rows(write, spelling):
    cells = {(500_000, 0): 1, (500_000, 1): 0.2, (LAST_ROW, LAST_COLUMN): " "}
    assert counts(write("t.xlsx", edited(with_cells(cells), SPELLINGS[spelling]))) == (1, 0, 1, 1)
    cells[500_000, 1] = "high"
    with pytest.raises(DataError, match=r"row 500001 \('high'\)"):
        counts(write("t.xlsx", edited(with_cells(cells), SPELLINGS[spelling])))


def test_a_far_column_and_a_far_merged_cell_are_read(write):
    cells = {(0, 9000): "site", (1, 9000): "a", (2, 9000): "a"}
    for row in (700_000, 700_002):
        cells |= {(row, 0): 1, (row, 1): 0.2}
    book = with_cells(cells, merged=[(700_000, 9000, 700_003, 9000, "b")])
    assert counts(write("t.xlsx", book), where={"site": "b"}) == (0, 0, 2, 0)


def test_merged_ranges_as_large_as_the_sheet(write):
    ranges = b'</sheetData><mergeCells><mergeCell ref="C1:C1048576"/><mergeCell ref="D1:XFD1048576"/></mergeCells>'
    book = edited(with_cells({}), lambda xml: xml.replace(b"</sheetData>", ranges))
    assert counts(write("t.xlsx", book)) == (1, 0, 0, 1)


def test_scattered_cells_are_refused_unless_their_sheet_is_hidden(write):
    book = with_cells({(n, n): 1 for n in range(4000)}, sheet="notes")
    with pytest.raises(DataError, match="sheet 'notes' scatters 4,000 cells"):
        counts(write("t.xlsx", book))
    hidden = edited(
        book,
        lambda xml: xml.replace(b'name="notes"', b'name="notes" state="hidden"'),
        "xl/workbook.xml",
    )
    assert counts(write("t.xlsx", hidden)) == (1, 0, 0, 1)


@pytest.mark.parametrize("member", [SHEET, "xl/sharedStrings.xml", "xl/styles.xml"])
def test_a_workbook_that_inflates_too_far(write, member):
    with pytest.raises(DataError, match="inflates to over 20 MB"):
        counts(write("t.xlsx", edited(with_cells({}), lambda xml: xml + b" " * 21 * 10**6, member)))


def test_one_long_text_in_many_cells(write):
    row = [1, 0.9, "x" * 32_000]
    assert counts(write("t.xlsx", workbook({"a": [*ROWS, *[row] * 100]}))) == (101, 0, 0, 1)
    with pytest.raises(DataError, match="over 300 MB of text"):
        counts(write("t.xlsx", workbook({"a": [*ROWS, *[row] * 10_000]})))


def test_a_compressed_file_is_refused_only_if_it_is_both_large_and_far_larger_inflated(write):
    padded = FILES["t.arrow"](table().with_columns(padding=table()["id"].str.pad_end(100_000)))
    same_as_frame(write("padded.arrow.zst", zstd.compress(padded)))
    limits = Limits(inflated_bytes=100)
    same_as_frame(write("t.arrow.zst", zstd.compress(FILES["t.arrow"](table()))), limits=limits)
    with pytest.raises(DataError, match="over 1,000 times its size"):
        evalpolicy.check(POLICY, "padded.arrow.zst", limits=limits)


@pytest.mark.parametrize("most", range(4, 12))
def test_halved_chunks_keep_records_and_line_numbers(write, most):
    limits = Limits(chunk_lines=most)
    text = "label,note,score\n" + '1,"a\n\n""b""\n",0.9\n,,\n\n0,c,0.1\n' * 20
    assert counts(write("t.csv", text), limits=limits) == (20, 0, 0, 20)
    with pytest.raises(DataError, match=r"line 242 \('x'\)"):
        counts(write("t.csv", text + "\n" * 100 + "1,d,x\n"), limits=limits)


@pytest.mark.parametrize("blank", [b"\n", b",\n", b'"",""\n'])
def test_a_totals_row_is_seen_however_many_blank_rows_follow(write, blank):
    with pytest.raises(DataError, match=r"line 4 .* totals row"):
        counts(
            write("t.csv", CSV + b"Total,1\n" + blank * 200),
            other_labels="negative",
            limits=Limits(chunk_bytes=64),
        )


@pytest.mark.parametrize("start", [CSV + b'""', b""])
def test_a_row_of_millions_of_separators(write, start):
    with pytest.raises(DataError, match="over 8 million separators"):
        counts(write("t.csv", start + b"," * 9_000_000 + b"\n"))


def test_an_endless_json_item(write):
    with pytest.raises(DataError, match="item 2 is longer than 64 MB"):
        counts(write("t.json.zst", zstd.compress(b'[{}, "' + b" " * 7 * 10**7)))
