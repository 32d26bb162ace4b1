"""The search against brute force in exact fractions, under every kind of rule and cost."""

import math
import random
from fractions import Fraction as F

import numpy as np
import pytest
from oracle import Gate, Rule

import evalpolicy
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.search.stated import shortest_between
from evalpolicy.limits import DEFAULT_LIMITS, Limits

HIGHER = ["recall", "specificity", "precision", "npv", "accuracy", "f1", "mcc", "kappa", "savings"]
LOWER = ["fnr", "fpr", "fdr"]
KEYS = {"tp": "true_positive", "fp": "false_positive", "fn": "false_negative", "tn": "true_negative"}


def random_rule(rng):
    metric = rng.choice([*HIGHER, *LOWER, "flag_rate", "roc_auc", "lift", "fn", "fp", "cost", "recall", "precision"])
    usual = "<" if metric in [*LOWER, "fn", "fp", "cost"] else ">"
    op = (usual if rng.random() < 0.85 else rng.choice("<>")) + rng.choice(["=", "=", ""])
    limit = F(rng.randrange(8) if usual == ">" else rng.randrange(3, 11), 10) * (
        10 if metric in ("fn", "fp", "cost") else 1
    )
    rule = Rule(metric, op, limit, per=rng.random() < 0.5, only_old=rng.random() < 0.15)
    if rule.per and metric not in ("fn", "fp", "cost") and rng.random() < 0.35:
        rule.spread = rng.choice(["gap", "ratio"])
        rule.op = "<=" if rule.spread == "gap" else ">="
    if rng.random() < 0.15:
        rule.baseline, rule.limit = True, F(rng.randrange(4), 10)
    if rule.per and rng.random() < 0.3:
        rule.skip_under = rng.randrange(2, 9)
        rule.skip_at_most = rng.choice([None, None, F(1, 5), F(4, 5)])
    if rng.random() < 0.25:
        rule.waiver = {"limit": rng.randrange(6) / 10} if rng.random() < 0.5 else {}
        rule.waiver |= {"group": {"g": "a"}} if rule.per and not rule.spread and rng.random() < 0.5 else {}
    return rule


def random_case(seed, only_label=None):
    rng = random.Random(seed)
    weighted, counted, sign = rng.random() < 0.3, rng.random() < 0.3, rng.choice([1, 1, -1])
    labels = [1, 0, *(int(rng.random() < 0.45) for _ in range(rng.randrange(2, 22)))]
    if only_label is not None:
        labels = [only_label for _ in labels]
    rows = [
        {
            "label": label,
            "score": F(rng.randrange(14) + 5 * label, 20),
            "old": F(rng.randrange(14) + 4 * label, 20),
            "g": rng.choice("aabbc"),
            "age": rng.randrange(3),
            "amount": rng.randrange(9),
            "fee": rng.randrange(-3, 6),
            "n": rng.randrange(1, 4) if counted else 1,
            "w": F(rng.randrange(1, 30), 10) if weighted else 1,
        }
        for label in labels
    ]
    costs = {"fn": rng.choice([1, 2, 5, "amount"]), "fp": rng.choice([0, 1, 1, 2, "amount"])}
    # With a fee, the right answer is a gain on some rows, and on others costs more than the error.
    costs |= rng.choice([{}, {}, {"tp": -1}, {"tn": "fee"}, {"tp": "fee", "tn": "fee"}])
    rules = [random_rule(rng) for _ in range(rng.choice([1, 1, 2, 3]))]
    prevalence = F(1, 5) if rng.random() < 0.2 and only_label is None else None
    gate = Gate(rows, rules, costs, prevalence)
    waiver = {"until": "2999-01-01", "owner": "team", "reason": "test"}
    policy = {
        "positive_class": 1,
        "negative_class": 0,
        "higher_score_means": "positive" if sign > 0 else "negative",
        "columns": {"baseline_score": "old"}
        | ({"count": "n"} if counted else {})
        | ({"weight": "w"} if weighted else {}),
        "costs": {KEYS[cell]: {"column": cost} if isinstance(cost, str) else cost for cell, cost in costs.items()},
        "baseline_threshold": sign * 0.5,
        "rules": [rule.written(f"r{i}") for i, rule in enumerate(gate.rules)],
        "waivers": [{"rule": f"r{i}", **r.waiver, **waiver} for i, r in enumerate(gate.rules) if r.waiver is not None],
    } | ({"prevalence": float(gate.prevalence)} if gate.prevalence else {})
    data = {key: [row[key] if key == "g" else float(row[key]) for row in rows] for key in rows[0]}
    kind = rng.choice([np.float64, np.float32])
    data |= {key: sign * np.array(data[key], kind) for key in ("score", "old")}
    return rng, gate, policy, data, sign


def flagged_by(gate, printed, sign):
    """The lowest score that a printed threshold flags."""
    scores = [score for score in gate.thresholds if printed is not None and score >= sign * F(str(printed))]
    return min(scores, default=math.inf)


