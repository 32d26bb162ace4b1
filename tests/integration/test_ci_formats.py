"""What the Markdown, JUnit and GitHub formats must all do."""

import json
from pathlib import Path

import pytest
from junitparser import Error
from support.ci_formats import (
    DATA,
    HOSTILE,
    PARSER,
    POLICY,
    assert_inert_in_a_log,
    cases,
    table_rows,
)

from evalpolicy.report import junit, markdown
from evalpolicy.words import printable


@pytest.fixture(autouse=True)
def project(write):
    write("policy.yaml", POLICY)
    write("data.csv", DATA)


def test_a_hostile_group_name_goes_from_the_file_to_each_format_as_text(run):
    rows = [
        {"label": label, "score": 0.1, "site": name}
        for name in HOSTILE
        for label in ("ill", "well")
    ]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    reports = {}
    for kind in ("markdown", "junit"):
        done = run("check", "policy.yaml", "data.jsonl", "--threshold", "0.5", "--format", kind)
        assert done.code == 1
        assert_inert_in_a_log(done.out)
        reports[kind] = done.out
    assert {row[1] for row in table_rows(reports["markdown"])} >= set(map(printable, HOSTILE))
    assert (
        "fail: <img src=x><!-- &amp; ]]>: 0 on 2 rows"
        in cases(reports["junit"])[1]["sites"].result[0].text
    )


def test_the_error_forms_say_error_and_keep_the_message_as_text():
    message = "\n".join(HOSTILE)
    report = markdown.render_error(message)
    assert report.startswith("### ERROR")
    assert "error" in markdown.render_error("")
    (code,) = [token.content for token in PARSER.parse(report) if token.type == "code_block"]
    assert code.splitlines() == [printable(line) for line in message.split("\n")]
    assert_inert_in_a_log(report)
    assert len(markdown.render_error(message * 5_000).encode()) <= 65_536

    report = junit.render_error(message)
    suite, by_name = cases(report)
    (error,) = by_name["the gate could evaluate"].result
    assert (type(error), suite.errors, error.message) == (Error, 1, f"error: {HOSTILE[0]}")
    assert HOSTILE[1] in error.text
    assert_inert_in_a_log(report)
