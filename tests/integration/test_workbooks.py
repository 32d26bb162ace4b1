"""Excel workbooks."""

import sys

import pandas as pd
import pytest
from support.formats import FILES, counts, saved, table, workbook

from evalpolicy import DataError


def test_a_workbook_keeps_every_digit_and_late_text_and_skips_hidden_sheets(write):
    rows = [["Report"], [], ["label", "score"], *[[0, 0.69999999999]] * 1100, [True, "95%"]]
    sheets = {"old": [["label", "score"], [1, 0.1]], "notes": [["About"]], "new": rows}
    assert counts(write("t.xlsx", workbook(sheets, hidden=["old"]))) == (1, 0, 0, 1100)
    with pytest.raises(DataError, match="'old' and 'new' all hold"):
        counts(write("t.xlsx", workbook(sheets)))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([["label", "score"], [1, 0.9], [], [0, "high"]], r"row 4 \('high'\)"),
        ([["label", "score"], [1, 0.9], ["Total", 0.9]], "row 3 .* totals row"),
        ([[1, 0.1], ["label", "score"], [1, 0.9], [0, 0.1]], "row 1 looks like a prediction"),
    ],
)
def test_workbooks_that_are_refused(write, rows, words):
    with pytest.raises(DataError, match=words):
        counts(write("t.xlsx", workbook({"a": rows})))


def test_a_cell_merged_down_a_column_counts_in_each_row(write):
    frame = pd.DataFrame({"label": [1, 1, 0], "id": [1, 2, 3], "score": [0.9, 0.1, 0.1]}).set_index(
        ["label", "id"]
    )
    assert counts(write("t.xlsx", saved(frame.to_excel, engine="xlsxwriter"))) == (1, 0, 1, 1)


def test_the_missing_xlsx_extra_is_named(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(DataError, match=r"pip install .*\[xlsx\]"):
        counts(write("t.xlsx", FILES["t.xlsx"](table())))
