"""Rounding decides no rule, and the allowance for it hides no real difference, in any unit."""

import random

import numpy as np
import pytest

import evalpolicy

FIXED = {"positive_class": 1, "threshold": 0.5}
ONE_OF_EACH = {"label": [1, 0, 1, 0], "score": [0.9, 0.9, 0.1, 0.1]}


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("tp >= 2000000000001", "fail"),
        ("tp >= 2000000000000", "pass"),
        ("tp > 2000000000000", "fail"),
        ("tp > 1999999999999", "pass"),
        ("tp <= 1999999999999", "fail"),
        ("tp < 2000000000001", "pass"),
        ("tp >= baseline + 1", "fail"),
    ],
)
def test_large_counts_are_exact(rule, status):
    data = ONE_OF_EACH | {"old": ONE_OF_EACH["score"], "n": [2 * 10**12, 1, 1, 1]}
    result = evalpolicy.check(
        FIXED | {"columns": {"count": "n", "baseline_score": "old"}, "rules": [rule]}, data
    )
    assert result.rules[0].status == status
    assert result.rules[0].reason.startswith("tp is 2,000,000,000,000:")


def test_a_count_meets_a_multiple_of_the_baseline_that_rounds_up():
    data = {"label": [1, 1, 0], "score": [0.9, 0.9, 0.1], "old": [0.9, 0.1, 0.1], "n": [50, 5, 1]}
    policy = FIXED | {"columns": {"count": "n", "baseline_score": "old"}}
    result = evalpolicy.check(
        policy | {"rules": ["tp >= baseline * 1.1", "tp > baseline * 1.1"]}, data
    )
    assert result.rules[0].limit > 55
    assert [rule.status for rule in result.rules] == ["pass", "fail"]


def test_a_search_tells_large_counts_apart():
    data = {"label": [1, 1, 0], "score": [0.9, 0.5, 0.1], "n": [2 * 10**12, 1, 1]}
    policy = {
        "positive_class": 1,
        "columns": {"count": "n"},
        "threshold": {"maximize": "tp"},
        "rules": ["rows > 0"],
    }
    assert evalpolicy.check(policy, data).counts.fn == 0


@pytest.mark.parametrize("limit", ["1e-15", "0"])
def test_a_tiny_cost_is_judged_and_printed_as_it_is(limit):
    policy = FIXED | {
        "costs": {"false_negative": 2e-15, "false_positive": 1e-15},
        "rules": [f"cost <= {limit}"],
    }
    found = evalpolicy.check(policy, ONE_OF_EACH).rules[0]
    assert found.status == "fail"
    assert found.reason.startswith("cost is 3e-15")


def test_a_vast_cost_that_is_not_incurred_excuses_nothing():
    costs = {"false_negative": 1e20, "false_positive": 2, "true_negative": -1}
    data = {"label": [1, 0, 0], "score": [0.9, 0.9, 0.1]}
    assert (
        evalpolicy.check(FIXED | {"costs": costs, "rules": ["cost <= 0.5"]}, data).rules[0].value
        == 1
    )


@pytest.mark.parametrize(
    ("costs", "data"),
    [
        (
            {"true_positive": -0.3, "false_positive": 0.1},
            {"label": [1, 0, 0, 0], "x": [0, 0, 0, 0]},
        ),
        (
            {"true_positive": {"column": "x"}, "false_positive": 0},
            {"label": [1, 1, 1, 0], "x": [0.1, 0.2, -0.3, 0]},
        ),
        (
            {"true_positive": {"column": "x", "times": 3, "plus": -0.3}, "false_positive": 0},
            {"label": [1, 1, 1, 0], "x": [0.1, 0.1, 0.1, 0]},
        ),
    ],
    ids=["between outcomes", "between rows", "within a row"],
)
def test_savings_is_undefined_where_gains_and_losses_cancel(costs, data):
    policy = FIXED | {"costs": costs | {"false_negative": 1}, "rules": ["savings >= -5"]}
    result = evalpolicy.check(policy, data | {"score": [0.9, 0.9, 0.9, 0.1]})
    assert (result.verdict, result.metrics["savings"], result.constant_costs.flag_all) == (
        "inconclusive",
        None,
        0,
    )


