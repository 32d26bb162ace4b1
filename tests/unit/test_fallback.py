"""Undecided rows with one class a row: what makes them, what is refused, and what reports say."""

import math

import numpy as np
import polars as pl
import pytest

import evalpolicy
from evalpolicy.report import markdown

CLASSES = ["a", "b", "c"]
LABELS = ["a", "a", "b", "c"]
SCORES = [[0.8, 0.1, 0.1], [0.3, 0.4, 0.3], [0.2, 0.7, 0.1], [0.05, 0.05, 0.9]]
CSV = "label,p_a,p_b,p_c\na,0.8,0.1,0.1\na,0.3,0.4,0.3\nb,0.2,0.7,0.1\nc,0.05,0.05,0.9\n"
LEFT_OUT = {"require": "accuracy >= 0.9", "undecided": "left_out"}
COSTS = {"error": 1, "undecided": 0.3}


def check(data=None, options=None, **keys):
    policy = {"classes": CLASSES, "columns": {"scores": "p"}, "rules": ["coverage >= 0.1"]}
    if data is None:
        data = {"label": LABELS, "p": SCORES}
    return evalpolicy.check(policy | keys, data, **(options or {}))


def undecided_labels(result):
    return [cell.truth for cell in result.confusion if cell.said is None]


def test_a_32_bit_top_score_is_its_shortest_decimal():
    data = {"label": LABELS, "p": np.array(SCORES, np.float32)}
    assert undecided_labels(check(data, threshold=0.7)) == ["a"]
    assert undecided_labels(check(data, threshold=0.70000001)) == ["a", "b"]


def test_logits_are_held_against_the_threshold_as_probabilities():
    data = {"label": LABELS, "p": np.log(SCORES) + 5}
    assert undecided_labels(check(data, threshold=0.6, scores_are="logits")) == ["a"]


def test_the_cheapest_answer_falls_back_by_the_top_score_of_any_class():
    costs = {"error": 1, "except": [{"is": "a", "cost": 5}]}
    result = check(threshold=0.6, decision="cheapest", costs=costs)
    assert [cell[:2] for cell in result.confusion] == [
        ("a", "a"),
        ("a", None),
        ("b", "a"),
        ("c", "c"),
    ]


def test_costs_alone_start_no_search():
    result = check(costs=COSTS)
    assert result.threshold.value is None
    assert "undecided" not in result.metrics


def test_listed_predictions_need_no_scores():
    data = [
        {"label": "a", "said": "a", "p": SCORES[0]},
        {"label": "a", "said": "Unsure", "p": None},
        {"label": "b", "said": "unsure", "p": SCORES[2]},
        {"label": "c", "said": "c", "p": SCORES[3]},
    ]
    rules = [{"require": "log_loss <= 1", "undecided": "left_out"}, "top_k_accuracy(2) >= 0.5"]
    columns = {"prediction": "said", "scores": "p"}
    result = check(data, undecided=["unsure"], columns=columns, rules=rules)
    assert undecided_labels(result) == ["a", "b"]
    assert result.rules[0].value == pytest.approx(-math.log(0.8 * 0.7 * 0.9) / 3)
    assert result.rules[1].value == 0.5


@pytest.mark.parametrize("classes", [["a", "b"], CLASSES])
def test_a_listed_confidence_leaves_its_row_undecided(classes):
    data = {"label": list("aabb"), "said": ["a", "a", "b", None], "sure": [0.9, None, 0.8, 0.1]}
    columns = {"prediction": "said", "prediction_score": "sure"}
    result = check(data, classes=classes, undecided=[""], columns=columns)
    assert undecided_labels(result) == ["a", "b"]


NO_SCORES = {
    "null": [SCORES[0], None, *SCORES[2:]],
    "empty list": [SCORES[0], [], *SCORES[2:]],
    "NaN": np.array([SCORES[0], [math.nan] * 3, *SCORES[2:]]),
    "empty text": [str(SCORES[0]), "", *map(str, SCORES[2:])],
    "NA": [str(SCORES[0]), "NA", *map(str, SCORES[2:])],
    "a word": [str(SCORES[0]), "timeout", *map(str, SCORES[2:])],
    "null fields": pl.DataFrame(
        [SCORES[0], [None] * 3, *SCORES[2:]], CLASSES, orient="row"
    ).to_struct(),
}


@pytest.mark.parametrize("task", [{}, {"positive_class": "a", "threshold": 0.5}])
@pytest.mark.parametrize("shape", NO_SCORES)
def test_a_cell_with_no_scores(shape, task):
    data = {"label": LABELS, "p": NO_SCORES[shape]}
    assert undecided_labels(check(data, undecided=["", "timeout"], **task)) == ["a"]
    with pytest.raises(evalpolicy.DataError, match="undecided"):
        check(data, **task)
    with pytest.raises(evalpolicy.DataError, match="undecided"):
        check(data, undecided=["other"], **task)


