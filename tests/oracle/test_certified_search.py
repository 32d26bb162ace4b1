"""The certified search against a plain reading of its method, one threshold at a time."""

import math
import random

import numpy as np
import pytest
from scipy.stats import binom, binomtest

import evalpolicy
from evalpolicy.limits import Limits
from evalpolicy.stats.binomial import shows_above

IN_PIECES = Limits(batch_rows=40, thresholds_at_once=25, sample_stride=3)
RULES = {
    "more": ["recall >= 0.6", "fnr <= 0.3", "flag_rate >= 0.2"],
    "fewer": ["fpr <= 0.5", "specificity >= 0.6", "flag_rate <= 0.8"],
    "either": ["precision >= 0.6", "fdr <= 0.45", "precision >= 0.7"],
}
FAMILY = {rule: family for family, rules in RULES.items() for rule in rules}


def in_favour(rule, label, flagged):
    """The rows that count for the rule, all those that it counts, and its limit as a floor."""
    metric, operator, limit = rule.split()
    part, whole = {
        "recall": (flagged, label),
        "fnr": (~flagged, label),
        "fpr": (flagged, ~label),
        "specificity": (~flagged, ~label),
        "flag_rate": (flagged, label | ~label),
        "precision": (label, flagged),
        "fdr": (~label, flagged),
    }[metric]
    if operator == ">=":
        return (part & whole).sum(), whole.sum(), float(limit)
    return (~part & whole).sum(), whole.sum(), 1 - float(limit)


def certified_scores(rules, data):
    """The scores that are certified as thresholds. Each rule comes with its groups' rows."""
    label, score = data["label"], data["score"]
    scores = sorted(set(score), reverse=True)
    share = 0.05 / len({FAMILY[rule] for rule, _ in rules})
    parts = [(rule, rows) for rule, groups in rules for rows in groups]
    on_precision = [part for part in parts if FAMILY[part[0]] == "either"]
    others = [part for part in parts if FAMILY[part[0]] != "either"]

    def passes(parts, threshold, alpha):
        counts = [in_favour(rule, label[rows], score[rows] >= threshold) for rule, rows in parts]
        return all(binom.sf(k - 1, n, floor) <= alpha for k, n, floor in counts)

    def may_start(sequence, threshold):
        for rule, rows in on_precision:
            floor = in_favour(rule, label, label)[2]
            fewest = min(2 * math.ceil(math.log(share / 5) / math.log(floor)), rows.sum())
            needed = fewest * (max(rows.sum() / 2, fewest) / fewest) ** (sequence / 4)
            if (score[rows] >= threshold).sum() < round(round(needed, 6)):
                return False
        return True

    reached = set()
    for sequence in range(5):
        for threshold in (each for each in scores if may_start(sequence, each)):
            if not passes(on_precision, threshold, share / 5):
                break
            reached.add(threshold)
    return {threshold for threshold in reached if passes(others, threshold, share)}


def random_case(seed):
    rng = np.random.default_rng(seed)
    choose = random.Random(seed)
    label = rng.random(300) < 0.45
    score = (rng.normal(size=300) + choose.choice([1.5, 2.5, 3.5]) * label).round(1)
    data = {"label": label, "score": score, "g": rng.integers(2, size=300)}
    slices = [
        ({}, [data["g"] >= 0]),
        ({"per": "g"}, [data["g"] == 0, data["g"] == 1]),
        ({"where": {"g": 1}}, [data["g"] == 1]),
    ]
    texts = choose.sample(sorted(FAMILY), choose.randint(1, 3))
    picked = [(text, *choose.choice(slices)) for text in texts]
    policy = {
        "positive_class": 1,
        "costs": {"false_negative": choose.choice([1, 5]), "false_positive": 1},
        "threshold": "cheapest_passing",
        "rules": [{"require": text, "confidence": "95%"} | keys for text, keys, _ in picked],
    }
    return policy, data, [(text, groups) for text, _, groups in picked]


@pytest.mark.parametrize("seed", range(40))
def test_the_cheapest_certified_threshold_is_found(seed):
    policy, data, rules = random_case(seed)
    limits = IN_PIECES if seed % 2 else Limits()
    label, score = data["label"], data["score"]
    beats_chance = {t for t in score if (score[label] >= t).mean() > (score[~label] >= t).mean()}
    certified = certified_scores(rules, data) & beats_chance

    points = evalpolicy.sweep(policy, data, at=sorted(set(score)), limits=limits)
    assert {point.threshold for point in points if point.passed} == certified

    result = evalpolicy.check(policy, data, limits=limits)
    assert result.passed == bool(certified)
    if certified:
        miss = policy["costs"]["false_negative"]
        costs = [miss * (score[label] < t).sum() + (score[~label] >= t).sum() for t in certified]
        assert result.metrics["cost"] == min(costs)
        assert score[score >= result.threshold.value].min() in certified
        assert [rule.bound for rule in result.rules] == [None] * len(rules)


@pytest.mark.parametrize("limit", [0.001, 0.3, 0.5, 0.9, 0.999])
def test_the_quick_test_is_the_exact_one(limit):
    trials = np.repeat([0, 1, 7, 40, 3000], [1, 2, 8, 41, 3001])
    successes = np.concatenate([np.arange(n + 1) for n in (0, 1, 7, 40, 3000)])
    shown = shows_above(successes.astype(float), trials.astype(float), limit, 0.01)
    assert shown.tolist() == (binom.sf(successes - 1, trials, limit) <= 0.01).tolist()
    assert shown[-1] == (binomtest(3000, 3000, limit, alternative="greater").pvalue <= 0.01)
