"""Rows with no answer must not leave a rule so little to judge, or to meet, that it passes."""

import pytest

import evalpolicy

POLICY = {"positive_class": 1, "undecided": [""], "threshold": 0.5}
WITH_BASELINE = POLICY | {"columns": {"baseline_score": "old"}}
CLASSES = {"classes": list("abc"), "undecided": ["?"], "columns": {"prediction": "said"}}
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
NEW_POSITIVES = range(120, 132, 2)
NEW_NEGATIVES = range(121, 132, 2)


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


def test_or_every_class_but_one():
    rows = {"label": list("a" * 20 + "bc"), "said": list("a" * 19 + "b??")}
    result = evalpolicy.check(CLASSES | {"rules": [WHEN_SURE]}, rows)
    assert result.verdict == "inconclusive"
    assert "no two classes have answers" in result.rules[0].reason


def test_a_metric_of_one_class_needs_no_answer_in_the_other():
    rows = {"label": [1] * 20 + [0], "score": [0.9] * 19 + [0.1, None]}
    rule = {"require": "recall >= 0.9", "undecided": "left_out"}
    assert evalpolicy.check(POLICY | {"rules": [rule]}, rows).passed


@pytest.mark.parametrize("metric", ["precision >= 0.9", "lift >= 2"])
def test_a_class_is_not_precise_by_being_said_once(metric):
    rows = {"label": list("abc") * 10, "said": list("abc") + ["?"] * 27}
    result = evalpolicy.check(CLASSES | {"rules": [{"require": metric, "per": "class"}]}, rows)
    assert result.verdict == "inconclusive"
    assert "abstaining could pass it" in result.rules[0].reason


@pytest.fixture(params=["baseline", "reference"])
def against(request):
    """Judge one rule, whose limit is `{}`, against the same rows with other outputs."""

    def check(policy, rule, rows, old):
        rule = rule | {"require": rule["require"].format(request.param)}
        standard = old if request.param == "baseline" else rows | old
        result = evalpolicy.check(policy | {"rules": [rule]}, rows, **{request.param: standard})
        assert ("no standard" in result.rules[0].reason) == (result.verdict == "inconclusive")
        return result.verdict

    return check


def two_classes():
    return {"label": [1, 0] * 66, "score": [0.9, 0.1] * 66, "site": SITES}


def blanked(scores, rows):
    return {"score": [None if row in rows else score for row, score in enumerate(scores)]}


@pytest.mark.parametrize(("scope", "verdict"), SCOPES, ids=str)
@pytest.mark.parametrize(
    "rule",
    [
        {"require": "recall >= {}"},
        {"require": "recall >= {}", "undecided": "negative"},
        {"require": "recall >= {}", "undecided": "left_out"},
        {"require": "accuracy >= {}"},
        {"require": "f1 >= {}"},
        {"require": "roc_auc >= {}", "undecided": "left_out"},
    ],
    ids=str,
)
def test_a_standard_must_answer_most_positives_in_each_judged_group(against, rule, scope, verdict):
    rows = two_classes()
    old = blanked(rows["score"], rows=NEW_POSITIVES[:4])
    assert against(POLICY, rule | scope, rows, old) == verdict


@pytest.mark.parametrize(
    ("rule", "blank", "verdict"),
    [
        ({"require": "recall >= {}"}, NEW_POSITIVES[:3], "pass"),
        ({"require": "fpr <= {}"}, NEW_POSITIVES[:4], "pass"),
        ({"require": "recall >= {}"}, NEW_NEGATIVES[:4], "pass"),
        ({"require": "fpr <= {}", "undecided": "positive"}, NEW_NEGATIVES[:4], "inconclusive"),
        ({"require": "flag_rate >= {}"}, NEW_POSITIVES, "pass"),
        ({"require": "flag_rate >= {}"}, [*NEW_POSITIVES, NEW_NEGATIVES[0]], "inconclusive"),
        ({"require": "coverage >= {}"}, [*NEW_POSITIVES, *NEW_NEGATIVES], "pass"),
    ],
    ids=str,
)
def test_only_the_rows_that_a_rule_reads_need_answers(against, rule, blank, verdict):
    rows = two_classes()
    assert against(POLICY, rule | {"per": "site"}, rows, blanked(rows["score"], blank)) == verdict


