"""Classes and thresholds by group in text, Markdown and JUnit, and in the other commands."""

import csv
import json
from pathlib import Path

import pytest
from support.ci_formats import HOSTILE, cases, structure, table_rows
from support.class_cases import (
    FOUR,
    KINDS,
    fixed_by_group,
    numbered,
    one_class_a_row,
    searched_by_group,
    several_labels,
    write_case,
)

from evalpolicy.metrics.classes import CLASS_METRICS
from evalpolicy.report.syntax.terminal import cells_in

RECALL = {"require": "recall >= 0.5", "per": "site"}
CANNOT_TELL = "With several thresholds, this estimate cannot tell if the rules will hold."


@pytest.fixture
def check(run, write):
    def output(kind, names=FOUR, format="text", code=0, **changes):
        done = run("check", *write_case(write, kind, names, **changes), "--format", format)
        assert done.code == code, done.err + done.out
        return done.out

    return output


def prose(text):
    return " ".join(text.split())


def test_four_classes_fit_one_screen(check):
    rules = ["accuracy >= 0.5", {"require": "recall >= 0.96", "per": "class"}]
    lines = check(one_class_a_row, code=1, rules=rules).splitlines()
    assert len(lines) < 24
    assert lines[:2] == ["FAIL  p", "4 classes: the data holds predicted labels"]
    assert lines[-12:-2] == [
        "          class  status  rows  count   value",
        "          other  fail      94  90/94  0.9574",
        "",
        "  is \\ said  billing  bug  fraud  other",
        "  billing         90    1      0      0",
        "  bug              0   90      2      0",
        "  fraud            0    0     90      3",
        "  other            4    0      0     90",
        "",
        "Cost: 509; always answering billing costs 279",
    ]


@pytest.mark.parametrize("options", [{"require": "precision >= 0.5"}, {"confidence": "95%"}])
def test_a_rule_lists_passing_classes_if_the_matrix_lacks_its_figures(check, options):
    rule = {"require": "recall >= 0.5", "per": "class"} | options
    assert "billing pass 91 90/9" in prose(check(one_class_a_row, rules=[rule]))


def test_long_names_number_the_columns_and_keep_their_ends(check):
    names = [f"Electronics and appliances > Phones > {end}" for end in ("Cases", "Cables", "Docks")]
    text = prose(check(one_class_a_row, names))
    assert "is \\ said #1 #2 #3 #1 Electronics a...Phones > Cases 90 1 0 #2" in text


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [2, 12, 13])
@pytest.mark.parametrize("stem", ["c", "a long name " * 9, "分類" * 30])
def test_text_keeps_within_80_columns(check, kind, count, stem):
    text = check(kind, [f"{stem}{number}" for number in range(count)])
    assert max(map(cells_in, text.splitlines())) <= 80


def test_counts_too_wide_for_a_matrix_are_listed(check):
    def huge(names):
        policy, rows = one_class_a_row(names)
        return policy, [row | {"n": row["n"] * 10**7} for row in rows]

    text = check(huge, [f"a long name {number}" for number in range(12)])
    assert max(map(len, text.splitlines())) <= 80
    assert "a long name 0 900,000,000 10,000,000 120,000,000 0.989" in prose(text)
    assert "The 5 most confused of 12 pairs" in text


def test_many_classes_give_the_worst_and_the_most_confused(check):
    text = check(one_class_a_row, numbered(1000))
    assert len(text.splitlines()) < 30
    assert (
        "The 5 of 1,000 classes with the lowest F1: "
        "class caught missed false alarms recall precision f1 c0039 90 40 39 0.6923 0.6977 0.695"
    ) in prose(text)
    assert "5 most confused of 1,000 pairs (--format json lists all):" in text
    assert "is said rows of c0039 c0040 40 130" in prose(text)
    rows = table_rows(check(one_class_a_row, numbered(1000), "markdown"))
    assert ["c0039", "90", "40", "39", "0.6923", "0.6977", "0.695"] in rows
    assert ["c0039", "c0040", "40", "130"] in rows


def test_the_worst_classes_are_listed_once(check):
    rules = [{"require": "recall >= 0.8", "per": "class"}]
    text = check(one_class_a_row, numbered(1000), code=1, rules=rules)
    assert "... and 990 more classes" in text
    assert "lowest F1" not in text


def test_a_perfect_model_has_no_confused_pairs(check):
    def perfect(names):
        policy, rows = one_class_a_row(names)
        return policy, rows[::2]

    for format in ("text", "markdown"):
        assert "No row got a wrong answer." in check(perfect, numbered(30), format)