def assert_judged_at(result, gate, threshold):
    assert [rule.status for rule in result.rules[: len(gate.rules)]] == [gate.status(r, threshold) for r in gate.rules]
    assert vars(result.counts) == {cell: gate.value(cell, gate.rows, threshold) for cell in KEYS}
    for metric in [*HIGHER, *LOWER, "flag_rate", "lift", "roc_auc"]:
        if metric in result.metrics:
            expected = gate.value(metric, gate.rows, threshold)
            assert result.metrics[metric] == (None if expected is None else pytest.approx(float(expected), abs=1e-9))


# These send small data down the paths that large data takes.
SMALL_LIMITS = Limits(batch_rows=7, unsorted_thresholds=0, pending_entries=2, thresholds_at_once=3, sample_stride=3)
CASES = [
    *(pytest.param(seed, DEFAULT_LIMITS, id=f"{seed} at once") for seed in range(150)),
    *(pytest.param(seed, SMALL_LIMITS, id=f"{seed} in pieces") for seed in range(1000, 1040)),
]


@pytest.mark.parametrize(("seed", "limits"), CASES)
def test_search_equals_brute_force(seed, limits):
    rng, gate, policy, data, sign = random_case(seed)
    metric = rng.choice(["cost"] * 8 + HIGHER + LOWER + ["flag_rate", "lift"])
    maximize = rng.random() < 0.5 if metric == "flag_rate" else metric not in ["cost", *LOWER]
    passing = rng.random() < 0.6
    policy["threshold"] = {"maximize" if maximize else "minimize": metric} | ({"among": "passing"} if passing else {})
    if (threshold := gate.best(metric, maximize, passing)) is None:
        with pytest.raises(evalpolicy.DataError, match="undefined at every threshold"):
            evalpolicy.check(policy, data, limits=limits)
        return
    result = evalpolicy.check(policy, data, limits=limits)
    assert flagged_by(gate, result.threshold.value, sign) == threshold
    assert_judged_at(result, gate, threshold)
    assert result.passed == (gate.level(threshold) < 2)
    other = gate.best(metric, maximize, True)
    if result.passed or gate.level(other) == 2:
        assert result.alternative is None
        assert result.passed or result.advice.startswith("No threshold")
    else:
        assert flagged_by(gate, result.alternative.threshold, sign) == other
        assert result.alternative.cost == pytest.approx(float(gate.value("cost", gate.rows, other)))


def has_a_rule_on_money(seed):
    _, gate, *_ = random_case(seed)
    return any(rule.metric in ("cost", "savings") for rule in gate.rules)


@pytest.mark.parametrize(("seed", "limits"), [case for case in CASES[::2] if not has_a_rule_on_money(case.values[0])])
def test_without_costs_the_alternative_is_the_nearest_passing_threshold(seed, limits):
    rng, gate, policy, data, sign = random_case(seed)
    del policy["costs"]
    given = sign * rng.randrange(40) / 40
    result = evalpolicy.check(policy, data, threshold=given, limits=limits)
    threshold = flagged_by(gate, given, sign)
    assert_judged_at(result, gate, threshold)
    assert result.passed == (gate.level(threshold) < 2)
    levels = {other: gate.level(other) for other in gate.thresholds}
    passing = [other for other, level in levels.items() if level == min(levels.values()) < 2]
    if result.passed or not passing:
        assert result.alternative is None
    else:
        above, below = [c for c in passing if c > threshold], [c for c in passing if c < threshold]
        assert flagged_by(gate, result.alternative.threshold, sign) in above[-1:] + below[:1]


@pytest.mark.parametrize("seed", range(90))
def test_a_fixed_threshold_equals_brute_force(seed):
    rng, gate, policy, data, sign = random_case(seed, only_label=[None, None, None, None, 0, 1][seed % 6])
    policy["threshold"] = sign * rng.choice([0, 0.3, 0.5, 0.6, 1])
    threshold = flagged_by(gate, policy["threshold"], sign)
    result = evalpolicy.check(policy, data)
    assert_judged_at(result, gate, threshold)
    assert (result.rules[-1].id == "beats-chance") == gate.fails_the_built_in_rule(threshold, fixed=True)
    assert result.passed == (gate.level(threshold, fixed=True) < 2)
    for point in evalpolicy.sweep(policy, data):
        level = gate.level(flagged_by(gate, point.threshold, sign), fixed=point.threshold == policy["threshold"])
        assert point.passed == (level < 2)


@pytest.mark.parametrize(("seed", "limits"), CASES[::5])
def test_sweep_equals_brute_force(seed, limits):
    _, gate, policy, data, sign = random_case(seed)
    points = evalpolicy.sweep(policy, data, limits=limits)
    assert [flagged_by(gate, point.threshold, sign) for point in points] == gate.thresholds
    assert [point.passed for point in points] == [gate.level(threshold) < 2 for threshold in gate.thresholds]
    assert [point.counts.fp for point in points] == [
        gate.value("fp", gate.rows, threshold) for threshold in gate.thresholds
    ]


