"""Scores of 16 and 32 bits stand for their shortest decimals."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import evalpolicy


def test_a_16_bit_score_is_its_shortest_decimal():
    scores = np.array([0.1, 0.05], np.float16)
    assert float(scores[0]) < 0.1
    policy = {"positive_class": 1, "threshold": 0.1, "rules": ["recall >= 1"]}
    assert evalpolicy.check(policy, {"label": [1, 0], "score": scores}).passed


def test_so_is_a_32_bit_score_in_a_pandas_category():
    frame = pd.DataFrame({"label": [1, 0], "score": np.float32([0.7, 0.1])}).astype(
        {"score": "category"}
    )
    assert evalpolicy.check(
        {"positive_class": 1, "threshold": 0.7, "rules": ["recall >= 1"]}, frame
    ).passed


def ways_to_compare(scores, threshold, sign):
    views = [scores, scores.astype(np.float64), scores.astype(str).astype(np.float64)]
    return {tuple(sign * view >= sign * threshold) for view in views}


@pytest.mark.parametrize("kind", [np.float16, np.float32])
@pytest.mark.parametrize("seed", range(20))
def test_a_searched_threshold_flags_the_same_rows_however_they_are_compared(kind, seed):
    rng = np.random.default_rng(seed)
    sign = 1 if seed % 2 else -1

    def forest(trees):
        label = rng.random(300) < 0.4
        return {
            "label": label,
            "score": (sign * rng.binomial(trees, 0.4 + 0.1 * label) / trees).astype(kind),
        }

    policy = {"positive_class": 1, "threshold": {"maximize": "f1"}, "rules": ["recall > 0"]}
    policy["higher_score_means"] = "positive" if sign > 0 else "negative"
    data = forest([100, 5000][seed % 4 // 2])
    for result in (
        evalpolicy.check(policy, data),
        evalpolicy.check(policy, data, tune_on=forest(20)),
    ):
        (flagged,) = ways_to_compare(data["score"], result.threshold.value, sign)
        assert sum(flagged) == result.counts.tp + result.counts.fp


def test_a_threshold_between_neighbouring_floats():
    for kind in (np.float16, np.float32):
        for low in np.linspace(0.01, 3, 40).astype(kind):
            scores = np.array([np.nextafter(low, kind(9)), low])
            policy = {"positive_class": 1, "threshold": {"maximize": "f1"}, "rules": ["recall > 0"]}
            threshold = evalpolicy.check(policy, {"label": [1, 0], "score": scores}).threshold.value
            assert ways_to_compare(scores, threshold, 1) == {(True, False)}
            assert Fraction(threshold) > Fraction(float(low))