@pytest.mark.parametrize(("weight", "verdict"), [(5, "pass"), (6, "inconclusive")])
def test_one_heavy_row_can_be_most_of_a_class(against, weight, verdict):
    heavy = NEW_POSITIVES[0]
    rows = two_classes() | {"w": [weight if row == heavy else 1 for row in range(len(SITES))]}
    rule = {"require": "recall >= {}", "per": "site"}
    policy = POLICY | {"columns": {"weight": "w"}}
    assert against(policy, rule, rows, blanked(rows["score"], [heavy])) == verdict


@pytest.mark.parametrize("listed", [{}, {"undecided": [""]}], ids=str)
def test_rows_inside_a_band_have_an_answer(against, listed):
    policy = {"positive_class": 1, "threshold": {"band": [0.3, 0.7]}} | listed
    rule = {"require": "recall >= {}", "undecided": "wrong", "per": "site"}
    old = {"score": [0.9, 0.1, 0.5, 0.5, 0.5, 0.5] * 22}
    assert against(policy, rule, two_classes(), old) == "pass"


def three_classes():
    return {"label": list("abc") * 44, "said": list("abc") * 44, "site": SITES}


@pytest.mark.parametrize(("scope", "verdict"), SCOPES, ids=str)
@pytest.mark.parametrize(
    "rule",
    [
        {"require": "accuracy >= {}"},
        {"require": "kappa >= {}"},
        {"require": "macro(recall) >= {}"},
        {"require": "micro(f1) >= {}"},
        {"require": "recall >= {}", "class": "a"},
    ],
    ids=lambda rule: rule["require"],
)
def test_a_standard_of_several_classes_must_answer_in_each_group(against, rule, scope, verdict):
    rows = three_classes()
    old = {"said": rows["said"][:-9] + ["?"] * 9}
    assert against(CLASSES, rule | scope, rows, old) == verdict


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ({"require": "macro(recall) >= {}"}, "inconclusive"),
        ({"require": "weighted(recall) >= {}"}, "inconclusive"),
        ({"require": "macro(recall) >= {}", "skip_classes_under": 3}, "pass"),
        ({"require": "accuracy >= {}"}, "pass"),
    ],
    ids=str,
)
def test_an_average_needs_answers_in_each_class_that_counts(against, rule, verdict):
    labels = list("ab" * 50 + "cc")
    old = {"said": labels[:-2] + ["?"] * 2}
    assert against(CLASSES, rule, {"label": labels, "said": labels}, old) == verdict


@pytest.mark.parametrize(
    ("judged", "in_reference", "verdict"), [(50, 2, "inconclusive"), (2, 4, "pass")]
)
def test_the_judged_rows_say_which_classes_count(judged, in_reference, verdict):
    common = list("ab" * 50)
    rows = {"label": common + ["c"] * judged, "said": common + ["a"] * judged}
    reference = {"label": common + ["c"] * in_reference, "said": common + ["?"] * in_reference}
    rule = {"require": "macro(recall) >= reference", "skip_classes_under": 3}
    assert (
        evalpolicy.check(CLASSES | {"rules": [rule]}, rows, reference=reference).verdict == verdict
    )


@pytest.mark.parametrize(
    ("blank", "verdict"), [(range(2, 40), "inconclusive"), (range(40, 138), "pass")]
)
def test_a_micro_average_needs_answers_in_its_own_classes(against, blank, verdict):
    labels = list("ab" * 20 + "c" * 100)
    old = {"said": ["?" if row in blank else label for row, label in enumerate(labels)]}
    rule = {"require": "micro(recall) >= {}", "class": ["a", "b"]}
    assert against(CLASSES, rule, {"label": labels, "said": labels}, old) == verdict
