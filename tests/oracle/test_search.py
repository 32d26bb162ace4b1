"""The search against brute force in exact fractions, under every kind of rule and cost."""

import math
from fractions import Fraction as F

import numpy as np
import pytest
from support.random_cases import HIGHER, KEYS, LOWER, random_case

import evalpolicy
from evalpolicy.limits import DEFAULT_LIMITS, Limits


def flagged_by(gate, printed, sign):
    """The lowest score that a printed threshold flags."""
    scores = [
        score
        for score in gate.thresholds
        if printed is not None and score >= sign * F(str(printed))
    ]
    return min(scores, default=math.inf)


def assert_judged_at(result, gate, threshold):
    assert [rule.status for rule in result.rules[: len(gate.rules)]] == [
        gate.status(r, threshold) for r in gate.rules
    ]
    assert vars(result.counts) == {cell: gate.value(cell, gate.rows, threshold) for cell in KEYS}
    for metric in [*HIGHER, *LOWER, "flag_rate", "lift", "roc_auc"]:
        if metric in result.metrics:
            expected = gate.value(metric, gate.rows, threshold)
            assert result.metrics[metric] == (
                None if expected is None else pytest.approx(float(expected), abs=1e-9)
            )


# These send small data down the paths that large data takes.
SMALL_LIMITS = Limits(
    batch_rows=7, unsorted_thresholds=0, pending_entries=2, thresholds_at_once=3, sample_stride=3
)
NARROWED = Limits(batch_rows=7, unsorted_thresholds=0, rows_scanned_whole=0, sample_stride=5)
CASES = [
    *(pytest.param(seed, DEFAULT_LIMITS, id=f"{seed} at once") for seed in range(150)),
    *(pytest.param(seed, SMALL_LIMITS, id=f"{seed} in pieces") for seed in range(1000, 1040)),
    *(pytest.param(seed, NARROWED, id=f"{seed} narrowed") for seed in range(2000, 2040)),
]


@pytest.mark.parametrize(("seed", "limits"), CASES)
def test_search_equals_brute_force(seed, limits):
    rng, gate, policy, data, sign = random_case(seed)
    metric = rng.choice(["cost"] * 8 + HIGHER + LOWER + ["flag_rate", "lift"])
    maximize = rng.random() < 0.5 if metric == "flag_rate" else metric not in ["cost", *LOWER]
    passing = rng.random() < 0.6
    policy["threshold"] = {"maximize" if maximize else "minimize": metric} | (
        {"among": "passing"} if passing else {}
    )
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


@pytest.mark.parametrize(
    ("seed", "limits"), [case for case in CASES[::2] if not has_a_rule_on_money(case.values[0])]
)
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
    rng, gate, policy, data, sign = random_case(
        seed, only_label=[None, None, None, None, 0, 1][seed % 6]
    )
    policy["threshold"] = sign * rng.choice([0, 0.3, 0.5, 0.6, 1])
    threshold = flagged_by(gate, policy["threshold"], sign)
    result = evalpolicy.check(policy, data)
    assert_judged_at(result, gate, threshold)
    assert (result.rules[-1].id == "beats-chance") == gate.fails_the_built_in_rule(
        threshold, fixed=True
    )
    assert result.passed == (gate.level(threshold, fixed=True) < 2)
    for point in evalpolicy.sweep(policy, data):
        level = gate.level(
            flagged_by(gate, point.threshold, sign), fixed=point.threshold == policy["threshold"]
        )
        assert point.passed == (level < 2)


@pytest.mark.parametrize(("seed", "limits"), CASES[::5])
def test_sweep_equals_brute_force(seed, limits):
    _, gate, policy, data, sign = random_case(seed)
    points = evalpolicy.sweep(policy, data, limits=limits)
    assert [flagged_by(gate, point.threshold, sign) for point in points] == gate.thresholds
    assert [point.passed for point in points] == [
        gate.level(threshold) < 2 for threshold in gate.thresholds
    ]
    assert [point.counts.fp for point in points] == [
        gate.value("fp", gate.rows, threshold) for threshold in gate.thresholds
    ]


@pytest.mark.parametrize("seed", range(30))
def test_tuning_picks_what_a_search_of_the_tuning_rows_does(seed):
    _, gate, policy, data, sign = random_case(seed)
    judged = {key: values[::-1] for key, values in data.items()} | {
        "score": np.array(data["score"]) / 2 + 0.001
    }
    result = evalpolicy.check(policy | {"threshold": "cheapest_passing"}, judged, tune_on=data)
    assert flagged_by(gate, result.threshold.value, sign) == gate.best("cost", False, True)
    assert result.alternative is None


@pytest.mark.parametrize("seed", range(40))
def test_row_order_changes_nothing_and_a_count_is_repeated_rows(seed):
    rng, gate, policy, data, _ = random_case(seed)
    order = [index for index, row in enumerate(gate.rows) for _ in range(row["n"])]
    rng.shuffle(order)
    columns = {role: name for role, name in policy["columns"].items() if role != "count"}
    spelled_out = evalpolicy.check(
        policy | {"columns": columns}, {k: np.array(v)[order] for k, v in data.items()}
    )
    result = evalpolicy.check(policy, data)
    assert (result.verdict, result.threshold, result.counts) == (
        spelled_out.verdict,
        spelled_out.threshold,
        spelled_out.counts,
    )
    assert result.metrics == pytest.approx(spelled_out.metrics)
    assert [rule.value for rule in result.rules] == pytest.approx(
        [rule.value for rule in spelled_out.rules]
    )


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("scale", "offset", "kind"),
    [(1, 0, "f8"), (1e-14, 1, "f8"), (1e-200, 0, "f8"), (1e20, 0, "f8"), (1e-6, 1, "f4")],
)
def test_the_printed_threshold_repeats_the_decisions(scale, offset, kind, seed):
    rng = np.random.default_rng(seed)
    policy = {
        "positive_class": 1,
        "costs": {"false_negative": 2, "false_positive": 1},
        "rules": ["recall > 0"],
    }
    label = rng.random(60) < 0.4
    score = (offset + scale * (rng.normal(size=60) + 2 * label)).astype(kind)
    result = evalpolicy.check(policy, {"label": label, "score": score})
    flagged = score >= result.threshold.value
    assert (result.counts.tp, result.counts.fp) == (
        (flagged & label).sum(),
        (flagged & ~label).sum(),
    )