def test_several_labels_give_each_class_and_its_threshold(check):
    text = prose(check(several_labels))
    assert "Threshold: score >= that of its class: the lowest cost in each class" in text
    assert "billing: 0.5 bug: 0.5 fraud: 0.5 other: 0.5 pass" in text
    assert "recall precision f1 billing 90 1 2 0.989 0.9783 0.9836" in text
    assert "Cost: 19; flagging all costs 2,742, flagging none 461" in text


def test_weighted_tables_give_no_rates_of_the_unweighted_counts(check):
    columns = {"label": "is_{class}", "scores": "p_{class}", "weight": "n"}
    text = prose(check(several_labels, columns=columns))
    assert "class caught missed false alarms billing 1 1 1 bug" in text
    assert "billing pass 2 1/2 0.989" in text


@pytest.mark.parametrize("format", ["text", "markdown", "junit"])
def test_few_thresholds_are_listed_and_many_are_counted(check, format):
    def entries(count):
        text = check(fixed_by_group, numbered(count), format)
        return text.replace(" | 0.", ": 0.")

    few = entries(12)
    assert all(f"{name}: 0.45" in few for name in numbered(12))
    many = entries(50)
    assert "c0003: 0.45" in many
    assert "c0004: 0.45" not in many
    assert "(default): 0.55" in many
    assert "... and 46 more thresholds; the JSON record lists all" in many


def test_fixed_thresholds_with_no_default_show_none(check):
    threshold = {"per": "site", "values": dict.fromkeys(FOUR, 0.45)}
    assert "default" not in check(fixed_by_group, threshold=threshold)


def test_groups_that_take_the_policy_s_default_are_not_listed(check):
    threshold = {"per": "site", "values": {"c0040": 0.45}, "default": 0.55}
    text = check(fixed_by_group, numbered(50), threshold=threshold)
    assert "fixed by the policy c0040: 0.45 (default): 0.55 pass" in prose(text)


def test_values_in_the_table_of_classes_are_shown_once(check):
    text = check(several_labels, rules=["rows >= 1", {"show": "f1", "per": "class"}])
    assert text.count("0.9836") == 1


def test_a_group_that_flags_nothing_says_so(check):
    def with_a_hopeless_site(names):
        policy, rows = searched_by_group(names)
        hopeless = [
            {"site": "void", "label": 1, "score": 0.1, "n": 1},
            {"site": "void", "label": 0, "score": 0.9, "n": 50},
        ]
        return policy, rows + hopeless

    text = check(
        with_a_hopeless_site,
        costs={"false_negative": 1, "false_positive": 1},
        threshold={"minimize": "cost", "per": "site"},
        rules=["recall >= 0.5"],
    )
    assert "void: flag nothing" in text


def test_markdown_has_a_small_matrix_whole(check):
    rows = table_rows(check(one_class_a_row, format="markdown"))
    assert ["is \\ said", *FOUR] in rows
    assert ["other", "4", "0", "0", "90"] in rows


@pytest.mark.parametrize("kind", KINDS)
def test_names_add_no_markup_to_markdown(check, kind):
    hostile = check(kind, HOSTILE, "markdown")
    assert structure(hostile) == structure(check(kind, numbered(99)[-len(HOSTILE) :], "markdown"))


def test_a_junit_failure_names_the_commonest_confusions(check):
    _, by_name = cases(check(one_class_a_row, format="junit", code=1, rules=["accuracy >= 0.99"]))
    (failure,) = by_name["accuracy >= 0.99"].result
    assert "Most confused: is other, said billing: 4 rows; is fraud, said other" in failure.text


@pytest.mark.parametrize(
    ("rules", "remedy"),
    [
        ([RECALL], " To find out, add confidence: 95%"),
        (
            [RECALL, {"require": "f1 >= 0.5", "confidence": "none"}],
            " To find out, add confidence: 95% to recall >= 0.5 per site",
        ),
        (
            [{"id": "sites", **RECALL}, {"id": "all", "require": "precision >= 0.5"}],
            " To find out, add confidence: 95% to sites and all and search on other rows with "
            "--tune-on FILE",
        ),
        ([RECALL | {"confidence": "95%"}], ""),
        (["fn <= 100"], ""),
    ],
)
def test_the_outlook_names_confidence_where_it_would_help(check, rules, remedy):
    paragraphs = map(prose, check(searched_by_group, rules=rules).split("\n\n"))
    (outlook,) = [text for text in paragraphs if text.startswith("On new rows")]
    assert outlook.endswith(CANNOT_TELL + remedy)