def test_amounts_that_cancel_meet_a_limit_of_zero():
    data = {
        "label": [1, 1, 1, 1, 0],
        "score": [0.1, 0.1, 0.1, 0.9, 0.1],
        "g": list("aabbb"),
        "x": [0.1, 0.2, 0.3, 0, 0],
    }
    policy = FIXED | {"costs": {"false_negative": {"column": "x"}, "false_positive": 1}}
    assert evalpolicy.check(
        policy | {"rules": [{"require": "gap(cost) <= 0", "per": "g"}]}, data
    ).passed
    data = {
        "label": [1, 1, 1, 0],
        "score": [0.9, 0.9, 0.9, 0.1],
        "old": [0.1, 0.1, 0.9, 0.1],
        "x": [0.1, 0.2, 0, 0],
    }
    policy |= {
        "columns": {"baseline_score": "old"},
        "rules": ["cost < baseline - 0.3", "cost >= baseline - 0.3"],
    }
    assert [rule.status for rule in evalpolicy.check(policy, data).rules] == ["fail", "pass"]


def test_a_rate_that_equals_zero_is_reported_as_zero():
    data = {"label": [1, 1, 1, 1, 1, 0], "score": [1, 1, 0, 1, 0, 0], "g": list("aaabbb")}
    data["w"] = [0.1, 0.2, 0.7, 0.3, 0.7, 1]
    policy = FIXED | {
        "columns": {"weight": "w"},
        "rules": [{"require": "gap(recall) <= 0", "per": "g"}],
    }
    found = evalpolicy.check(policy, data).rules[0]
    assert found.groups[0].value != found.groups[1].value
    assert (found.status, found.value) == ("pass", 0)


@pytest.mark.parametrize("metric", ["mcc", "kappa", "lift", "roc_auc"])
def test_weights_whose_products_underflow_decide_nothing(metric):
    policy = FIXED | {"columns": {"weight": "w"}, "rules": [f"{metric} >= 0"]}
    assert (
        evalpolicy.check(policy, ONE_OF_EACH | {"w": np.full(4, 3e-162)}).verdict == "inconclusive"
    )


def judged_in_units(seed, money, weight):
    """A random check, with all amounts of money and all weights multiplied.

    Many limits are met exactly.
    """
    rng = random.Random(seed)
    label = np.array([1, 0, 1, 0, *(rng.randrange(2) for _ in range(8))])
    data = {
        name: np.array([rng.randrange(5) for _ in label]) + 2 * label for name in ("score", "old")
    }
    data |= {
        "label": label,
        "g": list("aabbabababab"),
        "w": [rng.choice([1, 1, 2]) * weight for _ in label],
    }
    data |= {
        "loss": [rng.randrange(4) * money for _ in label],
        "fee": [rng.randrange(-2, 3) * money for _ in label],
    }
    costs = {
        "false_negative": rng.choice([money, 3 * money, {"column": "loss"}]),
        "false_positive": money,
        "true_positive": rng.choice([0, -money, {"column": "fee"}]),
    }
    total = money * weight
    rules = [
        f"cost {operator} {limit * total!r}" for operator in ("<", "<=") for limit in range(-3, 8)
    ]
    rules += [f"cost < baseline - {limit * total!r}" for limit in range(4)]
    rules += [f"cost_per_row <= {limit * money!r}" for limit in (0, 0.25, 0.5)]
    rules += ["savings > 0", "savings >= 0.5", "mcc > 0", "precision >= 0.75", "roc_auc >= 0.75"]
    rules = [{"require": rule} for rule in rules]
    rules += [{"require": f"gap(cost) <= {limit * total!r}", "per": "g"} for limit in range(3)]
    rules += [
        {"require": "ratio(cost) >= 0", "per": "g"},
        {"require": "recall >= 0.3", "confidence": "60%"},
    ]
    threshold = rng.choice(
        [3, "cheapest", "cheapest_passing", {"minimize": "cost_per_row"}, {"maximize": "f1"}]
    )
    if threshold != 3:
        rules.pop()
    gate = rng.choice(rules)
    policy = {
        "positive_class": 1,
        "columns": {"weight": "w", "baseline_score": "old"},
        "costs": costs,
        "threshold": threshold,
        "baseline_threshold": 3,
        "rules": [rule | {"severity": "error" if rule is gate else "warning"} for rule in rules],
    }
    result = evalpolicy.check(policy, data)
    alternative = result.alternative and result.alternative.threshold
    return (
        result.verdict,
        result.threshold.value,
        alternative,
        [rule.status for rule in result.rules],
    )


@pytest.mark.parametrize("seed", range(40))
def test_the_units_of_money_and_of_weights_change_nothing(seed):
    rng = random.Random(-seed)
    expected = judged_in_units(seed, money=1, weight=1)
    assert judged_in_units(seed, money=10 ** rng.uniform(-25, 25), weight=1) == expected
    assert judged_in_units(seed, money=1, weight=10 ** rng.uniform(-25, 25)) == expected
