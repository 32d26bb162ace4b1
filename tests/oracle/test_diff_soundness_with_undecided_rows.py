"""The promise of `same` and `stricter` where rows are undecided, tried against the real engine."""

import random

import pytest

from evalpolicy import EvalPolicyError, PolicyError, check, load_policy
from evalpolicy.review.changes import overall
from evalpolicy.review.diff import compare

COSTS = {"false_negative": 10, "false_positive": 6, "undecided": 1}
SETTINGS = [
    {"threshold": {"band": [0.25, 0.65]}},
    {"threshold": {"band": [0.45, 0.55]}, "undecided": ""},
    {"threshold": {"band": "cheapest_passing"}, "costs": COSTS},
    {"threshold": {"band": "cheapest"}, "costs": COSTS, "undecided": ""},
    {"threshold": 0.5, "undecided": ""},
    {"threshold": "cheapest_passing", "costs": COSTS, "undecided": ""},
]
LIMITS = {
    "recall": ["recall >= 0", "recall >= 0.3", "fnr <= 0.4", "recall >= 0.8"],
    "precision": ["precision >= 0.5", "fdr <= 0.25", "precision >= 0.9"],
    "specificity": ["specificity >= 0.3", "fpr <= 0.4", "fpr >= 0.2"],
    "accuracy": ["accuracy >= 0.3", "accuracy >= 0.6", "accuracy <= 0.7"],
    "clear_rate": ["clear_rate >= 0.3", "approval_rate >= 0.1", "clear_rate <= 0.5"],
    "lr_positive": ["lr_positive >= 1", "lr_positive >= 2"],
    "fn": ["fn <= 0", "fn <= 3"],
    "flag_rate": ["flag_rate <= 0.3", "flag_rate <= 0.6"],
}
CAPS = ["undecided_rate <= 1", "review_rate <= 0.7", "coverage >= 0.5", "undecided <= 8"]
WAIVER = {"rule": "cap", "until": "2999-01-01", "owner": "o", "reason": "r"}


def random_rules(rng, metrics):
    rules = [
        {
            "require": rng.choice(LIMITS[metric]),
            "undecided": rng.choice(["wrong", "wrong", "positive", "negative", "left_out"]),
        }
        for metric in metrics
    ]
    return rules + [{"id": "cap", "require": rng.choice(CAPS)}] * rng.randint(0, 1)


def edited(rng, rules, metrics):
    """The same rules with a limit, a way of counting or the cap drawn again."""
    fresh = random_rules(rng, metrics)
    rules = [dict(rule) for rule in rules]
    position = rng.randrange(len(metrics))
    key = rng.choice(["require", "undecided", "cap"])
    if key == "cap":
        return rules[: len(metrics)] + fresh[len(metrics) :]
    rules[position][key] = fresh[position][key]
    return rules


def policies(rng, settings):
    """Some that each differ from an earlier one in one thing."""
    metrics = rng.sample(sorted(LIMITS), 2)
    found = []
    drawn = [random_rules(rng, metrics)]
    while len(found) < 16:
        rules = edited(rng, rng.choice(drawn), metrics)
        drawn.append(rules)
        is_waived = len(rules) > len(metrics) and rng.random() < 0.3
        policy = {"positive_class": 1, "rules": rules, "waivers": [WAIVER] * is_waived}
        try:
            found.append(load_policy(settings | policy))
        except PolicyError:
            continue
    return found


def random_rows(rng, settings):
    labels = [index % 2 for index in range(24)]
    skill = rng.choice([2, 4])
    scores = [(rng.randint(0, 5) + skill * label) / 10 for label in labels]
    if "undecided" in settings:
        for index in rng.sample(range(2, 24), rng.choice([3, 8, 14])):
            scores[index] = None
    return {"label": labels, "score": scores}


def passes(policy, rows):
    try:
        return check(policy, rows).passed
    except EvalPolicyError:
        return False


@pytest.mark.parametrize("seed", range(12))
def test_diff_is_sound(seed):
    rng = random.Random(seed)
    settings = SETTINGS[seed % len(SETTINGS)]
    tried = 0
    while tried < 150:
        drawn = policies(rng, settings)
        rows = random_rows(rng, settings)
        passing = [policy for policy in drawn if passes(policy, rows)]
        for old in (policy for policy in drawn if policy not in passing):
            for new in passing:
                tried += 1
                assert overall(compare(old, new)) in ("changed", "looser"), (old.rules, new.rules)


def test_a_tighter_cap_can_move_a_band_to_where_another_rule_holds():
    """Random policies seldom have a rule that is so near its limit and does not steer."""
    rows = {"label": [0, 1, 0, 0, 1, 0, 1, 1], "score": list(range(8))}
    settings = {
        "positive_class": 1,
        "threshold": {"band": "cheapest_passing"},
        "costs": {"false_negative": 100, "false_positive": 10, "undecided": 2},
    }
    bystander = {"require": "accuracy >= 0.5", "undecided": "wrong"}
    old = load_policy(settings | {"rules": [bystander, "undecided <= 5"]})
    new = load_policy(settings | {"rules": [bystander, "undecided <= 3"]})
    assert not passes(old, rows)
    assert passes(new, rows)
    assert overall(compare(old, new)) == "changed"
