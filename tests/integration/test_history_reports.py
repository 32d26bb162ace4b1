"""`history` as text, CSV, Markdown and HTML."""

import csv
import io
import json
import os
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support.command import DATA, posix
from support.paths import ROOT
from support.records import WORSE, edit, fraud, recorder

from evalpolicy.report.syntax.terminal import cells_in

NAME = "=1+1 <img src=x> | *a* [b](c) ##[error]"


@pytest.fixture
def record(run, write, monkeypatch):
    return recorder(run, write, monkeypatch)


def csv_rows(run, *paths):
    return list(csv.DictReader(io.StringIO(run("history", *paths, "--format", "csv").out)))


def rule_rows(run):
    """The cells of the text's last table."""
    table = run("history", "r").out.split("\n\n")[-1]
    return [re.split(r" {2,}", line.strip()) for line in table.splitlines()[1:]]


def test_a_rule_goes_on_under_a_new_name_or_limit(record, run):
    record("r/a.json", 1, fraud("tpr >= 0.6", "fpr <= 0.5"))
    record("r/b.json", 2, fraud({"id": "floor", "require": "recall >= 0.7"}))
    record("r/c.json", 3, fraud({"id": "least", "require": "recall >= 0.5"}, "fpr <= 0.5"))
    assert rule_rows(run) == [
        ["least: recall", "0.6667", "0.6667 fail", "0.6667"],
        ["limit", ">= 0.6", ">= 0.7", ">= 0.5"],
        ["fpr <= 0.5", "0.3333", "-", "0.3333"],
    ]


def test_an_id_on_another_metric_or_other_rows_is_another_rule(record, run):
    floor = {"id": "floor", "require": "recall >= 0.6"}
    record("r/a.json", 1, fraud(floor))
    record("r/b.json", 2, fraud(floor | {"require": "specificity >= 0.6"}))
    record("r/c.json", 3, fraud(floor | {"where": {"score": {"at_least": 0.5}}}))
    assert [row[1:] for row in rule_rows(run)] == [
        ["0.6667", "-", "-"],
        ["-", "0.6667", "-"],
        ["-", "-", "1"],
    ]


def test_rules_on_one_metric_are_told_apart(record, run):
    goal = {"require": "recall >= 0.9", "severity": "warning"}
    record("r/a.json", 1, fraud("recall >= 0.6", goal, "recall <= 0.99"))
    record("r/b.json", 2, fraud("recall <= 0.99", goal | {"require": "recall >= 0.8"}))
    assert rule_rows(run) == [
        ["recall >= 0.6", "0.6667", "-"],
        ["recall", "0.6667 warning", "0.6667 warning"],
        ["limit", ">= 0.9", ">= 0.8"],
        ["recall <= 0.99", "0.6667", "0.6667"],
    ]


def test_confidence_is_not_part_of_what_a_rule_measures(record, run):
    rule = {"require": "recall >= 0.6", "per": "site", "confidence": "97.5% two-sided"}
    data = "label,score,site\nyes,0.9,a\nno,0.1,a\n"
    assert csv_rows(run, record("a.json", 1, fraud(rule), data))[0]["subject"] == "recall per site"


@pytest.mark.parametrize(
    ("example", "shown"),
    [
        ("card-review", "0.2744 to 0.72"),
        ("content-tagger", "insult: 0.375; spam: 0.453"),
        ("ticket-router", "none"),
    ],
)
def test_bands_and_classes(run, write, example, shown):
    files = [ROOT / f"policies/{example}.yaml", ROOT / f"fixtures/{example}.csv"]
    stored = run("check", *files, "--format", "json", "--report", "a.json").json
    assert shown in run("history", "a.json").out
    assert shown in run("history", "a.json", "--format", "markdown").out
    rows = csv_rows(run, "a.json")
    assert [float(row["value"]) for row in rows] == [rule["value"] for rule in stored["rules"]]
    assert json.loads(rows[0]["group_thresholds"] or "[]") == stored["threshold"]["values"]
    band = [float(rows[0][end]) for end in ("band_low", "band_high") if rows[0][end]]
    assert band == (stored["threshold"]["band"] or [])


