"""With rules that read the reference too, nothing passes a `same` or `stricter` policy and not the
old one.
"""

import random

import pytest

from evalpolicy import EvalPolicyError, PolicyError, check, load_policy
from evalpolicy.review.changes import overall
from evalpolicy.review.diff import compare

REQUIREMENTS = [
    "psi <= {limit}",
    "recall >= {limit}",
    "fpr <= {limit}",
    "recall >= reference - {margin}",
    "recall >= baseline - {margin}",
    "fnr <= reference + {margin}",
    "precision >= reference * {limit}",
    "flag_rate <= reference + {margin}",
    "roc_auc >= reference - {margin}",
]
OF_THE_REFERENCE = [each for each in REQUIREMENTS if "reference" in each or "psi" in each]
CHOICES = {
    "require": REQUIREMENTS,
    "limit": [0.2, 0.5, 0.7, 0.9],
    "margin": [0, 0.1, 0.3, 0.6],
    "per": [None, None, "site", "quarter"],
    "severity": ["error", "error", "warning"],
}
THRESHOLDS = [0.5, "above_median", "cheapest", "cheapest_passing", "cheapest_passing"]


def policy_of(rules, threshold=0.5):
    return load_policy(
        {
            "positive_class": 1,
            "threshold": threshold,
            "baseline_threshold": 0.5,
            "columns": {"baseline_score": "old"},
            "costs": {"false_negative": 1, "false_positive": 1},
            "rules": rules,
        }
    )


def written(rules):
    return [
        {
            "id": f"r{number}",
            "require": rule["require"].format(**rule),
            "severity": rule["severity"],
        }
        | ({"per": rule["per"]} if rule["per"] else {})
        for number, rule in enumerate(rules)
    ]


def random_rule(rng):
    return {key: rng.choice(choices) for key, choices in CHOICES.items()}


def random_pair(rng):
    # Both read the reference, since one that is given and not read stops the run.
    old = [random_rule(rng) | {"require": rng.choice(OF_THE_REFERENCE)}, random_rule(rng)]
    new = [dict(rule) for rule in old]
    key = rng.choice([*CHOICES, "limit", "margin", "add"])
    if key == "add":
        new.append(random_rule(rng))
    else:
        rng.choice(new)[key] = rng.choice(CHOICES[key])
    threshold = rng.choice(THRESHOLDS)
    return rng.sample([policy_of(written(rules), threshold) for rules in (old, new)], 2)


def random_rows(rng):
    labels = [0, 1] * 20
    skill = rng.choice([1, 3, 4])
    return {
        "label": labels,
        "score": [(rng.randint(0, 5) + skill * label) / 10 for label in labels],
        "old": [(rng.randint(0, 5) + 2 * label) / 10 for label in labels],
        "site": rng.choices("ab", k=40),
        "quarter": rng.choices(["Q1", "Q2"], k=40),
    }


def passes(policy, data, reference):
    try:
        return check(policy, data, reference=reference).passed
    except EvalPolicyError:
        return False


def passes_tried(seed, pairs):
    rng = random.Random(seed)
    tried = 0
    while pairs:
        try:
            old, new = random_pair(rng)
        except PolicyError:
            continue
        if not (old.reads_reference and new.reads_reference) or old.rules == new.rules:
            continue
        if overall(compare(old, new)) not in ("same", "stricter"):
            continue
        pairs -= 1
        data, reference = random_rows(rng), random_rows(rng)
        if passes(new, data, reference):
            tried += 1
            assert passes(old, data, reference), [each.origin.files[0].text for each in (old, new)]
    return tried


def test_diff_is_sound():
    assert passes_tried(seed=1, pairs=50) >= 10


@pytest.mark.parametrize(
    ("old", "new", "effect"),
    [
        (["psi <= 0.25"], ["psi <= 0.1"], "stricter"),
        (["psi <= 0.1"], ["psi <= 0.25"], "looser"),
        (["recall >= reference - 0.1"], ["fnr <= reference + 0.1"], "same"),
        (["recall >= reference - 0.1"], ["recall >= reference"], "stricter"),
        (["recall >= reference"], ["recall >= baseline"], "looser"),
        (["recall >= baseline"], ["recall >= reference"], "looser"),
        (["recall >= 0.1"], ["recall >= reference + 0.5"], "looser"),
        (["recall >= 0.5", {"show": "psi"}], ["recall >= 0.5"], "looser"),
        (
            ["psi <= 1", {"require": "auc >= reference", "severity": "warning"}],
            ["psi <= 1"],
            "looser",
        ),
    ],
)
def test_the_effect_of_a_change(old, new, effect):
    assert overall(compare(policy_of(old), policy_of(new))) == effect


def test_a_stricter_rule_may_move_a_search_to_where_the_reference_is_met():
    old, new = (
        policy_of([f"recall >= {floor}", "recall >= reference"], "cheapest_passing")
        for floor in (0.5, 0.9)
    )
    assert overall(compare(old, new)) == "changed"
