import os
import pickle

import new_rows
import numpy as np
import polars as pl
import pytest

import evalpolicy
from evalpolicy.limits import Limits

POLICY = {"positive_class": 1, "costs": {"false_negative": 5, "false_positive": 1}}
BY_GROUP = POLICY | {
    "threshold": "cheapest_passing",
    "rules": [{"require": "recall >= 0.97", "per": "g"}, {"require": "fpr <= 0.6", "per": "half"}],
}


def rows(count=1000, groups=3):
    data = new_rows.World(count, groups=groups, weights=0.5).draw(np.random.default_rng(0))
    return pl.DataFrame(data).with_columns(half=pl.int_range(count) % 2, old=pl.col("score") - 1)


def outlook(rules, data=None, **keys):
    return evalpolicy.check(
        POLICY | {"rules": rules} | keys, rows() if data is None else data
    ).outlook


def test_only_a_search_on_the_judged_rows_has_one():
    policy = POLICY | {"rules": ["recall >= 0.5"]}
    assert evalpolicy.check(policy, rows()).outlook.likely is True
    assert evalpolicy.check(policy, rows(), threshold=1).outlook is None
    assert evalpolicy.check(policy | {"threshold": 1}, rows()).to_dict()["outlook"] is None
    assert evalpolicy.check(policy, rows()[:500], tune_on=rows()[500:]).outlook is None


def test_it_lists_the_metrics_of_all_the_rows_and_the_cost():
    rules = ["rows > 5", "auc > 0.8", "precision > 0.3", {"require": "fpr < 0.9", "per": "g"}]
    result = evalpolicy.check(POLICY | {"rules": rules}, rows())
    assert list(result.outlook.metrics) == ["roc_auc", "precision", "cost"]
    assert result.outlook.metrics["roc_auc"] == result.metrics["roc_auc"]
    assert result.outlook.metrics["cost"] > result.metrics["cost"]
    assert result.outlook.likely is True


def test_a_rule_on_its_edge_is_doubtful():
    found = outlook(["recall >= 0.99", "precision >= 0.1"], threshold="cheapest_passing")
    assert (found.likely, found.doubtful) == (False, ("recall >= 0.99",))
    auc = evalpolicy.check(POLICY | {"rules": ["auc > 0"]}, rows()).metrics["roc_auc"]
    assert outlook([f"auc >= {auc - 0.001:.4f}"]).likely is False


@pytest.mark.parametrize(
    ("rule", "keys"),
    [
        ("ks > 0.1", {}),
        (
            "recall >= baseline - 0.5",
            {"columns": {"baseline_score": "old"}, "baseline_threshold": 1},
        ),
        ("recall > 0.1", {"columns": {"cluster": "g"}}),
        ("auc > 0.6", {"columns": {"weight": "w"}}),
        ("cost < 9999", {"costs": {"false_negative": {"column": "amount"}, "false_positive": 1}}),
    ],
)
def test_a_rule_that_it_cannot_cover_is_named(rule, keys):
    found = outlook([rule], **keys)
    assert (found.likely, found.uncovered) == (None, (rule,))


def test_noise_is_seldom_likely_to_beat_chance():
    policy = POLICY | {"threshold": {"maximize": "balanced_accuracy"}, "rules": ["fpr <= 0.99"]}
    noise = new_rows.World(300, separation=0)
    results = [evalpolicy.check(policy, noise.draw(np.random.default_rng(n))) for n in range(20)]
    assert sum(result.outlook.doubtful == ("beats-chance",) for result in results) >= 15


def test_a_low_level_of_confidence_is_no_reason_to_be_likely():
    rules = [{"require": "recall >= 0.98", "confidence": "51%"}]
    assert outlook(rules, threshold="cheapest_passing").likely is False


def test_a_lone_positive_is_not_sure_to_be_caught_again():
    data = {"label": [1, *[0] * 30], "score": range(31, 0, -1)}
    assert outlook(["recall >= 0.5"], data, threshold="cheapest_passing").metrics["recall"] < 0.5


def test_a_warning_has_no_say():
    assert outlook(["recall > 0.5", {"require": "ks > 0.99", "severity": "warning"}]).likely is True


def test_counts_stand_for_their_rows():
    data = rows().select("label", pl.col("score").round(1))
    counted = data.group_by("label", "score").len("n")
    assert outlook(["recall > 0.9"], counted, columns={"count": "n"}) == outlook(
        ["recall > 0.9"], data
    )


def test_groups_too_many_to_resample_still_hold_the_threshold():
    rule = {"require": "recall >= 0.9", "per": "g", "skip_groups_under": {"positives": 1}}
    policy = POLICY | {"threshold": "cheapest_passing", "rules": [rule, "precision > 0"]}
    result = evalpolicy.check(policy, rows(6000, groups=300))
    assert result.outlook.metrics["precision"] == pytest.approx(
        result.metrics["precision"], abs=0.01
    )
    assert result.outlook.likely is False


@pytest.mark.parametrize("columns", [{}, {"weight": "w"}])
@pytest.mark.parametrize(
    "options", [{"limits": Limits(batch_rows=90, kept_bytes=0)}, {"dask": "local"}]
)
def test_it_is_the_same_from_files_that_are_gone_by_then(write, columns, options):
    policy = BY_GROUP | {"columns": columns}
    expected = evalpolicy.check(policy, rows()).outlook
    rows().reverse().write_parquet("t.parquet")
    result = evalpolicy.check(policy, "t.parquet", **options)
    os.remove("t.parquet")
    assert result.outlook.metrics == pytest.approx(expected.metrics, rel=1e-9)
    assert result.outlook.doubtful == expected.doubtful
    assert pickle.loads(pickle.dumps(result)).outlook == result.outlook


def test_advice_warns_of_a_threshold_on_the_edge_unless_it_is_certified():
    plain = evalpolicy.check(POLICY | {"rules": ["recall >= 0.98"]}, rows())
    assert "coin toss" in plain.advice
    assert plain.advice.endswith("threshold: cheapest_passing")
    sure = evalpolicy.check(
        POLICY | {"rules": [{"require": "recall >= 0.98", "confidence": "95%"}]}, rows()
    )
    assert "coin toss" not in sure.advice
    assert sure.alternative.threshold < plain.alternative.threshold


def test_the_limit_of_a_waiver_is_no_promise():
    rules = [{"id": "r", "require": "recall >= 0.9999"}]
    waiver = {"rule": "r", "limit": 0.98, "until": "2999-01-01", "owner": "ops", "reason": "new"}
    found = outlook(rules, waivers=[waiver], confidence="95%", threshold="cheapest_passing")
    assert found.doubtful == ("r",)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"require": "recall >= 0.98", "confidence": "95%"}, "use the threshold named above"),
        ({"require": "recall >= 0.999", "confidence": "95%"}, "takes 2,995 positives even with"),
        ({"require": "recall >= 1"}, "allow some error in recall >= 1"),
    ],
)
def test_the_way_forward_fits_the_case(rule, words):
    assert words in " ".join(str(evalpolicy.check(POLICY | {"rules": [rule]}, rows())).split())