@pytest.mark.parametrize("seed", range(30))
def test_tuning_picks_what_a_search_of_the_tuning_rows_does(seed):
    _, gate, policy, data, sign = random_case(seed)
    judged = {key: values[::-1] for key, values in data.items()} | {"score": np.array(data["score"]) / 2 + 0.001}
    result = evalpolicy.check(policy | {"threshold": "cheapest_passing"}, judged, tune_on=data)
    assert flagged_by(gate, result.threshold.value, sign) == gate.best("cost", False, True)
    assert result.alternative is None


@pytest.mark.parametrize("seed", range(40))
def test_row_order_changes_nothing_and_a_count_is_repeated_rows(seed):
    rng, gate, policy, data, _ = random_case(seed)
    order = [index for index, row in enumerate(gate.rows) for _ in range(row["n"])]
    rng.shuffle(order)
    columns = {role: name for role, name in policy["columns"].items() if role != "count"}
    spelled_out = evalpolicy.check(policy | {"columns": columns}, {k: np.array(v)[order] for k, v in data.items()})
    result = evalpolicy.check(policy, data)
    assert (result.verdict, result.threshold, result.counts) == (
        spelled_out.verdict,
        spelled_out.threshold,
        spelled_out.counts,
    )
    assert result.metrics == pytest.approx(spelled_out.metrics)
    assert [rule.value for rule in result.rules] == pytest.approx([rule.value for rule in spelled_out.rules])


@pytest.mark.parametrize(
    ("low", "high", "printed"),
    [
        (0.2, 0.8, 0.5),
        (0.3, 0.31, 0.31),
        (0.0812, 0.0931, 0.09),
        (4, 5, 5),
        (-3.7, -0.2, -2),
        (-math.inf, 0.3, 0),
        (0.5, 0.5000000000000001, 0.5000000000000001),
        (1e-300, 3e-300, 2e-300),
        (-1e308, 1e308, 0),
    ],
)
def test_printed_threshold(low, high, printed):
    assert shortest_between(low, high) == printed


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("scale", "offset", "kind"), [(1, 0, "f8"), (1e-14, 1, "f8"), (1e-200, 0, "f8"), (1e20, 0, "f8"), (1e-6, 1, "f4")]
)
def test_the_printed_threshold_repeats_the_decisions(scale, offset, kind, seed):
    rng = np.random.default_rng(seed)
    policy = {"positive_class": 1, "costs": {"false_negative": 2, "false_positive": 1}, "rules": ["recall > 0"]}
    label = rng.random(60) < 0.4
    score = (offset + scale * (rng.normal(size=60) + 2 * label)).astype(kind)
    result = evalpolicy.check(policy, {"label": label, "score": score})
    flagged = score >= result.threshold.value
    assert (result.counts.tp, result.counts.fp) == ((flagged & label).sum(), (flagged & ~label).sum())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("candidates", [1, 2, 7, 64, 300])
def test_extremes_across_groups_equal_the_full_layout(candidates, seed):
    rng = np.random.default_rng(seed)
    present = (rng.random((9, candidates)) < 0.1) | (np.arange(candidates) == 0)
    index = TableIndex(*np.nonzero(present), 9, candidates)
    values = np.where(rng.random(present.sum()) < 0.2, np.nan, rng.random(present.sum()))
    full = values[present.cumsum().reshape(9, candidates) - 1]
    np.testing.assert_array_equal(index.least_of_groups(values), np.fmin.reduce(full))
    np.testing.assert_array_equal(index.greatest_of_groups(values), np.fmax.reduce(full))
    for floor in (0.5, 0.8, 0.95):
        np.testing.assert_array_equal(index.any_group(values > floor), (full > floor).any(axis=0))


def test_a_conflict_names_only_the_rules_in_it():
    data = {"label": [1, 0, 0, 1, 0], "score": [0.9, 0.8, 0.7, 0.6, 0.1], "g": list("aaabb")}
    rules = ["accuracy >= 0.1", {"require": "recall >= 1", "per": "g"}, "fpr <= 0.9", "precision >= 0.6"]
    policy = {"positive_class": 1, "threshold": {"maximize": "f1", "among": "passing"}}
    assert evalpolicy.check(policy | {"rules": rules}, data).advice.endswith(
        "at recall >= 1 per g the best precision is 0.5."
    )
    reversed_advice = evalpolicy.check(policy | {"rules": rules[::-1]}, data).advice
    assert reversed_advice.endswith("at precision >= 0.6 the best recall of the worst group is 0.")


def test_searches_that_are_refused():
    policy = {"positive_class": 1, "negative_class": 0, "threshold": {"maximize": "f1"}, "rules": ["recall > 0"]}
    with pytest.raises(evalpolicy.DataError, match="one class"):
        evalpolicy.check(policy, {"label": [1, 1], "score": [0.1, 0.2]})
    many = {"label": np.arange(2002) % 2, "score": np.arange(2002), "g": np.arange(2002) // 2}
    with pytest.raises(evalpolicy.DataError, match="1,000 groups"):
        evalpolicy.check(policy | {"rules": [{"require": "gap(fpr) < 1", "per": "g"}]}, many)
