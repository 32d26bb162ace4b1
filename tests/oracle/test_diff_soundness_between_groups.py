"""Of all pairs of rules that compare or skip groups, `diff` calls none `same` or `stricter` that
lets new data pass.
"""

import itertools

import numpy as np
import pytest

from evalpolicy import check, load_policy
from evalpolicy.review.changes import overall
from evalpolicy.review.diff import compare

REQUIREMENTS = [
    ["gap(recall) <= 0.3", "gap(fnr) <= 0.2"],
    ["ratio(recall) >= 0.7", "ratio(fnr) >= 0.7", "ratio(recall) <= 1"],
    ["z(recall) <= 1.5", "z(fnr) <= 1"],
]


def random_data(rng):
    label = np.arange(60) % 2
    return {
        "label": label,
        "score": (rng.random(60) + 0.3 * label) / 1.3,
        "g": rng.choice(["a", "b", "c", "d"], 60, p=rng.dirichlet([4, 4, 2, 1])),
    }


@pytest.mark.parametrize("requirements", REQUIREMENTS)
def test_diff_is_sound(requirements):
    rng = np.random.default_rng(0)
    datasets = [random_data(rng) for _ in range(8)]
    judged = []
    for require, against, skipped in itertools.product(
        requirements, [None, "a", "b"], [None, ["d"], ["D", "c"]]
    ):
        options = {"against": against, "skip_groups": skipped}
        rule = {"id": "r", "require": require, "per": "g"}
        rule |= {key: value for key, value in options.items() if value}
        policy = load_policy({"positive_class": 1, "threshold": 0.5, "rules": [rule]})
        judged.append((policy, np.array([check(policy, data).passed for data in datasets])))
    eased = 0
    for (old, old_passes), (new, new_passes) in itertools.permutations(judged, 2):
        if (new_passes & ~old_passes).any():
            eased += 1
            assert overall(compare(old, new)) in ("looser", "changed"), (old.rules, new.rules)
    assert eased > 50
