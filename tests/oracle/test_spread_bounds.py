"""The bounds on a gap and a ratio, against every pair of groups and every possible sample."""

import itertools

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom, binomtest

import evalpolicy
from evalpolicy.stats.between_groups import gap_bound, ratio_bound
from evalpolicy.stats.proportions import EffectiveTrials


def judge(rule, caught, positives, confidence="90% two-sided", **columns):
    groups = np.arange(len(caught))
    counts = np.concatenate([caught, np.subtract(positives, caught), np.ones_like(groups)])
    data = {
        "label": np.repeat([1, 1, 0], len(groups)).repeat(counts),
        "score": np.repeat([1, 0, 0], len(groups)).repeat(counts),
        "g": np.tile(groups, 3).repeat(counts),
        "c": np.arange(counts.sum()),
    }
    rules = [{"require": rule, "per": "g", "confidence": confidence}]
    policy = {"positive_class": 1, "columns": columns, "threshold": 0.5, "rules": rules}
    return evalpolicy.check(policy, data).rules[0]


def margins(caught, positives, alpha):
    """For each group: its proportion, and how far below and above it its exact bounds lie."""
    found = []
    for part, whole in zip(caught, positives, strict=True):
        low, high = binomtest(part, whole).proportion_ci(1 - 2 * 0.85 * alpha)
        found.append((part / whole, part / whole - low, high - part / whole))
    return found


def quotient_at_least(top, bottom):
    return brentq(lambda q: top[0] - q * bottom[0] - np.hypot(top[1], q * bottom[2]), 0, 100)


@pytest.mark.parametrize("seed", range(12))
def test_the_bounds_are_those_of_the_furthest_of_all_pairs(seed):
    rng = np.random.default_rng(seed)
    positives = rng.choice([40, 40, 60, 300, 2000], size=2 + seed)
    caught = rng.binomial(positives, rng.choice([0.85, 0.95], size=len(positives)))
    pairs = list(itertools.permutations(margins(caught, positives, 0.05), 2))
    strict = list(itertools.permutations(margins(caught, positives, 0.05 / len(pairs)), 2))
    widest = max(a[0] - b[0] + np.hypot(a[2], b[1]) for a, b in pairs)
    narrowest = max(a[0] - b[0] - np.hypot(a[1], b[2]) for a, b in strict)
    gap = judge("gap(recall) <= 0.5", caught, positives)
    assert gap.method == "mover"
    assert gap.interval == pytest.approx((max(narrowest, 0), widest))
    least = min(quotient_at_least(a, b) for a, b in pairs)
    most = min(1 / quotient_at_least(a, b) for a, b in strict)
    ratio = judge("ratio(recall) >= 0.1", caught, positives)
    assert ratio.interval == pytest.approx((least, min(most, 1)))


@pytest.mark.parametrize("sizes", [(1, 1), (10, 10), (7, 60), (5, 100), (25, 25)])
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("bound", [gap_bound, ratio_bound])
def test_each_end_keeps_its_promise_over_every_sample_of_two_groups(bound, lower, sizes):
    samples = np.array(list(itertools.product(*(range(size + 1) for size in sizes))), float)
    trials = np.array(sizes, float)
    ends = np.array([bound(EffectiveTrials(row, trials), 0.05, lower=lower) for row in samples])
    assert not np.isnan(ends).any()
    rates = np.linspace(0.005, 0.995, 67)
    first = binom.pmf(samples[:, 0], sizes[0], rates[:, None])
    second = binom.pmf(samples[:, 1], sizes[1], rates[:, None])
    for rate, chances in zip(rates, first, strict=True):
        true = np.abs(rates - rate)
        if bound is ratio_bound:
            true = np.minimum(rates / rate, rate / rates)
        is_wrong = ends > true[:, None] if lower else ends < true[:, None]
        assert (chances * second * is_wrong).sum(axis=1).max() <= 0.05


@pytest.mark.parametrize(
    ("caught", "options", "level", "method"),
    [
        ([90, 40], {"confidence": "95%", "cluster": "c"}, 0.95, "clustered bonferroni"),
        ([90, 40], {"confidence": "99%"}, 0.99, "bonferroni"),
        ([90, 40], {"confidence": "95% two-sided"}, 0.975, "bonferroni"),
        ([90, 10], {"confidence": "95%"}, 0.95, "mover"),
    ],
)
def test_clusters_high_levels_and_wide_gaps_take_the_plain_difference_of_ends(
    caught, options, level, method
):
    found = judge("gap(recall) <= 0.9", caught, [100, 50], **options)
    high = binomtest(caught[0], 100).proportion_ci(level).high
    low = binomtest(caught[1], 50).proportion_ci(level).low
    assert (found.method, found.bound) == (method, pytest.approx(high - low))


def test_a_group_with_no_positives_leaves_no_bound():
    found = judge("gap(recall) <= 0.9", [5, 5, 0], [9, 9, 0])
    assert (found.status, found.bound, found.method) == ("inconclusive", None, None)


def test_many_equal_groups_are_bounded_as_two():
    many = EffectiveTrials(np.full(100_000, 45.0), np.full(100_000, 50.0))
    two = many.take(np.arange(2))
    assert gap_bound(many, 0.05, lower=False) == gap_bound(two, 0.05, lower=False)