@pytest.mark.parametrize("cells", [",,", "timeout,timeout,timeout"])
def test_columns_with_no_scores(write, cells):
    path = write("data.csv", CSV.replace("0.3,0.4,0.3", cells))
    result = check(path, undecided=["", "timeout"], columns={"scores": "p_{class}"})
    assert undecided_labels(result) == ["a"]


def test_a_row_that_lacks_only_some_scores_is_refused(write):
    path = write("data.csv", CSV.replace("0.3,0.4,0.3", "0.3,,0.3"))
    with pytest.raises(evalpolicy.DataError, match="only if each of its scores"):
        check(path, undecided=[""], columns={"scores": "p_{class}"})


@pytest.mark.parametrize("said", ["unsure", None])
def test_an_unplaced_answer_points_to_undecided(said):
    with pytest.raises(evalpolicy.DataError, match="undecided: "):
        check({"label": ["a", "b"], "said": ["a", said]}, columns={"prediction": "said"})


def test_a_listed_label_is_still_refused():
    data = {"label": ["a", "unsure"], "said": ["a", "b"]}
    with pytest.raises(evalpolicy.DataError, match="a label that is no class"):
        check(data, columns={"prediction": "said"}, undecided=["unsure"])


def test_a_metric_of_the_scores_must_leave_out_rows_with_none():
    data = {"label": LABELS, "p": NO_SCORES["null"]}
    with pytest.raises(evalpolicy.DataError, match="undecided: left_out"):
        check(data, undecided=[""], rules=["macro(roc_auc) >= 0.5"])


def test_rows_without_labels_have_a_coverage():
    rules = ["coverage >= 0.7", {"require": "flag_rate <= 0.25", "per": "class"}]
    result = check({"p": SCORES}, threshold=0.6, rules=rules)
    assert [rule.value for rule in result.rules] == [0.75, 0.25]


@pytest.mark.parametrize(
    "metric", ["accuracy", "top_k_accuracy(2)", "kappa", "micro(f1)", "weighted(recall)"]
)
def test_abstaining_does_not_pass_without_a_cap(metric):
    data = {"label": LABELS + ["a"] * 4, "p": SCORES + [SCORES[1]] * 4}
    rule = {"require": f"{metric} >= 0.9", "undecided": "left_out"}
    result = check(data, {"threshold": 0.6}, rules=[rule])
    assert result.verdict == "inconclusive"
    assert "are undecided, so abstaining could pass it" in result.rules[0].reason
    capped = check(data, {"threshold": 0.6}, rules=[rule, "undecided <= 5"])
    assert capped.passed
    assert "with 5 undecided rows left out" in capped.rules[0].reason


def test_a_reason_counts_only_the_rows_that_are_left_in():
    rule = {"require": "f1 >= 0.9", "class": "a", "undecided": "left_out"}
    assert "caught 1 of 1 a" in check(threshold=0.6, rules=[rule]).rules[0].reason


def test_tuning_rows_must_be_others():
    options = {"tune_on": {"label": LABELS, "p": SCORES}}
    with pytest.raises(evalpolicy.DataError, match="the same rows"):
        check(None, options, threshold="cheapest", costs=COSTS)


@pytest.mark.parametrize("require", ["recall >= 0.9", "fn <= 0"])
def test_abstaining_on_one_class_does_not_hide_its_misses(require):
    data = {"label": [*LABELS, "a"], "p": [*SCORES, SCORES[1]]}
    rule = {"require": require, "class": "a", "undecided": "left_out"}
    assert check(data, threshold=0.6, rules=[rule]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("threshold", "labels", "reason"),
    [
        (0.85, LABELS, "every decided row gets the answer c"),
        (0.95, LABELS, "every row is undecided"),
        (0.95, ["a"] * 4, "every row is undecided"),
    ],
)
def test_undecided_is_no_second_answer(threshold, labels, reason):
    rules = [{"require": "fp <= 0", "class": "b"}]
    result = check({"label": labels, "p": SCORES}, threshold=threshold, rules=rules)
    assert result.verdict == "fail"
    assert reason in result.rules[-1].reason


