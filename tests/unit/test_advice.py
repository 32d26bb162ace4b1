"""What advice names as the obstacle, and the best value that it reports."""

import pytest

import evalpolicy

WEEKS = {
    "label": [1, 0, 1, 0, 0],
    "score": [0.9, 0.1, 0.3, 0.1, 0.1],
    "week": ["w1", "w1", "w2", "w2", "w3"],
}


@pytest.mark.parametrize(
    ("rule", "rows_in_w3", "skipping_works"),
    [
        ({"require": "recall >= 0.5"}, 100, True),
        ({"require": "roc_auc >= 0.5"}, 1, True),
        ({"require": "roc_auc >= 0.5"}, 100, False),
        ({"require": "gap(recall) <= 0.5", "where": {"week": ["w1", "w3"]}}, 1, False),
    ],
)
def test_a_group_with_no_positives_is_named_as_the_obstacle(rule, rows_in_w3, skipping_works):
    policy = {
        "positive_class": 1,
        "threshold": 0.5,
        "columns": {"count": "n"},
        "rules": [rule | {"per": "week"}],
    }
    advice = evalpolicy.check(policy, WEEKS | {"n": [1, 1, 1, 1, rows_in_w3]}).advice
    assert "is undefined for w3, with no positives." in advice
    assert advice.endswith("skip_groups_under: {positives: 1}") == skipping_works


def test_the_best_value_counts_only_thresholds_at_which_every_group_has_one():
    data = {"label": [1, 0, 1, 0, 0], "score": [0.9, 0.5, 0.4, 0.1, 0.1], "g": list("abbab")}
    policy = {
        "positive_class": 1,
        "threshold": 0.7,
        "rules": [{"require": "precision >= 0.9", "per": "g"}],
    }
    assert evalpolicy.check(policy, data).advice.endswith(
        "the best precision of the worst group is 0.5."
    )


def test_a_conflict_names_only_the_rules_in_it():
    data = {"label": [1, 0, 0, 1, 0], "score": [0.9, 0.8, 0.7, 0.6, 0.1], "g": list("aaabb")}
    rules = [
        "accuracy >= 0.1",
        {"require": "recall >= 1", "per": "g"},
        "fpr <= 0.9",
        "precision >= 0.6",
    ]
    policy = {"positive_class": 1, "threshold": {"maximize": "f1", "among": "passing"}}
    assert evalpolicy.check(policy | {"rules": rules}, data).advice.endswith(
        "at recall >= 1 per g the best precision is 0.5."
    )
    reversed_advice = evalpolicy.check(policy | {"rules": rules[::-1]}, data).advice
    assert reversed_advice.endswith("at precision >= 0.6 the best recall of the worst group is 0.")
