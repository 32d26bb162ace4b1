"""The JUnit report, as a JUnit parser reads it."""

import pytest
from junitparser import Failure, Skipped
from support.ci_formats import CHECK, DATA, HOSTILE, POLICY, assert_inert_in_a_log, cases, with_text

import evalpolicy
from evalpolicy.report import junit


@pytest.fixture(autouse=True)
def project(write):
    write("policy.yaml", POLICY)
    write("data.csv", DATA)


@pytest.fixture
def outcome():
    return evalpolicy.check("policy.yaml", "data.csv", threshold=0.5, as_of="2029-12-31")


def test_junit_has_a_case_a_rule_and_fails_only_what_blocks(run):
    suite, by_name = cases(run(*CHECK, "--format", "junit").out)
    assert {name: [type(result) for result in case.result] for name, case in by_name.items()} == {
        "precision >= 0.5": [],
        "sites": [Failure],
        "sure": [Failure],
        "wish": [Skipped],
        "excused": [Skipped],
        "show f1": [],
    }
    assert (suite.name, suite.tests, suite.failures, suite.errors, suite.skipped) == (
        "demo",
        6,
        2,
        0,
        2,
    )
    (failure,) = by_name["sites"].result
    assert failure.message.startswith("fail: ")
    assert failure.text.startswith(failure.message)
    for part in (
        "policy.yaml:7:",
        "fail: Lyon: 0.9899 on 99 rows",
        "Every site counts.",
        "--as-of 2029-12-31",
    ):
        assert part in failure.text
    assert by_name["sure"].result[0].type == "inconclusive"


@pytest.mark.parametrize("text", [*HOSTILE, "\ud800", "x" * 5_000], ids=range(len(HOSTILE) + 2))
def test_junit_is_valid_with_unique_names_whatever_the_text(outcome, text):
    report = junit.render(with_text(outcome, text, rules=3))
    suite, by_name = cases(report)
    assert len(by_name) == suite.failures == 3
    assert report.isascii()
    assert "[[ATTACHMENT" not in report
    assert_inert_in_a_log(report)
