"""The promise of `same` and `stricter`, where certified rules bear on each other."""

import itertools
import random

import pytest

from evalpolicy import check, load_policy
from evalpolicy.review.changes import overall
from evalpolicy.review.diff import compare

SEARCHED = {
    "positive_class": 1,
    "costs": {"false_negative": 2, "false_positive": 1},
    "threshold": "cheapest_passing",
}


def policy_of(level, rules):
    return load_policy(SEARCHED | {"confidence": level, "rules": [rule for rule in rules if rule]})


def ranked(labels):
    """Rows whose scores fall in the order given."""
    return {"label": labels, "score": list(range(len(labels), 0, -1))}


def test_a_tighter_limit_on_precision_can_pass_what_a_looser_one_does_not():
    """The looser rule's sequences start too soon after the false alarms, or too late."""
    rows = ranked([0] * 15 + [1] * 40 + [0] * 3000)
    old = policy_of("95%", ["precision >= 0.51"])
    new = policy_of("95%", ["precision >= 0.52"])
    assert not check(old, rows).passed
    assert check(new, rows).passed
    assert overall(compare(old, new)) == "changed"


@pytest.mark.parametrize("seed", range(4))
def test_diff_is_sound(seed):
    rng = random.Random(seed)
    labels = [int(rng.random() < share) for share in [0.5] * 8 + [0.9] * 40 + [0.03] * 300]
    variants = itertools.product(
        [None, "80%", "95%"],
        [None, "precision >= 0.5", "fdr <= 0.4", "precision >= 0.65"],
        ["recall >= 0.5", "recall >= 0.65"],
        [None, "fpr <= 0.07"],
    )
    policies = [policy_of(level, rules) for level, *rules in variants]
    rows = ranked(labels)
    passing = [policy for policy in policies if check(policy, rows).passed]
    failing = [policy for policy in policies if policy not in passing]
    assert passing and failing
    for old, new in itertools.product(failing, passing):
        assert overall(compare(old, new)) in ("changed", "looser"), (old.rules, new.rules)