def test_with_no_decided_row_nothing_is_left_to_measure():
    names = ["mcc", "kappa", "macro(f1)", "accuracy"]
    rules = [
        {"require": f"{name} >= 0", "undecided": "left_out", "confidence": "95%"} for name in names
    ]
    result = check(threshold=1, rules=[*rules, "undecided <= 4"])
    assert [rule.status for rule in result.rules[:4]] == ["inconclusive"] * 4


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({"threshold": 0.5, "rules": ["quadratic_kappa >= 0"]}, {}, "left_out"),
        ({"rules": ["quadratic_kappa >= 0"]}, {"threshold": 0.5}, "left_out"),
        ({"threshold": 0.5, "columns": {"prediction": "said", "scores": "p"}}, {}, "no threshold"),
        ({"baseline_threshold": 0.5, "columns": {"prediction": "said"}}, {}, "no threshold"),
        ({"threshold": {"per": "site", "values": {"x": 0.5}}}, {}, "Remove per"),
        ({"threshold": {"maximize": "f1"}}, {}, "not on f1"),
        ({"threshold": "cheapest", "costs": {"error": 1}}, {}, "cost of an undecided row"),
        ({"threshold": "cheapest", "costs": COSTS, "confidence": "95%"}, {}, "--tune-on"),
        ({"rules": [{"require": "coverage >= 0.5", "per": "class"}]}, {}, "column: label"),
        ({"rules": ["macro(undecided_rate) <= 0.5"]}, {}, "column: label"),
        (
            {"costs": COSTS, "confidence": "95%", "rules": ["cost <= 9"]},
            {"threshold": 0.5},
            "bound",
        ),
        (
            {"columns": {"scores": "p", "baseline_scores": "q"}, "rules": ["accuracy >= baseline"]},
            {"threshold": 0.5},
            "baseline_threshold",
        ),
    ],
)
def test_refused(keys, options, message):
    with pytest.raises(evalpolicy.PolicyError, match=message):
        check(None, options, **keys)


def test_a_baseline_steers_the_search():
    data = {"label": LABELS, "p": SCORES, "q": SCORES}
    result = check(
        data,
        {"baseline_threshold": 0.75},
        columns={"scores": "p", "baseline_scores": "q"},
        threshold={"maximize": "coverage", "among": "passing"},
        rules=[{"require": "accuracy >= baseline", "undecided": "left_out"}],
    )
    assert result.passed
    assert result.metrics["coverage"] == 0.75


def test_a_search_says_what_it_did_not_heed():
    rules = [LEFT_OUT, "macro(recall) >= 0.9"]
    result = check(threshold="cheapest", costs={"error": 1, "undecided": 2}, rules=rules)
    assert result.threshold.value == 0
    assert "did not steer" not in result.rules[0].reason
    assert "did not steer" in result.rules[1].reason
    assert "hold at threshold 0.6 (cost 2)" in result.advice
    assert result.outlook.metrics == {}
    assert "no estimate of new rows" in markdown.render(result)


@pytest.fixture
def files(write):
    write("data.csv", CSV)
    policy = "{classes: [a, b, c], columns: {scores: 'p_{class}'}, rules: [accuracy >= 0.5]}"
    return write("policy.yaml", policy), "data.csv", "--threshold", "0.6"


def test_the_text_report_has_a_column_for_undecided_rows(run, files):
    text = " ".join(run("check", *files).out.split())
    assert "is \\ said a b c undecided a 1 0 0 1" in text
    assert "or none where the top score is under 0.6: given with --threshold" in text
    assert "with 1 undecided row as wrong" in text


def test_so_has_markdown(run, files):
    markdown = run("check", *files, "--format", "markdown").out
    assert "| c | undecided |" in markdown
    assert "| a | 1 | 0 | 0 | 1 |" in markdown


def test_so_has_html(run, files, tmp_path):
    assert run("check", *files, "--report", "report.html").code == 0
    assert "<i>undecided</i>" in (tmp_path / "report.html").read_text()


def test_a_record_with_a_given_threshold_verifies(run, files):
    run("check", *files, "--report", "record.json")
    assert run("verify", "record.json").code == 0


def test_a_records_fallback_serves_a_policy_that_states_none():
    earlier = check(threshold=0.75)
    result = check(options={"threshold": earlier}, rules=["coverage >= 0.9"])
    assert (result.verdict, result.metrics["coverage"]) == ("fail", 0.5)


@pytest.mark.parametrize("rule", ["precision >= 0.9", "fpr <= 0.1"])
def test_abstaining_does_not_pass_what_only_false_alarms_can_fail(rule):
    rules = [{"require": rule, "class": "c"}]
    assert check(threshold=0.6, rules=rules).rules[0].status == "pass"
    assert check(threshold=0.85, rules=rules).rules[0].status == "inconclusive"


@pytest.mark.parametrize("metric", ["macro(recall)", "balanced_accuracy", "macro(f1)"])
def test_leaving_out_most_of_one_class_does_not_pass_an_average(metric):
    data = {"label": LABELS * 3 + ["c"] * 4, "p": SCORES * 3 + [SCORES[1]] * 4}
    rule = {"require": f"{metric} >= 0.9", "undecided": "left_out"}
    assert check(data, threshold=0.6, rules=[rule]).verdict == "inconclusive"
