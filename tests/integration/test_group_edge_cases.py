import pytest

import evalpolicy

FIXED = {"positive_class": 1, "threshold": 0.5}


def test_groups_with_too_few_clusters_show_no_gap():
    rule = {"require": "gap(precision) >= 0.2", "per": "site", "confidence": "95%"}
    data = {
        "label": [1, 1, 1, 0, 0, 1, 1, 0, 0, 0],
        "score": [0.9, 0.9, 0.9, 0.9, 0.1] * 2,
        "site": list("aaaaabbbbb"),
        "patient": [1, 1, 2, 2, 2, 3, 3, 4, 4, 4],
    }
    result = evalpolicy.check(FIXED | {"columns": {"cluster": "patient"}, "rules": [rule]}, data)
    assert (result.verdict, result.rules[0].value, result.rules[0].bound) == (
        "inconclusive",
        0.25,
        0,
    )


@pytest.mark.parametrize("zeros", [[-0.0, 0.0], [0.0, -0.0]])
def test_both_zeros_are_one_group_with_one_name(zeros):
    policy = FIXED | {"rules": [{"require": "recall >= 0.5", "per": "x"}]}
    result = evalpolicy.check(policy, {"label": [1, 0], "score": [0.9, 0.1], "x": zeros})
    assert [(group.name, group.rows) for group in result.rules[0].groups] == [("0.0", 2)]