def test_the_outlook_s_remedy_is_accepted(check):
    assert CANNOT_TELL + " To find out, add confidence: 95%" in prose(check(several_labels))
    assert "To find out" not in check(several_labels, confidence="95%")


@pytest.mark.parametrize("kind", [several_labels, searched_by_group, fixed_by_group])
def test_github_gets_several_thresholds_as_one_line_of_json(run, write, monkeypatch, kind):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_OUTPUT", "output")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")
    names = ["a\nverdict=fail", "##[error]b", "c\u2028d"]
    done = run("check", *write_case(write, kind, names), "--format", "json")
    verdict, threshold = Path("output").read_text().splitlines()
    assert verdict == "verdict=pass"
    assert json.loads(threshold.removeprefix("threshold=")) == done.json["threshold"]
    assert "##[" not in threshold + done.err
    assert "a\\nverdict=fail: 0." in done.err

    run("check", *write_case(write, kind, rules=["rows >= 100000"]))
    assert Path("output").read_text().endswith("verdict=fail\nthreshold=\n")


def test_a_sweep_of_several_labels(run, write):
    files = write_case(write, several_labels)
    assert prose(run("sweep", *files, "--at", "0.5").out) == (
        "threshold micro(f1) macro(f1) cost rules 0.5 0.9756 0.9756 19 hold "
        "Each threshold here serves all classes. The policy has one for each class, "
        "which check shows."
    )
    (point,) = csv.DictReader(run("sweep", *files, "--at", "0.5", "--format", "csv").out.split())
    assert float(point["micro(f1)"]) == pytest.approx(720 / 738)
    assert point["passed"] == "true"


def test_a_sweep_remarks_on_several_thresholds_only(run, write):
    assert "serves all groups" in run("sweep", *write_case(write, fixed_by_group)).out
    assert "serves" not in run("sweep", *write_case(write, several_labels, threshold=0.5)).out


def test_a_failed_case_of_cells_is_explained(run, write):
    given = [{"is": name, "said": name, "rows": 5} for name in FOUR]
    policy, _ = write_case(
        write,
        one_class_a_row,
        rules=["accuracy >= 0.9", {"id": "sites", "require": "accuracy >= 0.9", "per": "site"}],
        tests=[{"name": "all right", "given": given, "expect": "fail"}],
    )
    assert run("test", policy).out.splitlines()[1:] == [
        "  fail  all right",
        "        expected fail, got no failure",
        "        accuracy >= 0.9: pass, right on 20 of 20 rows; 0.9 needs 18",
        "        counts do not decide sites",
        "0 passed, 1 failed",
    ]


@pytest.mark.parametrize(("format", "form"), [("text", "\n  {} "), ("markdown", "\n| `{}`")])
def test_the_metrics_of_classes_are_listed(run, format, form):
    _, _, listed = run("metrics", "--format", format).out.partition("With classes")
    names = [metric.signature for metric in CLASS_METRICS]
    names += ["accuracy", "balanced_accuracy", "macro(m)", "weighted(m)", "micro(m)"]
    assert [name for name in names if form.format(name) not in listed] == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_record_of_each_kind_is_reproduced(run, write, check, kind):
    done = run("verify", write("r.json", check(kind, format="json")))
    assert (done.code, done.out.split()[0]) == (0, "REPRODUCED")


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        (one_class_a_row, ["confusion", 1, "rows"], 0),
        (one_class_a_row, ["confusion", 1, "said"], "other"),
        (one_class_a_row, ["confusion"], None),
        (one_class_a_row, ["constant_answer", "said"], "bug"),
        (several_labels, ["classes", 0, "fn"], 0),
        (several_labels, ["threshold", "values", 0, "value"], 0.55),
        (searched_by_group, ["threshold", "values", 0, "value"], 0.5000000001),
        (searched_by_group, ["threshold", "value"], 0.55),
        (fixed_by_group, ["threshold", "values", 0, "group", "site"], "bug"),
        (fixed_by_group, ["threshold", "values"], []),
    ],
)
@pytest.mark.parametrize("release", [None, "99.0.0"])
def test_an_edited_record_is_caught(run, write, check, kind, path, value, release):
    record = json.loads(check(kind, format="json"))
    if release:
        record["versions"]["evalpolicy"] = release
    part = record
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    done = run("verify", write("r.json", json.dumps(record)))
    assert done.code == 1
    assert f"The results differ:\n  {path[0]}" in done.out
