"""The limit `reference` against scikit-learn on the reference's rows."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import evalpolicy
from evalpolicy.limits import Limits

STREAMED = Limits(batch_rows=67)
COSTS = {"false_negative": 5, "false_positive": 1}


def rows(seed, size=300, skill=1.5):
    rng = np.random.default_rng(seed)
    label = (rng.random(size) < 0.4).astype(int)
    return pl.DataFrame(
        {
            "label": label,
            "score": 1 / (1 + np.exp(0.7 - skill * label - rng.normal(size=size))),
            "site": rng.choice(["a", "b"], size),
            "age": rng.integers(20, 80, size),
            "opened": rng.choice([f"{2020 + seed}-02-01", f"{2020 + seed}-08-01"], size),
            "w": rng.integers(1, 4, size),
        }
    )


DATA = rows(1)
REFERENCE = rows(2, size=250)


def check(*rules, reference=REFERENCE, options=None, **settings):
    policy = {"positive_class": 1, "threshold": 0.5, "rules": list(rules)} | settings
    return evalpolicy.check(policy, DATA, reference=reference, **(options or {}))


def recall(frame, threshold=0.5):
    return metrics.recall_score(frame["label"], frame["score"] >= threshold)


@pytest.mark.parametrize("limits", [Limits(), STREAMED])
@pytest.mark.parametrize("role", [None, "weight", "count"])
def test_each_kind_of_metric_is_measured_on_the_reference(role, limits):
    result = check(
        "roc_auc >= reference - 0.05",
        "average_precision >= reference * 0.9",
        "brier <= reference + 0.01",
        "f1 >= reference",
        "cost_per_row <= reference",
        "gini >= reference",
        "positive_rate <= reference",
        "observed_to_expected <= reference",
        columns={role: "w"} if role else {},
        costs=COSTS,
        options={"limits": limits},
    )
    label, score = REFERENCE["label"].to_numpy(), REFERENCE["score"].to_numpy()
    weights = REFERENCE["w"].to_numpy() if role else None
    expected = [
        metrics.roc_auc_score(label, score, sample_weight=weights) - 0.05,
        metrics.average_precision_score(label, score, sample_weight=weights) * 0.9,
        metrics.brier_score_loss(label, score, sample_weight=weights) + 0.01,
        metrics.f1_score(label, score >= 0.5, sample_weight=weights),
        np.average(np.where(score >= 0.5, 1 - label, 5 * label), weights=weights),
        2 * metrics.roc_auc_score(label, score, sample_weight=weights) - 1,
        np.average(label, weights=weights),
        np.average(label, weights=weights) / np.average(score, weights=weights),
    ]
    assert [rule.limit for rule in result.rules] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"threshold": "cheapest"}, {}),
        ({"threshold": "cheapest_passing"}, {}),
        ({"threshold": "cheapest_passing"}, {"tune_on": rows(3)}),
        ({"threshold": "cheapest"}, {"threshold": 0.7}),
        ({"threshold": "above_median"}, {}),
        ({"threshold": {"band": [0.4, 0.6]}, "costs": COSTS | {"undecided": 1}}, {}),
    ],
)
def test_the_reference_is_cut_at_the_judged_threshold(settings, options):
    # Its own median and its own cheapest threshold are far lower.
    reference = REFERENCE.with_columns(pl.col("score") ** 2)
    rule = {"require": "recall >= reference"}
    if isinstance(settings["threshold"], dict):
        rule["undecided"] = "negative"
    result = check(rule, reference=reference, options=options, **({"costs": COSTS} | settings))
    assert result.rules[0].limit == pytest.approx(recall(reference, result.threshold.value))
    assert result.rules[0].value == pytest.approx(recall(DATA, result.threshold.value))
    assert result.passed


@pytest.mark.parametrize(
    "threshold",
    [{"per": "site", "values": {"a": 0.3, "b": 0.6}}, {"minimize": "cost", "per": "site"}],
)
def test_each_group_of_the_reference_is_cut_at_its_own_threshold(threshold):
    result = check(
        {"require": "recall >= reference", "per": "site"}, threshold=threshold, costs=COSTS
    )
    expected = [
        recall(REFERENCE.filter(site=each.group["site"]), each.value)
        for each in result.threshold.values
    ]
    assert [group.limit for group in result.rules[0].groups] == pytest.approx(expected)


def test_a_search_does_not_pass_a_rule_that_it_did_not_heed():
    result = check("recall >= reference + 0.5", threshold="cheapest_passing", costs=COSTS)
    assert (result.verdict, result.alternative) == ("fail", None)
    assert "did not steer the search" in result.rules[0].reason


def test_no_threshold_is_advised_while_psi_fails():
    shifted = REFERENCE.with_columns(pl.col("score") ** 3)
    for threshold in (0.5, "cheapest", "cheapest_passing"):
        result = check(
            "psi <= 0.1", "recall >= 0.99", reference=shifted, threshold=threshold, costs=COSTS
        )
        assert (result.verdict, result.alternative) == ("fail", None)
        assert result.advice.startswith("No threshold can help: psi")


def test_a_rules_filter_applies_to_the_reference_and_the_policys_does_not():
    rule = {"require": "recall >= reference", "where": {"age": {"above": 50}}}
    result = check(rule, where={"site": "a"}, reference=REFERENCE.drop("site"))
    assert result.rules[0].limit == pytest.approx(recall(REFERENCE.filter(pl.col("age") > 50)))


def test_groups_are_matched_by_their_values():
    reference = pl.concat([REFERENCE.head(20).with_columns(site=pl.lit("0")), REFERENCE])
    each, gap = check(
        {"require": "recall >= reference", "per": "site"},
        {"require": "gap(recall) <= reference", "per": "site"},
        reference=reference,
    ).rules
    expected = [recall(REFERENCE.filter(site=site)) for site in "ab"]
    assert [group.limit for group in each.groups] == pytest.approx(expected)
    assert gap.limit == pytest.approx(np.ptp(expected))


def test_a_named_group_and_a_skipped_one_are_the_same_in_the_reference():
    data = pl.concat([DATA, DATA.head(9).with_columns(site=pl.lit("unknown"))])
    options = {"per": "site", "against": "b", "skip_groups": ["unknown"]}
    rules = [
        {"require": each} | options for each in ("ratio(recall) >= reference", "gap(psi) <= 1")
    ]
    policy = {"positive_class": 1, "threshold": 0.5, "rules": rules}
    ratio, gap = evalpolicy.check(policy, data, reference=REFERENCE).rules
    of_a, of_b = (recall(REFERENCE.filter(site=site)) for site in "ab")
    assert ratio.limit == pytest.approx(of_a / of_b)
    assert gap.status == "pass"
    lacking = evalpolicy.check(policy, data, reference=REFERENCE.filter(site="a"))
    assert [rule.status for rule in lacking.rules] == ["inconclusive"] * 2


def test_quantiles_are_those_of_the_judged_rows():
    rule = {"require": "recall >= reference", "per": {"column": "age", "quantiles": 2}}
    reference = REFERENCE.with_columns(pl.col("age") + 10)
    younger, older = check(rule, reference=reference).rules[0].groups
    edge = DATA["age"].sort()[younger.rows]
    assert older.limit == pytest.approx(recall(reference.filter(pl.col("age") >= edge)))


def test_every_period_is_held_against_the_whole_reference():
    rule = {"require": "recall >= reference", "per": ["site", {"column": "opened", "by": "month"}]}
    groups = check(rule, reference=REFERENCE.drop("opened")).rules[0].groups
    assert len(groups) == 4
    for group in groups:
        assert group.limit == pytest.approx(recall(REFERENCE.filter(site=group.group["site"])))


@pytest.mark.parametrize(
    "require",
    ["recall >= reference - 0.9", "psi <= 9", "gap(recall) <= reference + 0.9", "gap(psi) <= 9"],
)
def test_a_group_that_the_reference_lacks_is_inconclusive(require):
    result = check({"require": require, "per": "site"}, reference=REFERENCE.filter(site="a"))
    assert result.verdict == "inconclusive"
    assert "the reference has no rows for b" in result.rules[0].reason


@pytest.mark.parametrize("require", ["recall >= reference - 0.9", "psi <= 9"])
def test_a_filter_that_the_reference_does_not_match_is_inconclusive(require):
    rule = {"require": require, "where": {"site": "b"}}
    assert check(rule, reference=REFERENCE.filter(site="a")).verdict == "inconclusive"


@pytest.mark.parametrize(
    "require", ["roc_auc >= reference", "recall >= reference - 0.9", "brier <= reference"]
)
@pytest.mark.parametrize(
    "reference",
    [
        rows(2, skill=-1),
        REFERENCE.with_columns(score=0.1),
        REFERENCE.filter(label=1),
    ],
    ids=["backwards", "constant", "one class"],
)
def test_a_reference_no_better_than_chance_is_no_standard(require, reference):
    assert check(require, reference=reference).verdict == "inconclusive"


def test_a_sweep_agrees_with_a_check_at_each_threshold():
    policy = {
        "positive_class": 1,
        "rules": ["recall >= reference", "psi <= 9", "auc >= reference - 0.5"],
    }
    thresholds = [0.8, 0.0, 0.3, 0.45, 0.6, 0.7, 1.0]
    points = evalpolicy.sweep(policy, DATA, reference=REFERENCE, at=thresholds)
    seen = set()
    for point in points:
        result = evalpolicy.check(policy, DATA, reference=REFERENCE, threshold=point.threshold)
        assert point.passed == result.passed
        assert point.rules["recall >= reference"] == result.rules[0].status
        seen.add(result.rules[0].status)
    assert seen == {"pass", "fail", "inconclusive"}


def test_predicted_labels_need_no_scores():
    data, reference = (
        frame.select("label", said=(pl.col("score") >= 0.5).cast(int))
        for frame in (DATA, REFERENCE)
    )
    policy = {
        "positive_class": 1,
        "columns": {"prediction": "said"},
        "rules": ["recall >= reference"],
    }
    result = evalpolicy.check(policy, data, reference=reference)
    assert result.rules[0].limit == pytest.approx(recall(REFERENCE))


def test_the_share_flagged_needs_no_labels_and_the_reference_no_baseline_or_id():
    policy = {
        "positive_class": 1,
        "threshold": 0.5,
        "columns": {"id": "index", "baseline_score": "old"},
        "rules": ["flag_rate <= reference", "recall >= baseline"],
    }
    data = DATA.with_row_index().with_columns(old=pl.col("score") ** 2)
    result = evalpolicy.check(policy, data, reference=REFERENCE.select("score"))
    assert result.rules[0].limit == pytest.approx((REFERENCE["score"] >= 0.5).mean())


def rows_of_classes(seed, skill=2):
    rng = np.random.default_rng(seed)
    label = rng.integers(0, 3, 200)
    odds = np.exp(rng.normal(size=(200, 3)) + skill * np.eye(3)[label])
    scores = odds / odds.sum(axis=1, keepdims=True)
    return pl.DataFrame(scores, ["0", "1", "2"]).with_columns(label=label)


@pytest.mark.parametrize("limits", [Limits(), STREAMED])
def test_several_classes(limits):
    names = ["accuracy", "macro(f1)", "weighted(precision)", "micro(recall)", "mcc", "macro(auc)"]
    rules = [f"{name} >= reference" for name in names]
    rules += ["log_loss <= reference", {"require": "recall >= reference", "per": "class"}]
    policy = {"classes": [0, 1, 2], "columns": {"scores": "{class}"}, "rules": rules}
    reference = rows_of_classes(2)
    result = evalpolicy.check(policy, rows_of_classes(1), reference=reference, limits=limits)

    label, scores = reference["label"], reference.drop("label").to_numpy()
    said = scores.argmax(axis=1)
    *whole, each = result.rules
    assert [rule.limit for rule in whole] == pytest.approx(
        [
            metrics.accuracy_score(label, said),
            metrics.f1_score(label, said, average="macro"),
            metrics.precision_score(label, said, average="weighted"),
            metrics.recall_score(label, said, average="micro"),
            metrics.matthews_corrcoef(label, said),
            metrics.roc_auc_score(label, scores, multi_class="ovr"),
            metrics.log_loss(label, scores),
        ]
    )
    recalls = metrics.recall_score(label, said, average=None)
    assert [group.limit for group in each.groups] == pytest.approx(recalls)

    weak = evalpolicy.check(policy, rows_of_classes(1), reference=rows_of_classes(2, skill=-1))
    assert {rule.status for rule in weak.rules} == {"inconclusive"}
    with pytest.raises(evalpolicy.DataError, match="compared with itself"):
        evalpolicy.check(policy, reference, reference=reference.reverse(), limits=limits)


def test_a_fallback_applies_to_the_reference():
    policy = {"classes": [0, 1, 2], "columns": {"scores": "{class}"}, "threshold": 0.6}
    policy["rules"] = ["accuracy >= reference"]
    reference = rows_of_classes(2)
    result = evalpolicy.check(policy, rows_of_classes(1), reference=reference)
    scores = reference.drop("label").to_numpy()
    is_right = (scores.argmax(axis=1) == reference["label"].to_numpy()) & (
        scores.max(axis=1) >= 0.6
    )
    assert result.rules[0].limit == pytest.approx(is_right.mean())


def test_several_labels_a_row():
    data, reference = (
        frame.with_columns(pl.col("label").cast(str)) for frame in map(rows_of_classes, (1, 2))
    )
    policy = {"classes": [0, 1, 2], "multi_label": True, "columns": {"scores": "{class}"}}
    policy["rules"] = ["macro(f1) >= reference"]
    result = evalpolicy.check(policy, data, reference=reference, threshold=0.3)
    truth = np.eye(3)[reference["label"].cast(int)]
    expected = metrics.f1_score(truth, reference.drop("label").to_numpy() >= 0.3, average="macro")
    assert result.rules[0].limit == pytest.approx(expected)
    (point,) = evalpolicy.sweep(policy, data, reference=reference, at=[0.3])
    assert point.passed == result.passed


@pytest.mark.parametrize("require", ["recall >= reference", "psi <= 0.1"])
@pytest.mark.parametrize("role", ["data", "reference", "tune_on"])
def test_a_file_with_no_score_in_any_row_is_named(role, require, tmp_path):
    blank = tmp_path / "blank.csv"
    blank.write_text("label,score\n1,\n0,\n")
    inputs = {
        name: {"label": [1, 0], "score": [0.9 - shift, 0.1 + shift]}
        for name, shift in (("data", 0), ("reference", 0.1), ("tune_on", 0.2))
    }
    policy = {
        "positive_class": 1,
        "undecided": [""],
        "costs": COSTS,
        "rules": [require, "recall > 0"],
    }
    with pytest.raises(
        evalpolicy.DataError, match=r"blank\.csv: the model has no score in any row"
    ):
        evalpolicy.check(policy, **inputs | {role: blank})
