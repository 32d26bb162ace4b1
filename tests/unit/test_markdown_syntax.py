"""Escaped text stays text in Markdown."""

import random

import pytest
from support.ci_formats import HOSTILE, PARSER, assert_inert_in_a_log, shown, structure, table_rows

from evalpolicy.report.syntax.markdown import escape
from evalpolicy.words import printable


def test_ordinary_text_stays_readable_as_markdown_source():
    for text in (
        "roc_auc >= baseline - 0.005",
        "fpr <= 0.5%",
        "caught 41 of 42: 0.99 needs 42.",
        "-0.5",
        "0.5",
    ):
        assert escape(text) == text


@pytest.mark.parametrize("seed", range(6))
def test_any_escaped_text_shows_as_itself_in_a_paragraph_and_in_a_cell(seed):
    rng = random.Random(seed)
    pieces = [*"\\`*_{}[]()<>#+-=.!|~&;:/@$%\"' \n1aé", "&lt;", "  ", "www.", "---"]
    for text in HOSTILE + ["".join(rng.choices(pieces, k=rng.randint(1, 8))) for _ in range(500)]:
        if expected := printable(text).strip():
            escaped = escape(text)
            assert structure(escaped) == [("paragraph_open", ""), ("paragraph_close", "")], text
            assert shown(PARSER.parse(escaped)[1]) == expected
            assert table_rows(f"| {escaped} | b |\n| - | - |") == [[expected, "b"]]
            assert_inert_in_a_log(escaped)
