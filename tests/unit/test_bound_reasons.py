"""What a result says of its bound: the method, the effective size and the rows needed."""

import re

import numpy as np
import pytest
from scipy.stats import beta
from support.bounds import judge, matrix

import evalpolicy

ROWS = matrix(40, 3, 6, 20) | {"w": np.arange(69) % 3 + 1.0, "g": np.arange(69) % 2}
ROWS["old"] = np.roll(ROWS["score"], 1)


@pytest.mark.parametrize(
    ("rule", "method"),
    [
        ("recall >= 0.5", "clopper-pearson"),
        ("recall >= baseline - 0.5", "paired clopper-pearson"),
        ("f1 >= 0.5", "dirichlet"),
        ("roc_auc >= 0.5", "delong-newcombe"),
        ("roc_auc >= baseline - 0.5", "paired delong"),
        ("average_precision >= 0.5", "jackknife-beta"),
    ],
)
def test_a_bound_names_its_method(rule, method):
    found = judge(rule, ROWS, columns={"baseline_score": "old"})
    assert (found.method, found.effective_size) == (method, None)
    assert f"confidence ({method}" in found.reason


def test_the_record_has_the_effective_size_of_a_pass_and_of_each_group():
    rules = [
        {"require": "recall >= 0.5", "per": "g", "confidence": "95%"},
        {"require": "gap(recall) <= 0.9", "per": "g", "confidence": "95%"},
        "recall >= 0.4",
    ]
    policy = {"positive_class": 1, "columns": {"weight": "w"}, "threshold": 0.5, "rules": rules}
    bounded, gap, plain = evalpolicy.check(policy, ROWS).to_dict()["rules"]
    size = bounded["effective_size"]
    assert (bounded["status"], bounded["method"]) == ("pass", "korn-graubard")
    assert bounded["bound"] == pytest.approx(
        beta.ppf(0.05, bounded["value"] * size, (1 - bounded["value"]) * size + 1)
    )
    assert f"effective size {size:.3g})" in bounded["reason"]
    for group in bounded["groups"] + gap["groups"]:
        assert group["effective_size"] < group["denominator"]
    assert "(mover, least effective size" in gap["reason"]
    assert (plain["method"], plain["effective_size"]) == (None, None)


def test_equal_weights_have_no_effective_size():
    data = ROWS | {"w": np.full(69, 0.1)}
    assert judge("recall >= 0.5", data, columns={"weight": "w"}).effective_size is None


@pytest.mark.parametrize("threshold", [0.5, {"maximize": "f1"}])
@pytest.mark.parametrize("rule", ["recall >= 0.9", "fnr <= 0.1"])
def test_the_rows_needed_at_the_rate_seen_are_the_first_that_pass(rule, threshold):
    reason = judge(rule, matrix(47, 0, 3, 500), threshold=threshold).reason
    needed = int(re.search(r"further error, or (\d+) at the rate seen", reason)[1])
    short, enough = (beta.ppf(0.05, 0.94 * size, 0.06 * size + 1) for size in (needed - 1, needed))
    assert short < 0.9 <= enough


@pytest.mark.parametrize(("caught", "missed"), [(20, 0), (45, 5)])
def test_no_rate_is_given_with_no_error_or_on_the_limit(caught, missed):
    assert judge("recall >= 0.9", matrix(caught, 0, missed, 5)).reason.endswith("no further error")
