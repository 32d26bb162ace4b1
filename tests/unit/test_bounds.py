"""When a confidence bound is given, and how it responds to weights, clusters and the size of the
sample.
"""

import numpy as np
import pytest
from support.bounds import judge, matrix

import evalpolicy


def test_a_value_that_misses_fails_and_no_sample_proves_perfection():
    assert judge("recall >= 0.99", matrix(9, 0, 1, 5)).status == "fail"
    perfect = judge("recall >= 1", matrix(9, 0, 0, 5))
    assert (perfect.status, perfect.sample_needed) == ("inconclusive", None)


def test_equal_weights_and_clusters_of_one_change_nothing():
    data = matrix(40, 3, 6, 20) | {"w": np.full(69, 2.5), "c": np.arange(69)}
    plain = judge("recall >= 0.5", data).bound
    for columns in ({"weight": "w"}, {"cluster": "c"}, {"weight": "w", "cluster": "c"}):
        assert judge("recall >= 0.5", data, columns=columns).bound == pytest.approx(plain)


def test_a_perfect_clustered_sample_counts_as_its_clusters_and_an_error_never_helps():
    data = matrix(100, 0, 0, 10) | {"c": np.arange(110) // 10}
    perfect = judge("recall >= 0.9", data, columns={"cluster": "c"})
    assert (perfect.status, perfect.bound) == ("inconclusive", pytest.approx(0.05 ** (1 / 10)))
    data["score"][0] = 0.1
    assert judge("recall >= 0.9", data, columns={"cluster": "c"}).bound < perfect.bound


@pytest.mark.parametrize("clusters", [1, 4])
def test_precision_over_a_few_clusters_gets_no_bound(clusters):
    found = judge(
        "precision >= 0.1",
        matrix(90, 10, 0, 5) | {"c": np.arange(105) % clusters},
        columns={"cluster": "c"},
    )
    assert (found.status, found.bound, found.sample_needed) == ("inconclusive", None, None)
    assert "too few independent rows" in found.reason


def test_many_rows_in_two_clusters_are_said_to_count_as_two():
    found = judge(
        "recall >= 0.9", matrix(98, 0, 2, 4) | {"c": np.arange(104) % 2}, columns={"cluster": "c"}
    )
    assert (found.sample_needed, found.effective_size) == (30, 2)
    assert "(clustered korn-graubard, effective size 2)" in found.reason


@pytest.mark.parametrize("metric", ["f1", "mcc", "roc_auc", "average_precision"])
def test_bounds_narrow_with_the_root_of_the_sample_and_repeat_exactly(metric):
    rng = np.random.default_rng(0)
    label = rng.random(2000) < 0.3
    data = {"label": label, "score": rng.normal(size=2000) + 1.5 * label}
    small, again = (judge(f"{metric} >= 0.1", data) for _ in range(2))
    large = judge(f"{metric} >= 0.1", data | {"n": np.full(2000, 100)}, columns={"count": "n"})
    assert small == again
    assert (small.value - small.bound) / (large.value - large.bound) == pytest.approx(10, rel=0.3)


def test_a_bound_is_refused_at_a_threshold_searched_on_the_same_rows():
    with pytest.raises(evalpolicy.PolicyError, match=r"Fix the threshold.*--threshold.*--tune-on"):
        judge("accuracy >= 0.5", matrix(5, 0, 0, 5), threshold={"maximize": "f1"})
