"""Rows with no answer must not leave a rule so little to judge, or to meet, that it passes."""

import pytest

import evalpolicy

POLICY = {"positive_class": 1, "undecided": [""], "threshold": 0.5}
WITH_BASELINE = POLICY | {"columns": {"baseline_score": "old"}}
WHEN_SURE = {"require": "accuracy >= 0.9", "undecided": "left_out"}
SELDOM_SURE = {"label": [1, 0] * 5, "score": [0.9, 0.1] + [None] * 8}

SCOPES = [
    ({}, "pass"),
    ({"where": {"site": "known"}}, "pass"),
    ({"where": {"site": "new"}}, "inconclusive"),
    ({"per": "site"}, "inconclusive"),
    ({"per": "site", "skip_groups": ["new"]}, "pass"),
]
SITES = ["known"] * 120 + ["new"] * 12
ANSWERED_BY_THE_BASELINE = 123


@pytest.mark.parametrize(
    ("cap", "verdict"), [("coverage >= 0.2", "pass"), ("coverage >= baseline", "inconclusive")]
)
def test_only_a_cap_with_a_number_lifts_the_guard(cap, verdict):
    rows = SELDOM_SURE | {"old": [0.8, 0.2] + [None] * 8}
    assert evalpolicy.check(WITH_BASELINE | {"rules": [WHEN_SURE, cap]}, rows).verdict == verdict


def test_the_advice_quotes_no_best_value_that_only_the_guard_stops(run, write):
    policy = write(
        "policy.yaml",
        "positive_class: 1\nundecided: [unsure]\nthreshold: 0.5\n"
        "rules: [{require: accuracy >= 0.9, undecided: left_out}]\n",
    )
    rows = write("rows.csv", "label,score\n1,0.9\n0,0.1\n" + "1,unsure\n0,unsure\n" * 2)
    output = run("check", policy, rows).out
    assert "No threshold that beats chance meets accuracy" in output
    assert "the best accuracy" not in " ".join(output.split())


@pytest.mark.parametrize("metric", ["precision", "accuracy", "average_precision"])
@pytest.mark.parametrize(("score", "verdict"), [(None, "inconclusive"), (0.05, "pass")])
def test_leaving_out_every_negative_leaves_rows_of_one_class(metric, score, verdict):
    rows = {"label": [1] * 20 + [0] * 2, "score": [0.9] * 19 + [0.1, score, None]}
    rules = [{"require": f"{metric} >= 0.9", "undecided": "left_out"}, "coverage >= 0.5"]
    result = evalpolicy.check(POLICY | {"rules": rules}, rows)
    assert result.verdict == verdict
    assert ("no negative has an answer" in result.rules[0].reason) == (score is None)


def test_so_does_leaving_out_every_positive_of_predicted_labels():
    policy = {"positive_class": 1, "undecided": ["?"], "columns": {"prediction": "said"}}
    rows = {"label": [0] * 20 + [1], "said": list("0" * 19 + "1?")}
    result = evalpolicy.check(policy | {"rules": [WHEN_SURE]}, rows)
    assert result.verdict == "inconclusive"
    assert "no positive has an answer" in result.rules[0].reason


@pytest.mark.parametrize(("scope", "verdict"), SCOPES, ids=str)
@pytest.mark.parametrize("metric", ["recall", "accuracy"])
def test_a_baseline_must_answer_in_each_judged_group(metric, scope, verdict):
    scores = [0.9, 0.1] * 66
    old = scores[:ANSWERED_BY_THE_BASELINE] + [None] * 9
    rows = {"label": [1, 0] * 66, "score": scores, "old": old, "site": SITES}
    rule = {"require": f"{metric} >= baseline"} | scope
    result = evalpolicy.check(WITH_BASELINE | {"rules": [rule]}, rows)
    assert result.verdict == verdict
    assert ("no standard" in result.rules[0].reason) == (verdict != "pass")


@pytest.mark.parametrize(("scope", "verdict"), SCOPES, ids=str)
@pytest.mark.parametrize(
    "rule",
    [
        {"require": "accuracy >= baseline"},
        {"require": "kappa >= baseline"},
        {"require": "macro(recall) >= baseline"},
        {"require": "micro(f1) >= baseline"},
        {"require": "recall >= baseline", "class": "a"},
    ],
    ids=lambda rule: rule["require"],
)
def test_so_must_one_of_several_classes(rule, scope, verdict):
    labels = list("abc") * 44
    policy = {"classes": list("abc"), "undecided": ["?"], "columns": {"prediction": "said"}}
    rows = {"label": labels, "said": labels, "site": SITES}
    old = {"said": labels[:ANSWERED_BY_THE_BASELINE] + ["?"] * 9}
    result = evalpolicy.check(policy | {"rules": [rule | scope]}, rows, baseline=old)
    assert result.verdict == verdict
    assert ("no standard" in result.rules[0].reason) == (verdict != "pass")
