"""The outlook against a bootstrap of the rows themselves, and against known populations."""

import new_rows
import numpy as np
import pytest

import evalpolicy


def bootstrap_of_rows(data, *, floor_by_group):
    """The .632 estimate of recall and of the cost, with a miss at 10 times its amount."""
    label, score = data["label"] == 1, data["score"]
    thresholds = np.sort(score[label])[::-1]
    flags = score >= thresholds[:, None]
    row_costs = np.where(label, 10 * data["amount"] * ~flags, flags)

    def search(times):
        allowed = np.ones(len(thresholds), bool)
        for group in range(2) if floor_by_group else ():
            positives = times * (label & (data["g"] == group))
            allowed &= flags @ positives >= floor_by_group * positives.sum()
        return np.where(allowed, row_costs @ times, np.inf).argmin()

    drawn = np.random.default_rng(0).poisson(1, (2000, len(label)))
    left_out = drawn == 0
    unseen = (flags[[search(times) for times in drawn]] * left_out).sum(0) / left_out.sum(0)
    flagged = 0.368 * flags[search(np.ones(len(label)))] + 0.632 * unseen
    cost = np.where(label, 10 * data["amount"] * (1 - flagged), flagged).sum()
    return flagged[label].mean(), cost


@pytest.mark.parametrize("floor_by_group", [0, 0.97])
@pytest.mark.parametrize("seed", range(5))
def test_it_equals_a_bootstrap_of_the_rows(seed, floor_by_group):
    data = new_rows.World(200, separation=1.8, groups=2).draw(np.random.default_rng(seed))
    policy = {
        "positive_class": 1,
        "costs": {"false_negative": {"column": "amount", "times": 10}, "false_positive": 1},
        "threshold": "cheapest_passing",
        "rules": ["recall > 0", {"require": f"recall >= {floor_by_group}", "per": "g"}],
    }
    metrics = evalpolicy.check(policy, data).outlook.metrics
    recall, cost = bootstrap_of_rows(data, floor_by_group=floor_by_group)
    assert metrics["recall"] == pytest.approx(recall, abs=0.01)
    assert metrics["cost"] == pytest.approx(cost, rel=0.05)


def test_it_removes_most_of_the_flattery_and_seldom_misleads():
    setting = new_rows.Setting(
        new_rows.World(100), ("recall >= 0.93",), 10, {"threshold": "cheapest"}
    )
    seen, expected, misleads = new_rows.outlook_rates(setting, 120)
    assert seen < -0.25
    assert abs(expected) < 0.15
    assert misleads <= 0.05
    assert new_rows.likely_far_from_the_limits(setting, 30) >= 0.9


@pytest.mark.parametrize("name", ["recall, 100 rows", "precision, 300 rows"])
def test_a_certified_pass_is_seldom_wrong_where_a_plain_one_often_is(name):
    setting = new_rows.CERTIFIED[name]
    wrong, passes = new_rows.passes_wrongly(setting, 100)
    assert wrong <= 0.08
    assert passes >= 0.7
    plain = setting.results(setting.policy(), 100, seed=0)
    assert sum(each.passed and setting.breaks(each.threshold.value) for each in plain) > 8
