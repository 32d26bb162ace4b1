"""What reports say of new rows, and which thresholds their charts offer."""

from pathlib import Path

import pytest
from support.paths import ROOT

from evalpolicy.report.view.outlook import rough_figure

DATA = ROOT / "fixtures" / "breast-cancer.csv"
HEAD = """
positive_class: malignant
columns: {label: diagnosis, score: p_malignant}
costs: {false_negative: 100, false_positive: 1}
"""
CERTIFIED = "[{require: recall >= 0.8, confidence: 95%}]"


@pytest.fixture
def check(run, write):
    def checked(rules, *options, command="check"):
        return run(command, write("policy.yaml", f"{HEAD}rules: {rules}\n"), DATA, *options)

    return checked


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("value", "limits", "text"),
    [
        (0.976, [], "0.98"),
        (112.4, [], "110"),
        (12345, [], "12,000"),
        (0.9962, [], "0.996"),
        (1.04, [], "1.04"),
        (1, [], "1"),
        (0.00004, [], "4e-05"),
        (0.976, [0.98], "0.976"),
        (0.976, [0.977], "0.976"),
        (0.975, [0.975], "0.975"),
        (112.4, [110], "112"),
        (None, [], "undefined"),
    ],
)
def test_an_estimate_has_two_digits_unless_they_mislead(value, limits, text):
    assert rough_figure(value, limits) == text


@pytest.mark.parametrize("suffix", ["md", "xml", "html"])
def test_every_format_has_the_outlook(check, suffix):
    done = check("[recall >= 0.99]", "--report", f"report.{suffix}")
    assert done.code == 0
    assert flat(done.out).endswith("may not hold there. For a pass that does, add confidence: 95%")
    assert "The rules may not hold there." in Path(f"report.{suffix}").read_text(encoding="utf-8")


def test_github_gets_the_outlook(check, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    assert "::On new rows, expect about" in check("[recall >= 0.99]").err
    assert "On new rows" in Path("summary.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("[recall >= 0.5]", "The rules are likely to hold there."),
        ("[recall >= 0.99, f1 >= 0.1]", "add confidence: 95% to recall >= 0.99"),
        ("[accuracy >= 0.87]", "to accuracy >= 0.87 and search on other rows with --tune-on FILE"),
        (
            "[fn <= 0]",
            "bound a proportion such as recall with confidence: 95%, in place of fn <= 0",
        ),
        ("[{require: recall >= 0.99, confidence: 95%}]", "get more rows or a better model"),
        ("[precision >= 0.99]", "first meet precision >= 0.99 on these rows, then add confidence"),
        ("[brier <= 0.5]", "can say nothing of brier <= 0.5."),
        ("[brier <= 0.5, recall >= 0.99]", "may not hold there. This estimate can say nothing of"),
    ],
)
def test_the_outlook_fits_the_rules(check, rules, words):
    assert words in flat(check(rules).out)


@pytest.mark.parametrize("suffix", ["md", "xml", "html"])
def test_a_rule_name_in_the_outlook_stays_text(check, suffix):
    check("[{id: '<i>{0}', require: fn <= 0}]", "--report", f"report.{suffix}")
    report = Path(f"report.{suffix}").read_text(encoding="utf-8")
    assert "in place of" in report
    assert "in place of <i>" not in report


def test_the_charts_and_the_slider_mark_certified_thresholds(check):
    check(CERTIFIED, "--report", "report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert "with each confidence rule certified, from" in flat(page)
    assert '"holds": "not certified, or a rule fails"' in page


@pytest.mark.parametrize("option", [("--threshold", 0.2), ("--tune-on", "tuning.csv")])
def test_held_out_rows_offer_no_threshold(check, write, option):
    write("tuning.csv", "diagnosis,p_malignant\n" + "malignant,0.4321\nbenign,0.1234\n" * 50)
    done = check(CERTIFIED, *option, "--report", "report.html")
    assert done.code == 0, done.err
    page = Path("report.html").read_text(encoding="utf-8")
    assert "No other threshold is marked" in page
    for absent in ('id="slider"', "Of the thresholds drawn", "On new rows"):
        assert absent not in page


def test_a_sweep_says_certified(check):
    lines = check(CERTIFIED, "--at", "0.2,0.9999", command="sweep").out.splitlines()
    assert {line.split()[-1] for line in lines[1:]} == {"certified", "no"}


def test_group_tables_show_the_effective_sample_size(run, write):
    write("data.csv", "y,s,w,site\n" + "1,0.9,1,a\n1,0.9,3,a\n0,0.1,1,a\n" * 50)
    write(
        "policy.yaml",
        "positive_class: 1\ncolumns: {label: y, score: s, weight: w}\nthreshold: 0.5\n"
        "rules: [{require: recall >= 0.5, per: site, confidence: 95%}]\n",
    )
    run("check", "policy.yaml", "data.csv", "--report", "report.md", "--report", "report.html")
    assert "| 80 |" in Path("report.md").read_text(encoding="utf-8")
    assert '<td class="number">80</td>' in Path("report.html").read_text(encoding="utf-8")