def test_text_fits_80_columns_with_ten_rules_and_a_thousand_records(record, run, write):
    rules = [{"id": f"{'長い名前 ' * n}{n}", "require": f"recall >= 0.{n}"} for n in range(1, 10)]
    policy = fraud(*rules, "precision >= 0.66666667", threshold=0.41234567890123456)
    text = Path(record("a.json", 1, policy)).read_text()
    for number in range(1000):
        write(f"r/{'long-folder-' * 5}/{number}.json", text)
    lines = run("history", "r").out.splitlines()
    assert max(map(cells_in, lines)) <= 80
    numbers = [int(line.split()[0]) for line in lines if "FAIL" in line]
    assert numbers == list(range(1, 1001))
    assert sum(line.count("0.666666667 fail") for line in lines) == 1000


def test_csv_cells_are_never_formulas(record, run):
    record("@a.json", 1, fraud({"id": "-cmd", "require": "mcc >= -0.5"}, name=NAME))
    (row,) = csv_rows(run, "@a.json")
    assert row["policy"].startswith("'=1+1")
    assert "##[" not in row["policy"]
    assert (row["rule"], row["record"], row["limit"]) == ("'-cmd", "'@a.json", "-0.5")


def test_names_stay_text_in_markdown(record, run, write):
    record("r/a.json", 1, fraud(name=NAME))
    record("r/*b*.json", 2, fraud({"id": NAME, "require": "recall >= 0.1"}, name=NAME))
    write("r/<img src=x>.json", "{")
    done = run("history", "r", "--format", "markdown")
    page = MarkdownIt("commonmark").enable("table").render(done.out)
    assert not re.search("<img|<em>|<a ", page)
    assert page.count("<th>") * 2 == page.count("<td>") == 14
    assert done.out.startswith("### ERROR")


@pytest.mark.parametrize("width", [375, 1100])
def test_the_page_has_a_chart_a_rule(record, run, visit, width):
    rules = [{"id": NAME, "require": "recall >= 0.6"}, {"show": "mcc"}]
    record("r/a.json", 1, fraud(*rules, name=NAME))
    record("r/b.json", 2, fraud(*rules, "fpr <= 0.5", name=NAME), WORSE)
    assert run("history", "r", "--report", "r/history.html").code == 0
    page = visit(Path("r/history.html").absolute(), viewport={"width": width, "height": 800})
    assert page.locator("figure svg").count() == 3
    assert page.locator("img").count() == 0
    assert page.inner_text("h1").startswith("=1+1 <img src=x>")
    assert page.locator(".records .status").all_inner_texts() == ["pass", "fail"]
    assert page.locator(".values td.fail").all_inner_texts() == ["0.3333 fail"]
    assert page.evaluate("document.documentElement.scrollWidth") == width

    first = page.locator("figure").first
    passing = first.locator(".mark-symbol path[fill='#0072b2']").bounding_box()
    failing = first.locator(".mark-symbol path[fill='#d55e00']").bounding_box()
    limit = first.locator(".role-mark.mark-rule line").first.bounding_box()
    assert passing["x"] < failing["x"]
    assert passing["y"] < limit["y"] < failing["y"]


def test_a_rule_that_never_has_a_value_has_no_chart(record, run):
    edit(record("a.json", 1), lambda it: it["rules"][0].update(value=None))
    assert run("history", "a.json", "--report", "h.html").code == 0
    assert "nothing to draw" in Path("h.html").read_text(encoding="utf-8")


def test_the_page_of_a_failed_run_says_so(record, run):
    run("history", record("a.json", 1), "--report", "h.html")
    assert run("history", "absent.json", "--report", "h.html").code == 2
    page = Path("h.html").read_text(encoding="utf-8")
    assert "absent.json: cannot read" in page
    assert "fraud" not in page


@posix
@pytest.mark.parametrize("path", ["r/a.json", "soft.html", "hard.html", "other.html", "copy.html"])
def test_the_report_never_overwrites_a_record(record, run, write, path):
    record("r/a.json", 1)
    record("unlisted.json", 2, None, DATA)
    os.symlink("r/a.json", "soft.html")
    os.link("r/a.json", "hard.html")
    os.symlink("unlisted.json", "other.html")
    write("copy.html", Path("r/a.json").read_bytes())
    before = Path(path).read_bytes()
    done = run("history", "r", "--report", path)
    assert (done.code, done.out) == (2, "")
    assert Path(path).read_bytes() == before
