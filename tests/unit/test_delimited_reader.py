"""The rows and line numbers that the reader finds in delimited text as people save it."""

import pytest
from support.delimited import CLEAN, rows

from evalpolicy.limits import Limits


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", separator) for separator in (",", ";", "\t", "|", " , ", ",   ")),
        *(
            CLEAN.replace("\n", end)
            for end in ("\r\n", "\r", "\r\r\n", "\n\n", "\n,\n", ",\n", "\n  \n")
        ),
        CLEAN.strip(),
        "\ufeff" + CLEAN,
        "label;score\na;0,95\nb;0,25\n",
        'label,score\na,"0,95"\nb,"0,25"\n',
        "label,score\na,95%\nb,25 %\n",
        " LABEL ,Score\na,9.5E-1\nb,+.25\n",
        '"","label","score"\n"1","a",0.95\n"2","b",0.25\n',
        '"label"\t"score"\n"1"\t"a"\t0.95\n"2"\t"b"\t0.25\n',
        'Model 7, the "final" one\nThreshold,0.5\n\n' + CLEAN,
        "sep=;\nlabel;score\na;0.95\nb;0.25\n",
        'label,score\n "a",0.95\nb,0.25\n',
        'score,label\n0.95,   "a"\n0.25,   "b"\n',
        'label,score,"long\nname"\na,0.95,x\nb,0.25\n',
        'text,label,score\n"two\nlines",a,0.95\n"x, y\n\nand ""z""",b,0.25\n',
        'label,score,text\na,0.95,said "no" twice\nb,0.25,\n',
        "label,score,x,x\na,0.95,1,2\nb,0.25,1,2\n",
    ],
)
def test_saved_tables_give_the_clean_rows(text):
    assert [row[1:] for row in rows(text)] == [("a", 0.95), ("b", 0.25)]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["1.234", "2"], [1.234, 2]),
        (["1,234", "2"], [None, 2]),
        (["1,234", "0,5", "0.5"], [None, 0.5, 0.5]),
        (["1.234,5", "1 234,5", "1'234,5"], [1234.5] * 3),
        (["1,234,567", "−2"], [1234567, -2]),
        (["7%", "0.5"], [0.07, 0.5]),
        (["1,2,3", "0x10", "1_0", "0.5x", "1 2"], [None] * 5),
    ],
)
def test_decimal_marks_and_thousands(cells, numbers):
    assert [
        row[2] for row in rows("label;score\n" + "".join(f"a;{cell}\n" for cell in cells))
    ] == numbers


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_records_and_line_numbers_survive_every_chunk_boundary(end):
    text = "label,note,score\n" + "".join(f'é{n},"日本\n""語""",{n}\n\n' for n in range(12))
    for size in range(40, 72):
        assert rows(text.replace("\n", end), Limits(chunk_bytes=size)) == [
            (2 + 3 * n, f"é{n}", n) for n in range(12)
        ]
