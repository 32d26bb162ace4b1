"""Each way of counting undecided rows against the plain predictions that it stands for."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss, f1_score, recall_score, roc_auc_score

import evalpolicy
from evalpolicy import DataError, PolicyError
from evalpolicy.limits import Limits

ROWS = 400
COUNTINGS = ["wrong", "positive", "negative", "left_out"]
CAP = "undecided_rate <= 1"


def random_rows(seed):
    rng = np.random.default_rng(seed)
    label = (rng.random(ROWS) < 0.4).astype(int)
    return pl.DataFrame(
        {
            "label": label,
            "score": (0.3 * label + 0.7 * rng.random(ROWS)).round(2),
            "is_silent": rng.random(ROWS) < 0.1,
            "site": rng.choice(["a", "b", "c"], ROWS),
            "w": rng.uniform(0.2, 3, ROWS),
            "patient": rng.integers(0, 60, ROWS),
        }
    )


def as_a_band(rows):
    is_undecided = (pl.col("score") >= 0.4) & (pl.col("score") < 0.6)
    return {"threshold": {"band": [0.4, 0.6]}}, rows, is_undecided


def as_missing_scores(rows):
    data = rows.with_columns(score=pl.when(~pl.col("is_silent")).then("score"))
    return {"threshold": 0.6, "undecided": [""]}, data, pl.col("is_silent")


def as_listed_scores(rows):
    data = rows.with_columns(score=pl.when("is_silent").then(-1).otherwise("score"))
    by_site = {"per": "site", "values": {"a": 0.6}, "default": 0.6}
    return {"threshold": by_site, "undecided": [-1]}, data, pl.col("is_silent")


def as_answers(rows):
    said = (pl.col("score") >= 0.6).cast(pl.Int8).cast(pl.String)
    data = rows.with_columns(said=pl.when("is_silent").then(pl.lit("Unsure")).otherwise(said))
    return {"columns": {"prediction": "said"}, "undecided": ["unsure"]}, data, pl.col("is_silent")


def plain_predictions(rows, is_undecided, counting):
    instead = {"wrong": 1 - pl.col("label"), "positive": 1, "negative": 0, "left_out": None}
    said = pl.when(is_undecided).then(instead[counting]).otherwise(pl.col("score") >= 0.6)
    return rows.with_columns(said=said.cast(pl.Int8)).drop_nulls("said")


@pytest.mark.parametrize("sampling", [{}, {"weight": "w"}, {"cluster": "patient"}], ids=str)
@pytest.mark.parametrize("counting", COUNTINGS)
@pytest.mark.parametrize("layout", [as_a_band, as_missing_scores, as_listed_scores, as_answers])
def test_values_and_bounds_are_those_of_the_plain_predictions(layout, counting, sampling):
    rows = random_rows(0)
    settings, data, is_undecided = layout(rows)
    rules = [
        {"require": "recall >= 0.5", "confidence": "95%"},
        {"require": "precision >= 0.5", "confidence": "95%", "per": "site"},
        {"require": "gap(fpr) <= 0.5", "per": "site"},
        {"require": "f1 >= 0.5", "where": {"site": "a"}},
        {"require": "tn >= 1"},
    ]
    policy = {"positive_class": 1, **settings, "columns": settings.get("columns", {}) | sampling}
    policy["rules"] = [rule | {"undecided": counting} for rule in rules]
    found = evalpolicy.check(policy, data, limits=Limits(batch_rows=70)).rules

    plain = plain_predictions(rows, is_undecided, counting)
    of_plain = {"positive_class": 1, "columns": {"prediction": "said"} | sampling, "rules": rules}
    for ours, theirs in zip(found, evalpolicy.check(of_plain, plain).rules, strict=True):
        assert (ours.value, ours.bound) == pytest.approx((theirs.value, theirs.bound))
    weights = plain["w"] if "weight" in sampling else None
    assert found[0].value == pytest.approx(
        recall_score(plain["label"], plain["said"], sample_weight=weights)
    )


@pytest.mark.parametrize("layout", [as_a_band, as_missing_scores, as_answers])
def test_metrics_the_matrix_and_costs(layout):
    rows = random_rows(1)
    settings, data, is_undecided = layout(rows)
    costs = {"false_negative": 9, "false_positive": 4, "true_positive": 1}
    policy = {"positive_class": 1, **settings, "costs": costs, "rules": [CAP]}
    undecided = rows.filter(is_undecided)
    wrong = plain_predictions(rows, is_undecided, "wrong")
    decided = plain_predictions(rows, is_undecided, "left_out")

    def cost_of(frame):
        cells = {(1, 0): 9, (0, 1): 4, (1, 1): 1, (0, 0): 0}
        return sum(cells[pair] for pair in frame.select("label", "said").rows())

    result = evalpolicy.check(policy, data)
    assert result.metrics["f1"] == pytest.approx(f1_score(wrong["label"], wrong["said"]))
    assert result.metrics["flag_rate"] == pytest.approx(decided["said"].sum() / ROWS)
    assert result.metrics["coverage"] == pytest.approx(decided.height / ROWS)
    assert result.metrics["cost"] == cost_of(wrong)
    assert result.constant_costs.flag_none == 9 * rows["label"].sum()
    assert result.confusion[2] == ("1", None, undecided["label"].sum())
    assert sum(cell.rows for cell in result.confusion) == ROWS

    by_row = policy | {"costs": costs | {"undecided": {"column": "w"}}}
    expected = cost_of(decided) + undecided["w"].sum() + undecided["label"].sum()
    assert evalpolicy.check(by_row, data).metrics["cost"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_one_threshold_is_searched_around_rows_with_no_score(seed):
    rows = random_rows(seed).head(60)
    _, data, is_undecided = as_missing_scores(rows)
    policy = {
        "positive_class": 1,
        "undecided": [""],
        "threshold": {"maximize": "f1"},
        "rules": [CAP],
    }
    best = max(
        f1_score(
            rows["label"], np.where(rows["is_silent"], 1 - rows["label"], rows["score"] >= each)
        )
        for each in rows.filter(~is_undecided)["score"]
    )
    assert evalpolicy.check(policy, data).metrics["f1"] == pytest.approx(best)


def test_metrics_of_scores_leave_out_only_the_rows_that_have_none():
    rows = random_rows(2)
    _, data, _ = as_missing_scores(rows)
    policy = {"positive_class": 1, "undecided": [""], "threshold": {"band": [0.4, 0.6]}}
    rules = [{"show": name, "undecided": "left_out"} for name in ("roc_auc", "brier")]
    result = evalpolicy.check(policy | {"rules": [*rules, CAP]}, data)
    scored = data.drop_nulls("score").select("label", "score")
    expected = [roc_auc_score(*scored), brier_score_loss(*scored)]
    assert [rule.value for rule in result.rules[:2]] == pytest.approx(expected)
    assert result.metrics["roc_auc"] is None
    with pytest.raises(DataError, match="undecided: left_out"):
        evalpolicy.check(policy | {"rules": ["roc_auc >= 0.5"]}, data)


def test_the_baseline_has_its_own_undecided_rows():
    data = {"label": [1, 1, 1, 0], "score": [0.9, 0.9, 0.5, 0.1], "old": [0.9, None, 0.5, 0.1]}
    policy = {
        "positive_class": 1,
        "undecided": [""],
        "columns": {"baseline_score": "old"},
        "threshold": {"band": [0.4, 0.6]},
        "rules": [{"require": "recall >= baseline", "undecided": "wrong"}, "coverage >= baseline"],
    }
    rules = evalpolicy.check(policy, data).rules
    assert [(rule.value, rule.limit) for rule in rules] == [(2 / 3, 1 / 3), (0.75, 0.5)]


JUDGE = {"positive_class": 1, "undecided": ["?"], "columns": {"prediction": "said"}}
WHEN_SURE = {"id": "sure", "require": "accuracy >= 0.9", "undecided": "left_out"}
SELDOM_SURE = {"label": [1, 0, 1, 0, 1], "said": list("10???"), "site": list("aaabb")}
WAIVER = {"rule": "sure", "until": "2999-01-01", "owner": "a", "reason": "b"}


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({"rules": [WHEN_SURE]}, "inconclusive"),
        ({"rules": [WHEN_SURE], "waivers": [WAIVER]}, "inconclusive"),
        (
            {"rules": [WHEN_SURE, {"require": "coverage >= 0.3", "severity": "warning"}]},
            "inconclusive",
        ),
        ({"rules": [WHEN_SURE, "undecided >= 1"]}, "inconclusive"),
        (
            {"rules": [WHEN_SURE, {"require": "coverage >= 0.3", "where": {"site": "a"}}]},
            "inconclusive",
        ),
        ({"rules": [WHEN_SURE | {"where": {"site": "a"}}]}, "pass"),
        ({"rules": [WHEN_SURE, "coverage >= 0.3"]}, "pass"),
        ({"rules": [WHEN_SURE, "coverage >= 0.5"]}, "fail"),
    ],
)
def test_abstaining_does_not_pass(settings, verdict):
    assert evalpolicy.check(JUDGE | settings, SELDOM_SURE).verdict == verdict


def test_the_guard_holds_for_a_metric_of_scores():
    rule = {"require": "roc_auc >= 0.9", "undecided": "left_out"}
    data = {"label": [1, 0, 1, 0, 1], "score": [0.9, 0.1, None, None, None]}
    result = evalpolicy.check({"positive_class": 1, "undecided": [""], "rules": [rule]}, data)
    assert result.verdict == "inconclusive"
    assert "% of its rows, or of one class's, are undecided" in result.rules[0].reason


def test_no_answer_is_no_second_answer():
    result = evalpolicy.check(
        JUDGE | {"rules": ["recall >= 1"]}, {"label": [1, 0, 0], "said": list("11?")}
    )
    assert (result.verdict, result.rules[-1].id) == ("fail", "beats-chance")


def test_a_band_that_holds_every_row_does_not_beat_chance():
    rules = [{"require": "recall >= 1", "undecided": "positive"}, CAP]
    policy = {"positive_class": 1, "threshold": {"band": [0, 1]}, "rules": rules}
    assert evalpolicy.check(policy, {"label": [1, 0], "score": [0.9, 0.1]}).verdict == "fail"


COSTS = {"false_negative": 9, "false_positive": 4}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"threshold": {"band": "cheapest"}, "costs": COSTS}, "cost of an undecided row"),
        ({"threshold": {"band": [0.2]}}, "two numbers"),
        ({"threshold": {"band": [0.2, 0.8], "per": "site"}}, "same for every group"),
        ({"undecided": [1]}, "both a class and no answer"),
        ({"costs": COSTS | {"undecided": -1}}, "less than zero"),
        ({"rules": [{"require": "coverage >= 0.5", "undecided": "left_out"}]}, "its own way"),
        ({"rules": [{"require": "roc_auc >= 0.5", "undecided": "wrong"}]}, "only be left out"),
        (
            {"undecided": [""], "rules": [{"require": "recall >= baseline", "confidence": "95%"}]},
            "different rows undecided",
        ),
    ],
)
def test_what_a_policy_cannot_say(settings, words):
    with pytest.raises(PolicyError, match=words):
        evalpolicy.load_policy({"positive_class": 1, "rules": [CAP]} | settings)


def test_a_missing_score_points_to_undecided():
    with pytest.raises(DataError, match="undecided"):
        evalpolicy.check(
            {"positive_class": 1, "rules": ["roc_auc >= 0.5"]},
            {"label": [1, 0], "score": [0.9, None]},
        )


UNSURE_OF_POSITIVES = {"label": [1] * 10 + [0] * 90, "said": ["1"] + ["?"] * 9 + ["0"] * 90}


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ("recall >= 0.99", "inconclusive"),
        ("balanced_accuracy >= 0.99", "inconclusive"),
        ("fn <= 0", "inconclusive"),
        ("fpr <= 0.01", "pass"),
        ("fp <= 0", "pass"),
        ("tp >= 1", "pass"),
        ("accuracy >= 0.99", "pass"),
    ],
)
def test_leaving_out_most_of_one_class_does_not_pass_its_rate(rule, verdict):
    policy = JUDGE | {"rules": [{"require": rule, "undecided": "left_out"}]}
    assert evalpolicy.check(policy, UNSURE_OF_POSITIVES).verdict == verdict


@pytest.mark.parametrize("scope", [{}, {"per": "g"}])
@pytest.mark.parametrize("threshold", [{"band": [0.2, 0.8]}, 0.5])
@pytest.mark.parametrize(("errors", "hidden"), [("fn", 1), ("fp", 0)])
def test_leaving_out_most_of_one_class_does_not_hide_its_errors(errors, hidden, threshold, scope):
    unsure = None if threshold == 0.5 else 0.5
    data = {
        "label": [hidden] * 4 + [1 - hidden] * 6,
        "score": [float(hidden)] + [unsure] * 3 + [1.0 - hidden] * 6,
        "g": ["a"] * 10,
    }
    rule = {"require": f"{errors} <= 0", "undecided": "left_out"} | scope
    policy = {"positive_class": 1, "threshold": threshold, "undecided": "", "rules": [rule]}
    assert evalpolicy.check(policy, data).verdict == "inconclusive"
    capped = policy | {"rules": [rule, "undecided_rate <= 30%"]}
    assert evalpolicy.check(capped, data).verdict == "pass"


@pytest.mark.parametrize(
    ("cap", "waivers"),
    [
        ({"per": "site", "skip_groups_under": 20}, []),
        ({}, [{"rule": "cap", "until": "2999-01-01", "owner": "risk", "reason": "Holidays."}]),
    ],
)
def test_a_cap_that_is_skipped_or_waived_does_not_lift_the_guard(cap, waivers):
    rule = {"require": "accuracy >= 0.99", "undecided": "left_out", "per": "site"}
    cap = {"id": "cap", "require": "undecided_rate <= 5%"} | cap
    data = UNSURE_OF_POSITIVES | {"site": ["x"] * 10 + ["y"] * 90}
    result = evalpolicy.check(JUDGE | {"rules": [rule, cap], "waivers": waivers}, data)
    assert result.rules[0].status == "inconclusive"


def test_a_baseline_that_mostly_gives_no_answer_is_no_standard():
    policy = {
        "positive_class": 1,
        "threshold": 0.5,
        "undecided": [""],
        "rules": ["recall >= baseline"],
    }
    label = [1] * 5 + [0] * 10
    data = {
        "label": label,
        "score": [0.9, 0.9] + [0.1] * 13,
        "old": [0.9] + [None] * 4 + [0.1] * 10,
    }
    result = evalpolicy.check(policy | {"columns": {"baseline_score": "old"}}, data)
    assert result.verdict == "inconclusive"
    assert "the baseline has too few answers in these rows" in result.rules[0].reason
