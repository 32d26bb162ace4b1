"""The bound on average precision, against scikit-learn with each row left out in turn."""

import numpy as np
import pytest
from scipy.stats import beta
from sklearn.metrics import average_precision_score
from support.bounds import judge, matrix


def beta_lower(mean, variance):
    size = mean * (1 - mean) / variance - 1
    return beta.ppf(0.05, mean * size, (1 - mean) * size)


def with_rows_first(label, score, new_label):
    weight = np.append(np.ones(len(label)), np.log(20))
    return average_precision_score(
        np.append(label, new_label), np.append(score, 100), sample_weight=weight
    )


@pytest.mark.parametrize("seed", range(6))
def test_both_ends_follow_the_jackknife_or_the_unseen_rows(seed):
    rng = np.random.default_rng(seed)
    label = rng.random(80) < 0.3
    score = (rng.normal(size=80) + seed / 2 * label).round(1)
    value = average_precision_score(label, score)
    left_out = [
        average_precision_score(np.delete(label, row), np.delete(score, row)) for row in range(80)
    ]
    variance = 79 * np.var(left_out)
    fall = value / (label.sum() + 1)
    rise = (1 - value) / (label.sum() + 1)
    low = min(beta_lower(value - fall, variance + fall**2), with_rows_first(label, score, False))
    high = max(
        1 - beta_lower(1 - value - rise, variance + rise**2), with_rows_first(label, score, True)
    )
    found = judge("average_precision >= 0.1", {"label": label, "score": score}, "90% two-sided")
    assert found.interval == pytest.approx((low, high))


@pytest.mark.parametrize("cells", [(1, 0, 0, 1), (0, 1, 1, 0), (1, 1, 0, 0), (30, 0, 0, 30)])
def test_tiny_and_perfect_samples_leave_doubt(cells):
    found = judge("average_precision >= 0.1", matrix(*cells), "90% two-sided")
    low, high = found.interval
    assert 0 <= low < 0.95 * found.value
    assert found.value <= high <= 1
